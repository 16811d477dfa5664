"""Makes the windows that the cascade is to see, each with its place and its brightness norm."""

from amaranth import Module, Signal, Value
from amaranth.lib import data, stream, wiring
from amaranth.lib.wiring import In, Out

from ffp.haar.cascade import NORM_DROPPED_BITS
from ffp.haar.sizes import HaarSizes
from ffp.scratch import ScratchSizes
from hdl.haar.layouts import CURRENT_STRIP, JOB, PIXELS, new_window
from hdl.haar.square_root import SquareRoot
from hdl.haar.sums import WindowSums
from hdl.pipeline import delay, register

_MULTIPLIER_BITS = 17  # the widest unsigned factor that one multiplier block takes in every family


class WindowMaker(wiring.Component):
    """Gives each window that is not flat, with its origin and the root of its spread, and marks the end of each band.

    job, strip: what is being scanned.
    pixels: from the scaler.
    windows: each comes `latency` clocks after the pixel at its bottom right corner, and cannot be stalled.
    """

    _SPREAD_LATENCY = 3

    def __init__(self, sizes: HaarSizes, scratch: ScratchSizes) -> None:
        self.sizes, self.scratch = sizes, scratch
        self.window_sums, self.square_root = WindowSums(sizes), SquareRoot(sizes.root_bits)
        self.latency = self.window_sums.latency + self._SPREAD_LATENCY + self.square_root.latency
        inputs = {"job": In(JOB), "strip": In(CURRENT_STRIP), "pixels": In(PIXELS)}
        super().__init__({**inputs, "windows": Out(stream.Signature(new_window(sizes, scratch), always_ready=True))})

    def elaborate(self, platform: object) -> Module:
        m = Module()
        m.submodules.window_sums = sums = self.window_sums
        m.submodules.square_root = square_root = self.square_root
        wiring.connect(m, wiring.flipped(self.pixels), sums.pixels)
        wiring.connect(m, wiring.flipped(self.strip), sums.strip)
        spread = self._spread(m, sums.sums)
        m.d.comb += [sums.job.eq(self.job), square_root.square.eq(spread)]

        row, window = self.pixels.payload.row, self.windows.payload
        ends_row = self.pixels.valid & self.pixels.payload.ends_row
        ends_window_row = delay(m, "ends_window_row", ends_row & row.windows, self.latency, reset=True)
        ends_band = delay(m, "ends_band", ends_row & row.ends_band, self.latency, reset=True)
        complete = delay(m, "complete", sums.complete, self.latency - sums.latency, reset=True)
        not_flat = delay(m, "not_flat", (self.job.flat_limit[: len(spread)] - spread)[-1], square_root.latency)
        m.d.comb += [
            window.present.eq(complete & not_flat),
            window.ends_band.eq(ends_band),
            window.origin.eq(self._origin(m, complete, ends_window_row)),
            window.root.eq(square_root.root),
            self.windows.valid.eq(window.present | ends_band),
        ]
        return m

    def _spread(self, m: Module, sums: data.View) -> Signal:
        """The area times the sum of squares, less the square of the sum. Takes _SPREAD_LATENCY clocks."""
        area = register(m, "area", self.job.inner_area, shape=range(self.sizes.window_area + 1))
        low = register(m, "scaled_squares_low", sums.squares[:_MULTIPLIER_BITS] * area)
        high = register(m, "scaled_squares_high", sums.squares[_MULTIPLIER_BITS:] * area)
        scaled_squares = register(m, "scaled_squares", low + (high << _MULTIPLIER_BITS))
        difference = scaled_squares - delay(m, "squared_sum", sums.values * sums.values, self._SPREAD_LATENCY - 1)
        return register(m, "spread", difference >> 2 * NORM_DROPPED_BITS, shape=2 * self.sizes.root_bits)

    def _origin(self, m: Module, complete: Value, ends_window_row: Value) -> Signal:
        """The scratch index of the next window. The windows of a row lie at consecutive indices, whatever the step."""
        strip = self.strip.record
        origin = Signal(self.scratch.index_bits, reset_less=True)
        next_row_origin = Signal(self.scratch.index_bits, reset_less=True)
        row_step = register(m, "row_step", strip.pitch << strip.double_step)
        started = delay(m, "start", self.strip.start, reset=True)
        with m.If(self.strip.start):
            m.d.sync += next_row_origin.eq(strip.first_index)
        with m.Elif(started | ends_window_row):
            m.d.sync += [origin.eq(next_row_origin), next_row_origin.eq(next_row_origin + row_step)]
        with m.Elif(complete):
            m.d.sync += origin.eq(origin + 1)
        return origin
