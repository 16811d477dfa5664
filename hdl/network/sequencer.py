"""Runs an instruction's loops: bundles, tiles of positions, and the steps of a tile."""

from amaranth import Const, Module, Mux, Signal, Value, signed
from amaranth.lib import data, wiring
from amaranth.lib.wiring import In, Out

from ffp.engine.formats import COUNT_OFFSET, GATHER_ROW_BITS, HEADER, gather_gap
from ffp.engine.sizes import NetworkSizes
from ffp.engine.timing import SEQUENCER_LATENCY
from ffp.scratch import ScratchSizes
from hdl.network.loops import Level, burst, loop, nest
from hdl.network.ports import SEQUENCER_CONTROL, instruction_layout
from hdl.network.tokens import Token
from hdl.pipeline import register
from hdl.ports import layout_of


class Sequencer(wiring.Component):
    """Issues an instruction's tokens, one a clock, and with each step the scratch index of its operands.

    It is in one of these states, of which each is one flip-flop:

        reading_header  one clock at the start of each bundle
        stepping        a clock for each tap of the tile's window
        first_bias      one clock after a bundle's first tile
        second_bias     one clock after that
        pausing         only where a tile has fewer steps than its positions need clocks to leave the lanes

    Ports:
        control: see `SEQUENCER_CONTROL`.
        instruction: steady from `control.prepare` on.
        header: the current bundle's. It must arrive before the bundle ends, which `timing.shortest_bundle` ensures.
        may_read: in a core that streams, a clock after this falls the sequencer waits before a header or a weight.
        token, index, rows: follow the state that makes them by `latency` clocks. `index` and `rows` address the
            scratch memory.
    """

    latency = SEQUENCER_LATENCY

    def __init__(self, sizes: NetworkSizes, scratch: ScratchSizes) -> None:
        self.sizes, self.scratch = sizes, scratch
        super().__init__(
            {
                "control": In(SEQUENCER_CONTROL),
                "instruction": In(instruction_layout(scratch)),
                "header": In(layout_of(HEADER)),
                "may_read": In(1),
                "token": Out(Token),
                "index": Out(scratch.index_bits),
                "rows": Out(data.ArrayLayout(scratch.row_bits, scratch.banks)),
            }
        )

    def elaborate(self, platform: object) -> Module:
        m = Module()
        instruction, control, restart = self.instruction, self.control, self.control.prepare
        reading_header, stepping, first_bias, second_bias, pausing = states = [
            Signal(name=name) for name in ("reading_header", "stepping", "first_bias", "second_bias", "pausing")
        ]
        reads_header, steps = reading_header, stepping
        if self.sizes.streams:  # a held weight needs no waiting for, and a maximum's steps must follow one another
            reads_header &= register(m, "may_read_header", self.may_read)
            steps &= register(m, "may_step", self.may_read | instruction.hold)
        levels = [Level("read_run_tap", instruction.read_run, instruction.read_run_move)]
        levels += [Level.of(instruction, "read_column"), Level.of(instruction, "read_row")]
        taps = nest(m, "tap", levels, step=steps, restart=restart)
        last_step = steps & taps.last
        last_tile = loop(m, "tiles_left", instruction.tiles, step=last_step, restart=restart)[-1]
        pause_ends = loop(m, "pause_left", instruction.pause, step=pausing, restart=restart)[-1]

        first_tile = Signal(reset_less=True)
        was_last_tile = register(m, "was_last_tile", last_tile, enable=stepping)
        reading_ends = last_step & ~first_tile | second_bias
        tile_ends = reading_ends & ~instruction.pauses | pausing & pause_ends
        ends_bundle = Mux(stepping, last_tile, was_last_tile)
        m.d.sync += [
            first_tile.eq(reading_header | first_tile & ~last_step),
            reading_header.eq(
                control.launch | tile_ends & ends_bundle & ~self.header.last | reading_header & ~reads_header
            ),
            stepping.eq(reads_header | stepping & ~last_step | tile_ends & ~ends_bundle),
            first_bias.eq(last_step & first_tile),
            second_bias.eq(first_bias),
            pausing.eq(reading_ends & instruction.pauses | pausing & ~pause_ends),
            control.finished.eq(tile_ends & ends_bundle & self.header.last),
        ]
        with m.If(control.halt):
            m.d.sync += [state.eq(0) for state in states]

        tokens = {
            Token.HEADER: reads_header,
            Token.STEP: steps & ~taps.last,
            Token.LAST_STEP: last_step & first_tile,
            Token.LAST_STEP_AND_REWIND: last_step & ~first_tile & ~last_tile,
            Token.LAST_STEP_AND_SKIP: last_step & ~first_tile & last_tile,
            Token.BIAS: first_bias | second_bias & was_last_tile,
            Token.BIAS_AND_REWIND: second_bias & ~was_last_tile,
        }
        code = Const(0)
        for token, condition in tokens.items():
            code |= Mux(condition, token.value, 0)
        m.d.sync += self.token.eq(code)

        tile_index = Signal(self.scratch.index_bits, reset_less=True)
        tap_index = Signal(self.scratch.index_bits, reset_less=True)
        inside_tile = register(m, "inside_tile", stepping & ~last_step)
        tile_starts = stepping & ~inside_tile
        next_tile, stepped = Mux(reading_header, self.header.next_read, tile_index + instruction.positions), inside_tile
        if self.sizes.streams:
            start = Mux(reading_header, self.header.next_read, tile_index)
            next_tile = start + Mux(reading_header, instruction.read_base, instruction.positions)
            stepped = register(m, "stepped", steps)
        with m.If(reading_header | tile_starts):
            m.d.sync += tile_index.eq(next_tile)
        with m.If(stepped | ~inside_tile):
            m.d.sync += tap_index.eq(Mux(inside_tile, tap_index + taps.move, tile_index))
        m.d.comb += self.index.eq(tap_index)
        self._gather(m, tile_starts, last_tile)
        return m

    def _gather(self, m: Module, tile_starts: Value, last_tile: Value) -> None:
        """Drives `rows`, which let a slide's tile run on from the end of one row of positions into the next.

        Each lane needs the row of its own position. While one tile runs, those of the next are counted out, a lane a
        clock, into a shift register.
        """
        positions, instruction, prepare = self.sizes.positions, self.instruction, self.control.prepare
        restart = prepare | tile_starts & last_tile
        length = Const(positions - COUNT_OFFSET, signed(positions.bit_length() + 1))
        counting = burst(m, "counting_lanes", prepare | tile_starts, length)
        row_ends = loop(m, "slide_columns_left", instruction.gather_width, step=counting, restart=restart)[-1]
        slide_row = Signal(GATHER_ROW_BITS, reset_less=True)
        with m.If(restart):
            m.d.sync += slide_row.eq(0)
        with m.Elif(counting & row_ends):
            m.d.sync += slide_row.eq(slide_row + 1)

        not_gathering = register(m, "not_gathering", self.control.finished | ~instruction.gathers)
        gap_bits = gather_gap(self.scratch).bit_length() - 1 - self.scratch.bank_bits
        next_row = slide_row
        for lane in reversed(range(positions)):
            next_row = register(m, f"next_row_p{lane}", next_row, enable=counting)
            row = Signal(GATHER_ROW_BITS, name=f"row_p{lane}", reset_less=True)
            with m.If(not_gathering):
                m.d.sync += row.eq(0)
            with m.Elif(tile_starts):
                m.d.sync += row.eq(next_row)
            m.d.comb += self.rows[lane].eq(row << gap_bits)
