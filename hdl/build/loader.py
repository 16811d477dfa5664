"""Loads a bitstream into a board, with openFPGALoader, fujprog or Quartus's programmer."""

import shutil
import sys
import tempfile
from pathlib import Path

from boards.board import Board
from ffp.errors import FfpError
from hdl.build.cyclone.programmer import quartus_commands
from hdl.build.cyclone.quartus import find_quartus_tool
from hdl.build.ecp5.bootloader import HEADER_BYTES, is_bootloader
from hdl.tools import ToolError, run_tool

OPEN_LOADER, FUJPROG, QUARTUS = "openFPGALoader", "fujprog", "quartus_pgm"

_SECTOR_BYTES, _FLASH_BYTES = 1 << 16, 1 << 24
_INSTALL = {
    "darwin": "`brew install openfpgaloader`",
    "win32": "`pacman -S mingw-w64-ucrt-x86_64-openFPGALoader` in MSYS2",
    "linux": "`sudo apt install openfpgaloader`",
}


def _tools_for(board: Board) -> list[str]:
    """The best first.

    On Windows, openFPGALoader needs the board's USB driver replaced, which takes it from the maker's tools and may
    remove its serial port.
    """
    general = [OPEN_LOADER] if board.loader else []
    if board.family == "cyclone4e":
        return [QUARTUS, *general]
    if board.loader == "ulx3s":
        return [FUJPROG, *general] if sys.platform == "win32" else [*general, FUJPROG]
    return general


def _how_to_get(tools: list[str]) -> str:
    ways = {
        OPEN_LOADER: f"install openFPGALoader, with {_INSTALL.get(sys.platform, _INSTALL['linux'])}",
        FUJPROG: "put fujprog on PATH, from https://github.com/kost/fujprog/releases",
        QUARTUS: "install Quartus Prime Lite",
    }
    return "; or ".join(ways[tool] for tool in tools) or "set `loader` in its file to openFPGALoader's name for it"


class Loader:
    """Finds its tool at once, so that a build does not run for minutes and then have none.

    `offset` is where in the flash the bitstream goes. If it is None, that is behind any bootloader that the flash has.
    """

    def __init__(self, board: Board, *, flash: bool, offset: int | None = None) -> None:
        self.board, self.offset = board, offset
        self.flash = flash or board.family == "ice40"  # its boards wire the USB port to the flash alone
        tools = _tools_for(board)
        paths = {tool: find_quartus_tool(tool) if tool == QUARTUS else shutil.which(tool) for tool in tools}
        found = [(tool, str(Path(path).absolute())) for tool, path in paths.items() if path]
        if not found:
            raise FfpError(f"nothing here can load {board.name}: {_how_to_get(tools)}")
        self.tool, self._program = found[0]
        self._check_offset()

    def _check_offset(self) -> None:
        board, offset = self.board, self.offset
        if offset is None:
            if self.flash and board.bootloader_bytes and self.tool == FUJPROG:
                raise FfpError(
                    f"fujprog cannot read the flash, so it might overwrite a bootloader on {board.name}: give "
                    f"--flash-offset {board.bootloader_bytes:#x} if the board has one, or --flash-offset 0 if not. "
                    "A ULX3S has one if it shows up as a DFU device when plugged in at US2 with BTN1 held"
                )
        elif offset and board.family == "cyclone4e":
            raise FfpError("a Cyclone IV starts from the beginning of its flash, so it takes no --flash-offset")
        elif offset % _SECTOR_BYTES or not 0 <= offset < _FLASH_BYTES:
            raise FfpError(
                f"the flash offset must be a multiple of {_SECTOR_BYTES:#x} below {_FLASH_BYTES:#x}, not {offset:#x}"
            )

    def load(self, bitstream: Path) -> None:
        log = bitstream.with_name("loader.log")
        offset = self._free_offset(log) if self.offset is None else self.offset
        step = "Loading the FPGA"
        if self.flash:
            step = f"Writing the board's flash from {offset:#x}" if offset else "Writing the board's flash"
        for command in self._commands(bitstream.name, offset):
            run_tool(command, step=f"{step} with {self.tool}", log=log)

    def _free_offset(self, log: Path) -> int:
        if not (self.flash and self.board.bootloader_bytes):
            return 0
        step = "Looking for a bootloader in the board's flash"
        with tempfile.TemporaryDirectory(prefix="ffp-flash-") as folder:
            dump = Path(folder, "start.bin")
            reading = ["--dump-flash", "--file-size", str(HEADER_BYTES), str(dump)]
            run_tool([self._program, "-b", self.board.loader, *reading], step=step, log=log)
            start = dump.read_bytes() if dump.exists() else b""
        if len(start) < HEADER_BYTES:  # openFPGALoader can fail to read and still exit with 0
            raise ToolError(step, log.read_text(encoding="utf-8"), log)
        return self.board.bootloader_bytes if is_bootloader(start) else 0

    def _commands(self, bitstream: str, offset: int) -> list[list[str]]:
        if self.tool == QUARTUS:
            return quartus_commands(self._program, self.board, flash=self.flash)
        if self.tool == FUJPROG:
            options, flashing, offset_option = [], ["-j", "flash"], "-f"
        else:
            options, flashing, offset_option = ["-b", self.board.loader], ["--write-flash"], "--offset"
        if self.flash:
            options += [*flashing, offset_option, f"{offset:#x}"] if offset else flashing
        return [[self._program, *options, bitstream]]
