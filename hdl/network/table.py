"""The memory that holds programs, and the one pointer that reads instructions, headers, weights and biases from it."""

from collections.abc import Sequence
from typing import Any

from amaranth import Cat, Const, Module, Mux, Signal
from amaranth.lib import wiring
from amaranth.lib.wiring import In, Out

from ffp.engine.formats import MAX_TABLE_BITS, Packing, instruction_record, instruction_words
from ffp.engine.sizes import NetworkSizes
from ffp.scratch import ScratchSizes
from hdl.network.tokens import REWINDS, STEPS, Token
from hdl.pipeline import delayed
from hdl.ports import TABLE_WRITE, layout_of
from hdl.ram import Ram

LATENCY = 5  # from `token` to `word`


class Table(wiring.Component):
    """`word` is a step's four weights, unpacked to bytes, or the plain word for any other token."""

    def __init__(self, sizes: NetworkSizes, scratch: ScratchSizes, image: Sequence[int]) -> None:
        self.sizes, self.scratch, self.image = sizes, scratch, image
        super().__init__(
            {
                "write": In(TABLE_WRITE),
                "entry": In(MAX_TABLE_BITS),
                "jump": In(1),
                "fetch": In(1),
                "token": In(Token),
                "instruction": Out(layout_of(instruction_record(scratch))),
                "next_word": Out(32),
                "word": Out(32),
            }
        )

    def elaborate(self, platform: Any) -> Module:
        m = Module()
        m.submodules.ram = ram = Ram(32, self.sizes.table_words, name="network", init=self.image)
        inside = self.write.payload.address < self.sizes.table_words
        m.d.comb += [
            ram.write.address.eq(self.write.payload.address),
            ram.write.data.eq(self.write.payload.data),
            ram.write.enable.eq(self.write.valid & inside),
        ]
        upper_half = self._point(m, ram.read[0].address)
        read = ram.read[0].data
        stored = delayed(m, Cat(Mux(delayed(m, upper_half, 2), read[16:], read[:16]), read[16:]))

        fields = Signal(32 * instruction_words(self.scratch), reset_less=True)
        with m.If(delayed(m, self.fetch, 3)):
            m.d.sync += fields.eq(Cat(fields[32:], stored))
        m.d.comb += self.instruction.eq(fields)

        step = delayed(m, self.token.matches(*STEPS), LATENCY - 2)
        diagonal, nibbles = (
            delayed(m, step & (self.instruction.packing == packing)) for packing in (Packing.DIAGONAL, Packing.NIBBLES)
        )
        widened = Cat(Cat(stored[at : at + 4], stored[at + 3].replicate(4)) for at in range(0, 16, 4))
        spread = Cat(stored[:8], Const(0, 16), stored[8:16])
        m.d.comb += self.next_word.eq(Mux(diagonal, spread, Mux(nibbles, widened, stored)))
        m.d.comb += self.word.eq(delayed(m, self.next_word))
        return m

    def _point(self, m: Module, address: Any) -> Signal:
        """Drives `address` a clock after the token, and says which half of that word the token wants."""
        token, instruction = self.token, self.instruction
        halves = delayed(m, (instruction.packing != Packing.BYTES) & ~instruction.hold)
        upper_next, advance = Signal(reset_less=True), Signal(reset_less=True)
        stays = (token == Token.STEP) & (instruction.hold | halves & ~upper_next)
        m.d.sync += [upper_next.eq(stays & halves), advance.eq((token != Token.NONE) & ~stays)]
        rewind = delayed(m, token.matches(*REWINDS))

        pointer, first_weight = (Signal.like(address, name=name, reset_less=True) for name in ("pointer", "first"))
        with m.If(delayed(m, token == Token.HEADER, 2)):
            m.d.sync += first_weight.eq(pointer)
        with m.If(self.jump | self.fetch | advance):
            m.d.sync += pointer.eq(Mux(self.jump | rewind, Mux(self.jump, self.entry, first_weight), pointer + 1))
        m.d.comb += address.eq(pointer)
        return delayed(m, upper_next)
