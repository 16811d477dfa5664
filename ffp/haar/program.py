"""A cascade as the 32-bit entries that the detector reads from SDRAM.

Each stage is a STAGE entry, then for each stump one or more TERM entries and a VOTE entry.

A term names one of a few patterns and places it on an even grid. A pattern is a list of steps, and each takes the
lanes one clock: it adds the difference of two corners of the integral image to a partial sum. The two corners always
lie in the same column, which is what lets the scratch memory be small. Weights need no multiplier: some steps end by
folding the partial sum into the feature, as feature = 2 x feature + partial sum.
"""

from collections import Counter
from collections.abc import Iterable
from enum import IntEnum
from functools import lru_cache
from itertools import product
from typing import NamedTuple

from ffp.errors import require_range
from ffp.haar.cascade import SCORE_BITS, THRESHOLD_BITS, VOTE_BITS, Cascade, FeatureKind, Rectangle
from ffp.haar.sizes import HaarSizes, require_fit, require_gateware_support
from ffp.records import Record
from ffp.scratch import ScratchSizes

STAGE = Record(bias=-SCORE_BITS, entries=12)
# The fields of `Term`, each modulo its width. In a stump's last term, `gates` says that the stump gates the next.
TERM = Record(x=7, dx=7, y=6, dy=6, pattern=4, gates=1)
VOTE = Record(threshold=-THRESHOLD_BITS, vote=-VOTE_BITS)

ENTRY_INDEX_BITS = 18
STAGE_COUNT_BITS = 8
MIN_STUMP_CLOCKS = 3
GRID_LINES = 4


class Fold(IntEnum):
    """What follows a step."""

    NONE = 0
    DOUBLE = 1  # fold, and start a new partial sum: the next fold counts the old one twice
    TRIPLE = 2  # fold, and keep the partial sum: the next fold counts it three times
    CLOSE = 3  # fold, and the feature is complete


class Step(NamedTuple):
    """Adds the integral image at (`column`, `added_row`) and subtracts it at (`column`, `subtracted_row`)."""

    column: int
    added_row: int
    subtracted_row: int
    fold: Fold = Fold.NONE


def _negated(steps: tuple[Step, ...]) -> tuple[Step, ...]:
    return tuple(step._replace(added_row=step.subtracted_row, subtracted_row=step.added_row) for step in steps)


_CHEQUER = (
    Step(1, 1, 0),
    Step(1, 1, 2, Fold.DOUBLE),
    Step(0, 0, 1),
    Step(0, 2, 1),
    Step(2, 0, 1),
    Step(2, 2, 1, Fold.CLOSE),
)

# The first four are one rectangle, numbered by their fold; any feature can be made of those. The others are whole
# features, the ones that cascades are mostly made of. A step that closes must follow one with no fold.
PATTERNS = (
    *((Step(0, 0, 1), Step(1, 1, 0, fold)) for fold in Fold),
    (Step(1, 1, 0, Fold.DOUBLE), Step(0, 0, 1), Step(2, 0, 1, Fold.CLOSE)),  # left half less right half
    (Step(0, 0, 1), Step(0, 2, 1), Step(1, 1, 0), Step(1, 1, 2, Fold.CLOSE)),  # top half less bottom half
    (Step(1, 1, 0), Step(2, 0, 1, Fold.TRIPLE), Step(0, 0, 1), Step(3, 1, 0, Fold.CLOSE)),  # three bars side by side
    (Step(0, 2, 1), Step(1, 1, 2, Fold.TRIPLE), Step(0, 0, 3), Step(1, 3, 0, Fold.CLOSE)),  # three bars in a stack
    _CHEQUER,
    _negated(_CHEQUER),  # every other pattern is negated by mirroring its grid
)


class Term(NamedTuple):
    """Column `n` of the grid lies at x + (n - 1) x dx, and its rows likewise. Negative spacings mirror the pattern."""

    pattern: int
    x: int
    dx: int
    y: int
    dy: int

    def corner(self, column: int, row: int) -> tuple[int, int]:
        return self.x + (column - 1) * self.dx, self.y + (row - 1) * self.dy


_Weights = dict[tuple[int, int], int]  # how many times each corner counts


def _summed(parts: Iterable[tuple[tuple[int, int], int]]) -> _Weights:
    weights: Counter[tuple[int, int]] = Counter()
    for corner, weight in parts:
        weights[corner] += weight
    return {corner: weight for corner, weight in weights.items() if weight}


def _grid_weights(steps: Iterable[Step]) -> _Weights:
    feature: list[tuple[tuple[int, int], int]] = []
    partial = []
    for column, added_row, subtracted_row, fold in steps:
        partial += [((column, added_row), 1), ((column, subtracted_row), -1)]
        if fold:
            feature = 2 * feature + partial
            partial = partial if fold == Fold.TRIPLE else []
    return _summed(feature)


_WHOLE_FEATURES = {number: _grid_weights(steps) for number, steps in enumerate(PATTERNS) if number >= len(Fold)}


def _one_term(rectangles: Iterable[Rectangle]) -> Term | None:
    """The term that is this whole feature, if there is one."""
    weights = _summed(
        (corner, sign * rectangle.weight)
        for rectangle in rectangles
        for corner, sign in zip(rectangle.corners(FeatureKind.UPRIGHT), (1, -1, -1, 1), strict=True)
    )
    xs, ys = (sorted({corner[axis] for corner in weights}) for axis in range(2))
    for pattern, grid in _WHOLE_FEATURES.items():
        if len(grid) == len(weights):
            for columns, rows in product((xs, xs[::-1]), (ys, ys[::-1])):
                term = Term(pattern, columns[1], columns[1] - columns[0], rows[1], rows[1] - rows[0])
                if {term.corner(*point): weight for point, weight in grid.items()} == weights:
                    return term
    return None


def _rectangle_term(rectangle: Rectangle, fold: Fold) -> Term:
    x, y, width, height, weight = rectangle
    return Term(fold, x + width, width, y + height, height) if weight > 0 else Term(fold, x, -width, y + height, height)


def feature_terms(rectangles: tuple[Rectangle, ...]) -> list[Term]:
    """One term for a feature of a usual pattern. Any other is summed by Horner's rule, over the bits of its weights."""
    if term := _one_term(rectangles):
        return [term]
    nothing = Rectangle(0, 0, 0, 0, 0)
    top_bit = max(abs(rectangle.weight) for rectangle in rectangles).bit_length() - 1
    digits = [
        {number for number, rectangle in enumerate(rectangles) if abs(rectangle.weight) >> bit & 1}
        for bit in range(top_bit, -1, -1)
    ]
    terms: list[Term] = []
    summed: set[int] = set()  # the rectangles in the partial sum
    for digit, next_digit in zip(digits, [*digits[1:], None], strict=True):
        *others, last = [rectangles[number] for number in sorted(digit - summed)] or [nothing]
        fold = Fold.CLOSE if next_digit is None else Fold.TRIPLE if digit <= next_digit else Fold.DOUBLE
        terms += [*(_rectangle_term(rectangle, Fold.NONE) for rectangle in others), _rectangle_term(last, fold)]
        summed = digit if fold == Fold.TRIPLE else set()
    return terms if len(terms) > 1 else [_rectangle_term(nothing, Fold.NONE), *terms]  # for MIN_STUMP_CLOCKS


def compile_cascade(cascade: Cascade, sizes: HaarSizes, scratch: ScratchSizes) -> bytes:
    """The cascade's image, or an error if a detector of these sizes cannot run it."""
    require_fit(cascade, sizes, scratch)
    return cascade_image(cascade)


def _term_entry(term: Term, gates: bool) -> bytes:
    return TERM.to_bytes(
        **{name: value % (1 << TERM.widths[name]) for name, value in term._asdict().items()}, gates=int(gates)
    )


@lru_cache(maxsize=4)
def cascade_image(cascade: Cascade) -> bytes:
    """The entries as they lie in the SDRAM. They are the same for a detector of any size."""
    require_gateware_support(cascade)
    require_range("the number of stages", len(cascade.stages), 1, (1 << STAGE_COUNT_BITS) - 1)
    entries = []
    for stage in cascade.stages:
        body = []
        for stump in stage.stumps:
            body += [_term_entry(term, stump.gates) for term in feature_terms(stump.rectangles)]
            body.append(VOTE.to_bytes(threshold=stump.threshold, vote=stump.vote))
        require_range("the number of entries in a stage", len(body), 1, (1 << STAGE.widths["entries"]) - 1)
        entries += [STAGE.to_bytes(bias=stage.bias, entries=len(body)), *body]
    require_range("the number of entries in the cascade", len(entries), 1, 1 << ENTRY_INDEX_BITS)
    return b"".join(entries)
