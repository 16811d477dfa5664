"""The Gabor core: a strip of a grey frame in SDRAM goes in, and four signed bytes for each window come out."""

from amaranth import Module
from amaranth.lib import wiring
from amaranth.lib.wiring import Out

from ffp import gabor
from hdl.gabor.filters import Filters
from hdl.gabor.responses import Responses
from hdl.gabor.sequencer import Sequencer
from hdl.ports import MEMORY_PORT, core_members


class GaborCore(wiring.Component):
    """Filters a strip exactly as `ffp.gabor.GaborBank.apply` does. docs/gabor-core.md shows its pipeline.

    Ports:
        job: A `ffp.gabor.JOB`, which names the strip and holds the taps. See `hdl.ports.core_members`.
        result: Four bytes for each window, in raster order.
        memory[0]: Reads the strip, once.
    """

    def __init__(self, sizes: gabor.GaborSizes) -> None:
        self.sizes = sizes
        super().__init__({**core_members(gabor.JOB), "memory": Out(MEMORY_PORT).array(1)})

    def elaborate(self, platform: object) -> Module:
        m = Module()
        m.submodules.sequencer = sequencer = Sequencer(self.sizes)
        m.submodules.filters = filters = Filters(self.sizes)
        m.submodules.responses = responses = Responses()
        wiring.connect(m, sequencer.memory, wiring.flipped(self.memory[0]))
        wiring.connect(m, sequencer.schedule, filters.schedule)
        wiring.connect(m, sequencer.reservations, responses.reservations)
        wiring.connect(m, filters.terms, responses.terms)
        wiring.connect(m, responses.result, wiring.flipped(self.result))

        control, all_taken = sequencer.control, responses.reservations.reserved == 0
        m.d.comb += [control.job.eq(self.job.payload), filters.job.eq(self.job.payload)]
        m.d.sync += [
            control.run.eq(self.job.valid & ~self.job.ready),
            self.job.ready.eq(control.run & control.finished & all_taken & ~self.job.ready),
        ]
        return m
