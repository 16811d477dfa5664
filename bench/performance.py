"""Measures the figures of docs/performance.md, and writes each section's table into that page."""

import argparse
import contextlib
import io
import re
import sys
from collections.abc import Callable
from functools import partial
from pathlib import Path
from statistics import mean
from typing import Any

from bench import link, opencv_match, software
from bench.boards import sensors
from bench.data import caltech_photos, data_folder, speed_frames
from bench.gateware import build_report, pipeline_cycles, rosetta_cycles, sizes_and_clock
from boards import SHIPPED_BOARDS, load_board
from ffp.files import write_atomically
from hdl.standalone.markdown import table
from host.images import read_image

PAGE = Path(__file__).parent.parent / "docs" / "performance.md"
STAND_IN = "bench/de0nano_on_ecp5.py"
DETECTING_BOARDS = ("de0nano", "ulx3s-85f", "ulx3s-25f")
FURTHER_BUILDS = [
    *((board, "--camera") for board in ("de0nano", "icesugar-pro", "tang-nano-20k", "ulx3s-25f", "ulx3s-85f")),
    *((board, "--sensor") for board in ("ulx3s-25f", "ulx3s-85f")),
]
SWEPT_LANES = (4, 8, 16, 32)
SWEPT_FRAMES = 4

_SWEPT_BOARD = """from dataclasses import replace
from boards.de0nano import BOARD
BOARD = replace(BOARD, sizes={sizes!r})
"""


def speed() -> str:
    def row(board: str, detector: str) -> list[Any]:
        hertz, cycles = load_board(board).clock_mhz * 1e6, pipeline_cycles(board, speed_frames(), detector=detector)
        return [
            board,
            detector,
            f"{hertz / 1e6:g}",
            round(mean(cycles.frames)),
            max(cycles.frames),
            f"{hertz / mean(cycles.frames):.1f}",
            f"{hertz / max(cycles.frames):.1f}",
            round(mean(cycles.faces)),
            max(cycles.faces),
            f"{1000 * mean(cycles.faces) / hertz:.2f}",
        ]

    header = (
        "Build",
        "Detector",
        "MHz",
        "Cycles a frame",
        "worst",
        "Frames a second",
        "worst",
        "Cycles a face",
        "worst",
        "ms a face",
    )
    return table(header, [row(board, detector) for detector in ("neural", "haar") for board in DETECTING_BOARDS])


def rosetta() -> str:
    rows = []
    for board in DETECTING_BOARDS[:2]:
        cycles = rosetta_cycles(board, speed_frames())
        rows.append(
            [board, round(mean(cycles)), max(cycles), f"{load_board(board).clock_mhz * 1e6 / mean(cycles):.1f}"]
        )
    return table(("Build", "Cycles a frame", "worst", "Frames a second"), rows)


def resources() -> str:
    rows = []
    for board, *options in [*sorted([(board,) for board in SHIPPED_BOARDS] + FURTHER_BUILDS), (STAND_IN,)]:
        report = build_report(board, *options)
        rows.append([f"`{' '.join([report['board'], *options])}`", *sizes_and_clock(report)])
    return table(("Build", "Logic", "RAM blocks", "Multipliers", "MHz", "Fmax", "These are"), rows)


def ledger() -> str:
    report = build_report("de0nano", "--camera", "--estimate")
    blocks = report["resources"]["ram_blocks"]
    return table(
        ("Memory", "M9K blocks"), [*report["ram_ledger"].items(), ("free", blocks["available"] - blocks["used"])]
    )


def sweep() -> str:
    rows = []
    for lanes in SWEPT_LANES:
        board = Path("build", f"lanes{lanes}.py")
        sizes = {"scratch": {"banks": lanes, "rows": max(16384 // lanes, 512)}, "network": {"lanes": 4 * lanes}}
        write_atomically(board, _SWEPT_BOARD.format(sizes=sizes))
        used = (use["used"] for use in build_report(str(board), "--estimate")["resources"].values())
        cycles = pipeline_cycles(str(board), speed_frames()[:SWEPT_FRAMES], detector="haar")
        rows.append([lanes, 4 * lanes, round(mean(cycles.frames)), round(mean(cycles.faces)), *used])
    header = ("Haar lanes", "Network lanes", "Haar's cycles a frame", "Cycles a face", "Logic", "M9K", "Multipliers")
    return table(header, rows)


def agreement() -> str:
    """Raises at the first difference."""
    photos = [read_image(path) for path in caltech_photos()[20:40]]
    crops = [read_image(path) for path in sorted(data_folder("att_faces").glob("*/*.pgm"))[:200]]
    whole, cropped = pipeline_cycles("de0nano", photos), pipeline_cycles("de0nano", crops, cropped=True)
    rows = [
        ("Caltech photos 21 to 40, at their own size", len(photos), len(whole.faces)),
        ("AT&T faces, `--cropped`", len(crops), len(cropped.faces)),
    ]
    return table(("Identical on `sim` and `model`", "Pictures", "Faces"), rows)


def printed_by(main: Callable[[], None]) -> str:
    """What another benchmark prints, with its default options: its table, then its other lines as a list."""
    del sys.argv[1:]
    with contextlib.redirect_stdout(io.StringIO()) as output:
        main()
    lines = output.getvalue().splitlines()
    rows, others = (
        [line for line in lines if line.startswith("|")],
        [f"- {line}" for line in lines if line[:1].isalpha()],
    )
    return "\n\n".join("\n".join(part) for part in (rows, others) if part)


SECTIONS: dict[str, Callable[[], str]] = {
    **{section.__name__: section for section in (sensors, speed, rosetta, resources, ledger, sweep, agreement)},
    "link": partial(printed_by, link.main),
    "software": partial(printed_by, software.main),
    "opencv": partial(printed_by, opencv_match.main),
}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--only", nargs="+", choices=SECTIONS, default=list(SECTIONS), help="these sections alone")
    for name in parser.parse_args().only:
        figures = SECTIONS[name]()
        print(f"{name}\n{figures}\n", flush=True)
        before, *rest = re.split(f"<!-- /?{name} -->", PAGE.read_text(encoding="utf-8"))
        if rest:  # the other sections are only printed
            write_atomically(PAGE, f"{before}<!-- {name} -->\n{figures}\n<!-- /{name} -->{rest[-1]}")


if __name__ == "__main__":
    main()
