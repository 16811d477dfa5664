"""A model of an SPI flash that checks its data sheet's rules. Each simulator supplies only the storage."""

from collections.abc import Awaitable, Callable
from enum import IntEnum
from typing import Any

from amaranth import Cat, Module, Mux, Signal, Value
from amaranth.lib import wiring
from amaranth.lib.wiring import In, Out

from hdl.pipeline import delay
from sim.chips.timing import within

ADDRESS_BITS = 24
ERASED = 0xFF

# The simulator sets `byte` to the content at `address`, by the next clock.
STORAGE = wiring.Signature({"address": Out(ADDRESS_BITS), "byte": In(8, init=ERASED)})

# In nanoseconds. Boards of one name carry different chips, so each is the worse of Altera's EPCS and ST's M25P, which
# are the slowest of them.
_READ_PERIOD, _PERIOD, _HIGH_OR_LOW = 50, 40, 20
_SELECT_SETUP_AND_HOLD, _DESELECT = 10, 100
_DATA_SETUP_AND_HOLD, _OUTPUT_VALID = 5, 15
_WAKE = 30_000


class Command(IntEnum):
    """Those that every chip has, and that change none of its content."""

    READ = 0x03
    FAST_READ = 0x0B  # has a dummy byte after the address
    WAKE = 0xAB  # from deep power-down


class Rule(IntEnum):
    COMMAND = 1  # one that is not a Command, which may write or erase
    CLOCK_RATE = 2
    CLOCK_HIGH_OR_LOW = 3
    SELECT_SETUP = 4
    SELECT_HOLD = 5
    DESELECT_TIME = 6
    DATA_SETUP = 7
    DATA_HOLD = 8
    WAKE_TIME = 9


class FlashChip(wiring.Component):
    """The chip, in SPI mode 0 or 3, as seen on each edge of a clock of `clock_hz`.

    `asleep` starts it in deep power-down, where it ignores all but WAKE. A read goes on for as long as it is clocked.

    Ports:
        select_n, clock, data_in: From the FPGA.
        data_out: High while the chip does not drive it. After each fall of `clock` it is the opposite of the new bit,
            for as long as the data sheet allows that bit to take.
        storage: See STORAGE. `serve` gives one for Amaranth's simulator.
        violation: Keeps the first Rule that was broken, or 0.
    """

    def __init__(self, clock_hz: int, *, asleep: bool = False) -> None:
        self.clock_hz, self.asleep = clock_hz, asleep
        pins = {"select_n": In(1, init=1), "clock": In(1), "data_in": In(1), "data_out": Out(1, init=1)}
        super().__init__({**pins, "storage": Out(STORAGE), "violation": Out(range(len(Rule) + 1))})

    def serve(self, content: bytes | bytearray, start: int = 0) -> Callable[[Any], Awaitable[None]]:
        """A process for `Simulator.add_process` that puts `content` at the address `start`. The rest is erased."""

        async def process(ctx: Any) -> None:
            async for (address,) in ctx.changed(self.storage.address):
                ctx.set(self.storage.byte, content[address - start] if 0 <= address - start < len(content) else ERASED)

        return process

    def _within(self, m: Module, event: Value, nanoseconds: int) -> Value:
        return event | self._since(m, event, nanoseconds)

    def _since(self, m: Module, event: Value, nanoseconds: int) -> Value:
        return within(m, event, -(-nanoseconds * self.clock_hz // 10**9))

    def elaborate(self, platform: Any) -> Module:
        m = Module()
        selected = ~self.select_n
        was_selected, was_high = delay(m, "selected", selected), delay(m, "clock", self.clock)
        selects, deselects = selected & ~was_selected, was_selected & ~selected
        rises, falls = (edge & (selected | was_selected) for edge in (self.clock & ~was_high, was_high & ~self.clock))
        data_changes = self.data_in != delay(m, "data_in", self.data_in)

        header_bits = Signal(range(8 + ADDRESS_BITS + 8 + 1))  # taken so far
        command, asleep = Signal(8), Signal(init=self.asleep)
        has_command = header_bits >= 8
        reads = has_command & ~asleep & command.matches(Command.READ, Command.FAST_READ)
        header_done = header_bits == Mux(command == Command.FAST_READ, 8 + ADDRESS_BITS + 8, 8 + ADDRESS_BITS)
        with m.If(~selected):
            m.d.sync += header_bits.eq(0)
        with m.Elif(rises & ~header_done):
            m.d.sync += header_bits.eq(header_bits + 1)
            with m.If(~has_command):
                m.d.sync += command.eq(Cat(self.data_in, command))
            with m.Elif(header_bits < 8 + ADDRESS_BITS):
                m.d.sync += self.storage.address.eq(Cat(self.data_in, self.storage.address))
        wakes = deselects & has_command & (command == Command.WAKE)
        with m.If(wakes):
            m.d.sync += asleep.eq(0)
        self._send(m, selected & reads & header_done, falls)

        listens = ~header_done
        too_soon = Mux(
            has_command & (command == Command.READ), *(self._since(m, rises, it) for it in (_READ_PERIOD, _PERIOD))
        )
        broken = {
            Rule.COMMAND: has_command & ~command.matches(*Command),
            Rule.CLOCK_RATE: rises & too_soon,
            Rule.CLOCK_HIGH_OR_LOW: (rises | falls) & self._since(m, rises | falls, _HIGH_OR_LOW),
            Rule.SELECT_SETUP: rises & self._within(m, selects, _SELECT_SETUP_AND_HOLD),
            Rule.SELECT_HOLD: deselects & self._within(m, rises, _SELECT_SETUP_AND_HOLD),
            Rule.DESELECT_TIME: selects & self._since(m, deselects, _DESELECT),
            Rule.DATA_SETUP: rises & listens & self._within(m, data_changes, _DATA_SETUP_AND_HOLD),
            Rule.DATA_HOLD: data_changes & self._since(m, rises & listens, _DATA_SETUP_AND_HOLD),
            Rule.WAKE_TIME: selects & self._since(m, wakes, _WAKE),
        }
        with m.If(self.violation == 0):
            for rule, condition in reversed(broken.items()):
                with m.If(condition):
                    m.d.sync += self.violation.eq(rule)
        return m

    def _send(self, m: Module, sending: Value, falls: Value) -> None:
        """Each fall of the clock puts out the next bit, highest first."""
        bits_sent, held_bit = Signal(3), Signal(init=1)
        shifts, next_bit = sending & falls, self.storage.byte.bit_select(~bits_sent, 1)
        with m.If(~sending):
            m.d.sync += [bits_sent.eq(0), held_bit.eq(1)]
        with m.Elif(falls):
            m.d.sync += [bits_sent.eq(bits_sent + 1), held_bit.eq(next_bit)]
            with m.If(bits_sent == 7):
                m.d.sync += self.storage.address.eq(self.storage.address + 1)
        # A register takes `data_out` at the end of a clock, so a bit that settles within this clock is in time for it.
        unsettled_clocks = (_OUTPUT_VALID * self.clock_hz - 1) // 10**9
        unsettled = shifts | within(m, shifts, unsettled_clocks) if unsettled_clocks else 0
        m.d.comb += self.data_out.eq(~sending | Mux(shifts, next_bit, held_bit) ^ unsettled)
