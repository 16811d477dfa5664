"""Takes a job through its instructions."""

from typing import Any

from amaranth import Module, Signal, signed
from amaranth.lib import wiring
from amaranth.lib.wiring import In, Out

from ffp.engine import timing
from ffp.engine.formats import COUNT_OFFSET, Operation, instruction_record, instruction_words
from ffp.engine.sizes import NetworkSizes
from ffp.scratch import ScratchSizes
from hdl.pipeline import delayed
from hdl.ports import layout_of


class Control(wiring.Component):
    """Each output but `launch` and `expired` names a state. A job that the watchdog stops gives no result."""

    def __init__(self, sizes: NetworkSizes, scratch: ScratchSizes) -> None:
        self.sizes, self.scratch = sizes, scratch
        inputs = ("job", "cleared", "finished", "cropper_busy", "emitted")
        outputs = ("idle", "fetching", "preparing", "launch", "dividing", "emitting", "done", "expired")
        super().__init__(
            {"instruction": In(layout_of(instruction_record(scratch)))}
            | dict.fromkeys(inputs, In(1))
            | dict.fromkeys(outputs, Out(1))
        )

    def elaborate(self, platform: Any) -> Module:
        m = Module()
        instruction, flush = self.instruction, timing.flush(self.sizes, self.scratch)
        fetch = instruction_words(self.scratch)
        timer = Signal(signed(max(flush, fetch, timing.DIVISION).bit_length() + 1), reset_less=True)
        m.d.sync += timer.eq(timer - 1)
        elapsed = timer[-1]

        states = {name: getattr(self, name) for name in ("fetching", "preparing", "dividing", "emitting", "done")}
        states |= {name: Signal(name=name) for name in ("settling", "priming", "running", "flushing")}
        states["idle"] = Signal(name="waiting", init=1)
        m.d.comb += self.idle.eq(states["idle"])

        def go(source: str, target: str, clocks: int = 0) -> None:
            m.d.sync += [states[source].eq(0), states[target].eq(1)]
            if clocks:
                m.d.sync += timer.eq(clocks - COUNT_OFFSET)

        divides = delayed(m, instruction.operation.matches(Operation.CROP, Operation.MEASURE))
        with m.If(self.idle & self.job):
            go("idle", "fetching", fetch)
        with m.If(self.fetching & elapsed):
            go("fetching", "settling", timing.TABLE_LATENCY)
        with m.If(states["settling"] & elapsed):
            go("settling", "preparing")
        with m.If(self.preparing):
            m.d.sync += timer.eq(self.sizes.positions - COUNT_OFFSET)
            with m.If(self.cleared):
                go("preparing", "priming")
        with m.If(states["priming"] & (elapsed | ~instruction.gathers)):
            m.d.comb += self.launch.eq(1)
            go("priming", "running")
        with m.If(states["running"] | self.cropper_busy):
            m.d.sync += timer.eq(flush - COUNT_OFFSET)
        with m.If(states["running"] & (self.finished | self.expired)):
            go("running", "flushing")
        with m.If(states["flushing"] & elapsed):
            with m.If(self.expired):
                go("flushing", "done")
            with m.Elif(instruction.last):
                go("flushing", "emitting")
            with m.Elif(divides):
                go("flushing", "dividing", timing.DIVISION)
            with m.Else():
                go("flushing", "fetching", fetch)
        with m.If(self.dividing & elapsed):
            go("dividing", "fetching", fetch)
        with m.If(self.emitting & self.emitted):
            go("emitting", "done")
        with m.If(self.done):
            go("done", "idle")

        watchdog = Signal(self.sizes.watchdog_bits + 1, reset_less=True)
        m.d.sync += [watchdog.eq(watchdog + 1), self.expired.eq(self.expired | watchdog[-1])]
        with m.If(self.idle):
            m.d.sync += [watchdog.eq(0), self.expired.eq(0)]
        return m
