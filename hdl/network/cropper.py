"""Samples a frame in the SDRAM along an affine grid: `ffp.crop.Crop.sample`, at a sample a clock."""

from amaranth import Cat, EnableInserter, Module, Mux, Signal, Value, signed
from amaranth.hdl import ValueLike
from amaranth.lib import data, wiring
from amaranth.lib.wiring import Out

from ffp import frame_store
from ffp.crop import FRACTION_BITS
from ffp.engine.formats import COUNT_OFFSET, POSITION_BITS
from ffp.scratch import ScratchSizes
from hdl.network.loops import Level, loop, nest
from hdl.network.multiplier import SharedMultiplier
from hdl.network.ports import ROW_MULTIPLIER, source_members
from hdl.pipeline import Skid, delay, delay_line, register

MAX_IN_FLIGHT = 24  # reads that the memory has not yet answered


def _by_taps(job: data.View, one: ValueLike, two: ValueLike, four: ValueLike) -> Value:
    """The value for the job's number of taps each way."""
    return Mux(job.tap_bits[1], four, Mux(job.tap_bits[0], two, one))


def _widened(move: Value) -> Value:
    return Cat(move, move[-1].replicate(POSITION_BITS - len(move)))


class Cropper(wiring.Component):
    """Reads the samples of the job's crop, and averages each pixel's samples.

    Ports:
        control: see `SOURCE_CONTROL`.
        job, instruction: the crop's geometry and, in the write loops, its size. Steady while it works.
        start: one clock, which begins the crop.
        memory: one read for each sample.
        multiplier: finds the address of each sample's row.
        pixel_coming: high for one clock for each pixel, in raster order, as its last sample arrives.
        pixel: follows `pixel_coming` by `latency` clocks.
    """

    latency = 4  # the word, its byte, the sum, the mean

    def __init__(self, scratch: ScratchSizes) -> None:
        super().__init__(source_members(scratch) | {"multiplier": Out(ROW_MULTIPLIER)})

    def elaborate(self, platform: object) -> Module:
        m = Module()
        m.submodules.requests = requests = Skid(frame_store.SLOT_ADDRESS_BITS)

        # Everything before the requests stalls as one, when the memory does or too many reads are in flight.
        flowing, request = self.multiplier.enable, self.memory.request
        room = Signal(init=1)
        samples = Module()
        m.submodules.samples = EnableInserter(flowing)(samples)
        valid, column = self._locate(samples)
        m.d.comb += [
            flowing.eq(requests.input.ready & room),
            self.multiplier.right.eq(self.job.last_x[1:] + 1),  # the words in a row
            requests.input.valid.eq(valid[-1] & room),
            requests.input.payload.eq(self.multiplier.product + column[1:]),
            requests.output.ready.eq(request.ready),
            request.valid.eq(requests.output.valid),
            request.payload.address.eq(Cat(requests.output.payload, self.job.slot)),
        ]

        # A word holds two pixels. This queue, newest first, remembers which of them each read in flight is for.
        bytes_wanted = Signal(MAX_IN_FLIGHT, reset_less=True)
        oldest = Signal(range(-1, MAX_IN_FLIGHT), init=-1)
        asks, answered = valid[-1] & flowing, self.memory.response.valid
        with m.If(asks):
            m.d.sync += bytes_wanted.eq(Cat(column[0], bytes_wanted))
        with m.If(asks != answered):
            m.d.sync += oldest.eq(oldest + Mux(answered, -1, 1))
        m.d.sync += room.eq(oldest < MAX_IN_FLIGHT - 2)
        m.d.comb += self.control.busy.eq(register(m, "busy", Cat(*valid, ~oldest[-1]).any(), reset=True))
        self._average(m, register(m, "wants_high_byte", bytes_wanted.bit_select(oldest[:-1], 1)))
        return m

    def _locate(self, m: Module) -> tuple[list[Signal], Signal]:
        """Walks the grid, and gives each sample's row to the multiplier.

        Returns every stage's valid flag, and the column that goes with the multiplier's product.
        """
        job, instruction = self.job, self.instruction
        walking = Signal()
        tap_count = _by_taps(job, *(taps - COUNT_OFFSET for taps in (1, 2, 4)))
        taps = register(m, "taps", tap_count, shape=signed(3))
        down, next_column, next_row = (
            Cat(_widened(job[f"{move}_{axis}"]) for axis in "xy") for move in ("down", "next_column", "next_row")
        )
        levels = [
            Level("tap_row", taps, down),
            Level("tap_column", taps, next_column),
            Level("column", instruction.write_columns, next_column),
            Level("row", instruction.write_rows, next_row),
        ]
        samples = nest(m, "sample", levels, step=walking, restart=~walking)
        m.d.sync += walking.eq((self.start | walking & ~samples.last) & ~self.control.halt)
        position_stage, clamp_stage = 1, 2
        valid = delay_line(m, "walking", walking, clamp_stage + SharedMultiplier.latency, reset=True)

        clamped = {}
        for number, axis in enumerate("xy"):
            position, last = Signal(POSITION_BITS, name=f"position_{axis}", reset_less=True), job[f"last_{axis}"]
            moved = position + samples.move.word_select(number, POSITION_BITS)
            m.d.sync += position.eq(Mux(valid[position_stage], moved, job[f"origin_{axis}"]))
            whole = position[FRACTION_BITS:-1]
            before = register(m, f"before_frame_{axis}", position[-1])
            beyond = register(m, f"beyond_frame_{axis}", whole > last)
            clamped[axis] = Mux(before, 0, Mux(beyond, last, register(m, f"whole_{axis}", whole[: len(last)])))
        m.d.comb += self.multiplier.left.eq(clamped["y"])
        return valid, delay(m, "clamped_x", clamped["x"], SharedMultiplier.latency)

    def _average(self, m: Module, wants_high_byte: Signal) -> None:
        """Sums each pixel's samples, starting from the half that rounds their mean."""
        job, response = self.job, self.memory.response
        sample_count = _by_taps(job, *(taps * taps - COUNT_OFFSET for taps in (1, 2, 4)))
        length = register(m, "samples_per_pixel", sample_count, shape=signed(5))
        last_sample = loop(m, "samples_left", length, step=response.valid, restart=self.start)[-1]
        m.d.comb += self.pixel_coming.eq(response.valid & last_sample)

        word = register(m, "frame_word", response.payload)
        sample = register(m, "sample", word.word_select(wants_high_byte, 8))
        sample_latency = self.latency - 2  # the sum and the mean follow it
        sample_valid = delay(m, "answered", response.valid, sample_latency)
        sample_is_last = delay(m, "last_sample", last_sample, sample_latency)

        pixel_sum = Signal(12, reset_less=True)
        sample_is_first = Signal(reset_less=True)
        with m.If(sample_valid):
            m.d.sync += [
                pixel_sum.eq(Mux(sample_is_first, _by_taps(job, 0, 2, 8), pixel_sum) + sample),
                sample_is_first.eq(sample_is_last),
            ]
        with m.If(self.start):
            m.d.sync += sample_is_first.eq(1)
        mean = _by_taps(job, pixel_sum, pixel_sum[2:], pixel_sum[4:])
        m.d.comb += self.pixel.eq(register(m, "pixel_mean", mean, shape=8))
