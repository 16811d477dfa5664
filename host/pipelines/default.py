"""The stages from a grey frame to its faces, written once for every device."""

from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass

import numpy as np

from ffp.crop import Box, Crop
from ffp.heads import ACTION_UNITS, EYES
from ffp.model_file import CLASSES, Model
from host.devices.device import Device, Frame
from host.pipelines.eyes.distance import Rangefinder, Size
from host.pipelines.eyes.geometry import Eyes, eyes_in_view
from host.pipelines.eyes.locator import EyeLocator
from host.pipelines.eyes.template import EyeTemplate
from host.pipelines.finding.found import Finder, Found
from host.pipelines.grouping import PixelBox
from host.results import Analysis, Face

_DETECTOR_SHARE = 0.25  # in the estimate of the eyes, beside the expression network's


@dataclass(frozen=True, kw_only=True)
class Pipeline:
    """A detector, then a crop and the network for each face, then the Gabor bank and the eye match."""

    model: Model
    finder: Finder
    template: EyeTemplate
    rangefinder: Rangefinder

    @property
    def class_names(self) -> tuple[str, ...]:
        return self.model.class_names

    def run(
        self,
        device: Device,
        frame: Frame,
        analysis: Analysis,
        *,
        cropped: bool,
        given: Sequence[PixelBox] | None = None,
    ) -> None:
        """No face is searched for if the frame is one `cropped` face, or if the boxes are `given`."""
        if cropped:
            found = [self.finder.judge(device, frame, analysis)]
        elif given is not None:
            found = [Found(box=box, any_shape=True) for box in given]
        else:
            found = self.finder.find(device, frame, analysis)
        outputs = self.classify(device, frame, found, analysis)
        locator = EyeLocator(self.template, frame, device, analysis)
        analysis.faces += self.faces(found, outputs, frame.size, locator.in_box)

    def classify(self, device: Device, frame: Frame, found: Sequence[Found], analysis: Analysis) -> np.ndarray:
        """The network's outputs for each face. Faces that are cut from one frame go to the device together."""
        network = self.model.classifier
        batches: dict[Frame, dict[int, Crop]] = defaultdict(dict)
        for row, face in enumerate(found):
            part, crop = face.cut(frame, network)
            batches[part][row] = crop
        outputs = np.empty((len(found), sum(len(head.labels) for head in network.heads)), np.int16)
        for part, crops in (batches or {Frame(np.zeros((1, 1), np.uint8)): {}}).items():  # the stage always reports
            outputs[list(crops)] = analysis.record("classify", device.classify(part, network, list(crops.values())))
        return outputs

    def faces(
        self,
        found: Sequence[Found],
        outputs: np.ndarray,
        size: Size,
        refine_eyes: Callable[[Box, Eyes | None, float], Eyes | None] = lambda box, estimate, roll: estimate,
    ) -> Iterator[Face]:
        """Those that are in range. `refine_eyes` gets a face's square, the networks' estimate if any, and the roll."""
        heads, scores = self.model.classifier.heads, self.model.classifier.scores(outputs)
        for row, one in enumerate(found):
            eyes = one.eyes
            if one.has_eyes and one.facing is not False:  # the expression network and the template know frontal eyes
                if EYES in heads:
                    seen = eyes_in_view(scores[EYES.name][row], one.view(self.model.classifier))
                    eyes = seen.towards(eyes, _DETECTOR_SHARE) if eyes else seen
                eyes = refine_eyes(one.square_for(self.model.classifier), eyes, one.roll)
            frontal = one.frontal(eyes)
            if self.rangefinder.wants_face(frontal, size):
                named = {
                    head.name: dict(zip(head.labels, scores[head.name][row].tolist(), strict=True)) for head in heads
                }
                face = Face.of(one.box, named[CLASSES], named.get(ACTION_UNITS))
                face.update(confidence=one.confidence, facing=one.facing)
                face.place(eyes, self.rangefinder, size, frontal)
                yield face
