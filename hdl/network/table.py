"""The memory that holds programs, and the one pointer that reads instructions, headers, weights and biases from it."""

from collections.abc import Sequence

from amaranth import Cat, Const, Module, Mux, Signal, Value
from amaranth.lib import wiring
from amaranth.lib.wiring import In, Out

from ffp.engine import timing
from ffp.engine.formats import MAX_TABLE_BITS, Packing, instruction_words
from ffp.engine.sizes import NetworkSizes
from ffp.scratch import ScratchSizes
from hdl.network.ports import TABLE_CONTROL, instruction_layout, ring_port
from hdl.network.tokens import REWINDS, STEPS, Token
from hdl.pipeline import delay, register
from hdl.ports import TABLE_WRITE
from hdl.ram import Ram

_POINTER_LATENCY = 1  # from a token to its address
_STORED_LATENCY = timing.TABLE_LATENCY - 1  # from an address to `stored_word`; `word` and `instruction` follow that


class Table(wiring.Component):
    """Holds programs, and reads them in order. The pointer only moves on, or back to its bundle's first weight.

    In a core that streams, the memory is a ring buffer that holds only the part of a program near the pointer.

    Ports:
        write: stores a word. An address outside the table is ignored.
        ring: takes the place of `write` and `entry` in a core that streams. See `ring_port`.
        control: see `TABLE_CONTROL`.
        entry: the address of the job's first instruction.
        instruction: complete `timing.TABLE_LATENCY` clocks after the last clock of `control.fetch`.
        token: what to read on this clock.
        word: follows its token by `latency` clocks. For a step it is four weights, unpacked to bytes.
        next_word: `word` a clock early, for the lanes, which have their own copies of that register.
    """

    latency = _POINTER_LATENCY + timing.TABLE_LATENCY

    def __init__(self, sizes: NetworkSizes, scratch: ScratchSizes, image: Sequence[int]) -> None:
        self.sizes, self.scratch, self.image = sizes, scratch, image
        whole_programs = {"write": In(TABLE_WRITE), "entry": In(MAX_TABLE_BITS)}
        super().__init__(
            {
                **({"ring": In(ring_port(sizes))} if sizes.streams else whole_programs),
                "control": In(TABLE_CONTROL),
                "instruction": Out(instruction_layout(scratch)),
                "token": In(Token),
                "word": Out(32),
                "next_word": Out(32),
            }
        )

    def elaborate(self, platform: object) -> Module:
        m = Module()
        rams = self._ring(m) if self.sizes.streams else self._whole_table(m)
        pointer = Signal(range(rams[0].depth), reset_less=True)
        m.d.comb += [ram.read[0].address.eq(pointer) for ram in rams]
        high_half = delay(m, "wants_high_half", self._point(m, pointer), _POINTER_LATENCY + rams[0].latency)
        read = Cat(ram.read[0].data for ram in rams)
        stored = register(m, "stored_word", Cat(Mux(high_half, read[16:], read[:16]), read[16:]))

        instruction_bits = Signal(32 * instruction_words(self.sizes, self.scratch), reset_less=True)
        with m.If(delay(m, "fetch", self.control.fetch, _STORED_LATENCY)):
            m.d.sync += instruction_bits.eq(Cat(instruction_bits[32:], stored))
        m.d.comb += self.instruction.eq(instruction_bits)

        # These two flags are registers themselves, and must stand beside `stored_word`.
        is_step = delay(m, "is_step", self.token.matches(*STEPS), _POINTER_LATENCY + _STORED_LATENCY - 1)
        is_diagonal = register(m, "is_diagonal", is_step & (self.instruction.packing == Packing.DIAGONAL))
        is_nibbles = register(m, "is_nibbles", is_step & (self.instruction.packing == Packing.NIBBLES))
        from_nibbles = Cat(Cat(stored[at : at + 4], stored[at + 3].replicate(4)) for at in range(0, 16, 4))
        from_diagonal = Cat(stored[:8], Const(0, 16), stored[8:16])
        m.d.comb += self.next_word.eq(Mux(is_diagonal, from_diagonal, Mux(is_nibbles, from_nibbles, stored)))
        m.d.comb += self.word.eq(register(m, "unpacked_word", self.next_word))
        return m

    def _whole_table(self, m: Module) -> list[Ram]:
        m.submodules.ram = ram = Ram(32, self.sizes.table_words, name="network", init=self.image)
        inside = self.write.payload.address < self.sizes.table_words
        m.d.comb += [
            ram.write.address.eq(self.write.payload.address),
            ram.write.data.eq(self.write.payload.data),
            ram.write.enable.eq(self.write.valid & inside),
        ]
        return [ram]

    def _ring(self, m: Module) -> list[Ram]:
        """A memory for each half of the words, since they arrive a half at a time."""
        halves = [Ram(16, self.sizes.ring_words, name="network_ring") for _ in range(2)]
        for half, ram in enumerate(halves):
            m.submodules[f"half{half}"] = ram
            m.d.comb += [
                ram.write.address.eq(self.ring.address[1:]),
                ram.write.data.eq(self.ring.data),
                ram.write.enable.eq(self.ring.write & (self.ring.address[0] == half)),
            ]
        return halves

    def _point(self, m: Module, pointer: Signal) -> Signal:
        """Drives `pointer` a clock after the token. Gives, with the token, whether it wants that word's high half."""
        token, instruction, jump = self.token, self.instruction, self.control.jump
        half_words = register(m, "half_words", (instruction.packing != Packing.BYTES) & ~instruction.hold)
        wants_high_half = Signal(reset_less=True)
        stays = (token == Token.STEP) & (instruction.hold | half_words & ~wants_high_half)
        with m.If((token != Token.NONE) | jump):  # the sequencer may wait between the halves
            m.d.sync += wants_high_half.eq(stays & half_words)
        advance = register(m, "advance", (token != Token.NONE) & ~stays)
        rewind = register(m, "rewind", token.matches(*REWINDS))
        skips_biases = register(m, "skips_biases", token == Token.LAST_STEP_AND_SKIP)

        follows: Value = delay(m, "is_header", token == Token.HEADER, _POINTER_LATENCY + 1)
        if self.sizes.streams:  # what will not be read again may be overwritten, so a lone tile can be of any length
            follows |= register(m, "never_rewinds", jump | self.control.fetch | instruction.tiles[-1])
        first_weight = register(m, "first_weight", pointer, enable=follows)
        entry = 0 if self.sizes.streams else self.entry
        with m.If(jump | self.control.fetch | advance):
            m.d.sync += pointer.eq(Mux(jump | rewind, Mux(jump, entry, first_weight), pointer + Cat(1, skips_biases)))
        if self.sizes.streams:
            m.d.comb += [self.ring.pointer.eq(pointer), self.ring.oldest.eq(first_weight)]
        return wants_high_half
