"""Any of the cores, with its memories on the chip and a stream at each end."""

from amaranth import Module, Signal, Value
from amaranth.lib import stream, wiring
from amaranth.lib.wiring import In, Out

from hdl.memory.scratch import Scratch
from hdl.pipeline import Skid, delay
from hdl.standalone.loader import FrameLoader
from hdl.standalone.memories import PortMemory, PortSharer, rom
from hdl.standalone.packets import Formatter, Status, packet_beat
from hdl.standalone.setup import Setup


class StreamCore(wiring.Component):
    """One core, made to run without a host or an SDRAM: it stores a frame, runs its one job, and sends the results.

    Ports:
        pixels: A packet is one frame in raster order, with `last` on its last pixel. It is taken at a pixel a clock.
            `ready` is then low until the frame's status has been sent.
        results: A packet for each frame: its results, and then a `Status`, which has `last`. A frame of the wrong
            length gives its status alone. `setup.clocks()` estimates the time from the last pixel to the status.

    Either stream may stall for any time, and every output comes from a register.
    """

    def __init__(self, setup: Setup) -> None:
        self.setup = setup
        super().__init__(
            {
                "pixels": In(stream.Signature(packet_beat(setup.pixel_bits))),
                "results": Out(stream.Signature(packet_beat(setup.beat.bits))),
            }
        )

    def elaborate(self, platform: object) -> Module:
        m = Module()
        setup = self.setup
        m.submodules.loader = loader = FrameLoader(setup.pixel_bits, *setup.stored_shape)
        m.submodules.core = core = setup.core()
        m.submodules.formatter = formatter = setup.formatter()
        m.submodules.sender = sender = Skid(packet_beat(setup.beat.bits))
        wiring.connect(m, wiring.flipped(self.pixels), loader.pixels)
        wiring.connect(m, core.result, formatter.bytes)
        wiring.connect(m, sender.output, wiring.flipped(self.results))
        ports, reached = core.memory, setup.areas()
        if len(ports) > len(reached) == 1:
            m.submodules.sharer = sharer = PortSharer(len(ports), PortMemory.latency)
            for port, client in zip(ports, sharer.clients, strict=True):
                wiring.connect(m, port, client)
            ports = [sharer.memory]
        for number, (port, areas) in enumerate(zip(ports, reached, strict=True)):
            m.submodules[f"memory{number}"] = memory = PortMemory(areas)
            wiring.connect(m, port, memory.port)
            wiring.connect(m, loader.frame, memory.frame)
        if setup.scratch:
            m.submodules.scratch = scratch = Scratch(setup.scratch)
            wiring.connect(m, core.scratch, scratch.clients[0])
        m.d.comb += core.job.payload.eq(int.from_bytes(setup.job, "little"))
        self._control(m, loader.control, core, formatter, sender.input)
        return m

    def _control(
        self,
        m: Module,
        loader: wiring.PureInterface,
        core: wiring.Component,
        formatter: Formatter,
        results: stream.Interface,
    ) -> None:
        status = Signal(Status)
        answered = Signal()  # the frame has given a result, or need not give any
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
                if self.setup.may_fail:
                    m.d.sync += answered.eq(~core.failed)
                m.next = "DRAIN"
            with m.State("DRAIN"), m.If(~formatter.busy):
                with m.If(~answered):
                    m.d.sync += status.eq(Status.FAILED)
                m.next = "REPORT"
            with m.State("REPORT"):
                m.d.comb += [results.valid.eq(1), results.payload.data.eq(status), results.payload.last.eq(1)]
                with m.If(results.ready):
                    m.next = "OPEN"

    def _fill_table(self, m: Module, table: stream.Interface) -> Value:
        """Copies the setup's table from a ROM into the core, a word a clock. The result is high once that is done."""
        m.submodules.table = words = rom("table", len(table.payload.data), self.setup.table)
        address = Signal.like(words.read[0].address, name="table_address")
        filled = Signal(name="table_filled")
        with m.If(address == len(self.setup.table) - 1):
            m.d.sync += filled.eq(1)
        with m.Else():
            m.d.sync += address.eq(address + 1)
        m.d.comb += [
            words.read[0].address.eq(address),
            table.valid.eq(delay(m, "table_filling", ~filled, words.latency, reset=True)),
            table.payload.address.eq(delay(m, "table_address", address, words.latency)),
            table.payload.data.eq(words.read[0].data),
        ]
        return filled
