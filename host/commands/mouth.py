"""`ffp mouth`."""

from collections.abc import Sequence
from pathlib import Path

from ffp.errors import FfpError
from host.analyzer import Analyzer
from host.commands.baseline import measure_photo
from host.commands.printer import Printer
from host.extras import require_extra
from host.output.drawing import encode, save_new


def run(photos: Sequence[str], json: bool = False, draw: Path | None = None, cropped: bool = False) -> int:
    require_extra("baselines")
    from host.baselines.mouth_tree.drawing import draw_mouths
    from host.baselines.mouth_tree.tree import Mouth, rank

    printer, measured = Printer(json), []
    with Analyzer() as analyzer:
        for photo in photos:
            try:
                measured.append(measure_photo(analyzer, photo, Mouth.of, cropped))
            except FfpError as error:
                printer.failure(photo, error)
    if printer.status:  # three photos cannot be ranked
        return printer.status
    faces, mouths = map(list, zip(*measured, strict=True))
    emotions = rank([mouth.measures for mouth in mouths])
    if draw:
        save_new(draw / f"{Path(photos[0]).stem}-mouths.png", encode(draw_mouths(faces, mouths, emotions), ".png"))
    for photo, mouth, emotion in zip(photos, mouths, emotions, strict=True):
        summary = "  ".join([emotion, *(f"{name} {value:.0f}" for name, value in mouth.measures.items())])
        printer.result(photo, summary, emotion=emotion, measures=mouth.measures)
    return 0
