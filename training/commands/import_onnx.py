"""`python -m training import`."""

import json
import unicodedata
from argparse import Namespace
from dataclasses import replace
from typing import Any

import numpy as np

from boards import DEFAULT_BOARD
from ffp.errors import FfpError
from ffp.model_file import CLASSIFIER, CLASSIFIER_KIND, Model, save_model
from ffp.outputs import require_output_file
from host.extras import require_extra
from training.budget import Budget
from training.data.sources import Source

_CLASS_ORDERS = {
    "stated": "Classes",
    "folders": "Classes, in the data's order",
    "numbered": "Classes, numbered as the outputs are (--classes names them)",
}


def run(options: Namespace) -> None:
    require_extra("onnx")
    from training.importing.image_input import UNIT, Scaling
    from training.importing.job import Import

    require_output_file(options.out, CLASSIFIER_KIND)
    budget = Budget.of_board(options.board or DEFAULT_BOARD)
    scaling = Scaling.of_range(*options.input_range) if options.input_range else None
    if options.mean is not None or options.std is not None:
        mean, deviation = options.mean or [0], options.std or [1]
        if not scaling and max(*map(abs, mean), *deviation) > 1:
            raise FfpError("--mean or --std is too large for pixels from 0 to 1; add, for example, --input-range 0 255")
        scaling = (scaling or UNIT).standardised(mean, deviation)
    size = options.size and (options.size[1], options.size[0])
    job = Import(options.network, classes=options.classes and _names(options.classes), scaling=scaling, size=size)
    if options.board:
        budget.compile(job.blank)

    source = Source.of(options)
    if options.unlabelled or not source.has_classes:
        source = replace(source, unlabelled=True)
    imported = job.run(source, options.calibration_images, options.seed, options.trust)
    report = imported.as_json(budget)
    if options.board and not report["board"]["fits"]:  # the weights decide how wide the sums must be
        raise FfpError(report["board"]["reason"])
    save_model(Model({CLASSIFIER: imported.network}, {"import": report}), options.out)
    if options.json:
        print(json.dumps({"out": str(options.out), **report}))
    else:
        print(_network_text(report), imported.comparison.as_text(), _board_text(**report["board"]), sep="\n")
        print(f"Wrote {options.out}")


def _names(words: list[str]) -> tuple[str, ...]:
    names = tuple(
        unicodedata.normalize("NFC", name.strip()) for name in (words[0].split(",") if len(words) == 1 else words)
    )
    if not all(names) or len(set(names)) < len(names):
        raise FfpError(f"--classes needs a different name for each output, not {', '.join(map(repr, names))}")
    return names


def _network_text(report: dict[str, Any]) -> str:
    width, height = report["size"]
    black, white = ("/".join(f"{value:g}" for value in np.ravel(end)) for end in report["input_range"])
    channels = " in all three channels" if report["channels"] == 3 else ""
    return (
        f"Input: {width}x{height} grey{channels}, from {black} for black to {white} for white\n"
        f"{_CLASS_ORDERS[report['class_order']]}: {', '.join(report['classes'])}\n"
        f"Calibrated {report['layers']} layers on {report['calibration_images']:,} images"
    )


def _board_text(name: str, fits: bool, cycles: int, bytes: int, reason: str) -> str:
    return f"Fits {name}: {cycles:,} cycles an image, {bytes:,} bytes" if fits else f"Runs in software only: {reason}"
