"""Which package pin each of the design's ports is on, and with what I/O settings.

A pin that the board file does not name is the one that its Amaranth platform has for that purpose.
"""

import importlib
import pkgutil
import re
from collections import Counter
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import replace
from importlib.resources import files
from typing import Any

import amaranth_boards

from boards.board import CAMERA_PINS, INVERTED, PORTS, PULL_UP, SENSOR, TIE_HIGH, Board
from boards.errors import BoardError
from boards.fpgas import Fpga, fpga_on
from hdl.build.catalogue import Catalogue, Pin

_OPTIONAL = ("reset_n", "leds", "flash_wp_n", "flash_hold_n", "dvi_n")
# The FPGA reaches these by ways of its own: through a primitive, or inside its package.
_HIDDEN = {"ecp5": ("flash_clk",), "artix7": ("flash_clk",), "GW2AR": PORTS["sdram"]}


def _same_package(platform_class: type, fpga: Fpga) -> bool:
    theirs = fpga_on(platform_class)
    return (theirs.family, theirs.package) == (fpga.family, fpga.package)


def _own_catalogue(board: Board) -> Catalogue | None:
    """A file that starts from a shipped board, and names another package or oscillator pin, is for another board."""
    if not (board.platform_class and _same_package(board.platform_class, board.fpga)):
        return None
    catalogue = Catalogue(board.platform_class)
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
                    catalogue = Catalogue(getattr(members, name))
                    same_board = [pin.location for pin in catalogue.oscillator] == [board.pins.get("oscillator")]
                    if same_board and len(named & set(catalogue.settings)) >= len(named & set(best)):
                        best = catalogue.settings
    return best


def oscillator_mhz(board: Board) -> float:
    if board.oscillator_mhz:
        return board.oscillator_mhz
    catalogue = Catalogue(board.platform_class) if board.platform_class else None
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
    ports += [name for name in board.pins if name.startswith((TIE_HIGH, PULL_UP))]
    hidden = _HIDDEN.get(board.fpga.family.name) or _HIDDEN.get(board.fpga.device, ())
    return [port for port in ports if port not in hidden]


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
