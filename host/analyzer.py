"""The Python interface: one call from a picture to its faces."""

import inspect
import os
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import AbstractContextManager
from pathlib import Path
from typing import Any

import numpy as np
from PIL import Image

from boards import DEFAULT_BOARD
from ffp.errors import FfpError, require_range
from ffp.haar.cascade import Cascade
from ffp.haar.xml import DEFAULT_CASCADE, load_cascade
from ffp.model_file import Model, load_model
from ffp.skin import DEFAULT_SKIN_MODEL, SizedSearch, skin_model
from ffp.wire import require_baud
from host.devices.board.files import load_board
from host.devices.device import Device, Frame
from host.devices.model import MODEL, ModelDevice
from host.identity.gallery import require_threshold
from host.identity.gallery_file import load_gallery
from host.identity.portrait import portrait
from host.images import ROTATIONS, ImageFile, from_array, from_pillow, read_image, rotated
from host.media.inputs import Source, find_sources
from host.media.kinds import PICTURES
from host.output.drawing import draw_faces
from host.output.fonts import chosen_font
from host.pipelines.default import Pipeline
from host.pipelines.eyes.calibration import load_calibration
from host.pipelines.eyes.distance import FieldOfView, Rangefinder
from host.pipelines.eyes.template import SHIPPED_TEMPLATE, load_template
from host.pipelines.finding.choice import chosen_finder
from host.pipelines.finding.haar import HaarFinder
from host.pipelines.finding.neural import NeuralFinder
from host.pipelines.grouping import PixelBox
from host.pipelines.paper.parts import EXPRESSION, load_paper_model
from host.pipelines.paper.pipeline import PaperPipeline
from host.results import Analysis, Face, Stages
from host.skin import HostFirst
from host.walking import Result, walk

Picture = ImageFile | Image.Image | np.ndarray
Boxes = Iterable[Sequence[float]]


class Analyzer(AbstractContextManager["Analyzer"]):
    """Finds faces and their expressions. The arguments are the options of `ffp analyze`.

    `device` is "model", "sim" or a serial port, and the faces are the same on each. Threads may share an analyzer
    on "model" only. `pipeline_options` are the detector's for the default pipeline, and the skin search's for "paper".
    """

    def __init__(
        self,
        device: str = MODEL,
        *,
        pipeline: str = "default",
        model: str | Path | None = None,
        board: str | Path = DEFAULT_BOARD,
        baud: int | None = None,
        min_size: int | None = None,
        min_score: float = 0,
        fov: float | None = None,
        calibration: str | Path | None = None,
        range: Sequence[float] | None = None,
        eye_template: str | Path = SHIPPED_TEMPLATE,
        host_first: bool = False,
        gallery: str | Path | None = None,
        identity_threshold: float | None = None,
        rotate: int = 0,
        font: str | Path | None = None,
        **pipeline_options: Any,
    ) -> None:
        if rotate not in (0, *ROTATIONS):
            raise FfpError(f"a picture can be rotated by 90, 180 or 270 degrees, not {rotate!r}")
        self.rotate, self.font = rotate, chosen_font(font)
        self.board = load_board(board)
        require_baud(baud)
        if min_size is not None:
            require_range("the minimum size", min_size, 0, 1 << 20)
        if not 0 <= min_score <= 1:
            raise FfpError(f"the minimum score must be from 0 to 1, not {min_score}")
        self.min_score = min_score
        _require_options_of(pipeline, pipeline_options)
        require_threshold(identity_threshold)
        self.gallery, self.identity_threshold = None if gallery is None else load_gallery(gallery), identity_threshold
        shared = {
            "template": load_template(eye_template),
            "rangefinder": _rangefinder(fov, calibration, range),
        }
        usual_model = self.board.model if pipeline == "default" else pipeline
        self.pipeline = _PIPELINES[pipeline](model or usual_model, shared, min_size, **pipeline_options)
        self.class_names = self.pipeline.class_names
        self.device: Device = ModelDevice()
        if device != MODEL:
            from host.devices.board.device import open_board

            # The paper's networks are loaded over the link, into the board's usual build.
            built = self.pipeline.model if pipeline == "default" else load_classifying_model(self.board.model)
            self.device = open_board(device, self.board, baud, built, self.cascade)
            if host_first:
                self.device = HostFirst(self.device)  # type: ignore[assignment]

    @property
    def cascade(self) -> Cascade:
        """The one that a simulated board is built for."""
        finder = getattr(self.pipeline, "finder", None)
        return finder.cascade if isinstance(finder, HaarFinder) else load_cascade(DEFAULT_CASCADE)

    def analyze(self, image: Picture, *, cropped: bool = False, boxes: Boxes | None = None) -> list[Face]:
        """The faces in an image, largest first. `read` says what `image` may be.

        `cropped` takes the whole image as one face. `boxes` takes each (x, y, width, height) as one, in that order.
        """
        return self.examine(image, cropped=cropped, boxes=boxes).faces

    def examine(
        self, image: Picture | Frame, *, cropped: bool = False, boxes: Boxes | None = None, stages: bool = False
    ) -> Analysis:
        """Like `analyze`, with where each stage ran and for how many cycles, and with `stages` what each one saw."""
        frame = image if isinstance(image, Frame) else Frame.of(self.read(image))
        if cropped and boxes is not None:
            raise FfpError("give cropped or boxes, not both")
        given = None if boxes is None else [_pixel_box(box, frame) for box in boxes]
        analysis = Analysis(stages=Stages() if stages else None)
        self.pipeline.run(self.device, frame, analysis, cropped=cropped, given=given)
        for face in analysis.faces:
            face.decide(self.min_score)
            if self.gallery:
                runs = self.gallery.embed(self.device, portrait(frame.grey, None if cropped else face))
                outputs = [analysis.record("identify", run)[0] for run in runs]
                face["identity"] = self.gallery.identify(outputs, self.identity_threshold)
        return analysis

    def walk(self, inputs: str | Path | Iterable[str | Path], *, cropped: bool = False) -> Iterator[Result]:
        """A result for each image and frame of the images, folders, videos and addresses in `inputs`, in order."""
        sources = find_sources([inputs] if isinstance(inputs, str | os.PathLike) else inputs)
        return walk(self, sources, lambda result: result, cropped=cropped)

    def draw(self, image: Picture, faces: Iterable[Face] | Analysis | None = None) -> Image.Image:
        """`image` with its faces marked. They are found first, unless they are given."""
        frame = Frame.of(self.read(image))
        found = self.examine(frame) if faces is None else faces
        return draw_faces(frame.pixels, found.faces if isinstance(found, Analysis) else found, self.font)

    def read(self, image: Picture) -> np.ndarray:
        """The 8-bit RGB or grey picture that boxes refer to: `image`, upright and then turned by `rotate`.

        `image` is a path or an address, an image file's bytes, an open file, a PIL image or an array.
        """
        return rotated(_pixels(image), self.rotate)

    def prepare(self, image: Picture) -> Frame:
        """`image`, ready for `examine`. Prepare one ahead, and a board receives it while it works on the one before."""
        frame = Frame.of(self.read(image))
        if isinstance(self.pipeline, Pipeline):
            self.device.expect(frame)
        return frame

    def close(self) -> None:
        self.device.close()

    def __exit__(self, *_: object) -> None:
        self.close()


def load_classifying_model(name: str | Path) -> Model:
    """A model for the default pipeline. One of another kind is refused by its name."""
    model = load_model(name)
    try:
        _ = model.classifier
    except FfpError as error:
        hint = ": it is for --pipeline paper" if EXPRESSION in model.networks else ""
        raise FfpError(f"{name}: {error}{hint}") from None
    return model


def _default_pipeline(
    model: str | Path,
    shared: dict[str, Any],
    min_size: int | None,
    *,
    detector: str | Path | None = None,
    min_confidence: float | None = None,
    cascade: str | Path | None = None,
    scale_factor: float | None = None,
    min_neighbors: int | None = None,
) -> Pipeline:
    haar = {"cascade": cascade, "scale_factor": scale_factor, "min_neighbors": min_neighbors}
    classifying, finder = load_classifying_model(model), chosen_finder(detector, min_confidence, min_size, **haar)
    if shared["rangefinder"].range_cm and isinstance(finder, NeuralFinder) and not finder.detector.finds_eyes:
        raise FfpError(f"--range needs the eyes, and {detector} was trained without any, so no face would be kept")
    return Pipeline(model=classifying, finder=finder, **shared)


def _paper_pipeline(
    model: str | Path,
    shared: dict[str, Any],
    min_size: int | None,
    *,
    skin: str = DEFAULT_SKIN_MODEL,
    skin_spacings: Sequence[int] = SizedSearch.spacings,
    adapt_skin: bool = False,
) -> PaperPipeline:
    search = SizedSearch(tuple(skin_spacings))
    return PaperPipeline(
        model=load_paper_model(model),
        search=search,
        skin=skin_model(skin),
        adapt_skin=adapt_skin,
        min_size=min_size,
        **shared,
    )


_PIPELINES: dict[str, Callable[..., Pipeline | PaperPipeline]] = {
    "default": _default_pipeline,
    "paper": _paper_pipeline,
}


def _require_options_of(pipeline: str, options: dict[str, Any]) -> None:
    """An option of the other pipeline would do nothing, which the user should hear of."""
    if pipeline not in _PIPELINES:
        raise FfpError(f"the pipelines are {' and '.join(_PIPELINES)}, not {pipeline!r}")
    owners = {option: name for name, make in _PIPELINES.items() for option in inspect.getfullargspec(make).kwonlyargs}
    for option in options:
        if option not in owners:
            raise TypeError(f"Analyzer has no option {option!r}")
        if owners[option] != pipeline:
            raise FfpError(f"--{option.replace('_', '-')} is an option of --pipeline {owners[option]} only")


def _rangefinder(fov: float | None, calibration: str | Path | None, range_cm: Sequence[float] | None) -> Rangefinder:
    if fov is not None and calibration is not None:
        raise FfpError("give --fov or --calibration, not both")
    camera = load_calibration(calibration) if calibration is not None else None if fov is None else FieldOfView(fov)
    return Rangefinder(camera, None if range_cm is None else tuple(range_cm))


def _pixels(image: Picture) -> np.ndarray:
    if isinstance(image, np.ndarray):
        return from_array(image)
    if isinstance(image, Image.Image):
        return from_pillow(image)
    if isinstance(image, str | os.PathLike):
        source = Source.named(image)
        if os.path.isdir(image) or (source.is_video and not source.address and PICTURES.holds(Path(image))):  # noqa: PTH112
            raise FfpError(f"{source.name}: this is a folder or a video, not one image (in Python, `walk` reads those)")
        return source.read_image()
    if isinstance(image, bytes | bytearray | memoryview) or hasattr(image, "read"):
        return read_image(image)
    raise FfpError(f"an image must be a path, bytes, an open file, a PIL image or an array, not {type(image).__name__}")


def _pixel_box(box: Sequence[float], frame: Frame) -> PixelBox:
    """A user's box in whole pixels. It may reach past the picture's edge, by up to the picture's own size."""
    try:
        x, y, width, height = (round(float(value)) for value in box)
    except (TypeError, ValueError, OverflowError):
        raise FfpError(f"each of the boxes must be four numbers, x, y, width and height, not {box!r}") from None
    rows, columns = frame.grey.shape
    reach = max(rows, columns)
    if min(width, height) < 2:
        raise FfpError(f"a box's width and height are in pixels, and at least 2, so {box!r} is too small")
    spans = (x, x + width, columns), (y, y + height, rows)
    if not all(-reach <= start < side and 0 < end <= side + reach for start, end, side in spans):
        raise FfpError(f"the box {box!r} lies outside the picture, which is {columns}x{rows}")
    return x, y, width, height
