"""The network core: joins the blocks, and adds up their latencies to time one against another."""

from collections.abc import Sequence

from amaranth import Cat, Const, Module, Mux, Signal, Value, signed
from amaranth.lib import data, wiring
from amaranth.lib.wiring import In, Out

from ffp.engine import JOB, NetworkSizes, Program, timing
from ffp.engine.formats import BIAS, COUNT_OFFSET, HEADER, Operation
from ffp.errors import FfpError
from ffp.scratch import ScratchSizes
from hdl.memory.scratch import scratch_port
from hdl.network.control import Control
from hdl.network.cropper import Cropper
from hdl.network.emitter import Emitter
from hdl.network.fetcher import Fetcher
from hdl.network.lanes import Lanes
from hdl.network.loops import burst
from hdl.network.multiplier import SharedMultiplier
from hdl.network.normaliser import Normaliser
from hdl.network.ports import WORD_WALK, drain_clocks
from hdl.network.requantiser import Requantiser
from hdl.network.schedule import Schedule
from hdl.network.sequencer import Sequencer
from hdl.network.storer import Storer
from hdl.network.streamer import Streamer
from hdl.network.table import Table
from hdl.network.tokens import BIASES, LAST_STEPS, STEPS, Token
from hdl.network.writer import Writer
from hdl.pipeline import delay, register
from hdl.ports import MEMORY_PORT, TABLE_WRITE, core_members, layout_of

# The stages of the pipeline, as `Schedule` counts them: the operands meet their weights at stage 0.
_WORD_STAGE = Lanes.sums_stage + Requantiser.latency + timing.ORDER_LATENCY  # from a tile's last step to its first word

# Neurons and pixels reach the writer through a multiplexer, which has a register for `restart` and `advance` but
# none for the word. So each source announces a word this many clocks before it gives it.
_WORD_NOTICE = 1 + Writer.word_delay

# A tile's words are announced by a burst, two registers (`drain_starts` and `draining`) after its end is decoded.
_TILE_END_STAGE = _WORD_STAGE - _WORD_NOTICE - 2
_RESTART_STAGE = _TILE_END_STAGE + 2  # of the writer, on the last clock before a bundle's first advance


class NetworkCore(wiring.Component):
    """Crops a picture from a frame, normalises it, and runs on it the program that a job names.

    Programs either stream from the SDRAM, and can then run over a whole frame too, or lie in a table whose ROM image
    is `program`. docs/network-core.md has the block diagram and the pipeline.

    Ports:
        job, result: as `hdl.ports.core_members` describes. The result comes when the last instruction has ended.
        memory: the first reads the frame during a job's crop. In a core that streams, the second reads the program
            and what it loads, and the third stores maps.
        scratch: holds the activations. Nothing in it is kept from one job to the next.
        table: writes programs, between jobs. A core that streams has none.
    """

    def __init__(self, sizes: NetworkSizes, scratch_sizes: ScratchSizes, program: Program | None = None) -> None:
        port, scratch_sizes = scratch_port(scratch_sizes), sizes.usable_scratch(scratch_sizes)
        if program and (program.sizes, program.scratch) != (sizes, scratch_sizes):
            raise FfpError(f"the program was compiled for {program.sizes} and {program.scratch}, not for this core")
        if program and sizes.streams:
            raise FfpError("a core that streams its programs has no ROM: give it table_words")
        self.sizes, self.scratch_sizes = sizes, scratch_sizes
        self.image = [0] * program.entry + program.words.tolist() if program else []
        super().__init__(
            {
                **core_members(JOB),
                "memory": Out(MEMORY_PORT).array(3 if sizes.streams else 1),
                "scratch": Out(port),
                **({} if sizes.streams else {"table": In(TABLE_WRITE)}),
            }
        )

    def elaborate(self, platform: object) -> Module:
        m = Module()
        sizes, scratch = self.sizes, self.scratch_sizes
        m.submodules.control = control = Control(sizes, scratch)
        m.submodules.table = table = Table(sizes, scratch, self.image)
        m.submodules.sequencer = sequencer = Sequencer(sizes, scratch)
        m.submodules.lanes = lanes = Lanes(sizes)
        m.submodules.writer = writer = Writer(sizes, scratch)
        instruction = table.instruction
        schedule = Schedule(m, scratch, sequencer.token, instruction.operation)

        early_clocks = lanes.weights_latency - 1  # by which the table is read ahead, for lanes that need that
        table_word = delay(m, "table_word", table.word, early_clocks)
        header_arrives = schedule.flag("header_arrives", 0, Token.HEADER)
        header = register(m, "header", table_word, shape=layout_of(HEADER), enable=header_arrives)
        wiring.connect(m, control.table, table.control)
        wiring.connect(m, control.sequencer, sequencer.control)
        wiring.connect(m, control.writer, writer.control)
        m.d.comb += [block.instruction.eq(instruction) for block in (control, sequencer, writer)]
        m.d.comb += [
            control.job.valid.eq(self.job.valid),
            self.job.ready.eq(control.job.ready),
            table.token.eq(schedule.token(-Table.latency - early_clocks)),
            sequencer.header.eq(header),
            self.scratch.row_mask.eq(scratch.rows - 1),
            *(row.eq(own) for row, own in zip(self.scratch.rows, sequencer.rows, strict=True)),
            self.scratch.write_banks.eq(writer.banks),
            self.scratch.write_row.eq(writer.row),
            self.scratch.write_data.eq(writer.data),
        ]

        weighing = schedule.doing("weighing", Operation.WEIGH, Operation.MAXIMUM)
        neurons = self._neuron_path(m, schedule, table, table_word, lanes, weighing)
        pixels = self._pixel_path(m, schedule, instruction, control, lanes.pixels, header_arrives)
        write_start = header.write
        if sizes.streams:
            write_start = self._write_start(m, instruction, table_word, control.writer.prepare, header_arrives)
            pixels = self._load_path(m, schedule, table_word, control.sequencer.launch, pixels)
            neurons = self._stream(m, control, table, sequencer, writer, neurons)
        else:
            wiring.connect(m, wiring.flipped(self.table), table.write)
            m.d.comb += table.entry.eq(self.job.payload.entry)

        # A bundle's place must last until its first tile restarts the writer, when the next header may have come.
        neuron_start = delay(m, "write_start", write_start, _RESTART_STAGE - timing.BUNDLE_OVERHEAD)
        m.d.comb += [
            writer.start.eq(Mux(weighing, neuron_start, write_start)),
            writer.walk.restart.eq(register(m, "write_restart", Mux(weighing, neurons.restart, pixels.restart))),
            writer.walk.advance.eq(register(m, "write_advance", Mux(weighing, neurons.advance, pixels.advance))),
            writer.walk.word.eq(Mux(weighing, neurons.word, pixels.word)),
            writer.walk.second_word.eq(Mux(weighing & (sizes.drains > 1), neurons.second_word, pixels.second_word)),
        ]
        self._result_path(m, control, sequencer.index)
        return m

    def _neuron_path(
        self, m: Module, schedule: Schedule, table: Table, table_word: Value, lanes: Lanes, weighing: Signal
    ) -> wiring.PureInterface:
        """From the scratch memory through the lanes and requantisers. Gives a word for each position of a tile."""
        instruction, words = table.instruction, self.scratch.words
        pooling = schedule.doing("pooling", Operation.MAXIMUM)

        m.d.comb += [lanes.words[lane].eq(words[lane]) for lane in range(self.sizes.positions)]
        m.d.comb += [
            lanes.signed.eq(instruction.signed),
            lanes.weights.eq(table.next_word),
            # A maximum grows in the operand register, so only the window's last step counts.
            lanes.control.keep_maximum.eq(schedule.flag("keep_maximum", 0, Token.STEP, when=pooling)),
            lanes.control.accumulate.eq(schedule.token(Lanes.control_stage).matches(Token.STEP) & ~pooling),
            lanes.control.capture.eq(schedule.token(Lanes.control_stage).matches(*LAST_STEPS)),
        ]

        tile_ends = schedule.flag("tile_ends", _TILE_END_STAGE, *LAST_STEPS)
        bundle_starts = schedule.flag("bundle_starts", _TILE_END_STAGE + 1, Token.HEADER)
        drain_starts = register(m, "drain_starts", tile_ends & weighing)
        first_tile = Signal(reset_less=True)
        m.d.sync += first_tile.eq(bundle_starts | first_tile & ~drain_starts)
        drain_length = register(
            m,
            "drain_length",
            drain_clocks(instruction, self.sizes) - COUNT_OFFSET,
            shape=signed(len(instruction.positions) + 1),
        )

        requantised = self._requantise(m, schedule, instruction, table_word, lanes)
        word, second_word = self._order(m, schedule, instruction, lanes, requantised)
        walk = WORD_WALK.create(path=("neurons",))
        m.d.comb += [
            walk.restart.eq(drain_starts & first_tile),
            walk.advance.eq(burst(m, "draining", drain_starts, drain_length)),
            walk.word.eq(word),
            walk.second_word.eq(second_word),
        ]
        return walk

    def _requantise(
        self, m: Module, schedule: Schedule, instruction: data.View, table_word: Value, lanes: Lanes
    ) -> list[Signal]:
        """Gives a word from each chain of captured sums."""
        # The two biases follow the first tile's last step, and shift in. They must be in place for its first sums.
        bias_stage = Lanes.sums_stage - timing.BUNDLE_OVERHEAD
        arrives = schedule.flag("bias_arrives", bias_stage, *BIASES)
        bias_word = delay(m, "bias_word", table_word, bias_stage)
        second_bias = register(m, "bias1", bias_word, shape=layout_of(BIAS), enable=arrives)
        words = [Signal(16, name=f"neuron_word{chain}") for chain in range(self.sizes.drains)]
        for output, bias in enumerate((register(m, "bias0", second_bias, enable=arrives), second_bias)):
            for chain, word in enumerate(words):
                requantiser = Requantiser(self.sizes.sum_widths[chain])
                m.submodules[f"requantiser{2 * chain + output}"] = requantiser
                m.d.comb += [
                    requantiser.sum.eq(lanes.sums[chain][output]),
                    requantiser.bias.eq(bias),
                    requantiser.low.eq(instruction.low),
                    requantiser.high.eq(instruction.high),
                    word.word_select(output, 8).eq(requantiser.byte),
                ]
        return words

    def _order(
        self, m: Module, schedule: Schedule, instruction: data.View, lanes: Lanes, words: list[Signal]
    ) -> tuple[Value, Value]:
        """Puts the chains' words in the order of the instruction's `Drain`, which takes `timing.ORDER_LATENCY` clocks.

        One chain has the even positions, and the other the odd ones, which are held back a clock. On every second
        clock the two can change places. If the chains shift on each clock, that gives positions 0 and 2, and then 1
        and 3. If they wait for it, the first word is each position in turn.
        """
        if len(words) == 1:
            return register(m, "first_word", words[0]), Const(0, 16)
        even, odd = words[0], delay(m, "odd_word", words[1])
        odd_turn = Signal(reset_less=True)  # follows the sums at the chains' ends
        odd_turn_coming = ~schedule.flag("capturing", Lanes.sums_stage - 1, *LAST_STEPS) & ~odd_turn
        m.d.sync += odd_turn.eq(odd_turn_coming)
        m.d.comb += lanes.control.shift.eq(lanes.control.capture | odd_turn_coming | instruction.doubles)
        in_turns = ~instruction.doubles | instruction.splits
        exchange = delay(m, "exchange", odd_turn & in_turns, Requantiser.latency)
        return register(m, "first_word", Mux(exchange, odd, even)), Mux(exchange, even, odd)

    def _pixel_path(
        self,
        m: Module,
        schedule: Schedule,
        instruction: data.View,
        control: Control,
        stored: Sequence[Value],
        restart: Signal,
    ) -> wiring.PureInterface:
        """From the frame, or from the scratch memory's `stored` word through the normaliser. Gives a word for each."""
        m.submodules.cropper = source = (Cropper if self.sizes.crops else Fetcher)(self.scratch_sizes)
        m.submodules.normaliser = normaliser = Normaliser(self.scratch_sizes, self.sizes.drains)
        m.submodules.multiplier = multiplier = SharedMultiplier(bool(self.sizes.crops))
        wiring.connect(m, source.memory, wiring.flipped(self.memory[0]))
        wiring.connect(m, control.source, source.control)
        wiring.connect(m, control.normaliser, normaliser.control)
        wiring.connect(m, normaliser.multiplier, multiplier.normaliser)
        if self.sizes.crops:
            wiring.connect(m, source.multiplier, multiplier.cropper)

        cropping = schedule.doing("cropping", Operation.CROP)
        cropped_valid = delay(m, "pixel_coming", source.pixel_coming, source.latency)
        deviation_valid = schedule.flag("deviation_valid", Normaliser.deviation_latency, *STEPS)
        m.d.comb += [
            source.job.eq(self.job.payload),
            source.instruction.eq(instruction),
            source.start.eq(schedule.flag("crop_starts", 0, Token.HEADER, when=cropping)),
            multiplier.cropping.eq(cropping),
            normaliser.cropping.eq(cropping),
            normaliser.copying.eq(schedule.doing("copying", Operation.COPY)),
            normaliser.count.eq(Mux(cropping, cropped_valid, deviation_valid)),
            normaliser.pixels.eq(instruction.pixels),
            normaliser.cropped.eq(source.pixel),
            *(port.eq(pixel) for port, pixel in zip(normaliser.stored, stored, strict=False)),
        ]

        # A pixel becomes a word in one more register, so it is announced a clock less early than a word is.
        notice = _WORD_NOTICE - 1
        scaling = schedule.doing("scaling", Operation.SCALE, Operation.COPY)
        scaled_coming = schedule.flag("scaled_coming", Normaliser.latency - notice, *STEPS) & scaling
        advance = delay(m, "cropped_coming", source.pixel_coming, source.latency - notice) | scaled_coming
        pixel_valid = delay(m, "pixel_advance", advance, notice)
        low_pixel, high_pixel = (Mux(cropping, source.pixel, normaliser.scaled[end]) for end in (0, -1))
        high_byte = register(m, "pixel_high", high_pixel, enable=pixel_valid)
        low_byte = register(m, "pixel_low", Mux(instruction.pairs, high_byte, low_pixel), enable=pixel_valid)

        walk = WORD_WALK.create(path=("pixels",))
        m.d.comb += [walk.restart.eq(restart), walk.advance.eq(advance), walk.word.eq(Cat(low_byte, high_byte))]
        return walk

    def _write_start(
        self, m: Module, instruction: data.View, table_word: Value, preparing: Signal, header_arrives: Signal
    ) -> Signal:
        """The instruction's base, plus the bundle's own place once its header has come."""
        base, place = instruction.write_base, data.View(layout_of(HEADER), table_word[: HEADER.bits]).write
        start = Mux(preparing, base, base + place)
        return register(m, "write_start", start, shape=len(base), enable=preparing | header_arrives)

    def _load_path(
        self, m: Module, schedule: Schedule, table_word: Value, launch: Signal, pixels: wiring.PureInterface
    ) -> wiring.PureInterface:
        """From the ring buffer, in place of `pixels`. The walk starts before the header, which would come too late."""
        loading = schedule.doing("loading", Operation.LOAD)
        loaded_coming = schedule.flag("loaded_coming", -_WORD_NOTICE, *STEPS, when=loading)
        walk = WORD_WALK.create(path=("inputs",))
        m.d.comb += [
            walk.restart.eq(Mux(loading, launch, pixels.restart)),
            walk.advance.eq(loaded_coming | pixels.advance),
            walk.word.eq(Mux(loading, table_word[:16], pixels.word)),
            walk.second_word.eq(table_word[16:]),
        ]
        return walk

    def _stream(
        self,
        m: Module,
        control: Control,
        table: Table,
        sequencer: Sequencer,
        writer: Writer,
        neurons: wiring.PureInterface,
    ) -> wiring.PureInterface:
        """Joins the core to the SDRAM. Gives `neurons`, announced later if they are stored."""
        m.submodules.streamer = streamer = Streamer(self.sizes)
        m.submodules.storer = storer = Storer()
        wiring.connect(m, streamer.memory, wiring.flipped(self.memory[1]))
        wiring.connect(m, storer.memory, wiring.flipped(self.memory[2]))
        wiring.connect(m, control.streamer, streamer.control)
        wiring.connect(m, streamer.ring, table.ring)
        m.d.comb += [
            streamer.job.eq(self.job.payload),
            streamer.storing.eq(storer.busy),
            control.storing.eq(storer.busy),
            sequencer.may_read.eq(streamer.control.fed & storer.room),
            storer.slot.eq(self.job.payload.slot),
            storer.words.valid.eq(writer.stores),
            storer.words.payload.offset.eq(writer.offset),
            storer.words.payload.word.eq(neurons.word),
        ]
        walk = WORD_WALK.create(path=("outputs",))
        m.d.comb += [walk.word.eq(neurons.word), walk.second_word.eq(neurons.second_word)]
        for name in ("restart", "advance"):
            early = getattr(neurons, name)
            late = delay(m, f"stored_{name}", early & table.instruction.stores, timing.STORE_DELAY, reset=True)
            m.d.comb += getattr(walk, name).eq(early & ~table.instruction.stores | late)
        return walk

    def _result_path(self, m: Module, control: Control, tap_index: Signal) -> None:
        """From the scratch memory to the result. Writes take read port 0's place, so the lanes read by port 1."""
        m.submodules.emitter = emitter = Emitter(self.scratch_sizes)
        wiring.connect(m, emitter.result, wiring.flipped(self.result))
        wiring.connect(m, control.emitter, emitter.control)
        m.d.comb += [
            emitter.last_byte.eq(self.job.payload.last_byte),
            emitter.word.eq(self.scratch.words[0]),
            self.scratch.offset.eq(Mux(control.emitter.run, emitter.index, tap_index)),
        ]
