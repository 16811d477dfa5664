"""What a board file states."""

import pkgutil
import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, fields, replace
from functools import cached_property
from typing import Any, get_origin

from boards.errors import BoardError
from boards.fpgas import RESOURCES, Fpga, fpga_named, fpga_on
from boards.sizing import Sizer

CORES = ("skin", "haar", "gabor", "network")
CAMERA = "camera"  # the core that `with_camera` adds
SENSOR, VIDEO = "sensor", "video"
SIZE_SECTIONS = ("scratch", *CORES, CAMERA, SENSOR)
MONITORS = ("dvi", "vga")

# The design's ports, by the part of it that has them.
PORTS = {
    "board": ("oscillator", "reset_n", "uart_rx", "uart_tx", "leds"),
    "sdram": tuple(f"sdram_{name}" for name in "clk cke cs_n ras_n cas_n we_n ba a dqm dq".split()),  # noqa: SIM905
    SENSOR: ("i2c_scl", "i2c_sda", "face"),
    "flash": ("flash_cs_n", "flash_clk", "flash_copi", "flash_cipo", "flash_wp_n", "flash_hold_n"),
    "dvi": ("dvi_p", "dvi_n"),
    "vga": ("vga_r", "vga_g", "vga_b", "vga_hs", "vga_vs"),
}
CAMERA_PINS = ("xclk", "pclk", "vsync", "href", "sioc", "siod", "data")
# A further pin whose name starts with one of these holds another chip's input high: driven, or through a resistor.
TIE_HIGH, PULL_UP = "tie_high_", "pull_up_"
INVERTED = "~"  # before a pin, such as that of an LED that lights when it is low
FLASH_SECTOR_BYTES, FLASH_BYTES = 1 << 16, 1 << 24

_KINDS = {str: "text", int: "a whole number", float: "a number", Mapping: "a dict", Sequence: "a list"}
_PIN_LIST = rf"(\s*{INVERTED}?\w+(:\w+[+-]?)?(?!\S))+\s*"  # of package pins, or a connector's as in pmod_0:7


def _require_kind(name: str, value: object, kind: Any) -> None:
    if not isinstance(value, (int, float) if kind is float else kind):
        raise BoardError(f"{name} must be {_KINDS[kind]}, not {value!r}")


@dataclass(frozen=True, kw_only=True)
class Board:
    """An Amaranth platform, and what that does not say. docs/adding-a-board.md explains each field.

    The platform is imported only when `fpga` or `chosen_sizes` is first read, so that the host need not load Amaranth.
    """

    name: str
    platform: str | type = ""  # the class, or its full name
    # These four are the platform's unless they are set.
    family: str = ""
    part: str = ""
    budget: Mapping[str, int] = field(default_factory=dict)  # how many of each of RESOURCES may be used
    oscillator_mhz: float = 0

    clock_mhz: float = 100
    pins: Mapping[str, str] = field(default_factory=dict)  # of PORTS, over the platform's; least significant first
    camera_pins: Mapping[str, str] = field(default_factory=dict)  # likewise for CAMERA_PINS
    monitor: str = ""  # the one of MONITORS that it has pins for
    sdram: Mapping[str, Any] = field(default_factory=dict)  # geometry, and the data sheet's timings in nanoseconds
    sdram_phase_ns: float = -5  # the SDRAM's clock edge, from the edge on which its other pins change
    frame_words: int = 0  # with no SDRAM: the 16-bit words of block RAM for frames; by default all that are left
    slot_words: int = 0  # or, for the network core alone: the 16-bit words in each of 8 slots for crops
    cores: Sequence[str] = CORES
    sizes: Mapping[str, Mapping[str, int]] = field(default_factory=dict)  # by section; the others are chosen
    sensor_sizes: Mapping[str, Mapping[str, int]] = field(default_factory=dict)  # sections for a sensor build alone
    model: str = "default"  # in the ROM, and used with this board, unless another is named
    sensor_model: str = ""  # in place of `model` in a sensor build
    seed: int = 1  # for the placer, unless --seed gives another
    loader: str = ""  # openFPGALoader's name for the board, or else its options for the cable
    flash_offset: int | None = None  # of the sensor's image in the flash; None puts the image in the bitstream
    bootloader_bytes: int = 0  # on an ECP5: what a bootloader takes at the start of the flash, if the board has one
    flash_chip: str = "EPCS64"  # on a Cyclone IV: Quartus's name for the flash
    sysconfig: Mapping[str, str] = field(default_factory=dict)  # on an ECP5 or Artix-7: how it reads its bitstream
    has_sensor: bool = False  # see `with_sensor`
    has_video: bool = False  # see `with_video`

    def __post_init__(self) -> None:
        self._check_types()
        if not (self.platform or self.part):
            raise BoardError("a board needs a platform, or else its part, oscillator_mhz and pins")
        if sum(map(bool, (self.sdram, self.slot_words, self.frame_words))) > 1:
            raise BoardError("a board has only one of sdram, frame_words and slot_words")
        if not self.cores or not set(self.cores) <= {*CORES, CAMERA}:
            raise BoardError(f"cores must list some of {', '.join(CORES)}, not {self.cores!r}")
        if self.monitor not in ("", *MONITORS):
            raise BoardError(f"monitor must be {' or '.join(MONITORS)}, not {self.monitor!r}")
        if self.flash_offset is not None:
            require_flash_address("flash_offset", self.flash_offset)
        if missing := [name for name in CAMERA_PINS if self.has_camera and name not in self.camera_pins]:
            raise BoardError(f"camera_pins lacks {', '.join(missing)}")
        known = {name for names in PORTS.values() for name in names}
        if unknown := [name for name in self.pins if name not in known and not name.startswith((TIE_HIGH, PULL_UP))]:
            raise BoardError(
                f"the design has no pin called {', '.join(unknown)}: "
                f"to hold a pin high, begin its name with {TIE_HIGH} or {PULL_UP}"
            )
        for what, names in (("sizes", SIZE_SECTIONS), ("sensor_sizes", SIZE_SECTIONS), ("budget", RESOURCES)):
            if unknown := sorted(set(getattr(self, what)) - set(names)):
                raise BoardError(f"{what} has the sections {', '.join(names)}, not {', '.join(unknown)}")
        sections = ("scratch", *self.cores, *[SENSOR] * self.has_sensor)
        sizes = {section: dict(self.sizes.get(section, {})) for section in sections}
        if SENSOR in self.sizes:
            sizes[SENSOR] = dict(self.sizes[SENSOR])  # kept for `with_sensor`
        object.__setattr__(self, "sizes", sizes)

    def _check_types(self) -> None:
        for setting in fields(self):
            name, value, kind = setting.name, getattr(self, setting.name), get_origin(setting.type) or setting.type
            if value is None and kind is Mapping:  # as in `sdram=None`
                object.__setattr__(self, name, {})
            elif kind in _KINDS:
                _require_kind(name, value, kind)
        if not isinstance(self.platform, str | type):
            raise BoardError(f"platform must be a class or its full name, not {self.platform!r}")
        # These are written into the tools' own files.
        for what, pattern in (("pins", _PIN_LIST), ("camera_pins", _PIN_LIST), ("sysconfig", r"[\w.]+")):
            for name, value in getattr(self, what).items():
                if not (isinstance(value, str) and re.fullmatch(rf"[\w.]+={pattern}", f"{name}={value}", re.ASCII)):
                    raise BoardError(f"{what}[{name!r}] must be a text of letters and digits, not {value!r}")
        if not re.fullmatch(r"\w+", self.flash_chip, re.ASCII):
            raise BoardError(f"flash_chip must be a text of letters and digits, not {self.flash_chip!r}")
        for what, kind in (("budget", int), ("sdram", float), ("sizes", Mapping), ("sensor_sizes", Mapping)):
            for name, value in getattr(self, what).items():
                _require_kind(f"{what}[{name!r}]", value, kind)
        for section, sizes in self.sizes.items():
            for name, size in sizes.items():
                _require_kind(f"sizes[{section!r}][{name!r}]", size, int)
        if not 0 <= self.oscillator_mhz < 1000:
            raise BoardError(f"oscillator_mhz must be above 0 and below 1000, not {self.oscillator_mhz}")
        if not all(count > 0 for count in self.budget.values()):
            raise BoardError(f"the budget's counts must be above 0, not {dict(self.budget)}")

    @cached_property
    def platform_class(self) -> Any:
        """None for a board that gives its own part and pins."""
        try:
            found = pkgutil.resolve_name(self.platform) if isinstance(self.platform, str) and self.platform else None
        except (ImportError, AttributeError, ValueError) as error:
            raise BoardError(f"{self.name}: there is no platform {self.platform!r}: {error}") from None
        found = found or self.platform or None
        if found and not hasattr(found, "default_clk"):
            raise BoardError(f"{self.name}: {self.platform!r} is not the class of an Amaranth platform")
        return found

    @cached_property
    def fpga(self) -> Fpga:
        """The part, with `budget` over its resources."""
        platform = self.platform_class
        try:
            family, part = self.family, self.part
            if platform:
                family, part = family or fpga_on(platform).family.name, part or fpga_on(platform).part
            fpga = fpga_named(part, family)
        except BoardError as error:
            raise BoardError(f"{self.name}: {error}") from None
        return replace(fpga, resources={**fpga.resources, **self.budget})

    @cached_property
    def _sizer(self) -> Sizer:
        parts = [*self.cores, *[SENSOR] * self.has_sensor, *[VIDEO] * self.has_video]
        return Sizer(self.fpga, parts, self.sizes, only_crops=bool(self.slot_words))

    @property
    def chosen_sizes(self) -> dict[str, dict[str, int]]:
        """`sizes`, with those that it leaves open chosen for this part and this build."""
        return self._sizer.sizes()

    @property
    def chosen_frame_words(self) -> int:
        """The block RAM that holds the frames, on a board with neither an SDRAM nor `slot_words`."""
        return 0 if self.sdram or self.slot_words else self.frame_words or self._sizer.spare_words()

    @property
    def has_camera(self) -> bool:
        return CAMERA in self.cores

    def with_camera(self) -> "Board":
        if self.slot_words or not self.camera_pins:
            raise BoardError(
                f"{self.name} takes no camera: that needs room for whole frames, and camera_pins in the board file"
            )
        return self if self.has_camera else replace(self, cores=(*self.cores, CAMERA))

    def with_sensor(self) -> "Board":
        """The build that runs by itself, and has only the cores that it needs."""
        model, sizes = self.sensor_model or self.model, {**self.sizes, **self.sensor_sizes}
        board = replace(self.with_camera(), model=model, sizes=sizes, sensor_model="", sensor_sizes={})
        return replace(board, cores=("network", CAMERA), has_sensor=True)

    def with_video(self) -> "Board":
        """The sensor build, with its picture on a monitor."""
        if not self.monitor:
            raise BoardError(f"{self.name} takes no monitor: set monitor to {' or '.join(MONITORS)} in its file")
        return replace(self.with_sensor(), has_video=True)


def require_flash_address(name: str, address: object) -> None:
    if not isinstance(address, int) or address % FLASH_SECTOR_BYTES or not 0 <= address < FLASH_BYTES:
        given = f"{address:#x}" if isinstance(address, int) else repr(address)
        raise BoardError(f"{name} must be a multiple of {FLASH_SECTOR_BYTES:#x} below {FLASH_BYTES:#x}, not {given}")
