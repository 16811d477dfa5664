"""The sensor's picture and faces on a monitor. docs/video.md has the block diagram."""

from amaranth import DomainRenamer, Module, Mux, ResetInserter
from amaranth.lib import wiring
from amaranth.lib.wiring import In, Out

from ffp.frame_store import SLOT_BITS, SLOTS
from ffp.video import Screen, labels
from hdl.pipeline import register
from hdl.ports import MEMORY_PORT
from hdl.ram import Ram
from hdl.report.ports import FACE_TABLE_WRITE
from hdl.video.crossing import Crossing
from hdl.video.fetcher import Fetcher
from hdl.video.listener import REPORT_BYTES, Listener
from hdl.video.output import Output
from hdl.video.painter import Painter
from hdl.video.ports import DOT_LAYOUT, INK_ADDRESS, RING_WORDS, VIDEO_DOMAIN, VIDEO_PINS
from hdl.video.raster import Raster


class Video(wiring.Component):
    """Shows what `screen.draw` gives for the newest whole report, changing only between the monitor's frames.

    All but the output stage runs on the system's clock, of 48 MHz or more, at the pace that the pixel clock sets.

    Ports:
        report, slot, held: See `Listener`. Nothing may write to a slot while it is held.
        table: Takes `label_table`'s words, from `labels.TABLE_ADDRESS` on. They must not change while faces are shown.
        memory: Reads the picture. It must not be interrupted in a burst.
        pins: In VIDEO_DOMAIN. See VIDEO_PINS.
    """

    def __init__(self, screen: Screen) -> None:
        self.screen = screen
        super().__init__(
            {
                "report": In(REPORT_BYTES),
                "slot": In(SLOT_BITS),
                "held": Out(SLOTS),
                "table": In(FACE_TABLE_WRITE),
                "memory": Out(MEMORY_PORT),
                "pins": Out(VIDEO_PINS[screen.socket]),
            }
        )

    def elaborate(self, platform: object) -> Module:
        m = Module()
        screen = self.screen
        m.submodules.listener = listener = Listener(screen)
        m.submodules.raster = raster = Raster(screen)
        m.submodules.crossing = crossing = Crossing()
        m.submodules.output = output = DomainRenamer(VIDEO_DOMAIN)(Output(screen.socket))
        wiring.connect(m, wiring.flipped(self.report), listener.report)
        wiring.connect(m, output.pins, wiring.flipped(self.pins))
        m.d.comb += [
            listener.slot.eq(self.slot),
            listener.swap.eq(raster.frame_starts),
            self.held.eq(listener.held),
            raster.view.eq(listener.shown),
            raster.step.eq(crossing.step),
            crossing.input.eq(raster.dot),
            output.dot.eq(crossing.output),
        ]
        with_each_frame = ResetInserter(register(m, "restart", raster.frame_starts))
        self._picture(m, with_each_frame(Fetcher(screen)), raster)
        words = self._labels(m, listener)
        self._inks(m, with_each_frame(Painter(screen, words.latency)), words, raster)
        return m

    def _picture(self, m: Module, fetcher: Fetcher, raster: Raster) -> None:
        m.submodules.fetcher = fetcher
        m.submodules.ring = ring = Ram(16, RING_WORDS, name="video rows")
        wiring.connect(m, fetcher.memory, wiring.flipped(self.memory))
        m.d.comb += [
            fetcher.view.eq(raster.view),
            fetcher.oldest.eq(raster.oldest),
            ring.write.address.eq(fetcher.ring.payload.address),
            ring.write.data.eq(fetcher.ring.payload.data),
            ring.write.enable.eq(fetcher.ring.valid),
            ring.read[0].address.eq(raster.word_address),
            raster.word.eq(ring.read[0].data),
        ]

    def _labels(self, m: Module, listener: Listener) -> Ram:
        """No table reaches the messages, so that they are right even after a damaged image."""
        messages = [0] * labels.MESSAGES + self.screen.message_table()
        m.submodules.labels = words = Ram(labels.WORD_BITS, labels.WORDS, name="video labels", init=messages)
        faces, table = listener.faces, self.table
        is_label = (table.payload.address ^ labels.TABLE_ADDRESS) < labels.MESSAGES
        table_valid = register(m, "table_valid", table.valid & is_label, reset=True)
        table_address = register(m, "table_address", table.payload.address, shape=range(labels.WORDS))
        table_word = register(m, "table_word", table.payload.data, shape=labels.WORD_BITS)
        m.d.comb += [
            words.write.address.eq(Mux(faces.valid, faces.payload.address, table_address)),
            words.write.data.eq(Mux(faces.valid, faces.payload.data, table_word)),
            words.write.enable.eq(faces.valid | table_valid),
        ]
        return words

    def _inks(self, m: Module, painter: Painter, words: Ram, raster: Raster) -> None:
        m.submodules.painter = painter
        m.submodules.inks = inks = Ram(DOT_LAYOUT["ink"].shape, 1 << INK_ADDRESS.size, name="video inks")
        m.d.comb += [
            painter.view.eq(raster.view),
            painter.shown_row.eq(raster.row),
            words.read[0].address.eq(painter.address),
            painter.word.eq(words.read[0].data),
            inks.write.address.eq(painter.inks.payload.address),
            inks.write.data.eq(painter.inks.payload.ink),
            inks.write.enable.eq(painter.inks.valid),
            inks.read[0].address.eq(raster.ink_address),
            raster.ink.eq(inks.read[0].data),
        ]
