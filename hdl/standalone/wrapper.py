"""Any of the cores, with its memories on the chip and a stream at each end."""

from typing import Any

from amaranth import Module, Signal
from amaranth.lib import stream, wiring
from amaranth.lib.wiring import In, Out

from hdl.memory.scratch import Scratch
from hdl.pipeline import Skid, delayed
from hdl.standalone.loader import FrameLoader
from hdl.standalone.memories import PortMemory, rom
from hdl.standalone.packets import Status, packet_beat
from hdl.standalone.setup import Setup


class StreamCore(wiring.Component):
    """Each packet of `pixels`, a frame in raster order, gives one packet of `results`, which ends in a `Status`.

    A packet of the wrong length gives its status alone. No pixel is taken while a frame is being worked on. Every
    output comes from a register.
    """

    def __init__(self, setup: Setup) -> None:
        self.setup = setup
        super().__init__(
            {
                "pixels": In(stream.Signature(packet_beat(setup.pixel_bits))),
                "results": Out(stream.Signature(packet_beat(setup.beat.bits))),
            }
        )

    def elaborate(self, platform: Any) -> Module:
        m = Module()
        setup = self.setup
        m.submodules.loader = loader = FrameLoader(setup.pixel_bits, *setup.stored_shape)
        m.submodules.core = core = setup.core()
        m.submodules.formatter = formatter = setup.formatter()
        m.submodules.sender = sender = Skid(packet_beat(setup.beat.bits))
        wiring.connect(m, wiring.flipped(self.pixels), loader.pixels)
        wiring.connect(m, core.result, formatter.bytes)
        wiring.connect(m, sender.output, wiring.flipped(self.results))
        for number, (port, areas) in enumerate(zip(core.memory, setup.areas(), strict=True)):
            m.submodules[f"memory{number}"] = memory = PortMemory(areas)
            wiring.connect(m, port, memory.port)
            wiring.connect(m, loader.frame, memory.frame)
        if setup.scratch:
            m.submodules.scratch = scratch = Scratch(setup.scratch)
            wiring.connect(m, core.scratch, scratch.clients[0])
        m.d.comb += core.job.payload.eq(int.from_bytes(setup.job, "little"))
        self._control(m, loader, core, formatter, sender.input)
        return m

    def _control(self, m: Module, loader: FrameLoader, core: Any, formatter: Any, results: Any) -> None:
        status, answered = Signal(Status), Signal()
        table_filled = self._fill_table(m, core.table) if self.setup.table else 1
        m.d.comb += [
            results.valid.eq(formatter.beats.valid),
            results.payload.data.eq(formatter.beats.payload),
            formatter.beats.ready.eq(results.ready),
        ]
        m.d.sync += loader.start.eq(0)
        with m.If(formatter.beats.valid):
            m.d.sync += answered.eq(1)
        with m.FSM():
            with m.State("OPEN"), m.If(table_filled):
                m.d.sync += [loader.start.eq(1), answered.eq(self.setup.may_find_nothing)]
                m.next = "LOAD"
            with m.State("LOAD"), m.If(loader.done):
                m.d.sync += status.eq(loader.status)
                m.next = "REPORT"
                with m.If(loader.status == Status.OK):
                    m.d.sync += core.job.valid.eq(1)
                    m.next = "RUN"
            with m.State("RUN"), m.If(core.job.ready):
                m.d.sync += core.job.valid.eq(0)
                m.next = "DRAIN"
            with m.State("DRAIN"), m.If(~formatter.busy):
                with m.If(~answered):
                    m.d.sync += status.eq(Status.FAILED)
                m.next = "REPORT"
            with m.State("REPORT"):
                m.d.comb += [results.valid.eq(1), results.payload.data.eq(status), results.payload.last.eq(1)]
                with m.If(results.ready):
                    m.next = "OPEN"

    def _fill_table(self, m: Module, table: Any) -> Any:
        """Copies the setup's table from a ROM. Says when that is done."""
        m.submodules.table = words = rom("table", len(table.payload.data), self.setup.table)
        address, filled = Signal.like(words.read[0].address), Signal()
        with m.If(address == len(self.setup.table) - 1):
            m.d.sync += filled.eq(1)
        with m.Else():
            m.d.sync += address.eq(address + 1)
        m.d.comb += [
            words.read[0].address.eq(address),
            table.valid.eq(delayed(m, ~filled, words.latency, reset=True)),
            table.payload.address.eq(delayed(m, address, words.latency)),
            table.payload.data.eq(words.read[0].data),
        ]
        return filled
