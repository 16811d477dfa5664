"""What a board file states."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, fields, replace
from typing import Any, get_origin

CORES = ("skin", "haar", "gabor", "network")
CAMERA = "camera"  # the core that `with_camera` adds
SIZE_SECTIONS = ("scratch", *CORES, CAMERA, "sensor")
RESOURCES = ("logic", "ram_blocks", "multipliers")
SDRAM_PINS = ("clk", "cke", "cs_n", "ras_n", "cas_n", "we_n", "ba", "a", "dqm", "dq")
CAMERA_PINS = ("xclk", "pclk", "vsync", "href", "sioc", "siod", "data")
PINS = ("oscillator", "reset_n", "uart_rx", "uart_tx", "leds")
# A further pin whose name starts with one of these holds another chip's input high: driven, or through a resistor.
TIE_HIGH, PULL_UP = "tie_high_", "pull_up_"

_KINDS = {str: "text", int: "a whole number", float: "a number", Mapping: "a dict", Sequence: "a list"}


class BoardError(ValueError):
    """An unknown board or a faulty board file. The message is meant for the user."""


def _require_kind(name: str, value: object, kind: Any) -> None:
    if not isinstance(value, (int, float) if kind is float else kind):
        raise BoardError(f"{name} must be {_KINDS[kind]}, not {value!r}")


@dataclass(frozen=True, kw_only=True)
class Board:
    name: str
    family: str  # picks the tool flow: "cyclone4e", "ecp5" or "ice40"
    part: str  # the FPGA's ordering code
    budget: Mapping[str, int]  # how many of each of RESOURCES the part has; multipliers are 18x18
    oscillator_mhz: float
    clock_mhz: float = 100
    pins: Mapping[str, str]  # package pins for PINS and any SDRAM's, least significant bit first
    camera_pins: Mapping[str, str] = field(default_factory=dict)  # likewise for CAMERA_PINS; only --camera uses them
    sdram: Mapping[str, Any] = field(default_factory=dict)  # geometry, and the data sheet's timings in nanoseconds
    sdram_phase_ns: float = -5  # the SDRAM's clock edge, from the edge on which its other pins change
    slot_words: int = 0  # in place of an SDRAM: the 16-bit words in each of 8 frame slots inside the FPGA
    frame_words: int = 0  # or: the 16-bit words of block RAM for a frame store that serves every core
    cores: Sequence[str] = CORES
    model: str = "default"  # in the ROM, and used with this board, unless another is named
    flash_offset: int | None = None  # of the sensor's image in the flash; None puts the image in the bitstream
    has_sensor: bool = False  # see `with_sensor`
    monitor: str = ""  # "dvi" or "vga", if it has pins for one
    has_video: bool = False  # see `with_video`
    seed: int = 1  # for the placer, unless --seed gives another
    loader: str = ""  # openFPGALoader's name for the board
    bootloader_bytes: int = 0  # on an ECP5: what a bootloader takes at the start of the flash, if the board has one
    flash_chip: str = "EPCS64"  # on a Cyclone IV: Quartus's name for the flash
    sysconfig: Mapping[str, str] = field(default_factory=dict)  # on an ECP5: how it reads its bitstream
    sizes: Mapping[str, Mapping[str, int]] = field(default_factory=dict)  # by section, over the de0nano build's

    def __post_init__(self) -> None:
        self._check_types()
        if sum(map(bool, (self.sdram, self.slot_words, self.frame_words))) != 1:
            raise BoardError("a board needs sdram or slot_words or frame_words, and only one of them")
        if not self.cores or not set(self.cores) <= {*CORES, CAMERA}:
            raise BoardError(f"cores must list some of {', '.join(CORES)}, not {self.cores!r}")
        for what, given, needed in (
            ("pins", self.pins, [*PINS, *(f"sdram_{name}" for name in SDRAM_PINS if self.sdram)]),
            ("camera_pins", self.camera_pins, CAMERA_PINS if self.has_camera else ()),
            ("budget", self.budget, RESOURCES),
        ):
            if missing := [name for name in needed if name not in given]:
                raise BoardError(f"{what} lacks {', '.join(missing)}")
        known = {*PINS, *(f"sdram_{name}" for name in SDRAM_PINS)}
        if unknown := [name for name in self.pins if name not in known and not name.startswith((TIE_HIGH, PULL_UP))]:
            raise BoardError(
                f"the design has no pin called {', '.join(unknown)}: "
                f"to hold a pin high, begin its name with {TIE_HIGH} or {PULL_UP}"
            )
        pins = " ".join(self.used_pins.values()).split()
        if repeated := sorted({pin for pin in pins if pins.count(pin) > 1}):
            raise BoardError(f"pins used twice: {', '.join(repeated)}")
        if unknown := sorted(set(self.sizes) - set(SIZE_SECTIONS)):
            raise BoardError(f"sizes has the sections {', '.join(SIZE_SECTIONS)}, not {', '.join(unknown)}")
        sections = ("scratch", *self.cores, *["sensor"] * self.has_sensor)
        object.__setattr__(self, "sizes", {section: dict(self.sizes.get(section, {})) for section in sections})

    def _check_types(self) -> None:
        for setting in fields(self):
            name, value, kind = setting.name, getattr(self, setting.name), get_origin(setting.type) or setting.type
            if name == "flash_offset":
                continue
            if value is None and kind is Mapping:  # as in `sdram=None`
                object.__setattr__(self, name, {})
            else:
                _require_kind(name, value, kind)
        # These are written into the tools' own files.
        for what, pattern in (("pins", r"[\w\s]*\w\s*"), ("camera_pins", r"[\w\s]*\w\s*"), ("sysconfig", r"[\w.]+")):
            for name, value in getattr(self, what).items():
                if not (isinstance(value, str) and re.fullmatch(rf"\w+={pattern}", f"{name}={value}", re.ASCII)):
                    raise BoardError(f"{what}[{name!r}] must be a text of letters and digits, not {value!r}")
        for what, kind in (("budget", int), ("sdram", float), ("sizes", Mapping)):
            for name, value in getattr(self, what).items():
                _require_kind(f"{what}[{name!r}]", value, kind)
        if not 0 < self.oscillator_mhz < 1000:
            raise BoardError(f"oscillator_mhz must be above 0 and below 1000, not {self.oscillator_mhz}")

    @property
    def has_camera(self) -> bool:
        return CAMERA in self.cores

    @property
    def used_pins(self) -> dict[str, str]:
        """By the name of each port of the design. Those of an SDRAM or a camera count only if the build has one."""
        pins = {name: pins for name, pins in self.pins.items() if self.sdram or not name.startswith("sdram_")}
        return pins | {f"camera_{name}": self.camera_pins[name] for name in CAMERA_PINS if self.has_camera}

    def with_camera(self) -> "Board":
        if not (self.camera_pins and not self.slot_words):
            raise BoardError(
                f"{self.name} takes no camera: that needs sdram or frame_words, and camera_pins in the board file"
            )
        return self if self.has_camera else replace(self, cores=(*self.cores, CAMERA))

    def with_sensor(self) -> "Board":
        """The build that runs by itself, and has only the cores that it needs."""
        return replace(self.with_camera(), cores=("network", CAMERA), has_sensor=True)

    def with_video(self) -> "Board":
        """The sensor build, with its picture on a monitor."""
        if not self.monitor:
            raise BoardError(f"{self.name} takes no monitor: set monitor to dvi or vga in its file")
        return replace(self.with_sensor(), has_video=True)
