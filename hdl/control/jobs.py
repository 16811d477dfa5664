"""Runs one core's job at a time, for whichever source of jobs has its turn."""

from amaranth import Array, Cat, Module, Signal, Value
from amaranth.lib import stream, wiring
from amaranth.lib.wiring import In, Out

from ffp.wire import JOB_BYTES
from hdl.control.ports import job_port
from hdl.pipeline import register
from hdl.ports import BYTES, JobEdit


class JobRunner(wiring.Component):
    """Shares the cores between the sources of jobs. It holds the job, returns the result and counts the cycles.

    Ports:
        sources[i]: See `job_port`. After a reset the first source counts as the last to have had the cores.
        cores[i].job: Valid from the clock after `start` until the core takes it, which ends the job.
        cores[i].result: A byte reaches the source one clock after the core gives it.
        edit: Only if a core edits its job. See `JobEdit`.
        active_core: The core of the latest job, from the clock after `start`.
        reset_cores: The `stop` of the source that has the cores, one clock later.
    """

    def __init__(self, sources: int, cores: int, job_bits: int, edit: JobEdit | None = None) -> None:
        if job_bits > 8 * JOB_BYTES:
            raise ValueError(f"a job has at most {8 * JOB_BYTES} bits, not {job_bits}")
        self.job_bits, self.edit_signature = job_bits, edit
        core_port = wiring.Signature({"job": Out(stream.Signature(job_bits)), "result": In(BYTES)})
        super().__init__(
            {
                "sources": In(job_port(cores)).array(sources),
                "cores": Out(core_port).array(cores),
                "active_core": Out(range(cores)),
                "reset_cores": Out(1, init=1),
                **({"edit": In(edit)} if edit else {}),
            }
        )

    def elaborate(self, platform: object) -> Module:
        m = Module()
        owner = self._take_turns(m)
        source = Array(self.sources)[owner]
        m.d.sync += self.reset_cores.eq(source.stop)

        job = Signal(self.job_bits, reset_less=True)
        if self.edit_signature:
            self.edit_signature.apply(m, self.edit, job)
        with m.If(source.load.valid):
            m.d.sync += job.eq(Cat(source.load.payload, job))
        with m.If(source.start.valid):
            m.d.sync += self.active_core.eq(source.start.payload)
        for number, core in enumerate(self.cores):
            starts = source.start.valid & (source.start.payload == number)
            m.d.comb += core.job.payload.eq(job)
            m.d.sync += core.job.valid.eq((starts | (core.job.valid & ~core.job.ready)) & ~self.reset_cores)
        running = Cat(core.job.valid for core in self.cores).any()
        was_running = register(m, "was_running", running & ~self.reset_cores, reset=True)
        done = register(m, "done", was_running & ~running, reset=True)

        room = register(m, "room", source.room, reset=True)
        offered = Cat(core.result.valid for core in self.cores).any()  # an idle core offers nothing
        m.d.comb += [core.result.ready.eq(room) for core in self.cores]
        result_valid = register(m, "result_valid", offered & room, reset=True)
        result = register(m, "result", Array(core.result.payload for core in self.cores)[self.active_core])

        cycles = Signal.like(self.sources[0].cycles, name="cycles", reset_less=True)
        with m.If(register(m, "counting", running & (room | ~offered))):
            m.d.sync += cycles.eq(cycles + 1)
        with m.If(source.start.valid):
            m.d.sync += cycles.eq(0)

        for number, port in enumerate(self.sources):
            m.d.comb += [
                port.result.valid.eq(result_valid & (owner == number)),
                port.result.payload.eq(result),
                port.done.eq(done & (owner == number)),
                port.cycles.eq(cycles),
            ]
        return m

    def _take_turns(self, m: Module) -> Value:
        """The number of the source that has the cores. Once it lets go, they pass to the next that claims them."""
        count = len(self.sources)
        owner = Signal(range(count))
        for number, source in enumerate(self.sources):
            m.d.sync += source.granted.eq(source.claim & (owner == number))
            with m.If(~source.claim & (owner == number)):
                for distance in range(count - 1, 0, -1):  # the nearest is assigned last, and so wins
                    with m.If(self.sources[(number + distance) % count].claim):
                        m.d.sync += owner.eq((number + distance) % count)
        return owner
