"""The paper's stages from a colour frame to its faces, written once for every device. No Haar scan runs."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from ffp.heads import ACTION_UNITS
from ffp.model_file import CLASSES, Model
from ffp.skin import SizedSearch, SkinMap, SkinModel
from host.devices.device import Device, Frame
from host.pipelines.eyes.distance import Rangefinder
from host.pipelines.eyes.geometry import BOX_SPACINGS, Eyes
from host.pipelines.eyes.locator import EyeLocator
from host.pipelines.eyes.template import EyeTemplate
from host.pipelines.grouping import PixelBox, largest_first
from host.pipelines.paper.candidates import Candidate, best_of_each_face, find_candidates
from host.pipelines.paper.parts import EXPRESSION, PARTS, UNITS, pool_slide
from host.results import Analysis, Face
from host.skin import thresholds_from_face

MIN_LOG_ODDS = 2.5  # of a face: the template's and the three pyramids' together
_PRESENCE_WEIGHT = 0.5  # the parts overlap each other and the template, so their evidence is partly the same


@dataclass(frozen=True, eq=False)
class _Reading:
    """What the pyramids make of a pair of eyes."""

    presence: np.ndarray  # the log odds of each part
    units: np.ndarray  # integers, as the 12-5-7 network takes them


@dataclass(frozen=True, kw_only=True)
class PaperPipeline:
    """Sized skin search, Gabor bank, eye match, pair checks, three pyramids and the 12-5-7 network."""

    model: Model
    template: EyeTemplate
    rangefinder: Rangefinder
    search: SizedSearch
    skin: SkinModel
    adapt_skin: bool
    min_size: int | None

    @property
    def class_names(self) -> tuple[str, ...]:
        return self.model.networks[EXPRESSION].heads[0].labels

    def run(
        self,
        device: Device,
        frame: Frame,
        analysis: Analysis,
        *,
        cropped: bool,
        given: Sequence[PixelBox] | None = None,
    ) -> None:
        locator = EyeLocator(self.template, frame, device, analysis)
        size = frame.grey.shape[1], frame.grey.shape[0]
        found: list[tuple[PixelBox, Eyes | None, _Reading]]
        if cropped or given is not None:
            located = [(box, locator.in_box(box)) for box in ([(0, 0, *size)] if given is None else given)]
            wanted = [(box, eyes) for box, eyes in located if self.rangefinder.wants_face(eyes, size)]
            # Where the template finds nothing, the parts are cut at their typical places, and the eyes stay unknown.
            read = self._read([eyes or Eyes.typical_of(box) for box, eyes in wanted], device, frame, analysis)
            found = [(box, eyes, reading) for (box, eyes), reading in zip(wanted, read, strict=True)]
        else:
            readings = self._find(locator, analysis)
            found = [(_pixel_box(eyes, size), eyes, reading) for eyes, reading in readings.items()]
            found.sort(key=lambda face: largest_first(face[0]))
        if not found:
            return

        network = self.model.networks[EXPRESSION]
        outputs = analysis.record("classify", device.infer(network, np.array([face[2].units for face in found])))
        for (box, eyes, reading), scores in zip(found, network.scores(outputs)[CLASSES].tolist(), strict=True):
            face = Face.of(box, dict(zip(self.class_names, scores, strict=True)), self._unit_scores(reading))
            face.place(eyes, self.rangefinder, size)
            face["confidence"] = float(np.exp(-np.logaddexp(0, -reading.presence).mean()))
            analysis.faces.append(face)

    def _find(self, locator: EyeLocator, analysis: Analysis) -> dict[Eyes, _Reading]:
        frame = locator.frame
        if frame.colour is None:
            return {}
        readings = self._read_candidates(self.skin, locator, analysis)
        faces = best_of_each_face(list(readings), frame.grey.shape[::-1])
        if self.adapt_skin and faces and (thresholds := thresholds_from_face(frame.colour, faces[0].eyes.box)):
            readings |= self._read_candidates(SkinModel.compile(thresholds), locator, analysis)
            faces = best_of_each_face(list(readings), frame.grey.shape[::-1])
        return {face.eyes: readings[face] for face in faces}

    def _read_candidates(self, skin: SkinModel, locator: EyeLocator, analysis: Analysis) -> dict[Candidate, _Reading]:
        """The pairs of eyes that pass for faces, with the pyramids' odds added to the template's."""
        device, frame = locator.device, locator.frame
        skin_map: SkinMap = analysis.record("skin", device.find_skin(frame, self.search, skin))
        if analysis.stages:
            analysis.stages.skin = skin_map
        min_spacing = (self.min_size or 0) / BOX_SPACINGS
        candidates = find_candidates(skin_map, locator, self.rangefinder, min_spacing)
        readings = self._read([candidate.eyes for candidate in candidates], device, frame, analysis)
        judged = {
            Candidate(candidate.eyes, candidate.log_odds + _PRESENCE_WEIGHT * reading.presence.sum()): reading
            for candidate, reading in zip(candidates, readings, strict=True)
        }
        return {candidate: reading for candidate, reading in judged.items() if candidate.log_odds >= MIN_LOG_ODDS}

    def _read(self, pairs: list[Eyes], device: Device, frame: Frame, analysis: Analysis) -> list[_Reading]:
        if not pairs:
            return []
        presence, units = [], []
        for part in PARTS:
            pyramid = self.model.networks[part.name]
            images = np.array([part.view(eyes).cut(frame.grey) for eyes in pairs])
            pooled = pool_slide(pyramid, analysis.record("parts", device.slide(pyramid, images)))
            presence.append(pooled[:, :1] * 2.0 ** -pyramid.weighted_layers[-1].fraction_bits)
            units.append(pooled[:, 1:])
        return list(map(_Reading, np.hstack(presence), np.hstack(units)))

    def _unit_scores(self, reading: _Reading) -> dict[str, float]:
        scores: dict[str, float] = {}
        for part in PARTS:
            outputs = np.array([0, *(reading.units[UNITS.index(unit)] for unit in part.units)])
            values = self.model.networks[part.name].scores(outputs)[ACTION_UNITS]
            scores |= dict(zip(part.units, values.tolist(), strict=True))
        return scores


def _pixel_box(eyes: Eyes, size: tuple[int, int]) -> PixelBox:
    x, y, side, _ = eyes.box
    (left, top), (right, bottom) = np.rint(np.clip([[x, y], [x + side, y + side]], 0, size)).astype(int).tolist()
    return left, top, right - left, bottom - top
