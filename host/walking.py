"""Every picture of many inputs through one analyzer, in order, for `ffp analyze` and `Analyzer.walk`."""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, TypeVar

import numpy as np
from PIL import Image

from ffp.errors import FfpError
from host.devices.device import Frame
from host.devices.model import ModelDevice
from host.media.inputs import Picture, Source, pictures
from host.media.video import Showing
from host.output.drawing import draw_faces
from host.parallel import one_ahead, ordered_map, usable_cores
from host.results import Analysis, Face

if TYPE_CHECKING:
    from host.analyzer import Analyzer

T = TypeVar("T")


@dataclass(frozen=True, eq=False)
class Result:
    """An image or a video's frame with what was found in it, or the `error` that its input gave.

    Asking a failed one for its faces raises that error, so that it is never taken for a picture without faces.
    """

    input: Source = field(repr=False)
    frame: int = 0
    showing: Showing | None = field(default=None, repr=False)
    error: str | None = None
    _found: tuple[np.ndarray, Analysis] | None = field(default=None, repr=False)
    _font: str | None = field(default=None, repr=False)

    @property
    def source(self) -> str:
        return self.input.name

    @property
    def seconds(self) -> float | None:
        """When a video shows this frame."""
        return round(float(self.showing.start), 6) if self.showing else None

    @property
    def pixels(self) -> np.ndarray:
        """The picture that the boxes lie in."""
        return self._unless_failed()[0]

    @property
    def analysis(self) -> Analysis:
        return self._unless_failed()[1]

    @property
    def faces(self) -> list[Face]:
        return self.analysis.faces

    def draw(self) -> Image.Image:
        return draw_faces(self.pixels, self.faces, self._font)

    def _unless_failed(self) -> tuple[np.ndarray, Analysis]:
        if self._found is None:
            raise FfpError(self.error)
        return self._found


def walk(
    analyzer: "Analyzer",
    sources: Iterable[Source],
    finish: Callable[[Result], T],
    *,
    cropped: bool = False,
    stages: bool = False,
) -> Iterator[T]:
    """What `finish` makes of each result. The model works on all cores, and `finish` with it."""

    def prepare(picture: Picture) -> tuple[Picture, Frame | str]:
        try:
            return picture, analyzer.prepare(picture.read())
        except FfpError as error:
            return picture, str(error)
        except MemoryError:
            return picture, f"{picture.source.name}: out of memory"

    def examine(prepared: tuple[Picture, Frame | str]) -> T:
        picture, frame = prepared
        place = picture.source, picture.frame, picture.showing
        if isinstance(frame, str):
            return finish(Result(*place, frame))
        try:
            analysis = analyzer.examine(frame, cropped=cropped, stages=stages)
            return finish(Result(*place, None, (frame.pixels, analysis), analyzer.font))
        except (FfpError, OSError, MemoryError) as error:
            return finish(Result(*place, f"{picture.source.name}: {str(error) or 'out of memory'}"))

    if isinstance(analyzer.device, ModelDevice):
        return ordered_map(lambda picture: examine(prepare(picture)), pictures(sources), usable_cores())
    # A board receives the next frame while it works on this one.
    return map(examine, one_ahead(map(prepare, pictures(sources))))
