"""Sends the cells in raster order, and has each new region's outline walked first."""

from typing import Any

from amaranth import Cat, Module, Signal
from amaranth.lib import data, stream, wiring
from amaranth.lib.wiring import In, Out

from ffp.skin.job import CELL_BITS, JOB
from hdl.pipeline import narrowed
from hdl.ports import layout_of
from hdl.skin.workspace import ACCESSES, CELL, CELLS, cell_offset

STARTS = stream.Signature(data.StructLayout({"x": CELL_BITS, "y": CELL_BITS, "cell": CELL}))
_MOST_READS = 16  # in flight


class Scanner(wiring.Component):
    """Between a row's marks of an outline the scan is inside the region, which fills its holes. Skin outside them
    starts a new region.

    The scan reads ahead without a queue. When it must stop, it discards what is in flight and later asks again.
    """

    def __init__(self) -> None:
        super().__init__(
            {
                "job": In(layout_of(JOB)),
                "run": In(1),
                "finished": Out(1),
                "accesses": Out(ACCESSES),
                "cells": In(CELLS),
                "starts": Out(STARTS),
                "flags": Out(stream.Signature(3)),
            }
        )

    def elaborate(self, platform: Any) -> Module:
        m = Module()
        start, cell, flags = self.starts.payload, self.cells.payload, self.flags
        x, y, ahead = (Signal(CELL_BITS, reset_less=True, name=name) for name in ("x", "y", "ahead"))
        inside, filled, found, over, ends_row = (Signal() for _ in range(5))
        in_flight = Signal(range(_MOST_READS + 1))
        asked, answered = self.accesses.valid & self.accesses.ready, self.cells.valid & ~self.starts.valid & self.run
        m.d.comb += [self.accesses.payload.offset.eq(cell_offset(ahead, y)), start.x.eq(x), start.y.eq(y)]
        m.d.sync += in_flight.eq(in_flight + Cat(asked ^ answered, answered & ~asked).as_signed())
        last_but_one = narrowed(m, self.job.last_column - 1, CELL_BITS)
        with m.If(asked):
            m.d.sync += ahead.eq(ahead + 1)
        with m.If(flags.ready):
            m.d.sync += flags.valid.eq(0)

        with m.FSM():
            with m.State("IDLE"):
                m.d.sync += [x.eq(0), y.eq(0), over.eq(0)]
                with m.If(self.run):
                    m.next = "DRAIN"
            with m.State("DRAIN"), m.If((in_flight == 0) & ~flags.valid):
                m.next = "RESUME"
            with m.State("RESUME"):
                m.d.sync += [ahead.eq(x), found.eq(0), ends_row.eq(x == self.job.last_column)]
                with m.If(found):
                    m.next = "OUTLINE"
                with m.Elif(over):
                    m.next = "FINISHED"
                with m.Else():
                    m.next = "SCAN"
            with m.State("SCAN"):
                m.d.comb += self.accesses.valid.eq(~in_flight[-1])
                starts_region, now_filled = cell.skin & ~cell.opens & ~inside, filled | (cell.opens & cell.filled)
                m.d.sync += [start.cell.eq(cell), found.eq(starts_region)]
                with m.If(self.cells.valid & (starts_region | (flags.valid & ~flags.ready))):
                    m.next = "DRAIN"
                with m.Elif(self.cells.valid):
                    m.d.sync += [
                        flags.valid.eq(1),
                        flags.payload.eq(Cat(cell.skin, cell.probed, now_filled)),
                        inside.eq((inside | cell.opens) & ~cell.closes),
                        filled.eq(now_filled & ~cell.closes),
                        x.eq(x + 1),
                        ends_row.eq(x == last_but_one),
                    ]
                    with m.If(ends_row):
                        m.next = "NEXT_ROW"
            with m.State("NEXT_ROW"):
                m.d.sync += [x.eq(0), y.eq(y + 1), over.eq(y == self.job.last_row)]
                m.next = "DRAIN"
            with m.State("OUTLINE"):
                m.d.comb += self.starts.valid.eq(1)
                with m.If(self.starts.ready):
                    m.next = "RESUME"
            with m.State("FINISHED"):
                m.d.comb += self.finished.eq(1)
                with m.If(~self.run):
                    m.next = "IDLE"
        return m
