"""What a student asks of its teacher, which is a large network or else a finished FFP model."""

from abc import ABC, abstractmethod
from pathlib import Path
from typing import Any

import cv2
import numpy as np

from ffp.crop import Preprocessing
from ffp.errors import FfpError
from ffp.heads import EYES
from ffp.model_file import CLASSES, Model
from ffp.network import Head
from ffp.outputs import model_kind
from host.analyzer import load_classifying_model
from host.extras import require_extra
from training.dataset import head_columns, prepare

TEACHER_KIND = model_kind("a teacher's file", "teacher")

# A model is calibrated on clear faces, and too sure of the others. This best fits `default` to FER+'s training votes.
_TEMPERATURE = 1.6


class AnyTeacher(ABC):
    heads: tuple[Head, ...]  # its students' too
    notes: dict[str, Any]  # how it was made

    @abstractmethod
    def answers(self, crops: np.ndarray) -> np.ndarray:
        """Targets for a student, a row for each crop: chances, and the eyes' places."""

    def steady_answers(self, crops: np.ndarray) -> np.ndarray:
        """The mean of those for a crop and for its mirror image, which is right more often than either."""
        plain, mirrored = self.answers(crops), self.answers(crops[:, :, ::-1])
        if EYES in self.heads:
            eyes = head_columns(self.heads)[EYES.name]
            mirrored[:, eyes] = mirrored[:, eyes][:, [2, 3, 0, 1]] * [-1, 1, -1, 1]
        return (plain + mirrored) / 2


class ModelTeacher(AnyTeacher):
    """It answers in integers, so a processor labels every lesson in seconds."""

    def __init__(self, model: Model, name: str) -> None:
        self.network = model.classifier
        if self.network.preprocessing != Preprocessing():
            raise FfpError(f"{name}: a teacher must read the whole face, normalised, as its students do")
        self.heads, self.notes = self.network.heads, {"model": Path(name).name, **model.notes}

    def answers(self, crops: np.ndarray) -> np.ndarray:
        height, width, _ = self.network.input_shape
        if crops.shape[1:] != (height, width):  # the student's
            method = cv2.INTER_AREA if height < crops.shape[1] else cv2.INTER_CUBIC
            crops = np.stack([cv2.resize(crop, (width, height), interpolation=method) for crop in crops])
        scores = self.network.scores(self.network.run(prepare(self.network, crops)))
        softened = scores[CLASSES] ** (1 / _TEMPERATURE)
        scores[CLASSES] = softened / softened.sum(axis=1, keepdims=True)
        return np.hstack(list(scores.values()))


def load_teacher(name: str) -> AnyTeacher:
    """A file that the command `teacher` wrote, a model file, or a shipped model."""
    if Path(name).suffix and not Path(name).exists():
        raise FfpError(f"{name}: no such file; `python -m training teacher` makes one")
    if not TEACHER_KIND.includes(Path(name)):
        return ModelTeacher(load_classifying_model(name), name)
    require_extra("teacher")
    from training.expression.teacher import Teacher

    return Teacher.load(Path(name))
