"""The whole design behind the UART: link, frame store, scratch memory and cores."""

from collections.abc import Mapping

from amaranth import Array, C, Cat, Module, Mux, ResetInserter, Signal, Value
from amaranth.lib import wiring
from amaranth.lib.wiring import Out

from ffp.gateware import GatewareSpec
from hdl.camera.ports import CAMERA_PINS
from hdl.control.handover import Handover
from hdl.control.jobs import JobRunner
from hdl.link.link import Link
from hdl.link.ports import serial_port
from hdl.memory.address_map import AddressMap
from hdl.memory.arbiter import Arbiter
from hdl.memory.frame_ram import FrameRam
from hdl.memory.ports import sdram_pins
from hdl.memory.scratch import Scratch
from hdl.memory.sdram import Controller
from hdl.sensor import SENSOR_PINS, Sensor, video_pins

# From bit 0 up: blinks; a job is running; a request was refused, or the camera's frames are wrong; a face is in view.
LEDS = ("life", "busy", "error", "face")


def chip_members(spec: GatewareSpec) -> dict[str, wiring.Member]:
    """The pins of the SDRAM, the camera, the sensor and the monitor, where the build has them."""
    members = {"sdram": Out(sdram_pins(spec.sdram))} if spec.sdram else {}
    members |= {"camera": Out(CAMERA_PINS)} if spec.camera else {}
    return members | (SENSOR_PINS if spec.sensor else {}) | video_pins(spec)


class System(wiring.Component):
    """Joins the link, the cores and their memories.

    `cores` are numbered in the order given. Each gets whichever of `memory`, `scratch` and `table` it has (see
    `hdl.ports.core_members`). `sequencers` are sources of jobs on the chip, which take turns with the host's link.
    Each has `jobs`, an `Out(job_port(len(cores)))`, and may have `memory` as a core does. A sensor build
    has `hdl.sensor.Sensor` as one, which also has the UART until a host calls.

    Ports:
        serial: The UART's bytes and its rate.
        sdram, camera, flash, i2c, face, video: The pins of other chips, in a build that has them.
        leds: One bit for each of LEDS.
    """

    def __init__(
        self,
        spec: GatewareSpec,
        cores: Mapping[str, wiring.Component],
        sequencers: Mapping[str, wiring.Component] | None = None,
    ) -> None:
        self.spec, self.cores, self.sequencers = spec, cores, dict(sequencers or {})
        if spec.sensor:
            self.sequencers["sensor"] = Sensor(spec)
        super().__init__({"serial": Out(serial_port(spec.start_divisor)), **chip_members(spec), "leds": Out(len(LEDS))})

    def elaborate(self, platform: object) -> Module:
        m = Module()
        m.submodules.link = link = Link(self.spec, len(self.cores))
        wiring.connect(m, link.serial, wiring.flipped(self.serial))
        runner = self._run_jobs(m, link)
        self._share_frame_store(m, link)
        self._share_scratch(m, runner.active_core)

        life = Signal(self.spec.clock_hz.bit_length(), reset_less=True)
        m.d.sync += life.eq(life + 1)
        leds = {"life": life[-1], "busy": link.status.busy, "error": link.status.error, "face": C(0, 1)}
        if self.spec.camera:
            camera = self.cores["camera"]
            wiring.connect(m, camera.pins, wiring.flipped(self.camera))
            leds |= {"error": link.status.error | camera.status.fault, "face": camera.status.face}
        if self.spec.sensor:
            sensor = self._join_sensor(m, link, blink=life[-4])
            leds |= {name: Mux(sensor.hosted, leds[name], getattr(sensor.leds, name)) for name in LEDS[1:]}
        m.d.comb += self.leds.eq(Cat(leds[name] for name in LEDS))
        return m

    def _join_sensor(self, m: Module, link: Link, blink: Value) -> Sensor:
        """The link is off until a host calls. So nothing can be read from the memory, and no pixel leaves unasked."""
        assert self.spec.sensor
        sensor = self.sequencers["sensor"]
        m.submodules.handover = handover = Handover(self.spec.sensor.host_idle_ms * self.spec.clock_hz // 1000)
        wiring.connect(m, sensor.frames, self.cores["camera"].frames)
        for name in ("flash", "i2c", *video_pins(self.spec)):
            wiring.connect(m, getattr(sensor, name), wiring.flipped(getattr(self, name)))
        m.d.comb += [
            handover.called.eq(link.status.called),
            handover.working.eq(link.status.serving | link.status.busy),
            link.enable.eq(handover.hosted),
            link.idle_capture.eq(sensor.capture),
            sensor.hosted.eq(handover.hosted),
            sensor.blink.eq(blink),
            self.face.eq(sensor.face),
        ]
        with m.If(~handover.hosted):
            wiring.connect(m, sensor.line, wiring.flipped(self.serial.send))
        return sensor

    def _run_jobs(self, m: Module, link: Link) -> JobRunner:
        sources = [link, *self.sequencers.values()]
        job_bits = max(len(core.job.payload.as_value()) for core in self.cores.values())
        edit = next((core.job_edit for core in self.cores.values() if hasattr(core, "job_edit")), None)
        m.submodules.runner = runner = JobRunner(len(sources), len(self.cores), job_bits, edit and edit.signature)
        if edit:
            wiring.connect(m, edit, runner.edit)
        for name, sequencer in self.sequencers.items():
            m.submodules[name] = sequencer
        for source, port in zip(sources, runner.sources, strict=True):
            wiring.connect(m, source.jobs, port)
        for (name, core), port, table in zip(self.cores.items(), runner.cores, link.tables, strict=True):
            m.submodules[name] = ResetInserter(runner.reset_cores)(core)
            m.d.comb += [
                core.job.valid.eq(port.job.valid),
                core.job.payload.eq(port.job.payload),
                port.job.ready.eq(core.job.ready),
            ]
            wiring.connect(m, core.result, port.result)
            if hasattr(core, "table"):
                wiring.connect(m, table, core.table)
        return runner

    def _share_frame_store(self, m: Module, link: Link) -> None:
        users = [*self.cores.values(), *self.sequencers.values()]
        ports = [link.memory, *(port for user in users for port in getattr(user, "memory", ()))]
        monitor_port = len(ports) - 1 if self.spec.video else None
        m.submodules.arbiter = arbiter = Arbiter(len(ports), uninterrupted=monitor_port)
        for port, client in zip(ports, arbiter.clients, strict=True):
            wiring.connect(m, port, client)
        memory, store = arbiter.memory, self.spec.store
        if store.packed:
            m.submodules.address_map = address_map = AddressMap(store, len(ports))
            wiring.connect(m, memory, address_map.input)
            memory = address_map.output
        if not self.spec.sdram:
            m.submodules.frames = frames = FrameRam(store.words, len(ports))
            wiring.connect(m, memory, frames.port)
            m.d.comb += link.memory_setup.ready.eq(1)
            return
        m.submodules.sdram = controller = Controller(self.spec.sdram, self.spec.clock_hz, len(ports))
        wiring.connect(m, memory, controller.port)
        wiring.connect(m, controller.pins, wiring.flipped(self.sdram))
        wiring.connect(m, link.memory_setup, controller.setup)

    def _share_scratch(self, m: Module, active_core: Value) -> None:
        users = [core for core in self.cores.values() if hasattr(core, "scratch")]
        if not users:
            return
        m.submodules.scratch = scratch = Scratch(self.spec.scratch, len(users))
        for core, client in zip(users, scratch.clients, strict=True):
            wiring.connect(m, core.scratch, client)
        clients = Array(users.index(core) if core in users else 0 for core in self.cores.values())
        m.d.comb += scratch.owner.eq(clients[active_core])
