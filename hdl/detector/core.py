"""The network core, with the detector in front of it."""

from amaranth import Module, Mux, Signal
from amaranth.lib import wiring
from amaranth.lib.wiring import Out

from ffp.detector.job import DETECT_TAP_BITS
from ffp.engine.formats import JOB
from hdl.detector.calculator import Calculator
from hdl.detector.mover import Mover
from hdl.detector.schedule import detect_schedule
from hdl.detector.steps import GROUP_BITS, JOB_FIELDS, RAM_LATENCY, STEP, STEP_NUMBER_BITS, Transfer
from hdl.ports import MEMORY_PORT, JobEdit, layout_of
from hdl.ram import Ram


class DetectorCore(wiring.Component):
    """Finds the faces in a frame with one job, by giving `network` the jobs that takes. Other jobs pass through.

    docs/detector-core.md has the block diagram, and `hdl.detector.schedule` the algorithm.

    Ports:
        job, result: as `hdl.ports.core_members` describes. A job whose `tap_bits` are DETECT_TAP_BITS is a detect job,
            which `ffp.detector.job.DetectJob` makes. Any other reaches the network core on the same clock.
        job_edit: turns a detect job into each of the network core's jobs in turn. `job` shows an edit a clock later.
        memory: the network core's ports, and then one for the proposer's maps and the settings.
        scratch: the network core's own, if it has one.
    """

    def __init__(self, network: wiring.Component) -> None:
        self.network = network
        memory = Out(MEMORY_PORT).array(len(network.memory) + 1)
        super().__init__({**network.signature.members, "memory": memory, "job_edit": Out(JobEdit(JOB, JOB_FIELDS))})

    def elaborate(self, platform: object) -> Module:
        m = Module()
        schedule, job = detect_schedule(), self.job
        m.submodules.network = network = self.network
        m.submodules.calculator = calculator = Calculator(schedule.values)
        m.submodules.mover = mover = Mover()
        m.submodules.steps = steps = Ram(
            STEP.bits, 1 << STEP_NUMBER_BITS, name="detector_steps", latency=RAM_LATENCY, init=schedule.steps
        )
        if "scratch" in network.signature.members:
            wiring.connect(m, network.scratch, wiring.flipped(self.scratch))
        for inner, outer in zip([*network.memory, mover.memory], self.memory, strict=True):
            wiring.connect(m, inner, wiring.flipped(outer))
        wiring.connect(m, mover.access, calculator.access)
        wiring.connect(m, network.result, mover.network_result)
        wiring.connect(m, mover.result, wiring.flipped(self.result))

        # The ROM has no reset, and gives a few more steps after a job has ended. Those can only change variables.
        step, detecting = layout_of(STEP)(steps.read[0].data), Signal()
        is_detect_job = job.payload.tap_bits == DETECT_TAP_BITS
        ends = detecting & (step.finish | mover.failed)
        m.d.sync += detecting.eq((detecting | job.valid & is_detect_job) & ~ends)
        m.d.comb += [
            network.job.payload.eq(job.payload),
            network.job.valid.eq(mover.network_job.valid | job.valid & ~is_detect_job & ~detecting),
            mover.network_job.ready.eq(network.job.ready),
            job.ready.eq(ends | network.job.ready & ~detecting),
        ]

        step_number = Signal(STEP_NUMBER_BITS)
        jumps = Mux(calculator.sum[-1], step.if_negative, step.if_not_negative) | step.if_transferring & mover.busy
        m.d.sync += step_number.eq(Mux(detecting, Mux(jumps, step.target, step_number + 1), 0))
        m.d.comb += [
            steps.read[0].address.eq(step_number),
            calculator.step.eq(step),
            mover.order.kind.eq(Mux(detecting, step.transfer, Transfer.NONE)),
            mover.order.group.eq(step.left[GROUP_BITS:]),
            mover.order.address.eq(calculator.sum),
            mover.order.last.eq(calculator.right),
            mover.order.least_score.eq(calculator.left),
            mover.value.eq(calculator.left),
            mover.slot.eq(job.payload.slot),
        ]

        field_number = step.target[: len(JOB_FIELDS).bit_length()]
        m.d.comb += [
            self.job_edit.select.eq((detecting & step.set_job) << field_number),
            self.job_edit.value.eq(calculator.sum),
        ]
        return m
