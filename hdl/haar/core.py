"""The detector core: a scan plan and a frame in SDRAM go in, and the windows that pass the cascade come out."""

from amaranth import Module
from amaranth.lib import wiring
from amaranth.lib.wiring import Out

from ffp.haar import plan
from ffp.haar.sizes import HaarSizes
from ffp.scratch import ScratchSizes
from hdl.fifo import Fifo
from hdl.haar.bands import BandPacer
from hdl.haar.hits import HitWriter
from hdl.haar.integral import IntegralWriter
from hdl.haar.lanes import Lanes
from hdl.haar.layouts import new_window
from hdl.haar.loader import StripLoader
from hdl.haar.norms import WindowMaker
from hdl.haar.rows import RowReader
from hdl.haar.scaler import Scaler
from hdl.haar.scheduler import Scheduler
from hdl.haar.sequencer import Sequencer
from hdl.haar.stages import StagePlayer
from hdl.memory.scratch import scratch_port
from hdl.pipeline import Skid
from hdl.ports import MEMORY_PORT, core_members

_LEVEL_STEP = 64  # the queue's level is compared with a multiple of this, which takes only its top bits


class HaarCore(wiring.Component):
    """Finds the windows of a frame that pass a cascade. docs/haar-core.md has the block diagram.

    The front end scales the frame strip by strip, writes its integral image into the scratch memory and queues each
    window. The back end runs the cascade on those windows, with one lane for each scratch bank. The two work at once
    and share the scratch memory's ports, so each write takes a clock from the lanes.

    job: a `plan.JOB`, with the timing that `core_members` describes.
    result: `plan.HIT_BYTES` for each hit. A stall here stalls the scan.
    memory: three read-only ports to the frame store, for the frame, the cascade and the plan.
    scratch: the scratch memory, which must be this core's for the whole job.
    """

    def __init__(self, sizes: HaarSizes, scratch: ScratchSizes) -> None:
        self.loader = StripLoader()
        self.pacer = BandPacer()
        self.reader = RowReader()
        self.scaler = Scaler(sizes)
        self.maker = WindowMaker(sizes, scratch)
        self.integral = IntegralWriter(
            sizes, scratch, notice_clocks=Sequencer.latency, window_clocks=self.maker.latency
        )
        self.queue = Fifo(new_window(sizes, scratch), sizes.queued_windows, name="haar new windows")
        self.skid = Skid(new_window(sizes, scratch))
        self.player = StagePlayer(sizes)
        self.sequencer = Sequencer(sizes, scratch)
        self.lanes = Lanes(sizes, scratch, offset_latency=Sequencer.offset_latency)
        self.scheduler = Scheduler(sizes, scratch, swap_latency=self.lanes.latency)
        self.writer = HitWriter(scratch)
        ports = {"memory": Out(MEMORY_PORT).array(3), "scratch": Out(scratch_port(scratch))}
        super().__init__({**core_members(plan.JOB), **ports})

    def elaborate(self, platform: object) -> Module:
        m = Module()
        for name, block in vars(self).items():
            if isinstance(block, wiring.Component):
                m.submodules[name] = block
        for client, port in zip((self.reader.memory, self.player.memory, self.loader.memory), self.memory, strict=True):
            wiring.connect(m, client, wiring.flipped(port))
        self._connect_front_end(m)
        self._connect_queue(m)
        self._connect_back_end(m)
        self._run_job(m)
        return m

    def _connect_front_end(self, m: Module) -> None:
        """From the plan and the frame to the integral image and new windows."""
        loader, pacer, reader, scaler = self.loader, self.pacer, self.reader, self.scaler
        integral, maker = self.integral, self.maker
        wiring.connect(m, loader.strip, pacer.strip, reader.strip, scaler.strip, integral.strip, maker.strip)
        wiring.connect(m, pacer.rows, reader.rows)
        wiring.connect(m, reader.sources, scaler.sources)
        wiring.connect(m, reader.words, scaler.words)
        wiring.connect(m, scaler.pixels, integral.pixels)
        wiring.connect(m, scaler.pixels, maker.pixels)
        m.d.comb += [
            self.scratch.write_banks.eq(integral.write.banks),
            self.scratch.write_row.eq(integral.write.row),
            self.scratch.load_banks.eq(integral.write.load),
            self.scratch.write_data.eq(integral.write.data),
            integral.paused.eq(scaler.pause),
            pacer.band_queued.eq(maker.windows.payload.ends_band),
            loader.strip_done.eq(pacer.strip_done),
        ]

    def _connect_queue(self, m: Module) -> None:
        """New windows cannot be stalled, so the scaler pauses while the queue still has room for those on their way."""
        queue, windows = self.queue, self.maker.windows
        on_their_way = 1 + self.scaler.pause_latency + self.maker.latency  # the 1 is the register on `pause`
        headroom = (on_their_way // _LEVEL_STEP + 1) * _LEVEL_STEP
        m.d.sync += self.scaler.pause.eq(queue.level >= queue.depth - headroom)
        m.d.comb += [queue.input.valid.eq(windows.valid), queue.input.payload.eq(windows.payload)]
        wiring.connect(m, queue.output, self.skid.input)
        wiring.connect(m, self.skid.output, self.scheduler.windows)

    def _connect_back_end(self, m: Module) -> None:
        """From new windows and the cascade to hits."""
        scheduler, player, sequencer, lanes = self.scheduler, self.player, self.sequencer, self.lanes
        wiring.connect(m, scheduler.stage, player.control)
        wiring.connect(m, scheduler.batch, sequencer.batch)
        wiring.connect(m, scheduler.chain, lanes.chain)
        wiring.connect(m, player.entries, sequencer.entries)
        wiring.connect(m, scheduler.hits, self.writer.hits)
        wiring.connect(m, self.writer.result, wiring.flipped(self.result))
        m.d.comb += [
            sequencer.stall.eq(self.integral.stall),
            sequencer.flush.eq(player.flush),
            sequencer.layout.eq(self.pacer.layout),
            lanes.operation.eq(sequencer.operation),
            lanes.bias.eq(player.bias),
            self.scratch.rows.eq(lanes.rows),
            self.scratch.offset.eq(sequencer.added_offset),
            self.scratch.second_offset.eq(sequencer.subtracted_offset),
            self.scratch.subtract.eq(1),
            lanes.differences.eq(self.scratch.words),
            self.pacer.band_released.eq(scheduler.band_released),
            self.writer.band_released.eq(scheduler.band_released),
        ]

    def _run_job(self, m: Module) -> None:
        """The job ends when the last strip is scaled, its last band is released, and no read is in flight."""
        loader, player = self.loader, self.player
        job_ports = (loader.job, self.pacer.job, self.reader.job, self.maker.job, self.scheduler.job)
        m.d.comb += [port.eq(self.job.payload) for port in job_ports]
        m.d.comb += self.writer.run.eq(loader.run)
        m.d.sync += [
            loader.run.eq(self.job.valid & ~self.job.ready),
            player.run.eq(loader.run & (~loader.finished | self.pacer.band_pending)),
            self.job.ready.eq(loader.run & loader.finished & ~player.run & player.idle & ~self.job.ready),
        ]
