"""The Artix-7's PLL, block RAM and flash clock. Amaranth supplies the I/O cells."""

from typing import ClassVar

from amaranth import Cat, ClockSignal, Const, Instance, Module, Mux, Signal, Value
from amaranth.lib.cdc import FFSynchronizer
from amaranth.vendor import XilinxPlatform

from hdl.build.clocks import Limits, Pll
from hdl.build.platform import ChipPlatform
from hdl.build.ram_tiling import BLOCK_18K, Block, Tiling, padded, tile
from hdl.ram import Ram

PLL_LIMITS = Limits(least_comparison_mhz=19, vco_mhz=(800, 1600), feedbacks=range(2, 65), outputs=range(1, 129))
_LOST_CLOCKS = 3  # the first that a design sends the flash only switch the pin over from the configuration logic


class Artix7Platform(ChipPlatform, XilinxPlatform):
    project_files = (".xdc", ".tcl")
    plain_pin: ClassVar = {"IOSTANDARD": "LVCMOS33"}
    pulled_up: ClassVar = {"PULLUP": "TRUE"}
    sdram_pin: ClassVar = {"SLEW": "FAST"}

    def get_pll(self, pll: Pll) -> Module:
        """The oscillator comes through a global buffer, so that the PLL may lie in any clock region."""
        m, dividers = Module(), pll.dividers(PLL_LIMITS)
        source, feedback = Signal(), Signal()
        m.submodules.source = Instance("BUFG", i_I=pll.oscillator, o_O=source)
        outputs: dict[str, object] = {}
        for number, (clock, divider, lag) in enumerate(pll.outputs(dividers.vco_mhz, dividers.output)):
            unbuffered = Signal(name=f"{'video' if pll.for_video else 'system'}_pll_output{number}")
            m.submodules[f"buffer{number}"] = Instance("BUFG", i_I=unbuffered, o_O=clock)
            outputs |= {
                f"o_CLKOUT{number}": unbuffered,
                f"p_CLKOUT{number}_DIVIDE": divider,
                f"p_CLKOUT{number}_PHASE": 45 * round(8 * lag * divider) / divider,  # in eighths of the VCO's period
            }
        m.submodules.pll = Instance(
            "PLLE2_BASE",
            p_CLKIN1_PERIOD=round(1000 / pll.oscillator_mhz, 3),
            p_DIVCLK_DIVIDE=dividers.reference,
            p_CLKFBOUT_MULT=dividers.feedback,
            **outputs,
            i_CLKIN1=source,
            i_CLKFBIN=feedback,
            o_CLKFBOUT=feedback,
            i_RST=Const(0, 1),
            i_PWRDWN=Const(0, 1),
            o_LOCKED=pll.locked,
        )
        return m

    def get_ram(self, ram: Ram) -> Module:
        if len(ram.init):
            self.roms.add(ram, ram.depth)
        return tile(ram, Tiling.of(ram, BLOCK_18K), _ramb18)

    def get_flash_clock(self, clock: Value, ready: Signal) -> Module:
        m = Module()
        configured, started = Signal(), Signal()
        m.submodules.started = FFSynchronizer(configured, started, o_domain="pins")
        # The clocks that will be lost are sent first, at an eighth of the system's rate.
        time = Signal(4 + _LOST_CLOCKS.bit_length())
        m.d.comb += ready.eq(time[-1])
        m.d.pins += time.eq(time + (started & ~ready))
        levels = {"CLK": 0, "GSR": 0, "GTS": 0, "KEYCLEARB": 1, "PACK": 0, "USRCCLKTS": 0, "USRDONEO": 1}
        m.submodules.driver = Instance(
            "STARTUPE2",
            **{f"i_{pin}": Const(level, 1) for pin, level in levels.items()},
            i_USRDONETS=Const(1, 1),
            i_USRCCLKO=Mux(ready, clock, time[2]),
            o_EOS=configured,
        )
        return m


def _ramb18(block: Block) -> Instance:
    """Port A writes, and reads if there are two readers. At 36 bits it only reads, and B writes.

    A word of nine bits and more has its top bit of each byte on a parity pin, and in the INITP parameters.
    """
    width, write, reads = block.width, block.write, block.reads
    parity = [bit for bit in range(width) if bit % 9 == 8]
    plain = [bit for bit in range(width) if bit not in parity]

    def pins(word: Value, bits: list[int], count: int, side: int) -> Value:
        """The half for port A or B; only a 36-bit word has a second."""
        return Cat(word[bit] for bit in bits[side * count :][:count])

    def output(word: Value, bits: list[int], count: int, side: int) -> Value:
        used = pins(word, bits, count, side)
        return Cat(used, Signal(count - len(used), name="unused"))

    def contents(name: str, bits: list[int], rows: int) -> dict[str, Const]:
        text = "".join("01"[word >> bit & 1] for word in block.init for bit in bits)
        return {f"p_{name}_{row:02X}": Const(int("0" + text[256 * row :][:256][::-1], 2), 256) for row in range(rows)}

    wide, shared = width == 36, len(reads) == 2
    port_a, port_b = (reads[0], write) if wide else (write, reads[-1])
    settings: dict[str, object] = {}
    for number, side in enumerate("AB"):
        half = number if wide else 0
        settings |= {
            f"i_DI{side}DI": padded(pins(write.data, plain, 16, half), 16),
            f"i_DIP{side}DIP": padded(pins(write.data, parity, 2, half), 2),
            f"p_DO{side}_REG": block.ram.latency - 1,
            f"p_WRITE_MODE_{side}": "READ_FIRST",  # the mode in which a read of the word being written harms nothing
        }
        if wide or shared or number:
            word = reads[min(number, len(reads) - 1)].data
            settings |= {
                f"o_DO{side}DO": output(word, plain, 16, half),
                f"o_DOP{side}DOP": output(word, parity, 2, half),
            }
    return Instance(
        "RAMB18E1",
        a_ledger=block.ram.name,
        p_RAM_MODE="SDP" if wide else "TDP",
        p_READ_WIDTH_A=width * (wide or shared),
        p_READ_WIDTH_B=width * (not wide),
        p_WRITE_WIDTH_A=width * (not wide),
        p_WRITE_WIDTH_B=width * wide,
        **(contents("INIT", plain, 64) | contents("INITP", parity, 8) if len(block.init) else {}),
        **settings,
        i_CLKARDCLK=ClockSignal(),
        i_CLKBWRCLK=ClockSignal(),
        i_ADDRARDADDR=block.address_pins(port_a),
        i_ADDRBWRADDR=block.address_pins(port_b),
        i_ENARDEN=port_a.enable if wide else block.first_port_enable,
        i_ENBWREN=port_b.enable,
        i_WEA=Const(0, 2) if wide else write.enable.replicate(2),
        i_WEBWE=write.enable.replicate(4) if wide else Const(0, 4),
        **{f"i_{pin}": Const(1, 1) for pin in ("REGCEAREGCE", "REGCEB")},
        **{f"i_{pin}": Const(0, 1) for pin in ("RSTRAMARSTRAM", "RSTRAMB", "RSTREGARSTREG", "RSTREGB")},
    )
