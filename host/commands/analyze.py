"""`ffp analyze`."""

import itertools
from collections.abc import Iterable, Iterator, Sequence
from contextlib import ExitStack
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any

from tqdm import tqdm

from ffp.errors import FfpError
from ffp.heads import ACTION_UNITS
from host.analyzer import Analyzer
from host.devices.device import Frame
from host.devices.model import ModelDevice
from host.media.inputs import Picture, Source, find_sources, pictures
from host.media.video import Showing
from host.output.drawing import draw_faces
from host.output.drawing_files import Drawing, DrawingFolder
from host.output.spreadsheet import csv_output
from host.output.stage_drawing import draw_stages
from host.output.text import JsonLines, Output, Place, Table
from host.parallel import one_ahead, ordered_map, usable_cores
from host.results import Analysis


@dataclass(frozen=True)
class _Outcome:
    source: Source
    frame: int
    showing: Showing | None
    result: Analysis | str  # or why there is none
    drawing: Drawing | None = None

    @property
    def place(self) -> Place:
        return Place(self.source.name, self.frame, round(float(self.showing.start), 6) if self.showing else None)


def run(
    inputs: Sequence[str],
    json: bool = False,
    csv: Path | None = None,
    decimal_comma: bool = False,
    draw: Path | None = None,
    stills: bool = False,
    cropped: bool = False,
    stages: bool = False,
    **options: Any,
) -> int:
    if (stages or stills) and not draw:
        raise FfpError(f"{'--stages' if stages else '--stills'} needs --draw DIR")
    if decimal_comma and not csv:
        raise FfpError("--decimal-comma needs --csv FILE")
    with Analyzer(**options) as analyzer, ExitStack() as files:
        sources = find_sources(inputs, skipped_folder=draw)
        distances = analyzer.pipeline.rangefinder.camera is not None
        outputs: list[Output] = [
            JsonLines() if json else Table([source.name for source in sources], analyzer.class_names, distances)
        ]
        if csv:
            outputs.append(files.enter_context(csv_output(csv, analyzer.class_names, _units(analyzer), decimal_comma)))
        drawings = None
        if draw:
            # The panels of --stages come and go with the faces, and a video has one size.
            drawings = files.enter_context(DrawingFolder(draw, stills=stills or stages))
        outcomes = _outcomes(analyzer, sources, drawings, cropped=cropped, stages=stages)
        total = None if any(source.is_video for source in sources) else len(sources)
        counted = tqdm(outcomes, total=total, unit="image", leave=False, disable=None)
        status = 0
        for source, error in _deliver(counted, outputs, drawings):
            status = 1
            for output in outputs:
                output.failure(source.name, error)
    return status


def _units(analyzer: Analyzer) -> list[str]:
    heads = (head for network in analyzer.pipeline.model.networks.values() for head in network.heads)
    return list(dict.fromkeys(unit for head in heads if head.name == ACTION_UNITS for unit in head.labels))


def _outcomes(
    analyzer: Analyzer, sources: Sequence[Source], drawings: DrawingFolder | None, *, cropped: bool, stages: bool
) -> Iterator[_Outcome]:
    work = partial(_work, analyzer, drawings=drawings, cropped=cropped, stages=stages)
    if isinstance(analyzer.device, ModelDevice):
        return ordered_map(lambda picture: work(_prepare(analyzer, picture)), pictures(sources), usable_cores())
    return map(work, one_ahead(_prepare(analyzer, picture) for picture in pictures(sources)))


def _prepare(analyzer: Analyzer, picture: Picture) -> tuple[Picture, Frame | str]:
    """The picture with its pixels, or with why it has none."""
    try:
        return picture, analyzer.prepare(picture.read())
    except FfpError as error:
        return picture, str(error)
    except MemoryError:
        return picture, f"{picture.source.name}: out of memory"


def _work(
    analyzer: Analyzer,
    prepared: tuple[Picture, Frame | str],
    *,
    drawings: DrawingFolder | None,
    cropped: bool,
    stages: bool,
) -> _Outcome:
    picture, frame = prepared
    outcome = partial(_Outcome, picture.source, picture.frame, picture.showing)
    if isinstance(frame, str):
        return outcome(frame)
    pixels = frame.grey if frame.colour is None else frame.colour
    try:
        analysis = analyzer.examine(frame, cropped=cropped, stages=stages)
        if not drawings:
            return outcome(analysis)
        image = draw_stages(pixels, analysis) if stages else draw_faces(pixels, analysis.faces)
        return outcome(analysis, drawings.pack(picture.source, image))
    except (FfpError, OSError, MemoryError) as error:
        return outcome(f"{picture.source.name}: {str(error) or 'out of memory'}")


def _deliver(
    outcomes: Iterable[_Outcome], outputs: Sequence[Output], drawings: DrawingFolder | None
) -> Iterator[tuple[Source, str]]:
    """Passes each result on, and gives each failure. In input order, so that no drawing's name depends on a thread."""
    # By identity, since a name that is given twice is two inputs.
    for _, of_one_input in itertools.groupby(outcomes, lambda outcome: id(outcome.source)):
        for outcome in of_one_input:
            try:
                if isinstance(outcome.result, str):
                    raise FfpError(outcome.result)
                if drawings and outcome.drawing is not None:
                    drawings.add(outcome.source, outcome.frame, outcome.showing, outcome.drawing)
            except FfpError as error:
                if drawings:
                    drawings.discard()
                yield outcome.source, str(error)
            else:
                for output in outputs:
                    output.result(outcome.place, outcome.result)
        try:
            if drawings:
                drawings.finish(outcome.source)
        except FfpError as error:
            yield outcome.source, str(error)
