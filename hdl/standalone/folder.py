"""All the files of a stand-alone core."""

import json
from collections.abc import Mapping, Sequence
from importlib import resources
from pathlib import Path
from typing import Any

import numpy as np

from ffp.errors import FfpError
from hdl.standalone.own_pictures import read_frame
from hdl.standalone.packets import Status
from hdl.standalone.page import RESET_CLOCKS, core_page
from hdl.standalone.setup import Setup
from hdl.standalone.verilog import core_verilog

_VECTORS_VERSION = 1


def _lines(words: Sequence[int], bits: int, length: int) -> list[str]:
    digits = [f"{word:0{bits // 4}x}" for word in words]
    return [" ".join(digits[start : start + length]) for start in range(0, len(digits), length)]


def _frame_settings(setup: Setup) -> dict[str, Any]:
    return {"size": (setup.width, setup.height), "colour": setup.pixel_bits == 16, "stretch": setup.stretches_pictures}


def read_pictures(setup: Setup, paths: Sequence[Path]) -> list[tuple[str, np.ndarray]]:
    """A user's files, as named frames for the core."""
    try:
        return [(path.name, np.asarray(read_frame(path, **_frame_settings(setup)))) for path in paths]
    except ValueError as error:
        raise FfpError(str(error)) from None


def _source(name: str) -> str:
    return (resources.files("hdl.standalone") / name).read_text(encoding="utf-8")


def folder_files(
    setup: Setup, module: str, origins: Mapping[str, str], own_pictures: Sequence[tuple[str, np.ndarray]] = ()
) -> dict[str, bytes]:
    """Every name holds `module`, so that several cores can share a folder. `origins` goes on the page."""

    def vector(name: str, picture: np.ndarray, beats: Sequence[int]) -> dict[str, object]:
        pixels = _lines(setup.pixels(picture), setup.pixel_bits, setup.width)
        return {"name": name, "pixels": pixels, "results": _lines(beats, setup.beat.bits, 8)}

    files, memories = core_verilog(setup, module)
    pictures = setup.pictures()
    results = {name: setup.expected(picture) for name, picture in pictures.items()}
    vectors = {
        "version": _VECTORS_VERSION,
        "status": {status.name: status.value for status in Status},
        "reset_clocks": RESET_CLOCKS,
        "clock_limit": 20 * (setup.clocks() + setup.width * setup.height) + 10_000,  # for a packet: then it has hung
        "order_mask": f"{setup.order_mask:x}",
        "frame": _frame_settings(setup),
        "fields": setup.beat.widths,
        "beat_names": setup.beat_names,
        "vectors": [vector(name, picture, results[name]) for name, picture in pictures.items()],
        "own_vectors": [vector(name, picture, setup.expected(picture)) for name, picture in own_pictures],
    }
    files[f"{module}_vectors.json"] = json.dumps(vectors, indent=1) + "\n"
    files[f"test_{module}.py"] = _source("testbench.py")
    files[f"{module}_pictures.py"] = _source("own_pictures.py")
    if setup.notice:
        files[f"{module}_cascade_notice.txt"] = f"{setup.notice}\n"
    files[f"{module}.md"] = core_page(setup, module, origins, memories, results)
    return {name: text.encode() for name, text in files.items()}
