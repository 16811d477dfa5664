"""Random detectors, and runs through a core bench, shared by the detector core's tests in both simulators."""

from amaranth import Module, Signal
from amaranth.lib import wiring

from ffp.crop import Box, Preprocessing
from ffp.detector import Branch, Proposer
from ffp.detector.detector import CHECK_OUTPUTS
from ffp.detector.proposer import CELL_OUTPUTS, PIXELS_A_WORD
from ffp.network import Network
from hdl.detector import DetectorCore
from sim.testbenches.network_cases import RandomNetwork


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
        for name in {"result", "scratch", "table"} & set(self.signature.members):
            wiring.connect(m, getattr(core, name), wiring.flipped(getattr(self, name)))
        for inner, outer in zip(core.memory, self.memory, strict=True):
            wiring.connect(m, inner, wiring.flipped(outer))
        return m


def random_proposer(seed: int, strides: tuple[int, ...]) -> Proposer:
    """A branch of one small layer for each stride."""
    sketch, branches, reached = RandomNetwork(seed, (256, 128, PIXELS_A_WORD)), [], (1, PIXELS_A_WORD)
    for stride in strides:
        down, across = stride // reached[0], stride // reached[1]
        sketch.weighted(2, (down, across), stride=(down, across), padding=(0, 0, down - 1, across - 1))
        head = RandomNetwork(seed + stride, sketch.shape).weighted(len(CELL_OUTPUTS), (1, 1))
        branches.append(Branch(layers=(sketch.layers[-1],), head=head.layers[0]))  # type: ignore[arg-type]
        reached = (stride, stride)
    return Proposer(tuple(branches))


def random_check(seed: int, height: int, width: int, region: Box) -> Network:
    sketch = RandomNetwork(seed, (height, width, 1), Preprocessing(region=region))
    sketch.weighted(2, (height // 2, width // 2), stride=(height // 2, width // 2)).weighted(len(CHECK_OUTPUTS.labels))
    return Network(
        input_shape=sketch.input_shape,
        layers=tuple(sketch.layers),
        heads=(CHECK_OUTPUTS,),
        preprocessing=sketch.preprocessing,
    )
