"""Plays the cascade's current stage over and over, once for each batch of windows."""

from amaranth import Cat, Module, Mux, Signal, Value, signed
from amaranth.lib import stream, wiring
from amaranth.lib.wiring import In, Out

from ffp.haar import program
from ffp.haar.cascade import SCORE_BITS
from ffp.haar.sizes import HaarSizes
from hdl.haar.layouts import ENTRY, STAGE_CONTROL
from hdl.haar.ring import SPARE_ENTRIES, EntryRing
from hdl.pipeline import Skid, delay, register
from hdl.ports import MEMORY_PORT, layout_of

_HEADER = layout_of(program.STAGE)


class StagePlayer(wiring.Component):
    """Streams the current stage's entries from the ring, and starts again after the last.

    The ring keeps the current stage and fetches those after it. A stage that is too long for the ring is fetched anew
    for each play. During the first stage little is fetched ahead, which leaves the SDRAM to the scaler.

    memory: reads the cascade.
    run: while this is low the player rests at the first stage.
    control: says which stage is the current one.
    flush: high when the stage changes, which drops the entries that were not yet taken.
    entries: one a clock once they are in the ring, without the stage's header.
    bias: from the stage's header. It is set before the stage's first entry is offered.
    idle: no read is in flight, which a job must wait for after `run` falls.
    """

    def __init__(self, sizes: HaarSizes) -> None:
        self.ring, self.skid = EntryRing(sizes.cached_entries), Skid(ENTRY)
        self._cursor = Signal.like(self.ring.fetch.keep, name="cursor", reset_less=True)  # the next entry to read
        self._wants_header = Signal(name="wants_header")  # that entry is the stage's header
        self._wants_body = Signal(name="wants_body")  # it is one of the others
        self._at_last_entry = Signal(name="at_last_entry")
        self._replaying = Signal(name="replaying")  # the stage has been read whole before
        self._header_ready = Signal(name="header_ready")  # the word at the skid buffer's input is the header
        super().__init__(
            {
                "memory": Out(MEMORY_PORT),
                "run": In(1),
                "control": In(STAGE_CONTROL),
                "flush": Out(1),
                "entries": Out(stream.Signature(ENTRY)),
                "bias": Out(signed(SCORE_BITS)),
                "idle": Out(1),
            }
        )

    def elaborate(self, platform: object) -> Module:
        m = Module()
        m.submodules.ring, m.submodules.skid = self.ring, self.skid
        wiring.connect(m, self.ring.memory, wiring.flipped(self.memory))
        wiring.connect(m, self.skid.output, wiring.flipped(self.entries))
        m.d.comb += self.flush.eq(self.control.advance | self.control.rewind | ~self.run)
        m.d.comb += self.skid.clear.eq(self.flush)

        unread = Signal(range(self.ring.depth + 1))  # entries that have arrived and were never read
        any_unread = Signal()
        reading = self.skid.input.ready & (self._wants_body | self._wants_header) & (self._replaying | any_unread)
        self._read_ring(m, reading)
        self._count_unread(m, unread, any_unread, reading & ~self._replaying)
        far_enough_ahead = register(m, "far_enough_ahead", ~self.control.past_first & (unread >= self.ring.depth // 8))
        self._follow_stage(m, reading, far_enough_ahead)
        return m

    def _read_ring(self, m: Module, reading: Value) -> None:
        """The RAM's output and one register after it move as one, whenever the skid buffer has room."""
        ring, output, moving = self.ring, self.skid.input, self.skid.input.ready
        body_in_ram = Signal()
        header_in_ram = Signal()
        with m.If(self.flush):
            m.d.sync += Cat(body_in_ram, header_in_ram, output.valid, self._header_ready).eq(0)
        with m.Elif(moving):
            m.d.sync += [
                body_in_ram.eq(reading & self._wants_body),
                header_in_ram.eq(reading & self._wants_header),
                output.valid.eq(body_in_ram),
                self._header_ready.eq(header_in_ram),
            ]
        m.d.comb += [
            ring.read.enable.eq(moving),
            ring.read.address.eq(self._cursor),
            output.payload.word.eq(register(m, "entry_word", ring.read.word, enable=moving)),
            output.payload.ends_stage.eq(delay(m, "at_last_entry", self._at_last_entry, 2, enable=moving)),
        ]

    def _count_unread(self, m: Module, unread: Signal, any_unread: Signal, first_reading: Value) -> None:
        fetch = self.ring.fetch
        with m.If(fetch.seek):
            m.d.sync += [unread.eq(0), any_unread.eq(0)]
        with m.Elif(fetch.arrived & ~first_reading):
            m.d.sync += [unread.eq(unread + 1), any_unread.eq(1)]
        with m.Elif(first_reading & ~fetch.arrived):
            m.d.sync += [unread.eq(unread - 1), any_unread.eq(unread != 1)]

    def _follow_stage(self, m: Module, reading: Value, far_enough_ahead: Value) -> None:
        """Moves the cursor through the header and then round the body. `fetch.first` is the header's index."""
        fetch, cursor, changing_stage = self.ring.fetch, self._cursor, self.flush
        header = _HEADER(self.skid.input.payload.word)
        length = Signal.like(header.entries, reset_less=True)
        entries_left = Signal.like(header.entries, reset_less=True)
        too_long = Signal()  # for the ring to keep
        next_header = register(m, "next_header", fetch.first + length + 1, shape=len(fetch.first))
        m.d.sync += fetch.keep.eq(Mux(too_long, cursor, fetch.first))
        with m.If(reading):
            m.d.sync += [
                cursor.eq(cursor + 1),
                entries_left.eq(entries_left - 1),
                self._at_last_entry.eq(entries_left == 2),
                self._wants_header.eq(0),
            ]

        def obey_control() -> None:
            """Overrides any state's own choice. After a stage that the ring kept whole, the next is on its way."""
            with m.If(self.control.advance & self._replaying & ~too_long):
                m.next = "START_HEADER"
            with m.Elif(changing_stage):
                m.next = "DRAIN"

        with m.FSM() as fsm:
            with m.State("DRAIN"):
                with m.If(fetch.idle):
                    m.next = "SEEK"
                obey_control()
            with m.State("SEEK"):
                m.d.sync += [too_long.eq(0), self._replaying.eq(0)]
                m.next = "START_HEADER"
                obey_control()
            with m.State("START_HEADER"):
                m.d.sync += [cursor.eq(fetch.first), self._wants_header.eq(1), self._replaying.eq(0)]
                m.next = "HEADER"
                obey_control()
            with m.State("HEADER"):
                with m.If(self._header_ready):
                    # No real stage is shorter than two entries, and one that was would play twice for a launch.
                    m.d.sync += [self.bias.eq(header.bias), length.eq(header.entries | (header.entries[1:] == 0) << 1)]
                    m.next = "START_BODY"
                obey_control()
            with m.State("START_BODY"):
                m.d.sync += [cursor.eq(fetch.first + 1), entries_left.eq(length), self._at_last_entry.eq(0)]
                m.d.sync += [self._wants_body.eq(1), too_long.eq(length > self.ring.depth - SPARE_ENTRIES)]
                m.next = "BODY"
                obey_control()
            with m.State("BODY"):
                with m.If(reading & self._at_last_entry):
                    m.d.sync += [self._wants_body.eq(0), self._replaying.eq(1)]
                    m.next = "START_BODY"
                    with m.If(too_long):
                        m.next = "DRAIN"
                obey_control()

        m.d.comb += [
            fetch.seek.eq(fsm.ongoing("SEEK")),
            fetch.stop.eq(fsm.ongoing("DRAIN") | fetch.seek | far_enough_ahead),
            self.idle.eq(fsm.ongoing("DRAIN") & fetch.idle),
        ]
        with m.If(changing_stage):
            m.d.sync += fetch.first.eq(Mux(self.control.advance, next_header, 0))
            m.d.sync += [self._wants_body.eq(0), self._wants_header.eq(0)]
