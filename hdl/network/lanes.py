"""The multipliers and their accumulators."""

from amaranth import Cat, Module, Mux, Signal, Value, signed
from amaranth.hdl import ShapeLike
from amaranth.lib import data, wiring
from amaranth.lib.wiring import In, Out

from ffp.engine import timing
from ffp.engine.sizes import NetworkSizes
from hdl.pipeline import register

_PRODUCT = signed(16)  # a weight times a signed or unsigned byte

LANE_CONTROL = wiring.Signature({"keep_maximum": Out(1), "accumulate": Out(1), "capture": Out(1), "shift": Out(1)})


def _near_multiplier(shape: ShapeLike, name: str) -> Signal:
    """The multipliers lie far apart. A flow that keeps `replicated` registers unmerged gives each a near copy."""
    return Signal(shape, name=name, reset_less=True, attrs={"replicated": 1})


class Lanes(wiring.Component):
    """At each position, multiplies two input channels by four weights and adds to the sums of two output channels.

    Times are in clocks from the one on which a step's operands stand in the multipliers' input registers.

    Ports:
        words: at -1, two input channels for each position.
        weights: at -1, four signed bytes that all positions share, in the order that `Packing` gives.
        signed: whether the input bytes are. Steady throughout an instruction.
        control.keep_maximum: at -1, keeps the operand of the step before where that is the larger.
        pixel: at 0, the first position's first operand, for the normaliser.
        control.accumulate: at `multiply_latency`, adds the step's products to the sums.
        control.capture: takes the sums and zeroes them. It may follow the last `accumulate` at once.
        control.shift: moves the captured sums on. It must be high with `capture`.
        sums: for each of `sizes.drains` positions, both output channels' sums, from `capture_latency` clocks after
            `capture`. Each `shift` brings the next positions'.
    """

    multiply_latency = timing.MULTIPLY_LATENCY  # the products, then their pair's sum
    capture_latency = 1

    def __init__(self, sizes: NetworkSizes) -> None:
        self.sizes = sizes
        super().__init__(
            {
                "words": In(data.ArrayLayout(16, sizes.positions)),
                "weights": In(32),
                "signed": In(1),
                "control": In(LANE_CONTROL),
                "pixel": Out(8),
                "sums": Out(signed(sizes.wide_sum_bits)).array(sizes.drains, 2),
            }
        )

    def elaborate(self, platform: object) -> Module:
        m = Module()
        capture, shift = self.control.capture, self.control.shift if self.sizes.drains > 1 else None
        # Captured sums shift towards position 0, so each chain is built from its far end.
        chains: list[list[Signal | None]] = [[None, None] for _ in self.sums]
        for position in reversed(range(self.sizes.positions)):
            weights = _near_multiplier(32, f"weights_p{position}")
            m.d.sync += weights.eq(self.weights)
            operands = [self._operand(m, position, channel) for channel in range(2)]
            shifted_in = chains[position % len(chains)]
            for output, behind in enumerate(shifted_in):
                lane = f"p{position}_out{output}"
                factors = [weights.word_select(2 * output + channel, 8).as_signed() for channel in range(2)]
                products = [
                    register(m, f"product_{lane}_in{channel}", copies[output] * factors[channel], shape=_PRODUCT)
                    for channel, copies in enumerate(operands)
                ]
                pair_sum = register(m, f"pair_sum_{lane}", products[0] + products[1])

                total = Signal(signed(self.sizes.sum_widths[position]), name=f"sum_{lane}", reset_less=True)
                with m.If(capture):
                    m.d.sync += total.eq(0)
                with m.Elif(self.control.accumulate):
                    m.d.sync += total.eq(total + pair_sum)
                captured: Value = total if behind is None else Mux(capture, total, behind)
                shifted_in[output] = register(m, f"captured_{lane}", captured, shape=total.shape(), enable=shift)
        m.d.comb += self.pixel.eq(operands[0][0])
        for ports, firsts in zip(self.sums, chains, strict=True):
            m.d.comb += [port.eq(first) for port, first in zip(ports, firsts, strict=True)]
        return m

    def _operand(self, m: Module, position: int, channel: int) -> list[Signal]:
        """One input channel's operand register, in a copy for each output's multiplier."""
        copies = [_near_multiplier(signed(9), f"operand_p{position}_out{output}_in{channel}") for output in range(2)]
        byte = self.words[position].word_select(channel, 8)
        value = Cat(byte, byte[7] & self.signed).as_signed()
        with m.If(~(self.control.keep_maximum & (copies[0] > value)) if position < self.sizes.pool_positions else 1):
            m.d.sync += [copy.eq(value) for copy in copies]
        return copies
