"""Decides which stage runs next, and on which windows."""

from amaranth import Cat, Module, Signal
from amaranth.lib import stream, wiring
from amaranth.lib.wiring import In, Out

from ffp.haar.sizes import HaarSizes
from ffp.scratch import ScratchSizes
from hdl.haar.layouts import BATCH_CONTROL, JOB, STAGE_CONTROL, new_window, window_chain
from hdl.haar.lists import WindowLists
from hdl.pipeline import register

_RESUME_CLOCKS = 2  # from a swap to the next step, with no wait: one in the state SWAP, and one in RESUME


class Scheduler(wiring.Component):
    """Feeds the lanes with batches of windows, stage by stage, and reports the windows that pass every stage.

    The first stage runs on new windows as they come, until a band ends or a list is nearly full. Then each later stage
    runs on all the survivors of the one before, which keeps the lanes full. What is left after the last stage is read
    out of the lists once more, as hits, and the first stage resumes.

    job: gives the number of stages.
    windows: new windows in raster order, at most one a clock.
    chain: shifts one batch out of the lanes and the next in. It rests from a request until `swap_latency` clocks
        after `batch.swapped`.
    batch: asks the sequencer to swap batches.
    stage: tells the stage player which stage to play. It changes only while the lanes are empty.
    hits: the scratch index of each window that passed.
    band_released: a pulse when a band's last hit has been taken, after which its rows may be overwritten.
    starved, reporting: it waits for a new window; it reads out hits. Benchmarks count these.
    """

    def __init__(self, sizes: HaarSizes, scratch: ScratchSizes, *, swap_latency: int) -> None:
        self.lists = WindowLists(sizes, scratch)
        self._swap_wait = max(swap_latency - self.lists.latency - _RESUME_CLOCKS, 0)
        self._admitting = Signal(init=1, name="admitting")  # new windows may enter the lanes
        self._band_ended = Signal(name="band_ended")  # the last window of a band has entered
        self._stepping = Signal(init=1, name="stepping")  # high in the state STEP
        self._shadow_loaded = Signal(name="shadow_loaded")  # the batch that is entering has a valid window
        super().__init__(
            {
                "job": In(JOB),
                "windows": In(stream.Signature(new_window(sizes, scratch))),
                "chain": Out(window_chain(sizes, scratch)),
                "batch": Out(BATCH_CONTROL),
                "stage": Out(STAGE_CONTROL),
                "hits": Out(stream.Signature(scratch.index_bits)),
                "band_released": Out(1),
                "starved": Out(1),
                "reporting": Out(1),
            }
        )

    def elaborate(self, platform: object) -> Module:
        m = Module()
        m.submodules.lists = self.lists
        self._admit_new_windows(m)
        self._route_entering_windows(m)
        self._run_batches(m)
        return m

    def _admit_new_windows(self, m: Module) -> None:
        """A window can enter only the lane of its origin's bank. In raster order they mostly fill the lanes in turn."""
        lists, window, admitting = self.lists, self.windows.payload, self._admitting
        bank_bits = len(lists.lane)
        its_turn = window.origin[:bank_bits] == lists.lane
        m.d.comb += [
            self.starved.eq(self._stepping & admitting & ~self.windows.valid),
            lists.step.eq(self._stepping & (~admitting | self.windows.valid)),
            self.windows.ready.eq(self._stepping & admitting & its_turn),
            lists.new.valid.eq(admitting & its_turn & window.present),
            lists.new.row.eq(window.origin[bank_bits:]),
            lists.new.root.eq(window.root),
            lists.from_list.eq(self.stage.past_first),
        ]
        with m.If(self.windows.valid & self.windows.ready & window.ends_band):
            m.d.sync += [admitting.eq(0), self._band_ended.eq(1)]

    def _route_entering_windows(self, m: Module) -> None:
        """Windows from the lists go into the lanes or, after the last stage, out as hits."""
        lists, entering = self.lists, self.lists.chain.entering
        m.d.comb += [
            self.chain.shift.eq(lists.chain.shift),
            self.chain.entering.eq(entering),
            self.chain.entering.valid.eq(entering.valid & ~self.reporting),
            lists.chain.leaving.eq(self.chain.leaving),
        ]
        with m.If(self.hits.ready):
            m.d.sync += self.hits.valid.eq(0)
        with m.If(lists.chain.shift & entering.valid):
            bank = (lists.lane - 1)[: len(lists.lane)]  # a report takes one step at a time, and this was the last
            m.d.sync += [
                self._shadow_loaded.eq(1),
                self.hits.valid.eq(self.reporting),
                self.hits.payload.eq(Cat(bank, entering.row)),
            ]

    def _run_batches(self, m: Module) -> None:
        """Takes a step for each lane, swaps, and repeats until both the active and the shadow batch are empty."""
        lists, batch, loaded = self.lists, self.batch, self._shadow_loaded
        active_loaded = Signal()
        wait = Signal(range(max(self._swap_wait, lists.latency) + 1))
        stage_number = Signal.like(self.job.stages)
        at_last_stage = register(m, "at_last_stage", (stage_number + 1)[: len(stage_number)] == self.job.stages)
        pulses = Cat(self.band_released, self.stage.advance, self.stage.rewind, lists.start_stage)
        m.d.sync += [wait.eq(wait - wait.any()), pulses.eq(0)]

        with m.FSM():
            with m.State("STEP"):
                with m.If(lists.step):
                    m.d.sync += [lists.lane.eq(lists.lane + 1), wait.eq(lists.latency)]
                    with m.If(lists.lane.all() | self.reporting):
                        m.d.sync += self._stepping.eq(0)
                        m.next = "DECIDE"
            with m.State("DECIDE"):
                with m.If((wait == 0) & ~self.hits.valid):
                    with m.If(lists.lane == 0):
                        m.d.sync += [lists.slot.eq(lists.slot + 1), loaded.eq(0)]
                    with m.If(self.reporting & (lists.lane.any() | loaded)):
                        m.next = "RESUME"
                    with m.Elif(loaded | active_loaded):
                        m.d.sync += [batch.launch.eq(loaded), batch.retire.eq(~loaded), active_loaded.eq(loaded)]
                        m.next = "SWAP"
                    with m.Elif(self._admitting):
                        m.next = "RESUME"
                    with m.Else():
                        m.next = "STAGE_DONE"
            with m.State("SWAP"):
                with m.If(batch.swapped):
                    m.d.sync += [batch.launch.eq(0), batch.retire.eq(0), wait.eq(self._swap_wait)]
                    m.d.sync += self._admitting.eq(self._admitting & ~lists.full)
                    m.next = "RESUME"
            with m.State("RESUME"):
                with m.If(wait == 0):
                    m.d.sync += self._stepping.eq(1)
                    m.next = "STEP"
            with m.State("STAGE_DONE"):
                self._choose_next_stage(m, stage_number, at_last_stage)
                m.next = "RESUME"

    def _choose_next_stage(self, m: Module, stage_number: Signal, at_last_stage: Signal) -> None:
        lists, stage = self.lists, self.stage
        m.d.sync += [lists.start_stage.eq(1), lists.slot.eq(0)]
        with m.If(lists.occupied):
            m.d.sync += [
                stage_number.eq(stage_number + 1),
                stage.past_first.eq(1),
                stage.advance.eq(~at_last_stage),
                self.reporting.eq(at_last_stage),
            ]
        with m.Else():
            m.d.sync += [
                stage_number.eq(0),
                stage.past_first.eq(0),
                stage.rewind.eq(stage.past_first),
                self.reporting.eq(0),
                self._admitting.eq(1),
                self._band_ended.eq(0),
                self.band_released.eq(self._band_ended),
            ]
