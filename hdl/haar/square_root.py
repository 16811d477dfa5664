"""A pipelined integer square root."""

from amaranth import C, Cat, Module, Mux, Value
from amaranth.lib import wiring
from amaranth.lib.wiring import In, Out

from hdl.pipeline import register


class SquareRoot(wiring.Component):
    """Finds one bit of the root on each clock, from the top, as in long division.

    square: a new one may enter on every clock.
    root: floor(sqrt(`square`)), `latency` clocks later.
    """

    def __init__(self, root_bits: int) -> None:
        self.latency = root_bits
        super().__init__({"square": In(2 * root_bits), "root": Out(root_bits)})

    def elaborate(self, platform: object) -> Module:
        m = Module()
        digits: Value = self.square  # those that are still to be brought down
        root: Value = C(0, 0)
        remainder: Value = C(0, 1)
        for stage in range(1, self.latency + 1):
            widened = Cat(digits[-2:], remainder)
            reduced = widened - Cat(C(1, 2), root)
            fits = ~reduced[-1]
            kept = Mux(fits, reduced, widened)[: len(root) + 2]  # a remainder is at most twice the root
            remainder = register(m, f"remainder_{stage}", kept)
            root = register(m, f"root_{stage}", Cat(fits, root))
            digits = register(m, f"digits_{stage}", digits[:-2])
        m.d.comb += self.root.eq(root)
        return m
