"""All that a sensor build adds to a board with a camera. docs/sensor.md has the block diagram."""

from amaranth import Module, Mux
from amaranth.lib import wiring
from amaranth.lib.wiring import In, Out

from ffp.gateware import GatewareSpec
from ffp.sensor.report import Status
from ffp.wire import CAPTURES, NOMINAL_CAPTURE
from hdl.control.ports import FRAME_SOURCE, job_port
from hdl.control.supervisor import Supervisor
from hdl.link.i2c import I2C_PINS
from hdl.memory.flash import FLASH_PINS, FlashReader
from hdl.pipeline import register
from hdl.ports import BYTES, MEMORY_PORT
from hdl.report import FaceTable, Outlets
from hdl.video import Video
from hdl.video.ports import VIDEO_PINS

SENSOR_PINS = {"flash": Out(FLASH_PINS), "i2c": Out(I2C_PINS), "face": Out(1)}

_STEADY_FAULTS = Status.NO_CAMERA, Status.CAMERA_RESET, Status.BAD_FRAME
_BLINKING_FAULTS = Status.FLASH_BLANK, Status.FLASH_DAMAGED, Status.FLASH_MISMATCH, Status.MEMORY, Status.ENGINE


def video_pins(spec: GatewareSpec) -> dict[str, wiring.Member]:
    return {"video": Out(VIDEO_PINS[spec.video.socket])} if spec.video else {}


class Sensor(wiring.Component):
    """Starts from the flash, has the cores search the camera's frames, and reports the faces.

    Ports:
        hosted: High while a host has the board. I2C goes on, with the status HOST.
        jobs, memory[0], capture, frames: See `Supervisor`.
        flash, i2c, face: The pins.
        video, memory[1]: In a build with a monitor. See `Video`.
        line: Text for the UART, unless `hosted`.
        blink: The beat at which the error LED blinks.
        leds: The error LED is steady for a fault of the camera, and blinks for any other. They come from registers.
    """

    def __init__(self, spec: GatewareSpec) -> None:
        self.spec = spec
        super().__init__(
            {
                "hosted": In(1),
                "jobs": Out(job_port(len(spec.cores))),
                "memory": Out(MEMORY_PORT).array(1 + bool(spec.video)),
                "capture": Out(range(CAPTURES), init=NOMINAL_CAPTURE),
                "frames": Out(FRAME_SOURCE),
                **SENSOR_PINS,
                **video_pins(spec),
                "line": Out(BYTES),
                "blink": In(1),
                "leds": Out(wiring.Signature(dict.fromkeys(("busy", "error", "face"), Out(1)))),
            }
        )

    def elaborate(self, platform: object) -> Module:
        m = Module()
        spec = self.spec
        assert spec.sensor
        m.submodules.flash = flash = FlashReader(spec.sensor.flash_address, spec.clock_hz)
        m.submodules.supervisor = supervisor = Supervisor(spec)
        m.submodules.table = table = FaceTable()
        m.submodules.outlets = outlets = Outlets(spec.clock_hz, spec.sensor.i2c_address)
        for source, sink in (
            (supervisor.image, flash.image),
            (supervisor.table.result, table.result),
            (supervisor.tables, table.tables),
            (supervisor.tables, outlets.tables),
            (table.report, outlets.report),
        ):
            wiring.connect(m, source, sink)
        for inner, outer in (
            (supervisor.jobs, self.jobs),
            (supervisor.memory, self.memory[0]),
            (supervisor.frames, self.frames),
            (flash.pins, self.flash),
            (outlets.i2c, self.i2c),
            (outlets.line, self.line),
        ):
            wiring.connect(m, inner, wiring.flipped(outer))
        m.d.comb += [
            supervisor.hosted.eq(self.hosted),
            supervisor.table.broken.eq(table.broken),
            supervisor.table.threshold.eq(table.threshold),
            supervisor.requests.settings.eq(outlets.settings),
            supervisor.requests.single_shot.eq(outlets.single_shot),
            table.frame.eq(supervisor.table.frame),
            table.least_confidence.eq(outlets.settings.least_confidence),
            outlets.line_enable.eq(~self.hosted),
            self.capture.eq(supervisor.capture),
            self.face.eq(outlets.face_in_view),
        ]
        status = supervisor.outcome.status
        m.d.sync += [
            self.leds.busy.eq(supervisor.frames.enable & ~supervisor.frames.idle),
            self.leds.error.eq(Mux(status.matches(*_BLINKING_FAULTS), self.blink, status.matches(*_STEADY_FAULTS))),
            self.leds.face.eq(outlets.face_in_view & outlets.settings.led),
        ]
        if spec.video:
            self._show(m, Video(spec.video), supervisor, table)
        return m

    def _show(self, m: Module, video: Video, supervisor: Supervisor, table: FaceTable) -> None:
        m.submodules.video = video
        wiring.connect(m, supervisor.tables, video.table)
        wiring.connect(m, video.memory, wiring.flipped(self.memory[1]))
        wiring.connect(m, video.pins, wiring.flipped(self.video))
        m.d.sync += video.report.valid.eq(table.report.valid & table.report.ready)
        m.d.comb += [
            video.report.payload.eq(register(m, "reported", table.report.payload)),
            video.slot.eq(supervisor.outcome.published.payload),  # the loop keeps it until the report's last byte
            supervisor.outcome.held.eq(video.held),
        ]
