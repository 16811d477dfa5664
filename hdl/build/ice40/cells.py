"""The iCE40 UltraPlus's PLL, block RAM and single-port RAM. Amaranth supplies the I/O cells."""

from typing import ClassVar

from amaranth import Cat, ClockSignal, Const, Instance, Module, Mux, Signal
from amaranth.vendor import SiliconBluePlatform

from hdl.build.clocks import Limits, Pll
from hdl.build.platform import ChipPlatform
from hdl.build.ram_tiling import EBR, SPRAM, Block, Tiling, padded, tile, with_output_register
from hdl.ram import Ram

PLL_LIMITS = Limits(
    least_comparison_mhz=10, vco_mhz=(533, 1066), feedbacks=range(1, 129), outputs=(2, 4, 8, 16, 32, 64)
)
_FILTER_STEPS_MHZ = (0, 17, 26, 44, 66, 101)  # of the comparison rate, at which FILTER_RANGE goes up
_ROW_BITS, _ROWS = 16, 256  # of a block, whatever its shape
MIN_CLOCK_MHZ = 16  # the PLL's


class Ice40Platform(ChipPlatform, SiliconBluePlatform):
    project_files = (".pcf",)
    plain_pin: ClassVar = {"IO_STANDARD": "SB_LVCMOS"}
    pulled_up: ClassVar = {"PULLUP": 1}
    pll_takes_pin = True

    def get_pll(self, pll: Pll) -> Instance:
        dividers = pll.dividers(PLL_LIMITS)
        return Instance(
            "SB_PLL40_PAD",
            p_FEEDBACK_PATH="SIMPLE",
            p_DIVR=Const(dividers.reference - 1, 4),
            p_DIVF=Const(dividers.feedback - 1, 7),
            p_DIVQ=Const(dividers.output.bit_length() - 1, 3),
            p_FILTER_RANGE=Const(sum(pll.oscillator_mhz / dividers.reference >= at for at in _FILTER_STEPS_MHZ), 3),
            i_PACKAGEPIN=pll.oscillator,
            i_RESETB=Const(1, 1),
            i_BYPASS=Const(0, 1),
            o_PLLOUTGLOBAL=pll.clock,
            o_LOCK=pll.locked,
        )

    def get_ram(self, ram: Ram) -> Module:
        if len(ram.read) == 2:
            raise ValueError(f"an iCE40 has no true dual-port RAM, which {ram.name} needs")
        if ram.latency == 2:
            return with_output_register(ram)
        if len(ram.init):
            self.roms.add(ram, ram.depth)
        elif ram.single_port:
            return tile(ram, Tiling(16, SPRAM[16], -(-ram.width // 16), -(-ram.depth // SPRAM[16])), _spram)
        return tile(ram, Tiling.of(ram, EBR), _ebr)


def _spram(block: Block) -> Instance:
    write, (read,) = block.write, block.reads
    return Instance(
        "SB_SPRAM256KA",
        i_CLOCK=ClockSignal(),
        i_ADDRESS=padded(Mux(write.enable, write.address, read.address), 14),
        i_DATAIN=write.data,
        i_MASKWREN=Const(0b1111, 4),
        i_WREN=write.enable,
        i_CHIPSELECT=write.enable | read.enable,
        i_STANDBY=Const(0, 1),
        i_SLEEP=Const(0, 1),
        i_POWEROFF=Const(1, 1),  # active low
        o_DATAOUT=read.data,
    )


def _ebr(block: Block) -> Instance:
    """Narrow words are interleaved in the rows, and each of their bits has a pin in the middle of its group."""
    write, (read,) = block.write, block.reads
    group = _ROW_BITS // block.width
    pins = {bit * group + (group - 1) // 2: bit for bit in range(block.width)}
    bits = 0
    for address, word in enumerate(block.init):
        spread = sum((word >> bit & 1) << bit * group for bit in range(block.width))
        bits |= spread << address % _ROWS * _ROW_BITS + address // _ROWS
    return Instance(
        "SB_RAM40_4K",
        a_ledger=block.ram.name,
        p_READ_MODE=group.bit_length() - 1,
        p_WRITE_MODE=group.bit_length() - 1,
        **{f"p_INIT_{part:X}": Const(bits >> 256 * part & (1 << 256) - 1, 256) for part in range(16)},
        i_RCLK=ClockSignal(),
        i_RCLKE=read.enable,
        i_RE=Const(1, 1),
        i_RADDR=padded(read.address, 11),
        o_RDATA=Cat(read.data[pins[pin]] if pin in pins else Signal(name="unused") for pin in range(_ROW_BITS)),
        i_WCLK=ClockSignal(),
        i_WCLKE=write.enable,
        i_WE=Const(1, 1),
        i_WADDR=padded(write.address, 11),
        i_WDATA=Cat(write.data[pins[pin]] if pin in pins else Const(0, 1) for pin in range(_ROW_BITS)),
        i_MASK=Const(0, _ROW_BITS),
    )
