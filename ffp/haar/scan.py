"""The scan in software: every window of every level through the cascade. This is what the gateware must equal."""

import math
from collections.abc import Iterable, Iterator, Sequence
from functools import lru_cache
from typing import NamedTuple

import cv2
import numba
import numpy as np

from ffp.haar.cascade import LIMIT_SHIFT, MAX_RECTANGLES, NORM_DROPPED_BITS, Cascade
from ffp.haar.levels import Level, Tile, resample, tiles

_TILE_SIDE = 384  # keeps the integral images in the cache, and memory flat on any photo
_PITCH = _TILE_SIDE + 2
_DENSE_SHARE = 8  # while one window in this many lives, a vectorised pass over all of a row beats picking them out


class _Tables(NamedTuple):
    corners: np.ndarray  # (stump, rectangle, corner, x or y), in the order + - - +
    weights: np.ndarray  # (stump, rectangle); 0 where a feature has fewer rectangles
    thresholds: np.ndarray
    votes: np.ndarray
    stage_ends: np.ndarray
    biases: np.ndarray


@lru_cache(maxsize=4)
def _tables(cascade: Cascade) -> _Tables:
    blank = ((0,) * 5,) * MAX_RECTANGLES
    rectangles = np.array([(stump.rectangles + blank)[:MAX_RECTANGLES] for stump in cascade.stumps], np.int32)
    sides = np.array([[0, 0], [1, 0], [0, 1], [1, 1]])
    return _Tables(
        corners=rectangles[:, :, None, :2] + rectangles[:, :, None, 2:4] * sides,
        weights=rectangles[:, :, 4].copy(),
        thresholds=np.array([stump.threshold for stump in cascade.stumps], np.int32),
        votes=np.array([stump.vote for stump in cascade.stumps], np.int32),
        stage_ends=np.cumsum([len(stage.stumps) for stage in cascade.stages]),
        biases=np.array([stage.bias for stage in cascade.stages], np.int32),
    )


@lru_cache(maxsize=8)
def _offsets(cascade: Cascade, step: int) -> np.ndarray:
    """Where each corner lies in `_by_phase`'s layout, from its window's origin."""
    x, y = np.moveaxis(_tables(cascade).corners, -1, 0)
    return (y * _PITCH + x % step * (_PITCH // step) + x // step).astype(np.uint32)


def _by_phase(integral: np.ndarray, step: int) -> np.ndarray:
    """Even columns, then odd ones if the step is 2, so that neighbouring windows are neighbours in memory."""
    words = np.empty((len(integral), step, _PITCH // step), np.int32)
    for phase in range(step):
        columns = integral[:, phase::step]
        words[:, phase, : columns.shape[1]] = columns
    return words.ravel()


def sorted_hits(parts: Iterable[np.ndarray]) -> np.ndarray:
    hits = np.concatenate([np.empty((0, 3), np.int32), *parts]).astype(np.int32)
    return hits[np.lexsort(hits.T[::-1])]


def scan(grey: np.ndarray, cascade: Cascade, levels: Sequence[Level]) -> np.ndarray:
    """The windows that pass every stage, as sorted rows of the level's number, y and x in that level."""

    def parts() -> Iterator[np.ndarray]:
        for number, level in enumerate(levels):
            for tile in tiles(level, cascade.window, _TILE_SIDE, _TILE_SIDE):
                yield _scan_tile(resample(grey, level, tile), cascade, level.step, number, tile)

    return sorted_hits(parts())


def _scan_tile(pixels: np.ndarray, cascade: Cascade, step: int, level: int, tile: Tile) -> np.ndarray:
    sums, squares = cv2.integral2(pixels, sdepth=cv2.CV_32S, sqdepth=cv2.CV_64F)
    norms = _norms(sums, squares, *cascade.window, step, cascade.flat_limit)
    _reject(_by_phase(sums, step), step * _PITCH, norms, _offsets(cascade, step), *_tables(cascade)[1:])
    y, x = np.nonzero(norms)
    return np.column_stack([np.full(len(y), level), tile.top + y * step, tile.left + x * step])


@numba.njit(cache=True, nogil=True)
def _norms(sums: np.ndarray, squares: np.ndarray, width: int, height: int, step: int, flat_limit: int) -> np.ndarray:
    """Each window's norm, or 0 if it is flat. Every number here is an integer that a double holds exactly."""
    norms = np.empty(((len(sums) - 1 - height) // step + 1, (sums.shape[1] - 1 - width) // step + 1), np.int32)
    area = (width - 2) * (height - 2)
    for row in range(len(norms)):
        top, bottom = row * step + 1, row * step + height - 1
        sum_row, square_row = sums[bottom] - sums[top], squares[bottom] - squares[top]
        for column in range(norms.shape[1]):
            left, right = np.uint64(column * step + 1), np.uint64(column * step + width - 1)
            total = float(sum_row[right] - sum_row[left])
            spread = np.floor((area * (square_row[right] - square_row[left]) - total * total) / 4**NORM_DROPPED_BITS)
            norms[row, column] = 2 * np.int32(math.sqrt(spread)) + 1 if spread > flat_limit else 0
    return norms


@numba.njit(cache=True, nogil=True)
def _reject(
    integral: np.ndarray,
    pitch: int,
    norms: np.ndarray,
    offsets: np.ndarray,
    weights: np.ndarray,
    thresholds: np.ndarray,
    votes: np.ndarray,
    stage_ends: np.ndarray,
    biases: np.ndarray,
) -> None:
    """Zeroes the norm of each window that a stage rejects. Unsigned indices let the loops vectorise."""
    count = np.uint64(norms.shape[1])
    scores = np.empty(count, np.int32)
    for row in range(len(norms)):
        row_norms, origin = norms[row], np.uint64(row * pitch)
        for stage in range(len(stage_ends)):
            first, end = stage_ends[stage - 1] if stage else 0, stage_ends[stage]
            alive = np.count_nonzero(row_norms)
            if alive == 0:
                break
            scores[:] = biases[stage]
            if alive * _DENSE_SHARE >= count:
                for stump in range(first, end):
                    plan = _stump(offsets, weights, thresholds, votes, stump)
                    for column in range(count):
                        scores[column] += _vote(integral, origin + column, row_norms[column], plan)
            else:
                for column in range(count):
                    if row_norms[column]:
                        for stump in range(first, end):
                            plan = _stump(offsets, weights, thresholds, votes, stump)
                            scores[column] += _vote(integral, origin + column, row_norms[column], plan)
            for column in range(count):
                row_norms[column] *= scores[column] >= 0


@numba.njit(inline="always")
def _stump(offsets: np.ndarray, weights: np.ndarray, thresholds: np.ndarray, votes: np.ndarray, n: int) -> tuple:
    """A stump as scalars, which the compiler can keep in registers across a row."""
    return (
        (offsets[n, 0, 0], offsets[n, 0, 1], offsets[n, 0, 2], offsets[n, 0, 3], weights[n, 0]),
        (offsets[n, 1, 0], offsets[n, 1, 1], offsets[n, 1, 2], offsets[n, 1, 3], weights[n, 1]),
        (offsets[n, 2, 0], offsets[n, 2, 1], offsets[n, 2, 2], offsets[n, 2, 3], weights[n, 2]),
        thresholds[n],
        votes[n],
    )


@numba.njit(inline="always")
def _weighted_sum(integral: np.ndarray, origin: np.uint64, rectangle: tuple) -> np.int32:
    a, b, c, d, weight = rectangle
    return np.int32(
        weight * (integral[origin + a] - integral[origin + b] - integral[origin + c] + integral[origin + d])
    )


@numba.njit(inline="always")
def _vote(integral: np.ndarray, origin: np.uint64, norm: int, stump: tuple) -> np.int32:
    first, second, third, threshold, vote = stump
    feature = np.int32(_weighted_sum(integral, origin, first) + _weighted_sum(integral, origin, second))
    if third[4]:
        feature = np.int32(feature + _weighted_sum(integral, origin, third))
    return np.int32(vote * (feature <= np.int32(threshold * norm >> LIMIT_SHIFT)))
