"""The camera core's jobs."""

from amaranth import Module, ResetInserter, Signal
from amaranth.lib import wiring
from amaranth.lib.wiring import In, Out

from ffp.camera import JOB, REPORT, CameraSizes
from hdl.camera.framer import Framer
from hdl.camera.ports import CAMERA_PINS
from hdl.camera.sampler import Sampler
from hdl.camera.sccb import Sccb
from hdl.camera.watch import Watch
from hdl.camera.writer import Writer
from hdl.control.ports import FRAME_SOURCE
from hdl.ports import MEMORY_PORT, core_members, layout_of

_FACE_FRAMES = 7  # the LED goes out this long after the last job that lit it


class CameraCore(wiring.Component):
    """Stores the camera's frames in the background, from the first job that takes one until a reset.

    The slot changes only between frames, and only if a job is waiting. A frame that no job waited for is written
    over by the next.

    Ports:
        job: A `ffp.camera.JOB`. One that takes a frame ends with that frame; one that sends ends after the bus's rest.
        result: A `ffp.camera.REPORT` on the frame taken, or the last byte of a transmission as it stood on the bus.
        memory[0]: Writes the frames, a row at a time.
        pins: The camera's. `video` belongs to the `pixel` domain.
        status.face: High for seven frames after a job that says so.
        status.fault: High if the last frame had the wrong shape, or never came.
        frames: Only `for_sensor`. While it is enabled it places the frames and has the control bus, so that the camera
            is served while another core has a job. No job may come then.
    """

    def __init__(self, sizes: CameraSizes, clock_hz: int, *, for_sensor: bool = False) -> None:
        self.sizes, self.clock_hz, self.for_sensor = sizes, clock_hz, for_sensor
        super().__init__(
            {
                **core_members(JOB),
                "memory": Out(MEMORY_PORT).array(1),
                "pins": Out(CAMERA_PINS),
                "status": Out(wiring.Signature({"face": Out(1), "fault": Out(1)})),
                **({"frames": In(FRAME_SOURCE)} if for_sensor else {}),
            }
        )

    def elaborate(self, platform: object) -> Module:
        m = Module()
        m.submodules.sampler = sampler = Sampler()
        m.submodules.framer = framer = Framer(self.sizes)
        m.submodules.writer = writer = Writer(self.sizes, orients=self.for_sensor)
        m.submodules.sccb = sccb = Sccb(self.clock_hz)
        m.d.comb += sampler.video.eq(self.pins.video)
        wiring.connect(m, sampler.samples, framer.samples)
        wiring.connect(m, framer.pairs, writer.pairs)
        wiring.connect(m, writer.memory, wiring.flipped(self.memory[0]))
        wiring.connect(m, sccb.pins, wiring.flipped(self.pins.sccb))

        ended, store = framer.ended, writer.control
        has_slot = Signal()
        face_frames = Signal(range(_FACE_FRAMES + 1))
        fault = Signal(reset_less=True)
        m.d.comb += [store.restart.eq(ended.valid), self.status.fault.eq(fault), self.status.face.eq(face_frames.any())]
        with m.If(ended.valid):
            m.d.sync += [fault.eq(~ended.payload.whole), face_frames.eq(face_frames - face_frames.any())]
            m.d.sync += store.enable.eq(has_slot & ended.payload.synced)

        job = self.job.payload
        answer = Signal(layout_of(REPORT), reset_less=True)
        unsent = Signal(range(REPORT.size), reset_less=True)
        m.d.comb += [sccb.send.payload.phases.eq(job.phases), sccb.send.payload.content.eq(job.content)]
        with m.FSM():
            with m.State("idle"), m.If(self.job.valid):
                with m.If(job.take):
                    m.next = "take"
                with m.Else():
                    m.next = "send"
            with m.State("take"):
                m.d.sync += [answer.eq(ended.payload), answer.whole.eq(ended.payload.whole & store.complete)]
                m.d.sync += unsent.eq(REPORT.size - 1)
                with m.If(ended.valid):
                    m.d.sync += [store.slot.eq(job.slot), has_slot.eq(1), store.enable.eq(ended.payload.synced)]
                    m.d.sync += face_frames.eq(job.face * _FACE_FRAMES)
                    m.next = "answer"
            with m.State("send"):
                m.d.comb += sccb.send.valid.eq(1)
                with m.If(sccb.send.ready):
                    m.next = "sending"
            with m.State("sending"):
                m.d.sync += [answer.as_value()[:8].eq(sccb.received), unsent.eq(0)]
                with m.If(sccb.send.ready):
                    m.next = "answer"
            with m.State("answer"):
                m.d.comb += self.result.valid.eq(1)
                with m.If(self.result.ready):
                    m.d.sync += [answer.eq(answer.as_value() >> 8), unsent.eq(unsent - 1)]
                    with m.If(unsent == 0):
                        m.next = "done"
            with m.State("done"):
                m.d.comb += self.job.ready.eq(1)
                m.next = "idle"
        m.d.comb += self.result.payload.eq(answer)
        if self.for_sensor:
            self._serve_frames(m, framer, writer, sccb)
        return m

    def _serve_frames(self, m: Module, framer: Framer, writer: Writer, sccb: Sccb) -> None:
        frames, ended, store = self.frames, framer.ended, writer.control
        watch = Watch()
        m.submodules.watch = ResetInserter(~frames.enable)(watch)
        m.d.comb += [
            frames.ended.valid.eq(ended.valid),
            frames.ended.payload.eq(ended.payload.whole & store.complete),
            watch.ended.valid.eq(frames.ended.valid),
            watch.ended.payload.eq(frames.ended.payload),
            watch.confirm.eq(frames.confirm),
            frames.confirmed.eq(watch.confirmed),
            frames.fault.eq(watch.fault),
            watch.send.ready.eq(sccb.send.ready),
            watch.received.eq(sccb.received),
        ]
        with m.If(frames.enable):
            m.d.comb += [sccb.send.valid.eq(watch.send.valid), sccb.send.payload.eq(watch.send.payload)]
            with m.If(ended.valid):
                m.d.sync += [store.slot.eq(frames.slot), store.orientation.eq(frames.orientation)]
                m.d.sync += store.enable.eq(ended.payload.synced)
