"""The scan in software: every window of every level through the cascade. This is what the gateware must equal."""

import math
from collections.abc import Iterable, Sequence
from functools import lru_cache
from typing import NamedTuple

import cv2
import numpy as np

from ffp.haar.cascade import LBP_CODES, MAX_RECTANGLES, NORM_DROPPED_BITS, SOFTWARE, Cascade, FeatureKind, Rectangle
from ffp.haar.levels import Level, Tile, resample, tiles
from ffp.kernels import kernel

_TILE_SIDE = 384  # keeps the integral images in the cache, and memory flat on any photo
_TILTED_ROW = _TILE_SIDE + 1  # the tilted integral image is kept in the same array as the upright one, from this row
_LIMIT_SHIFT = SOFTWARE.limit_shift  # coarser thresholds are scaled up, since a constant shift is faster
_BLOCK = 1024  # windows that go through the stages together
_DENSE_SHARE = 6  # while one window in this many lives, a vectorised pass over them all beats picking them out


class _Tables(NamedTuple):
    corners: np.ndarray  # (stump, rectangle, corner, x or y); an LBP stump has the rows of its grid for rectangles
    weights: np.ndarray  # (stump, rectangle); 0 where a feature has fewer rectangles
    refused_codes: np.ndarray  # (stump, LBP code): 1 where the stump does not vote. Empty for a Haar cascade
    thresholds: np.ndarray
    votes: np.ndarray
    gates: np.ndarray
    stage_starts: np.ndarray
    biases: np.ndarray
    skips: bool


@lru_cache(maxsize=4)
def _tables(cascade: Cascade) -> _Tables:
    stumps, is_lbp = cascade.stumps, FeatureKind.LBP in cascade.kinds
    blank = (Rectangle(0, 0, 0, 0, 0),) * MAX_RECTANGLES
    features = [(stump.rectangles + blank)[: 1 if is_lbp else MAX_RECTANGLES] for stump in stumps]
    points = [[part.corners(stump.kind) for part in parts] for stump, parts in zip(stumps, features, strict=True)]
    corners = np.array(points, np.int32).reshape(len(stumps), -1, 4, 2)
    corners[[stump.kind is FeatureKind.TILTED for stump in stumps], :, :, 1] += _TILTED_ROW
    code_sets = b"".join(stump.codes.to_bytes(LBP_CODES // 8, "little") for stump in stumps if is_lbp)
    score_type = np.int64 if cascade.precision == SOFTWARE else np.int32
    return _Tables(
        corners=corners,
        weights=np.array([[part.weight for part in parts] for parts in features], np.int32),
        refused_codes=np.unpackbits(~np.frombuffer(code_sets, np.uint8), bitorder="little").reshape(-1, LBP_CODES),
        thresholds=np.array([stump.threshold for stump in stumps], np.int32)
        << _LIMIT_SHIFT - cascade.precision.limit_shift,
        votes=np.array([stump.vote for stump in cascade.stumps], score_type),
        gates=np.array([stump.gates for stump in cascade.stumps]),
        stage_starts=np.cumsum([0, *(len(stage.stumps) for stage in cascade.stages)]),
        biases=np.array([stage.bias for stage in cascade.stages], score_type),
        skips=cascade.precision == SOFTWARE,  # with no gateware to equal, the scan follows OpenCV more closely
    )


def sorted_hits(parts: Iterable[np.ndarray]) -> np.ndarray:
    hits = np.concatenate([np.empty((0, 3), np.int32), *parts]).astype(np.int32)
    return hits[np.lexsort(hits.T[::-1])]


def scan(grey: np.ndarray, cascade: Cascade, levels: Sequence[Level]) -> np.ndarray:
    """The windows that pass every stage, as sorted rows of the level's number, y and x in that level."""
    return sorted_hits(
        _scan_tile(resample(grey, level, tile), cascade, level.step, number, tile)
        for number, level in enumerate(levels)
        for tile in tiles(level, cascade.window, _TILE_SIDE, _TILE_SIDE)
    )


def _scan_tile(pixels: np.ndarray, cascade: Cascade, step: int, level: int, tile: Tile) -> np.ndarray:
    planes, norms = _integrals_and_norms(pixels, cascade, step)
    y, x = np.divmod(_survivors(planes, norms, *_tables(cascade)), planes.shape[3])
    return np.column_stack([np.full(len(y), level), tile.top + y * step, tile.left + x * step])


def _integrals_and_norms(pixels: np.ndarray, cascade: Cascade, step: int) -> tuple[np.ndarray, np.ndarray]:
    if FeatureKind.LBP in cascade.kinds:  # a code does not depend on contrast, so no window is too flat for it
        planes = _planes(cv2.integral(pixels, sdepth=cv2.CV_32S), step)
        rows, columns = (np.subtract(pixels.shape, cascade.window[::-1]) // step + 1).tolist()
        return planes, np.tile(np.arange(planes.shape[3]) < columns, rows).astype(np.int32)
    if FeatureKind.TILTED in cascade.kinds:
        sums, squares, tilted = cv2.integral3(pixels, sdepth=cv2.CV_32S, sqdepth=cv2.CV_64F)
        gap = np.zeros((_TILTED_ROW - len(sums), sums.shape[1]), np.int32)
        planes = _planes(np.concatenate([sums, gap, tilted]), step)
    else:
        sums, squares = cv2.integral2(pixels, sdepth=cv2.CV_32S, sqdepth=cv2.CV_64F)
        planes = _planes(sums, step)
    return planes, _norms(sums, squares, *cascade.window, step, cascade.flat_limit, planes.shape[3])


@kernel
def _planes(sums: np.ndarray, step: int) -> np.ndarray:
    """The integral image split by y and x modulo the step, so that neighbouring windows are neighbours in memory."""
    planes = np.zeros((step, step, sums.shape[0] // step + 2, sums.shape[1] // step + 1), np.int32)
    for y, phase in np.ndindex(sums.shape[0], step):
        source, target = sums[y, phase::step], planes[y % step, phase, y // step]
        for x in range(len(source)):
            target[x] = source[x]
    return planes


@kernel
def _norms(
    sums: np.ndarray, squares: np.ndarray, width: int, height: int, step: int, flat_limit: int, pitch: int
) -> np.ndarray:
    """Each window's norm, or 0 if it is flat or off the edge. A double holds each of these integers exactly."""
    norms = np.zeros(((len(sums) - 1 - height) // step + 1, pitch), np.int32)
    area = (width - 2) * (height - 2)
    for row in range(len(norms)):
        top, bottom = row * step + 1, row * step + height - 1
        sum_row, square_row = sums[bottom] - sums[top], squares[bottom] - squares[top]
        for column in range((sums.shape[1] - 1 - width) // step + 1):
            left, right = np.uint64(column * step + 1), np.uint64(column * step + width - 1)
            total = float(sum_row[right] - sum_row[left])
            spread = np.floor((area * (square_row[right] - square_row[left]) - total * total) / 4**NORM_DROPPED_BITS)
            norms[row, column] = 2 * np.int32(math.sqrt(spread)) + 1 if spread > flat_limit else 0
    return norms.ravel()


@kernel
def _lbp_codes(integral: np.ndarray, grid: np.ndarray, windows: np.ndarray, dense: bool, codes: np.ndarray) -> None:
    """A bit is set if its cell's sum is at least the middle cell's. The top left is bit 7; the rest go clockwise."""
    # Named offsets stay in registers, and let the dense loop vectorise.
    a0, a1, a2, a3, b0, b1, b2, b3, c0, c1, c2, c3, d0, d1, d2, d3 = grid

    def code(at: np.uint64) -> int:
        def cell(first: np.uint64, second: np.uint64, third: np.uint64, fourth: np.uint64) -> np.int32:
            return np.int32(integral[first + at] - integral[second + at] - integral[third + at] + integral[fourth + at])

        middle = cell(b1, b2, c1, c2)
        return (
            (128 if cell(a0, a1, b0, b1) >= middle else 0)
            | (64 if cell(a1, a2, b1, b2) >= middle else 0)
            | (32 if cell(a2, a3, b2, b3) >= middle else 0)
            | (16 if cell(b2, b3, c2, c3) >= middle else 0)
            | (8 if cell(c2, c3, d2, d3) >= middle else 0)
            | (4 if cell(c1, c2, d1, d2) >= middle else 0)
            | (2 if cell(c0, c1, d0, d1) >= middle else 0)
            | (1 if cell(b0, b1, c0, c1) >= middle else 0)
        )

    if dense:
        for i in range(len(windows)):
            codes[i] = code(np.uint64(i))
    else:
        for i in range(len(windows)):
            codes[i] = code(np.uint64(windows[i]))


@kernel
def _survivors(
    planes: np.ndarray,
    norms: np.ndarray,
    corners: np.ndarray,
    weights: np.ndarray,
    refused_codes: np.ndarray,
    thresholds: np.ndarray,
    votes: np.ndarray,
    gates: np.ndarray,
    stage_starts: np.ndarray,
    biases: np.ndarray,
    skips: bool,
) -> np.ndarray:
    """The indices of the windows that pass. Unsigned indices and 32-bit casts let the loops vectorise.

    With `skips`, the window to the right of one that the first stage rejects is left out, as OpenCV does.
    """
    step, _, rows, pitch = planes.shape
    integral, odd = planes.ravel(), step - 1
    features, scores = np.empty(_BLOCK, np.int32), np.empty(_BLOCK, votes.dtype)
    alive, alive_norms = np.empty(_BLOCK, np.uint32), np.empty(_BLOCK, np.int32)
    may_vote = np.ones(_BLOCK, np.int32)  # all ones again at the end of each chain
    passed = np.zeros(len(norms), np.bool_)
    skipped = -1
    is_lbp, grid = len(refused_codes) > 0, np.empty(16, np.uint64)

    def offset(stump: int, rectangle: int, corner: int, origin: int) -> np.uint64:
        x, y = corners[stump, rectangle, corner, 0], corners[stump, rectangle, corner, 1]
        return np.uint64(origin + (((y & odd) * step + (x & odd)) * rows + (y >> odd)) * pitch + (x >> odd))

    for origin in range(0, len(norms), _BLOCK):
        size = count = np.uint64(min(_BLOCK, len(norms) - origin))
        for i in range(count):
            alive[i], alive_norms[i] = i, norms[np.uint64(origin) + i]
        for stage in range(len(biases)):
            living = np.count_nonzero(alive_norms[:count])
            if living * _DENSE_SHARE < size:
                kept = np.uint64(0)
                for i in range(count):
                    alive[kept], alive_norms[kept] = alive[i], alive_norms[i]
                    kept += np.uint64(alive_norms[i] != 0)
                count = kept
            if living == 0:
                break
            scores[:count] = biases[stage]
            for stump in range(stage_starts[stage], stage_starts[stage + 1]):
                if is_lbp:  # the feature is 0 or 1, and the threshold is 0
                    for point in range(16):
                        grid[point] = offset(stump, point // 4, point % 4, origin)
                    _lbp_codes(integral, grid, alive[:count], count == size, features)
                    for i in range(count):
                        features[i] = refused_codes[stump, np.uint8(features[i])]
                for r in range(0 if is_lbp else MAX_RECTANGLES):
                    weight, kept_bits = weights[stump, r], np.int32(-1 if r else 0)
                    if weight == 0:
                        break
                    a, b = offset(stump, r, 0, origin), offset(stump, r, 1, origin)
                    c, d = offset(stump, r, 2, origin), offset(stump, r, 3, origin)
                    if count == size:
                        for i in range(count):
                            area = integral[a + i] - integral[b + i] - integral[c + i] + integral[d + i]
                            features[i] = (features[i] & kept_bits) + weight * area
                    else:
                        for i in range(count):
                            at = alive[i]
                            area = integral[a + at] - integral[b + at] - integral[c + at] + integral[d + at]
                            features[i] = (features[i] & kept_bits) + weight * area
                threshold, vote = thresholds[stump], votes[stump]
                if gates[stump] or gates[stump - 1]:
                    ends_chain = np.int32(not gates[stump])
                    for i in range(count):
                        voted = may_vote[i] & (features[i] <= np.int32(threshold * alive_norms[i] >> _LIMIT_SHIFT))
                        scores[i] += vote if voted else 0
                        may_vote[i] = voted | ends_chain
                else:
                    for i in range(count):
                        scores[i] += vote if features[i] <= np.int32(threshold * alive_norms[i] >> _LIMIT_SHIFT) else 0
            if skips and stage == 0:
                for i in range(count):
                    if origin + alive[i] == skipped:
                        alive_norms[i] = 0
                    elif alive_norms[i] and scores[i] < 0:
                        skipped = origin + alive[i] + 1
            for i in range(count):
                alive_norms[i] *= scores[i] >= 0
        for i in range(count):
            passed[origin + alive[i]] = alive_norms[i] != 0
    return np.flatnonzero(passed)
