"""`ffp geometry`."""

from collections.abc import Sequence
from pathlib import Path

from ffp.errors import FfpError
from host.analyzer import Analyzer
from host.baselines.geometry.drawing import draw_geometry
from host.baselines.geometry.ellipses import Geometry
from host.baselines.geometry.rules import changes, emotion_of
from host.commands.baseline import measure_photo
from host.commands.printer import Printer
from host.output.drawing import encode, save_new


def run(
    neutral: str, photos: Sequence[str], json: bool = False, draw: Path | None = None, cropped: bool = False
) -> int:
    printer = Printer(json)
    with Analyzer() as analyzer:
        try:
            neutral_face, at_rest = measure_photo(analyzer, neutral, Geometry.of, cropped)
        except FfpError as error:
            printer.failure(neutral, error)
            return printer.status
        for photo in photos:
            try:
                face, geometry = measure_photo(analyzer, photo, Geometry.of, cropped)
            except FfpError as error:
                printer.failure(photo, error)
                continue
            change = changes(at_rest.measures, geometry.measures)
            emotion = emotion_of(change)
            summary = "  ".join([emotion or "no rule", *(f"{name} {value:+.0%}" for name, value in change.items())])
            if draw:
                picture = draw_geometry([(neutral_face, at_rest, "the neutral photo"), (face, geometry, summary)])
                save_new(draw / f"{Path(photo).stem}-geometry.png", encode(picture, ".png"))
            printer.result(photo, summary, emotion=emotion, measures=geometry.measures, changes=change)
    return printer.status
