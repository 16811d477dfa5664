"""Loads a bitstream into a board, through openFPGALoader or Quartus's programmer."""

import re
import shutil
import sys
from pathlib import Path

from boards.board import Board
from ffp.errors import FfpError
from hdl.build.cyclone.quartus import find_quartus_tool
from hdl.tools import run_tool

_FLASH_CHIP = "EPCS64"  # a DE0-Nano's; Quartus must be told, where openFPGALoader asks the chip
_INSTALL = {
    "darwin": "`brew install openfpgaloader`",
    "win32": "`pacman -S mingw-w64-ucrt-x86_64-openFPGALoader` in MSYS2",
    "linux": "`sudo apt install openfpgaloader`",
}


class Loader:
    """Finds its tool at once, so that a build does not run for minutes and then have none."""

    def __init__(self, board: Board, *, flash: bool) -> None:
        self.board = board
        self.flash = flash or board.family == "ice40"  # its boards wire the USB port to the flash alone
        self._open_loader = shutil.which("openFPGALoader") if board.loader else None
        self._quartus = find_quartus_tool("quartus_pgm") if board.family == "cyclone4e" else None
        if not (self._open_loader or self._quartus):
            install = f"install openFPGALoader, with {_INSTALL.get(sys.platform, _INSTALL['linux'])}"
            cure = install if board.loader else "set `loader` in its file to openFPGALoader's name for it"
            raise FfpError(f"nothing here can load {board.name}: {cure}")

    def load(self, bitstream: Path) -> None:
        step = "Writing the board's flash" if self.flash else "Loading the FPGA"
        for command in self._commands(bitstream.name):
            run_tool(command, step=step, log=bitstream.with_name("loader.log"))

    def _commands(self, bitstream: str) -> list[list[str]]:
        if self._open_loader:
            program = str(Path(self._open_loader).absolute())
            return [[program, "-b", self.board.loader, *["--write-flash"] * self.flash, bitstream]]
        programmer = [str(self._quartus), "-m", "jtag", "-o"]
        if not self.flash:
            return [[*programmer, "p;top.sof"]]
        converter, device = (
            Path(programmer[0]).with_stem("quartus_cpf"),
            re.sub(r"(?<=CE)(\d+).*", r"\1", self.board.part),
        )
        return [
            [str(converter), "-c", "-d", _FLASH_CHIP, "-s", device, "top.sof", "top.jic"],
            [*programmer, "ipv;top.jic"],
        ]
