"""A pipelined integer square root."""

from typing import Any

from amaranth import C, Cat, Module, Mux, Value
from amaranth.lib import wiring
from amaranth.lib.wiring import In, Out

from hdl.pipeline import delayed


class SquareRoot(wiring.Component):
    """`root` is floor(sqrt(`square`)), `root_bits` clocks later; a new square may enter on every clock."""

    def __init__(self, root_bits: int) -> None:
        self.latency = root_bits
        super().__init__({"square": In(2 * root_bits), "root": Out(root_bits)})

    def elaborate(self, platform: Any) -> Module:
        m = Module()
        digits: Value = self.square
        root: Value = C(0, 0)
        remainder: Value = C(0, 1)
        for _ in range(self.latency):
            widened = Cat(digits[-2:], remainder)
            reduced = widened - Cat(C(1, 2), root)
            fits = ~reduced[-1]
            remainder = delayed(m, Mux(fits, reduced, widened)[: len(root) + 2])  # at most twice the root
            root, digits = delayed(m, Cat(fits, root)), delayed(m, digits[:-2])
        m.d.comb += self.root.eq(root)
        return m
