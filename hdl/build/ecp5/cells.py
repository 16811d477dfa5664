"""The ECP5's PLL and block RAM. Amaranth supplies the I/O cells.

Yosys would infer the RAM, but not with its output register, nor a shared port without logic around it.
"""

from typing import ClassVar

from amaranth import ClockSignal, Const, Instance, Module, Signal, Value
from amaranth.hdl import ValueLike
from amaranth.vendor import LatticePlatform

from hdl.build.clocks import Limits, Pll
from hdl.build.platform import ChipPlatform
from hdl.build.ram_tiling import BLOCK_18K, Block, Tiling, padded, tile
from hdl.ram import Ram

PLL_LIMITS = Limits(least_comparison_mhz=10, vco_mhz=(400, 800), feedbacks=range(1, 129), outputs=range(1, 129))
_SPARE_BLOCKS = 0.25  # this chip is shorter of time than of RAM
_DATA_PINS = 18


class Ecp5Platform(ChipPlatform, LatticePlatform):
    project_files = (".lpf",)
    plain_pin: ClassVar = {"IO_TYPE": "LVCMOS33"}
    pulled_up: ClassVar = {"PULLMODE": "UP"}
    sdram_pin: ClassVar = {"PULLMODE": "NONE", "DRIVE": "4", "SLEWRATE": "FAST"}

    def get_pll(self, pll: Pll) -> Instance:
        """CLKOP only closes the loop, which frees the other outputs from being multiples of the oscillator."""
        dividers, feedback = pll.dividers(PLL_LIMITS), Signal(name="pll_feedback")
        wanted = [(feedback, dividers.feedback, 0.0), *pll.outputs(dividers.vco_mhz, dividers.output)]
        outputs: dict[str, object] = {}
        for name, (clock, divider, lag) in zip(("CLKOP", "CLKOS", "CLKOS2", "CLKOS3"), wanted, strict=False):
            coarse, fine = divmod(round(8 * lag * divider), 8)  # in VCO periods and eighths; no lag is divider - 1
            outputs |= {
                f"o_{name}": clock,
                f"p_{name}_ENABLE": "ENABLED",
                f"p_{name}_DIV": divider,
                f"p_{name}_CPHASE": divider - 1 + coarse,
                f"p_{name}_FPHASE": fine,
            }
        idle = ("RST", "STDBY", "PHASESEL0", "PHASESEL1", "PLLWAKESYNC", "ENCLKOP")
        return Instance(
            "EHXPLLL",
            a_ICP_CURRENT="12",
            a_LPF_RESISTOR="8",
            a_MFG_ENABLE_FILTEROPAMP="1",
            a_MFG_GMCREF_SEL="2",
            p_CLKI_DIV=dividers.reference,
            p_CLKFB_DIV=1,
            p_FEEDBK_PATH="CLKOP",
            **outputs,
            **{f"i_{pin}": Const(0, 1) for pin in idle},
            **{f"i_{pin}": Const(1, 1) for pin in ("PHASEDIR", "PHASESTEP", "PHASELOADREG")},
            i_CLKI=pll.oscillator,
            i_CLKFB=feedback,
            o_LOCK=pll.locked,
        )

    def get_ram(self, ram: Ram) -> Module:
        if len(ram.init):
            self.roms.add(ram, ram.depth)
        return tile(ram, Tiling.of(ram, BLOCK_18K, _SPARE_BLOCKS), _dp16kd)

    def get_flash_clock(self, clock: Value, ready: Signal) -> Module:
        m = Module()
        m.submodules.driver = Instance("USRMCLK", a_keep=1, i_USRMCLKI=clock, i_USRMCLKTS=Const(0, 1))
        m.d.comb += ready.eq(1)
        return m


def _dp16kd(block: Block) -> Instance:
    """Port A writes, and reads if there are two readers. At 36 bits each direction takes both ports' data pins."""
    width, write, reads = block.width, block.write, block.reads

    def pins(prefix: str, value: ValueLike, count: int) -> dict[str, Value]:
        return {f"i_{prefix}{bit}": pin for bit, pin in enumerate(padded(value, count))}

    words = {"A": reads[0].data} if len(reads) == 2 else {}
    words |= {"A": reads[0].data[:18], "B": reads[0].data[18:]} if width == 36 else {"B": reads[-1].data}
    settings = {f"o_DO{side}{bit}": word[bit] for side, word in words.items() for bit in range(len(word))}
    for side in "AB":
        settings |= {
            f"p_DATA_WIDTH_{side}": width,
            f"p_REGMODE_{side}": "OUTREG" if block.ram.latency == 2 else "NOREG",
            f"p_WRITEMODE_{side}": "NORMAL",  # the output keeps its word through a write
            f"p_CSDECODE_{side}": "0b000",
            f"p_CLK{side}MUX": f"CLK{side}",
            f"i_CLK{side}": ClockSignal(),
            f"i_OCE{side}": Const(1, 1),
            f"i_RST{side}": Const(0, 1),
            **pins(f"CS{side}", 0, 3),
        }
    return Instance(
        "DP16KD",
        a_ledger=block.ram.name,
        p_RESETMODE="SYNC",
        p_ASYNC_RESET_RELEASE="SYNC",
        p_GSR="AUTO",
        **_initial_values(block.bits, width),
        **settings,
        i_CEA=block.first_port_enable,
        i_WEA=write.enable if len(reads) == 2 else Const(1, 1),
        i_CEB=reads[-1].enable,
        i_WEB=Const(0, 1),
        **pins("ADA", block.address_pins(write, byte_enables=True), 14),
        **pins("ADB", block.address_pins(reads[-1]), 14),
        **pins("DIA", write.data[:_DATA_PINS], _DATA_PINS),
        **pins("DIB", padded(write.data, 36)[_DATA_PINS:], _DATA_PINS),
    )


def _initial_values(bits: int, width: int) -> dict[str, Const]:
    """The block is 2,048 bytes of nine bits, in pairs padded to 20. Words under nine bits skip every ninth bit."""
    used = 9 if width >= 9 else 8
    rows = [0] * 64
    for number in range(-(-bits.bit_length() // used)):
        row, place = divmod(number, 32)
        rows[row] |= (bits >> used * number & (1 << used) - 1) << place // 2 * 20 + place % 2 * 9
    return {f"p_INITVAL_{number:02X}": Const(row, 320) for number, row in enumerate(rows)}
