"""The order in which the sized search visits the rows of its grid."""

from amaranth import Cat, Module, Mux, Signal
from amaranth.lib import data, stream, wiring
from amaranth.lib.wiring import In, Out

from ffp.skin.job import JOB, MAX_HALVINGS
from hdl.pipeline import register
from hdl.ports import block_control
from hdl.skin.workspace import POSITION_BITS

ROW = data.StructLayout(
    {
        "y": POSITION_BITS,
        "step": MAX_HALVINGS + 1,  # in cells, from a new cell to its neighbours; a power of two
        "across": 1,  # the new cells lie between known ones of this row; otherwise between the rows above and below
        "coarse": 1,  # the row is the band's first, and each of its cells is probed
    }
)


class Sweeps(wiring.Component):
    """Lists the rows for the prober to work on.

    The grid is cut into bands, each one coarse step high, and a band is refined fully before the next, so that only
    two bands need be kept on the chip. A band takes one coarse sweep and then, at each halving of the step, a sweep
    along its known rows and a sweep of the rows between them.

    Ports:
        control: `finished` rises after the last band.
        rows: The prober takes a row when it has done with it. The next comes 3 to 6 clocks later.
    """

    def __init__(self) -> None:
        super().__init__({"control": In(block_control(JOB)), "rows": Out(stream.Signature(ROW))})

    def elaborate(self, platform: object) -> Module:
        m = Module()
        control, row = self.control, self.rows.payload
        y = Signal(POSITION_BITS)
        across = Signal()
        coarse = Signal()
        # Steps are powers of two, so each is kept as a mask of the bits below it, and rows are found without adding.
        step_mask = Signal(MAX_HALVINGS, reset_less=True)
        band_mask = register(m, "band_mask", Cat(control.job.halvings > bit for bit in range(MAX_HALVINGS)))
        two_step_mask = Cat(1, step_mask)
        m.d.comb += [row.y.eq(y), row.step.eq(two_step_mask ^ step_mask), row.across.eq(across), row.coarse.eq(coarse)]
        ends_sweep = register(m, "ends_sweep", (y[:MAX_HALVINGS] | two_step_mask[:-1] | ~band_mask).all())
        below_grid = register(m, "below_grid", y > control.job.last_row)

        with m.FSM():
            with m.State("IDLE"):
                m.d.sync += y.eq(0)
                with m.If(control.run):
                    m.next = "BAND"
            with m.State("BAND"):
                m.d.sync += [step_mask.eq(band_mask), coarse.eq(1), across.eq(0)]
                m.next = "ROW"
            with m.State("ROW"):
                m.d.sync += y.eq(y | Mux(across, two_step_mask, step_mask))
                m.next = "WORK"
            with m.State("WORK"):
                m.d.comb += self.rows.valid.eq(1)
                with m.If(self.rows.ready):
                    m.d.sync += y.eq(y | (two_step_mask & band_mask))
                    m.next = "CHOOSE"
            with m.State("CHOOSE"):
                with m.If(ends_sweep & (across | step_mask[0])):  # another sweep of this band
                    m.d.sync += [y[:MAX_HALVINGS].eq(y & ~band_mask), across.eq(~across), coarse.eq(0)]
                    with m.If(~across):
                        m.d.sync += step_mask.eq(step_mask >> 1)
                    m.next = "ROW"
                with m.Else():
                    m.d.sync += y.eq(y + 1)
                    m.next = "COMPARE"
            with m.State("COMPARE"):  # waits for `below_grid`
                m.next = "CHECK"
            with m.State("CHECK"):
                with m.If((y[:MAX_HALVINGS] & band_mask).any()):
                    m.next = "ROW"
                with m.Elif(below_grid):
                    m.next = "FINISHED"
                with m.Else():
                    m.next = "BAND"
            with m.State("FINISHED"):
                m.d.comb += control.finished.eq(1)
                with m.If(~control.run):
                    m.next = "IDLE"
        return m
