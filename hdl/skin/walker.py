"""Finds a region by walking round its outline, which needs no labels and no memory on the chip."""

from amaranth import Cat, Module, Signal, Value
from amaranth.lib import wiring
from amaranth.lib.wiring import In, Out

from ffp.skin.job import CELL_BITS, JOB, REGION, SIDES
from hdl.pipeline import register
from hdl.ports import BYTES, layout_of
from hdl.skin.scanner import STARTS
from hdl.skin.workspace import ACCESSES, CELL, CELLS, POSITION_BITS, cell_offset

NORTH, EAST, SOUTH, WEST = range(4)


class Walker(wiring.Component):
    """Follows a region's outline from its first cell, to measure it and to mark it for the scanner.

    The rule is to step onto skin and turn left, or else to stay and turn right, until back at the start. One lap
    measures the box, and marks where each row enters and leaves the region. The region's record is then sent or, if
    the region is a speck, a second lap marks it as not filled.

    Ports:
        job: Steady while `starts` is valid.
        starts: A region's first cell in raster order. It is taken when the walk is over.
        accesses: A read for each step, and a write for each mark.
        cells: The answer to each read. The walker waits for it.
        record: The bytes of a `ffp.skin.job.REGION`, for a region that is large enough.
    """

    def __init__(self) -> None:
        super().__init__(
            {
                "job": In(layout_of(JOB)),
                "starts": In(STARTS),
                "accesses": Out(ACCESSES),
                "cells": In(CELLS),
                "record": Out(BYTES),
            }
        )

    def elaborate(self, platform: object) -> Module:
        m = Module()
        job, start, access = self.job, self.starts.payload, self.accesses.payload
        x = Signal(POSITION_BITS, reset_less=True)
        y = Signal(POSITION_BITS, reset_less=True)
        dx = Signal(range(-1, 2), reset_less=True)  # moves the position on the next clock
        dy = Signal(range(-1, 2), reset_less=True)
        heading = Signal(2, reset_less=True)
        cell = Signal(CELL, reset_less=True)  # the last skin cell stepped on
        first_lap = Signal(reset_less=True)
        byte = Signal(range(REGION.size), reset_less=True)  # of the record
        idle = Signal()
        on_skin = Signal()
        box = self._measure(m, x, y, idle, on_skin)
        spans = {
            "wide": register(m, "x_span", box["right"] - box["left"], shape=CELL_BITS),
            "tall": register(m, "y_span", box["bottom"] - start.y, shape=CELL_BITS),
        }
        large = Cat(register(m, f"{name}_enough", span >= job.least_span) for name, span in spans.items()).all()
        in_grid = register(m, "x_in_grid", x <= job.last_column) & register(m, "y_in_grid", y <= job.last_row)
        at_start = register(m, "at_start", Cat(x[:CELL_BITS], y[:CELL_BITS]) == Cat(start.x, start.y))
        m.d.comb += [
            access.offset.eq(cell_offset(x, y)),
            access.cell.eq(cell),
            self.record.payload.eq(self._record(m, box).word_select(byte, 8)),
        ]
        m.d.sync += [x.eq(x + dx), y.eq(y + dy), dx.eq(0), dy.eq(0), on_skin.eq(0)]

        def step(*, back: bool) -> None:
            sideways, negative = heading[0], (heading[0] == heading[1]) ^ back
            m.d.sync += [dx.eq(Cat(sideways, sideways & negative)), dy.eq(Cat(~sideways, ~sideways & negative))]

        with m.FSM():
            with m.State("IDLE"):
                m.d.comb += idle.eq(1)
                m.d.sync += [
                    x.eq(start.x),
                    y.eq(start.y),
                    cell.eq(start.cell),
                    heading.eq(NORTH),
                    first_lap.eq(1),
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
                with m.If(self.cells.payload.skin & in_grid):
                    m.d.sync += [cell.eq(self.cells.payload), heading.eq(heading - 1), on_skin.eq(1)]
                    m.next = "STEP"
                with m.Else():
                    step(back=True)
                    m.next = "BACK"
            with m.State("BACK"):
                m.d.sync += [
                    cell.opens.eq(cell.opens | (heading == WEST)),
                    cell.closes.eq(cell.closes | (heading == EAST)),
                    cell.filled.eq(first_lap),
                    heading.eq(heading + 1),
                ]
                with m.If(heading[0]):  # east or west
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
                with m.Elif(first_lap):
                    m.d.sync += first_lap.eq(0)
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

    def _measure(self, m: Module, x: Value, y: Value, idle: Value, on_skin: Value) -> dict[str, Value]:
        """The box of the positions at which `on_skin` was high. A region's first cell is in its top row."""
        box = {side: Signal(CELL_BITS, reset_less=True, name=side) for side in ("left", "right", "bottom")}
        was_idle = register(m, "was_idle", idle)
        outside = {"left": x < box["left"], "right": x > box["right"], "bottom": y > box["bottom"]}
        for side, position in zip(box, (x, x, y), strict=True):
            with m.If(was_idle | (on_skin & register(m, f"past_{side}", outside[side]))):
                m.d.sync += box[side].eq(position)
        return box | {"top": self.starts.payload.y}

    def _record(self, m: Module, box: dict[str, Value]) -> Value:
        record = Signal(layout_of(REGION))
        m.d.comb += record.marker.eq(1)
        m.d.comb += [Cat(record[side], record[f"{side}_high"]).eq(box[side]) for side in SIDES]
        return record.as_value()
