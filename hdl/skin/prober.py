"""The sized search: gives every cell of the grid a value, reading as few pixels as it can."""

from typing import Any

from amaranth import Cat, Module, Mux, Signal, signed
from amaranth.lib import stream, wiring
from amaranth.lib.wiring import In, Out

from ffp import frame_store
from ffp.skin.job import CELL_BITS, JOB, MAX_HALVINGS, SkinSizes
from hdl.pipeline import delayed, narrowed
from hdl.ports import layout_of
from hdl.ram import Ram
from hdl.skin.workspace import ACCESSES, POSITION_BITS, cell_offset


class Sweeps(wiring.Component):
    """Lists the rows to work on. Each band, one coarse step high, is refined fully before the next.

    A band takes a coarse sweep and then, at each halving, a sweep `across` and one down. `step` is one-hot.
    """

    def __init__(self) -> None:
        super().__init__(
            {
                "job": In(layout_of(JOB)),
                "run": In(1),
                "valid": Out(1),
                "next": In(1),
                "finished": Out(1),
                "y": Out(POSITION_BITS),
                "step": Out(MAX_HALVINGS + 1),
                "across": Out(1),
                "coarse": Out(1),
            }
        )

    def elaborate(self, platform: Any) -> Module:
        m = Module()
        y, under = self.y, Signal(MAX_HALVINGS, reset_less=True)  # the step less one
        band = delayed(m, Cat(self.job.halvings > bit for bit in range(MAX_HALVINGS)))
        double = Cat(1, under)
        m.d.comb += self.step.eq(double ^ under)
        ends_sweep = delayed(m, (y[:MAX_HALVINGS] | double[:-1] | ~band).all())
        below_grid = delayed(m, y > self.job.last_row)

        with m.FSM():
            with m.State("IDLE"):
                m.d.sync += y.eq(0)
                with m.If(self.run):
                    m.next = "BAND"
            with m.State("BAND"):
                m.d.sync += [under.eq(band), self.coarse.eq(1), self.across.eq(0)]
                m.next = "ROW"
            with m.State("ROW"):
                m.d.sync += y.eq(y | Mux(self.across, double, under))
                m.next = "WORK"
            with m.State("WORK"):
                m.d.comb += self.valid.eq(1)
                with m.If(self.next):
                    m.d.sync += y.eq(y | (double & band))
                    m.next = "CHOOSE"
            with m.State("CHOOSE"):
                with m.If(ends_sweep & (self.across | under[0])):
                    m.d.sync += [y[:MAX_HALVINGS].eq(y & ~band), self.across.eq(~self.across), self.coarse.eq(0)]
                    with m.If(~self.across):
                        m.d.sync += under.eq(under >> 1)
                    m.next = "ROW"
                with m.Else():
                    m.d.sync += y.eq(y + 1)
                    m.next = "COMPARE"
            with m.State("COMPARE"):
                m.next = "CHECK"
            with m.State("CHECK"):
                with m.If((y[:MAX_HALVINGS] & band).any()):
                    m.next = "ROW"
                with m.Elif(below_grid):
                    m.next = "FINISHED"
                with m.Else():
                    m.next = "BAND"
            with m.State("FINISHED"):
                m.d.comb += self.finished.eq(1)
                with m.If(~self.run):
                    m.next = "IDLE"
        return m


class Prober(wiring.Component):
    """Walks each row of each sweep. A cell takes 7 clocks, and a probe the memory's and the classifier's latency more.

    The values of the last two bands stay on the chip. Each cell looks up two neighbours ahead of it, and has the
    others from the two cells before; a row therefore starts one cell outside the grid.
    """

    def __init__(self, sizes: SkinSizes) -> None:
        self.sizes, self.column_bits = sizes, (sizes.columns - 1).bit_length()
        super().__init__(
            {
                "job": In(layout_of(JOB)),
                "run": In(1),
                "finished": Out(1),
                "accesses": Out(ACCESSES),
                "skin": In(stream.Signature(1, always_ready=True)),
            }
        )

    def elaborate(self, platform: Any) -> Module:
        m = Module()
        job, access = self.job, self.accesses.payload
        m.submodules.sweeps = sweeps = Sweeps()
        m.submodules.bands = bands = Ram(1, 2 << MAX_HALVINGS + self.column_bits, name="skin bands")
        m.d.comb += [sweeps.job.eq(job), sweeps.run.eq(self.run), self.finished.eq(sweeps.finished)]
        step, across = delayed(m, sweeps.step), sweeps.across

        x = Signal(POSITION_BITS, reset_less=True)
        dx, dy = (Signal(signed(MAX_HALVINGS + 2), reset_less=True, name=name) for name in ("dx", "dy"))
        at_x, at_y = narrowed(m, x + dx, POSITION_BITS), narrowed(m, sweeps.y + dy, POSITION_BITS)
        within_row = delayed(m, at_x <= job.last_column)
        within = within_row & delayed(m, at_y <= job.last_row)
        neighbour = bands.read[0].data & delayed(m, within)
        neighbours, cell = Signal(6, reset_less=True), Signal(2, reset_less=True)
        place = Cat(at_x[: self.column_bits], at_y[: MAX_HALVINGS + 1])
        m.d.comb += [
            bands.read[0].address.eq(place),
            bands.write.address.eq(place),
            bands.write.data.eq(cell[0]),
            access.cell.eq(cell),
            access.offset.eq(Mux(access.write, cell_offset(at_x, at_y), self._pixel_offset(m, x, sweeps.y))),
        ]

        def look_ahead() -> None:
            m.d.sync += [dx.eq(step), dy.eq(Mux(across, 0, -step))]
            m.next = "FIRST"

        def advance() -> None:
            m.d.sync += x.eq(x + stride)
            look_ahead()

        stride = delayed(m, Mux(across, sweeps.step << 1, sweeps.step))
        with m.FSM():
            with m.State("ROW"):
                m.d.sync += [x.eq(-1), neighbours.eq(0)]
                with m.If(across):
                    m.d.sync += x[: len(step)].eq(~step)
                with m.If(sweeps.valid):
                    look_ahead()
            with m.State("FIRST"):
                m.d.sync += [dx.eq(Mux(across, step | step << 1, step)), dy.eq(Mux(across, 0, step))]
                m.next = "SECOND"
            with m.State("SECOND"):
                m.d.sync += [dx.eq(0), dy.eq(0)]
                m.next = "WAIT"
            with m.State("WAIT"):
                m.next = "TAKE_FIRST"
            for state, following in (("TAKE_FIRST", "TAKE_SECOND"), ("TAKE_SECOND", "DECIDE")):
                with m.State(state):
                    m.d.sync += neighbours.eq(Cat(neighbour, neighbours))
                    m.next = following
            with m.State("DECIDE"):
                m.d.sync += cell.eq(neighbours[0])
                with m.If(~within):
                    m.next = "SKIP"
                with m.Elif(sweeps.coarse | (neighbours.any() & ~neighbours.all())):
                    m.next = "ASK"
                with m.Else():
                    m.next = "WRITE"
            with m.State("SKIP"):
                with m.If(x[-2:].all()):  # before the row's first cell
                    advance()
                with m.Else():
                    m.d.comb += sweeps.next.eq(1)
                    m.next = "ROW"
            with m.State("ASK"):
                m.d.comb += self.accesses.valid.eq(1)
                with m.If(self.accesses.ready):
                    m.next = "CLASSIFY"
            with m.State("CLASSIFY"):
                m.d.sync += cell.eq(Cat(self.skin.payload, 1))
                with m.If(self.skin.valid):
                    m.next = "WRITE"
            with m.State("WRITE"):
                m.d.comb += [self.accesses.valid.eq(1), access.write.eq(1), bands.write.enable.eq(1)]
                with m.If(self.accesses.ready):
                    advance()
        return m

    def _pixel_offset(self, m: Module, x: Any, y: Any) -> Any:
        """Of the centre of a cell that has not changed for six clocks."""
        job, bits = self.job, len(self.job.first_pixel)
        row = narrowed(m, job.first_pixel + self._product(m, job.row_step, y[:CELL_BITS], bits), bits)
        column = self._product(m, x[:CELL_BITS], job.column_step, CELL_BITS + len(job.column_step))
        return narrowed(m, row + column, bits) | frame_store.COLOUR_OFFSET

    def _product(self, m: Module, wide: Any, narrow: Any, bits: int) -> Any:
        """Within four clocks of steady operands."""
        if self.sizes.multipliers:
            return narrowed(m, wide * narrow, bits)
        if len(narrow) == 1:
            return Mux(narrow, wide, 0)
        half = len(narrow) // 2
        low, high = (self._product(m, wide, part, bits) for part in (narrow[:half], narrow[half:]))
        return narrowed(m, low + (high << half), min(bits, len(wide) + len(narrow)))
