"""A cascade as the 32-bit entries that the detector reads from SDRAM.

Each stage is a STAGE entry, then for each stump its TERM entries and a VOTE entry.
"""

from collections import Counter, defaultdict
from collections.abc import Iterable
from functools import lru_cache
from itertools import zip_longest

from ffp.errors import require_range
from ffp.haar.cascade import SCORE_BITS, THRESHOLD_BITS, VOTE_BITS, Cascade, Rectangle
from ffp.haar.sizes import HaarSizes, require_fit, require_gateware_support
from ffp.records import Record
from ffp.scratch import ScratchSizes

STAGE = Record(bias=-SCORE_BITS, entries=12)

# The lanes read two corners a clock. With I the integral image, a term adds
#     weight0 x (I(x0, y0) - I(x1, y0)) + weight1 x (I(x1, y1) - I(x0, y1))
# or, if it is vertical, the same with the corners (x1, y0) and (x0, y1) exchanged. It takes one clock if weight1 is 0.
# A stump has two terms or more, so `last` is free on its first: there it says that the stump gates the next.
TERM = Record(x0=7, x1=7, y0=6, y1=6, weight0=2, weight1=2, vertical=1, last=1)
VOTE = Record(threshold=-THRESHOLD_BITS, vote=-VOTE_BITS)

ENTRY_INDEX_BITS = 18
STAGE_COUNT_BITS = 8
MIN_STUMP_CLOCKS = 3
_MAX_WEIGHT = 3

_Term = dict[str, int]


def _clocks(terms: Iterable[_Term]) -> int:
    return sum(2 if term["weight1"] else 1 for term in terms)


def _term(ends: tuple[int, int], lines: tuple[int, int], weights: tuple[int, int], vertical: bool) -> _Term:
    (x0, x1), (y0, y1) = (lines, ends) if vertical else (ends, lines)
    return {
        "x0": x0,
        "x1": x1,
        "y0": y0,
        "y1": y1,
        "weight0": weights[0],
        "weight1": weights[1],
        "vertical": int(vertical),
    }


def _terms_along(rectangles: Iterable[Rectangle], vertical: bool) -> list[_Term]:
    """The feature from pairs of corners in one direction, with an edge that rectangles share read once."""
    edges: dict[tuple[int, int], Counter[int]] = defaultdict(Counter)
    for x, y, width, height, weight in rectangles:
        ends, lines = ((y, y + height), (x, x + width)) if vertical else ((x, x + width), (y, y + height))
        edges[ends][lines[0]] += weight
        edges[ends][lines[1]] -= weight
    terms = []
    for ends, weights in edges.items():
        added, taken = (
            [
                (line, min(rest, _MAX_WEIGHT))
                for line, weight in weights.items()
                for rest in range(sign * weight, 0, -_MAX_WEIGHT)
            ]
            for sign in (1, -1)
        )
        if len(taken) > len(added):
            added, taken, ends = taken, added, (ends[1], ends[0])
        for (line0, weight0), (line1, weight1) in zip_longest(added, taken, fillvalue=(0, 0)):
            terms.append(_term(ends, (line0, line1), (weight0, weight1), vertical))
    return terms


def feature_terms(rectangles: tuple[Rectangle, ...]) -> list[_Term]:
    """The quickest terms. The last takes two clocks, so that the vote is read beside it."""
    terms = min(_terms_along(rectangles, False), _terms_along(rectangles, True), key=_clocks)
    if _clocks(terms) < MIN_STUMP_CLOCKS:
        terms += [_term((0, 0), (0, 0), (0, weight1), False) for weight1 in ([0] if terms else [0, 1])]
    return sorted(terms, key=lambda term: term["weight1"] != 0)


def compile_cascade(cascade: Cascade, sizes: HaarSizes, scratch: ScratchSizes) -> bytes:
    require_fit(cascade, sizes, scratch)
    return cascade_image(cascade)


@lru_cache(maxsize=4)
def cascade_image(cascade: Cascade) -> bytes:
    require_gateware_support(cascade)
    require_range("the number of stages", len(cascade.stages), 1, (1 << STAGE_COUNT_BITS) - 1)
    entries = []
    for stage in cascade.stages:
        body = []
        for stump in stage.stumps:
            terms = feature_terms(stump.rectangles)
            marks = [int(stump.gates), *[0] * (len(terms) - 2), 1]
            body += [TERM.to_bytes(**term, last=mark) for term, mark in zip(terms, marks, strict=True)]
            body.append(VOTE.to_bytes(threshold=stump.threshold, vote=stump.vote))
        require_range("the number of entries in a stage", len(body), 1, (1 << STAGE.widths["entries"]) - 1)
        entries += [STAGE.to_bytes(bias=stage.bias, entries=len(body)), *body]
    require_range("the number of entries in the cascade", len(entries), 1, 1 << ENTRY_INDEX_BITS)
    return b"".join(entries)
