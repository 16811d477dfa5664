"""Brings a program from the SDRAM into the ring buffer, ahead of the sequencer."""

from amaranth import Cat, Const, Module, Mux, Signal, Value, signed
from amaranth.lib import data, wiring
from amaranth.lib.wiring import In, Out

from ffp import frame_store
from ffp.detector.proposer import LOG_TABLE
from ffp.engine import timing
from ffp.engine.formats import ENTRY_STEP_BITS, HALF_SLOT_BITS, JOB, PIECE, Source
from ffp.engine.sizes import NetworkSizes
from hdl.network.ports import STREAMER_CONTROL, ring_port
from hdl.pipeline import delay, register
from hdl.ports import MEMORY_PORT, layout_of
from hdl.ram import Ram

_IN_FLIGHT_BITS = 5  # it stops asking when this many bits no longer count its unanswered reads
_SPARE_BLOCK_BITS = 2  # the ring's last four blocks are left for those reads
_BLOCK_BITS = timing.RING_BLOCK_WORDS.bit_length() - 1


class Streamer(wiring.Component):
    """Reads the job's list of pieces, an entry at a time, and copies each piece's words into the ring.

    A piece may be part of the program itself, or the rows of a frame or of a map that a LOAD instruction takes.

    Ports:
        control: see `STREAMER_CONTROL`.
        job: its `entry` says where the list starts, and its `slot` where the frame and its maps lie.
        storing: high while stored words are still on their way to the memory.
        memory: reads the list and the pieces, a word a clock.
        ring: see `ring_port`.
    """

    def __init__(self, sizes: NetworkSizes) -> None:
        super().__init__(
            {
                "control": In(STREAMER_CONTROL),
                "job": In(layout_of(JOB)),
                "storing": In(1),
                "memory": Out(MEMORY_PORT),
                "ring": Out(ring_port(sizes)),
            }
        )

    def elaborate(self, platform: object) -> Module:
        m = Module()
        control, request, response = self.control, self.memory.request, self.memory.response
        list_address = Signal(frame_store.PROGRAM_ADDRESS_BITS, reset_less=True)
        piece_address = Signal(HALF_SLOT_BITS, reset_less=True)
        source = Signal(PIECE.widths["source"], reset_less=True)
        shuffles = Signal(reset_less=True)
        words_left = Signal(signed(PIECE.widths["length"] + 1), reset_less=True)

        asking_list = Signal()
        in_piece = Signal()
        asking_word = Signal()
        word_asked = asking_word & request.ready
        piece_ends = word_asked & words_left[-1]
        in_programs = asking_list | (source == Source.PROGRAMS)
        in_second_half = asking_list | (source != Source.FRAME)
        word_offset = Cat(Mux(shuffles, piece_address[1::-1], piece_address[:2]), piece_address[2:])
        offset = Mux(asking_list, list_address | Const(frame_store.PROGRAM_ADDRESS)[:HALF_SLOT_BITS], word_offset)
        m.d.comb += [
            request.valid.eq(asking_list | asking_word),
            request.payload.address.eq(Cat(offset, in_second_half, Mux(in_programs, frame_store.SLOTS, self.job.slot))),
        ]
        with m.If(control.idle):
            m.d.sync += [list_address.eq(self.job.entry << ENTRY_STEP_BITS), asking_list.eq(control.start)]
        with m.Elif(asking_list & request.ready):
            m.d.sync += [list_address.eq(list_address + 1), asking_list.eq(~list_address[0])]
        with m.If(word_asked):
            m.d.sync += [piece_address.eq(piece_address + 1), words_left.eq(words_left - 1)]
        with m.If(piece_ends):
            m.d.sync += [in_piece.eq(0), asking_list.eq(1)]

        # Answers come in order, so those that follow a piece's last word are the list's.
        in_flight = Signal(signed(_IN_FLIGHT_BITS + 2), init=-1)  # less one
        none_in_flight = in_flight[-1]
        word_arrives, entry_arrives = response.valid & ~none_in_flight, response.valid & none_in_flight
        with m.If(word_asked != word_arrives):
            m.d.sync += in_flight.eq(in_flight + Mux(word_arrives, -1, 1))

        # New maps are read only once the core has come to wait for them, and so has stored them.
        starved = self._follow_level(m)
        with m.If(starved & ~self.storing & (source == Source.NEW_MAPS)):
            m.d.sync += source.eq(Source.MAPS)

        entry = data.View(layout_of(PIECE), response.payload.replicate(2))
        second_word = Signal()
        is_shuffled_frame = (entry.source == Source.PROGRAMS) & ~entry.address[frame_store.PROGRAM_ADDRESS_BITS]
        with m.If(entry_arrives):
            m.d.sync += second_word.eq(~second_word)
        with m.If(entry_arrives & ~second_word):
            m.d.sync += piece_address[:16].eq(entry.address)
        with m.If(entry_arrives & second_word):
            m.d.sync += [
                piece_address[16:].eq(entry.address[16:]),
                source.eq(Mux(is_shuffled_frame, Source.FRAME, entry.source)),
                shuffles.eq(is_shuffled_frame),
                words_left.eq(entry.length),
                in_piece.eq(1),
            ]
        with m.If(control.idle):
            m.d.sync += [in_piece.eq(0), second_word.eq(0)]

        ring_full = self._blocks_from(self.ring.oldest)[_SPARE_BLOCK_BITS:].all()
        may_ask = register(m, "may_ask", ~ring_full & ~control.pause & (none_in_flight | ~in_flight[_IN_FLIGHT_BITS]))
        wants_word = control.run & in_piece & may_ask & (source != Source.NEW_MAPS) & ~piece_ends
        m.d.sync += [
            asking_word.eq(asking_word & ~request.ready | wants_word),
            control.busy.eq(control.run | asking_word | ~in_piece | ~none_in_flight),
        ]
        self._write(m, word_arrives, source == Source.FRAME)
        return m

    def _blocks_from(self, place: Value) -> Value:
        """How many blocks of the ring lie between that of a table word and the one being written."""
        return (self.ring.address[1 + _BLOCK_BITS :] - place[_BLOCK_BITS:])[: len(place) - _BLOCK_BITS]

    def _follow_level(self, m: Module) -> Value:
        """Drives `control.fed`, and gives its opposite."""
        m.d.sync += self.control.fed.eq(
            ~self.control.idle & (self._blocks_from(self.ring.pointer) >= timing.RING_LEAD_BLOCKS)
        )
        return ~self.control.fed

    def _write(self, m: Module, word_arrives: Value, is_pixel: Value) -> None:
        """Every byte passes through a ROM, whose first half leaves it as it is and whose second is the log table."""
        content = [*range(256), *(LOG_TABLE % 256).tolist()]
        m.submodules.log_table = rom = Ram(8, len(content), name="network_log_table", read_ports=2, init=content)
        for byte, port in enumerate(rom.read):
            m.d.comb += port.address.eq(Cat(self.memory.response.payload.word_select(byte, 8), is_pixel))
        m.d.comb += [
            self.ring.data.eq(Cat(port.data for port in rom.read)),
            self.ring.write.eq(delay(m, "word_arrives", word_arrives, rom.latency, reset=True)),
        ]
        with m.If(self.control.idle):
            m.d.sync += self.ring.address.eq(0)
        with m.Elif(self.ring.write):
            m.d.sync += self.ring.address.eq(self.ring.address + 1)
