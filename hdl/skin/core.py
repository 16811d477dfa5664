"""The skin core: a colour frame in SDRAM goes in, and its cells and regions come out."""

from functools import reduce
from operator import or_
from typing import Any

from amaranth import Cat, Module, Mux, Signal
from amaranth.lib import wiring
from amaranth.lib.wiring import In, Out

from ffp.skin.job import JOB, SkinSizes
from hdl.pipeline import delayed
from hdl.ports import MEMORY_PORT, TABLE_WRITE, core_members
from hdl.skin.classifier import SkinClassifier
from hdl.skin.prober import Prober
from hdl.skin.scanner import Scanner
from hdl.skin.walker import Walker


class SkinCore(wiring.Component):
    """Equals `ffp.skin.SizedSearch.run`, for the model in its table. It probes first, and then finds regions."""

    def __init__(self, sizes: SkinSizes) -> None:
        self.sizes = sizes
        super().__init__({**core_members(JOB), "memory": Out(MEMORY_PORT).array(1), "table": In(TABLE_WRITE)})

    def elaborate(self, platform: Any) -> Module:
        m = Module()
        m.submodules.classifier = classifier = SkinClassifier()
        m.submodules.prober = prober = Prober(self.sizes)
        m.submodules.scanner = scanner = Scanner()
        m.submodules.walker = walker = Walker()
        wiring.connect(m, wiring.flipped(self.table), classifier.table)
        wiring.connect(m, classifier.skin, prober.skin)
        wiring.connect(m, scanner.starts, walker.starts)
        m.d.comb += [block.job.eq(self.job.payload) for block in (prober, scanner, walker)]
        self._ask(m, [block.accesses for block in (prober, scanner, walker)])

        response = self.memory[0].response
        m.d.comb += [
            classifier.pixels.valid.eq(response.valid & ~scanner.run),
            classifier.pixels.payload.eq(response.payload),
        ]
        answered, word = delayed(m, response.valid, reset=True), delayed(m, response.payload)
        for block in (scanner, walker):
            m.d.comb += [block.cells.valid.eq(answered), block.cells.payload.eq(word)]

        # The scanner is drained while the walker works, so their bytes never meet.
        m.d.comb += [
            self.result.valid.eq(scanner.flags.valid | walker.record.valid),
            self.result.payload.eq(Mux(scanner.flags.valid, scanner.flags.payload, walker.record.payload)),
            scanner.flags.ready.eq(self.result.ready),
            walker.record.ready.eq(self.result.ready),
        ]
        m.d.sync += [
            prober.run.eq(self.job.valid & ~self.job.ready),
            scanner.run.eq(prober.run & prober.finished & ~self.job.ready),
            self.job.ready.eq(scanner.run & scanner.finished & ~self.memory[0].request.valid & ~self.job.ready),
        ]
        return m

    def _ask(self, m: Module, clients: list[Any]) -> None:
        """One register for the three blocks, of which only one asks at a time."""
        request, held = self.memory[0].request, Signal.like(clients[0].payload, reset_less=True)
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
