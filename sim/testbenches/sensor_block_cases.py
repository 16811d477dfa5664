"""Scenarios for the sensor's small blocks, which run in Amaranth's simulator and in cocotb."""

import itertools
import random
from collections.abc import Awaitable, Callable
from typing import Any

import numpy as np
from amaranth import Module
from amaranth.lib import wiring
from amaranth.lib.wiring import In, Out

from ffp import frame_store, ov7670
from ffp.camera import MOST_BAD_FRAMES, CameraSizes
from ffp.sensor.registers import Settings
from ffp.sensor.report import Status
from ffp.sensor.spec import oriented
from hdl.camera.orienter import Orienter
from hdl.camera.sccb import TRANSMISSION
from hdl.camera.watch import Watch
from hdl.control.handover import Handover
from hdl.control.ports import IMAGE_SOURCE, ORIENTATION
from hdl.memory.flash import FlashReader
from sim.chips.flash import FlashChip, Rule
from sim.testbenches.ports import Ports
from sim.testbenches.supervisor_cases import starts_senses_and_recovers, supervisor

FLASH_ADDRESS = 0xA5C3FC  # so that a short reading carries into the middle byte
FRAME = CameraSizes(width=10, height=6)
IDLE_CLOCKS = 50


class ReaderWithFlash(wiring.Component):
    """The flash starts asleep, and each of its bytes follows from the whole address."""

    def __init__(self, clock_hz: int = 100_000_000) -> None:
        self.clock_hz = clock_hz
        super().__init__({"image": In(IMAGE_SOURCE), "violation": Out(range(len(Rule) + 1))})

    @staticmethod
    def byte_at(address: Any) -> Any:
        return address * 37 + (address >> 8) * 5 + (address >> 16) & 0xFF

    def elaborate(self, platform: object) -> Module:
        m = Module()
        m.submodules.reader = reader = FlashReader(FLASH_ADDRESS, self.clock_hz)
        m.submodules.chip = chip = FlashChip(self.clock_hz, asleep=True)
        wiring.connect(m, wiring.flipped(self.image), reader.image)
        m.d.comb += [
            chip.select_n.eq(reader.pins.select_n),
            chip.clock.eq(reader.pins.clock),
            chip.data_in.eq(reader.pins.data_out),
            reader.pins.data_in.eq(chip.data_out),
            chip.storage.byte.eq(self.byte_at(chip.storage.address)),
            self.violation.eq(chip.violation),
        ]
        return m


async def reads_the_flash(ports: Ports, cuts: tuple[int, ...] = (0, 13)) -> None:
    """Each reading is cut off some clocks after its tenth byte, and the next is asked for at once."""
    chance = random.Random(0)
    for cut in cuts:
        ports["image.read"], received = 1, list[int]()
        while len(received) < 10:
            assert ports.clock < 20_000 * len(cuts), "the reader hangs"
            ports["image.bytes.ready"] = len(received) < 5 or chance.random() < 0.03
            await ports.tick()
            received += [ports["image.bytes.payload"]] * ports.moved("image.bytes")
        assert received == [ReaderWithFlash.byte_at(FLASH_ADDRESS + at) for at in range(10)]
        await ports.tick(cut)
        ports["image.read"] = 0
        await ports.tick()
    assert not ports["violation"], Rule(ports["violation"]).name


async def orients_every_way(ports: Ports) -> None:
    """Each frame follows one that is cut short."""
    chance, rng = random.Random(0), np.random.default_rng(0)

    async def send(words: list[int], stalls: float) -> list[tuple[int, int]]:
        placed, last_word = [], ports.clock
        while ports.clock < last_word + 40:
            waits = ports["input.valid"] and not ports["input.ready"]
            ports["input.valid"] = bool(words) and (waits or chance.random() >= stalls)
            ports["input.payload"], ports["output.ready"] = words[0] if words else 0, chance.random() >= stalls
            await ports.tick()
            if ports.moved("input"):
                words, last_word = words[1:], ports.clock
            placed += [divmod(ports["output.payload"], 1 << FRAME.words.bit_length())] * ports.moved("output")
        return placed

    for turns, mirror, flip in itertools.product(range(4), range(2), range(2)):
        grey = rng.integers(256, size=(FRAME.height, FRAME.width), dtype=np.uint8)
        words = np.frombuffer(frame_store.grey_plane(grey), "<u2").tolist()
        await send(words[: chance.randrange(len(words))], 0)
        await ports.pulse("restart")
        ports["orientation"] = ORIENTATION.const({"turns": turns, "mirror": mirror, "flip": flip}).as_bits()
        placed = await send(words, chance.choice([0, 0.5]))
        expected = frame_store.grey_plane(oriented(grey, Settings(turns=turns, mirror=mirror, flip=flip)))
        assert sorted((at, word) for word, at in placed) == list(enumerate(np.frombuffer(expected, "<u2").tolist()))


async def _ask_watch(ports: Ports, answer: int) -> Status:
    """The control bus gives `answer` only at the end of the second transmission."""
    ports["confirm"], ports["received"] = 1, ~answer
    for content in ((ov7670.WRITE_ADDRESS, ov7670.Register.TSLB, 0), (ov7670.READ_ADDRESS, 0xFF, 0)):
        ports["send.ready"] = 1
        await ports.tick()
        await ports.until(lambda: ports.moved("send"), 10)
        sent = TRANSMISSION.from_bits(ports["send.payload"])
        assert (sent.phases, sent.content) == (2, int.from_bytes(bytes(content), "big"))
        ports["send.ready"] = 0
        await ports.tick(5)
    ports["send.ready"], ports["received"] = 1, answer
    await ports.until(lambda: ports["confirmed"] or ports["fault"], 10)
    assert ports["confirmed"] == (ports["fault"] == Status.OK)
    ports["confirm"] = 0
    return Status(ports["fault"])


async def watches_the_camera(ports: Ports, answer: int = 0x0D, fault: Status = Status.CAMERA_RESET) -> None:
    """After good frames between runs of bad ones, the camera gives `answer`, or one more bad frame."""
    for whole in [0] * (MOST_BAD_FRAMES - 1) + [1] + [0] * (MOST_BAD_FRAMES - 1):
        ports["ended.payload"] = whole
        await ports.pulse("ended.valid")
        assert await _ask_watch(ports, 0x04) == Status.OK
    for _ in range(3 * (fault == Status.BAD_FRAME)):
        await ports.pulse("ended.valid")
    assert await _ask_watch(ports, answer) == fault


async def hands_over(ports: Ports) -> None:
    async def clocks_hosted() -> int:
        start = ports.clock
        await ports.tick()
        await ports.until(lambda: not ports["hosted"], 2 * IDLE_CLOCKS)
        return ports.clock - start - 1

    await ports.pulse("working")
    assert await clocks_hosted() == 0
    for renewal, pause in itertools.product(("called", "working"), (0, IDLE_CLOCKS)):
        await ports.pulse("called")
        await ports.tick(pause)
        await ports.pulse(renewal)
        assert IDLE_CLOCKS <= await clocks_hosted() <= IDLE_CLOCKS + 4


BLOCKS: dict[str, tuple[Callable[[], wiring.Component], Callable[[Ports], Awaitable[None]]]] = {
    "flash": (ReaderWithFlash, reads_the_flash),
    "orienter": (lambda: Orienter(FRAME), orients_every_way),
    "watch": (Watch, watches_the_camera),
    "handover": (lambda: Handover(IDLE_CLOCKS), hands_over),
    "supervisor": (supervisor, starts_senses_and_recovers),
}
