"""The skin core: a colour frame in SDRAM goes in, and its cells and regions come out."""

from functools import reduce
from operator import or_

from amaranth import Cat, Module, Mux, Signal
from amaranth.lib import stream, wiring
from amaranth.lib.wiring import In, Out

from ffp.skin.job import JOB, SkinSizes
from hdl.pipeline import register
from hdl.ports import MEMORY_PORT, TABLE_WRITE, core_members
from hdl.skin.classifier import SkinClassifier
from hdl.skin.prober import Prober
from hdl.skin.scanner import Scanner
from hdl.skin.walker import Walker


class SkinCore(wiring.Component):
    """Runs the sized search exactly as `ffp.skin.SizedSearch.run` does. docs/skin-core.md shows its pipeline.

    The prober first writes every cell to the frame's slot. The scanner and the walker then read them back, and find
    the regions.

    Ports:
        job: A `ffp.skin.job.JOB`. See `hdl.ports.core_members`.
        result: A byte of flags for each cell, and a record just before each region's first cell.
        memory[0]: Reads the colour plane, and reads and writes the cells, at most once every other clock.
        table: Loads the skin model.
    """

    def __init__(self, sizes: SkinSizes) -> None:
        self.sizes = sizes
        super().__init__({**core_members(JOB), "memory": Out(MEMORY_PORT).array(1), "table": In(TABLE_WRITE)})

    def elaborate(self, platform: object) -> Module:
        m = Module()
        m.submodules.classifier = classifier = SkinClassifier()
        m.submodules.prober = prober = Prober(self.sizes)
        m.submodules.scanner = scanner = Scanner()
        m.submodules.walker = walker = Walker()
        probing, scanning = prober.control, scanner.control
        wiring.connect(m, wiring.flipped(self.table), classifier.table)
        wiring.connect(m, classifier.skin, prober.skin)
        wiring.connect(m, scanner.starts, walker.starts)
        m.d.comb += [job.eq(self.job.payload) for job in (probing.job, scanning.job, walker.job)]
        self._share_memory(m, [block.accesses for block in (prober, scanner, walker)])

        response = self.memory[0].response
        m.d.comb += [
            classifier.pixels.valid.eq(response.valid & ~scanning.run),
            classifier.pixels.payload.eq(response.payload),
        ]
        cell_valid = register(m, "cell_valid", response.valid, reset=True)
        cell = register(m, "cell", response.payload)
        for block in (scanner, walker):
            m.d.comb += [block.cells.valid.eq(cell_valid), block.cells.payload.eq(cell)]

        # The scanner is drained while the walker works, so their bytes never meet.
        m.d.comb += [
            self.result.valid.eq(scanner.flags.valid | walker.record.valid),
            self.result.payload.eq(Mux(scanner.flags.valid, scanner.flags.payload, walker.record.payload)),
            scanner.flags.ready.eq(self.result.ready),
            walker.record.ready.eq(self.result.ready),
        ]
        m.d.sync += [
            probing.run.eq(self.job.valid & ~self.job.ready),
            scanning.run.eq(probing.run & probing.finished & ~self.job.ready),
            self.job.ready.eq(scanning.run & scanning.finished & ~self.memory[0].request.valid & ~self.job.ready),
        ]
        return m

    def _share_memory(self, m: Module, clients: list[stream.Interface]) -> None:
        """Only one of the three blocks asks at a time, so they share one request register with no arbiter."""
        request = self.memory[0].request
        held = Signal.like(clients[0].payload, name="access", reset_less=True)
        m.d.comb += [client.ready.eq(~request.valid) for client in clients]
        m.d.comb += [
            request.payload.address.eq(Cat(held.offset, self.job.payload.slot)),
            request.payload.write.eq(held.write),
            request.payload.data.eq(held.cell),
        ]
        with m.If(~request.valid):
            m.d.sync += [
                request.valid.eq(Cat(client.valid for client in clients).any()),
                held.eq(reduce(or_, (Mux(client.valid, client.payload.as_value(), 0) for client in clients))),
            ]
        with m.Elif(request.ready):
            m.d.sync += request.valid.eq(0)
