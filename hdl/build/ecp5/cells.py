"""The ECP5's PLL and block RAM. Amaranth supplies the I/O cells.

Yosys would infer the RAM, but not with its output register, nor a shared port without logic around it.
"""

import itertools
import math
from collections.abc import Sequence
from typing import NamedTuple

from amaranth import Cat, ClockSignal, Const, Instance, Module, Signal, Value
from amaranth.hdl import ValueLike
from amaranth.vendor import LatticePlatform

from ffp import rom
from hdl.build.chip import Clocks
from hdl.build.ram_tiling import DP16KD, Block, Tiling, tile
from hdl.ram import Ram
from hdl.rom_images import RomImages

_VCO_MHZ, _MIN_COMPARISON_MHZ, _MAX_DIVIDER = (400, 800), 10, 128
_SPARE_BLOCKS = 0.25  # this chip is shorter of time than of RAM
_ADDRESS_PINS, _DATA_PINS = 14, 18


class Dividers(NamedTuple):
    """The VCO runs at the oscillator's rate x `feedback` / `reference`, and the outputs at that / `output`."""

    reference: int
    feedback: int
    output: int


def pll_dividers(clocks: Clocks) -> Dividers:
    choices = []
    references = range(1, max(int(clocks.oscillator_mhz // _MIN_COMPARISON_MHZ), 1) + 1)
    for reference, feedback in itertools.product(references, range(1, _MAX_DIVIDER + 1)):
        vco = clocks.oscillator_mhz * feedback / reference
        if _VCO_MHZ[0] <= vco <= _VCO_MHZ[1]:
            output = round(vco / clocks.mhz)
            error = round(abs(vco / output / clocks.mhz - 1), 9)
            choices.append(
                (error, reference, abs(vco - sum(_VCO_MHZ) / 2), vco / output, Dividers(reference, feedback, output))
            )
    *_, nearest, dividers = min(choices)
    clocks.require_near(nearest)
    return dividers


class Ecp5Platform(LatticePlatform):
    """Serves elaboration only: `flow` writes the project."""

    device, package, speed = "LFE5U", "", ""
    resources = connectors = ()

    def __init__(self) -> None:
        super().__init__()
        self.roms = RomImages(".mem", rom.readmemh)

    def get_pll(
        self, clocks: Clocks, oscillator: Value, system: Signal, sdram: Signal, camera: Signal, locked: Signal
    ) -> Instance:
        """CLKOP only closes the loop, which frees the other outputs from being multiples of the oscillator."""
        dividers, feedback = pll_dividers(clocks), Signal(name="pll_feedback")
        wanted = [
            ("CLKOP", feedback, dividers.feedback, 0.0),
            ("CLKOS", system, dividers.output, 0),
            ("CLKOS2", sdram, dividers.output, clocks.sdram_lag),
        ]
        if clocks.camera_mhz:
            vco_mhz = clocks.oscillator_mhz * dividers.feedback / dividers.reference
            wanted.append(("CLKOS3", camera, math.ceil(vco_mhz / clocks.camera_mhz), 0))
        outputs: dict[str, object] = {}
        for name, clock, divider, lag in wanted:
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
            i_CLKI=oscillator,
            i_CLKFB=feedback,
            o_LOCK=locked,
        )

    def get_ram(self, ram: Ram) -> Module:
        if len(ram.init):
            self.roms.add(ram, ram.depth)
        return tile(ram, Tiling.of(ram, DP16KD, _SPARE_BLOCKS), _dp16kd)


def _dp16kd(block: Block) -> Instance:
    """Port A writes, and reads if there are two readers. At 36 bits each direction takes both ports' data pins."""
    width, write, reads = block.width, block.write, block.reads
    unused_bits = _ADDRESS_PINS - (DP16KD[width].bit_length() - 1)
    byte_enables = (1 << width // 9) - 1 if width > 9 else 0  # on the address pins that wide words leave over

    def pins(prefix: str, value: ValueLike, count: int) -> dict[str, Value]:
        padded = Cat(value, Const(0, count))
        return {f"i_{prefix}{bit}": padded[bit] for bit in range(count)}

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
        **_initial_values(block.init, width),
        **settings,
        i_CEA=write.enable | reads[0].enable if len(reads) == 2 else write.enable,
        i_WEA=write.enable if len(reads) == 2 else Const(1, 1),
        i_CEB=reads[-1].enable,
        i_WEB=Const(0, 1),
        **pins("ADA", Cat(Const(byte_enables, unused_bits), write.address), _ADDRESS_PINS),
        **pins("ADB", Cat(Const(0, unused_bits), reads[-1].address), _ADDRESS_PINS),
        **pins("DIA", write.data[:_DATA_PINS], _DATA_PINS),
        **pins("DIB", Cat(write.data, Const(0, 36))[_DATA_PINS:], _DATA_PINS),
    )


def _initial_values(words: Sequence[int], width: int) -> dict[str, Const]:
    """The block is 2,048 bytes of nine bits, in pairs padded to 20. Words under nine bits skip every ninth bit."""
    bits = sum(word << width * address for address, word in enumerate(words))
    used = 9 if width >= 9 else 8
    rows = [0] * 64
    for number in range(-(-bits.bit_length() // used)):
        row, place = divmod(number, 32)
        rows[row] |= (bits >> used * number & (1 << used) - 1) << place // 2 * 20 + place % 2 * 9
    return {f"p_INITVAL_{number:02X}": Const(row, 320) for number, row in enumerate(rows)}
