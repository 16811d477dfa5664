"""The ECP5 flow: Yosys, nextpnr and ecppack, as pip installs them."""

from typing import Any, ClassVar

from hdl.build.ecp5.cells import Ecp5Platform
from hdl.build.ecp5.multipliers import absorb_product_registers, align_signed_factors
from hdl.build.netlist import Netlist
from hdl.build.nextpnr import NextpnrFlow
from hdl.build.pinout import reads_flash
from hdl.tools import yowasp

_SYNTHESIS = """proc
# Copies of a register, made to shorten its wires, must not be merged again.
setattr -set keep 1 a:replicated %a %ci1 t:$dff %i
synth_ecp5 -top top"""
_STATIC_PLACER_LOGIC = 10_000
_LUTS = {"LUT4": 1, "CCU2C": 2, "TRELLIS_DPR16X4": 6}
_PACKAGES = {"BG": "CABGA", "MG": "CSFBGA", "TG": "TQFP"}


class Ecp5Flow(NextpnrFlow):
    nextpnr, platform, synthesis, packer = "nextpnr-ecp5", Ecp5Platform, _SYNTHESIS, "ecppack"
    cells: ClassVar = {"logic": "TRELLIS_COMB", "ram_blocks": "DP16KD", "multipliers": "MULT18X18D"}
    ram_cells = ("DP16KD",)
    routed: tuple[str, ...] = ("top.bit", "top.config", "nextpnr.json")

    def options(self) -> list[str]:
        fpga = self.board.fpga
        variant, size = fpga.device.removeprefix("LFE5").lower().split("-")
        device = f"--{'' if variant == 'u' else f'{variant}-'}{size.removesuffix('f')}k"
        part = [device, "--package", _PACKAGES[fpga.package[:2]] + fpga.package[2:], "--speed", fpga.speed]
        return [*part, "--lpf", "top.lpf", "--textcfg", "top.config"]

    def packing(self) -> list[str]:
        return [*yowasp(self.packer), "--compress", "--input", "top.config", "--bit", "top.bit"]

    def placer(self, logic: int) -> str:
        """The static placer's wires are a quarter shorter, but on a design of a few cells it never converges."""
        return "static" if logic >= _STATIC_PLACER_LOGIC else super().placer(logic)

    def refine(self, module: dict[str, Any]) -> None:
        absorb_product_registers(module)
        align_signed_factors(module)

    def overrides(self) -> dict[str, str]:
        """nextpnr works out the PLLs' clocks from the oscillator's. It does not time the pins."""
        # While the configuration logic keeps the flash's pins, the design cannot have them.
        settings = {**self.board.sysconfig, **({"MASTER_SPI_PORT": "DISABLE"} if reads_flash(self.board) else {})}
        text = " ".join(f"{name}={value}" for name, value in settings.items())
        return {"add_preferences": f"SYSCONFIG {text};"} if settings else {}

    def multipliers(self, netlist: Netlist) -> int:
        return len(netlist.of_kind("MULT18X18D"))

    def logic(self, netlist: Netlist) -> int:
        """The LUTs, plus the flip-flops that no LUT of their own drives."""
        registers = [cell for cell in netlist.of_kind("TRELLIS_FF") if "syn_useioff" not in cell.attributes]
        inputs = [cell.inputs["DI"][0] for cell in registers]
        shared = {net for net in inputs if netlist.driver[net].kind in (*_LUTS, "PFUMX", "L6MUX21")}
        return sum(_LUTS.get(cell.kind, 0) for cell in netlist.cells) + len(inputs) - len(shared)
