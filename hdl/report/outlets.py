"""The three ways in which reports leave the sensor: I2C, the face pin, and lines of text."""

from amaranth import Module, ResetInserter, Signal
from amaranth.lib import wiring
from amaranth.lib.wiring import In, Out

from ffp.sensor.registers import ADDRESS
from hdl.fifo import Fifo
from hdl.link.i2c import I2C_PINS, TIMEOUT_NS, I2cTarget
from hdl.pipeline import register
from hdl.ports import BYTES
from hdl.report.formatter import Formatter
from hdl.report.ports import FACE_TABLE_WRITE, REPORTS, SETTINGS
from hdl.report.registers import Registers
from hdl.report.store import ReportStore

MAX_BACKLOG = 128  # a report has no line if this many bytes of earlier ones still wait
_QUEUE_BYTES = 1024  # room for the backlog and the longest line, so that a slow UART never holds up I2C


class Outlets(wiring.Component):
    """Publishes each report, and keeps the settings that the I2C master writes.

    Ports:
        report: From a `FaceTable`. The I2C address is not acknowledged until the first one is published.
        tables: It keeps the classes' names, and the settings to start with.
        i2c: See I2C_PINS.
        settings: May change on any clock.
        single_shot: High for one clock when the master asks for one frame in standby.
        published: High on the first clock on which a read would get a new report.
        face_in_view: The newest report has faces, and the sensor has been in continuous mode since.
        line: Text for the UART.
        line_enable: While it is low no line is made, and any that waits is dropped.
    """

    def __init__(self, clock_hz: int, address: int = ADDRESS, *, timeout_ns: int = TIMEOUT_NS) -> None:
        self.clock_hz, self.address, self.timeout_ns = clock_hz, address, timeout_ns
        super().__init__(
            {
                "report": In(REPORTS),
                "tables": In(FACE_TABLE_WRITE),
                "i2c": Out(I2C_PINS),
                "settings": Out(SETTINGS),
                "single_shot": Out(1),
                "published": Out(1),
                "face_in_view": Out(1),
                "line": Out(BYTES),
                "line_enable": In(1, init=1),
            }
        )

    def elaborate(self, platform: object) -> Module:
        m = Module()
        m.submodules.target = target = I2cTarget(self.clock_hz, self.address, self.timeout_ns)
        m.submodules.registers = registers = Registers()
        m.submodules.store = store = ReportStore()
        m.submodules.formatter = formatter = Formatter()
        queue = Fifo(8, _QUEUE_BYTES, name="lines")
        dropping = Signal()
        m.submodules.queue = ResetInserter(dropping)(queue)

        for source, sink in (
            (wiring.flipped(self.report), formatter.report),
            (wiring.flipped(self.tables), store.tables),
            (wiring.flipped(self.tables), registers.tables),
            (formatter.write, store.write),
            (formatter.read, store.read),
            (formatter.publish, store.publish),
            (formatter.line, queue.input),
            (queue.output, wiring.flipped(self.line)),
            (target.pins, wiring.flipped(self.i2c)),
            (target.addressed, registers.addressed),
            (target.received, registers.received),
            (registers.send, target.send),
            (registers.read, store.urgent_read),
        ):
            wiring.connect(m, source, sink)
        m.d.comb += [
            dropping.eq(~self.line_enable),
            formatter.line_wanted.eq(register(m, "line_wanted", self.line_enable & (queue.level < MAX_BACKLOG))),
            formatter.free.eq(store.free),
            registers.follows_read.eq(target.follows_read),
            registers.newest.eq(store.newest),
            store.hold.eq(registers.hold),
            target.enable.eq(store.has_report),
            self.settings.eq(registers.settings),
            self.single_shot.eq(registers.single_shot),
        ]

        m.d.sync += self.published.eq(formatter.publish.valid)
        with m.If(~registers.settings.continuous):
            m.d.sync += self.face_in_view.eq(0)
        with m.Elif(formatter.publish.valid):
            m.d.sync += self.face_in_view.eq(formatter.has_faces)
        return m
