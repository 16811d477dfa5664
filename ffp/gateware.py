"""What a build of the gateware holds, and how a board tells the host."""

import hashlib
from collections.abc import Iterator, Mapping
from dataclasses import astuple, dataclass, field, fields
from typing import Any, cast

from ffp import wire
from ffp.camera import MIN_CLOCK_MHZ, CameraSizes
from ffp.engine import NetworkSizes
from ffp.errors import FfpError, require_range
from ffp.frame_memory import FrameStore
from ffp.gabor import GaborSizes
from ffp.haar.sizes import HaarSizes
from ffp.scratch import ScratchSizes
from ffp.sdram import SdramSpec
from ffp.sensor.sizes import SensorSizes
from ffp.skin.job import SkinSizes
from ffp.video import Screen

# Each is also a field of GatewareSpec. A change to these, or to what their sizes mean, needs a new wire.VERSION.
STAGE_SIZES: dict[str, Any] = {"skin": SkinSizes, "haar": HaarSizes, "gabor": GaborSizes, "network": NetworkSizes}
CORE_SIZES = {**STAGE_SIZES, "camera": CameraSizes}
TAG_BYTES = 8


def tag_of(content: bytes) -> int:
    """Names a table's content. Zero stands for unknown content."""
    return int.from_bytes(hashlib.sha256(content).digest()[:TAG_BYTES], "little")


@dataclass(frozen=True, kw_only=True)
class BoardInfo:
    """The answer to INFO. Requests number the cores in the order of `cores`."""

    clock_hz: int
    rom_tag: int  # of the network table in the bitstream
    scratch: ScratchSizes
    cores: Mapping[str, Any]  # the sizes of each core that is there
    store: FrameStore = field(default_factory=FrameStore)
    host_idle_ms: int = 0  # of silence, after which a sensor build goes back to sensing; 0 for any other build

    @property
    def detects(self) -> bool:
        """Whether it runs the neural detector."""
        return "network" in self.cores and self.cores["network"].detects

    def core(self, name: str) -> int:
        return list(self.cores).index(name)

    def run(self, core: str, job: bytes) -> wire.Request:
        return wire.run_job(self.core(core), job)

    def to_bytes(self) -> bytes:
        numbers = [wire.VERSION, self.clock_hz, self.rom_tag, self.host_idle_ms]
        for sizes in (self.store if self.store.packed else None, self.scratch, *map(self.cores.get, CORE_SIZES)):
            numbers += [len(fields(sizes)), *astuple(sizes)] if sizes else [0]
        content = b"".join(map(_leb128, numbers))
        if len(content) > wire.MAX_REPLY_PAYLOAD:
            raise ValueError(f"a board's description has at most {wire.MAX_REPLY_PAYLOAD} bytes, not {len(content)}")
        return content

    @classmethod
    def from_bytes(cls, content: bytes) -> "BoardInfo":
        """Whatever follows the description in `content` is ignored."""
        numbers = _numbers(content)

        def sizes(name: str, kind: Any, count: int) -> Any:
            if count != len(fields(kind)):
                raise FfpError(f"its {name} has {count} sizes, and this release's has {len(fields(kind))}")
            return kind(**{item.name: next(numbers) for item in fields(kind)})

        try:
            if (version := next(numbers)) != wire.VERSION:
                raise FfpError(f"it speaks protocol version {version}, and this release speaks {wire.VERSION}")
            clock_hz, rom_tag, host_idle_ms = next(numbers), next(numbers), next(numbers)
            store = sizes("frame store", FrameStore, count) if (count := next(numbers)) else FrameStore()
            scratch = sizes("scratch memory", ScratchSizes, next(numbers))
            cores = {
                name: sizes(f"{name} core", kind, count)
                for name, kind in CORE_SIZES.items()
                if (count := next(numbers))
            }
        except (FfpError, StopIteration) as error:
            cause = error if isinstance(error, FfpError) else "its description is cut short"
            raise FfpError(
                f"the board holds gateware from another release ({cause}): "
                "build and load it again with `python -m hdl.build`"
            ) from None
        return cls(
            clock_hz=clock_hz, rom_tag=rom_tag, scratch=scratch, cores=cores, store=store, host_idle_ms=host_idle_ms
        )


def _leb128(number: int) -> bytes:
    return bytes([number]) if number < 0x80 else bytes([number & 0x7F | 0x80]) + _leb128(number >> 7)


def _numbers(content: bytes) -> Iterator[int]:
    number = shift = 0
    for byte in content:
        number, shift = number | (byte & 0x7F) << shift, shift + 7
        if byte < 0x80:
            yield number
            number = shift = 0


@dataclass(frozen=True, kw_only=True)
class GatewareSpec:
    clock_mhz: float = 100
    start_baud: int = wire.START_BAUD
    sdram: SdramSpec | None = field(default_factory=SdramSpec)
    block_ram: FrameStore | None = None  # takes the SDRAM's place
    scratch: ScratchSizes = field(default_factory=ScratchSizes)
    skin: SkinSizes | None = None
    haar: HaarSizes | None = None
    gabor: GaborSizes | None = None
    network: NetworkSizes | None = None
    camera: CameraSizes | None = None
    sensor: SensorSizes | None = None  # with these, the board starts by itself and reports faces unasked
    video: Screen | None = None  # a sensor's monitor
    rom_tag: int = 0

    def __post_init__(self) -> None:
        if not 10 <= self.clock_mhz <= 400:
            raise FfpError(f"the clock must be from 10 to 400 MHz, not {self.clock_mhz!r}")
        require_range("start_baud", self.start_baud, 1200, self.clock_hz // wire.MIN_DIVISOR)
        if bool(self.sdram) == bool(self.block_ram):
            raise FfpError("the frames need either an SDRAM or block RAM")
        if self.camera and not (self.network and (self.network.detects or self.haar)):
            raise FfpError("a camera needs the network core and a detector, since its frames stay on the board")
        if self.camera and self.clock_mhz < MIN_CLOCK_MHZ:
            raise FfpError(f"a camera needs a clock of at least {MIN_CLOCK_MHZ} MHz, not {self.clock_mhz:g}")
        if self.sensor and not (self.camera and self.network and self.network.detects):
            raise FfpError("a sensor needs a camera, and a network core that has the detector")
        if self.sensor and self.sensor.slots > self.store.slots:
            raise FfpError(f"the sensor is to use {self.sensor.slots} slots, but the memory has {self.store.slots}")
        if self.video and not (self.sensor and self.camera and self.video.shows(self.camera.width, self.camera.height)):
            raise FfpError(f"a monitor needs a sensor whose frames are {self.video.width}x{self.video.height}")
        if self.scratch.split and self.haar:
            raise FfpError("the Haar core needs two scratch banks or more")

    @property
    def clock_hz(self) -> int:
        return round(self.clock_mhz * 1e6)

    @property
    def store(self) -> FrameStore:
        return FrameStore.in_sdram(self.sdram.words) if self.sdram else cast(FrameStore, self.block_ram)

    @property
    def start_divisor(self) -> int:
        return wire.divisor(self.clock_hz, self.start_baud)

    @property
    def cores(self) -> dict[str, Any]:
        return {name: sizes for name in CORE_SIZES if (sizes := getattr(self, name))}

    @property
    def info(self) -> BoardInfo:
        return BoardInfo(
            clock_hz=self.clock_hz,
            rom_tag=self.rom_tag,
            scratch=self.scratch,
            cores=self.cores,
            store=self.store,
            host_idle_ms=self.sensor.host_idle_ms if self.sensor else 0,
        )
