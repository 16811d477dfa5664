"""The sized search against the every-pixel classifier, each skin model's F1, and how much of each face it covers."""

import argparse
import time
from collections import Counter, defaultdict
from typing import TYPE_CHECKING

import cv2
import numpy as np

from bench.data import data_folder
from bench.marks import london_rows
from ffp.crop import Crop
from ffp.gabor import GaborBank
from ffp.skin import SKIN_MODELS, SizedSearch, skin_model
from host.devices.device import Frame
from host.images import read_image, to_grey

if TYPE_CHECKING:
    from contextlib import AbstractContextManager

    from sim.board.probe import Recording
    from sim.board.waveform import Waveform

FRAME_SIZE = (384, 288)
LARGE = 40  # pixels, in both width and height
PATCH_SIZE = (64, 64)
JOB_SIGNALS = ("job__valid", "result__valid", "result__ready")
GABOR_SIGNALS = ("schedule__step.active", "schedule__step.responds", "rows_filled")


def pratheepan() -> list[tuple[np.ndarray, np.ndarray]]:
    """Each photo and its marked skin, at FRAME_SIZE."""
    folder, pairs = data_folder("pratheepan"), []
    for path in sorted(folder.glob("Pratheepan_Dataset/*/*")):
        marked = folder / "Ground_Truth" / f"GroundT_{path.parent.name}" / f"{path.stem}.png"
        photo, mask = (
            cv2.resize(read_image(file), FRAME_SIZE, interpolation=cv2.INTER_AREA) for file in (path, marked)
        )
        pairs.append((photo, to_grey(mask) > 127))
    return pairs


def in_large_regions(skin: np.ndarray) -> np.ndarray:
    _, labels, stats, _ = cv2.connectedComponentsWithStats(skin.view(np.uint8))
    return (stats[:, 2:4].min(axis=1) > LARGE)[labels] & skin


def report_search(photos: list[tuple[np.ndarray, np.ndarray]]) -> None:
    search, truth = SizedSearch(), np.array([marked for _, marked in photos])
    print("model      recall  precision   read  F1 every pixel  F1 search  host ms")
    for name in SKIN_MODELS:
        model = skin_model(name)
        every = np.array([model.classify(photo) for photo, _ in photos])
        large = np.array([in_large_regions(skin) for skin in every])
        start = time.process_time()
        maps = [search.run(photo, model) for photo, _ in photos]
        milliseconds = 1000 * (time.process_time() - start) / len(photos)
        found, read = np.array([result.mask for result in maps]), sum(len(result.probes) for result in maps)
        scores = [2 * (skin & truth).sum() / (skin.sum() + truth.sum()) for skin in (every, found)]
        shares = f"{found[large].mean():6.1%}  {every[found].mean():9.1%}  {read / every.size:5.2%}"
        print(f"{name:9}  {shares}  {scores[0]:14.2f}  {scores[1]:9.2f}  {milliseconds:7.2f}")


def report_coverage() -> None:
    faces = defaultdict(list)
    for path, row, mark in london_rows():
        if mark:
            left, right, top, bottom = (
                round(float(row[key])) for key in ("eye_l_x", "eye_r_x", "eye_l_y", "mouth_l_y")
            )
            faces[row["ethnicity"]].append((read_image(path), np.s_[top:bottom, left:right]))
    print("\nFrom the pupils down to the mouth: mean (least) share by every pixel / by the search")
    for name in SKIN_MODELS:
        model = skin_model(name)
        for ethnicity, group in sorted(faces.items()):
            every = [model.classify(photo[middle]).mean() for photo, middle in group]
            found = [SizedSearch().run(photo, model).mask[middle].mean() for photo, middle in group]
            shares = " / ".join(f"{np.mean(values):4.0%} ({min(values):4.0%})" for values in (every, found))
            print(f"{name:9}  {ethnicity:16} {len(group):2} sitters  {shares}")


def skin_phases(waveform: "Waveform") -> dict[str, np.ndarray]:
    """Which clocks went to each part of the skin core's work."""
    prober, walker = (waveform.traces[f"skin.{block}.fsm_state"] for block in ("prober", "walker"))
    probing = waveform.traces["skin.scanner.control__run"].values == 0
    probes, writes = prober.equals("ASK") | prober.equals("CLASSIFY"), prober.equals("WRITE")
    return {
        "comparing neighbours": probing & ~probes & ~writes,
        "waiting for probes": probes,
        "writing cells": writes,
        "scanning": ~probing & walker.equals("IDLE"),
        "walking outlines": ~walker.equals("IDLE"),
    }


def gabor_phases(waveform: "Waveform") -> dict[str, np.ndarray]:
    active, responds, filled = (waveform.traces[f"gabor.sequencer.{name}"].values == 1 for name in GABOR_SIGNALS)
    return {
        "steps that respond": responds,
        "steps that fill the buffers": active & ~responds,
        "idle in the first ten rows": ~active & ~filled,
        "idle afterwards": ~active & filled,
    }


def counted_clocks(waveform: "Waveform", core: str, phases: dict[str, np.ndarray]) -> Counter[str]:
    """Of each phase, without the clocks that the job's own counter leaves out."""
    running, offered, taken = (waveform.traces[f"{core}.{name}"].values == 1 for name in JOB_SIGNALS)
    return Counter({name: int((phase & running & (taken | ~offered)).sum()) for name, phase in phases.items()})


def print_phases(clocks: Counter[str], jobs: int) -> None:
    for name, count in clocks.items():
        print(f"  {name:28}{count / jobs:9,.0f}{count / clocks.total():7.1%}")


def report_cycles(photos: list[tuple[np.ndarray, np.ndarray]], board: str) -> None:
    from host.analyzer import Analyzer
    from host.devices.board.opening import SIM
    from host.inspection import virtual_board

    def recording(core: str, *signals: str) -> "AbstractContextManager[Recording]":
        names = (f"{core}.{name}" for name in (*JOB_SIGNALS, *signals))
        return virtual_board(analyzer).record(*names, trigger=f"{core}.job__valid", clocks=1 << 20)

    with Analyzer(SIM, board=board) as analyzer:
        search, model, cycles, phases = SizedSearch(), skin_model(), [], Counter[str]()
        for photo, _ in photos:
            with recording("skin", "prober.fsm_state", "walker.fsm_state", "scanner.control__run") as skin:
                result = analyzer.device.find_skin(Frame(to_grey(photo), photo), search, model)
            found, expected = result.values, search.run(photo, model)
            if result.ran_on != SIM or found.regions != expected.regions or (found.cells != expected.cells).any():
                raise SystemExit(f"The search ran on {result.ran_on}, and must run on the board and equal the model.")
            cycles.append(result.cycles or 0)
            phases.update(counted_clocks(skin.waveform, "skin", skin_phases(skin.waveform)))
        print(f"skin cycles a frame: mean {np.mean(cycles):,.0f}, least {min(cycles):,}, most {max(cycles):,}")
        print_phases(phases, len(photos))

        patch = Crop.of_box((0, 0, 128, 128), *PATCH_SIZE)
        with recording("gabor", *(f"sequencer.{name}" for name in GABOR_SIGNALS)) as gabor:
            filtered = analyzer.device.gabor(Frame(to_grey(photos[0][0])), patch, GaborBank())
        print(f"Gabor cycles for {PATCH_SIZE}: {filtered.cycles:,}")
        print_phases(counted_clocks(gabor.waveform, "gabor", gabor_phases(gabor.waveform)), 1)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--cycles", metavar="BOARD", help="instead, count the cores' cycles on this simulated board")
    board, photos = parser.parse_args().cycles, pratheepan()
    cv2.setNumThreads(1)
    if board:
        report_cycles(photos, board)
    else:
        report_search(photos)
        report_coverage()


if __name__ == "__main__":
    main()
