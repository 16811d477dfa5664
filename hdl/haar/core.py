"""The detector core: a scan plan and a frame in SDRAM go in, and the windows that pass the cascade come out."""

from typing import Any

from amaranth import Cat, Module, Signal
from amaranth.lib import stream, wiring
from amaranth.lib.wiring import In, Out

from ffp import frame_store
from ffp.haar import plan
from ffp.haar.sizes import HaarSizes
from ffp.scratch import ScratchSizes
from hdl.fifo import Fifo
from hdl.haar.bands import BandPacer
from hdl.haar.integral import IntegralWriter
from hdl.haar.lanes import Lanes
from hdl.haar.layouts import JOB, STRIP, new_window
from hdl.haar.lists import Scheduler
from hdl.haar.norms import WindowMaker
from hdl.haar.rows import RowReader
from hdl.haar.scaler import Scaler
from hdl.haar.sequencer import Sequencer
from hdl.haar.stages import StagePlayer
from hdl.memory.scratch import scratch_port
from hdl.pipeline import Skid
from hdl.ports import MEMORY_PORT, core_members

_PIPELINED_WINDOWS = 64  # more than can still arrive after the scaler is paused


class StripLoader(wiring.Component):
    """While `run` is high, reads each strip of the plan in turn, signals `start`, and waits for `done`."""

    def __init__(self) -> None:
        super().__init__(
            {
                "job": In(JOB),
                "run": In(1),
                "memory": Out(MEMORY_PORT),
                "strip": Out(STRIP),
                "start": Out(1),
                "done": In(1),
                "finished": Out(1),
            }
        )

    def elaborate(self, platform: Any) -> Module:
        m = Module()
        request, response = self.memory.request, self.memory.response
        record = Signal(16 * plan.STRIP_WORDS, reset_less=True)
        number = Signal.like(self.job.strips, reset_less=True)
        address = Signal(range(plan.STRIP_WORDS << len(number)), reset_less=True)
        asked, received = Signal(range(plan.STRIP_WORDS)), Signal(range(plan.STRIP_WORDS))
        m.d.comb += [self.strip.eq(record), request.payload.address.eq(frame_store.SCAN_PLAN_ADDRESS | address)]

        with m.If(request.valid & request.ready):
            m.d.sync += [address.eq(address + 1), asked.eq(asked + 1), request.valid.eq(asked != plan.STRIP_WORDS - 1)]
        with m.If(response.valid):
            m.d.sync += [record.eq(Cat(record[16:], response.payload)), received.eq(received + 1)]
        m.d.sync += self.start.eq(0)
        with m.FSM():
            with m.State("IDLE"):
                m.d.sync += [number.eq(0), address.eq(0)]
                with m.If(self.run):
                    m.next = "NEXT"
            with m.State("NEXT"):
                m.d.sync += [asked.eq(0), received.eq(0), number.eq(number + 1)]
                with m.If(number == self.job.strips):
                    m.next = "FINISHED"
                with m.Else():
                    m.d.sync += request.valid.eq(1)
                    m.next = "LOAD"
            with m.State("LOAD"):
                with m.If(response.valid & (received == plan.STRIP_WORDS - 1)):
                    m.d.sync += self.start.eq(1)
                    m.next = "SCAN"
            with m.State("SCAN"):
                with m.If(self.done):
                    m.next = "NEXT"
            with m.State("FINISHED"):
                m.d.comb += self.finished.eq(1)
                with m.If(~self.run):
                    m.next = "IDLE"
        return m


class HitWriter(wiring.Component):
    """Sends each hit, with the number of its band, as bytes."""

    def __init__(self, scratch: ScratchSizes) -> None:
        ports = {"hits": In(stream.Signature(scratch.index_bits)), "result": Out(stream.Signature(8))}
        super().__init__({**ports, "run": In(1), "released": In(1)})

    def elaborate(self, platform: Any) -> Module:
        m = Module()
        band = Signal(8 * plan.HIT_BYTES - len(self.hits.payload), reset_less=True)
        byte = Signal(range(plan.HIT_BYTES))
        m.d.sync += band.eq(band + self.released)
        with m.If(~self.run):
            m.d.sync += band.eq(0)
        with m.If(~self.result.valid):
            m.d.sync += self.result.payload.eq(Cat(self.hits.payload, band).word_select(byte, 8))
            m.d.sync += self.result.valid.eq(self.hits.valid)
        with m.Elif(self.result.ready):
            m.d.sync += [self.result.valid.eq(0), byte.eq(byte + 1)]
            m.d.comb += self.hits.ready.eq(byte == plan.HIT_BYTES - 1)
        return m


class HaarCore(wiring.Component):
    """Scales the frame strip by strip into an integral tile, and runs the cascade on a lane for each scratch bank.

    The two halves work at once and share the scratch memory's ports: writing a pixel takes a clock from the lanes.
    """

    def __init__(self, sizes: HaarSizes, scratch: ScratchSizes) -> None:
        self.sizes, self.scratch_sizes = sizes, scratch
        ports = {"memory": Out(MEMORY_PORT).array(3), "scratch": Out(scratch_port(scratch))}
        super().__init__({**core_members(plan.JOB), **ports})

    def elaborate(self, platform: Any) -> Module:
        m = Module()
        sizes, scratch = self.sizes, self.scratch_sizes
        m.submodules.loader = loader = StripLoader()
        m.submodules.pacer = pacer = BandPacer()
        m.submodules.reader = reader = RowReader()
        m.submodules.scaler = scaler = Scaler(sizes)
        m.submodules.integral = integral = IntegralWriter(sizes, scratch)
        m.submodules.maker = maker = WindowMaker(sizes, scratch)
        m.submodules.queue = queue = Fifo(new_window(sizes, scratch), sizes.queued_windows, name="haar new windows")
        m.submodules.skid = skid = Skid(new_window(sizes, scratch))
        m.submodules.scheduler = scheduler = Scheduler(sizes, scratch)
        m.submodules.player = player = StagePlayer(sizes)
        m.submodules.sequencer = sequencer = Sequencer(sizes, scratch)
        m.submodules.lanes = lanes = Lanes(sizes, scratch)
        m.submodules.writer = writer = HitWriter(scratch)

        for client, port in zip((reader.memory, player.memory, loader.memory), self.memory, strict=True):
            wiring.connect(m, client, wiring.flipped(port))
        for source, sink in (
            (pacer.rows, reader.rows),
            (reader.sources, scaler.sources),
            (reader.words, scaler.words),
            (scaler.pixels, integral.pixels),
            (scaler.pixels, maker.pixels),
            (queue.output, skid.input),
            (skid.output, scheduler.windows),
            (scheduler.arriving, lanes.arriving),
            (player.entries, sequencer.entries),
            (scheduler.hits, writer.hits),
            (writer.result, wiring.flipped(self.result)),
        ):
            wiring.connect(m, source, sink)
        m.d.comb += [block.job.eq(self.job.payload) for block in (loader, pacer, reader, maker, scheduler)]
        m.d.comb += [block.strip.eq(loader.strip) for block in (pacer, reader, scaler, integral, maker)]
        m.d.comb += [block.start.eq(loader.start) for block in (pacer, reader, integral, maker)]

        # From pixels to new windows.
        m.d.sync += scaler.pause.eq(queue.level >= sizes.queued_windows - _PIPELINED_WINDOWS)
        m.d.comb += [
            queue.input.valid.eq(maker.windows.valid),
            queue.input.payload.eq(maker.windows.payload),
            self.scratch.write_banks.eq(integral.write_banks),
            self.scratch.write_row.eq(integral.write_row),
            self.scratch.write_data.eq(integral.write_data),
            sequencer.yield_port.eq(integral.notice),
            sequencer.layout.eq(pacer.layout),
        ]

        # From new windows to hits.
        m.d.comb += [
            sequencer.launch.eq(scheduler.launch),
            sequencer.retire.eq(scheduler.retire),
            scheduler.swapped.eq(sequencer.operation.swap),
            scheduler.leaving.eq(lanes.leaving),
            player.advance.eq(scheduler.advance),
            player.rewind.eq(scheduler.rewind),
            player.thrifty.eq(~scheduler.later_stage),
            lanes.operation.eq(sequencer.operation),
            lanes.bias.eq(player.bias),
            self.scratch.rows.eq(lanes.rows),
            *(port.eq(offset) for port, offset in zip(self.scratch.offsets, sequencer.offsets, strict=True)),
            *(words.eq(port) for words, port in zip(lanes.words, self.scratch.words, strict=True)),
        ]

        m.d.sync += [
            loader.run.eq(self.job.valid & ~self.job.ready),
            player.run.eq(loader.run & (~loader.finished | pacer.unfinished)),
            self.job.ready.eq(loader.run & loader.finished & ~player.run & player.idle & ~self.job.ready),
        ]
        m.d.comb += [
            loader.done.eq(pacer.done),
            pacer.made.eq(maker.windows.payload.ends_band),
            pacer.released.eq(scheduler.released),
            writer.released.eq(scheduler.released),
            writer.run.eq(loader.run),
        ]
        return m
