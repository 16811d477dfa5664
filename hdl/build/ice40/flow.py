"""The iCE40 UltraPlus flow: Yosys, nextpnr and icepack, as pip installs them."""

from typing import ClassVar

from boards.board import Board
from ffp.errors import FfpError
from hdl.build.ice40.cells import MIN_CLOCK_MHZ, Ice40Platform
from hdl.build.netlist import Netlist
from hdl.build.nextpnr import NextpnrFlow
from hdl.tools import yowasp

_SYNTHESIS = """synth_ice40 -top top -run :coarse
# Hide the adders from the DSP pass. Given a sum of two registered products, it takes one register into two blocks
# and loses that product, with no warning.
alumacc t:$add
synth_ice40 -dsp -device u -abc9 -dffe_min_ce_use 4 -run coarse:"""


class Ice40Flow(NextpnrFlow):
    nextpnr, platform, synthesis, packer = "nextpnr-ice40", Ice40Platform, _SYNTHESIS, "icepack"
    cells: ClassVar = {"logic": "ICESTORM_LC", "ram_blocks": "ICESTORM_RAM", "multipliers": "ICESTORM_DSP"}
    ram_cells = ("SB_RAM40_4K",)
    routed: tuple[str, ...] = ("top.bin", "top.asc", "nextpnr.json")

    @classmethod
    def check(cls, board: Board) -> None:
        if not board.slot_words or board.sizes["scratch"].get("banks") != 1:
            raise FfpError(
                f"{board.name}: an iCE40 build needs one scratch bank, and slot_words in place of an SDRAM: "
                'start from load_board("icebreaker")'
            )
        if board.clock_mhz < MIN_CLOCK_MHZ:
            raise FfpError(f"the PLL cannot make {board.clock_mhz:g} MHz: its slowest is about {MIN_CLOCK_MHZ}")

    def options(self) -> list[str]:
        fpga = self.board.fpga
        part = [f"--{fpga.device.removeprefix('iCE40').lower()}", "--package", fpga.package.lower()]
        return [*part, "--pcf", "top.pcf", "--asc", "top.asc"]

    def packing(self) -> list[str]:
        return [*yowasp(self.packer), "top.asc", "top.bin"]

    def multipliers(self, netlist: Netlist) -> int:
        return len(netlist.of_kind("SB_MAC16"))

    def logic(self, netlist: Netlist) -> int:
        """A cell holds a LUT, a carry on that LUT's inputs, and a flip-flop if nothing else reads the LUT."""
        luts = netlist.of_kind("SB_LUT4")
        operands = {(lut.inputs["I1"][0], lut.inputs["I2"][0]) for lut in luts}
        carries = [(cell.inputs["I0"][0], cell.inputs["I1"][0]) for cell in netlist.of_kind("SB_CARRY")]
        stored = [cell.inputs["D"][0] for cell in netlist.cells if cell.kind.startswith("SB_DFF")]
        lone = sum(netlist.driver[net].kind != "SB_LUT4" or len(netlist.loads[net]) > 1 for net in stored)
        return len(luts) + lone + sum(pair not in operands for pair in carries)
