"""Checks of a board, in the order in which its parts depend on one another."""

import random
from collections.abc import Callable, Generator, Iterator
from dataclasses import astuple, dataclass
from functools import partial
from typing import Any, Literal

import numpy as np

from ffp import wire
from ffp.crop import Crop
from ffp.detector import Detector
from ffp.errors import FfpError
from ffp.gabor import GaborBank
from ffp.gateware import STAGE_SIZES, BoardInfo
from ffp.haar.cascade import Cascade
from ffp.haar.levels import pyramid_levels
from ffp.network import Network
from ffp.skin import SizedSearch, SkinMap, skin_model
from ffp.wire import Operation, Request
from host.camera.checks import CameraChecks
from host.devices.board.device import Board
from host.devices.board.link import Link
from host.devices.board.memory_check import check_memory
from host.devices.board.session import SILENCE_SECONDS, LinkFault, Session
from host.devices.board.transport import Transport
from host.devices.device import Device, Frame, StageResult
from host.devices.model import MODEL, ModelDevice

CORE_CHECKS = (*STAGE_SIZES, "detector")

_LINK_ATTEMPTS = 3  # a port that was just opened may garble its first bytes
_SLOW_ECHOES, _FAST_ECHOES = 16, 128

_ADVICE = {
    "link": (
        "Is the bitstream loaded? LED 0 blinks if so.",
        "Is this the board's port, and does no other program have it open?",
        "With an adapter: is it set to 3.3 V, its TX on the board's RX and its RX on the board's TX, grounds joined?",
    ),
    "memory": (
        "Was the bitstream built for this board?",
        "If wrong bits change from run to run, build with another --sdram-phase or a lower --clock.",
        "If the same bit fails each time, check that pin in the board file, and the chip's soldering.",
    ),
    "speed": (
        "Try a lower --baud, such as 921600 or 460800, and give it to the other commands too.",
        "Use short wires, with the ground beside them, and no USB hub.",
    ),
    "core": (
        "Load the bitstream again, which restores the board's tables, and repeat the test.",
        "Did the build meet its clock (see report.json)? Try a lower --clock or another --seed.",
        "Is the supply steady? Try another USB port or cable.",
        "If `ffp selftest --device sim` fails too, the fault is in the gateware and not in the board.",
    ),
}


@dataclass(frozen=True)
class Outcome:
    check: str
    verdict: Literal["ok", "FAILED", "skipped"]
    detail: str
    advice: tuple[str, ...] = ()


class _Explained(FfpError):
    """A failure whose message says what to do, so that the check's usual advice would mislead."""


@dataclass
class SelfTest:
    """`frame` needs colour, and something in it that `cascade` and `detector` find."""

    transport: Transport
    name: str
    baud: int | None
    frame: Frame
    cascade: Cascade
    network: Network
    detector: Detector
    camera_expected: bool = False

    def run(self) -> Iterator[Outcome]:
        failed = yield from _in_turn({"link": self._link, "memory": self._memory, "speed": self._speed})
        for core in CORE_CHECKS:
            if failed or not (self._board.info.detects if core == "detector" else core in self._board.info.cores):
                yield _skipped(core, f"the {failed} check failed" if failed else "not in this build")
            else:
                yield _outcome(core, partial(self._core, core), _ADVICE["core"])
        if not failed and (self.camera_expected or "camera" in self._board.info.cores):
            camera = CameraChecks(self._board.link)
            yield from _in_turn({"camera": camera.identity, "frames": camera.timing, "bars": camera.bars})

    def _link(self) -> str:
        for attempts_left in reversed(range(_LINK_ATTEMPTS)):
            try:
                session = Session(self.transport, SILENCE_SECONDS)
                description, *_ = session.exchange([wire.READ_INFO, *_echoes(_SLOW_ECHOES)])
                break
            except LinkFault:
                if not attempts_left:
                    raise
        try:
            info = BoardInfo.from_bytes(bytes(description.payload))
        except FfpError as error:
            raise _Explained(str(error)) from None
        return f"protocol version {wire.VERSION}, a clock of {info.clock_hz / 1e6:g} MHz"

    def _memory(self) -> str:
        """At the starting rate, which has just passed, so that a failure here is the memory's."""
        return check_memory(Link(self.transport, self.name, self.transport.baud))

    def _speed(self) -> str:
        self._board = Board(self.transport, self.name, self.baud)
        link, echoes = self._board.link, _echoes(_FAST_ECHOES)
        rate = f"at {self.transport.baud:,} baud" if self.transport.baud else "with no UART"
        faults_before = link.faults
        answers = link.execute(echoes)
        if faults := link.faults - faults_before:
            raise FfpError(f"{faults} of {len(echoes)} echoes {rate} had to be sent again")
        if [answer.payload for answer in answers] != [echo.payload for echo in echoes]:
            raise FfpError(f"an echo {rate} came back changed")
        return f"{len(echoes) * wire.MAX_REPLY_PAYLOAD:,} bytes echoed {rate}"

    def _core(self, core: str) -> str:
        expected = self._stage(core, ModelDevice())
        try:
            result = self._stage(core, self._board)
        except (ValueError, IndexError) as error:
            raise FfpError(f"the core's result is malformed ({error})") from None
        if result.ran_on == MODEL and core == "detector":
            raise _Explained(f"the detector does not fit this build: {result.fallback}")
        if result.ran_on == MODEL:
            raise _Explained(
                f"the test does not fit this core ({result.fallback}): "
                "give the --board, --model and --cascade that it was built with"
            )
        ours, theirs = _numbers(result.values), _numbers(expected.values)
        if ours.shape != theirs.shape:
            raise FfpError(f"the core gave {ours.size:,} values, and the model {theirs.size:,}")
        if wrong := np.count_nonzero(ours != theirs):
            raise FfpError(f"{wrong:,} of {ours.size:,} values differ from the model's")
        if not ours.size:
            raise _Explained("the detector finds nothing in the test photo, so there is nothing to compare")
        return f"{ours.size:,} values equal the model's, in {result.cycles:,} cycles"

    def _stage(self, core: str, device: Device) -> StageResult:
        frame = self.frame
        height, width = frame.grey.shape
        boxes = [(0, 0, width, height), (width / 3, height / 5, width / 3, height / 2)]
        rows, columns, _ = self.network.input_shape
        stages: dict[str, Callable[[], StageResult]] = {
            "skin": lambda: device.find_skin(self._skin_frame(), SizedSearch(), skin_model()),
            "haar": lambda: device.detect(
                frame, self.cascade, pyramid_levels(width, height, self.cascade.window, 1.2, 0)
            ),
            "gabor": lambda: device.gabor(frame, Crop.of_box(boxes[1], 48, 48), GaborBank()),
            "network": lambda: device.classify(
                frame, self.network, [Crop.of_box(box, columns, rows, roll=0.1) for box in boxes]
            ),
            "detector": lambda: device.find_faces(frame, self.detector, self.detector.threshold),
        }
        return stages[core]()

    def _skin_frame(self) -> Frame:
        """Block RAM may have no room for the whole frame's colour."""
        step = 4 if self._board.info.store.on_chip else 1
        return Frame.of(self.frame.require_colour()[::step, ::step].copy())


def _in_turn(checks: dict[str, Callable[[], str]]) -> Generator[Outcome, None, str | None]:
    """Each depends on those before it. Returns the name of the one that failed."""
    failed = None
    for name, check in checks.items():
        advice = _ADVICE.get(name, ())
        outcome = _skipped(name, f"the {failed} check failed") if failed else _outcome(name, check, advice)
        failed = name if outcome.verdict == "FAILED" else failed
        yield outcome
    return failed


def _outcome(name: str, check: Callable[[], str], advice: tuple[str, ...]) -> Outcome:
    try:
        return Outcome(name, "ok", check())
    except FfpError as error:
        return Outcome(name, "FAILED", str(error), () if isinstance(error, _Explained) else advice)


def _skipped(name: str, reason: str) -> Outcome:
    return Outcome(name, "skipped", reason)


def _echoes(count: int) -> list[Request]:
    return [Request(Operation.HELLO, payload=random.randbytes(wire.MAX_REPLY_PAYLOAD)) for _ in range(count)]


def _numbers(values: Any) -> np.ndarray:
    if isinstance(values, SkinMap):
        return np.concatenate([values.cells.ravel(), np.ravel(values.cell_regions)])
    if isinstance(values, list):  # of the neural detector's faces
        points = [(face.score, face.facing, *astuple(face.square), face.size, *face.eyes) for face in values]
        return np.ravel([np.hstack(face) for face in points])
    return np.ravel(values)
