"""Reads an Amaranth platform: which pins it has for each of the design's ports, and with what I/O settings."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field, replace
from functools import partial
from typing import Any

from amaranth.build import DiffPairs, Subsignal

from boards.board import PORTS
from boards.errors import BoardError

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


@dataclass(frozen=True)
class Pin:
    """`settings` are the platform's, in its vendor's words. `inverted` pins carry the opposite of their port."""

    location: str
    settings: Mapping[str, Any] = field(default_factory=dict)
    inverted: bool = False
    negative: str = ""  # the other pin of a differential pair


class Catalogue:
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
