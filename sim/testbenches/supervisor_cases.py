"""The supervisor among models of all its neighbours, which stall at random. They run in C++ and in cocotb."""

import random
from collections import deque
from dataclasses import asdict, dataclass
from functools import cache

from ffp import wire
from ffp.camera import CameraSizes
from ffp.detector.job import DetectJob
from ffp.engine import NetworkSizes
from ffp.gateware import GatewareSpec
from ffp.sensor import plan
from ffp.sensor.image import build_tag
from ffp.sensor.registers import Settings
from ffp.sensor.report import Status
from ffp.sensor.sizes import SensorSizes
from ffp.sensor.steps import EXPECTED, VERSION, Action, Step, When, encode, writes
from hdl.control.ports import BYTES_AFTER_ROOM, ORIENTATION
from hdl.control.supervisor import Supervisor
from hdl.ports import MEMORY_REQUEST
from hdl.report.ports import FRAME, SETTINGS
from sim.testbenches.ports import Ports

SLOTS = 4
SPEC = GatewareSpec(
    network=NetworkSizes(watchdog_bits=10),
    camera=CameraSizes(width=20, height=12, timeout_bits=8),
    sensor=SensorSizes(slots=SLOTS),
)
NETWORK, CAMERA = SPEC.info.core("network"), SPEC.info.core("camera")
PLAN = random.Random(1).randbytes(2 * plan.WORDS)
PROGRAM_ADDRESS, PROBED_ADDRESS, PATTERN = 0xABCDEF, 0x123, b"\x01\x80\xfe\x7f\x55\x00"


def supervisor() -> Supervisor:
    return Supervisor(SPEC)


def steps() -> list[Step]:
    """Every kind of step. The camera's job is answered with its own bytes."""
    probes = [Step(Action.PROBE, capture, PROBED_ADDRESS, PATTERN) for capture in range(wire.CAPTURES - 1)]
    return [
        Step(Action.IDENTIFY, VERSION, build_tag(SPEC), fault=Status.FLASH_MISMATCH),
        *writes(Action.TABLE, 7, b"\x11\x22", When.ONCE),
        *writes(Action.TABLE, 0x3FF, b"\x33\x44\x55\x66"),
        *writes(Action.WRITE, PROBED_ADDRESS, PATTERN),
        *probes,
        Step(Action.PROBE, wire.CAPTURES - 1, PROBED_ADDRESS, PATTERN, Status.MEMORY),
        *writes(Action.WRITE, PROGRAM_ADDRESS, b"UU", When.UPRIGHT),
        *writes(Action.WRITE, PROGRAM_ADDRESS, b"TT", When.TURNED),
        Step(Action.RUN, CAMERA, EXPECTED.pack(value=0x50, mask=0xF0), b"\xff\x00\x5a", Status.NO_CAMERA),
        *writes(Action.WRITE, plan.ADDRESS, PLAN),
        Step(Action.END),
    ]


@dataclass(frozen=True)
class Heard:
    status: Status
    frame: int
    size: tuple[int, int]
    result: bytes


class World:
    """Each model fails an assertion when the supervisor breaks a rule. Attributes may be changed on any clock."""

    def __init__(self, ports: Ports, seed: int = 0) -> None:
        self.ports, self.chance = ports, random.Random(seed)
        self.image, self._image_place = encode(steps()), 0
        self.memory: dict[int, int] = {}
        self.good_captures = {1, 2}
        self._answers: deque[tuple[int, int]] = deque()  # each with its clock
        self.table_writes: list[tuple[int, int]] = []

        self.camera_jobs: list[bytes] = []
        self.camera_answers, self.search_clocks, self.result_bytes = True, 100, 5
        self._loaded, self._unsent, self._job_ends, self._room = b"", deque[int](), 0, deque([1] * BYTES_AFTER_ROOM)
        self.searched: list[int] = []  # the frames' numbers
        self._searched_slot: int | None = None

        self.frame_clocks, self.confirm_clocks, self.camera_fault = 4000, 50, Status.OK
        self.torn: set[int] = set()
        self.ended = 0  # the number of the latest frame that has
        self.began: dict[int, int] = {}  # each frame's first clock
        self.orientations: dict[int, tuple[int, int, int]] = {}
        self._in_slot: dict[int, int] = {}
        self._filling: int | None = None
        self._frame_start = self._confirm_wait = self._confirmed_frame = self._asked_frame = 0

        self.settings, self.table_stalls, self.breaks, self.holds_slots = Settings(), 0.3, False, False
        self.heard: list[Heard] = []
        self._result, self._held = b"", deque[int](maxlen=2)
        ports.each_clock += [self._flash, self._memory, self._runner, self._camera, self._table]

    async def next_report(self) -> Heard:
        count = len(self.heard)
        await self.ports.until(lambda: len(self.heard) > count)
        return self.heard[count]

    async def statuses(self, count: int) -> list[Status]:
        return [(await self.next_report()).status for _ in range(count)]

    def result_for(self, frame: int) -> bytes:
        return random.Random(frame).randbytes(self.result_bytes)

    def _flash(self) -> None:
        ports = self.ports
        self._image_place = (self._image_place + ports.moved("image.bytes")) * ports["image.read"]
        waits = ports["image.bytes.valid"] and not ports["image.bytes.ready"]
        ports["image.bytes.valid"] = ports["image.read"] and (waits or self.chance.random() < 0.7)
        ports["image.bytes.payload"] = self.image[self._image_place] if self._image_place < len(self.image) else 0xFF
        if ports["tables.valid"]:
            self.table_writes.append(divmod(ports["tables.payload"], 1 << 12)[::-1])

    def _memory(self) -> None:
        ports = self.ports
        if ports.moved("memory.request"):
            request = MEMORY_REQUEST.from_bits(ports["memory.request.payload"])
            if request.write:
                self.memory[request.address] = request.data
            else:  # a wrong capture setting spoils only the middle of the pattern
                assert request.address in self.memory, "a word is read that was never written"
                spoilt = ports["capture"] not in self.good_captures and request.address == PROBED_ADDRESS + 1
                self._answers.append((ports.clock + self.chance.randrange(6), self.memory[request.address] ^ spoilt))
        ports["memory.request.ready"] = self.chance.random() < 0.7
        ports["memory.response.valid"] = answers = bool(self._answers) and self._answers[0][0] <= ports.clock
        ports["memory.response.payload"] = self._answers.popleft()[1] if answers else self.chance.getrandbits(16)

    def _runner(self) -> None:
        ports = self.ports
        ports["jobs.granted"], ports["jobs.result.valid"], ports["jobs.done"] = ports["jobs.claim"], 0, 0
        self._room.append(ports["jobs.room"])
        has_room = self._room.popleft()
        if ports["jobs.stop"]:
            self._loaded, self._job_ends, self._searched_slot = b"", 0, None
            return
        assert ports["jobs.granted"], "the cores are used without a claim"
        if ports["jobs.load.valid"]:
            assert not self._job_ends
            self._loaded += bytes([ports["jobs.load.payload"]])
        if ports["jobs.start.valid"]:
            self._start(ports["jobs.start.payload"], self._loaded)
            self._loaded = b""
        elif self._job_ends and self._unsent:
            if has_room:
                ports["jobs.result.valid"], ports["jobs.result.payload"] = 1, self._unsent.popleft()
        elif 0 < self._job_ends <= ports.clock:
            ports["jobs.done"], self._job_ends, self._searched_slot = 1, 0, None

    def _start(self, core: int, job: bytes) -> None:
        if core == CAMERA:
            self.camera_jobs.append(job)
            self._unsent, self._job_ends = deque(job if self.camera_answers else b"\x5a\xff"), self.ports.clock + 10
            return
        slot, rest = divmod(PLAN.index(job) - 2 * plan.SETTINGS_WORDS, wire.JOB_BYTES)
        assert (core, len(job), rest) == (NETWORK, wire.JOB_BYTES, 0)
        expected = [int.from_bytes(PLAN[2 * at :][:2], "little") for at in range(plan.SETTINGS_WORDS)]
        expected[plan.THRESHOLD_WORD] = self.ports["table.threshold"]
        assert [self.memory.pop(DetectJob.settings_address(slot) + at, None) for at in range(len(expected))] == expected
        frame, self._searched_slot = self._in_slot[slot], slot
        assert slot != self._filling and frame not in self.torn | set(self.searched)
        self.searched.append(frame)
        self._unsent, self._job_ends = deque(self.result_for(frame)), self.ports.clock + self.search_clocks

    def _camera(self) -> None:
        ports = self.ports
        if not ports["frames.enable"]:
            self._filling, self._confirm_wait, ports["frames.fault"] = None, 0, Status.OK
        elif ports["frames.ended.valid"]:
            self.ended += self._filling is not None
            self._filling = slot = ports["frames.slot"]
            assert slot < SLOTS and slot != self._searched_slot and slot not in self._held
            self._in_slot[slot], self.began[self.ended + 1] = self.ended + 1, ports.clock
            orientation = ORIENTATION.from_bits(ports["frames.orientation"])
            self.orientations[self.ended + 1] = orientation.turns, orientation.mirror, orientation.flip
        ports["frames.ended.valid"] = ends = ports.clock >= self._frame_start + self.frame_clocks
        ports["frames.ended.payload"] = self.ended + 1 not in self.torn
        self._frame_start = ports.clock if ends else self._frame_start

        asks = ports["frames.confirm"] and ports["frames.enable"] and not ports["frames.confirmed"]
        self._confirm_wait = (self._confirm_wait + 1) * asks
        self._asked_frame = self.ended if self._confirm_wait == 1 else self._asked_frame
        answers = self._confirm_wait == self.confirm_clocks
        ports["frames.confirmed"] = answers and not self.camera_fault
        if answers and self.camera_fault:
            ports["frames.fault"] = self.camera_fault
        elif answers:
            self._confirmed_frame = self._asked_frame

    def _table(self) -> None:
        ports = self.ports
        end, byte = divmod(ports["table.result.payload"], 256)
        if ports.moved("table.result") and end:
            frame, status = FRAME.from_bits(ports["table.frame"]), Status.ENGINE if ports["table.broken"] else byte
            self.heard.append(Heard(Status(status), frame.number, (frame.width, frame.height), self._result))
            assert ports["outcome.published.valid"] == (status == Status.OK)
            if status == Status.OK:
                assert self._result == self.result_for(frame.number) and frame.number <= self._confirmed_frame
                assert self._in_slot[ports["outcome.published.payload"]] == frame.number
                self._held += [ports["outcome.published.payload"]] * self.holds_slots
            self._result = b""
        elif ports.moved("table.result"):
            self._result += bytes([byte])
        waits = ports["table.result.valid"] and not ports["table.result.ready"]
        ports["table.result.ready"] = waits and self.chance.random() >= self.table_stalls
        ports["table.broken"] = self.breaks and (end, byte) == (1, Status.OK)
        ports["table.threshold"] = 0x8000 | self.settings.least_confidence
        ports["outcome.held"] = sum(1 << slot for slot in set(self._held))
        ports["requests.settings"] = _packed(self.settings)


@cache
def _packed(settings: Settings) -> int:
    return SETTINGS.const(asdict(settings)).as_bits()


async def starts_senses_and_recovers(ports: Ports) -> None:
    world = World(ports)
    world.frame_clocks = 2500
    assert await world.statuses(3) == [Status.STARTING, Status.OK, Status.OK]
    assert [(heard.frame, heard.size) for heard in world.heard] == [(number, (20, 12)) for number in range(3)]
    assert (ports["capture"], world.memory[PROGRAM_ADDRESS], world.camera_jobs) == (1, 0x5555, [b"\xff\x00\x5a"])
    assert world.table_writes == [(7, 0x2211), (0x3FF, 0x4433), (0x400, 0x6655)]

    world.camera_fault, world.camera_answers, world.confirm_clocks = Status.CAMERA_RESET, False, 2000
    assert await world.statuses(2) == [Status.CAMERA_RESET, Status.NO_CAMERA]
    assert world.searched == [1, 2, 3]
    world.camera_fault, world.camera_answers, world.table_writes = Status.OK, True, []
    world.memory.clear()
    heard = await world.next_report()
    assert (heard.status, heard.frame, world.table_writes) == (Status.OK, 4, [(0x3FF, 0x4433), (0x400, 0x6655)])
