"""The sized search: gives every cell of the grid a value, reading as few pixels as it can."""

from amaranth import Cat, Module, Mux, Signal, Value, signed
from amaranth.lib import wiring
from amaranth.lib.wiring import In, Out

from ffp import frame_store
from ffp.skin.job import CELL_BITS, JOB, MAX_HALVINGS, SkinSizes
from hdl.pipeline import delay, register
from hdl.ports import block_control, strobe
from hdl.ram import Ram
from hdl.skin.sweeps import Sweeps
from hdl.skin.workspace import ACCESSES, POSITION_BITS, cell_offset


class Prober(wiring.Component):
    """Walks along each row that `Sweeps` lists. A cell takes its neighbours' value if they agree, and is probed if not.

    The values of the last two bands stay on the chip. Each cell looks up the two neighbours ahead of it, and has the
    other four from the two cells before. A row therefore starts one cell outside the grid.

    Ports:
        control: `finished` rises once every cell has been handed to `accesses`.
        accesses: Reads of pixels, and a write for each cell. A cell takes 7 clocks if it needs no probe.
        skin: The classifier's answer for the pixel that was read. The prober waits for it.
    """

    def __init__(self, sizes: SkinSizes) -> None:
        self.sizes, self.column_bits = sizes, (sizes.columns - 1).bit_length()
        super().__init__({"control": In(block_control(JOB)), "accesses": Out(ACCESSES), "skin": In(strobe(1))})

    def elaborate(self, platform: object) -> Module:
        m = Module()
        job, access = self.control.job, self.accesses.payload
        m.submodules.sweeps = sweeps = Sweeps()
        m.submodules.bands = bands = Ram(1, 2 << MAX_HALVINGS + self.column_bits, name="skin bands")
        wiring.connect(m, wiring.flipped(self.control), sweeps.control)
        row = sweeps.rows.payload
        step = delay(m, "step", row.step)
        stride = register(m, "stride", Mux(row.across, row.step << 1, row.step))

        # The cell is at (x, row.y). The look-up is (dx, dy) from there: each neighbour in turn, then the cell itself.
        x = Signal(POSITION_BITS, reset_less=True)
        dx = Signal(signed(MAX_HALVINGS + 2), reset_less=True)
        dy = Signal(signed(MAX_HALVINGS + 2), reset_less=True)
        lookup_x = register(m, "lookup_x", x + dx, shape=POSITION_BITS)
        lookup_y = register(m, "lookup_y", row.y + dy, shape=POSITION_BITS)
        x_in_grid = register(m, "x_in_grid", lookup_x <= job.last_column)
        in_grid = x_in_grid & register(m, "y_in_grid", lookup_y <= job.last_row)
        neighbour = bands.read[0].data & delay(m, "in_grid", in_grid, bands.latency - 1)
        neighbours = Signal(6, reset_less=True)
        cell = Signal(2, reset_less=True)  # skin, and probed
        band_address = Cat(lookup_x[: self.column_bits], lookup_y[: MAX_HALVINGS + 1])
        m.d.comb += [
            bands.read[0].address.eq(band_address),
            bands.write.address.eq(band_address),
            bands.write.data.eq(cell[0]),
            access.cell.eq(cell),
            access.offset.eq(Mux(access.write, cell_offset(lookup_x, lookup_y), self._pixel_offset(m, x, row.y))),
        ]

        def look_ahead() -> None:
            m.d.sync += [dx.eq(step), dy.eq(Mux(row.across, 0, -step))]
            m.next = "FIRST"

        def advance() -> None:
            m.d.sync += x.eq(x + stride)
            look_ahead()

        with m.FSM():
            with m.State("ROW"):
                m.d.sync += [x.eq(-1), neighbours.eq(0)]
                with m.If(row.across):
                    m.d.sync += x[: len(step)].eq(~step)
                with m.If(sweeps.rows.valid):
                    look_ahead()
            with m.State("FIRST"):
                m.d.sync += [dx.eq(Mux(row.across, step | step << 1, step)), dy.eq(Mux(row.across, 0, step))]
                m.next = "SECOND"
            with m.State("SECOND"):
                m.d.sync += [dx.eq(0), dy.eq(0)]
                m.next = "WAIT"
            with m.State("WAIT"):  # for the RAM's output register
                m.next = "TAKE_FIRST"
            for state, following in (("TAKE_FIRST", "TAKE_SECOND"), ("TAKE_SECOND", "DECIDE")):
                with m.State(state):
                    m.d.sync += neighbours.eq(Cat(neighbour, neighbours))
                    m.next = following
            with m.State("DECIDE"):
                m.d.sync += cell.eq(neighbours[0])
                with m.If(~in_grid):
                    m.next = "SKIP"
                with m.Elif(row.coarse | (neighbours.any() & ~neighbours.all())):
                    m.next = "ASK"
                with m.Else():
                    m.next = "WRITE"
            with m.State("SKIP"):
                with m.If(x[-2:].all()):  # negative: before the row's first cell
                    advance()
                with m.Else():
                    m.d.comb += sweeps.rows.ready.eq(1)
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

    def _pixel_offset(self, m: Module, x: Value, y: Value) -> Value:
        """Where the cell's centre pixel lies in the slot. It may take six clocks, as the states before ASK do."""
        job = self.control.job
        bits = len(job.first_pixel)
        down = self._product(m, "row_product", job.row_step, y[:CELL_BITS], bits)
        row_offset = register(m, "row_offset", job.first_pixel + down, shape=bits)
        along = self._product(m, "column_product", x[:CELL_BITS], job.column_step, CELL_BITS + len(job.column_step))
        return register(m, "pixel_offset", row_offset + along, shape=bits) | frame_store.COLOUR_OFFSET

    def _product(self, m: Module, name: str, wide: Value, narrow: Value, bits: int) -> Value:
        """Right once the operands have been steady for four clocks. With no multipliers it is a tree of adders."""
        if self.sizes.multipliers:
            return register(m, name, wide * narrow, shape=bits)
        if len(narrow) == 1:
            return Mux(narrow, wide, 0)
        half = len(narrow) // 2
        low = self._product(m, f"{name}_low", wide, narrow[:half], bits)
        high = self._product(m, f"{name}_high", wide, narrow[half:], bits)
        return register(m, name, low + (high << half), shape=min(bits, len(wide) + len(narrow)))
