"""The images of the memories that a bitstream initialises."""

import re
from collections.abc import Callable, Iterable

from hdl.ram import Ram


class RomImages:
    """Collects a file for each memory while a design elaborates."""

    def __init__(self, suffix: str, encode: Callable[[Iterable[int], int], str]) -> None:
        self.suffix, self.encode = suffix, encode
        self.files: dict[str, str] = {}

    def add(self, ram: Ram, depth: int) -> str:
        """The name of the new file, which holds `depth` words."""
        stem = re.sub(r"\W", "_", ram.name, flags=re.ASCII).lower()
        names = (f"{stem}{f'_{number}' if number else ''}{self.suffix}" for number in range(len(self.files) + 1))
        name = next(name for name in names if name not in self.files)
        self.files[name] = self.encode([*ram.init, *[0] * (depth - len(ram.init))], ram.width)
        return name
