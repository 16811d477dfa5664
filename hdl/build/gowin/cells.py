"""The GW2A's PLL, block RAM and serialiser. Amaranth supplies the other I/O cells."""

from collections.abc import Iterator
from typing import Any, ClassVar

from amaranth import Cat, ClockSignal, Const, Instance, Module, Signal, Value
from amaranth.lib import io
from amaranth.lib.cdc import FFSynchronizer
from amaranth.vendor import GowinPlatform

from boards.fpgas import Fpga
from ffp.errors import FfpError
from hdl.build.clocks import Limits, Pll
from hdl.build.platform import ChipPlatform
from hdl.build.ram_tiling import BLOCK_18K, Block, Tiling, padded, tile, with_output_register
from hdl.ram import Ram

PLL_LIMITS = Limits(
    least_comparison_mhz=3,
    vco_mhz=(500, 1250),
    feedbacks=range(1, 65),
    outputs=(2, 4, 8, 16, 32, 48, 64, 80, 96, 112, 128),
    output_in_loop=True,
)
_PHASE_STEPS = 16
# Both Gowin's tools and nextpnr know the pins of the SDRAM in a GW2AR's package by these names.
_SDRAM_NAMES = {"sdram_dq": "IO_sdram_dq", "sdram_a": "O_sdram_addr", "sdram_we_n": "O_sdram_wen_n"}


class Gw2aPlatform(ChipPlatform, GowinPlatform):
    part = family = ""
    project_files = (".cst", ".sdc", ".tcl")
    plain_pin: ClassVar = {"IO_TYPE": "LVCMOS33"}
    pulled_up: ClassVar = {"PULL_MODE": "UP"}

    def __init__(self, fpga: Fpga) -> None:
        self.part, self.family = fpga.part, f"{fpga.device}-18C"  # the revision on Sipeed's boards
        super().__init__(fpga, toolchain="Gowin")

    def port_name(self, port: str) -> str:
        in_package = self.device == "GW2AR" and port.startswith("sdram_")
        return _SDRAM_NAMES.get(port, f"O_{port}") if in_package else port

    def iter_port_constraints_bits(self) -> Iterator[tuple[str, str, Any]]:
        return (constraint for constraint in super().iter_port_constraints_bits() if constraint[1])

    def get_pll(self, pll: Pll) -> Module:
        """The slow clock is divided from the first output, so only some system clocks give a camera its full rate."""
        m, dividers = Module(), pll.dividers(PLL_LIMITS)
        settings: dict[str, object] = {}
        if pll.shifted is not None:
            settings["o_CLKOUTP"] = pll.shifted
        if pll.slow_ratio:
            m.submodules.divider = Instance(
                "CLKDIV",
                p_DIV_MODE=str(pll.slow_ratio),
                i_HCLKIN=pll.clock,
                i_RESETN=pll.locked,
                i_CALIB=Const(0, 1),
                o_CLKOUT=pll.slow,
            )
        elif pll.slow is not None:
            divider = pll.slow_divider(pll.mhz, 1)
            even = {"o_CLKOUTD": pll.slow, "p_DYN_SDIV_SEL": divider + divider % 2}
            settings |= {"o_CLKOUTD3": pll.slow} if divider == 3 else even
        idle = {"RESET": 1, "RESET_P": 1, "CLKFB": 1, "FBDSEL": 6, "IDSEL": 6, "ODSEL": 6}
        m.submodules.pll = Instance(
            "rPLL",
            p_DEVICE=self.family,
            p_FCLKIN=f"{pll.oscillator_mhz:g}",
            p_IDIV_SEL=dividers.reference - 1,
            p_FBDIV_SEL=dividers.feedback - 1,
            p_ODIV_SEL=dividers.output,
            p_DYN_DA_EN="false",
            p_PSDA_SEL=f"{round(pll.lag * _PHASE_STEPS) % _PHASE_STEPS:04b}",
            p_DUTYDA_SEL="1000",
            p_CLKFB_SEL="internal",
            **{f"i_{pin}": Const(0, width) for pin, width in (idle | {"PSDA": 4, "DUTYDA": 4, "FDLY": 4}).items()},
            **settings,
            i_CLKIN=pll.oscillator,
            o_CLKOUT=pll.clock,
            o_LOCK=pll.locked,
        )
        return m

    def get_ram(self, ram: Ram) -> Module:
        if ram.latency == 2:  # on this revision nextpnr would itself move the block's register into the logic
            return with_output_register(ram)
        if len(ram.init):
            self.roms.add(ram, ram.depth)
        return tile(ram, Tiling.of(ram, BLOCK_18K), _bsram)

    def get_dvi(self, symbols: list[Value], lanes: list[io.PortLike], running: Value) -> Module:
        m, port = Module(), lanes[0]
        if not isinstance(port, io.DifferentialPort):
            raise FfpError("a GW2A's DVI pins must be the differential pairs of the platform's hdmi resource")
        video_running = Signal()
        m.submodules.running = FFSynchronizer(running, video_running, o_domain="video")
        for lane, symbol in enumerate(symbols):
            serial = Signal(name=f"serial{lane}")
            m.submodules[f"serialiser{lane}"] = Instance(
                "OSER10",
                **{f"i_D{number}": bit for number, bit in enumerate(symbol)},
                i_PCLK=ClockSignal("video"),
                i_FCLK=ClockSignal("dvi"),
                i_RESET=~video_running,
                o_Q=serial,
            )
            m.submodules[f"pair{lane}"] = Instance("TLVDS_OBUF", i_I=serial, o_O=port.p[lane], o_OB=port.n[lane])
        return m


def _bsram(block: Block) -> Instance:
    """Port A writes. Words of nine bits and more need the X9 kind, which has a ninth bit in every byte."""
    write, reads, nines = block.write, block.reads, block.width >= 9
    byte = 9 if nines else 8
    row_bits, bits = 32 * byte, block.bits
    settings: dict[str, object] = {
        "a_ledger": block.ram.name,
        "p_RESET_MODE": "SYNC",
        **{f"p_INIT_RAM_{row:02X}": Const(bits >> row_bits * row & ~(-1 << row_bits), row_bits) for row in range(64)},
        "i_ADA": block.address_pins(write, byte_enables=True),
        "i_ADB": block.address_pins(reads[-1]),
        "i_CEA": block.first_port_enable,
        "i_CEB": reads[-1].enable,
    }
    for number, side in enumerate("AB"):
        settings |= {
            f"p_BIT_WIDTH_{number}": block.width,
            f"p_BLK_SEL_{number}": Const(0, 3),
            f"i_BLKSEL{side}": Const(0, 3),
            f"i_CLK{side}": ClockSignal(),
            f"i_RESET{side}": Const(0, 1),
        }

    def word(data: Value, pins: int) -> Value:
        return Cat(data, Signal(pins - len(data), name="unused"))

    if len(reads) == 1:
        data = {"i_DI": padded(write.data, 4 * byte), "o_DO": word(reads[0].data, 4 * byte)}
        return Instance("SDPX9B" if nines else "SDPB", p_READ_MODE=Const(0, 1), i_OCE=Const(1, 1), **data, **settings)
    for number, (side, read) in enumerate(zip("AB", reads, strict=True)):
        settings |= {
            f"p_READ_MODE{number}": Const(0, 1),
            f"p_WRITE_MODE{number}": Const(0, 2),  # the output keeps its word through a write
            f"i_OCE{side}": Const(1, 1),
            f"i_WRE{side}": Const(0, 1) if number else write.enable,
            f"i_DI{side}": padded(0 if number else write.data, 2 * byte),
            f"o_DO{side}": word(read.data, 2 * byte),
        }
    return Instance("DPX9B" if nines else "DPB", **settings)
