"""What a student learns from: faces, and blends of two faces, each with the teacher's answer.

A small network soon learns its teacher's answers for the faces by heart. Blends show it the answers in between.
"""

from collections.abc import Callable
from dataclasses import dataclass, replace

import numpy as np

from ffp.heads import EYES
from ffp.kernels import kernel
from training.dataset import Dataset, head_columns
from training.expression.answers import AnyTeacher
from training.session import Session, Stage

BLEND_SHARE = 0.4  # of the examples that are drawn
_BLENDS_A_FACE = 8
_BLEND_BALANCE = 0.5  # rare classes are blended more often
_CHUNK = 1024  # faces that are labelled between checkpoints


@dataclass(frozen=True, eq=False)
class Lessons:
    """The rows are the faces, and then the blends. A blend's picture is made when it is asked for."""

    faces: Dataset
    pairs: np.ndarray  # for each row, its two faces
    mixes: np.ndarray  # and the second's share at the top, its share at the bottom, and the height of the change
    targets: np.ndarray

    def __len__(self) -> int:
        return len(self.pairs)

    def __getitem__(self, rows: np.ndarray) -> Dataset:
        batch = self.faces[self.pairs[rows, 0]]
        _blend(batch.inputs, self.faces.inputs, self.pairs[rows, 1], self.mixes[rows])
        return replace(batch, targets=self.targets[rows])

    def chances(self, balance: float) -> np.ndarray:
        blends = len(self) - len(self.faces)
        return np.concatenate([self.faces.chances(balance) * (1 - BLEND_SHARE), np.full(blends, BLEND_SHARE / blends)])


def lessons_from(teacher: AnyTeacher, faces: Dataset, length: float, session: Session) -> Lessons:
    """A face's own labels, where it has any, count as much as the teacher's. `length` limits the number of blends."""
    count, width = len(faces), sum(len(head.labels) for head in teacher.heads)
    given = np.hstack([faces.targets_of(head.name) for head in teacher.heads])
    taught = _labelled(
        "Labelling faces", lambda rows: teacher.steady_answers(faces.inputs[rows]), count, width, session
    )
    faces = replace(faces, heads=teacher.heads, targets=np.where(np.isnan(given), taught, (given + taught) / 2))

    rng, blends = session.rng("blends"), max(round(count * _BLENDS_A_FACE * min(length, 1)), 1)
    pairs = rng.choice(count, (blends, 2), p=faces.chances(_BLEND_BALANCE))
    even, is_split = rng.uniform(0.1, 0.5, blends), rng.random(blends) < 0.5  # or one's eyes over the other's mouth
    mixes = np.column_stack([even * ~is_split, np.where(is_split, 1, even), rng.uniform(0.48, 0.64, blends)])
    lessons = Lessons(
        faces,
        np.concatenate([np.repeat(np.arange(count)[:, None], 2, axis=1), pairs]),
        np.concatenate([np.zeros((count, 3)), mixes]),
        np.concatenate([faces.targets, np.full((blends, width), np.nan, np.float32)]),
    )
    answers = _labelled(
        "Labelling blends", lambda rows: teacher.answers(lessons[count + rows].inputs), blends, width, session
    )
    if EYES in teacher.heads:
        answers[~is_split, head_columns(teacher.heads)[EYES.name]] = np.nan  # there are two pairs
    lessons.targets[count:] = answers
    return lessons


def _labelled(
    name: str, answer: Callable[[np.ndarray], np.ndarray], count: int, width: int, session: Session
) -> np.ndarray:
    chunks = np.array_split(np.arange(count), -(-count // _CHUNK))
    stage = Stage(replace(session, seconds=None), name, len(chunks), count)
    answers = stage.saved.get("answers", np.zeros((count, width), np.float16)).copy()
    for _, progress in stage.steps(lambda: {"answers": answers}):
        rows = chunks[round(progress * len(chunks))]
        answers[rows] = answer(rows)
    return answers.astype(np.float32)


@kernel
def _blend(firsts: np.ndarray, faces: np.ndarray, seconds: np.ndarray, mixes: np.ndarray) -> None:
    """Into each of `firsts`, another face with the same brightness and contrast."""
    _, height, width = firsts.shape
    for number, (top, bottom, border) in enumerate(mixes):
        if not bottom:
            continue
        first, second = firsts[number], faces[seconds[number]]
        (mean, deviation), (other_mean, other_deviation) = _levels(first.ravel()), _levels(second.ravel())
        gain = deviation / max(other_deviation, 1.0)
        for y in range(height):
            share = top + (bottom - top) * min(max(((y + 0.5) / height - border) * 5 + 0.5, 0.0), 1.0)
            keep, take = np.float32(1 - share), np.float32(share * gain)
            offset, row, other = np.float32(share * (mean - gain * other_mean) + 0.5), first[y], second[y]
            for x in range(width):
                row[x] = min(max(np.int32(row[x] * keep + other[x] * take + offset), 0), 255)


@kernel
def _levels(pixels: np.ndarray) -> tuple[float, float]:
    """The mean and the standard deviation. Sums of integers become vector instructions, which NumPy's do not."""
    total = squares = 0
    for place in range(len(pixels)):
        total += pixels[place]
        squares += pixels[place] ** 2
    return total / len(pixels), (squares * len(pixels) - total * total) ** 0.5 / len(pixels)
