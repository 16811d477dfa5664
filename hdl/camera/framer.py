"""Follows the camera's lines and frames, and checks each frame's shape."""

from amaranth import Module, Signal
from amaranth.lib import data, stream, wiring
from amaranth.lib.wiring import In, Out

from ffp.camera import REPORT, CameraSizes
from hdl.camera.sampler import SAMPLE, SAMPLES
from hdl.pipeline import delay, register
from hdl.ports import layout_of, strobe

PAIR_HOLD_CLOCKS = 2


def pairs(sizes: CameraSizes) -> stream.Signature:
    """The sum of two pixels of a line.

    The payload stays for PAIR_HOLD_CLOCKS after `valid`. Its `column` comes early enough for the writer to read a RAM.
    """
    members = {"luma": SAMPLE["luma"].shape, "column": range(sizes.width + 1), "odd_line": 1}
    return strobe(data.StructLayout(members))


class Framer(wiring.Component):
    """Counts the pixels of each line and the lines of each frame, and says whether the frame had the right shape.

    Nothing here is reset: frames are counted, and checked, whatever the host does.

    Ports:
        samples: From the sampler, at least eight clocks apart.
        pairs: Each sample that lies within a line, one clock later.
        ended: A `ffp.camera.REPORT`, one clock after the sample in which VSYNC rises, or at the time limit.
    """

    def __init__(self, sizes: CameraSizes) -> None:
        self.sizes = sizes
        super().__init__(
            {
                "samples": In(SAMPLES),
                "pairs": Out(pairs(sizes)),
                "ended": Out(strobe(layout_of(REPORT))),
            }
        )

    def elaborate(self, platform: object) -> Module:
        m = Module()
        sizes, sample, arrived = self.sizes, self.samples.payload, self.samples.valid
        state = Signal(layout_of(REPORT), name="report", reset_less=True)  # on the frame so far
        column = Signal(range(sizes.width + 1), reset_less=True)
        in_sync = Signal(reset_less=True)
        in_line = Signal(reset_less=True)
        overlong = Signal(reset_less=True)  # pixels came after the last line
        ended = Signal(reset_less=True)
        line_full = register(m, "line_full", column == sizes.width)
        frame_full = register(m, "frame_full", state.lines == 2 * sizes.height)

        starts = arrived & sample.vsync & ~in_sync
        pair = register(m, "pair_valid", arrived & sample.full & ~sample.vsync)
        gap = register(m, "gap", arrived & ~(sample.full & ~sample.vsync))
        m.d.sync += [
            ended.eq((starts | state.clocks[sizes.timeout_bits]) & ~ended),
            state.synced.eq(starts),
            state.clocks.eq(state.clocks + 1),
        ]
        with m.If(arrived):
            m.d.sync += [in_sync.eq(sample.vsync), state.clocked.eq(1)]
        with m.If(pair):
            m.d.sync += [in_line.eq(1), state.ragged.eq(state.ragged | line_full), overlong.eq(overlong | frame_full)]
        with m.If(delay(m, "pair_valid", pair, PAIR_HOLD_CLOCKS)):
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
