"""Loads a board with Quartus's own programmer, which works with the USB driver that Quartus installs."""

from pathlib import Path

from boards.board import Board
from hdl.build.pinout import reads_flash

IMAGE_HEX = "sensor.hex"


def conversion(board: Board) -> str:
    """The cof file with which quartus_cpf joins the bitstream and the sensor's image. Mode 7 is an indirect one."""
    return f"""\
<?xml version="1.0" encoding="US-ASCII" standalone="yes"?>
<cof>
    <eprom_name>{board.flash_chip}</eprom_name>
    <flash_loader_device>{board.fpga.device}</flash_loader_device>
    <output_filename>top.jic</output_filename>
    <n_pages>1</n_pages>
    <width>1</width>
    <mode>7</mode>
    <hex_block>
        <hex_filename>{IMAGE_HEX}</hex_filename>
        <hex_addressing>relative</hex_addressing>
        <hex_offset>{board.flash_offset}</hex_offset>
    </hex_block>
    <sof_data>
        <start_address>00000000</start_address>
        <user_name>Page_0</user_name>
        <page_flags>1</page_flags>
        <bit0>
            <sof_filename>top.sof</sof_filename>
        </bit0>
    </sof_data>
    <version>10</version>
    <advanced_options>
        <ignore_epcs_id_check>1</ignore_epcs_id_check>
    </advanced_options>
</cof>
"""


def quartus_commands(programmer: str, board: Board, *, flash: bool) -> list[list[str]]:
    """To be run in the project's folder."""
    program = [programmer, "-m", "jtag", "-o"]
    if not flash:
        return [[*program, "p;top.sof"]]
    if board.fpga.family.name == "max10":
        return [[*program, "pv;top.pof"]]
    # A separate flash is written through the FPGA, from a file that names both chips.
    alone = ["-d", board.flash_chip, "-s", board.fpga.device, "top.sof", "top.jic"]
    converter = str(Path(programmer).with_stem("quartus_cpf"))
    return [[converter, "-c", *(["top.cof"] if reads_flash(board) else alone)], [*program, "ipv;top.jic"]]
