"""The ECP5 flow: Yosys, nextpnr and ecppack, as pip installs them."""

import re
from typing import Any, ClassVar

from boards.board import Board
from ffp.errors import FfpError
from hdl.build.chip import Clocks, is_pulled_up, port_pins
from hdl.build.ecp5.cells import Ecp5Platform
from hdl.build.ecp5.multipliers import absorb_product_registers, align_signed_factors
from hdl.build.netlist import Netlist
from hdl.build.nextpnr import NextpnrFlow

_SYNTHESIS = """proc
# Copies of a register, made to shorten its wires, must not be merged again.
setattr -set keep 1 a:replicated %a %ci1 t:$dff %i
synth_ecp5 -top top"""
_STATIC_PLACER_LOGIC = 10_000
_LUTS = {"LUT4": 1, "CCU2C": 2, "TRELLIS_DPR16X4": 6}
_PACKAGES = {"BG": "CABGA", "MG": "CSFBGA", "TG": "TQFP"}


class Ecp5Flow(NextpnrFlow):
    family, platform, synthesis = "ecp5", Ecp5Platform, _SYNTHESIS
    cells: ClassVar = {"logic": "TRELLIS_COMB", "ram_blocks": "DP16KD", "multipliers": "MULT18X18D"}
    ram_cell, multiplier_cell = "DP16KD", "MULT18X18D"
    files = ("--lpf", "top.lpf", "--textcfg", "top.config")
    packer = ("ecppack", "--compress", "--input", "top.config", "--bit", "top.bit")
    routed: tuple[str, ...] = ("top.bit", "top.config", "nextpnr.json")

    @staticmethod
    def check(board: Board) -> list[str]:
        part = re.fullmatch(r"LFE5U(M|M5G)?-(12|25|45|85)F-([678])([BMT]G)(\d+)[CI]", board.part)
        if not part:
            raise FfpError(f"{board.name}: an ECP5 part is named like LFE5U-85F-6BG381C, not {board.part!r}")
        variant, size, speed, package, pins = part.groups()
        device = f"--{f'u{variant.lower()}-' if variant else ''}{size}k"
        return [device, "--package", _PACKAGES[package] + pins, "--speed", speed]

    def placer(self, logic: int) -> str:
        """The static placer's wires are a quarter shorter, but on a design of a few cells it never converges."""
        return "static" if logic >= _STATIC_PLACER_LOGIC else super().placer(logic)

    def refine(self, module: dict[str, Any]) -> None:
        absorb_product_registers(module)
        align_signed_factors(module)

    def constraints(self) -> dict[str, str]:
        """nextpnr works out the PLL's clocks from the oscillator's. It does not time the pins."""
        lines = [f'FREQUENCY PORT "oscillator" {self.board.oscillator_mhz:g} MHZ;']
        if settings := self.board.sysconfig:
            lines.append(f"SYSCONFIG {' '.join(f'{name}={value}' for name, value in settings.items())};")
        if camera_mhz := Clocks.of(self.board).camera_mhz:
            lines.append(f'FREQUENCY PORT "camera_pclk" {camera_mhz:g} MHZ;')
        for port, pin in port_pins(self.board).items():
            options = "IO_TYPE=LVCMOS33"
            if port.startswith("sdram_"):
                options += " PULLMODE=NONE DRIVE=4 SLEWRATE=FAST"
            elif is_pulled_up(port):
                options += " PULLMODE=UP"
            lines += [f'LOCATE COMP "{port}" SITE "{pin}";', f'IOBUF PORT "{port}" {options};']
        return {"top.lpf": "\n".join(lines) + "\n"}

    def logic(self, netlist: Netlist) -> int:
        """The LUTs, plus the flip-flops that no LUT of their own drives."""
        registers = [cell for cell in netlist.of_kind("TRELLIS_FF") if "syn_useioff" not in cell.attributes]
        inputs = [cell.inputs["DI"][0] for cell in registers]
        shared = {net for net in inputs if netlist.driver[net].kind in (*_LUTS, "PFUMX", "L6MUX21")}
        return sum(_LUTS.get(cell.kind, 0) for cell in netlist.cells) + len(inputs) - len(shared)
