"""The arithmetic units that evaluate a stump, each for all the lanes at once.

Each unit takes all of its inputs on one clock, and gives its output `latency` clocks later. To add a pipeline register,
put it on a unit's output and raise that unit's `latency`. `Lanes` derives every other delay from these.
"""

from amaranth import C, Cat, Module, Mux, Signal, signed
from amaranth.lib import data, wiring
from amaranth.lib.wiring import In, Out

from ffp.haar.cascade import LIMIT_SHIFT, SCORE_BITS, THRESHOLD_BITS, VOTE_BITS
from hdl.pipeline import delay, register

LANES_PER_THRESHOLD = 4  # the multipliers lie far apart, so each group of lanes has its own copy of the threshold


class PartialSummer(wiring.Component):
    """Adds up differences of corners. They wrap, as the integral image does: only a whole feature is sure to fit.

    differences, add: one for each lane, and whether they count.
    restart: they begin a new sum.
    sums: the partial sums so far.
    """

    latency = 1

    def __init__(self, lanes: int, bits: int) -> None:
        words = data.ArrayLayout(bits, lanes)
        super().__init__({"differences": In(words), "add": In(1), "restart": In(1), "sums": Out(words)})

    def elaborate(self, platform: object) -> Module:
        m = Module()
        for lane, difference in enumerate(self.differences):
            partial_sum = Signal(len(difference), name=f"partial_sum_{lane}", reset_less=True)
            with m.If(self.add):
                m.d.sync += partial_sum.eq(Mux(self.restart, difference, partial_sum + difference))
            m.d.comb += self.sums[lane].eq(partial_sum)
        return m


class FeatureFolder(wiring.Component):
    """Gives the partial sums their weights by Horner's rule: feature = 2 x feature + partial sum.

    sums, fold: one for each lane, and whether to fold them in.
    restart: they begin a new feature.
    features: the features so far.
    """

    latency = 1

    def __init__(self, lanes: int, bits: int) -> None:
        sums, features = data.ArrayLayout(bits, lanes), data.ArrayLayout(signed(bits), lanes)
        super().__init__({"sums": In(sums), "fold": In(1), "restart": In(1), "features": Out(features)})

    def elaborate(self, platform: object) -> Module:
        m = Module()
        for lane, partial_sum in enumerate(self.sums):
            feature = Signal(signed(len(partial_sum)), name=f"feature_{lane}", reset_less=True)
            with m.If(self.fold):
                m.d.sync += feature.eq(Mux(self.restart, partial_sum, (feature << 1) + partial_sum))
            m.d.comb += self.features[lane].eq(feature)
        return m


class LimitMultiplier(wiring.Component):
    """Scales the stump's threshold by each window's norm, which is twice its root plus one.

    thresholds: a copy for each LANES_PER_THRESHOLD lanes.
    roots: of each lane's window.
    limits: the largest feature with which the stump votes.
    """

    latency = 1

    def __init__(self, lanes: int, root_bits: int) -> None:
        self.limit_bits = THRESHOLD_BITS + root_bits + 1 - LIMIT_SHIFT
        super().__init__(
            {
                "thresholds": In(signed(THRESHOLD_BITS)).array(-(-lanes // LANES_PER_THRESHOLD)),
                "roots": In(data.ArrayLayout(root_bits, lanes)),
                "limits": Out(data.ArrayLayout(signed(self.limit_bits), lanes)),
            }
        )

    def elaborate(self, platform: object) -> Module:
        m = Module()
        for lane, root in enumerate(self.roots):
            product = self.thresholds[lane // LANES_PER_THRESHOLD] * Cat(C(1, 1), root)
            limit = register(m, f"limit_{lane}", product[LIMIT_SHIFT:].as_signed())
            m.d.comb += self.limits[lane].eq(limit)
        return m


class Comparator(wiring.Component):
    """Compares each feature with its limit.

    features, limits: for each lane.
    above: a bit for each lane, set if its feature is the larger.
    """

    latency = 0

    def __init__(self, lanes: int, feature_bits: int, limit_bits: int) -> None:
        features, limits = (data.ArrayLayout(signed(bits), lanes) for bits in (feature_bits, limit_bits))
        super().__init__({"features": In(features), "limits": In(limits), "above": Out(lanes)})

    def elaborate(self, platform: object) -> Module:
        m = Module()
        # The sign of a difference is smaller than `>`, for which Yosys adds a test for equality to the carry chain.
        above = Cat((limit - feature)[-1] for feature, limit in zip(self.features, self.limits, strict=True))
        m.d.comb += self.above.eq(above)
        return m


class VoteGate(wiring.Component):
    """Decides in which lanes a stump votes. In a tree, a stump may vote only where the stump that gates it did.

    above: from the comparator.
    last: the features are complete on this clock, so `above` counts. It is never high on two clocks in a row.
    gates: with `last`, says that this stump gates the next.
    swap: a new batch of windows begins, with every gate open.
    votes: a one-clock pulse for each lane in which the stump votes.
    """

    latency = 1

    def __init__(self, lanes: int, trees: bool) -> None:
        self.trees = trees
        super().__init__({"above": In(lanes), "last": In(1), "gates": In(1), "swap": In(1), "votes": Out(lanes)})

    def elaborate(self, platform: object) -> Module:
        m = Module()
        lanes = len(self.above)
        gate_closed = Signal(lanes, reset_less=True)
        voted = register(m, "voted", self.last.replicate(lanes) & ~gate_closed & ~self.above)
        if self.trees:
            last, swap = delay(m, "last", self.last, reset=True), delay(m, "swap", self.swap, reset=True)
            gates = delay(m, "gates", self.gates)
            with m.If(last | swap):
                m.d.sync += gate_closed.eq((gates & ~swap).replicate(lanes) & ~voted)
        m.d.comb += self.votes.eq(voted)
        return m


class ScoreAccumulator(wiring.Component):
    """Adds up the votes of a stage.

    votes, vote: the lanes in which a stump votes, and what it adds there.
    swap, bias: a new batch of windows begins, with this score. No lane votes on that clock.
    passing: a bit for each lane, set if its score so far is not negative.
    """

    latency = 1

    def __init__(self, lanes: int) -> None:
        inputs = {"votes": In(lanes), "vote": In(signed(VOTE_BITS)), "swap": In(1), "bias": In(signed(SCORE_BITS))}
        super().__init__({**inputs, "passing": Out(lanes)})

    def elaborate(self, platform: object) -> Module:
        m = Module()
        scores = [Signal(signed(SCORE_BITS), name=f"score_{lane}", reset_less=True) for lane in range(len(self.votes))]
        for score, votes in zip(scores, self.votes, strict=True):
            with m.If(self.swap):
                m.d.sync += score.eq(self.bias)
            with m.Elif(votes):
                m.d.sync += score.eq(score + self.vote)
        passing = Cat(~score[-1] for score in scores)
        m.d.comb += self.passing.eq(passing)
        return m
