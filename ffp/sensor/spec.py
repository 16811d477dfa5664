"""A sensor as a user chooses it, and what it reports of a frame."""

from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path

import numpy as np

from ffp import ov7670
from ffp.detector import Detector
from ffp.detector.file import DEFAULT_DETECTOR, load_detector
from ffp.detector.portrait import portrait_crop
from ffp.engine import NetworkSizes, compile_network
from ffp.errors import FfpError, require_range
from ffp.model_file import Model, load_model
from ffp.scratch import ScratchSizes
from ffp.sensor.faces import FaceTables
from ffp.sensor.registers import Settings
from ffp.sensor.report import Face, Report, Status

# A report is the same on every build, so the spec may take the one with the most room.
_ANY_BUILD = NetworkSizes(), ScratchSizes(banks=32, rows=1024)


def oriented(grey: np.ndarray, settings: Settings) -> np.ndarray:
    """The picture that is searched: the camera's, turned clockwise, and then mirrored and flipped."""
    turned = np.rot90(grey, -settings.turns)
    return np.ascontiguousarray(turned[:: -1 if settings.flip else 1, :: -1 if settings.mirror else 1])


@dataclass(frozen=True, kw_only=True, eq=False)
class SensorSpec:
    """All of this goes in the flash image, so none of it needs a new synthesis."""

    detector: Detector
    model: Model
    settings: Settings = field(default_factory=Settings)  # until an I2C master changes them
    exposure_ms: float | None = None  # None leaves it to the camera
    settling_frames: int = ov7670.SETTLING_FRAMES  # that are passed over once the camera has been set up

    def __post_init__(self) -> None:
        require_range("the number of settling frames", self.settling_frames, 0, 300)
        _ = self.camera, self.model.classifier  # each refuses what is wrong with it

    @classmethod
    def chosen(
        cls,
        model: str | Path = "default",
        detector: str | Path = DEFAULT_DETECTOR,
        min_confidence: float | None = None,
        mirror: bool = False,
        flip: bool = False,
        rotate: int = 0,
        exposure: float | None = None,
    ) -> "SensorSpec":
        """From the commands' options. The confidence is kept to the nearest percent."""
        if detector == "haar":
            raise FfpError("a sensor holds no Haar core: its detector is neural, or a file that you trained")
        if min_confidence is not None and not 0 <= min_confidence <= 1:
            raise FfpError(f"the minimum confidence must be from 0 to 1, not {min_confidence}")
        if rotate not in (0, 90, 180, 270):
            raise FfpError(f"a picture can be turned by 90, 180 or 270 degrees, not {rotate!r}")
        percent = 0 if min_confidence is None else max(round(100 * min_confidence), 1)
        settings = Settings(mirror=int(mirror), flip=int(flip), turns=rotate // 90, least_confidence=percent)
        return cls(detector=load_detector(detector), model=load_model(model), settings=settings, exposure_ms=exposure)

    @property
    def camera(self) -> ov7670.Settings:
        """The gateware turns the picture, so the camera's own mirror and flip stay off."""
        return ov7670.Settings(exposure_ms=self.exposure_ms)

    @property
    def names(self) -> tuple[str, ...]:
        """Of the expressions, by their numbers."""
        return self._tables.names

    @cached_property
    def _tables(self) -> FaceTables:
        return FaceTables(detector=self.detector, expression=compile_network(self.model.classifier, *_ANY_BUILD))

    def faces(self, grey: np.ndarray, settings: Settings | None = None) -> tuple[Face, ...]:
        """In a frame as `ffp.camera.halve` gives it, with other `settings` than the starting ones if they are given."""
        return self.report(grey, 0, settings).faces

    def report(self, grey: np.ndarray, frame: int, settings: Settings | None = None) -> Report:
        """The same faces, as the report with the number `frame`."""
        settings, network = settings or self.settings, self.model.classifier
        assert network.preprocessing
        picture, (height, width, _) = oriented(grey, settings), network.input_shape
        found = self.detector.find(picture, self._tables.threshold(settings.least_confidence))
        crops = [portrait_crop(face, network.preprocessing, width, height).sample(picture) for face in found]
        outputs = network.run(network.preprocessing.prepare(np.array(crops))) if found else np.empty(0)
        size = picture.shape[1], picture.shape[0]
        return Report(frame=frame, status=Status.OK, size=size, faces=self._tables.faces(found, outputs, size))
