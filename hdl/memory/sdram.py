"""The SDRAM controller: one read or write a clock while rows stay open."""

from typing import Any

from amaranth import Array, Cat, Module, Mux, Signal, Value
from amaranth.lib import data, wiring
from amaranth.lib.wiring import In, Out

from ffp.errors import FfpError
from ffp.frame_store import ADDRESS_BITS
from ffp.sdram import ALL_BANKS, MODE_CLOCKS, POWER_UP_REFRESHES, Command, SdramSpec
from ffp.wire import CAPTURES, NOMINAL_CAPTURE
from hdl.memory.ports import sdram_pins, tagged_port
from hdl.pipeline import delayed, timeline

_PIN_REGISTERS = 2  # one out, one in


def _ones(count: int) -> int:
    return (1 << max(count, 0)) - 1


def _countdown(m: Module, longest: int, name: str) -> Signal:
    """A row of ones that drains by one a clock, so that bit 0 says whether time is left with no comparison."""
    timer = Signal(max(longest, 1), name=name)
    m.d.sync += timer.eq(timer >> 1)
    return timer


class Controller(wiring.Component):
    """Serves requests in order, with a row open in each bank. Addresses walk columns, then banks, then rows.

    A request passes two stages: `checked`, which knows whether its row is the one last used in its bank, and `head`,
    which is on the pins. Both move on every clock unless the head needs other commands first. A row miss costs
    tRP + tRCD + 1 clocks. `capture` picks the clock on which read data is taken; `ready` rises after power-up.
    """

    def __init__(self, chip: SdramSpec, clock_hz: int, clients: int = 1) -> None:
        self.chip, self.clocks = chip, chip.clocks(clock_hz)
        clocks = self.clocks
        # tRRD and tRC need no timers of their own once these two cover them.
        self.rcd, self.ras = max(clocks.rcd, clocks.rrd, 2), max(clocks.ras, clocks.rc - clocks.rp)
        longest_wait = max(self.ras, self.rcd, clocks.wr) + clocks.rp + 2
        self.refresh_period = clocks.refi - longest_wait
        if self.refresh_period < 2 * (longest_wait + clocks.rfc):
            raise FfpError(f"at {clock_hz / 1e6:g} MHz the SDRAM's refreshes would leave no time for work")
        super().__init__(
            {
                "port": In(tagged_port(clients)),
                "pins": Out(sdram_pins(chip)),
                "capture": In(range(CAPTURES), init=NOMINAL_CAPTURE),
                "ready": Out(1),
            }
        )
        self._advance = Signal(name="advance")
        self._stage = data.StructLayout(
            {
                "column": chip.column_bits,
                "bank": chip.bank_bits,
                "row": ADDRESS_BITS - chip.column_bits - chip.bank_bits,
                "write": 1,
                "data": 16,
                "client": range(clients),
            }
        )

    def elaborate(self, platform: Any) -> Module:
        m = Module()
        checked, checked_valid, same_row = self._check_rows(m)
        head, head_valid = Signal(self._stage, reset_less=True), Signal()
        with m.If(self._advance):
            m.d.sync += [head.eq(checked), head_valid.eq(checked_valid)]
        issue = self._advance & head_valid
        read, write = issue & ~head.write, issue & head.write
        command, all_banks = self._sequence(m, checked, checked_valid, same_row, head, head_valid)

        pins, loading_mode = self.pins, ~self.ready & ~all_banks
        address = Mux(command[0], head.row, head.column | all_banks << ALL_BANKS)  # an activate's WE# is high
        m.d.comb += [
            pins.cke.eq(1),
            Cat(pins.we_n, pins.cas_n, pins.ras_n).eq(command & ~Cat(write, issue, 0)),
            pins.ba.eq(Mux(self.ready, head.bank, 0)),
            pins.a.eq(Mux(loading_mode, self.chip.mode, Mux(self._advance, head.column, address))),
            pins.dqm.eq((~self.ready).replicate(2)),
            pins.dq_out.eq(head.data),
            pins.dq_enable.eq(write),
        ]
        self._return_reads(m, read, head.client)
        return m

    def _check_rows(self, m: Module) -> tuple[Any, Signal, Signal]:
        request = self.port.request
        incoming = data.View(self._stage, request.payload.as_value())
        checked, valid = Signal(self._stage, reset_less=True), Signal()
        same_row = Signal(self.chip.banks, reset_less=True)  # set for the request's own bank alone
        m.d.comb += request.ready.eq(self._advance)
        with m.If(self._advance):
            m.d.sync += [checked.eq(incoming), valid.eq(request.valid)]
            for bank in range(self.chip.banks):
                last_row = Signal.like(incoming.row, name=f"last_row{bank}", reset_less=True)
                m.d.sync += same_row[bank].eq((incoming.bank == bank) & (incoming.row == last_row))
                with m.If(request.valid & (incoming.bank == bank)):
                    m.d.sync += last_row.eq(incoming.row)
        return checked, valid, same_row

    def _schedule(self, m: Module) -> tuple[Signal, Signal]:
        """Flags that rise when a refresh is due, and once when the mode is. Power-up is paced by the same timer."""
        timer = Signal(range(-1, self.refresh_period), init=self.refresh_period - 2)
        tick = timer[-1]
        m.d.sync += timer.eq(Mux(tick, timer.init, timer - 1))

        idle_ticks = -(-self.clocks.power_up // self.refresh_period)
        ticks = Signal(range(idle_ticks + POWER_UP_REFRESHES + 1))
        powered = delayed(m, ticks >= idle_ticks - 1)
        refreshed = delayed(m, ticks == idle_ticks + POWER_UP_REFRESHES - 1)
        refresh_due, mode_due = Signal(), Signal()
        with m.If(tick):
            m.d.sync += [refresh_due.eq(powered), mode_due.eq(refreshed)]
            with m.If(~self.ready):
                m.d.sync += ticks.eq(ticks + 1)
        return refresh_due, mode_due

    def _sequence(
        self, m: Module, checked: Any, checked_valid: Value, same_row: Value, head: Any, head_valid: Value
    ) -> tuple[Signal, Signal]:
        """Stop the stages for whatever is not a row hit, and give the commands that it needs, one at a time."""
        clocks, advance = self.clocks, self._advance
        command, all_banks = Signal(3, init=Command.NOP), Signal()
        open_banks = Signal(self.chip.banks, init=_ones(self.chip.banks))  # unknown at first, so they get closed
        head_open, head_hit, writing, closed = Signal(), Signal(), Signal(), Signal()
        busy = _countdown(m, max(self.rcd, clocks.rp, clocks.rfc, MODE_CLOCKS) - 1, "busy")
        keep_open = _countdown(m, max(self.ras, clocks.wr) - 2, "keep_open")
        reading = _countdown(m, self.chip.cas_latency, "reading")  # the chip still has the data pins

        def give(given: Command, gap: int) -> None:
            m.d.sync += [command.eq(given), busy.eq(_ones(gap - 1))]

        m.d.sync += [command.eq(Command.NOP), all_banks.eq(0)]
        with m.If(command == Command.ACTIVATE):
            m.d.sync += keep_open.eq(keep_open >> 1 | _ones(self.ras - 2))
        with m.If(advance & head_valid):
            with m.If(head.write):
                m.d.sync += keep_open.eq(keep_open >> 1 | _ones(clocks.wr - 2))
            with m.Else():
                m.d.sync += reading.eq(-1)
        with m.If(command == Command.LOAD_MODE):
            m.d.sync += self.ready.eq(1)

        refresh_due, mode_due = self._schedule(m)
        with m.If(advance):
            hit = (same_row & open_banks).any()
            m.d.sync += [
                advance.eq(~refresh_due & (~checked_valid | (hit & (writing | ~checked.write)))),
                head_open.eq(open_banks.bit_select(checked.bank, 1)),
                head_hit.eq(hit),
            ]
            with m.If(checked_valid):
                m.d.sync += writing.eq(checked.write)
        with m.Elif(busy[0]):
            pass
        with m.Elif(refresh_due):
            with m.If(closed):
                give(Command.REFRESH, clocks.rfc)
                m.d.sync += refresh_due.eq(0)
            with m.Elif(~keep_open[0]):
                give(Command.PRECHARGE, clocks.rp)
                m.d.sync += [all_banks.eq(1), closed.eq(1), open_banks.eq(0), head_open.eq(0), head_hit.eq(0)]
        with m.Elif(~self.ready):
            with m.If(mode_due):
                give(Command.LOAD_MODE, MODE_CLOCKS)
        with m.Elif(~head_valid | head_hit):
            m.d.sync += advance.eq(~(head.write & reading[0]))
        with m.Elif(~head_open):
            give(Command.ACTIVATE, self.rcd)
            m.d.sync += [head_open.eq(1), head_hit.eq(1), closed.eq(0)]
        with m.Elif(~keep_open[0]):
            give(Command.PRECHARGE, clocks.rp)
            m.d.sync += head_open.eq(0)
        with m.If(command == Command.ACTIVATE):
            m.d.sync += open_banks.bit_select(head.bank, 1).eq(1)
        return command, all_banks

    def _return_reads(self, m: Module, read: Value, client: Value) -> None:
        tag = delayed(m, Cat(read, client), self.chip.cas_latency + _PIN_REGISTERS - NOMINAL_CAPTURE - 1, reset=True)
        due = delayed(m, Array(timeline(m, tag, CAPTURES - 1, reset=True))[self.capture], reset=True)
        m.d.sync += self.port.answered.eq(due[0] << due[1:])
        m.d.comb += self.port.word.eq(delayed(m, self.pins.dq_in))
