"""Loads a Cyclone IV with Quartus's own programmer, which works with the USB driver that Quartus installs."""

from pathlib import Path

from boards.board import Board
from hdl.build.cyclone.quartus_project import part_of


def quartus_commands(programmer: str, board: Board, *, flash: bool) -> list[list[str]]:
    """To be run in the project's folder. The flash is written through the FPGA, from a file that names both chips."""
    program = [programmer, "-m", "jtag", "-o"]
    if not flash:
        return [[*program, "p;top.sof"]]
    converter = str(Path(programmer).with_stem("quartus_cpf"))
    return [
        [converter, "-c", "-d", board.flash_chip, "-s", part_of(board)["die"], "top.sof", "top.jic"],
        [*program, "ipv;top.jic"],
    ]
