"""Fetches the pixels, and deals out the work in beats of six clocks: one beat for each factor at each pixel."""

from typing import Any

from amaranth import Cat, Module, Mux, Signal
from amaranth.lib import data, wiring
from amaranth.lib.wiring import In, Out

from ffp import frame_store, gabor
from hdl.pipeline import delayed
from hdl.ports import MEMORY_PORT, layout_of

# A beat's distances from the centre tap. The centre needs only one RAM port, which frees the other for a write: its
# place here is where the last beat's column sum is ready, and just before the newest pixel is read.
DISTANCES = (4, 3, 2, 1, 0, 5)
RING_BITS = gabor.SIZE.bit_length()  # of the rows in the line buffers, and of the columns of sums kept


def beat_layout(sizes: gabor.GaborSizes) -> data.StructLayout:
    return data.StructLayout(
        {
            "active": 1,
            "factor": range(len(gabor.FACTORS)),
            "column": range(sizes.columns),
            "row": RING_BITS,
            "stores": 1,  # the pixel is new
            "pixel": 8,
            "answers": 1,  # the window lies inside the picture
        }
    )


class Sequencer(wiring.Component):
    """A beat that cannot start, for want of its pixel or of room for its answer, passes idle. Nothing later stalls.

    The sums across lag a column behind the sums down, so each row ends with a column that has no pixel. The first ten
    rows only fill the line buffers, at one beat a pixel.
    """

    def __init__(self, sizes: gabor.GaborSizes) -> None:
        self.sizes = sizes
        super().__init__(
            {
                "job": In(layout_of(gabor.JOB)),
                "run": In(1),
                "finished": Out(1),
                "memory": Out(MEMORY_PORT),
                "distance": Out(range(gabor.RADIUS + 1), init=DISTANCES[0]),
                "beat": Out(beat_layout(sizes)),
                "claimed": In(len(gabor.FACTORS)),
            }
        )

    def elaborate(self, platform: Any) -> Module:
        m = Module()
        job, beat = self.job, self.beat
        with m.Switch(self.distance):
            for now, following in zip(DISTANCES, DISTANCES[1:] + DISTANCES[:1], strict=True):
                with m.Case(now):
                    m.d.sync += self.distance.eq(following)

        # These describe the beat to come, so what follows from them has five clocks to settle.
        factor, column = Signal.like(beat.factor, reset_less=True), Signal.like(beat.column, reset_less=True)
        row = Signal.like(job.last_row, reset_less=True)
        beyond, rows_filled, columns_filled, done = (Signal(reset_less=True) for _ in range(4))
        ends_row = delayed(m, column == job.last_column[: len(column)])
        last_row = delayed(m, row == job.last_row)
        stores, answers = delayed(m, (factor == 0) & ~beyond), rows_filled & columns_filled
        last_factor = delayed(m, factor.all() | ~rows_filled)

        launch, fetched = Signal(), Signal()
        word = self._fetch(m, launch & stores & (column[0] | ends_row), ends_row, fetched)
        waits = delayed(m, (stores & ~fetched) | self.claimed.bit_select(factor, 1))
        m.d.sync += launch.eq((self.distance == DISTANCES[-2]) & self.run & ~done & ~waits)
        with m.If(self.distance == DISTANCES[-1]):
            m.d.sync += [
                beat.active.eq(launch),
                beat.factor.eq(factor),
                beat.column.eq(column),
                beat.row.eq(row),
                beat.stores.eq(launch & stores),
                beat.pixel.eq(word.word_select(column[0], 8)),
                beat.answers.eq(launch & answers),
            ]

        next_column, next_row = delayed(m, launch & last_factor & ~beyond), delayed(m, launch & last_factor & beyond)
        with m.If(launch):
            m.d.sync += factor.eq(Mux(last_factor, 0, factor + 1))
        with m.If(next_column):
            m.d.sync += [column.eq(column + 1), beyond.eq(ends_row)]
            m.d.sync += columns_filled.eq(columns_filled | (column[:RING_BITS] == gabor.SIZE - 1))
        with m.If(next_row):
            m.d.sync += [row.eq(row + 1), done.eq(last_row)]
            m.d.sync += rows_filled.eq(rows_filled | (row[:RING_BITS] == gabor.SIZE - 2))
        with m.If(next_row | ~self.run):
            m.d.sync += [column.eq(0), beyond.eq(0), columns_filled.eq(0)]
        with m.If(~self.run):
            m.d.sync += [factor.eq(0), row.eq(0), rows_filled.eq(0), done.eq(0)]
        m.d.comb += self.finished.eq(done & fetched & ~beat.active)
        return m

    def _fetch(self, m: Module, spent: Any, ends_row: Any, fetched: Signal) -> Signal:
        """The word of two pixels in use. The next is read as soon as this one is spent."""
        job, request, response = self.job, self.memory.request, self.memory.response
        address = Signal(frame_store.SLOT_ADDRESS_BITS - 1, reset_less=True)
        word, advance = Signal(16, reset_less=True), delayed(m, spent, reset=True)
        step = delayed(m, Mux(ends_row, job.row_step, 1))
        m.d.comb += request.payload.address.eq(Cat(address, 0, job.slot))
        with m.If(advance | ~self.run):
            m.d.sync += [address.eq(Mux(self.run, address + step, job.first_word)), fetched.eq(0)]
        with m.If(response.valid):
            m.d.sync += [word.eq(response.payload), fetched.eq(1)]
        starts = self.run & ~delayed(m, self.run, reset=True)
        m.d.sync += request.valid.eq(advance | starts | (request.valid & ~request.ready))
        return word
