"""The PLL and block RAM of the Cyclone IV and MAX 10, as Quartus's megafunctions. Amaranth supplies the I/O cells."""

import math
from collections.abc import Mapping
from fractions import Fraction
from typing import Any, ClassVar

from amaranth import Cat, ClockSignal, Const, Instance, Module, Signal, Value
from amaranth.lib import wiring
from amaranth.vendor import AlteraPlatform

from boards.fpgas import Fpga
from ffp import rom
from hdl.build.clocks import Pll
from hdl.build.platform import ChipPlatform
from hdl.build.ram_tiling import M9K, Tiling
from hdl.ram import Ram
from hdl.rom_images import RomImages

_VCO_MHZ = 600  # the least
_LVTTL = "3.3-V LVTTL"
# Clock and configuration pins have no programmable resistor. A key, which may be on a clock pin, has its own.
_NO_PULL_UP = ("reset_n", "flash_cipo")


class IntelPlatform(ChipPlatform, AlteraPlatform):
    project_files = (".qsf", ".sdc")
    plain_pin: ClassVar = {"IO_STANDARD": _LVTTL}
    pulled_up: ClassVar = {"WEAK_PULL_UP_RESISTOR": "ON"}

    def __init__(self, fpga: Fpga) -> None:
        super().__init__(fpga)
        self.roms = RomImages(".mif", rom.mif)

    def pin_settings(self, port: str, given: Mapping[str, Any], *, pulled_up: bool) -> dict[str, Any]:
        given = {name.upper(): value for name, value in given.items()}
        settings = super().pin_settings(port, given, pulled_up=pulled_up and port not in _NO_PULL_UP)
        if settings["IO_STANDARD"] == "3.3-V LVCMOS":
            settings["IO_STANDARD"] = _LVTTL  # the same levels, as the boards' maker sets them, with 8 mA and not 2
        if port.startswith("sdram_") and port != "sdram_clk":
            # A pin that is only an output has an enable register too.
            settings |= {"FAST_OUTPUT_REGISTER": "ON", "FAST_OUTPUT_ENABLE_REGISTER": "ON"}
        return settings | ({"FAST_INPUT_REGISTER": "ON"} if port == "sdram_dq" else {})

    def get_pll(self, pll: Pll) -> Instance:
        """Quartus chooses the dividers. The ratios asked of it are those of one VCO rate that it could choose."""
        ratio = Fraction(pll.mhz / pll.oscillator_mhz).limit_denominator(10_000)
        output = math.ceil(_VCO_MHZ / pll.mhz)
        wanted = [
            (clock, ratio * output / divider, lag) for clock, divider, lag in pll.outputs(output * pll.mhz, output)
        ]
        # An oscillator's pin has a dedicated way to one PLL alone, and the delay to any other is not compensated.
        mode = {"p_operation_mode": "NORMAL", "p_compensate_clock": "CLK0"}
        outputs = {
            f"p_clk{number}_{name}": value
            for number, (_, ratio, lag) in enumerate(wanted)
            for name, value in (
                ("multiply_by", ratio.numerator),
                ("divide_by", ratio.denominator),
                ("duty_cycle", 50),
                ("phase_shift", str(round(lag * 1e6 / pll.mhz))),  # picoseconds
            )
        }
        return Instance(
            "altpll",
            p_intended_device_family=self.fpga.family.title,
            **({"p_operation_mode": "NO_COMPENSATION"} if pll.for_video else mode),
            p_inclk0_input_frequency=round(1e6 / pll.oscillator_mhz),  # in truth the period, in picoseconds
            p_width_clock=5,
            **{f"p_port_{port}": "PORT_USED" for port in ("inclk0", "locked")},
            **{f"p_port_clk{number}": "PORT_USED" for number in range(len(wanted))},
            **outputs,
            i_inclk=Cat(pll.oscillator, Const(0, 1)),
            o_clk=Cat(*(clock for clock, _, _ in wanted), Signal(5 - len(wanted), name="unused_clocks")),
            o_locked=pll.locked,
        )

    def get_ram(self, ram: Ram) -> Module:
        m = Module()
        tiling = Tiling.of(ram, M9K)
        # Whole blocks, so that an address past the end never reaches a word that is in use.
        depth = min(max(1 << len(ram.read[0].address), 2), tiling.rows * tiling.depth)
        address_bits = (depth - 1).bit_length()

        def address(port: wiring.PureInterface) -> Value:
            return Cat(port.address, Const(0, 1))[:address_bits]

        settings: dict[str, object] = {
            "p_intended_device_family": self.fpga.family.title,
            "a_ledger": ram.name,
            "a_blocks": tiling.blocks,
            "p_ram_block_type": "M9K",
            "p_read_during_write_mode_mixed_ports": "DONT_CARE",
            "p_power_up_uninitialized": "FALSE",
            "p_address_reg_b": "CLOCK0",
            "i_clock0": ClockSignal(),
            "i_address_a": address(ram.write if len(ram.read) == 1 else ram.read[0]),
            "i_data_a": Cat(ram.write.data),
            "i_wren_a": ram.write.enable,
            "i_address_b": address(ram.read[-1]),
        }
        for side in "ab":
            settings |= {
                f"p_width_{side}": ram.width,
                f"p_widthad_{side}": address_bits,
                f"p_numwords_{side}": depth,
                f"p_clock_enable_input_{side}": "BYPASS",
                f"p_clock_enable_output_{side}": "BYPASS",
            }
        for side, port in zip("ab"[-len(ram.read) :], ram.read, strict=True):
            settings |= {
                f"p_outdata_reg_{side}": "CLOCK0" if ram.latency == 2 else "UNREGISTERED",
                f"i_rden_{side}": port.enable,
                f"o_q_{side}": Cat(port.data),
            }
        if len(ram.read) == 1:
            settings |= {"p_operation_mode": "DUAL_PORT", "p_rdcontrol_reg_b": "CLOCK0"}
        else:
            settings |= {
                "p_operation_mode": "BIDIR_DUAL_PORT",
                "p_indata_reg_b": "CLOCK0",
                "p_wrcontrol_wraddress_reg_b": "CLOCK0",
                "p_read_during_write_mode_port_a": "NEW_DATA_NO_NBE_READ",
                "p_read_during_write_mode_port_b": "NEW_DATA_NO_NBE_READ",
                "i_data_b": Const(0, ram.width),
                "i_wren_b": Const(0, 1),
            }
        if tiling.rows > 1:
            settings["p_maximum_depth"] = tiling.depth  # left alone, Quartus spends blocks to save the multiplexer
        if len(ram.init):
            settings["p_init_file"] = self.roms.add(ram, depth)
        m.submodules.words = Instance("altsyncram", **settings)
        return m
