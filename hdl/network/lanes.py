"""The multipliers and their accumulators."""

from collections.abc import Sequence

from amaranth import Cat, Module, Mux, Signal, Value, signed
from amaranth.lib import data, wiring
from amaranth.lib.wiring import In, Out

from ffp.engine import timing
from ffp.engine.sizes import NetworkSizes
from hdl.network.arithmetic import DIGITS, add_with_carry, digits_of, sum_of_two_products
from hdl.pipeline import delay, register

_PRODUCT = signed(16)  # a weight times a signed or unsigned byte
_POSITIONS_A_COPY = 4  # that share a copy of the accumulators' controls

LANE_CONTROL = wiring.Signature({"keep_maximum": Out(1), "accumulate": Out(1), "capture": Out(1), "shift": Out(1)})


def _local_copy(m: Module, name: str, value: Value, enable: Value | int = 1) -> Signal:
    """The lanes lie far apart. A flow that keeps `replicated` registers unmerged gives each a copy nearby."""
    copy = Signal(value.shape(), name=name, reset_less=True, attrs={"replicated": 1})
    with m.If(enable):
        m.d.sync += copy.eq(value)
    return copy


class Lanes(wiring.Component):
    """At each position, multiplies two input channels by four weights and adds to the sums of two output channels.

    The last `sizes.logic_lanes` multiply in logic cells, and the others in the chip's multipliers.

    Times are in clocks from the one on which a step's operands stand in the multipliers' input registers.

    Ports:
        words: at -1, two input channels for each position.
        weights: at -`weights_latency`, four signed bytes that all positions share, in the order that `Packing` gives.
        signed: whether the input bytes are. Steady throughout an instruction.
        control.keep_maximum: at -1, keeps the operand of the step before where that is the larger.
        pixels: at 0, the first position's operands, for the normaliser.
        control.accumulate: at `control_stage`, adds the step's products to the sums.
        control.capture: in place of that for a tile's last step, completes the sums, takes them and zeroes them.
        control.shift: at the same stage, moves the captured sums on. It must be high with `capture`.
        sums: for each of `sizes.drains` positions, both output channels' sums, from `sums_stage` of a tile's last step.
            Each `shift` brings the next positions'.
    """

    control_stage = timing.MULTIPLY_LATENCY - 1  # it passes through a register to meet the sum of two products
    sums_stage = timing.MULTIPLY_LATENCY + timing.CAPTURE_LATENCY

    def __init__(self, sizes: NetworkSizes) -> None:
        self.sizes = sizes
        self.weights_latency = 2 if sizes.logic_lanes else 1  # the first clock then finds the weights' digits
        super().__init__(
            {
                "words": In(data.ArrayLayout(16, sizes.positions)),
                "weights": In(data.ArrayLayout(signed(8), 4)),
                "signed": In(1),
                "control": In(LANE_CONTROL),
                "pixels": Out(8).array(2),
                "sums": Out(signed(sizes.wide_sum_bits)).array(sizes.drains, 2),
            }
        )

    def elaborate(self, platform: object) -> Module:
        m = Module()
        sizes, control = self.sizes, self.control
        weights = delay(m, "weights", self.weights, self.weights_latency - 1)
        digits = register(m, "digits", Cat(map(digits_of, self.weights)))
        controls = [
            _local_copy(m, f"controls_from_p{position}", Cat(control.accumulate, control.capture, control.shift))
            for position in range(0, sizes.positions, _POSITIONS_A_COPY)
        ]
        # Captured sums shift towards position 0, so each chain is built from its far end.
        chains: list[list[Signal | None]] = [[None, None] for _ in self.sums]
        for position in reversed(range(sizes.positions)):
            accumulate, capture, shift = controls[position // _POSITIONS_A_COPY]
            totals = [
                Signal(signed(sizes.sum_widths[position]), name=f"sum_p{position}_out{output}", reset_less=True)
                for output in range(2)
            ]
            if 4 * position < sizes.lanes - sizes.logic_lanes:
                sums = self._in_multipliers(m, position, weights.as_value(), totals)
            else:
                sums = self._in_logic(m, position, digits, totals)

            shifted_in = chains[position % len(chains)]
            for output, (total, next_total, behind) in enumerate(zip(totals, sums, shifted_in, strict=True)):
                with m.If(capture):
                    m.d.sync += total.eq(0)
                with m.Elif(accumulate):
                    m.d.sync += total.eq(next_total)
                shifted_in[output] = register(
                    m,
                    f"captured_p{position}_out{output}",
                    next_total if behind is None else Mux(capture, next_total, behind),
                    shape=total.shape(),
                    enable=shift if sizes.drains > 1 else None,
                )
        for ports, firsts in zip(self.sums, chains, strict=True):
            m.d.comb += [port.eq(first) for port, first in zip(ports, firsts, strict=True)]
        return m

    def _in_multipliers(self, m: Module, position: int, weights: Value, totals: Sequence[Value]) -> list[Value]:
        """Each output's total, plus its two products."""
        weights, sums = _local_copy(m, f"weights_p{position}", weights), []
        operands = [self._operand(m, position, channel, copies=2) for channel in range(2)]
        for output, total in enumerate(totals):
            lane = f"p{position}_out{output}"
            factors = [weights.word_select(2 * output + channel, 8).as_signed() for channel in range(2)]
            products = [
                register(m, f"product_{lane}_in{channel}", copies[output] * factors[channel], shape=_PRODUCT)
                for channel, copies in enumerate(operands)
            ]
            sums.append(total + register(m, f"pair_sum_{lane}", products[0] + products[1]))
        return sums

    def _in_logic(self, m: Module, position: int, digits: Value, totals: Sequence[Value]) -> list[Value]:
        """The same, with no multiplier."""
        weights = data.ArrayLayout(data.ArrayLayout(DIGITS, 2), 2)(_local_copy(m, f"digits_p{position}", digits))
        operands = [self._operand(m, position, channel, copies=1)[0] for channel in range(2)]
        return [
            add_with_carry(total, *sum_of_two_products(m, f"p{position}_out{output}", operands, weights[output]))
            for output, total in enumerate(totals)
        ]

    def _operand(self, m: Module, position: int, channel: int, copies: int) -> list[Signal]:
        """One input channel's operand register, in a copy for each output's multiplier or in one for both."""
        byte, loads = self.words[position].word_select(channel, 8), Signal(name=f"loads_p{position}_in{channel}")
        value = Cat(byte, byte[7] & self.signed).as_signed()
        pools = position < self.sizes.pool_positions
        operands = [
            _local_copy(m, f"operand_p{position}_out{output}_in{channel}", value, loads if pools else 1)
            for output in range(copies)
        ]
        if pools:
            m.d.comb += loads.eq(~(self.control.keep_maximum & (operands[0] > value)))
        if position == 0:
            m.d.comb += self.pixels[channel].eq(operands[0])
        return operands
