"""Loads a bitstream and a sensor's image into a board, with openFPGALoader, fujprog or Quartus's programmer."""

import shutil
import sys
import tempfile
from pathlib import Path

from boards.board import Board, require_flash_address
from ffp.errors import FfpError
from ffp.sensor.image import IMAGE_FILE
from hdl.build.ecp5.bootloader import HEADER_BYTES, is_bootloader
from hdl.build.intel.programmer import quartus_commands
from hdl.build.intel.quartus import find_quartus_tool
from hdl.tools import ToolError, run_tool

OPEN_LOADER, FUJPROG, QUARTUS = "openFPGALoader", "fujprog", "quartus_pgm"

_INTEL_FAMILIES = ("cyclone4e", "max10")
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
    if board.fpga.family.name in _INTEL_FAMILIES:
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

    `flash` asks for the bitstream to go to the flash and not straight to the FPGA, and `image` for the sensor's image
    to go there. `offset` is where in the flash the bitstream goes. If it is None, that is behind any bootloader.
    """

    def __init__(self, board: Board, *, flash: bool, image: bool = False, offset: int | None = None) -> None:
        self.board, self.image, self.offset = board, image, offset
        self.flash = flash or board.fpga.family.name == "ice40"  # its boards wire the USB port to the flash alone
        self._cable = board.loader.split() if board.loader.startswith("-") else ["-b", board.loader]
        tools = _tools_for(board)
        if image and not flash:  # Quartus writes a flash only as a whole
            tools = [tool for tool in tools if tool != QUARTUS]
        paths = {tool: find_quartus_tool(tool) if tool == QUARTUS else shutil.which(tool) for tool in tools}
        found = [(tool, str(Path(path).absolute())) for tool, path in paths.items() if path]
        if not found:
            other_way = "; or use --flash, with Quartus" if tools != _tools_for(board) else ""
            raise FfpError(f"nothing here can load {board.name}: {_how_to_get(tools)}{other_way}")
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
        elif offset and board.fpga.family.name in _INTEL_FAMILIES:
            title = board.fpga.family.title
            raise FfpError(f"a {title} starts from the beginning of its flash, so it takes no --flash-offset")
        else:
            require_flash_address("the flash offset", offset)

    def load(self, bitstream: Path) -> None:
        """The sensor's image, if that is asked for, lies beside the bitstream."""
        log = bitstream.with_name("loader.log")
        offset = self._free_offset(log) if self.offset is None else self.offset
        if self.image and self.tool != QUARTUS:
            if self.flash:
                self._require_apart(bitstream, offset)
            self.write_image(bitstream.with_name(IMAGE_FILE))
        step = "Loading the FPGA"
        if self.flash:
            step = f"Writing the board's flash from {offset:#x}" if offset else "Writing the board's flash"
        if self.tool == QUARTUS:
            commands = quartus_commands(self._program, self.board, flash=self.flash)
        else:
            commands = [[self._program, *self._options(offset if self.flash else None), bitstream.name]]
        for command in commands:
            run_tool(command, step=f"{step} with {self.tool}", log=log)

    def write_image(self, image: Path) -> None:
        """Both tools write a file that is no bitstream as it is."""
        offset = self.board.flash_offset
        step = f"Writing the sensor's image at {offset:#x} with {self.tool}"
        run_tool([self._program, *self._options(offset), image.name], step=step, log=image.with_name("loader.log"))

    def _require_apart(self, bitstream: Path, offset: int) -> None:
        size = bitstream.stat().st_size // (8 if bitstream.suffix == ".fs" else 1)  # that format has a character a bit
        start = self.board.flash_offset or 0
        if start < offset + size and offset < start + bitstream.with_name(IMAGE_FILE).stat().st_size:
            raise FfpError(
                f"the bitstream, from {offset:#x} to {offset + size:#x}, would overlap the sensor's image at "
                f"{start:#x}: move the one with --flash-offset, or the other with flash_offset in a board file"
            )

    def _free_offset(self, log: Path) -> int:
        if not (self.flash and self.board.bootloader_bytes):
            return 0
        step = "Looking for a bootloader in the board's flash"
        with tempfile.TemporaryDirectory(prefix="ffp-flash-") as folder:
            dump = Path(folder, "start.bin")
            reading = ["--dump-flash", "--file-size", str(HEADER_BYTES), str(dump)]
            run_tool([self._program, *self._cable, *reading], step=step, log=log)
            start = dump.read_bytes() if dump.exists() else b""
        if len(start) < HEADER_BYTES:  # openFPGALoader can fail to read and still exit with 0
            raise ToolError(step, log.read_text(encoding="utf-8"), log)
        return self.board.bootloader_bytes if is_bootloader(start) else 0

    def _options(self, flash_offset: int | None) -> list[str]:
        """Of openFPGALoader or fujprog. With no offset, they load the FPGA itself."""
        if self.tool == FUJPROG:
            options, flashing, offset_option = [], ["-j", "flash"], "-f"
        else:
            options, flashing, offset_option = self._cable, ["--write-flash"], "--offset"
            if self.board.fpga.family.name == "gw2a":  # older releases write nothing but a bitstream without this
                flashing.append("--external-flash")
        if flash_offset is None:
            return options
        return [*options, *flashing, *([offset_option, f"{flash_offset:#x}"] if flash_offset else [])]
