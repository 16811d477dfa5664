"""From the four terms of a pixel to its four response bytes."""

from amaranth import Array, Module, Mux, Signal, Value, signed
from amaranth.lib import wiring
from amaranth.lib.wiring import In, Out

from ffp import gabor
from hdl.gabor.ports import RESERVATIONS, TERMS
from hdl.pipeline import delay, delay_line, register
from hdl.ports import BYTES

_COUNT = len(gabor.ORIENTATIONS)


class Responses(wiring.Component):
    """Combines the diagonals' terms, clamps each response to a byte, and holds it until it is taken.

    The filters cannot stall, so each of the four responses has a register, which a step reserves before it starts.

    Ports:
        terms: At most one a step, in the order of the factors.
        reservations: A register is free again on the clock after its byte is taken.
        result: The responses, at most one every other clock.
    """

    latency = 3  # from a term to its byte: the operand, the total, the clamp

    def __init__(self) -> None:
        super().__init__({"terms": In(TERMS), "reservations": In(RESERVATIONS), "result": Out(BYTES)})

    def elaborate(self, platform: object) -> Module:
        m = Module()
        term = self.terms.payload
        sine = term.factor == gabor.SLANT_SINE
        # The sine's term is taken from the cosine's for one diagonal, and then added twice for the other.
        loads, subtracts = self.terms.valid & ~sine, self.terms.valid & sine
        _, adds_once, adds_twice = delay_line(m, "subtracts", subtracts, 2, reset=True)
        operand = register(m, "operand", term.value ^ subtracts.as_signed())
        carry_in, load = register(m, "carry_in", subtracts), register(m, "load", loads)
        total = Signal(signed(gabor.TERM_BITS + 1), reset_less=True)
        with m.If(register(m, "accumulate", self.terms.valid | adds_once | adds_twice)):
            m.d.sync += total.eq(Mux(load, operand, (total << 1 | 1) + (operand << 1 | carry_in) >> 1))
        fits = total[7:].all() | ~total[7:].any()
        clamped = register(m, "clamped", Mux(fits, total, 0x7F ^ total[-1].replicate(8)), shape=8)
        completes = (self.terms.valid & (term.factor != gabor.SLANT_COSINE)) | adds_twice
        self._hold(m, clamped, delay(m, "completes", completes, self.latency, reset=True))
        return m

    def _hold(self, m: Module, byte: Value, valid: Value) -> None:
        result, reserved = self.result, self.reservations.reserved
        full = Signal(_COUNT)
        next_written = Signal(_COUNT, init=1)  # one-hot
        next_read = Signal(range(_COUNT))
        held = Array(register(m, f"response{n}", byte, enable=valid & next_written[n]) for n in range(_COUNT))
        taken = Mux(result.valid & result.ready, 1 << next_read, 0)
        with m.If(valid):
            m.d.sync += next_written.eq(next_written.rotate_left(1))
        m.d.sync += [
            full.eq((full | Mux(valid, next_written, 0)) & ~taken),
            reserved.eq((reserved | self.reservations.reserve) & ~taken),
            result.valid.eq(full.bit_select(next_read, 1) & ~(result.valid & result.ready)),
            result.payload.eq(held[next_read]),
        ]
        with m.If(result.valid & result.ready):
            m.d.sync += next_read.eq(next_read + 1)
