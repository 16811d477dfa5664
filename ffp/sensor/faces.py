"""From a detect job's faces to a report's, in integers, by the rules of `ffp analyze`."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from ffp.detector.detector import SCORE_RANGE, Detection, Detector
from ffp.detector.square import SUBPIXEL_BITS
from ffp.engine.program import Program
from ffp.errors import FfpError, require_range
from ffp.model_file import CLASSES
from ffp.records import Record
from ffp.sensor.line import line_name
from ffp.sensor.registers import MAX_CLASSES, NAME_BYTES, SETTINGS, Settings
from ffp.sensor.report import MAX_FACES, Face

MIN_FACE_SIDE = 17  # pixels, of a box's longer side
MAX_CONSIDERED = 16  # faces, of which the largest MAX_FACES are reported. The detector gives its likeliest first
WEIGHT_BITS = 12  # fractional bits of the softmax's exponentials, of which the likeliest class's is 1

# The address of each table, in 16-bit words.
CONFIDENCES = 0x000  # a byte for each of the detector's scores, from the lowest
WEIGHTS = 0x100  # the exponentials, indexed by how far a class's output is below the highest
THRESHOLDS = 0x200  # the detector's least score, indexed by the least confidence in percent
OUTPUTS = 0x280  # the fields of OUTPUT_LAYOUT, a word each
START_SETTINGS = 0x288  # in the order of SETTINGS
NAMES = 0x400  # a byte a word
TABLE_WORDS = NAMES + MAX_CLASSES * NAME_BYTES

# Where the classes lie in the expression network's result, which comes last byte first. Its bytes are numbered from
# the first class's, so the outputs of an earlier head have negative numbers.
OUTPUT_LAYOUT = Record(first_to_come=-10, last_to_come=-10, last_class=5, signed=1)


@dataclass(frozen=True, kw_only=True, eq=False)
class FaceTables:
    """All that a report depends on in the networks. It comes with them in the flash, so they need no new synthesis."""

    detector: Detector
    expression: Program

    def __post_init__(self) -> None:
        if not self.detector.finds_eyes:
            raise FfpError("the sensor needs a detector that finds eyes, but this one was trained on boxes alone")
        require_range("the number of the sensor's classes", len(self.names), 1, MAX_CLASSES)
        if len(set(self.names)) < len(self.names):
            raise FfpError(f"the classes' names must differ in their first {NAME_BYTES - 1} bytes: {self.names}")
        if (np.diff(self.expression.output_places[self._classes]) != 1).any():
            raise FfpError("the sensor needs an expression network whose last layer has one position")

    @cached_property
    def _classes(self) -> slice:
        """Of the network's outputs."""
        start = 0
        for head in self.expression.network.heads:
            if head.name == CLASSES and head.kind == "softmax":
                return slice(start, start + len(head.labels))
            start += len(head.labels)
        raise FfpError(f"the sensor needs an expression network with a softmax head {CLASSES!r}")

    @cached_property
    def names(self) -> tuple[str, ...]:
        labels = [label for head in self.expression.network.heads for label in head.labels]
        return tuple(map(line_name, labels[self._classes]))

    @cached_property
    def _confidences(self) -> list[int]:
        return [round(100 * self.detector.confidence(score)) for score in range(SCORE_RANGE[0], SCORE_RANGE[1] + 1)]

    @cached_property
    def _weights(self) -> list[int]:
        step = 2.0 ** -self.expression.network.weighted_layers[-1].fraction_bits
        return np.rint(np.exp(-step * np.arange(256)) * (1 << WEIGHT_BITS)).astype(int).tolist()

    def threshold(self, least_confidence: int) -> int:
        """The detect job's, for that setting."""
        return self.detector.least_score(least_confidence / 100) if least_confidence else self.detector.threshold

    def words(self, settings: Settings) -> list[int]:
        """The tables as the gateware takes them, with the `settings` that the sensor starts with."""
        first = int(self.expression.output_places[self._classes.start])
        layout = {
            "first_to_come": self.expression.result_bytes - 1 - first,
            "last_to_come": -first,
            "last_class": len(self.names) - 1,
            "signed": int(self.expression.network.signed[-1]),
        }
        OUTPUT_LAYOUT.pack(**layout)  # refuses what is out of range
        tables = {
            CONFIDENCES: np.frombuffer(bytes(self._confidences), "<u2").tolist(),
            WEIGHTS: self._weights,
            THRESHOLDS: [self.threshold(percent) for percent in range(SETTINGS["least_confidence"][1] + 1)],
            OUTPUTS: [layout[name] for name in OUTPUT_LAYOUT.widths],
            START_SETTINGS: [getattr(settings, name) for name in SETTINGS],
            NAMES: list(b"".join(name.encode().ljust(NAME_BYTES, b"\0") for name in self.names)),
        }
        words = [0] * TABLE_WORDS
        for address, table in tables.items():
            words[address : address + len(table)] = [word & 0xFFFF for word in table]
        return words

    def faces(self, detections: Sequence[Detection], outputs: np.ndarray, size: tuple[int, int]) -> tuple[Face, ...]:
        """Largest first. `outputs` has the expression network's row for each detection, in a picture of `size`."""
        found = [
            (detection.score, self._face(detection, row, size))
            for detection, row in zip(detections, outputs, strict=True)
            if max(detection.size) >= MIN_FACE_SIDE << SUBPIXEL_BITS
        ][:MAX_CONSIDERED]
        distinct: list[Face] = []
        for _, face in sorted(found, key=lambda pair: -pair[0]):
            if not any(_holds_centre(face, surer) or _holds_centre(surer, face) for surer in distinct):
                distinct.append(face)
        return tuple(sorted(distinct, key=lambda face: (-face.width * face.height, face.top, face.left))[:MAX_FACES])

    def _face(self, detection: Detection, outputs: np.ndarray, size: tuple[int, int]) -> Face:
        (left, right), (top, bottom) = map(_edges, detection.square.centre, detection.size, size)
        (left_x, left_y), (right_x, right_y) = (
            (_pixel(2 * x, 0, size[0] - 1), _pixel(2 * y, 0, size[1] - 1)) for x, y in detection.eyes
        )
        classes = outputs[self._classes].tolist()
        highest = max(classes)
        total = sum(self._weights[highest - output] for output in classes)
        return Face(
            left=left,
            top=top,
            right=right,
            bottom=bottom,
            left_x=left_x,
            left_y=left_y,
            right_x=right_x,
            right_y=right_y,
            confidence=self._confidences[detection.score - SCORE_RANGE[0]],
            facing=int(detection.facing),
            expression=classes.index(highest),
            score=((100 << WEIGHT_BITS) + total // 2) // total,
        )


def _pixel(doubled: int, lowest: int, highest: int) -> int:
    """The pixel within those bounds that is nearest to half of a position. As with `round`, a tie goes to the even."""
    whole, rest = divmod(doubled, 2 << SUBPIXEL_BITS)
    return min(max(whole + (rest + whole % 2 > 1 << SUBPIXEL_BITS), lowest), highest)


def _edges(centre: int, length: int, extent: int) -> tuple[int, int]:
    """Of a box along one axis, with at least one pixel between them."""
    first = _pixel(2 * centre - length, 0, extent - 1)
    return first, _pixel(2 * centre + length, first + 1, extent)


def _holds_centre(face: Face, other: Face) -> bool:
    across = 2 * face.left < other.left + other.right < 2 * face.right
    return across and 2 * face.top < other.top + other.bottom < 2 * face.bottom
