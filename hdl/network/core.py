"""The network core: joins the blocks, and times them by the sequencer's tokens."""

from typing import Any

from amaranth import Cat, Module, Mux, Signal, signed
from amaranth.lib import wiring
from amaranth.lib.wiring import In, Out

from ffp.engine import JOB, NetworkSizes, Program, timing
from ffp.engine.formats import BIAS, COUNT_OFFSET, HEADER, Operation
from ffp.errors import FfpError
from ffp.frame_store import SIDE_BITS
from ffp.scratch import ScratchSizes
from hdl.memory.scratch import scratch_port
from hdl.network import cropper, table
from hdl.network.control import Control
from hdl.network.emitter import Emitter
from hdl.network.fetcher import Fetcher
from hdl.network.lanes import Lanes
from hdl.network.loops import run_of
from hdl.network.normaliser import Normaliser
from hdl.network.requantiser import Requantiser
from hdl.network.sequencer import Sequencer
from hdl.network.tokens import BIASES, CAPTURES, STEPS, Token
from hdl.network.writer import Writer
from hdl.pipeline import delayed, narrowed, timeline
from hdl.ports import MEMORY_PORT, TABLE_WRITE, core_members, layout_of


class _Schedule:
    """Says what is passing each stage. Stage 0 is the clock on which a step's operands meet its weights."""

    def __init__(self, m: Module, token: Any, latency: int, operation: Any) -> None:
        self.m, self.latency, self.operation = m, latency, operation
        self.tokens = timeline(m, token, latency, reset=True)

    def token(self, stage: int) -> Any:
        return self.tokens[self.latency + stage - 1]

    def has(self, stage: int, *tokens: Token, when: Any = 1) -> Any:
        return delayed(self.m, self.token(stage - 1).matches(*tokens) & when)

    def doing(self, *operations: Operation) -> Any:
        return delayed(self.m, self.operation.matches(*operations))


class NetworkCore(wiring.Component):
    """Crops, normalises and runs the program that a job names. `program` is the table's ROM image."""

    def __init__(self, sizes: NetworkSizes, scratch_sizes: ScratchSizes, program: Program | None = None) -> None:
        port, scratch_sizes = scratch_port(scratch_sizes), sizes.usable_scratch(scratch_sizes)
        if program and (program.sizes, program.scratch) != (sizes, scratch_sizes):
            raise FfpError(f"the program was compiled for {program.sizes} and {program.scratch}, not for this core")
        self.sizes, self.scratch_sizes = sizes, scratch_sizes
        self.image = [0] * program.entry + program.words.tolist() if program else []
        super().__init__(
            {
                **core_members(JOB),
                "memory": Out(MEMORY_PORT).array(1),
                "scratch": Out(port),
                "table": In(TABLE_WRITE),
            }
        )

    def elaborate(self, platform: Any) -> Module:
        m = Module()
        sizes, scratch = self.sizes, self.scratch_sizes
        m.submodules.control = control = Control(sizes, scratch)
        m.submodules.table = programs = table.Table(sizes, scratch, self.image)
        m.submodules.sequencer = sequencer = Sequencer(sizes, scratch)
        m.submodules.lanes = lanes = Lanes(sizes)
        m.submodules.writer = writer = Writer(scratch)
        instruction = programs.instruction
        schedule = _Schedule(m, sequencer.token, timing.operand_latency(scratch), instruction.operation)

        header = Signal(layout_of(HEADER), reset_less=True)
        with m.If(schedule.has(0, Token.HEADER)):
            m.d.sync += header.eq(programs.word)
        wiring.connect(m, wiring.flipped(self.table), programs.write)
        m.d.comb += [block.instruction.eq(instruction) for block in (control, sequencer, writer)]
        m.d.comb += [
            control.job.eq(self.job.valid),
            control.cleared.eq(writer.cleared),
            control.finished.eq(sequencer.finished),
            self.job.ready.eq(control.done),
            programs.entry.eq(self.job.payload.entry),
            programs.jump.eq(control.idle),
            programs.fetch.eq(control.fetching),
            programs.token.eq(schedule.token(-table.LATENCY)),
            sequencer.header.eq(header),
            sequencer.prepare.eq(control.preparing),
            sequencer.launch.eq(control.launch),
            sequencer.halt.eq(control.expired),
            *(row.eq(own) for row, own in zip(self.scratch.rows, sequencer.rows, strict=True)),
            self.scratch.row_mask.eq(scratch.rows - 1),
            writer.prepare.eq(control.preparing),
            writer.start.eq(header.write),
            self.scratch.write_banks.eq(writer.banks),
            self.scratch.write_row.eq(writer.row),
            self.scratch.write_data.eq(writer.data),
        ]

        weighs = schedule.doing(Operation.WEIGH, Operation.MAXIMUM)
        neurons = self._weigh(m, schedule, weighs, programs, lanes)
        pixels = self._prepare_pixels(m, schedule, instruction, control, lanes)
        restart, advance, word = (Mux(weighs, neuron, pixel) for neuron, pixel in zip(neurons, pixels, strict=True))
        m.d.sync += [writer.restart.eq(restart), writer.advance.eq(advance)]
        m.d.comb += writer.word.eq(word)
        self._emit(m, control, sequencer.index)
        return m

    def _weigh(self, m: Module, schedule: _Schedule, weighs: Any, programs: table.Table, lanes: Lanes) -> list[Any]:
        """Gives the writer's `restart` and `advance` a clock early, and its `word`."""
        instruction, maximum = programs.instruction, schedule.doing(Operation.MAXIMUM)
        words = self.scratch.words[1]
        m.d.comb += [lanes.words[lane].eq(words[lane]) for lane in range(self.sizes.positions)]
        m.d.comb += [
            lanes.signed.eq(instruction.signed),
            lanes.keep_maximum.eq(schedule.has(0, Token.STEP, when=maximum)),  # the step before the one arriving
            lanes.weights.eq(programs.next_word),
            lanes.accumulate.eq(schedule.has(2, *STEPS, when=~delayed(m, lanes.keep_maximum))),
            lanes.capture.eq(schedule.has(2, *CAPTURES)),
        ]
        outputs = []
        for output, tokens in enumerate((CAPTURES, BIASES)):
            m.submodules[f"requantiser{output}"] = requantiser = Requantiser(self.sizes.wide_sum_bits)
            bias = Signal(layout_of(BIAS), reset_less=True)
            with m.If(schedule.has(0, *tokens)):
                m.d.sync += bias.eq(programs.word)
            m.d.comb += [
                requantiser.sum.eq(lanes.sums[output]),
                requantiser.bias.eq(bias),
                requantiser.low.eq(instruction.low),
                requantiser.high.eq(instruction.high),
            ]
            outputs.append(requantiser.byte)

        first_tile, captures = Signal(reset_less=True), schedule.has(1, *CAPTURES)
        m.d.sync += first_tile.eq(schedule.has(1, Token.HEADER) | first_tile & ~captures)
        length = narrowed(m, instruction.positions - COUNT_OFFSET, signed(len(instruction.positions) + 1))
        return [captures & first_tile, run_of(m, delayed(m, captures & weighs), length), Cat(outputs)]

    def _prepare_pixels(
        self, m: Module, schedule: _Schedule, instruction: Any, control: Control, lanes: Lanes
    ) -> list[Any]:
        """Gives the writer's `restart` and `advance` a clock early, and its `word`."""
        m.submodules.cropper = crop = (cropper.Cropper if self.sizes.crops else Fetcher)(self.scratch_sizes)
        m.submodules.normaliser = normaliser = Normaliser(self.scratch_sizes)
        wiring.connect(m, crop.memory, wiring.flipped(self.memory[0]))
        cropping, steps = schedule.doing(Operation.CROP), schedule.has(1, *STEPS)
        m.d.comb += [
            crop.job.eq(self.job.payload),
            crop.instruction.eq(instruction),
            crop.start.eq(schedule.has(0, Token.HEADER, when=cropping)),
            crop.halt.eq(control.expired),
            control.cropper_busy.eq(crop.busy),
            normaliser.prepare.eq(control.preparing),
            normaliser.cropping.eq(cropping),
            normaliser.copying.eq(schedule.doing(Operation.COPY)),
            normaliser.count.eq(Mux(cropping, delayed(m, crop.completes, cropper.PIXEL_LATENCY), steps)),
            normaliser.dividing.eq(control.dividing),
            normaliser.pixels.eq(instruction.pixels),
            normaliser.cropped.eq(crop.pixel),
            normaliser.stored.eq(lanes.pixel),
            normaliser.product.eq(self._multiply(m, cropping, crop, normaliser)),
        ]
        advance = crop.completes | steps & schedule.doing(Operation.SCALE, Operation.COPY)
        pixel, previous = Mux(cropping, crop.pixel, normaliser.scaled), Signal(8, reset_less=True)
        with m.If(delayed(m, advance, cropper.PIXEL_LATENCY)):
            current = Signal(8, reset_less=True)
            m.d.sync += [current.eq(pixel), previous.eq(Mux(instruction.pairs, current, pixel))]
        return [schedule.has(0, Token.HEADER), advance, Cat(previous, current)]

    def _multiply(self, m: Module, cropping: Any, crop: Any, normaliser: Normaliser) -> Signal:
        """The one multiplier that the cropper, if there is one, and the normaliser share."""
        left, right, flowing = normaliser.deviation, normaliser.gain, 1
        if self.sizes.crops:
            left, right, flowing = Mux(cropping, crop.row, left), Mux(cropping, crop.row_words, right), crop.flowing
        with m.If(flowing):
            left, right = narrowed(m, left, signed(SIDE_BITS + 1)), narrowed(m, right, signed(len(normaliser.gain) + 1))
            product = narrowed(m, left * right, normaliser.product.shape())
        if self.sizes.crops:
            m.d.comb += crop.product.eq(product)
        return product

    def _emit(self, m: Module, control: Control, tap: Any) -> None:
        m.submodules.emitter = emitter = Emitter(self.scratch_sizes)
        wiring.connect(m, emitter.result, wiring.flipped(self.result))
        m.d.comb += [
            emitter.run.eq(control.emitting),
            emitter.last_byte.eq(self.job.payload.last_byte),
            emitter.word.eq(self.scratch.words[0][0]),
            self.scratch.offsets[0].eq(emitter.index),  # writes take this port, so the lanes read by the other
            self.scratch.offsets[1].eq(Mux(control.emitting, emitter.index, tap) if self.scratch_sizes.split else tap),
            control.emitted.eq(emitter.finished),
        ]
