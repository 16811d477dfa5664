"""The sensor's loop: take the newest frame, search it, and pass the result on."""

from amaranth import Module, Mux, ResetInserter, Signal, Value
from amaranth.lib import stream, wiring
from amaranth.lib.wiring import In, Out

from ffp.gateware import GatewareSpec
from ffp.sensor.report import Status
from hdl.control.launcher import Launcher
from hdl.control.ports import BYTES_AFTER_ROOM, FACE_TABLE, FRAME_SOURCE, REQUESTS, STATUS, job_port, outcome_port
from hdl.control.slots import ENDED_FRAME, FrameSlots
from hdl.fifo import Fifo
from hdl.link.ports import PACKET_ITEM
from hdl.pipeline import register
from hdl.ports import MEMORY_PORT

_QUEUE_ITEMS = 512  # one block of RAM. It holds several faces' results, so the network core seldom waits


class FrameLoop(wiring.Component):
    """Runs a detect job on the newest frame while the next is stored, and ends each result with its status.

    A result is passed on only once the source has confirmed its frame, which it does during the job. In standby a
    frame is only confirmed, so that faults still show. A single shot searches the first whole frame that begins
    after it, and stays wanted until that has been published.

    Ports:
        run: High while the memory holds the plan and the programs, and the cores are granted. It may fall at any time.
            A job is then left running, and its result is void.
        announce: Makes a report with this status and no faces. It is taken only while `run` is low.
        failed: High for a clock or more if a result broke off, or if a job has given no byte for as long as the network
            core's own watchdog allows. The parent must then lower `run`.
        frames: The source of the frames. Its `fault` is left to the parent.
        jobs: `claim` and `stop` are left to the parent.
        memory: For the launcher.
        table, requests, outcome: See their signatures.
    """

    def __init__(self, spec: GatewareSpec) -> None:
        assert spec.camera and spec.network and spec.sensor
        self.sizes, self.slots, self.network_core = spec.camera, spec.sensor.slots, spec.info.core("network")
        self.watchdog_bits = spec.network.watchdog_bits
        super().__init__(
            {
                "run": In(1),
                "announce": In(stream.Signature(STATUS)),
                "failed": Out(1),
                "frames": Out(FRAME_SOURCE),
                "jobs": Out(job_port(len(spec.cores))),
                "memory": Out(MEMORY_PORT),
                "table": Out(FACE_TABLE),
                "requests": In(REQUESTS),
                "outcome": Out(outcome_port(self.slots)),
            }
        )
        self._taken = Signal(ENDED_FRAME, name="taken", reset_less=True)
        self._ending = Signal(STATUS, name="ending", reset_less=True)  # the status of the report in hand

    def elaborate(self, platform: object) -> Module:
        m = Module()
        frames, jobs, settings = self.frames, self.jobs, self.requests.settings
        m.submodules.slots = slots = FrameSlots(self.slots)
        m.submodules.queue = queue = Fifo(PACKET_ITEM, _QUEUE_ITEMS, name="sensor results")
        launcher = Launcher()
        m.submodules.launcher = ResetInserter(~self.run)(launcher)
        wiring.connect(m, wiring.flipped(frames.ended), slots.ended)
        wiring.connect(m, launcher.memory, wiring.flipped(self.memory))
        wiring.connect(m, launcher.load, wiring.flipped(jobs.load))
        wiring.connect(m, queue.output, wiring.flipped(self.table.result))
        m.d.comb += [
            slots.run.eq(self.run),
            frames.enable.eq(self.run),
            frames.slot.eq(slots.next_slot),
            *(frames.orientation[name].eq(settings[name]) for name in ("turns", "mirror", "flip")),
            launcher.launch.payload.eq(self._taken.slot),
            launcher.threshold.eq(self.table.threshold),
            jobs.start.payload.eq(self.network_core),
            self.outcome.published.payload.eq(self._taken.slot),
        ]
        m.d.sync += jobs.room.eq(queue.level < _QUEUE_ITEMS - 4 * BYTES_AFTER_ROOM)
        self._sequence(m, slots, launcher, queue)
        return m

    def _sequence(self, m: Module, slots: FrameSlots, launcher: Launcher, queue: Fifo) -> None:
        frames, jobs, taken, ending = self.frames, self.jobs, self._taken, self._ending
        continuous, item = self.requests.settings.continuous, queue.input.payload
        shot_wanted, is_shot = Signal(), Signal()
        resting = Signal()  # the latest report was that of standby, or a single shot's, and is to stay
        m.d.sync += jobs.start.valid.eq(0)
        with m.If(frames.confirmed | ~self.run):
            m.d.sync += frames.confirm.eq(0)

        def unless_stopped() -> None:
            with m.If(~self.run):
                m.next = "idle"

        with m.FSM() as fsm:
            with m.State("idle"):
                m.d.sync += is_shot.eq(0)
                self._take(m, slots, wakes=resting & continuous)
            with m.State("decide"):
                m.d.sync += ending.eq(Mux(taken.whole, Status.STANDBY, Status.BAD_FRAME))
                m.next = "confirm"
                with m.If(taken.whole & (continuous | shot_wanted & taken.fresh)):
                    m.d.sync += [ending.eq(Status.OK), is_shot.eq(~continuous)]
                    m.next = "launch"
                unless_stopped()
            with m.State("launch"):
                m.d.comb += launcher.launch.valid.eq(1)
                with m.If(launcher.launch.ready):
                    m.d.sync += jobs.start.valid.eq(1)
                    m.next = "search"
                unless_stopped()
            with m.State("search"):
                m.d.comb += [queue.input.valid.eq(jobs.result.valid), item.byte.eq(jobs.result.payload)]
                with m.If(jobs.done):
                    m.next = "confirm"
                unless_stopped()
            with m.State("confirm"):
                with m.If(~frames.confirm):
                    m.next = "end"
                    with m.If(resting & (ending == Status.STANDBY)):
                        m.next = "idle"
                    with m.If((ending == Status.OK) & ~is_shot & ~continuous):  # standby began during the search
                        m.d.sync += ending.eq(Status.STANDBY)
                unless_stopped()
            with m.State("end"):
                m.d.comb += [queue.input.valid.eq(1), item.byte.eq(ending), item.end.eq(1)]
                m.d.sync += resting.eq(is_shot | (ending == Status.STANDBY))
                with m.If(queue.input.ready):
                    m.next = "publish"
            with m.State("publish"):
                self._publish(m)

        self._watch_job(m, searching=fsm.ongoing("search"))
        with m.If(self.outcome.published.valid & taken.fresh):
            m.d.sync += shot_wanted.eq(0)
        with m.If(self.requests.single_shot | continuous):
            m.d.sync += shot_wanted.eq(~continuous)
        with m.If(self.requests.single_shot):
            m.d.sync += taken.fresh.eq(0)
        m.d.comb += [
            slots.outdate.eq(self.requests.single_shot),
            slots.in_use.eq(self.outcome.held | (~fsm.ongoing("idle") & taken.whole) << taken.slot),
            frames.idle.eq(fsm.ongoing("idle") & ~slots.newest.valid),
        ]

    def _watch_job(self, m: Module, searching: Value) -> None:
        """A time limit on the job, which follows a linked list in memory: one wrong word could make that a loop."""
        result, silence = self.table.result, Signal(self.watchdog_bits + 1, reset_less=True)
        m.d.sync += silence.eq(Mux(register(m, "job_is_silent", searching & ~self.jobs.result.valid), silence + 1, 0))
        m.d.sync += self.failed.eq(silence[-1] | result.valid & result.ready & result.payload.end & self.table.broken)

    def _take(self, m: Module, slots: FrameSlots, wakes: Value) -> None:
        """Takes the newest frame, or else a status to report.

        A single shot's report stays during standby. So that its faces do not then seem live, leaving standby (`wakes`)
        at once gives a report with the status STARTING.
        """
        frame, sizes, turned = self.table.frame, self.sizes, self.requests.settings.turns[0]
        m.d.comb += [slots.newest.ready.eq(self.run & ~wakes), self.announce.ready.eq(~self.run)]
        m.d.sync += [
            self._taken.eq(slots.newest.payload),
            self._ending.eq(Mux(self.run, Status.STARTING, self.announce.payload)),
            frame.number.eq(slots.number),
            frame.width.eq(Mux(turned, sizes.height, sizes.width)),
            frame.height.eq(Mux(turned, sizes.width, sizes.height)),
        ]
        with m.If(slots.newest.valid & slots.newest.ready):
            m.d.sync += self.frames.confirm.eq(1)
            m.next = "decide"
        with m.If(Mux(self.run, wakes, self.announce.valid)):
            m.next = "end"

    def _publish(self, m: Module) -> None:
        result, broken, outcome = self.table.result, self.table.broken, self.outcome
        with m.If(result.valid & result.ready & result.payload.end):
            m.d.comb += outcome.published.valid.eq((self._ending == Status.OK) & ~broken)
            m.d.sync += outcome.status.eq(Mux(broken, Status.ENGINE, self._ending))
            m.next = "idle"
