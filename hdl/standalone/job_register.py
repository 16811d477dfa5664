"""What the job runner does for a core that edits its own job, in a design that has no runner."""

from amaranth import Module, Signal
from amaranth.lib import wiring

from hdl.detector import DetectorCore


class WithJobRegister(wiring.Component):
    """A detector core with the register that the job runner would give it, so that it has an ordinary core's ports."""

    def __init__(self, core: DetectorCore) -> None:
        self.core = core
        super().__init__({name: member for name, member in core.signature.members.items() if name != "job_edit"})

    def elaborate(self, platform: object) -> Module:
        m = Module()
        m.submodules.core = core = self.core
        job = Signal(len(self.job.payload.as_value()))
        core.job_edit.signature.apply(m, core.job_edit, job)
        with m.If(~core.job.valid):
            m.d.sync += job.eq(self.job.payload)
        m.d.sync += core.job.valid.eq(self.job.valid & ~core.job.ready)
        m.d.comb += [core.job.payload.eq(job), self.job.ready.eq(core.job.ready)]
        for name in sorted({"result", "scratch"} & set(self.signature.members)):
            wiring.connect(m, getattr(core, name), wiring.flipped(getattr(self, name)))
        for inner, outer in zip(core.memory, self.memory, strict=True):
            wiring.connect(m, inner, wiring.flipped(outer))
        return m
