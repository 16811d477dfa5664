"""Keeps each stage of the network core's pipeline told of what is passing through it."""

from amaranth import Module, Signal
from amaranth.hdl import ValueLike

from ffp.engine import timing
from ffp.engine.formats import Operation
from ffp.scratch import ScratchSizes
from hdl.network.tokens import Token
from hdl.pipeline import register


class Schedule:
    """A delay line of the sequencer's tokens, from which the core decodes the control signals of its datapath.

    Stages count clocks along the pipeline. Stage 0 is the clock on which a step's operands and weights stand in the
    multipliers' input registers, so the reads of the table and the scratch memory are at negative stages.
    """

    def __init__(self, m: Module, scratch: ScratchSizes, token: Signal, operation: Signal) -> None:
        self._m, self._operation = m, operation
        self._first_stage = timing.SEQUENCER_LATENCY - timing.operand_latency(scratch)
        self._tokens = [token]

    def token(self, stage: int) -> Signal:
        """The token that is at `stage`. The delay line grows as far as it is needed."""
        if stage < self._first_stage:
            raise ValueError(f"a token is needed at stage {stage}, but leaves the sequencer at {self._first_stage}")
        while len(self._tokens) <= stage - self._first_stage:
            name = f"token_d{len(self._tokens)}"
            self._tokens.append(register(self._m, name, self._tokens[-1], reset=True))
        return self._tokens[stage - self._first_stage]

    def flag(self, name: str, stage: int, *tokens: Token, when: ValueLike = 1) -> Signal:
        """A register that is high while one of `tokens` is at `stage`, if `when` was high on the clock before."""
        return register(self._m, name, self.token(stage - 1).matches(*tokens) & when)

    def doing(self, name: str, *operations: Operation) -> Signal:
        """A register that is high while the instruction is one of `operations`."""
        return register(self._m, name, self._operation.matches(*operations))
