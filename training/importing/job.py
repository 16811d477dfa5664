"""A whole import, from the checks that need no images to the model and its report."""

import logging
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any

import numpy as np

from ffp.errors import FfpError
from ffp.network import Network
from training.budget import Budget
from training.data.sources import Source
from training.data.split import hold_out
from training.dataset import Dataset
from training.evaluation import class_numbers, unknown_classes
from training.importing.calibration import blank_network, calibrate
from training.importing.comparison import Comparison, compare
from training.importing.image_input import Scaling
from training.importing.onnx_file import read_onnx
from training.importing.plausibility import require_plausible_order, require_plausible_scaling
from training.importing.reference import Reference
from training.importing.tracing import trace

_FEW_IMAGES = 50
_LOW_AGREEMENT = 0.95

log = logging.getLogger(__name__)


@dataclass(frozen=True, kw_only=True, eq=False)
class Imported:
    network: Network
    scaling: Scaling
    channels: int  # of the float network's input
    class_order: str  # 'stated', 'folders' or 'numbered'
    calibration_images: int
    comparison: Comparison

    def as_json(self, budget: Budget) -> dict[str, Any]:
        cost: dict[str, Any]
        try:
            program = budget.compile(self.network)
            cost = {"fits": True, "cycles": program.cycles, "bytes": program.words.nbytes, "reason": None}
        except FfpError as error:
            cost = {"fits": False, "cycles": None, "bytes": None, "reason": str(error)}
        return {
            "size": self.network.input_shape[1::-1],
            "input_range": self.scaling.as_json(),
            "channels": self.channels,
            "layers": len(self.network.layers),
            "classes": self.network.heads[0].labels,
            "class_order": self.class_order,
            "calibration_images": self.calibration_images,
            **asdict(self.comparison),
            "board": {"name": budget.board, **cost},
        }


class Import:
    """Making one refuses any network that FFP cannot compute. `run` then reads the images."""

    def __init__(
        self,
        path: Path,
        *,
        classes: tuple[str, ...] | None = None,
        scaling: Scaling | None = None,
        size: tuple[int, int] | None = None,
    ) -> None:
        file = read_onnx(path)
        self._classes, self._scaling = classes, scaling
        try:
            self._traced = trace(file, size, scaling)
            count = self._traced.classes
            if classes and len(classes) != count:
                raise FfpError(f"the network has {count} classes, but --classes names {len(classes)}")
            self.blank = blank_network(self._traced, classes or tuple(map(str, range(count))))
            self._reference = Reference(file, self._traced)
            self._reference.require_same_answers()
        except FfpError as error:
            raise FfpError(f"{path}: {error}") from None

    def run(self, source: Source, images: int, seed: int = 0, trust: bool = False) -> Imported:
        """Calibrates on up to `images` examples. With `trust`, they are not asked to confirm classes or scaling."""
        calibration, scored = self._split(source, images, np.random.default_rng(seed))
        classes, class_order = self._class_names(source, calibration)
        unknown_classes(scored, classes)
        labels = class_numbers(calibration, classes)
        pixels, labels = calibration.inputs[labels >= 0], labels[labels >= 0]
        if len(labels) and not trust:
            require_plausible_scaling(self._reference, pixels, labels, stated=bool(self._scaling))
            require_plausible_order(self._reference.logits(pixels), labels, classes, stated=bool(self._classes))
        if not (self._scaling or self._traced.input.takes_bytes):
            log.warning("Pixels are taken to run from 0 to 1; if not, give --input-range, --mean or --std")
        if len(calibration) < _FEW_IMAGES:
            log.warning("Only %d images to calibrate on: others may saturate the layers", len(calibration))

        network = calibrate(self._traced, classes, calibration.inputs)
        comparison = compare(network, self._reference, scored)
        if comparison.agreement < _LOW_AGREEMENT:
            log.warning("Rounding changes many answers; try more varied images, or fine-tune with `train --init`")
        return Imported(
            network=network,
            scaling=self._traced.scaling,
            channels=self._traced.input.channels,
            class_order=class_order,
            calibration_images=len(calibration),
            comparison=comparison,
        )

    def _split(self, source: Source, images: int, rng: np.random.Generator) -> tuple[Dataset, Dataset]:
        scored, training = source.test(self.blank)
        if training:
            return training[rng.permutation(len(training))[:images]], scored
        held = hold_out(scored, min(images / len(scored), 0.5) + 1e-9, rng)  # half an image rounds up
        if not held.any():
            raise FfpError(f"{source.path}: too few images to calibrate on some and score on the others")
        return scored[rng.permutation(np.flatnonzero(held))[:images]], scored[~held]

    def _class_names(self, source: Source, dataset: Dataset) -> tuple[tuple[str, ...], str]:
        if self._classes or not dataset.class_names:
            return self.blank.heads[0].labels, "stated" if self._classes else "numbered"
        if len(dataset.class_names) != self._traced.classes:
            raise FfpError(
                f"the network has {self._traced.classes} classes, but {source.path} has {len(dataset.class_names)}: "
                "name its outputs in order with --classes, or add --unlabelled if the folders are not classes"
            )
        return dataset.class_names, "folders"
