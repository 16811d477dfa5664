"""The lanes, which all run the same stump, each on its own window."""

from itertools import accumulate
from typing import NamedTuple

from amaranth import Cat, Module, Signal, Value, signed
from amaranth.lib import data, wiring
from amaranth.lib.wiring import In, Out

from ffp.haar.cascade import SCORE_BITS
from ffp.haar.program import MIN_STUMP_CLOCKS, Fold
from ffp.haar.sizes import HaarSizes
from ffp.scratch import ScratchSizes
from hdl.haar import stump
from hdl.haar.layouts import OPERATION, lane_window, window_chain
from hdl.pipeline import delay, delay_line, register, sparse_delay_line
from hdl.ram import RamDelay


class LaneClocks(NamedTuple):
    """How many clocks after an operation each of its values is ready."""

    offsets: int
    differences: int
    sums: int
    features: int
    above: int
    votes: int
    passing: int


class WindowRegisters(wiring.Component):
    """Double-buffers the lanes' windows, so that changing batches costs no clock.

    Each lane has an active window, which it works on, and a shadow window. The shadows form a shift register, through
    which the last batch leaves and the next one enters. A swap exchanges the active and the shadow windows field by
    field, since each field is used at its own depth in the pipeline.

    chain: the shadows' shift register. It must not shift from `swap_rows` to `swap_valid`.
    swap_rows, rows: the pulse that exchanges that field, and its active values, which change a clock later.
    swap_roots, roots: likewise.
    swap_valid, passing: likewise. An active window stays valid only if its bit of `passing` is set on that clock.
    """

    latency = 1

    def __init__(self, sizes: HaarSizes, scratch: ScratchSizes) -> None:
        self.window = lane_window(sizes, scratch)
        super().__init__(
            {
                "chain": In(window_chain(sizes, scratch)),
                "swap_rows": In(1),
                "rows": Out(data.ArrayLayout(scratch.row_bits, scratch.banks)),
                "swap_roots": In(1),
                "roots": Out(data.ArrayLayout(sizes.root_bits, scratch.banks)),
                "swap_valid": In(1),
                "passing": In(scratch.banks),
            }
        )

    def _field(self, m: Module, field: str, swap: Signal) -> list[Signal]:
        """One field of every lane's two windows. Gives the active ones."""
        # Without a reset of the valid flags, a job that was stopped would leave its windows to the next.
        is_flag, shape, lanes = field == "valid", self.window[field].shape, range(len(self.passing))
        actives = [Signal(shape, name=f"active_{field}_{lane}", reset_less=not is_flag) for lane in lanes]
        shadows = [Signal(shape, name=f"shadow_{field}_{lane}", reset_less=not is_flag) for lane in lanes]
        sources = [*shadows[1:], self.chain.entering[field]]
        for active, shadow, source, passing in zip(actives, shadows, sources, self.passing, strict=True):
            with m.If(swap):
                m.d.sync += [active.eq(shadow), shadow.eq(active & passing if is_flag else active)]
            with m.Elif(self.chain.shift):
                m.d.sync += shadow.eq(source)
        m.d.comb += self.chain.leaving[field].eq(shadows[0])
        return actives

    def elaborate(self, platform: object) -> Module:
        m = Module()
        m.d.comb += [port.eq(row) for port, row in zip(self.rows, self._field(m, "row", self.swap_rows), strict=True)]
        roots = self._field(m, "root", self.swap_roots)
        m.d.comb += [port.eq(root) for port, root in zip(self.roots, roots, strict=True)]
        self._field(m, "valid", self.swap_valid)
        return m


class Lanes(wiring.Component):
    """Runs a stage on a batch of windows, one in each lane, and drops those that fail it.

    The arithmetic is in the units of hdl/haar/stump.py. This block adds up their latencies into `clocks`, and delays
    each field of an operation to the clock on which its unit needs it.

    operation: one on every clock. The sequencer sends its offsets to the scratch memory `offset_latency` clocks later.
    bias: the current stage's, steady until the stage's last batch has been swapped out.
    chain: windows in and out. It may shift from `latency` clocks after an operation with `swap` until the next one.
    rows: to the scratch memory, together with the operation's offsets.
    differences: of the two corners, from the scratch memory, its read latency later.
    """

    def __init__(self, sizes: HaarSizes, scratch: ScratchSizes, *, offset_latency: int) -> None:
        lanes, bits = scratch.banks, scratch.word_bits
        self.windows = WindowRegisters(sizes, scratch)
        self.summer = stump.PartialSummer(lanes, bits)
        self.folder = stump.FeatureFolder(lanes, bits)
        self.multiplier = stump.LimitMultiplier(lanes, sizes.root_bits)
        self.comparator = stump.Comparator(lanes, bits, self.multiplier.limit_bits)
        self.gate = stump.VoteGate(lanes, bool(sizes.trees))
        self.scorer = stump.ScoreAccumulator(lanes)
        units = (self.summer, self.folder, self.comparator, self.gate, self.scorer)
        self.clocks = LaneClocks(*accumulate([offset_latency, scratch.read_latency, *(unit.latency for unit in units)]))
        # Operations are decoded into registers, a clock before the first unit needs them.
        self._decode_clock = min(self.clocks.differences, self.clocks.features - self.multiplier.latency) - 1
        # A batch's last operation comes at least one clock before the swap, so its verdicts are in that much sooner.
        self._verdict_clock = self.clocks.passing - 1
        self.latency = self._verdict_clock + self.windows.latency
        super().__init__(
            {
                "operation": In(OPERATION),
                "bias": In(signed(SCORE_BITS)),
                "chain": In(window_chain(sizes, scratch)),
                "rows": Out(data.ArrayLayout(scratch.row_bits, lanes)),
                "differences": In(data.ArrayLayout(bits, lanes)),
            }
        )

    def elaborate(self, platform: object) -> Module:
        m = Module()
        for name, block in vars(self).items():
            if isinstance(block, wiring.Component):
                m.submodules[name] = block
        swap = delay_line(m, "swap", self.operation.swap, self._verdict_clock, reset=True)
        operation = self._delayed_operation(m)
        closes, vote = self._hold_vote(m, operation)
        self._connect_windows(m, swap)
        self._connect_features(m, operation, swap[self._decode_clock])
        self._connect_limits(m, swap, vote)
        self._connect_scores(m, swap, closes, vote)
        return m

    def _delayed_operation(self, m: Module) -> data.View:
        """The operation at the clock `_decode_clock`, but for its `swap`. What fits one block RAM waits in it."""
        early, late = self.operation, Signal(OPERATION, name="late_operation")
        stored = Cat(early.issued, early.fold, early.vote)
        m.submodules.operations = ram = RamDelay(len(stored), self._decode_clock, name="haar operations")
        m.d.comb += [
            ram.input.eq(stored),
            Cat(late.issued, late.fold, late.vote).eq(ram.output),
            late.has_vote.eq(delay(m, "has_vote", early.has_vote, self._decode_clock)),
        ]
        return late

    def _hold_vote(self, m: Module, operation: data.View) -> tuple[dict[int, Signal], dict[int, data.View]]:
        """Whether an operation closes a stump, and that stump's vote. Both are indexed by the clocks since it came."""
        first, last = self._decode_clock, self.clocks.votes
        closes = delay_line(m, "closes", operation.fold == Fold.CLOSE, last - first, reset=True)
        # A vote is sure to be in this register for MIN_STUMP_CLOCKS, from the clock before its stump closes. No strobe
        # comes that early, but the first is never used.
        held_vote = register(m, "held_vote", operation.vote, enable=operation.has_vote)
        votes = sparse_delay_line(m, "held_vote", held_vote, [0, *closes], MIN_STUMP_CLOCKS)
        return dict(enumerate(closes, first)), dict(enumerate(votes, first - 1))

    def _connect_windows(self, m: Module, swap: list[Signal]) -> None:
        windows = self.windows
        wiring.connect(m, wiring.flipped(self.chain), windows.chain)
        m.d.comb += [
            windows.swap_rows.eq(swap[self.clocks.offsets - windows.latency]),
            self.rows.eq(windows.rows),
            windows.swap_valid.eq(swap[self._verdict_clock]),
            windows.passing.eq(self.scorer.passing),
        ]

    def _connect_features(self, m: Module, operation: data.View, swap: Value) -> None:
        """A sum or a feature restarts if the last step ended it, and at a swap, whatever came before."""
        summer, folder, fold = self.summer, self.folder, operation.fold
        sum_ended = register(m, "sum_ended", fold.matches(Fold.DOUBLE, Fold.CLOSE), enable=operation.issued)
        feature_ended = Signal(reset_less=True)
        m.d.sync += feature_ended.eq((fold == Fold.CLOSE) | ((feature_ended | swap) & (fold == Fold.NONE)))
        to_summer, to_folder = self.clocks.differences - self._decode_clock, self.clocks.sums - self._decode_clock
        m.d.comb += [
            summer.differences.eq(self.differences),
            summer.add.eq(delay(m, "add", operation.issued, to_summer)),
            summer.restart.eq(delay(m, "restart_sum", sum_ended | swap, to_summer)),
            folder.sums.eq(summer.sums),
            folder.fold.eq(delay(m, "fold", fold != Fold.NONE, to_folder)),
            folder.restart.eq(delay(m, "restart_feature", feature_ended | swap, to_folder)),
        ]

    def _connect_limits(self, m: Module, swap: list[Signal], vote: dict[int, data.View]) -> None:
        """The multiplier starts so that its limits are ready together with the features."""
        start = self.clocks.features - self.multiplier.latency
        for group, port in enumerate(self.multiplier.thresholds):
            copy = register(m, f"threshold_{group}", vote[start - 1].threshold)
            copy.attrs["replicated"] = 1  # so the build does not merge the copies
            m.d.comb += port.eq(copy)
        m.d.comb += [self.windows.swap_roots.eq(swap[start]), self.multiplier.roots.eq(self.windows.roots)]

    def _connect_scores(
        self, m: Module, swap: list[Signal], closes: dict[int, Signal], vote: dict[int, data.View]
    ) -> None:
        clocks, gate, scorer = self.clocks, self.gate, self.scorer
        m.d.comb += [
            self.comparator.features.eq(self.folder.features),
            self.comparator.limits.eq(self.multiplier.limits),
            gate.above.eq(self.comparator.above),
            gate.last.eq(closes[clocks.above]),
            gate.gates.eq(vote[clocks.above].gates),
            gate.swap.eq(swap[clocks.above]),
            scorer.votes.eq(gate.votes),
            scorer.vote.eq(vote[clocks.votes].vote),
            scorer.swap.eq(swap[clocks.votes]),
            scorer.bias.eq(self.bias),
        ]
