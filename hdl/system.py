"""The whole design behind the UART: link, frame store, scratch memory and cores."""

from collections.abc import Mapping
from typing import Any

from amaranth import Array, C, Cat, Module, ResetInserter, Signal
from amaranth.lib import wiring
from amaranth.lib.wiring import Out

from ffp.gateware import GatewareSpec
from hdl.camera.ports import CAMERA_PINS
from hdl.link.link import Link
from hdl.link.ports import serial_port
from hdl.memory.arbiter import Arbiter
from hdl.memory.frame_ram import FrameRam
from hdl.memory.ports import sdram_pins
from hdl.memory.scratch import Scratch
from hdl.memory.sdram import Controller

# From bit 0 up: blinks; a job is running; a request was refused, or the camera's frames are wrong; a face is in view.
LEDS = ("life", "busy", "error", "face")


def chip_members(spec: GatewareSpec) -> dict[str, Any]:
    """The pins of the SDRAM and the camera, where the build has them."""
    members = {} if spec.slot_words else {"sdram": Out(sdram_pins(spec.sdram))}
    return members | ({"camera": Out(CAMERA_PINS)} if spec.camera else {})


class System(wiring.Component):
    """The host numbers `cores` in the order given. Each gets whichever of `memory`, `scratch` and `table` it has.

    The link resets the cores whenever the host starts afresh, so what a table write sets must not depend on a reset.
    """

    def __init__(self, spec: GatewareSpec, cores: Mapping[str, Any]) -> None:
        self.spec, self.cores = spec, cores
        super().__init__({"serial": Out(serial_port(spec.start_divisor)), **chip_members(spec), "leds": Out(len(LEDS))})

    def elaborate(self, platform: Any) -> Module:
        m = Module()
        job_bits = max(len(core.job.payload.as_value()) for core in self.cores.values())
        m.submodules.link = link = Link(self.spec, len(self.cores), job_bits)
        wiring.connect(m, link.serial, wiring.flipped(self.serial))
        for (name, core), port in zip(self.cores.items(), link.cores, strict=True):
            m.submodules[name] = ResetInserter(link.stop)(core)
            m.d.comb += [
                core.job.valid.eq(port.job.valid),
                core.job.payload.eq(port.job.payload),
                port.job.ready.eq(core.job.ready),
            ]
            wiring.connect(m, core.result, port.result)
            if hasattr(core, "table"):
                wiring.connect(m, port.table, core.table)
        self._share_frame_store(m, link)
        self._share_scratch(m, link)

        life = Signal(self.spec.clock_hz.bit_length(), reset_less=True)
        m.d.sync += life.eq(life + 1)
        leds = {"life": life[-1], "busy": link.busy, "error": link.error, "face": C(0, 1)}
        if self.spec.camera:
            camera = self.cores["camera"]
            wiring.connect(m, camera.pins, wiring.flipped(self.camera))
            leds |= {"error": link.error | camera.fault, "face": camera.face}
        m.d.comb += self.leds.eq(Cat(leds[name] for name in LEDS))
        return m

    def _share_frame_store(self, m: Module, link: Link) -> None:
        ports = [link.memory, *(port for core in self.cores.values() for port in getattr(core, "memory", ()))]
        m.submodules.arbiter = arbiter = Arbiter(len(ports))
        for port, client in zip(ports, arbiter.clients, strict=True):
            wiring.connect(m, port, client)
        if self.spec.slot_words:
            m.submodules.frames = frames = FrameRam(self.spec.slot_words, len(ports))
            wiring.connect(m, arbiter.memory, frames.port)
            m.d.comb += link.memory_ready.eq(1)
            return
        m.submodules.sdram = controller = Controller(self.spec.sdram, self.spec.clock_hz, len(ports))
        wiring.connect(m, arbiter.memory, controller.port)
        wiring.connect(m, controller.pins, wiring.flipped(self.sdram))
        m.d.comb += [controller.capture.eq(link.capture), link.memory_ready.eq(controller.ready)]

    def _share_scratch(self, m: Module, link: Link) -> None:
        users = [core for core in self.cores.values() if hasattr(core, "scratch")]
        if not users:
            return
        m.submodules.scratch = scratch = Scratch(self.spec.scratch, len(users))
        for core, client in zip(users, scratch.clients, strict=True):
            wiring.connect(m, core.scratch, client)
        clients = Array(users.index(core) if core in users else 0 for core in self.cores.values())
        m.d.comb += scratch.owner.eq(clients[link.owner])
