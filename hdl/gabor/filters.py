"""The separable filter: one multiplier sums down the columns, and one sums those sums across."""

from amaranth import Array, Cat, Const, Module, Mux, Signal, Value, signed
from amaranth.lib import wiring
from amaranth.lib.wiring import In, Out

from ffp import gabor
from hdl.gabor.ports import DISTANCES, RING_BITS, TERMS, schedule_port
from hdl.pipeline import delay, delay_line, register
from hdl.ports import layout_of
from hdl.ram import Ram


def _later(distance: int, clocks: int) -> int:
    """The schedule's distance, `clocks` after it was `distance`. It repeats, so later stages need no delayed copy."""
    return DISTANCES[(DISTANCES.index(distance) + clocks) % len(DISTANCES)]


class Filters(wiring.Component):
    """Applies a step's factor down one column of pixels and, at the same time, across the column sums so far.

    A factor is symmetric or antisymmetric, so the two values at each distance from the centre are first added or
    subtracted, and share one product.

    Ports:
        job: Holds the taps.
        schedule: The sequencer's steps.
        terms: The sum across, for each step that responds. Its payload stays for a whole step.
    """

    def __init__(self, sizes: gabor.GaborSizes) -> None:
        self._lines = Ram(8, sizes.columns << RING_BITS, name="gabor lines", read_ports=2)
        self._sums = Ram(signed(gabor.COLUMN_BITS), len(gabor.FACTORS) << RING_BITS, name="gabor sums", read_ports=2)
        self._read_latency = 1 + self._lines.latency  # the address, then the RAM
        self._product_latency = self._read_latency + 2  # the pair's sum, then the product
        super().__init__({"job": In(layout_of(gabor.JOB)), "schedule": In(schedule_port(sizes)), "terms": Out(TERMS)})

    def elaborate(self, platform: object) -> Module:
        m = Module()
        step, distance = self.schedule.step, self.schedule.distance
        m.submodules.lines = lines = self._lines
        m.submodules.sums = sums = self._sums

        # A step's sums are complete only during the next.
        last_step = register(m, "last_step", step, enable=distance == DISTANCES[-1], reset=True)
        centre = delay_line(m, "centre", distance == 0, self._read_latency)

        # Each ring is numbered by the centre of the window that an entry completes, which saves a subtraction.
        above = Mux(centre[0], gabor.RADIUS, -distance)  # at the centre this port writes the newest pixel instead
        column = delay(m, "column", step.column)
        for port, name, offset in zip(lines.read, ("row_above", "row_below"), (above, distance), strict=True):
            m.d.comb += port.address.eq(Cat(column, register(m, name, step.row + offset, shape=RING_BITS)))
        m.d.comb += [lines.write.data.eq(step.pixel), lines.write.enable.eq(centre[1] & step.stores)]

        down_factor = Array(Const(factor, 2) for factor in gabor.DOWN_FACTOR)[step.factor]
        newest_column = register(m, "newest_column", last_step.column + gabor.RADIUS + 1, shape=RING_BITS)
        newest = Cat(newest_column, last_step.factor)
        left, right = (Cat((step.column + offset)[:RING_BITS], down_factor) for offset in (-distance, distance))
        m.d.comb += [
            sums.read[0].address.eq(register(m, "left_address", Mux(centre[0], newest, left))),
            sums.read[1].address.eq(register(m, "right_address", right)),
            sums.write.enable.eq(centre[1] & last_step.active),
        ]

        factor = delay(m, "factor", step.factor, self._read_latency - 1)
        tap = self._tap(m, factor, distance)
        subtract = register(m, "subtract", factor == gabor.SLANT_SINE)  # the one antisymmetric factor
        first_product = register(m, "first_product", distance == _later(DISTANCES[0], self._product_latency - 1))

        def weighted_sum(name: str, ram: Ram, bits: int) -> Signal:
            near, far = (port.data for port in ram.read)
            width = len(near) + 1 + (not near.shape().signed)
            other = Mux(centre[-1], 0, near) ^ subtract.as_signed()
            with_carry = (far << 1 | 1) + (other << 1 | subtract) >> 1  # the extra low bit carries `subtract` in
            pair = register(m, f"{name}_pair", with_carry, shape=signed(width))
            product = register(m, f"{name}_product", pair * tap)
            total = Signal(signed(bits), name=f"{name}_total", reset_less=True)
            m.d.sync += total.eq(Mux(first_product, product, total + product))
            return total

        down = weighted_sum("down", lines, gabor.COLUMN_SHIFT + gabor.COLUMN_BITS)
        across = weighted_sum("across", sums, gabor.TERM_SHIFT + gabor.TERM_BITS)
        m.d.comb += sums.write.data.eq(down >> gabor.COLUMN_SHIFT)

        m.d.sync += self.terms.valid.eq(first_product & last_step.responds)
        term = Signal.like(self.terms.payload, name="term", reset_less=True)
        with m.If(first_product):
            m.d.sync += [term.factor.eq(last_step.factor), term.value.eq((across >> gabor.TERM_SHIFT - 1) + 1 >> 1)]
        m.d.comb += self.terms.payload.eq(term)
        return m

    def _tap(self, m: Module, factor: Value, distance: Value) -> Signal:
        """One of the job's taps. `factor` chooses six, and a clock later the one for the RAMs' words is taken."""
        taps = {}
        for away in range(gabor.RADIUS + 1):
            choices = Array(self.job[f"tap_{number}_{away}"] for number in gabor.FACTORS)
            taps[_later(away, self._read_latency)] = register(m, f"tap_at_{away}", choices[factor])
        return register(m, "tap", Array(taps[now] for now in sorted(taps))[distance])
