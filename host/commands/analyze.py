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
from host.media.inputs import Source, find_sources
from host.media.video import Showing
from host.output.drawing_files import Drawing, DrawingFolder
from host.output.spreadsheet import csv_output
from host.output.stage_drawing import draw_stages
from host.output.text import JsonLines, Output, Place, Table
from host.results import Analysis
from host.walking import Result, walk


@dataclass(frozen=True)
class _Outcome:
    """A result without its pixels, which need not wait in memory for their turn."""

    source: Source
    showing: Showing | None
    place: Place
    result: Analysis | str  # or why there is none
    drawing: Drawing | None = None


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
    if "font" in options and not draw:
        raise FfpError("--font needs --draw DIR")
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
        finish = partial(_outcome, drawings=drawings, stages=stages, font=analyzer.font)
        outcomes = walk(analyzer, sources, finish, cropped=cropped, stages=stages)
        total = len(sources) if all(source.has_image_name for source in sources) else None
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


def _outcome(result: Result, drawings: DrawingFolder | None, stages: bool, font: str | None) -> _Outcome:
    outcome = partial(_Outcome, result.input, result.showing, Place(result.source, result.frame, result.seconds))
    if result.error or not drawings:
        return outcome(result.error or result.analysis)
    image = draw_stages(result.pixels, result.analysis, font) if stages else result.draw()
    return outcome(result.analysis, drawings.pack(result.input, image))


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
                    drawings.add(outcome.source, outcome.place.frame, outcome.showing, outcome.drawing)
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
