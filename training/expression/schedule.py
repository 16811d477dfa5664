"""How the teacher and its students are trained."""

from dataclasses import asdict, dataclass
from typing import TYPE_CHECKING

import numpy as np
from torch import Tensor

from ffp.crop import Preprocessing
from ffp.heads import ACTION_UNITS, EYES
from ffp.network import Network
from training.dataset import Dataset
from training.expression.faces import SMILE
from training.expression.lessons import Lessons
from training.expression.wear import Wear
from training.gradient.descent import fit, loss, train_real, train_rounded
from training.presets import FACE_JITTER
from training.session import Session
from training.settings import Descent, Objective

if TYPE_CHECKING:
    from training.expression.teacher import Teacher

_WEAR = Wear(**asdict(FACE_JITTER), glasses=0.12, distance=0.12, dimness=0.2)

TEACHING = Descent(epochs=20, min_steps=200, rate=4e-5, decay=0.05, last_layer_gain=15, jitter=_WEAR, final_jitter=0.6)
_TEACHER_OBJECTIVE = Objective(head_weights={ACTION_UNITS: 0.5, EYES.name: 2.0}, balance=0.3)
_SMILE_DRAWS = 2  # how much more often a face with a marked smile is drawn

# Blends never run out, so a student's stages are counted in steps.
SEEDING = Descent(
    epochs=0, min_steps=50_000, shards=16, rate=0.015, matrix_rate=0.02, decay=0.02, jitter=_WEAR, final_jitter=0.5
)
ROUNDING = Descent(epochs=0, min_steps=1500, shards=16, rate=5e-5, jitter=_WEAR, final_jitter=0.5)
_STUDENT_WEIGHTS = {ACTION_UNITS: 0.35, EYES.name: 1.0}
_SHARE_OF_SEEDING = 0.93  # of the time


@dataclass(frozen=True)
class _Labelled:
    """The faces that have any label, with those that have a smile's drawn more often."""

    faces: Dataset

    def __len__(self) -> int:
        return len(self.faces)

    def __getitem__(self, rows: np.ndarray) -> Dataset:
        return self.faces[rows]

    def chances(self, balance: float) -> np.ndarray:
        has_smile = ~np.isnan(self.faces.targets_of(SMILE.name)[:, 0])
        chances = self.faces.chances(balance) * np.where(has_smile, _SMILE_DRAWS, 1)
        return chances / chances.sum()


def train_teacher(teacher: "Teacher", faces: Dataset, length: float, session: Session) -> None:
    def loss_of(inputs: Tensor, targets: Tensor) -> Tensor:
        return loss(faces.heads, teacher(inputs), targets, _TEACHER_OBJECTIVE)

    labelled = _Labelled(faces[~np.isnan(faces.targets).all(axis=1)])
    fit("Teacher", teacher, loss_of, Preprocessing(), labelled, TEACHING.scaled(length), _TEACHER_OBJECTIVE, session)


def train_student(blank: Network, lessons: Lessons, balance: float, length: float, session: Session) -> Network:
    share = session.with_share_of_time
    objective = Objective(head_weights=_STUDENT_WEIGHTS, balance=balance)
    blank, reals = train_real(blank, lessons, SEEDING.scaled(length), objective, share(_SHARE_OF_SEEDING))
    return train_rounded(blank, reals, lessons, ROUNDING.scaled(length), objective, share(1 - _SHARE_OF_SEEDING))
