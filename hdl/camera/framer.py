"""Follows the camera's lines and frames, and judges each frame's shape."""

from typing import Any

from amaranth import Module, Signal
from amaranth.lib import data, stream, wiring
from amaranth.lib.wiring import In, Out

from ffp.camera import REPORT, CameraSizes
from hdl.camera.sampler import SAMPLE, SAMPLES
from hdl.pipeline import delayed
from hdl.ports import layout_of


def pairs(sizes: CameraSizes) -> stream.Signature:
    """Two pixels of a line, summed. All but `valid` stays for some clocks after it, and `column` is there before."""
    members = {"luma": SAMPLE["luma"].shape, "column": range(sizes.width + 1), "odd_line": 1}
    return stream.Signature(data.StructLayout(members), always_ready=True)


class Framer(wiring.Component):
    """`ended` gives a report as each frame ends, with `whole` set if its shape was right.

    Nothing here is reset: frames are counted, and judged, whatever the host does.
    """

    def __init__(self, sizes: CameraSizes) -> None:
        self.sizes = sizes
        super().__init__(
            {
                "samples": In(SAMPLES),
                "pairs": Out(pairs(sizes)),
                "ended": Out(stream.Signature(layout_of(REPORT), always_ready=True)),
            }
        )

    def elaborate(self, platform: Any) -> Module:
        m = Module()
        sizes, sample, arrived = self.sizes, self.samples.payload, self.samples.valid
        state, column = Signal(layout_of(REPORT), reset_less=True), Signal(range(sizes.width + 1), reset_less=True)
        in_sync, in_line, overlong, ended = (Signal(reset_less=True) for _ in range(4))
        line_full = delayed(m, column == sizes.width)
        frame_full = delayed(m, state.lines == 2 * sizes.height)

        starts = arrived & sample.vsync & ~in_sync
        pair = delayed(m, arrived & sample.full & ~sample.vsync)
        gap = delayed(m, arrived & ~(sample.full & ~sample.vsync))
        m.d.sync += [
            ended.eq((starts | state.clocks[sizes.timeout_bits]) & ~ended),
            state.synced.eq(starts),
            state.clocks.eq(state.clocks + 1),
        ]
        with m.If(arrived):
            m.d.sync += [in_sync.eq(sample.vsync), state.clocked.eq(1)]
        with m.If(pair):
            m.d.sync += [in_line.eq(1), state.ragged.eq(state.ragged | line_full), overlong.eq(overlong | frame_full)]
        with m.If(delayed(m, pair, 2)):
            m.d.sync += column.eq(column + 1)
        with m.If(gap):
            m.d.sync += [in_line.eq(0), column.eq(0), state.lines.eq(state.lines + in_line)]
            with m.If(~sample.empty | in_line & ~line_full):
                m.d.sync += state.ragged.eq(1)
        with m.If(ended):
            m.d.sync += [state.clocks.eq(1), state.number.eq(state.number + state.synced), state.clocked.eq(0)]
            m.d.sync += [state.lines.eq(0), state.ragged.eq(0), overlong.eq(0)]

        m.d.comb += [
            self.pairs.valid.eq(pair),
            self.pairs.payload.luma.eq(sample.luma),
            self.pairs.payload.column.eq(column),
            self.pairs.payload.odd_line.eq(state.lines[0]),
            self.ended.valid.eq(ended),
            self.ended.payload.eq(state),
            self.ended.payload.whole.eq(state.synced & frame_full & ~(state.ragged | overlong)),
        ]
        return m
