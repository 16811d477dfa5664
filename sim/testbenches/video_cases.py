"""The video path with a real SDRAM controller and clients that disturb it, for its C++ translation and for cocotb."""

import ctypes
import weakref
from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import cache
from pathlib import Path
from typing import Any

import numpy as np
from amaranth import Cat, Module, Signal
from amaranth.lib import wiring
from amaranth.lib.wiring import In, Out

from ffp import frame_store
from ffp.records import Record
from ffp.sdram import SdramSpec
from ffp.sensor.report import Face, Report, Status
from ffp.video import Axis, Screen, Timing, label_table, labels
from hdl.memory.arbiter import Arbiter
from hdl.memory.sdram import Controller
from hdl.ports import layout_of
from hdl.video import Video
from hdl.video.ports import VIDEO_DOMAIN
from sim.board.compiler import library_of
from sim.board.cxx import to_cxx
from sim.board.harness import on_enable
from sim.chips.monitor import packed
from sim.chips.sdram import WithSdram

SMALL_TIMING = Timing(
    across=Axis(sync=8, back_porch=12, active=128, front_porch=12),
    down=Axis(sync=2, back_porch=6, active=96, front_porch=4),
)
FASTEST_PIXEL_HZ = 25_200_000
DRIVE = Record(valid=1, byte=8, last=1, slot=frame_store.SLOT_BITS, writes=1, address=16, word=16)
PIN_BITS = 32  # of `watch`; above them is `held`
_CHIP = replace(SdramSpec(), t_rcd=21, t_rp=21, t_power_up=1000, t_refi=2000)


def _word_at(address: Any) -> Any:
    """The memory's content, for integers, arrays and signals alike."""
    return (address * 0x9E3779B1 ^ address * 0x85EB << 9) >> 13 & 0xFFFF


def frame_in(slot: int, size: tuple[int, int]) -> np.ndarray:
    words = _word_at(frame_store.slot_address(slot) + np.arange(size[0] * size[1] // 2, dtype=np.int64))
    return words.astype("<u2").view(np.uint8).reshape(size[::-1])


class VideoHarness(wiring.Component):
    """Each of `hogs` other clients never pauses, turns the bus round and misses its row with every word."""

    def __init__(self, screen: Screen, clock_hz: int, hogs: int) -> None:
        self.screen, self.clock_hz, self.hogs = screen, clock_hz, hogs
        super().__init__({"drive": In(DRIVE.bits), "watch": Out(PIN_BITS + frame_store.SLOTS)})

    def elaborate(self, platform: Any) -> Module:
        m = Module()
        m.submodules.video = video = Video(self.screen)
        m.submodules.arbiter = arbiter = Arbiter(1 + self.hogs, uninterrupted=0)
        controller = Controller(_CHIP, self.clock_hz, 1 + self.hogs)
        m.submodules.sdram = sdram = WithSdram(controller, _CHIP, self.clock_hz, pins="pins")
        wiring.connect(m, video.memory, arbiter.clients[0])
        wiring.connect(m, arbiter.memory, controller.port)
        m.d.sync += sdram.storage.read_data.eq(_word_at(sdram.storage.address))
        for number, hog in enumerate(arbiter.clients[1:]):
            count = Signal(2, name=f"count{number}")
            m.d.sync += count.eq(count + hog.request.ready)
            m.d.comb += [
                hog.request.valid.eq(1),
                hog.request.payload.address.eq(count << 12),
                hog.request.payload.write.eq(count[0]),
            ]
        drive = layout_of(DRIVE)(self.drive)
        m.d.comb += [
            Cat(video.report.valid, video.report.payload, video.slot).eq(self.drive),
            video.table.valid.eq(drive.writes),
            video.table.payload.address.eq(drive.address),
            video.table.payload.data.eq(drive.word),
            self.watch.eq(packed(video.pins) | video.held << PIN_BITS),
        ]
        return m


def drive(**fields: int) -> int:
    return DRIVE.pack(**dict.fromkeys(DRIVE.widths, 0) | fields)


def table_drives(words: Sequence[int]) -> Iterator[int]:
    return (drive(writes=1, address=address, word=word) for address, word in enumerate(words, labels.TABLE_ADDRESS))


def report_drives(report: Report, slot: int) -> Iterator[int]:
    """`slot` is right only with the first byte."""
    content = report.to_bytes()
    for at, byte in enumerate(content):
        yield drive(valid=1, byte=byte, last=int(at == len(content) - 1), slot=slot ^ bool(at))


def random_report(rng: np.random.Generator, size: tuple[int, int], count: int, classes: int) -> Report:
    """Half of all places are at the picture's edges, or near where a tag has to move."""

    def place(side: int) -> int:
        return int(rng.choice([0, 1, 9, 10, 11, side - 2, side - 1]) if rng.random() < 0.5 else rng.integers(side))

    faces = []
    for _ in range(count):
        (left, last), (top, bottom) = (sorted([place(side), place(side)]) for side in size)
        eyes = dict(zip(("left_x", "left_y", "right_x", "right_y"), map(place, size * 2), strict=True))
        rest = {"confidence": 99, "facing": 1, "expression": int(rng.integers(classes)), "score": 77}
        faces.append(Face(left=left, top=top, right=last + 1, bottom=bottom + 1, **eyes, **rest))
    return Report(frame=0xFFFF, status=Status.OK, size=size, faces=tuple(faces))


class _OneClock(wiring.Component):
    def __init__(self, harness: VideoHarness) -> None:
        self.harness = harness
        super().__init__({"video_edge": In(1), **harness.signature.members})

    def elaborate(self, platform: Any) -> Module:
        m = Module()
        m.submodules.harness = on_enable(self.harness, VIDEO_DOMAIN, self.video_edge)
        m.d.comb += [self.harness.drive.eq(self.drive), self.watch.eq(self.harness.watch)]
        return m


@cache
def _library(screen: Screen, clock_hz: int, hogs: int) -> ctypes.CDLL:
    source = to_cxx(_OneClock(VideoHarness(screen, clock_hz, hogs)))
    library = ctypes.CDLL(str(library_of(source, Path(__file__).with_name("video.cc"))))
    library.bench_new.restype, library.bench_run.restype = ctypes.c_void_p, ctypes.c_uint64
    library.bench_run.argtypes = (ctypes.c_void_p, *[ctypes.c_uint64] * 3, ctypes.c_void_p)
    return library


class VideoBench:
    """The compiled harness, with the table of `names` written. `watched` has `watch` for each pixel clock so far."""

    def __init__(self, screen: Screen, names: Sequence[str], *, clock_hz: int, hogs: int) -> None:
        self._library, self._rate = _library(screen, clock_hz, hogs), FASTEST_PIXEL_HZ / clock_hz
        self._bench = ctypes.c_void_p(self._library.bench_new())
        weakref.finalize(self, self._library.bench_delete, self._bench)
        self._watched: list[np.ndarray] = []
        self.pixels = 0
        self.play(table_drives(label_table(names)))

    @property
    def watched(self) -> np.ndarray:
        return np.concatenate(self._watched)

    def play(self, drives: Iterator[int], gap: int = 0) -> None:
        for each in drives:
            self._run(each, 1)
            self._run(0, gap)

    def wait_until(self, pixels: float) -> None:
        self._run(0, max(round((pixels - self.pixels) / self._rate), 0))

    def _run(self, driven: int, clocks: int) -> None:
        watched = np.empty(clocks, np.int64)
        count = self._library.bench_run(self._bench, driven, clocks, round(self._rate * 2**32), watched.ctypes.data)
        self._watched.append(watched[:count])
        self.pixels += count
