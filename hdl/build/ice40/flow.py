"""The iCE40 UltraPlus flow: Yosys, nextpnr and icepack, as pip installs them."""

import re
from typing import ClassVar

from boards.board import Board
from ffp.errors import FfpError
from hdl.build.chip import is_pulled_up, port_pins
from hdl.build.ice40.cells import Ice40Platform
from hdl.build.netlist import Netlist
from hdl.build.nextpnr import NextpnrFlow

_SYNTHESIS = """synth_ice40 -top top -run :coarse
# Hide the adders from the DSP pass. Given a sum of two registered products, it takes one register into two blocks
# and loses that product, with no warning.
alumacc t:$add
synth_ice40 -dsp -device u -abc9 -dffe_min_ce_use 4 -run coarse:"""


class Ice40Flow(NextpnrFlow):
    family, platform, synthesis = "ice40", Ice40Platform, _SYNTHESIS
    cells: ClassVar = {"logic": "ICESTORM_LC", "ram_blocks": "ICESTORM_RAM", "multipliers": "ICESTORM_DSP"}
    ram_cell, multiplier_cell = "SB_RAM40_4K", "SB_MAC16"
    files = ("--pcf", "top.pcf", "--asc", "top.asc")
    packer = ("icepack", "top.asc", "top.bin")
    routed: tuple[str, ...] = ("top.bin", "top.asc", "nextpnr.json")

    @staticmethod
    def check(board: Board) -> list[str]:
        if not (part := re.fullmatch(r"iCE40(UP[35]K)-(SG48|UWG30)I?", board.part)):
            raise FfpError(f"{board.name}: an iCE40 UltraPlus part is named like iCE40UP5K-SG48, not {board.part!r}")
        if board.sdram or board.sizes["scratch"].get("banks") != 1:
            raise FfpError(f"{board.name}: an iCE40 build needs one scratch bank, and slot_words in place of an SDRAM")
        return [f"--{part[1].lower()}", "--package", part[2].lower()]

    def constraints(self) -> dict[str, str]:
        lines = [
            f"set_io {'-pullup yes ' * is_pulled_up(port)}{port} {pin}\n" for port, pin in port_pins(self.board).items()
        ]
        return {"top.pcf": "".join([*lines, f"set_frequency oscillator {self.board.oscillator_mhz:g}\n"])}

    def logic(self, netlist: Netlist) -> int:
        """A cell holds a LUT, a carry on that LUT's inputs, and a flip-flop if nothing else reads the LUT."""
        luts = netlist.of_kind("SB_LUT4")
        operands = {(lut.inputs["I1"][0], lut.inputs["I2"][0]) for lut in luts}
        carries = [(cell.inputs["I0"][0], cell.inputs["I1"][0]) for cell in netlist.of_kind("SB_CARRY")]
        stored = [cell.inputs["D"][0] for cell in netlist.cells if cell.kind.startswith("SB_DFF")]
        lone = sum(netlist.driver[net].kind != "SB_LUT4" or len(netlist.loads[net]) > 1 for net in stored)
        return len(luts) + lone + sum(pair not in operands for pair in carries)
