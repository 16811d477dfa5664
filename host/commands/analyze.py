"""`ffp analyze`."""

import warnings
from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any

from tqdm import tqdm

from ffp.errors import FfpError
from host.analyzer import Analyzer
from host.device import Frame
from host.drawing import draw_faces, encode, save_new
from host.inputs import Picture, Source, find_sources, pictures
from host.model_device import ModelDevice
from host.output import JsonLines, Output, Table
from host.parallel import one_ahead, ordered_map, usable_cores
from host.results import Analysis
from host.stage_drawing import draw_stages

_PHOTO_SUFFIXES = (".jpg", ".jpeg", ".heic", ".heif", ".avif", ".webp")  # lossy already, and slow to save as PNG


@dataclass(frozen=True)
class _Outcome:
    source: Source
    frame: int
    result: Analysis | str  # or why there is none
    drawing: bytes | None = None


def run(
    inputs: Sequence[str],
    json: bool = False,
    draw: Path | None = None,
    cropped: bool = False,
    stages: bool = False,
    **options: Any,
) -> int:
    if stages and not draw:
        raise FfpError("--stages needs --draw DIR")
    warnings.filterwarnings("ignore", module="PIL")  # of odd metadata, and of sizes within our own limit
    with Analyzer(**options) as analyzer:
        sources = find_sources(inputs, skipped_folder=draw)
        if draw:
            _make_folder(draw)
        distances = analyzer.pipeline.rangefinder.camera is not None
        output: Output = (
            JsonLines() if json else Table([source.name for source in sources], analyzer.class_names, distances)
        )
        work = partial(_work, analyzer, cropped=cropped, drawn=draw is not None, stages=stages)
        total = None if any(source.is_video for source in sources) else len(sources)
        status = 0
        if isinstance(analyzer.device, ModelDevice):
            outcomes = ordered_map(lambda picture: work(_prepare(analyzer, picture)), pictures(sources), usable_cores())
        else:
            outcomes = map(work, one_ahead(_prepare(analyzer, picture) for picture in pictures(sources)))
        for outcome in tqdm(outcomes, total=total, unit="image", leave=False, disable=None):
            try:
                _deliver(outcome, output, draw)
            except FfpError as error:
                output.failure(outcome.source.name, str(error))
                status = 1
    return status


def _make_folder(folder: Path) -> None:
    try:
        folder.mkdir(parents=True, exist_ok=True)
    except OSError as error:
        raise FfpError(f"{folder}: cannot make this folder for --draw: {error.strerror}") from None


def _prepare(analyzer: Analyzer, picture: Picture) -> tuple[Picture, Frame | str]:
    """The picture with its pixels, or with why it has none."""
    try:
        return picture, analyzer.prepare(picture.read())
    except FfpError as error:
        return picture, str(error)
    except MemoryError:
        return picture, f"{picture.source.name}: out of memory"


def _work(
    analyzer: Analyzer, prepared: tuple[Picture, Frame | str], *, cropped: bool, drawn: bool, stages: bool
) -> _Outcome:
    picture, frame = prepared
    outcome = partial(_Outcome, picture.source, picture.frame)
    if isinstance(frame, str):
        return outcome(frame)
    pixels = frame.grey if frame.colour is None else frame.colour
    try:
        analysis = analyzer.examine(frame, cropped=cropped, stages=stages)
        if not drawn:
            return outcome(analysis)
        image = draw_stages(pixels, analysis) if stages else draw_faces(pixels, analysis.faces)
        return outcome(analysis, encode(image, _drawing_name(picture.source, picture.frame).suffix))
    except (FfpError, OSError, MemoryError) as error:
        return outcome(f"{picture.source.name}: {str(error) or 'out of memory'}")


def _deliver(outcome: _Outcome, output: Output, folder: Path | None) -> None:
    """In input order, so that the names of drawings do not depend on which thread is first."""
    if isinstance(outcome.result, str):
        raise FfpError(outcome.result)
    if folder and outcome.drawing:
        path = folder / _drawing_name(outcome.source, outcome.frame)
        try:
            save_new(path, outcome.drawing)
        except OSError as error:
            raise FfpError(f"{outcome.source.name}: cannot write {path}: {error.strerror}") from None
    output.result(outcome.source.name, outcome.frame, outcome.result)


def _drawing_name(source: Source, frame: int) -> Path:
    name = Path(source.short_name)
    if source.is_video:
        return name.with_name(f"{name.stem}-{frame:06}.jpg")
    return name.with_suffix(".jpg" if name.suffix.lower() in _PHOTO_SUFFIXES else ".png")
