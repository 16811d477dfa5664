"""How a `Ram` is laid over a chip's RAM blocks."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

from amaranth import Array, Cat, Const, Instance, Module, Signal, Value
from amaranth.hdl import ValueLike

from hdl.pipeline import delay, register
from hdl.ram import Ram

# Width: depth. The widest shape of each takes both ports' wires, so it has only one read port.
M9K = {1: 8192, 2: 4096, 4: 2048, 9: 1024, 18: 512, 36: 256}
BLOCK_18K = {1: 16384, 2: 8192, 4: 4096, 9: 2048, 18: 1024, 36: 512}  # of the ECP5, the GW2A and the Artix-7
# The iCE40's have one read port in every shape.
EBR = {2: 2048, 4: 1024, 8: 512, 16: 256}
SPRAM = {16: 16384}

_ADDRESS_PINS = 14
_MOST_SPARE_BLOCKS = 4  # for one memory, so that a model's ROM still fits a small part


@dataclass(frozen=True)
class Tiling:
    """`columns` blocks of `width` x `depth` side by side make a word, and `rows` of those make the depth."""

    width: int
    depth: int
    columns: int
    rows: int

    @classmethod
    def of(cls, ram: Ram, shapes: dict[int, int], spare: float = 0) -> "Tiling":
        """Rows cost a multiplexer, so spend up to a share `spare` more than the fewest blocks to have fewer rows."""
        tilings = [
            cls(width, depth, -(-ram.width // width), -(-ram.depth // depth))
            for width, depth in shapes.items()
            if len(ram.read) == 1 or width < max(shapes)
        ]
        fewest = min(tiling.blocks for tiling in tilings)
        limit = fewest + min(spare * fewest, _MOST_SPARE_BLOCKS)
        affordable = [tiling for tiling in tilings if tiling.blocks <= limit]
        return min(affordable, key=lambda tiling: (tiling.rows, tiling.blocks))

    @property
    def blocks(self) -> int:
        return self.columns * self.rows


@dataclass(frozen=True)
class BlockPort:
    address: Value
    enable: Value
    data: Value


@dataclass(frozen=True)
class Block:
    """One block's share of a `Ram`. With two `reads`, `write` has the address of the first."""

    ram: Ram
    width: int
    init: Sequence[int]
    write: BlockPort
    reads: Sequence[BlockPort]

    @property
    def bits(self) -> int:
        """All of `init`, the first word lowest."""
        return int("".join(f"{word:0{self.width}b}" for word in reversed(self.init)) or "0", 2)

    @property
    def first_port_enable(self) -> Value:
        return self.write.enable | self.reads[0].enable if len(self.reads) == 2 else self.write.enable

    def address_pins(self, port: BlockPort, *, byte_enables: bool = False) -> Value:
        """The 14 of an 18-kbit block. They count bits, and a wide word's lowest may carry its bytes' enables."""
        spare = _ADDRESS_PINS - (BLOCK_18K[self.width].bit_length() - 1)
        enables = (1 << self.width // 9) - 1 if byte_enables and self.width > 9 else 0
        return padded(Cat(Const(enables, spare), port.address), _ADDRESS_PINS)


def padded(value: ValueLike, width: int) -> Value:
    return Cat(value, Const(0, width))[:width]


def with_output_register(ram: Ram) -> Module:
    """A `ram` of latency 2, for blocks with no output register that can be used."""
    m = Module()
    m.submodules.blocks = blocks = Ram(
        ram.width,
        ram.depth,
        name=ram.name,
        read_ports=len(ram.read),
        latency=1,
        init=ram.init,
        single_port=ram.single_port,
    )
    m.d.comb += [getattr(blocks.write, name).eq(getattr(ram.write, name)) for name in ram.write.signature.members]
    for number, (read, inner) in enumerate(zip(ram.read, blocks.read, strict=True)):
        m.d.comb += [inner.address.eq(read.address), inner.enable.eq(read.enable)]
        m.d.comb += read.data.eq(register(m, f"output_word{number}", inner.data))
    return m


def tile(ram: Ram, tiling: Tiling, primitive: Callable[[Block], Instance]) -> Module:
    """`ram` built from one `primitive` for each block."""
    m = Module()
    low = tiling.depth.bit_length() - 1
    write_address = ram.read[0].address if len(ram.read) == 2 else ram.write.address
    write_data = Signal(tiling.width * tiling.columns)
    m.d.comb += write_data.eq(ram.write.data)
    words = [
        [Signal.like(write_data, name=f"port{number}_row{row}_word") for row in range(tiling.rows)]
        for number in range(len(ram.read))
    ]

    for row in range(tiling.rows):
        write_enable = ram.write.enable & (write_address[low:] == row) if tiling.rows > 1 else ram.write.enable
        init = ram.init[row * tiling.depth : (row + 1) * tiling.depth]
        for column in range(tiling.columns):
            bits = slice(column * tiling.width, (column + 1) * tiling.width)
            block = Block(
                ram=ram,
                width=tiling.width,
                init=[int(word) >> bits.start & (1 << tiling.width) - 1 for word in init],
                write=BlockPort(write_address[:low], write_enable, write_data[bits]),
                reads=[
                    BlockPort(port.address[:low], port.enable, rows[row][bits])
                    for port, rows in zip(ram.read, words, strict=True)
                ],
            )
            m.submodules[f"block{row}_{column}"] = primitive(block)

    for number, (port, rows) in enumerate(zip(ram.read, words, strict=True)):
        if tiling.rows == 1:
            m.d.comb += port.data.eq(rows[0])
        else:
            name = f"port{number}_row"
            row_read = register(m, name, port.address[low:], enable=port.enable)
            m.d.comb += port.data.eq(Array(rows)[delay(m, name, row_read, ram.latency - 1)])
    return m
