"""The iCE40 UltraPlus's PLL, block RAM and single-port RAM. nextpnr adds the I/O cells."""

import itertools
from typing import NamedTuple

from amaranth import Cat, ClockSignal, Const, Instance, Module, Mux, Signal, Value
from amaranth.hdl import IOPort
from amaranth.lib import wiring

from ffp import rom
from hdl.build.chip import Clocks
from hdl.build.ram_tiling import EBR, SPRAM, Block, Tiling, tile
from hdl.pipeline import register
from hdl.ram import Ram
from hdl.rom_images import RomImages

_VCO_MHZ, _MIN_COMPARISON_MHZ, _MIN_OUTPUT_MHZ = (533, 1066), 10, 16
_FILTER_STEPS_MHZ = (0, 17, 26, 44, 66, 101)  # of the comparison rate, at which FILTER_RANGE goes up
_ROW_BITS, _ROWS = 16, 256  # of a block, whatever its shape


class Dividers(NamedTuple):
    """The VCO runs at the oscillator's rate x `feedback` / `reference`, and the output at that / 2**`halvings`."""

    reference: int
    feedback: int
    halvings: int


def pll_dividers(clocks: Clocks) -> Dividers:
    choices = []
    references = range(1, max(int(clocks.oscillator_mhz // _MIN_COMPARISON_MHZ), 1) + 1)
    for dividers in itertools.starmap(Dividers, itertools.product(references, range(1, 129), range(1, 7))):
        vco = clocks.oscillator_mhz * dividers.feedback / dividers.reference
        mhz = vco / 2**dividers.halvings
        if _VCO_MHZ[0] <= vco <= _VCO_MHZ[1] and mhz >= _MIN_OUTPUT_MHZ:
            choices.append((abs(mhz - clocks.mhz), dividers, mhz))
    _, dividers, nearest = min(choices)
    clocks.require_near(nearest)
    return dividers


class Ice40Platform:
    """Serves elaboration only: `flow` writes the project."""

    def __init__(self) -> None:
        self.roms = RomImages(".mem", rom.readmemh)

    def get_pad_pll(self, clocks: Clocks, pin: IOPort, system: Signal, locked: Signal) -> Instance:
        """This PLL takes the place of its pin's I/O cell."""
        dividers = pll_dividers(clocks)
        return Instance(
            "SB_PLL40_PAD",
            p_FEEDBACK_PATH="SIMPLE",
            p_DIVR=Const(dividers.reference - 1, 4),
            p_DIVF=Const(dividers.feedback - 1, 7),
            p_DIVQ=Const(dividers.halvings, 3),
            p_FILTER_RANGE=Const(sum(clocks.oscillator_mhz / dividers.reference >= at for at in _FILTER_STEPS_MHZ), 3),
            i_PACKAGEPIN=pin,
            i_RESETB=Const(1, 1),
            i_BYPASS=Const(0, 1),
            o_PLLOUTGLOBAL=system,
            o_LOCK=locked,
        )

    def get_ram(self, ram: Ram) -> Module:
        if len(ram.read) == 2:
            raise ValueError(f"an iCE40 has no true dual-port RAM, which {ram.name} needs")
        if ram.latency == 2:
            return _with_output_register(ram)
        if len(ram.init):
            self.roms.add(ram, ram.depth)
        elif ram.single_port:
            return tile(ram, Tiling(16, SPRAM[16], -(-ram.width // 16), -(-ram.depth // SPRAM[16])), _spram)
        return tile(ram, Tiling.of(ram, EBR), _ebr)


def _with_output_register(ram: Ram) -> Module:
    """These blocks have none of their own."""
    m = Module()
    m.submodules.blocks = blocks = Ram(
        ram.width, ram.depth, name=ram.name, latency=1, init=ram.init, single_port=ram.single_port
    )
    wiring.connect(m, wiring.flipped(ram.write), blocks.write)
    (read,), (inner,) = ram.read, blocks.read
    m.d.comb += [inner.address.eq(read.address), inner.enable.eq(read.enable)]
    m.d.comb += read.data.eq(register(m, "output_word", inner.data))
    return m


def _padded(value: Value, width: int) -> Value:
    return Cat(value, Const(0, width))[:width]


def _spram(block: Block) -> Instance:
    write, (read,) = block.write, block.reads
    return Instance(
        "SB_SPRAM256KA",
        i_CLOCK=ClockSignal(),
        i_ADDRESS=_padded(Mux(write.enable, write.address, read.address), 14),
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
        i_RADDR=_padded(read.address, 11),
        o_RDATA=Cat(read.data[pins[pin]] if pin in pins else Signal(name="unused") for pin in range(_ROW_BITS)),
        i_WCLK=ClockSignal(),
        i_WCLKE=write.enable,
        i_WE=Const(1, 1),
        i_WADDR=_padded(write.address, 11),
        i_WDATA=Cat(write.data[pins[pin]] if pin in pins else Const(0, 1) for pin in range(_ROW_BITS)),
        i_MASK=Const(0, _ROW_BITS),
    )
