"""From what `--data` names to the crops that a network takes."""

import logging
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path

import numpy as np

from ffp.crop import Box, Crop, Preprocessing
from ffp.errors import FfpError
from ffp.network import Network
from host.analyzer import Analyzer
from host.images import IMAGE_SUFFIXES
from training.data import fer
from training.data.folders import part_folders, read_folders, whole_image
from training.data.labels import with_labels
from training.dataset import Dataset

_NO_TABLES = {*IMAGE_SUFFIXES, ".zip", ".tar", ".gz", ".tgz"}

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Source:
    """Class folders, or FER2013's CSV file or the folder that holds it."""

    path: Path
    labels: Path | None = None
    detect: bool = False  # the images are whole photos: crop the largest face of each
    unlabelled: bool = False  # the images have no classes, whatever folders they lie in

    @property
    def is_fer(self) -> bool:
        return self._fer_file is not None

    def training(self, network: Network) -> Dataset:
        if self._fer_file:
            return self._fer_part(fer.TRAINING, network)[0]
        return self._folders(part_folders(self.path)[0], network, self.labels)

    def test(self, network: Network) -> tuple[Dataset, Dataset | None]:
        """The examples to score on and, if the source has a training part beside them, that part."""
        if self._fer_file:
            return self._fer_part(fer.TEST, network)
        training, test = part_folders(self.path)
        trained_on = self._folders(training, network, None) if test else None
        return self._folders(test or training, network, self.labels), trained_on

    @property
    def _fer_file(self) -> Path | None:
        if self.path.is_file():
            if self.path.suffix.lower() in _NO_TABLES:
                raise FfpError(f"{self.path}: --data names a folder, or {fer.IMAGES}; not one image or an archive")
            return self.path.with_name(fer.IMAGES) if self.path.name == fer.VOTES else self.path
        return self.path / fer.IMAGES if (self.path / fer.IMAGES).is_file() else None

    def _fer_part(self, usage: str, network: Network) -> tuple[Dataset, Dataset]:
        path = self._fer_file or self.path
        if self.detect:
            raise FfpError(f"{path}: these faces are cropped already; leave out --detect")
        dataset, usages = fer.read_fer(path)
        if usage not in usages:
            raise FfpError(f"{path}: no face has the usage {usage!r}")
        box = _preprocessing(network).region_of((0, 0, fer.SIDE, fer.SIDE))  # FER2013's frames are a detector's boxes
        crop = Crop.of_box(box, network.input_shape[1], network.input_shape[0])
        dataset = replace(dataset, inputs=np.stack([crop.sample(image) for image in dataset.inputs]))
        if self.labels:
            dataset = with_labels(dataset, self.labels, np.tile(box, (len(dataset), 1)))
        usable = ~np.isnan(dataset.targets[:, 0])
        dataset = dataset.without_labels() if self.unlabelled else dataset
        return dataset[usable & (usages == usage)], dataset[usages == fer.TRAINING]

    def _folders(self, root: Path, network: Network, labels: Path | None) -> Dataset:
        preprocessing = _preprocessing(network)
        locate = partial(_largest_face, Analyzer(), preprocessing) if self.detect else whole_image
        dataset, boxes, left_out = read_folders(root, network.input_shape[:2], locate, self.unlabelled)
        for name in left_out:
            log.warning("%s: no face found; left out", root / name)
        return with_labels(dataset, labels, boxes) if labels else dataset


def _preprocessing(network: Network) -> Preprocessing:
    if network.preprocessing is None:
        raise FfpError("the network takes raw vectors, not images")
    return network.preprocessing


def _largest_face(analyzer: Analyzer, preprocessing: Preprocessing, grey: np.ndarray) -> Box | None:
    faces = analyzer.analyze(grey)
    return preprocessing.region_of(faces[0].box) if faces else None
