"""The detector's datapath: a RAM of values, one multiplier and an accumulator."""

from collections.abc import Sequence

from amaranth import Module, Mux, Signal, signed
from amaranth.lib import wiring
from amaranth.lib.wiring import In, Out

from ffp.detector.job import FACTOR_BITS, VALUE_BITS
from ffp.engine.formats import POSITION_BITS
from hdl.detector.steps import PLACE_BITS, RAM_LATENCY, STEP
from hdl.pipeline import register
from hdl.ports import layout_of
from hdl.ram import Ram

VALUE = signed(VALUE_BITS)
SUM = signed(POSITION_BITS)  # a crop's origin is the widest result

# While `active` is high, `place` takes the place of the step's `left`, and `write` stores `data` there.
VALUE_ACCESS = wiring.Signature({"active": Out(1), "place": Out(PLACE_BITS), "write": Out(1), "data": Out(VALUE)})


class Calculator(wiring.Component):
    """Works out sums of products, at a product a clock. `values` is its RAM's content at power-up.

    Ports:
        step: what to do on this clock. See `STEP`.
        access: lends the RAM's first port to a transfer.
        left, right: the values at the two places, RAM_LATENCY clocks later.
        sum: rounded down to an integer. It includes a product from the clock after the step's `add`.
    """

    def __init__(self, values: Sequence[int]) -> None:
        self.values = values
        super().__init__(
            {
                "step": In(layout_of(STEP)),
                "access": In(VALUE_ACCESS),
                "left": Out(VALUE),
                "right": Out(VALUE),
                "sum": Out(SUM),
            }
        )

    def elaborate(self, platform: object) -> Module:
        m = Module()
        step, access = self.step, self.access
        m.submodules.ram = ram = Ram(
            VALUE_BITS, 1 << PLACE_BITS, name="detector_values", read_ports=2, latency=RAM_LATENCY, init=self.values
        )
        m.d.comb += [
            ram.read[0].address.eq(Mux(access.active, access.place, step.left)),
            ram.read[1].address.eq(step.right),
            ram.write.enable.eq(Mux(access.active, access.write, step.store)),
            ram.write.data.eq(Mux(access.active, access.data, self.sum)),
            self.left.eq(ram.read[0].data),
            self.right.eq(ram.read[1].data),
        ]

        accumulator = Signal(signed(SUM.width + FACTOR_BITS), reset_less=True)
        left, right = register(m, "left_factor", self.left), register(m, "right_factor", self.right)
        product = register(m, "product", left * right, shape=accumulator.shape())
        with m.If(step.add):
            m.d.sync += accumulator.eq(Mux(step.restart, product, accumulator + product))
        m.d.comb += self.sum.eq(accumulator >> FACTOR_BITS)
        return m
