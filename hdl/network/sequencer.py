"""Runs an instruction's loops: bundles, tiles of positions, and the steps of a tile."""

from typing import Any

from amaranth import Const, Module, Mux, Signal, signed
from amaranth.lib import data, wiring
from amaranth.lib.wiring import In, Out

from ffp.engine.formats import COUNT_OFFSET, GATHER_ROW_BITS, HEADER, gather_gap, instruction_record
from ffp.engine.sizes import NetworkSizes
from ffp.scratch import ScratchSizes
from hdl.network.loops import Level, loop, nest, run_of
from hdl.network.tokens import Token
from hdl.pipeline import delayed
from hdl.ports import layout_of


class Sequencer(wiring.Component):
    """`token`, `index` and `rows` come a clock after the state that makes them. `finished` marks its last clock."""

    def __init__(self, sizes: NetworkSizes, scratch: ScratchSizes) -> None:
        self.sizes, self.scratch = sizes, scratch
        super().__init__(
            {
                "instruction": In(layout_of(instruction_record(scratch))),
                "header": In(layout_of(HEADER)),
                "prepare": In(1),
                "launch": In(1),
                "halt": In(1),
                "finished": Out(1),
                "token": Out(Token),
                "index": Out(scratch.index_bits),
                "rows": Out(data.ArrayLayout(scratch.row_bits, scratch.banks)),
            }
        )

    def elaborate(self, platform: Any) -> Module:
        m = Module()
        instruction, restart = self.instruction, self.prepare
        heading, stepping, pausing, capturing, biasing = states = [
            Signal(name=name) for name in ("heading", "stepping", "pausing", "capturing", "biasing")
        ]
        levels = [Level(instruction.read_run, instruction.read_run_move)]
        levels += [Level.of(instruction, "read_column"), Level.of(instruction, "read_row")]
        taps = nest(m, levels, step=stepping, restart=restart)
        last_tile = loop(m, instruction.tiles, step=capturing, restart=restart)[-1]
        paused = loop(m, instruction.pause, step=pausing, restart=restart)[-1]

        # Biases need reading only after the first tile; after the last, it takes the table past them.
        first_tile, ended = Signal(reset_less=True), delayed(m, last_tile)
        reads_bias, stepped = first_tile | last_tile, stepping & taps.last
        m.d.comb += self.finished.eq(biasing & ended & self.header.last)
        m.d.sync += [
            first_tile.eq(heading | first_tile & ~capturing),
            heading.eq(self.launch | biasing & ended & ~self.header.last),
            stepping.eq(heading | stepping & ~taps.last | capturing & ~reads_bias | biasing & ~ended),
            pausing.eq(stepped & instruction.pauses | pausing & ~paused),
            capturing.eq(stepped & ~instruction.pauses | pausing & paused),
            biasing.eq(capturing & reads_bias),
        ]
        with m.If(self.halt):
            m.d.sync += [state.eq(0) for state in states]

        tokens = {
            Token.HEADER: heading,
            Token.STEP: stepping & ~taps.last,
            Token.LAST_STEP: stepped,
            Token.CAPTURE: capturing & reads_bias,
            Token.CAPTURE_AND_REWIND: capturing & ~reads_bias,
            Token.BIAS: biasing & ended,
            Token.BIAS_AND_REWIND: biasing & ~ended,
        }
        code = Const(0)
        for token, condition in tokens.items():
            code |= Mux(condition, token.value, 0)
        m.d.sync += self.token.eq(code)

        tile, index = (Signal.like(self.index, name=name, reset_less=True) for name in ("tile", "tap"))
        moving = delayed(m, stepping)
        with m.If(heading | capturing):
            m.d.sync += tile.eq(Mux(heading, self.header.next_read, tile + instruction.positions))
        m.d.sync += index.eq(Mux(moving, index + taps.move, tile))
        m.d.comb += self.index.eq(index)
        self._gather(m, stepping & ~moving, last_tile)
        return m

    def _gather(self, m: Module, new_tile: Any, last_tile: Any) -> None:
        """Gives each lane the row of its slide position. The next tile's are counted out during this one."""
        positions, instruction = self.sizes.positions, self.instruction
        restart = self.prepare | new_tile & last_tile
        length = Const(positions - COUNT_OFFSET, signed(positions.bit_length() + 1))
        counting = run_of(m, self.prepare | new_tile, length)
        row_ends = loop(m, instruction.gather_width, step=counting, restart=restart)[-1]
        row = Signal(GATHER_ROW_BITS, reset_less=True)
        with m.If(restart):
            m.d.sync += row.eq(0)
        with m.Elif(counting & row_ends):
            m.d.sync += row.eq(row + 1)

        unused = delayed(m, self.finished | ~instruction.gathers)
        for lane in reversed(range(positions)):
            with m.If(counting):
                row = delayed(m, row)
            held = Signal.like(row, name="gathered", reset_less=True)
            with m.If(unused):
                m.d.sync += held.eq(0)
            with m.Elif(new_tile):
                m.d.sync += held.eq(row)
            m.d.comb += self.rows[lane].eq(held << gather_gap(self.scratch).bit_length() - 1 - self.scratch.bank_bits)
