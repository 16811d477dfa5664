"""Tells whether the camera is still as it was set up."""

from amaranth import Array, Module, Mux, Signal
from amaranth.lib import stream, wiring
from amaranth.lib.wiring import In, Out

from ffp import ov7670
from ffp.camera import JOB, MOST_BAD_FRAMES, reading_jobs
from ffp.sensor.report import Status
from hdl.camera.sccb import TRANSMISSION
from hdl.control.ports import STATUS
from hdl.ports import strobe

_REGISTER = ov7670.Register.TSLB


class Watch(wiring.Component):
    """Reads one of the camera's registers back when asked, and counts its bad frames.

    A camera that has been reset sends frames of the right shape, but with the colour in the luma's place. Only its
    registers show that.

    Ports:
        confirm, confirmed, ended: As in `hdl.control.ports.FRAME_SOURCE`. The reading takes two transmissions.
        fault: Rises in place of `confirmed`, and stays until a reset.
        send, received: The control bus's master.
    """

    def __init__(self) -> None:
        super().__init__(
            {
                "confirm": In(1),
                "confirmed": Out(1),
                "ended": In(strobe(1)),
                "fault": Out(STATUS),
                "send": Out(stream.Signature(TRANSMISSION)),
                "received": In(8),
            }
        )

    def elaborate(self, platform: object) -> Module:
        m = Module()
        bad_frames = Signal(range(MOST_BAD_FRAMES + 1))  # in a row
        gives_up = bad_frames == MOST_BAD_FRAMES
        with m.If(self.ended.valid):
            m.d.sync += bad_frames.eq(Mux(self.ended.payload, 0, bad_frames + ~gives_up))

        reading = Signal()  # the second transmission
        jobs = [JOB.from_bytes(job) for job in reading_jobs(_REGISTER)]
        m.d.comb += [
            self.send.payload[name].eq(Array(job[name] for job in jobs)[reading]) for name in TRANSMISSION.members
        ]
        mask = ov7670.CHECKED_BITS[_REGISTER]
        is_set_up = self.received & mask == ov7670.Settings().registers()[_REGISTER] & mask
        is_silent = self.received.all() | ~self.received.any()

        with m.FSM():
            with m.State("idle"), m.If(self.confirm):
                m.next = "send"
            with m.State("send"):
                m.d.comb += self.send.valid.eq(1)
                with m.If(self.send.ready):
                    m.d.sync += reading.eq(~reading)
                    with m.If(reading):
                        m.next = "receive"
            with m.State("receive"), m.If(self.send.ready):
                m.next = "stopped"
                with m.If(~is_set_up):
                    m.d.sync += self.fault.eq(Mux(is_silent, Status.NO_CAMERA, Status.CAMERA_RESET))
                with m.Elif(gives_up):
                    m.d.sync += self.fault.eq(Status.BAD_FRAME)
                with m.Else():
                    m.next = "confirmed"
            with m.State("confirmed"):
                m.d.comb += self.confirmed.eq(1)
                m.next = "idle"
            with m.State("stopped"):
                pass
        return m
