"""Faults of the flash and its data line. Each spoils one attempt to start, which must end in a status that says so."""

import numpy as np

from ffp.sensor.image import flash_image
from ffp.sensor.report import Status
from sim.chips.flash import ERASED
from sim.faults.judge import Judge
from sim.faults.small_sensor import random_sensor

_REFUSALS = (Status.FLASH_BLANK, Status.FLASH_DAMAGED, Status.FLASH_MISMATCH)
_READING_SECONDS = 0.002  # the small sensor reads its tables and networks without a pause for longer than this
_BIT_SECONDS = 100e-9  # at least one period of the flash's clock


def _make_it_start(judge: Judge) -> None:
    """A sensor that has failed tries again by itself. One that runs never reads the flash."""
    if judge.statuses[-1] == Status.OK.word:
        judge.press_reset()


def _begin_attempt(judge: Judge) -> None:
    _make_it_start(judge)
    judge.run_until(lambda: judge.board.pin("flash_selected"), "an attempt to start")


def _refuses(judge: Judge, start: int, content: np.ndarray) -> None:
    """With `content` in the flash from `start` on, which is then mended."""
    flash, whole = judge.board.flash, judge.board.flash.copy()
    content = content[: len(flash) - start]
    flash[start : start + len(content)] = content
    if (flash == whole).all():
        flash[start] ^= 1
    _make_it_start(judge)
    judge.await_status(*_REFUSALS)
    flash[:] = whole


def _anywhere(judge: Judge, rng: np.random.Generator) -> int:
    return int(rng.integers(len(judge.board.flash)))


def flipped_bit(judge: Judge, rng: np.random.Generator) -> None:
    at = _anywhere(judge, rng)
    _refuses(judge, at, judge.board.flash[at : at + 1] ^ 1 << int(rng.integers(8)))


def wrong_bytes(judge: Judge, rng: np.random.Generator) -> None:
    _refuses(judge, _anywhere(judge, rng), rng.integers(256, size=rng.integers(2, 257), dtype=np.uint8))


def half_written(judge: Judge, rng: np.random.Generator) -> None:
    _refuses(judge, _anywhere(judge, rng), np.full_like(judge.board.flash, ERASED))


def blank(judge: Judge, rng: np.random.Generator) -> None:
    _refuses(judge, 0, np.full_like(judge.board.flash, ERASED))


def half_replaced(judge: Judge, rng: np.random.Generator) -> None:
    """The image goes on with the rest of one that has other weights."""
    other = np.frombuffer(flash_image(random_sensor(int(rng.integers(1000, 2000))), judge.board.spec), np.uint8)
    length = min(len(other), len(judge.board.flash))
    start = int(rng.choice(np.flatnonzero(other[:length] != judge.board.flash[:length])[1:]))
    _refuses(judge, start, other[start:])


def stuck_data(judge: Judge, rng: np.random.Generator) -> None:
    _begin_attempt(judge)
    judge.run(rng.random() * _READING_SECONDS)
    judge.board.drive(flash_low=True, flash_inverted=bool(rng.integers(2)))
    judge.await_status(*_REFUSALS)
    judge.board.drive(flash_low=False, flash_inverted=False)


def inverted_bits(judge: Judge, rng: np.random.Generator) -> None:
    _begin_attempt(judge)
    judge.run((0.1 + rng.random()) * _READING_SECONDS / 2)
    judge.board.drive(flash_inverted=True)
    judge.board.run(rng.integers(1, 10) * _BIT_SECONDS)
    judge.board.drive(flash_inverted=False)
    judge.await_status(*_REFUSALS)
