"""The SDRAM controller: one read or write a clock while rows stay open."""

from amaranth import Array, Cat, Module, Mux, Signal, Value
from amaranth.lib import data, wiring
from amaranth.lib.wiring import In, Out

from ffp.errors import FfpError
from ffp.frame_store import ADDRESS_BITS
from ffp.sdram import ALL_BANKS, MODE_CLOCKS, POWER_UP_REFRESHES, Command, SdramSpec
from ffp.wire import CAPTURES, NOMINAL_CAPTURE
from hdl.memory.ports import MEMORY_SETUP, sdram_pins, tagged_port
from hdl.pipeline import delay, delay_line, register

_PIN_REGISTERS = 2  # one out, one in


def _ones(count: int) -> int:
    return (1 << max(count, 0)) - 1


def _countdown(m: Module, longest: int, name: str) -> Signal:
    """A row of ones that drains by one a clock, so that bit 0 says whether time is left with no comparison."""
    timer = Signal(max(longest, 1), name=name)
    m.d.sync += timer.eq(timer >> 1)
    return timer


class Controller(wiring.Component):
    """Serves requests in order, and keeps a row open in each bank. Addresses walk columns, then banks, then rows.

    A request passes two stages: `checked`, which knows whether its row is the one last used in its bank, and `head`,
    which is on the pins. Both move on every clock, unless the head needs other commands first.

    On a 32-bit chip a word is half of a column. A write masks the other half, and a read ignores it.

    Ports:
        port: Takes a request a clock while rows stay open. A row miss costs tRP + tRCD + 1 clocks. With no miss, a read
            is answered `latency` clocks after it is taken, at the nominal capture.
        pins: Each needs exactly one register between here and the chip.
        setup: See MEMORY_SETUP. Requests wait until `ready`.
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
        self.latency = 2 + chip.cas_latency + _PIN_REGISTERS + 1  # the two stages; then `read_word`
        super().__init__(
            {
                "port": In(tagged_port(clients)),
                "pins": Out(sdram_pins(chip)),
                "setup": In(MEMORY_SETUP),
            }
        )
        self._advance = Signal(name="advance")
        address_bits = min(ADDRESS_BITS, chip.words.bit_length() - 1)
        self._stage = data.StructLayout(
            {
                "half": chip.half_bits,
                "column": chip.column_bits,
                "bank": chip.bank_bits,
                "row": address_bits - chip.half_bits - chip.column_bits - chip.bank_bits,
                "beyond_chip": ADDRESS_BITS - address_bits,
                "write": 1,
                "data": 16,
                "client": range(clients),
            }
        )

    def elaborate(self, platform: object) -> Module:
        m = Module()
        checked, checked_valid, same_row = self._check_rows(m)
        head = Signal(self._stage, reset_less=True)
        head_valid = Signal()
        with m.If(self._advance):
            m.d.sync += [head.eq(checked), head_valid.eq(checked_valid)]
        issue = self._advance & head_valid
        read, write = issue & ~head.write, issue & head.write
        command, all_banks = self._sequence(m, checked, checked_valid, same_row, head, head_valid)

        pins, loading_mode = self.pins, ~self.setup.ready & ~all_banks
        address = Mux(command[0], head.row, head.column | all_banks << ALL_BANKS)  # an activate's WE# is high
        masks = [~self.setup.ready]
        if self.chip.half_bits:
            masks = [~self.setup.ready | write & (head.half != half) for half in range(2)]
        m.d.comb += [
            pins.cke.eq(1),
            Cat(pins.we_n, pins.cas_n, pins.ras_n).eq(command & ~Cat(write, issue, 0)),
            pins.ba.eq(Mux(self.setup.ready, head.bank, 0)),
            pins.a.eq(Mux(loading_mode, self.chip.mode, Mux(self._advance, head.column, address))),
            pins.dqm.eq(Cat(mask.replicate(2) for mask in masks)),
            pins.dq_out.eq(head.data.replicate(len(masks))),
            pins.dq_enable.eq(write),
        ]
        self._return_reads(m, read, head)
        return m

    def _check_rows(self, m: Module) -> tuple[data.View, Signal, Signal]:
        request = self.port.request
        incoming = data.View(self._stage, request.payload.as_value())
        checked = Signal(self._stage, reset_less=True)
        checked_valid = Signal()
        same_row = Signal(self.chip.banks, reset_less=True)  # set for the request's own bank alone
        m.d.comb += request.ready.eq(self._advance)
        with m.If(self._advance):
            m.d.sync += [checked.eq(incoming), checked_valid.eq(request.valid)]
            for bank in range(self.chip.banks):
                last_row = Signal.like(incoming.row, name=f"last_row{bank}", reset_less=True)
                m.d.sync += same_row[bank].eq((incoming.bank == bank) & (incoming.row == last_row))
                with m.If(request.valid & (incoming.bank == bank)):
                    m.d.sync += last_row.eq(incoming.row)
        return checked, checked_valid, same_row

    def _schedule(self, m: Module) -> tuple[Signal, Signal]:
        """Flags that rise when a refresh is due, and once when the mode must be set. One timer paces both."""
        timer = Signal(range(-1, self.refresh_period), name="refresh_timer", init=self.refresh_period - 2)
        tick = timer[-1]
        m.d.sync += timer.eq(Mux(tick, timer.init, timer - 1))

        idle_ticks = -(-self.clocks.power_up // self.refresh_period)
        ticks = Signal(range(idle_ticks + POWER_UP_REFRESHES + 1), name="power_up_ticks")
        powered = register(m, "powered", ticks >= idle_ticks - 1)
        refreshed = register(m, "refreshed", ticks == idle_ticks + POWER_UP_REFRESHES - 1)
        refresh_due = Signal()
        mode_due = Signal()
        with m.If(tick):
            m.d.sync += [refresh_due.eq(powered), mode_due.eq(refreshed)]
            with m.If(~self.setup.ready):
                m.d.sync += ticks.eq(ticks + 1)
        return refresh_due, mode_due

    def _sequence(
        self, m: Module, checked: data.View, checked_valid: Value, same_row: Value, head: data.View, head_valid: Value
    ) -> tuple[Signal, Signal]:
        """Stop the stages for whatever is not a row hit, and give the commands that it needs, one at a time."""
        clocks, advance = self.clocks, self._advance
        command = Signal(3, init=Command.NOP)  # any but a read or a write
        all_banks = Signal()
        open_banks = Signal(self.chip.banks, init=_ones(self.chip.banks))  # unknown at first, so they get closed
        head_open = Signal()  # the head's bank has a row open
        head_hit = Signal()  # and it is the head's row
        writing = Signal()  # the last request was a write, so another needs no bus turnaround
        closed = Signal()  # every bank is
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
            m.d.sync += self.setup.ready.eq(1)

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
        with m.Elif(~self.setup.ready):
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

    def _return_reads(self, m: Module, read: Value, head: data.View) -> None:
        """Each read's client and half travel beside it, and are picked off on the clock that `capture` chooses."""
        until_pins = self.chip.cas_latency + _PIN_REGISTERS - NOMINAL_CAPTURE  # at the earliest capture
        tag = delay(m, "read_tag", Cat(read, head.client, head.half), until_pins - 1, reset=True)
        candidates = Array(delay_line(m, "capture_tag", tag, CAPTURES - 1, reset=True))
        on_pins = register(m, "tag_on_pins", candidates[self.setup.capture], reset=True)
        client, half = on_pins[1 : 1 + len(head.client)], on_pins[1 + len(head.client) :]
        m.d.sync += self.port.answered.eq(on_pins[0] << client)
        word = self.pins.dq_in.word_select(half, 16) if self.chip.half_bits else self.pins.dq_in
        m.d.comb += self.port.word.eq(register(m, "read_word", word))
