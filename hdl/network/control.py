"""The state machine that takes a job through its instructions."""

from amaranth import Module, Mux, Signal, signed
from amaranth.lib import stream, wiring
from amaranth.lib.wiring import In, Out

from ffp.engine import timing
from ffp.engine.formats import COUNT_OFFSET, Operation, instruction_words
from ffp.engine.sizes import NetworkSizes
from ffp.scratch import ScratchSizes
from hdl.network import ports
from hdl.pipeline import register

_JOB_STATES = ("fetching", "settling", "preparing", "priming", "running", "flushing", "dividing", "emitting", "done")


class Control(wiring.Component):
    """Tells the other blocks when to fetch an instruction, run it, and send the result.

    Each instruction passes through these states, of which each is one flip-flop:

        fetching   its words are read from the table, as fast as a streaming core has them
        settling   they are on their way to the instruction register
        preparing  loop counters load, and the writer zeroes the output's region if need be
        priming    a slide's first rows are counted out; otherwise one clock
        running    the sequencer issues its steps
        flushing   the last steps pass down the pipeline and are written
        dividing   only after a crop or a measurement: the normaliser finds the mean or the gain

    The last instruction is followed by `emitting` and `done`. A job that is still running after
    2**watchdog_bits clocks is halted, and goes from `flushing` to `done` with no result. A core that streams stays in
    `done` until its reads and stores have ended.

    Ports:
        job: the handshake of the core's job. `ready` is high on the last clock of `done`.
        instruction: the current one, valid from `preparing` on.
        storing: high while stored words are on their way to the memory.
        table, sequencer, writer, source, normaliser, emitter, streamer: see `hdl.network.ports`.
    """

    def __init__(self, sizes: NetworkSizes, scratch: ScratchSizes) -> None:
        self.sizes, self.scratch = sizes, scratch
        super().__init__(
            {
                "job": In(stream.Signature(0)),
                "instruction": In(ports.instruction_layout(scratch)),
                "table": Out(ports.TABLE_CONTROL),
                "sequencer": Out(ports.SEQUENCER_CONTROL),
                "writer": Out(ports.WRITER_CONTROL),
                "source": Out(ports.SOURCE_CONTROL),
                "normaliser": Out(ports.NORMALISER_CONTROL),
                "emitter": Out(ports.EMITTER_CONTROL),
                "streamer": Out(ports.STREAMER_CONTROL),
                "storing": In(1),
            }
        )

    def elaborate(self, platform: object) -> Module:
        m = Module()
        instruction = self.instruction
        fetch_clocks = instruction_words(self.sizes, self.scratch)
        streams, streamer = self.sizes.streams, self.streamer
        fed, ended = (streamer.fed, ~streamer.busy & ~self.storing) if streams else (1, 1)
        # `running` lasts into the flush, until the sequencer says that it has finished.
        before_drain = timing.flush(self.scratch, 0) - timing.SEQUENCER_LATENCY - COUNT_OFFSET
        if streams:
            before_drain = Mux(instruction.stores, before_drain + timing.STORE_DELAY, before_drain)
        flush_length = register(m, "flush_length", before_drain + ports.drain_clocks(instruction, self.sizes))

        # One timer serves every state that lasts a known time. Its sign bit marks the state's last clock.
        longest_flush = timing.flush(self.scratch, 1 << len(instruction.positions)) + timing.STORE_DELAY
        timer = Signal(signed(max(longest_flush, fetch_clocks, timing.DIVISION).bit_length() + 1), reset_less=True)
        elapsed = timer[-1]

        idle = Signal(init=1)
        fetching, settling, preparing, priming, running, flushing, dividing, emitting, done = (
            Signal(name=name) for name in _JOB_STATES
        )
        expired = self._watchdog(m, idle)
        with m.If(~fetching | fed):
            m.d.sync += timer.eq(timer - 1)

        def go(source: Signal, target: Signal, clocks: int = 0) -> None:
            m.d.sync += [source.eq(0), target.eq(1)]
            if clocks:
                m.d.sync += timer.eq(clocks - COUNT_OFFSET)

        needs_division = register(m, "needs_division", instruction.operation.matches(Operation.CROP, Operation.MEASURE))
        with m.If(idle & self.job.valid):
            go(idle, fetching, fetch_clocks)
        with m.If(fetching & fed & elapsed):
            go(fetching, settling, timing.TABLE_LATENCY)
        with m.If(settling & elapsed):
            go(settling, preparing)
        with m.If(preparing):
            m.d.sync += timer.eq(self.sizes.positions - COUNT_OFFSET)
            with m.If(self.writer.cleared):
                go(preparing, priming)
        with m.If(priming & (elapsed | ~instruction.gathers)):
            m.d.comb += self.sequencer.launch.eq(1)
            go(priming, running)
        with m.If(running | self.source.busy):  # a crop outlasts the sequencer, and its flush starts when it ends
            m.d.sync += timer.eq(flush_length)
        with m.If(running & (self.sequencer.finished | expired)):
            go(running, flushing)
        with m.If(flushing & elapsed):
            with m.If(expired):
                go(flushing, done)
            with m.Elif(instruction.last):
                go(flushing, emitting)
            with m.Elif(needs_division):
                go(flushing, dividing, timing.DIVISION)
            with m.Else():
                go(flushing, fetching, fetch_clocks)
        with m.If(dividing & elapsed):
            go(dividing, fetching, fetch_clocks)
        with m.If(emitting & self.emitter.finished):
            go(emitting, done)
        with m.If(done & ended):
            go(done, idle)

        m.d.comb += [block.prepare.eq(preparing) for block in (self.sequencer, self.writer, self.normaliser)]
        m.d.comb += [block.halt.eq(expired) for block in (self.sequencer, self.source)]
        m.d.comb += [
            self.job.ready.eq(done & ended),
            self.table.jump.eq(idle),
            self.table.fetch.eq(fetching & fed),
            self.normaliser.divide.eq(dividing),
            self.emitter.run.eq(emitting),
            streamer.idle.eq(idle),
            streamer.start.eq(self.job.valid),
            streamer.run.eq(~(idle | emitting | done)),
            streamer.pause.eq(self.source.busy),  # a crop needs every clock of the memory's
        ]
        return m

    def _watchdog(self, m: Module, idle: Signal) -> Signal:
        """Gives a flag that rises when the job has run for too long, and stays high until it has ended."""
        job_clocks = Signal(self.sizes.watchdog_bits + 1, reset_less=True)
        expired = Signal()
        m.d.sync += [job_clocks.eq(job_clocks + 1), expired.eq(expired | job_clocks[-1])]
        with m.If(idle):
            m.d.sync += [job_clocks.eq(0), expired.eq(0)]
        return expired
