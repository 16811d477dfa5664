"""Which package pin each of the design's ports is on, and with what I/O settings.

A pin that the board file does not name is the one that its Amaranth platform has for that purpose.
"""

import importlib
import pkgutil
import re
from collections import Counter
from collections.abc import Iterator, Mapping
from contextlib import suppress
from dataclasses import dataclass, field, replace
from functools import partial
from importlib.resources import files
from typing import Any

import amaranth_boards
from amaranth.build import DiffPairs, Subsignal

from boards.board import CAMERA_PINS, INVERTED, PORTS, PULL_UP, SENSOR, TIE_HIGH, Board
from boards.errors import BoardError
from boards.fpgas import Fpga, fpga_on

_OPTIONAL = ("reset_n", "leds", "flash_wp_n", "flash_hold_n", "dvi_n")
_MOST_LEDS = 8
_FLASHES = ("spi_flash_1x", "spi_flash")
# The resources that may hold a port, and the path to it in them.
_SOURCES = {
    "uart_rx": (("uart",), "rx"),
    "uart_tx": (("uart",), "tx"),
    **{port: (("sdram",), port.removeprefix("sdram_").removesuffix("_n")) for port in PORTS["sdram"]},
    "sdram_cke": (("sdram",), "clk_en"),
    **{port: (_FLASHES, port.removeprefix("flash_").removesuffix("_n")) for port in PORTS["flash"]},
    **{port: (("vga",), port.removeprefix("vga_")) for port in PORTS["vga"]},
}
# The FPGA reaches these by ways of its own: through a primitive, or inside its package.
_HIDDEN = {"ecp5": ("flash_clk",), "artix7": ("flash_clk",), "GW2AR": PORTS["sdram"]}


@dataclass(frozen=True)
class Pin:
    """`settings` are the platform's, in its vendor's words. `inverted` pins carry the opposite of their port."""

    location: str
    settings: Mapping[str, Any] = field(default_factory=dict)
    inverted: bool = False
    negative: str = ""  # the other pin of a differential pair


class _Catalogue:
    """The pins of an Amaranth platform."""

    def __init__(self, platform_class: type) -> None:
        try:
            self.platform = platform = platform_class()
        except TypeError as error:
            raise BoardError(
                f"derive a class from {platform_class.__name__} that needs no arguments: {error}"
            ) from None
        self.connectors = {name: pin for connector in platform.connectors.values() for name, pin in connector}
        self.signals = {
            (*key, *path): pins
            for key, resource in platform.resources.items()
            for path, pins in self._signals_in(resource, {})
        }
        headers = {self.location(name) for name in self.connectors}
        self.settings: dict[str, Mapping[str, Any]] = {}
        for pin in (pin for pins in self.signals.values() for pin in pins):
            if not pin.negative and pin.location not in headers:
                self.settings.setdefault(pin.location, pin.settings)

    def _signals_in(self, signal: Subsignal, outer: dict[str, Any]) -> Iterator[tuple[tuple[str, ...], list[Pin]]]:
        settings = {**outer, **signal.attrs}
        for part in signal.ios:
            if isinstance(part, Subsignal):
                yield from (((part.name, *path), pins) for path, pins in self._signals_in(part, settings))
                continue
            values = {
                name: partial(value, self.platform) if callable(value) else value
                for name, value in settings.items()
                if value is not None
            }
            pairs = list(part) if isinstance(part, DiffPairs) else [(name, "") for name in part]
            yield (), [Pin(self.location(p), values, part.invert, self.location(n)) for p, n in pairs]

    def location(self, name: str) -> str:
        while name in self.connectors:
            name = self.connectors[name]
        return name

    def find(self, name: str | None, *path: str, number: int = 0) -> list[Pin]:
        return self.signals.get((name, number, *path), [])

    @property
    def oscillator(self) -> list[Pin]:
        return [pin for pin in self.find(self.platform.default_clk) if not pin.negative]

    def pins_of(self, port: str) -> list[Pin]:
        """Empty if the platform has none for that purpose."""
        if port == "oscillator":
            return self.oscillator
        if port == "reset_n":
            keys = self.find(self.platform.default_rst) or self.find("button")
            return [replace(pin, inverted=not pin.inverted) for pin in keys]
        if port == "leds":
            singles = [pin for number in range(_MOST_LEDS) for pin in self.find("led", number=number)]
            return singles or [pin for colour in "gbr" for pin in self.find("rgb_led", colour)]
        if port == "dvi_p":
            return self.find("hdmi", "d") + self.find("hdmi", "clk")
        resources, signal = _SOURCES.get(port, ((), ""))
        # These ports already have the pin's own polarity, as their names show.
        found = (self.find(resource, signal) for resource in resources)
        return [replace(pin, inverted=False) for pin in next(filter(None, found), [])]


def _same_package(platform_class: type, fpga: Fpga) -> bool:
    theirs = fpga_on(platform_class)
    return (theirs.family, theirs.package) == (fpga.family, fpga.package)


def _own_catalogue(board: Board) -> _Catalogue | None:
    """A file that starts from a shipped board, and names another package or oscillator pin, is for another board."""
    if not (board.platform_class and _same_package(board.platform_class, board.fpga)):
        return None
    catalogue = _Catalogue(board.platform_class)
    oscillator = catalogue.location(board.pins.get("oscillator", ""))
    return catalogue if not oscillator or [oscillator] == [pin.location for pin in catalogue.oscillator] else None


def _known_settings(board: Board) -> Mapping[str, Mapping[str, Any]]:
    """For a board file with no platform: the I/O settings that amaranth-boards has for the same board, if it has it.

    A pin at the wrong voltage does not work, and may harm the chip at its other end.
    """
    named = {pin.removeprefix(INVERTED) for pins in board.pins.values() for pin in pins.split()}
    best: Mapping[str, Mapping[str, Any]] = {}
    for module in pkgutil.iter_modules(amaranth_boards.__path__):
        source = files(amaranth_boards) / f"{module.name}.py"
        if module.ispkg or board.fpga.package not in source.read_text(encoding="utf-8"):
            continue
        members = importlib.import_module(f"amaranth_boards.{module.name}")
        for name in getattr(members, "__all__", ()):
            with suppress(BoardError):  # of an unknown family, or it needs arguments
                if _same_package(getattr(members, name), board.fpga):
                    catalogue = _Catalogue(getattr(members, name))
                    same_board = [pin.location for pin in catalogue.oscillator] == [board.pins.get("oscillator")]
                    if same_board and len(named & set(catalogue.settings)) >= len(named & set(best)):
                        best = catalogue.settings
    return best


def oscillator_mhz(board: Board) -> float:
    if board.oscillator_mhz:
        return board.oscillator_mhz
    catalogue = _Catalogue(board.platform_class) if board.platform_class else None
    if not (catalogue and catalogue.oscillator and catalogue.platform.default_clk_constraint):
        raise BoardError(f"{board.name}: set oscillator_mhz, since no platform gives it")
    return catalogue.platform.default_clk_frequency / 1e6


def reads_flash(board: Board) -> bool:
    return board.has_sensor and board.flash_offset is not None


def _ports_of(board: Board) -> list[str]:
    """Every port that the build could have a pin for."""
    groups = {"board": True, "sdram": board.sdram, SENSOR: board.has_sensor, "flash": reads_flash(board)}
    ports = [port for group, used in groups.items() if used for port in PORTS[group]]
    ports += PORTS[board.monitor] if board.has_video else ()
    ports += [f"camera_{name}" for name in CAMERA_PINS if board.has_camera]
    hidden = _HIDDEN.get(board.fpga.family.name) or _HIDDEN.get(board.fpga.device, ())
    return [port for port in ports if port not in hidden] + [
        port for port in board.pins if port.startswith((TIE_HIGH, PULL_UP))
    ]


def pinout(board: Board) -> dict[str, list[Pin]]:
    """The pins of each port, least significant first."""
    catalogue = _own_catalogue(board)
    settings = catalogue.settings if catalogue else _known_settings(board)
    named = {**board.pins, **{f"camera_{name}": pins for name, pins in board.camera_pins.items()}}

    def pin(text: str) -> Pin:
        name = text.removeprefix(INVERTED)
        location = catalogue.location(name) if catalogue else name
        if not re.fullmatch(r"\w+", location):
            raise BoardError(f"{board.name}: the platform has no connector pin {name}")
        return Pin(location, settings.get(location, {}), inverted=name != text)

    ports = _ports_of(board)
    unnamed = {port: catalogue.pins_of(port) if catalogue else [] for port in ports if port not in named}
    if missing := [port for port, pins in unnamed.items() if not pins and port not in _OPTIONAL]:
        foreign = board.platform and not catalogue
        reason = ", since its platform is for another package or oscillator pin" if foreign else ""
        raise BoardError(f"{board.name}: pins lacks {', '.join(missing)}{reason}")
    found = {port: [*map(pin, named[port].split())] if port in named else unnamed[port] for port in ports}
    uses = Counter(place for pins in found.values() for each in pins for place in (each.location, each.negative))
    if repeated := sorted(place for place, count in uses.items() if place and count > 1):
        raise BoardError(f"{board.name}: pins used twice: {', '.join(repeated)}")
    return {port: [*map(_settled, pins)] for port, pins in found.items() if pins}


def _settled(pin: Pin) -> Pin:
    """Some settings depend on how the board is set up. An unused pin's may be unknown, so they are read last."""
    try:
        values = {name: value() if callable(value) else value for name, value in pin.settings.items()}
    except AssertionError:
        raise BoardError(
            f"the platform must be told the voltage of pin {pin.location}: derive a class that does"
        ) from None
    return replace(pin, settings={name: value for name, value in values.items() if value is not None})
