"""From the detection options to a detector."""

from pathlib import Path
from typing import Any

from ffp.detector.file import DEFAULT_DETECTOR, load_detector
from ffp.errors import FfpError
from ffp.haar.xml import DEFAULT_CASCADE, load_cascade
from host.pipelines.finding.found import Finder
from host.pipelines.finding.haar import HaarFinder
from host.pipelines.finding.neural import NeuralFinder

HAAR = "haar"


def chosen_finder(
    detector: str | Path | None, min_confidence: float | None = None, min_size: int | None = None, **haar_options: Any
) -> Finder:
    """Any of the cascade's own options chooses the cascade. An option that would do nothing is refused."""
    given = {name: value for name, value in haar_options.items() if value is not None}
    if detector is None:
        detector = HAAR if given else DEFAULT_DETECTOR
    if detector != HAAR:
        if given:
            raise FfpError(f"--{next(iter(given)).replace('_', '-')} is an option of --detector haar only")
        if Path(detector).suffix.lower() == ".xml":
            raise FfpError(f"{detector}: give an OpenCV cascade with --cascade, not with --detector")
        return NeuralFinder.of(load_detector(detector), min_confidence, min_size)
    if min_confidence is not None:
        raise FfpError("--min-confidence needs the neural detector: a cascade gives no confidence")
    return HaarFinder(cascade=load_cascade(given.pop("cascade", DEFAULT_CASCADE)), min_size=min_size, **given)
