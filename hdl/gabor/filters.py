"""The separable filter: one multiplier sums down the columns, and one sums those sums across."""

from typing import Any

from amaranth import Array, Cat, Const, Module, Mux, Signal, signed
from amaranth.lib import data, stream, wiring
from amaranth.lib.wiring import In, Out

from ffp import gabor
from hdl.gabor.sequencer import DISTANCES, RING_BITS, beat_layout
from hdl.pipeline import delayed, narrowed, timeline
from hdl.ports import layout_of
from hdl.ram import Ram

TERMS = stream.Signature(data.StructLayout({"factor": 2, "value": signed(gabor.TERM_BITS)}), always_ready=True)

# Clocks from a beat's distance to the RAMs' words, to the sums of pairs, and to the products.
_READ, _PAIRED, _MULTIPLIED = 3, 4, 5


class Filters(wiring.Component):
    """Both multipliers use the beat's factor, on pairs of values that lie equally far from the centre."""

    def __init__(self, sizes: gabor.GaborSizes) -> None:
        self.sizes = sizes
        super().__init__(
            {
                "job": In(layout_of(gabor.JOB)),
                "distance": In(range(gabor.RADIUS + 1)),
                "beat": In(beat_layout(sizes)),
                "terms": Out(TERMS),
            }
        )

    def elaborate(self, platform: Any) -> Module:
        m = Module()
        beat, distance = self.beat, self.distance
        m.submodules.lines = lines = Ram(8, self.sizes.columns << RING_BITS, name="gabor lines", read_ports=2)
        m.submodules.sums = sums = Ram(signed(gabor.COLUMN_BITS), 4 << RING_BITS, name="gabor sums", read_ports=2)

        # What is needed of a beat during the one after it.
        previous, opening = Signal.like(beat), delayed(m, distance == DISTANCES[-1])
        with m.If(distance == DISTANCES[-1]):
            m.d.sync += previous.eq(beat)
        centres = timeline(m, distance == 0, _READ)

        # Each ring is numbered by the centre of the window that an entry completes, which saves a subtraction.
        behind = Mux(centres[0], gabor.RADIUS, -distance)
        column = delayed(m, beat.column)
        for port, offset in zip(lines.read, (behind, distance), strict=True):
            m.d.comb += port.address.eq(Cat(column, narrowed(m, beat.row + offset, RING_BITS)))
        m.d.comb += [lines.write.data.eq(beat.pixel), lines.write.enable.eq(centres[1] & beat.stores)]

        source = Array(Const(factor, 2) for factor in gabor.DOWN_FACTOR)[beat.factor]
        written = Cat(narrowed(m, previous.column + gabor.RADIUS + 1, RING_BITS), previous.factor)
        before, after = (Cat((beat.column + offset)[:RING_BITS], source) for offset in (-distance, distance))
        m.d.comb += [
            sums.read[0].address.eq(delayed(m, Mux(centres[0], written, before))),
            sums.read[1].address.eq(delayed(m, after)),
            sums.write.enable.eq(centres[1] & previous.active),
        ]

        factors = timeline(m, beat.factor, _READ - 1)
        tap = self._tap(m, factors[-1], delayed(m, distance, _READ))
        odd, first = delayed(m, factors[-1] == gabor.SLANT_SINE), delayed(m, opening, _MULTIPLIED)

        def weighted_sum(ram: Ram, bits: int) -> Signal:
            near, far = (port.data for port in ram.read)
            width = len(near) + 1 + (not near.shape().signed)
            other = Mux(centres[_READ], 0, near) ^ odd.as_signed()
            pair = narrowed(m, (far << 1 | 1) + (other << 1 | odd) >> 1, signed(width))  # with `odd` as a carry in
            product, total = delayed(m, pair * tap), Signal(signed(bits), reset_less=True)
            m.d.sync += total.eq(Mux(first, product, total + product))
            return total

        down = weighted_sum(lines, gabor.COLUMN_SHIFT + gabor.COLUMN_BITS)
        across = weighted_sum(sums, gabor.TERM_SHIFT + gabor.TERM_BITS)
        m.d.comb += sums.write.data.eq(down >> gabor.COLUMN_SHIFT)

        # The term then stays for a beat.
        m.d.sync += self.terms.valid.eq(first & previous.answers)
        term = Signal.like(self.terms.payload, reset_less=True)
        with m.If(first):
            m.d.sync += [term.factor.eq(previous.factor), term.value.eq((across >> gabor.TERM_SHIFT - 1) + 1 >> 1)]
        m.d.comb += self.terms.payload.eq(term)
        return m

    def _tap(self, m: Module, factor: Any, distance: Any) -> Any:
        """Picked by `factor` and, a clock later, by `distance`."""
        choices = (Array(self.job[f"tap_{k}_{away}"] for k in gabor.FACTORS) for away in range(gabor.RADIUS + 1))
        return delayed(m, Array([delayed(m, taps[factor]) for taps in choices])[distance])
