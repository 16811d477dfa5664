"""`ffp layers`."""

import zipfile
from pathlib import Path
from typing import Any

import numpy as np

from ffp.outputs import Kind, require_output_file, writing_result
from host.analyzer import Analyzer
from host.images import read_image
from host.inspection import LayerValues, compare_layers

_SHOWN = 6  # values of each layer


def _holds_layers(path: Path) -> bool:
    if not zipfile.is_zipfile(path):
        return False
    with zipfile.ZipFile(path) as archive:
        return "input_model.npy" in archive.namelist()


_LAYERS_KIND = Kind("an earlier comparison of layers", _holds_layers)


def run(image: str, out: Path | None = None, cropped: bool = False, **options: Any) -> int:
    if out:
        require_output_file(out, _LAYERS_KIND)
    pixels = read_image(image)
    with Analyzer(**options) as analyzer:
        layers = compare_layers(analyzer, pixels, cropped=cropped)
    print(f"{'':8}{'shape':>14}{'differ':>8}{'from':>7}  {'model':{5 * _SHOWN}} gateware")
    for layer in layers:
        print(_row(layer))
    if out:
        arrays: dict[str, Any] = {f"{layer.name}_model": layer.model for layer in layers}
        arrays |= {f"{layer.name}_gateware": layer.gateware for layer in layers if layer.gateware is not None}
        with writing_result(out, _LAYERS_KIND) as partial, partial.open("wb") as file:
            np.savez_compressed(file, **arrays)
        print(f"Wrote {out}")
    return int(any(layer.differences != 0 for layer in layers))


def _row(layer: LayerValues) -> str:
    """Shows the values from the first that differs or, failing that, from the first that is not zero."""
    start = f"{layer.name:8}{'x'.join(map(str, layer.model.shape)):>14}"
    if layer.gateware is None:
        return f"{start}  not run on the board: {layer.reason}"
    first = int(np.argmax(layer.model != (layer.gateware if layer.differences else 0)))
    model, gateware = (
        "".join(f"{value:5}" for value in side.ravel()[first : first + _SHOWN])
        for side in (layer.model, layer.gateware)
    )
    return f"{start}{layer.differences:8}{first:7}  {model:{5 * _SHOWN}} {gateware}"
