"""Fetches the pixels, and deals out the work in steps of six clocks: one step for each factor at each pixel."""

from amaranth import Cat, Module, Mux, Signal, Value
from amaranth.lib import wiring
from amaranth.lib.wiring import In, Out

from ffp import frame_store, gabor
from hdl.gabor.ports import DISTANCES, RESERVATIONS, RING_BITS, schedule_port
from hdl.pipeline import delay, register
from hdl.ports import MEMORY_PORT, block_control


class Sequencer(wiring.Component):
    """Walks over the strip, and starts a step whenever its pixel has come and there is room for its response.

    A step that cannot start passes idle, so nothing after the sequencer ever stalls. The sums across lag a column
    behind the sums down, so each row ends with an extra column that has no pixel. The first ten rows only fill the line
    buffers, at one step a pixel.

    Ports:
        control: `finished` rises when the last step has passed. Its responses may still be on their way.
        memory: Reads the strip, with one word of two pixels in flight.
        schedule: The step under way, and the distance of its taps on this clock.
        reservations: A step that gives a response reserves its register on its second clock.
    """

    def __init__(self, sizes: gabor.GaborSizes) -> None:
        self.sizes = sizes
        super().__init__(
            {
                "control": In(block_control(gabor.JOB)),
                "memory": Out(MEMORY_PORT),
                "schedule": Out(schedule_port(sizes)),
                "reservations": Out(RESERVATIONS),
            }
        )

    def elaborate(self, platform: object) -> Module:
        m = Module()
        job, run, step, distance = self.control.job, self.control.run, self.schedule.step, self.schedule.distance
        with m.Switch(distance):
            for now, following in zip(DISTANCES, DISTANCES[1:] + DISTANCES[:1], strict=True):
                with m.Case(now):
                    m.d.sync += distance.eq(following)

        # These describe the step to come, so what follows from them has five clocks to settle.
        factor = Signal.like(step.factor, name="factor", reset_less=True)
        column = Signal.like(step.column, name="column", reset_less=True)
        row = Signal.like(job.last_row, name="row", reset_less=True)
        extra_column = Signal(reset_less=True)
        rows_filled = Signal(reset_less=True)  # the line buffers hold a whole window's height
        columns_filled = Signal(reset_less=True)  # and the ring of sums its width
        done = Signal(reset_less=True)
        last_column = register(m, "last_column", column == job.last_column[: len(column)])
        last_row = register(m, "last_row", row == job.last_row)
        last_factor = register(m, "last_factor", factor.all() | ~rows_filled)
        stores = register(m, "stores", (factor == 0) & ~extra_column)
        responds = rows_filled & columns_filled

        launch = Signal()
        fetched = Signal()
        word = self._fetch(m, launch & stores & (column[0] | last_column), last_column, fetched)
        lacks_pixel = ~run | (stores & ~fetched)  # as a job starts, `fetched` may still be the last job's
        blocked = register(m, "blocked", lacks_pixel | self.reservations.reserved.bit_select(factor, 1))
        m.d.sync += launch.eq((distance == DISTANCES[-2]) & run & ~done & ~blocked)
        with m.If(distance == DISTANCES[-1]):
            m.d.sync += [
                step.active.eq(launch),
                step.factor.eq(factor),
                step.column.eq(column),
                step.row.eq(row),
                step.stores.eq(launch & stores),
                step.pixel.eq(word.word_select(column[0], 8)),
                step.responds.eq(launch & responds),
            ]
        m.d.sync += self.reservations.reserve.eq(Mux(step.responds & (distance == DISTANCES[0]), 1 << step.factor, 0))

        next_column = register(m, "next_column", launch & last_factor & ~extra_column)
        next_row = register(m, "next_row", launch & last_factor & extra_column)
        with m.If(launch):
            m.d.sync += factor.eq(Mux(last_factor, 0, factor + 1))
        with m.If(next_column):
            m.d.sync += [column.eq(column + 1), extra_column.eq(last_column)]
            m.d.sync += columns_filled.eq(columns_filled | (column[:RING_BITS] == gabor.SIZE - 1))
        with m.If(next_row):
            m.d.sync += [row.eq(row + 1), done.eq(last_row)]
            m.d.sync += rows_filled.eq(rows_filled | (row[:RING_BITS] == gabor.SIZE - 2))
        with m.If(next_row | ~run):
            m.d.sync += [column.eq(0), extra_column.eq(0), columns_filled.eq(0)]
        with m.If(~run):
            m.d.sync += [factor.eq(0), row.eq(0), rows_filled.eq(0), done.eq(0)]
        m.d.comb += self.control.finished.eq(done & fetched & ~step.active)
        return m

    def _fetch(self, m: Module, used_up: Value, last_column: Value, fetched: Signal) -> Signal:
        """The word of two pixels in use. The next is read as soon as this one is used up."""
        job, run, request, response = self.control.job, self.control.run, self.memory.request, self.memory.response
        address = Signal(frame_store.SLOT_ADDRESS_BITS - 1, reset_less=True)
        word = Signal(16, reset_less=True)
        advance = register(m, "advance", used_up, reset=True)
        address_step = register(m, "address_step", Mux(last_column, job.row_step, 1))
        m.d.comb += request.payload.address.eq(Cat(address, 0, job.slot))
        with m.If(advance | ~run):
            m.d.sync += [address.eq(Mux(run, address + address_step, job.first_word)), fetched.eq(0)]
        with m.If(response.valid):
            m.d.sync += [word.eq(response.payload), fetched.eq(1)]
        starts = run & ~delay(m, "run", run, reset=True)
        m.d.sync += request.valid.eq(advance | starts | (request.valid & ~request.ready))
        return word
