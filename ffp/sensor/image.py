"""The sensor's image in the flash: all that a host would send to a board to make it find faces in a camera's frames."""

import hashlib
from collections.abc import Iterator

import numpy as np

from ffp import ov7670, wire
from ffp.camera import reading_jobs, set_up_jobs, take_job
from ffp.detector.job import DetectJob
from ffp.engine import Loadable, compile_network, compile_proposer
from ffp.engine.stream import entry_from
from ffp.errors import FfpError
from ffp.gateware import GatewareSpec
from ffp.ov7670 import Register
from ffp.sensor import plan
from ffp.sensor.faces import START_SETTINGS, FaceTables
from ffp.sensor.registers import SETTINGS
from ffp.sensor.report import Status
from ffp.sensor.sizes import FLASH_ADDRESS_BITS
from ffp.sensor.spec import SensorSpec
from ffp.sensor.steps import EXPECTED, HEADER, VERSION, Action, Step, When, encode, writes
from ffp.video import labels

IMAGE_FILE = "sensor.bin"  # in a build's folder


def build_tag(spec: GatewareSpec) -> int:
    """Names all that an image depends on in the gateware. The clock, the pins and the I2C address are not in it."""
    assert spec.camera
    sizes = spec.network, spec.scratch, spec.store, spec.camera.width, spec.camera.height, list(spec.cores)
    return int.from_bytes(hashlib.sha256(repr((sizes, bool(spec.video))).encode()).digest(), "little") % (
        1 << HEADER.widths["argument"]
    )


def flash_image(sensor: SensorSpec, spec: GatewareSpec, *, camera: bool = True) -> bytes:
    """For the build that `spec` describes. Without `camera`, it is for a design that gets its frames elsewhere."""
    assert spec.sensor
    image = encode(start_up_steps(sensor, spec, camera=camera))
    if spec.sensor.flash_address + len(image) > 1 << FLASH_ADDRESS_BITS:
        raise FfpError(f"an image of {len(image):,} bytes does not fit the flash from {spec.sensor.flash_address:#x}")
    return image


def start_up_steps(sensor: SensorSpec, spec: GatewareSpec, *, camera: bool = True) -> list[Step]:
    assert spec.network
    after_plan = entry_from(plan.ADDRESS + plan.WORDS)
    check = compile_network(sensor.detector.check, spec.network, spec.scratch, entry=after_plan)
    expression = compile_network(sensor.model.classifier, spec.network, spec.scratch, entry=entry_after(check))
    steps = [
        Step(Action.IDENTIFY, VERSION, build_tag(spec), fault=Status.FLASH_MISMATCH),
        *_write_tables(FaceTables(detector=sensor.detector, expression=expression).words(sensor.settings)),
        *(_write_labels(sensor) if spec.video else ()),
        *_find_capture_setting(),
        *writes(Action.WRITE, check.address, check.image),
        *writes(Action.WRITE, expression.address, expression.image),
    ]
    # A proposer's program is for one shape of frame. Only one is loaded, which spares a small memory the other.
    assert spec.camera
    upright = spec.camera.height, spec.camera.width
    for when, shape in ((When.UPRIGHT, upright), (When.TURNED, upright[::-1])):
        proposer = compile_proposer(sensor.detector.proposer, shape, spec.network, spec.scratch)
        proposer = proposer.at(entry_after(expression))
        spec.store.require_maps(proposer.map_words, proposer.segment_words)
        spec.store.require_programs(proposer.address + len(proposer.image) // 2)
        job = DetectJob(
            detector=sensor.detector,
            frame_shape=shape,
            threshold=sensor.detector.threshold,
            proposer_entry=proposer.entry,
            check=check,
            expression=expression,
        )
        steps += writes(Action.WRITE, proposer.address, proposer.image, when)
        steps += writes(Action.WRITE, plan.ADDRESS, plan.plan_of(job), when)
    return [*steps, *(_set_up_camera(sensor, spec.info.core("camera")) if camera else ()), Step(Action.END)]


def entry_after(program: Loadable) -> int:
    return entry_from(program.address + (len(program.image) + 1) // 2)


def _write_tables(words: list[int]) -> Iterator[Step]:
    """The settings go first and only once, so that nothing undoes what an I2C master writes."""
    after = START_SETTINGS + len(SETTINGS)
    for start, end, when in (
        (START_SETTINGS, after, When.ONCE),
        (0, START_SETTINGS, When.ALWAYS),
        (after, len(words), When.ALWAYS),
    ):
        yield from writes(Action.TABLE, start, np.array(words[start:end], "<u2").tobytes(), when)


def _write_labels(sensor: SensorSpec) -> list[Step]:
    return writes(Action.TABLE, labels.TABLE_ADDRESS, np.array(labels.label_table(sensor.names), "<u2").tobytes())


def _find_capture_setting() -> Iterator[Step]:
    """The earliest that works is kept: a later one may only seem to, as a floating bus holds its last word."""
    pattern = hashlib.shake_128(b"capture").digest(2 * wire.PROBE_WORDS)
    yield from writes(Action.WRITE, plan.ADDRESS, pattern)
    for capture in range(wire.CAPTURES):
        is_last = capture == wire.CAPTURES - 1
        yield Step(Action.PROBE, capture, plan.ADDRESS, pattern, Status.MEMORY if is_last else Status.OK)


def _set_up_camera(sensor: SensorSpec, core: int) -> Iterator[Step]:
    def run(job: bytes, value: int = 0, mask: int = 0, fault: Status = Status.OK) -> Step:
        return Step(Action.RUN, core, EXPECTED.pack(value=value & mask, mask=mask), job[::-1], fault)

    def require(register: int, value: int, mask: int, fault: Status) -> list[Step]:
        point, read = reading_jobs(register)
        return [run(point), run(read, value, mask, fault)]

    for register, value in zip((Register.PID, Register.VER), ov7670.PRODUCT_ID, strict=True):
        yield from require(register, value, 0xFF, Status.NO_CAMERA)
    yield from map(run, set_up_jobs(sensor.camera))
    written = sensor.camera.registers()
    for checked, mask in ov7670.CHECKED_BITS.items():
        yield from require(checked, written[checked], mask, Status.CAMERA_RESET)
    yield from [run(take_job(0))] * sensor.settling_frames
