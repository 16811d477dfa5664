"""Finds a region by walking round its outline, which needs no labels and no memory on the chip."""

from typing import Any

from amaranth import Cat, Module, Signal
from amaranth.lib import stream, wiring
from amaranth.lib.wiring import In, Out

from ffp.skin.job import CELL_BITS, JOB, REGION, SIDES
from hdl.pipeline import delayed, narrowed
from hdl.ports import layout_of
from hdl.skin.scanner import STARTS
from hdl.skin.workspace import ACCESSES, CELL, CELLS, POSITION_BITS, cell_offset

NORTH, EAST, SOUTH, WEST = range(4)


class Walker(wiring.Component):
    """From a region's first cell: step onto skin and turn left, or else stay and turn right, until back at the start.

    A lap measures the box, and marks where the outline opens and closes each row's filled span. Then the region's
    record is sent or, if it is a speck, a second lap marks the spans as empty.
    """

    def __init__(self) -> None:
        super().__init__(
            {
                "job": In(layout_of(JOB)),
                "starts": In(STARTS),
                "accesses": Out(ACCESSES),
                "cells": In(CELLS),
                "record": Out(stream.Signature(8)),
            }
        )

    def elaborate(self, platform: Any) -> Module:
        m = Module()
        job, start, access = self.job, self.starts.payload, self.accesses.payload
        x, y = (Signal(POSITION_BITS, reset_less=True, name=name) for name in "xy")
        dx, dy = (Signal(range(-1, 2), reset_less=True, name=name) for name in ("dx", "dy"))
        heading, cell, kept = Signal(2, reset_less=True), Signal(CELL, reset_less=True), Signal(reset_less=True)
        begin, grow = Signal(), Signal()
        box = self._measure(m, x, y, begin, grow)
        spans = narrowed(m, box["right"] - box["left"], CELL_BITS), narrowed(m, box["bottom"] - start.y, CELL_BITS)
        large = Cat(delayed(m, span >= job.least_span) for span in spans).all()
        within = delayed(m, x <= job.last_column) & delayed(m, y <= job.last_row)
        at_start = delayed(m, Cat(x[:CELL_BITS], y[:CELL_BITS]) == Cat(start.x, start.y))
        byte = Signal(range(REGION.size), reset_less=True)
        m.d.comb += [
            access.offset.eq(cell_offset(x, y)),
            access.cell.eq(cell),
            self.record.payload.eq(self._record(m, box).word_select(byte, 8)),
        ]
        m.d.sync += [x.eq(x + dx), y.eq(y + dy), dx.eq(0), dy.eq(0), grow.eq(0)]

        def step(*, back: bool) -> None:
            sideways, negative = heading[0], (heading[0] == heading[1]) ^ back
            m.d.sync += [dx.eq(Cat(sideways, sideways & negative)), dy.eq(Cat(~sideways, ~sideways & negative))]

        with m.FSM():
            with m.State("IDLE"):
                m.d.comb += begin.eq(1)
                m.d.sync += [
                    x.eq(start.x),
                    y.eq(start.y),
                    cell.eq(start.cell),
                    heading.eq(NORTH),
                    kept.eq(1),
                    byte.eq(0),
                ]
                with m.If(self.starts.valid):
                    m.next = "STEP"
            with m.State("STEP"):
                step(back=False)
                m.next = "MOVE"
            with m.State("MOVE"):
                m.next = "ASK"
            with m.State("ASK"):
                m.d.comb += self.accesses.valid.eq(1)
                with m.If(self.accesses.ready):
                    m.next = "LOOK"
            with m.State("LOOK"), m.If(self.cells.valid):
                with m.If(self.cells.payload.skin & within):
                    m.d.sync += [cell.eq(self.cells.payload), heading.eq(heading - 1), grow.eq(1)]
                    m.next = "STEP"
                with m.Else():
                    step(back=True)
                    m.next = "BACK"
            with m.State("BACK"):
                m.d.sync += [
                    cell.opens.eq(cell.opens | (heading == WEST)),
                    cell.closes.eq(cell.closes | (heading == EAST)),
                    cell.filled.eq(kept),
                    heading.eq(heading + 1),
                ]
                with m.If(heading[0]):
                    m.next = "MARK"
                with m.Else():
                    m.next = "STEP"
            with m.State("MARK"):
                m.d.comb += [self.accesses.valid.eq(1), access.write.eq(1)]
                with m.If(self.accesses.ready):
                    m.next = "CHECK"
            with m.State("CHECK"):
                with m.If(~at_start | (heading != NORTH)):
                    m.next = "STEP"
                with m.Elif(large):
                    m.next = "SEND"
                with m.Elif(kept):
                    m.d.sync += kept.eq(0)
                    m.next = "STEP"
                with m.Else():
                    m.next = "DONE"
            with m.State("SEND"):
                m.d.comb += self.record.valid.eq(1)
                with m.If(self.record.ready):
                    m.d.sync += byte.eq(byte + 1)
                    with m.If(byte == REGION.size - 1):
                        m.next = "DONE"
            with m.State("DONE"):
                m.d.comb += self.starts.ready.eq(1)
                m.next = "IDLE"
        return m

    def _measure(self, m: Module, x: Any, y: Any, begin: Any, grow: Any) -> dict[str, Any]:
        """The box of the places at which `grow` was high. A region's first cell is in its top row."""
        start = self.starts.payload
        left, right, bottom = (Signal(CELL_BITS, reset_less=True, name=name) for name in ("left", "right", "bottom"))
        began = delayed(m, begin)
        for side, place, beyond in ((left, x, x < left), (right, x, x > right), (bottom, y, y > bottom)):
            with m.If(began | (grow & delayed(m, beyond))):
                m.d.sync += side.eq(place)
        return {"left": left, "top": start.y, "right": right, "bottom": bottom}

    def _record(self, m: Module, box: dict[str, Any]) -> Any:
        record = Signal(layout_of(REGION))
        m.d.comb += record.marker.eq(1)
        m.d.comb += [Cat(record[side], record[f"{side}_high"]).eq(box[side]) for side in SIDES]
        return record.as_value()
