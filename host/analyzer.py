"""The Python interface: one call from a picture to its faces."""

import inspect
import os
from collections.abc import Callable, Sequence
from contextlib import AbstractContextManager
from pathlib import Path
from typing import Any

import numpy as np
from PIL import Image

from boards import DEFAULT_BOARD
from ffp.errors import FfpError, require_range
from ffp.haar.xml import DEFAULT_CASCADE, load_cascade
from ffp.model_file import Model, load_model
from ffp.skin import DEFAULT_SKIN_MODEL, SizedSearch, skin_model
from host.devices.board.files import load_board
from host.devices.device import Device, Frame
from host.devices.model import MODEL, ModelDevice
from host.identity.gallery import DEFAULT_THRESHOLD, require_threshold
from host.identity.gallery_file import load_gallery
from host.identity.portrait import portrait
from host.images import from_pillow, read_image, to_grey
from host.pipelines.default import Pipeline
from host.pipelines.eyes.calibration import load_calibration
from host.pipelines.eyes.distance import FieldOfView, Rangefinder
from host.pipelines.eyes.template import SHIPPED_TEMPLATE, load_template
from host.pipelines.paper.parts import EXPRESSION, load_paper_model
from host.pipelines.paper.pipeline import PaperPipeline
from host.results import Analysis, Face, Stages
from host.skin import HostFirst

Picture = str | Path | Image.Image | np.ndarray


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
        identity_threshold: float = DEFAULT_THRESHOLD,
        **pipeline_options: Any,
    ) -> None:
        self.board = load_board(board)
        if baud is not None:
            require_range("the baud rate", baud, 300, 100_000_000)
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
            "min_size": min_size,
        }
        usual_model = self.board.model if pipeline == "default" else pipeline
        self.pipeline = _PIPELINES[pipeline](model or usual_model, shared, **pipeline_options)
        self.class_names = self.pipeline.class_names
        self.device: Device = ModelDevice()
        if device != MODEL:
            from host.devices.board.device import open_board

            # The paper's networks are loaded over the link, into the board's usual build.
            built = (
                self.pipeline if isinstance(self.pipeline, Pipeline) else _default_pipeline(self.board.model, shared)
            )
            self.device = open_board(device, self.board, baud, built.model, built.cascade)
            if host_first:
                self.device = HostFirst(self.device)  # type: ignore[assignment]

    def analyze(self, image: Picture, *, cropped: bool = False) -> list[Face]:
        """The faces in a file, a PIL image, or an RGB or grey uint8 array, largest first.

        `cropped` takes the whole image as one face.
        """
        return self.examine(image, cropped=cropped).faces

    def examine(self, image: Picture | Frame, *, cropped: bool = False, stages: bool = False) -> Analysis:
        """Like `analyze`, with where each stage ran and for how many cycles, and with `stages` what each one saw."""
        frame = image if isinstance(image, Frame) else _frame(image)
        analysis = Analysis(stages=Stages() if stages else None)
        self.pipeline.run(self.device, frame, analysis, cropped=cropped)
        for face in analysis.faces:
            face.decide(self.min_score)
            if self.gallery:
                outputs = self.gallery.embed(self.device, portrait(frame.grey, None if cropped else face))
                face["identity"] = self.gallery.identify(
                    analysis.record("identify", outputs)[0], self.identity_threshold
                )
        return analysis

    def prepare(self, image: Picture) -> Frame:
        """`image`, ready for `examine`. Prepare one ahead, and a board receives it while it works on the one before."""
        frame = _frame(image)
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
    *,
    cascade: str | Path = DEFAULT_CASCADE,
    scale_factor: float = 1.2,
    min_neighbors: int = 3,
) -> Pipeline:
    loaded = load_classifying_model(model)
    return Pipeline(
        model=loaded, cascade=load_cascade(cascade), scale_factor=scale_factor, min_neighbors=min_neighbors, **shared
    )


def _paper_pipeline(
    model: str | Path,
    shared: dict[str, Any],
    *,
    skin: str = DEFAULT_SKIN_MODEL,
    skin_spacings: Sequence[int] = SizedSearch.spacings,
    adapt_skin: bool = False,
) -> PaperPipeline:
    search = SizedSearch(tuple(skin_spacings))
    return PaperPipeline(
        model=load_paper_model(model), search=search, skin=skin_model(skin), adapt_skin=adapt_skin, **shared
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


def _frame(image: Picture) -> Frame:
    pixels = _pixels(image)
    return Frame(to_grey(pixels), pixels if pixels.shape[2:] == (3,) else None)


def _pixels(image: Picture) -> np.ndarray:
    if isinstance(image, np.ndarray):
        return image
    if isinstance(image, Image.Image):
        return from_pillow(image)
    if isinstance(image, str | os.PathLike):
        return read_image(image)
    raise FfpError(f"an image must be a path, a PIL image or a uint8 array, not {type(image).__name__}")
