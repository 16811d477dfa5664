"""From what `--data` names to the crops that a network takes."""

import logging
from argparse import Namespace
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property, partial
from pathlib import Path

import numpy as np

from ffp.crop import Box, Crop, Preprocessing
from ffp.errors import FfpError
from ffp.network import Network
from host.devices.device import Frame
from host.devices.model import ModelDevice
from host.images import IMAGE_SUFFIXES
from host.pipelines.finding.choice import chosen_finder
from host.pipelines.finding.found import Finder
from host.results import Analysis
from training.data import fer
from training.data.folders import find_files, read_examples, require_no_empty_class, whole_image
from training.data.labels import with_labels
from training.data.layout import Example, Layout, NoClassesError, find_layout
from training.data.matching import Images
from training.data.names import TRAINING, part_of
from training.dataset import Dataset

_NO_TABLES = {*IMAGE_SUFFIXES, ".zip", ".tar", ".gz", ".tgz"}

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Source:
    """Class folders, or FER2013's CSV file or the folder that holds it."""

    path: Path
    labels: Path | None = None
    detect: bool = False  # the images are whole photos: crop the largest face of each
    detector: str | None = None  # for `detect`, if not the default one
    unlabelled: bool = False  # the images have no classes, whatever folders they lie in
    class_level: int | None = None  # how many folders down the classes are, if the layout leaves a doubt

    @classmethod
    def of(cls, options: Namespace) -> "Source":
        """From the options that `add_data_options` defines."""
        if options.detector and not options.detect:
            raise FfpError("--detector chooses the detector of --detect, so give that too")
        return cls(
            options.data,
            getattr(options, "labels", None),
            options.detect,
            options.detector,
            class_level=options.class_level,
        )

    @property
    def is_fer(self) -> bool:
        return self._fer_file is not None

    @property
    def has_classes(self) -> bool:
        """Whether the images are sorted into two classes or more."""
        if self.is_fer:
            return True
        try:
            return len({example.class_name for example in self._layout.training or self._layout.test or ()}) > 1
        except NoClassesError:
            return False

    def training(self, network: Network) -> Dataset:
        if self._fer_file:
            dataset = self._fer_part(fer.TRAINING, network)[0]
        elif self._layout.training:
            require_no_empty_class(self._layout)
            dataset = self._read(self._layout.training, network, self.labels)
        else:
            raise FfpError(f"{self.path}: found a test part, but no training part with a folder for each class")
        if dataset.class_names:
            log.info("Classes: %s", dataset.class_counts())
        return dataset

    def test(self, network: Network) -> tuple[Dataset, Dataset | None]:
        """The examples to score on and, if the source has a training part beside them, that part."""
        if self._fer_file:
            return self._fer_part(fer.TEST, network)
        training, test = self._layout.training, self._layout.test
        if test is None:
            require_no_empty_class(self._layout)
            return self._read(training, network, self.labels), None
        if not test:
            raise FfpError(f"{self.path}: its test part has no folder for each class, so there is nothing to score on")
        return self._read(test, network, self.labels), self._read(training, network, None) if training else None

    @cached_property
    def _images(self) -> list[Path]:
        if images := find_files(self.path):
            return images
        raise FfpError(f"{self.path}: found no images; expected a folder of images for each class, or {fer.IMAGES}")

    @cached_property
    def _layout(self) -> Layout:
        if self.unlabelled:
            return self._unlabelled_layout()
        layout = find_layout(self.path, self._images, self.class_level)
        layout.warn_of_unused_files()
        return layout

    def _unlabelled_layout(self) -> Layout:
        examples = [Example(path, "", path.relative_to(self.path).as_posix()) for path in self._images]
        parts = [part_of(example.name.partition("/")[0]) for example in examples]
        if None in parts or TRAINING not in parts or set(parts) == {TRAINING}:
            return Layout(examples)
        training = [example for example, part in zip(examples, parts, strict=True) if part == TRAINING]
        return Layout(training, [example for example, part in zip(examples, parts, strict=True) if part != TRAINING])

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
        box = _preprocessing(network).region_of((0, 0, fer.SIDE, fer.SIDE))  # FER2013's frames are a face's squares
        crop = Crop.of_box(box, network.input_shape[1], network.input_shape[0])
        dataset = replace(dataset, inputs=np.stack([crop.sample(image) for image in dataset.inputs]))
        if self.labels:
            dataset = with_labels(
                dataset, self.labels, Images(dataset.names.tolist()), np.tile((*box, 0), (len(dataset), 1))
            )
        usable = ~np.isnan(dataset.targets[:, 0])
        dataset = dataset.without_labels() if self.unlabelled else dataset
        return dataset[usable & (usages == usage)], dataset[usages == fer.TRAINING]

    def _read(self, examples: Sequence[Example], network: Network, labels: Path | None) -> Dataset:
        _preprocessing(network)
        locate = partial(_largest_face, chosen_finder(self.detector), network) if self.detect else whole_image
        dataset, boxes = read_examples(examples, network.input_shape[:2], locate)
        found = ~np.isnan(boxes[:, 0])
        for label, name in enumerate(dataset.class_names):
            if not found[dataset.labels == label].any():
                whose = "" if self.unlabelled else f" of the class {name!r}"
                raise FfpError(f"{self.path}: the detector found no face in any image{whose}")
        if labels:  # before any image is dropped, so that every row stays with its own
            paths = [str(example.path) for example in examples]
            others = sorted(set(map(str, self._images)).difference(paths))
            images = Images(paths, [example.class_name for example in examples], others)
            dataset = with_labels(dataset, labels, images, boxes)
        return (dataset.without_labels() if self.unlabelled else dataset)[found]


def data_names(*paths: Path | None) -> list[str]:
    """For a model's notes, which may be published: without the folders that lead to them."""
    return [path.resolve().name for path in paths if path]


def _preprocessing(network: Network) -> Preprocessing:
    if network.preprocessing is None:
        raise FfpError("the network takes raw vectors, not images")
    return network.preprocessing


def _largest_face(finder: Finder, network: Network, grey: np.ndarray) -> tuple[Box, float] | None:
    """Framed as the pipeline will frame it for this network."""
    faces = finder.find(ModelDevice(), Frame(grey), Analysis())
    return (faces[0].view(network).box, faces[0].roll) if faces else None
