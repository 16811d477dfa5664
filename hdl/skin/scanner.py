"""Sends the cells in raster order, and has each new region's outline walked first."""

from amaranth import Cat, Module, Signal
from amaranth.lib import data, stream, wiring
from amaranth.lib.wiring import In, Out

from ffp.skin.job import CELL_BITS, JOB
from hdl.pipeline import register
from hdl.ports import block_control
from hdl.skin.workspace import ACCESSES, CELL, CELLS, cell_offset

STARTS = stream.Signature(data.StructLayout({"x": CELL_BITS, "y": CELL_BITS, "cell": CELL}))
_MOST_READS = 16  # in flight


class Scanner(wiring.Component):
    """Reads the cells back in raster order, fills the regions' holes, and finds where each new region starts.

    The walker marks where each row enters and leaves an outline. Between those marks the scan is inside the region, and
    skin outside them starts a new one. The scan reads ahead with no queue: when it must stop, it discards the reads in
    flight and later asks for them again.

    Ports:
        control: `finished` rises once the last cell's flags have been taken.
        accesses: Reads of cells, with up to 16 in flight.
        cells: The answers to those reads, in order.
        starts: A new region's first cell. The scan waits until the walker takes it, at the end of its walk.
        flags: A cell's skin, probed and filled bits, on the clock after the cell arrives.
    """

    def __init__(self) -> None:
        super().__init__(
            {
                "control": In(block_control(JOB)),
                "accesses": Out(ACCESSES),
                "cells": In(CELLS),
                "starts": Out(STARTS),
                "flags": Out(stream.Signature(3)),
            }
        )

    def elaborate(self, platform: object) -> Module:
        m = Module()
        control, start, cell, flags = self.control, self.starts.payload, self.cells.payload, self.flags
        x = Signal(CELL_BITS, reset_less=True)  # of the next cell to arrive
        y = Signal(CELL_BITS, reset_less=True)
        next_asked = Signal(CELL_BITS, reset_less=True)  # the column of the next read
        last_cell = Signal.like(start.cell)
        in_region = Signal()
        in_kept_region = Signal()  # one that is not a speck
        found_region = Signal()
        last_column = Signal()
        past_last_row = Signal()
        in_flight = Signal(range(_MOST_READS + 1))
        asked = self.accesses.valid & self.accesses.ready
        answered = self.cells.valid & ~self.starts.valid & control.run  # the others are for the walker or the prober
        m.d.comb += [self.accesses.payload.offset.eq(cell_offset(next_asked, y)), start.x.eq(x), start.y.eq(y)]
        m.d.comb += start.cell.eq(last_cell)
        m.d.sync += in_flight.eq(in_flight + Cat(asked ^ answered, answered & ~asked).as_signed())
        last_but_one = register(m, "last_but_one", control.job.last_column - 1, shape=CELL_BITS)
        with m.If(asked):
            m.d.sync += next_asked.eq(next_asked + 1)
        with m.If(flags.ready):
            m.d.sync += flags.valid.eq(0)

        with m.FSM():
            with m.State("IDLE"):
                m.d.sync += [x.eq(0), y.eq(0), past_last_row.eq(0)]
                with m.If(control.run):
                    m.next = "DRAIN"
            with m.State("DRAIN"), m.If((in_flight == 0) & ~flags.valid):
                m.next = "RESUME"
            with m.State("RESUME"):
                m.d.sync += [next_asked.eq(x), found_region.eq(0), last_column.eq(x == control.job.last_column)]
                with m.If(found_region):
                    m.next = "OUTLINE"
                with m.Elif(past_last_row):
                    m.next = "FINISHED"
                with m.Else():
                    m.next = "SCAN"
            with m.State("SCAN"):
                m.d.comb += self.accesses.valid.eq(~in_flight[-1])
                starts_region = cell.skin & ~cell.opens & ~in_region
                now_filled = in_kept_region | (cell.opens & cell.filled)
                m.d.sync += [last_cell.eq(cell), found_region.eq(starts_region)]
                with m.If(self.cells.valid & (starts_region | (flags.valid & ~flags.ready))):
                    m.next = "DRAIN"
                with m.Elif(self.cells.valid):
                    m.d.sync += [
                        flags.valid.eq(1),
                        flags.payload.eq(Cat(cell.skin, cell.probed, now_filled)),
                        in_region.eq((in_region | cell.opens) & ~cell.closes),
                        in_kept_region.eq(now_filled & ~cell.closes),
                        x.eq(x + 1),
                        last_column.eq(x == last_but_one),
                    ]
                    with m.If(last_column):
                        m.next = "NEXT_ROW"
            with m.State("NEXT_ROW"):
                m.d.sync += [x.eq(0), y.eq(y + 1), past_last_row.eq(y == control.job.last_row)]
                m.next = "DRAIN"
            with m.State("OUTLINE"):
                m.d.comb += self.starts.valid.eq(1)
                with m.If(self.starts.ready):
                    m.next = "RESUME"
            with m.State("FINISHED"):
                m.d.comb += control.finished.eq(1)
                with m.If(~control.run):
                    m.next = "IDLE"
        return m
