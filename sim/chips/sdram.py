"""A model of an SDRAM chip that checks its data sheet's rules. Each simulator supplies only the storage."""

from enum import IntEnum
from typing import Any

from amaranth import Array, Cat, Module, Mux, Signal, Value
from amaranth.lib import wiring
from amaranth.lib.wiring import In, Out

from ffp.frame_store import ADDRESS_BITS
from ffp.sdram import ALL_BANKS, MODE_CLOCKS, POWER_UP_REFRESHES, Command, SdramSpec
from hdl.memory.ports import sdram_pins
from hdl.pipeline import delay
from sim.chips.timing import within

# Storage has 16-bit words, and starts as garbage. On a clock with `read`, the simulator sets `read_data` for the next
# clock: the word at `address`, and above it the odd word of that pair.
STORAGE = wiring.Signature(
    {"address": Out(ADDRESS_BITS), "read": Out(1), "write": Out(1), "write_data": Out(16), "read_data": In(32)}
)

_READ_MASK_CLOCKS = 2  # from DQM to the read data that it turns off


class Rule(IntEnum):
    POWER_UP_WAIT = 1
    POWER_UP_SEQUENCE = 2  # precharge all, the refreshes, the mode; only then a row
    MODE = 3  # this model has only the mode that the spec gives
    UNSUPPORTED = 4  # power-down, burst stop, auto-precharge, masked reads, and writes of other than 16 bits
    BANK_OPEN = 5
    BANK_CLOSED = 6
    T_RCD = 7
    T_RP = 8
    T_RC = 9
    T_RFC = 10
    T_RAS = 11
    T_RRD = 12
    T_WR = 13
    T_MRD = 14
    T_REFI = 15  # stricter than the chip, which allows catching up; it also bounds how long a row stays open
    BUS_CONFLICT = 16  # includes driving on the clock after the chip did
    WRITE_UNDRIVEN = 17


class SdramChip(wiring.Component):
    """`violation` keeps the first Rule that was broken, or 0."""

    def __init__(self, chip: SdramSpec, clock_hz: int) -> None:
        self.chip, self.clocks = chip, chip.clocks(clock_hz)
        super().__init__({"pins": In(sdram_pins(chip)), "storage": Out(STORAGE), "violation": Out(5)})

    def elaborate(self, platform: Any) -> Module:
        m = Module()
        pins, command = self.pins, Signal(3)
        m.d.comb += command.eq(Mux(pins.cke & ~pins.cs_n, Cat(pins.we_n, pins.cas_n, pins.ras_n), Command.NOP))
        given = {kind: command == kind for kind in Command}
        broken = [*self._power_up(m, given), *self._banks(m, given), *self._data(m, given)]
        with m.If(self.violation == 0):
            for rule, condition in sorted(broken, key=lambda item: -item[0]):
                with m.If(condition):
                    m.d.sync += self.violation.eq(rule)
        return m

    def _power_up(self, m: Module, given: dict[Command, Value]) -> list[tuple[Rule, Value]]:
        pins, clocks, active = self.pins, self.clocks, ~given[Command.NOP]
        waited, refreshes = Signal(range(clocks.power_up + 1)), Signal(range(POWER_UP_REFRESHES + 1))
        precharged, mode_set = Signal(), Signal()
        awake, refreshed = waited == clocks.power_up, refreshes == POWER_UP_REFRESHES
        with m.If(~awake):
            m.d.sync += waited.eq(Mux(pins.cke, waited + 1, 0))
        with m.If(given[Command.PRECHARGE] & pins.a[ALL_BANKS]):
            m.d.sync += precharged.eq(1)
        with m.If(given[Command.REFRESH] & ~refreshed):
            m.d.sync += refreshes.eq(refreshes + 1)
        with m.If(given[Command.LOAD_MODE]):
            m.d.sync += mode_set.eq(1)
        early = given[Command.REFRESH] & ~precharged | given[Command.LOAD_MODE] & ~refreshed
        return [
            (Rule.POWER_UP_WAIT, active & ~awake),
            (Rule.POWER_UP_SEQUENCE, early | given[Command.ACTIVATE] & ~mode_set),
            (Rule.MODE, given[Command.LOAD_MODE] & (Cat(pins.a, pins.ba) != self.chip.mode)),
            (Rule.UNSUPPORTED, awake & ~pins.cke | given[Command.BURST_STOP]),
            (Rule.T_MRD, active & within(m, given[Command.LOAD_MODE], MODE_CLOCKS)),
            (Rule.T_RFC, active & within(m, given[Command.REFRESH], clocks.rfc)),
            (Rule.T_REFI, mode_set & ~given[Command.REFRESH] & ~within(m, given[Command.REFRESH], clocks.refi)),
        ]

    def _banks(self, m: Module, given: dict[Command, Value]) -> list[tuple[Rule, Value]]:
        pins, clocks = self.pins, self.clocks
        needs_all_idle = given[Command.REFRESH] | given[Command.LOAD_MODE]
        broken = [(Rule.T_RRD, given[Command.ACTIVATE] & within(m, given[Command.ACTIVATE], clocks.rrd))]
        for bank in range(self.chip.banks):
            named, is_open = pins.ba == bank, Signal(name=f"open{bank}")
            activate, write = given[Command.ACTIVATE] & named, given[Command.WRITE] & named
            access = write | given[Command.READ] & named
            precharge = given[Command.PRECHARGE] & (named | pins.a[ALL_BANKS])
            m.d.sync += is_open.eq(activate | is_open & ~precharge)
            needs_idle = activate | needs_all_idle
            broken += [
                (Rule.BANK_OPEN, needs_idle & is_open),
                (Rule.BANK_CLOSED, access & ~is_open),
                (Rule.T_RCD, access & within(m, activate, clocks.rcd)),
                (Rule.T_RP, needs_idle & within(m, precharge, clocks.rp)),
                (Rule.T_RC, needs_idle & within(m, activate, clocks.rc)),
                (Rule.T_RAS, precharge & within(m, activate, clocks.ras)),
                (Rule.T_WR, precharge & within(m, write, clocks.wr)),
            ]
        return broken

    def _data(self, m: Module, given: dict[Command, Value]) -> list[tuple[Rule, Value]]:
        pins, storage, latency = self.pins, self.storage, self.chip.cas_latency
        rows = Array(Signal.like(pins.a, name=f"row{bank}") for bank in range(self.chip.banks))
        with m.If(given[Command.ACTIVATE]):
            m.d.sync += rows[pins.ba].eq(pins.a)
        driving = delay(m, "read", storage.read, latency)
        word = delay(m, "read_data", storage.read_data[: self.chip.data_bits], latency - 1)
        half = (given[Command.WRITE] & pins.dqm[0])[: self.chip.half_bits]
        whole_word = pins.dqm == (Mux(half, 0b0011, 0b1100) if self.chip.half_bits else 0)
        masked = delay(m, "masked", pins.dqm.any(), _READ_MASK_CLOCKS)
        m.d.comb += [
            storage.address.eq(Cat(half, pins.a[: self.chip.column_bits], pins.ba, rows[pins.ba])),
            storage.read.eq(given[Command.READ]),
            storage.write.eq(given[Command.WRITE]),
            storage.write_data.eq(pins.dq_out.word_select(half, 16)),
            pins.dq_in.eq(Mux(driving, word, word ^ 0x96E1A5C3)),  # a floating bus must not hold the right word
        ]
        read_pending = within(m, storage.read, latency + 2)
        return [
            (Rule.UNSUPPORTED, (storage.read | storage.write) & pins.a[ALL_BANKS]),
            (Rule.UNSUPPORTED, storage.write & ~whole_word | driving & masked),
            (Rule.BUS_CONFLICT, pins.dq_enable & read_pending),
            (Rule.WRITE_UNDRIVEN, storage.write & ~pins.dq_enable),
        ]


class WithSdram(wiring.Component):
    """`design` wired to a chip through the registers of the I/O cells. Its other ports pass through.

    `lateness` adds clocks to the read data, as a board's delays and clock phase may.
    """

    def __init__(self, design: Any, chip: SdramSpec, clock_hz: int, *, pins: str = "sdram", lateness: int = 0) -> None:
        self.design, self.pins, self.lateness = design, getattr(design, pins), lateness
        self.chip = SdramChip(chip, clock_hz)
        super().__init__({"storage": Out(STORAGE), "violation": Out(5)})
        others = {name: member for name, member in design.signature.members.items() if name != pins}
        self._signature = wiring.Signature({**others, **super().signature.members})
        for name in others:
            setattr(self, name, getattr(design, name))

    @property
    def signature(self) -> wiring.Signature:
        return self._signature

    def elaborate(self, platform: Any) -> Module:
        m = Module()
        m.submodules.design, m.submodules.chip = self.design, self.chip
        for name in self.chip.pins.signature.members:
            ours, chips = getattr(self.pins, name), getattr(self.chip.pins, name)
            if name == "dq_in":
                m.d.comb += ours.eq(delay(m, name, chips, 1 + self.lateness))
            else:
                m.d.comb += chips.eq(delay(m, name, ours))
        wiring.connect(m, self.chip.storage, wiring.flipped(self.storage))
        m.d.comb += self.violation.eq(self.chip.violation)
        return m


class Storage(dict[int, int]):
    """The chip's words, for the simulators that run Python."""

    def __missing__(self, address: int) -> int:
        return (address + 1) * 0x9E3779B1 >> 16 & 0xFFFF

    def access(self, address: int, write: int, word: int) -> int:
        """The next `read_data`."""
        if write:
            self[address] = word
        return self[address] | self[address | 1] << 16
