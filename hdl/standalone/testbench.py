"""Checks a core's Verilog against vectors from its bit-accurate model. Run this file with `python` or `pytest`.

With the names of pictures, as in `python test_MODULE.py photo.jpg`, it shows what the core finds in them instead.

It needs Icarus Verilog and `pip install "cocotb>=2.1" cocotbext-axi pillow`. This file's name gives the core's.
"""

import argparse
import csv
import importlib
import itertools
import json
import logging
import os
import random
import shutil
import sys
import warnings
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import cocotb
from cocotb.clock import Clock
from cocotb.simtime import get_sim_time
from cocotb.triggers import ClockCycles, FallingEdge, RisingEdge, Timer, with_timeout
from cocotb_tools.check_results import get_results
from cocotb_tools.runner import get_runner
from cocotbext.axi import AxiStreamBus, AxiStreamFrame, AxiStreamSink, AxiStreamSource

FOLDER = Path(__file__).resolve().parent
MODULE = Path(__file__).stem.removeprefix("test_")
VECTORS_VERSION = 1
PERIOD_NS = 10
BUILD = FOLDER / "sim_build" / MODULE
# How a user's pictures reach the simulator, which is another process, and how its answers come back.
PICTURES, ANSWERS = BUILD / "pictures.json", BUILD / "answers.json"
ROWS_SHOWN = 40


def _settings() -> dict[str, Any]:
    settings = json.loads((FOLDER / f"{MODULE}_vectors.json").read_bytes())
    if settings["version"] != VECTORS_VERSION:
        raise ValueError(f"the vectors have version {settings['version']}, not {VECTORS_VERSION}")
    return settings


class Bench:
    """A source of pixels and a sink of results around the core. A wrong answer raises AssertionError."""

    def __init__(self, dut: Any) -> None:
        self.dut, self.settings = dut, _settings()
        self.status = self.settings["status"]
        self.vectors = [
            (vector["name"], _numbers(vector["pixels"]), [*_numbers(vector["results"]), self.status["OK"]])
            for vector in self.settings["vectors"]
        ]
        logging.getLogger(f"cocotb.{MODULE}").setLevel(logging.ERROR)  # or each end logs every packet in full
        warnings.filterwarnings("ignore", category=DeprecationWarning, module="cocotbext")
        ends = {"clock": dut.aclk, "reset": dut.aresetn, "reset_active_level": False, "byte_lanes": 1}
        self.source = AxiStreamSource(AxiStreamBus.from_prefix(dut, "s_axis"), **ends)
        self.sink = AxiStreamSink(AxiStreamBus.from_prefix(dut, "m_axis"), **ends)

    async def start(self, *, stalls: bool) -> None:
        self.dut.aresetn.value = 0
        Clock(self.dut.aclk, PERIOD_NS, "ns", impl="gpi").start(start_high=False)
        await self.reset()
        cocotb.start_soon(self._watch_stalled_beats())
        if stalls:
            cocotb.start_soon(_stall(self.source, pauses=(1, 1, 2, 5), runs=(1, 2, 7, 40)))
            cocotb.start_soon(_stall(self.sink, pauses=(1, 1, 3, 10, 300), runs=(1, 2, 30, 500)))

    async def reset(self) -> None:
        self.dut.aresetn.value = 0
        await ClockCycles(self.dut.aclk, self.settings["reset_clocks"])
        self.dut.aresetn.value = 1

    def send(self, pixels: list[int]) -> None:
        self.source.send_nowait(AxiStreamFrame(pixels))

    async def patiently(self, event: Any) -> Any:
        return await with_timeout(event, self.settings["clock_limit"] * PERIOD_NS, "ns")

    async def receive(self) -> list[int]:
        return list((await self.patiently(self.sink.recv())).tdata)

    async def timed(self, pixels: list[int]) -> tuple[list[int], int]:
        """The answer to a frame, and the clocks from its last pixel to its status."""
        self.send(pixels)
        await self.patiently(self.source.wait())
        sent = get_sim_time("ns")
        return await self.receive(), round((get_sim_time("ns") - sent) / PERIOD_NS)

    async def expect(self, name: str, beats: list[int]) -> None:
        self.compare(name, await self.receive(), beats)

    def compare(self, name: str, answer: list[int], beats: list[int]) -> None:
        got, wanted = self._in_order(answer), self._in_order(beats)
        if got != wanted:
            at = next((n for n, (a, b) in enumerate(zip(got, wanted, strict=False)) if a != b), len(wanted) - 1)
            raise AssertionError(
                f"{name}: the core gave {len(got)} beats and the model {len(wanted)}. From beat {at}, the core has "
                f"{[*map(hex, got[at : at + 4])]} and the model {[*map(hex, wanted[at : at + 4])]}"
            )

    def _in_order(self, beats: list[int]) -> list[int]:
        """Results that differ in the bits of the order mask may come in either order. The status is always last."""
        mask = int(self.settings["order_mask"], 16)
        return [*sorted(beats[:-1], key=lambda beat: beat & mask), beats[-1]]

    async def _watch_stalled_beats(self) -> None:
        dut, waiting = self.dut, None
        while True:
            await RisingEdge(dut.aclk)
            beat = (dut.m_axis_tvalid.value, dut.m_axis_tdata.value, dut.m_axis_tlast.value)
            if waiting and beat != waiting:
                raise AssertionError("a beat changed before it was taken")
            waiting = beat if beat[0] and dut.aresetn.value and not dut.m_axis_tready.value else None
            if not beat[0]:
                await FallingEdge(dut.aclk)
                if not dut.m_axis_tvalid.value:
                    await RisingEdge(dut.m_axis_tvalid)


def _numbers(lines: list[str]) -> list[int]:
    return [int(word, 16) for line in lines for word in line.split()]


async def _stall(end: Any, pauses: tuple[int, ...], runs: tuple[int, ...]) -> None:
    while True:
        end.pause = not end.pause
        await Timer(random.choice(pauses if end.pause else runs) * PERIOD_NS, "ns")


@cocotb.test()
async def full_rate(dut: Any) -> None:
    """A frame with no stalls, timed."""
    bench = Bench(dut)
    await bench.start(stalls=False)
    name, pixels, beats = bench.vectors[0]
    answer, clocks = await bench.timed(pixels)
    bench.compare(name, answer, beats)
    cocotb.log.info(f"{name}: {clocks:,} clocks from last pixel to status")


@cocotb.test()
async def stalls_and_wrong_lengths(dut: Any) -> None:
    """Packets back to back, with random stalls on both sides. Those of the wrong length must not harm the next."""
    bench = Bench(dut)
    await bench.start(stalls=True)
    pixels, short, long = bench.vectors[0][1], [bench.status["SHORT"]], [bench.status["LONG"]]
    packets = [("a pixel too many", [*pixels, 0], long)]
    if len(pixels) > 1:
        packets += [("a pixel too few", pixels[1:], short), ("one pixel", pixels[:1], short)]
    packets += bench.vectors[1:-1]
    for _, pixels, _ in packets:
        bench.send(pixels)
    for name, _, beats in packets:
        await bench.expect(name, beats)


@cocotb.test()
async def reset_at_work(dut: Any) -> None:
    """A reset drops the frame at work, and the next one is right."""
    bench = Bench(dut)
    await bench.start(stalls=True)
    bench.send(bench.vectors[0][1])
    await bench.patiently(bench.source.wait())
    await ClockCycles(dut.aclk, random.randint(1, 2000))
    await bench.reset()
    bench.sink.clear()
    name, pixels, beats = bench.vectors[-1]
    bench.send(pixels)
    await bench.expect(name, beats)
    await ClockCycles(dut.aclk, 100)
    if not bench.sink.empty() or dut.m_axis_tvalid.value:
        raise AssertionError("the core sent results for no frame")


@cocotb.test()
async def own_pictures(dut: Any) -> None:
    """A user's pictures. Those that have the model's answer must give it."""
    bench, answers = Bench(dut), []
    await bench.start(stalls=False)
    for picture in json.loads(PICTURES.read_bytes()):
        answer, clocks = await bench.timed(picture["pixels"])
        answers.append({"beats": answer[:-1], "status": answer[-1], "clocks": clocks})
        if picture["results"] is not None:
            bench.compare(picture["name"], answer, [*picture["results"], bench.status["OK"]])
    ANSWERS.write_text(json.dumps(answers), encoding="utf-8")


def _own_pictures(settings: dict[str, Any], paths: Sequence[Path]) -> list[dict[str, Any]]:
    """Those at `paths` or, with none, those that the core was exported with, for which the model's answer is known."""
    exported = [
        {"name": vector["name"], "pixels": _numbers(vector["pixels"]), "results": _numbers(vector["results"])}
        for vector in settings["own_vectors"]
    ]
    if not paths:
        return exported
    pictures = []
    try:
        reader = importlib.import_module(f"{MODULE}_pictures")
        for number, path in enumerate(paths, 1):
            frame = reader.read_frame(path, **settings["frame"])
            frame.save(BUILD / f"picture{number}.png")
            pixels = reader.pixel_beats(frame)
            results = next((known["results"] for known in exported if known["pixels"] == pixels), None)
            pictures.append({"name": path.name, "pixels": pixels, "results": results})
    except ImportError as error:
        raise SystemExit(f"{error}: reading pictures needs {MODULE}_pictures.py, and `pip install pillow`") from None
    except ValueError as error:
        raise SystemExit(str(error)) from None
    return pictures


def _fields(beat: int, widths: dict[str, int]) -> list[int]:
    """The first field is lowest. A negative width marks a field in two's complement."""
    values = []
    for width in widths.values():
        beat, value = divmod(beat, 1 << abs(width))
        values.append(value - (1 << -width) if width < 0 and value >> -width - 1 else value)
    return values


def _show(settings: dict[str, Any], number: int, picture: dict[str, Any], answer: dict[str, Any]) -> None:
    """Prints the first results, and saves them all."""
    names, path = settings["beat_names"], BUILD / f"picture{number}.csv"
    rows = [["beat", *settings["fields"]]]
    rows += [[at, *_fields(beat, settings["fields"])] for at, beat in enumerate(answer["beats"])]
    with path.open("w", encoding="utf-8", newline="") as file:
        csv.writer(file).writerows(rows)
    compared = "not compared with the model" if picture["results"] is None else "equal to the model's"
    print(f"{picture['name']!a}: status {answer['status']} after {answer['clocks']:,} clocks")
    print(f"  {len(rows) - 1:,} results, {compared}, are in {path}")
    if 1 < len(rows) <= ROWS_SHOWN + 1:
        for row, name in itertools.zip_longest(rows, ["", *map(ascii, names)] if names else [], fillvalue=""):
            print("".join(f"{cell:>11}" for cell in row), name)


def test_core(paths: Sequence[Path] = ()) -> None:
    """Builds the core in Icarus and runs the tests above, or with `paths` only those pictures."""
    if not shutil.which("iverilog"):
        raise SystemExit("Icarus Verilog is not on PATH: `apt install iverilog`, or `brew install icarus-verilog`")
    sys.path.insert(0, str(FOLDER))
    BUILD.mkdir(parents=True, exist_ok=True)
    for earlier in (ANSWERS, *BUILD.glob("picture[0-9]*")):
        earlier.unlink(missing_ok=True)
    settings = _settings()
    pictures = _own_pictures(settings, paths)
    PICTURES.write_text(json.dumps(pictures), encoding="utf-8")

    runner = get_runner("icarus")
    places: dict[str, Any] = {"hdl_toplevel": MODULE, "build_dir": BUILD}
    runner.build(sources=[FOLDER / f"{MODULE}.v"], timescale=("1ns", "1ps"), always=True, **places)
    results = runner.test(
        Path(__file__).stem,
        test_dir=FOLDER,  # where $readmemh finds the ROM images
        test_filter="own_pictures" if paths else None if pictures else "^(?!.*own_pictures)",
        results_xml=str(BUILD / "results.xml"),
        seed=os.environ.get("COCOTB_RANDOM_SEED", "1"),
        **places,
    )
    tests, failed = get_results(results)
    if failed or not tests:
        raise SystemExit(f"{MODULE}: {failed} of {tests} tests failed")
    answers = json.loads(ANSWERS.read_bytes()) if ANSWERS.exists() else []
    for number, (picture, answer) in enumerate(zip(pictures, answers, strict=False), 1):
        _show(settings, number, picture, answer)
    if any(answer["status"] != settings["status"]["OK"] for answer in answers):
        raise SystemExit(f"{MODULE}: the core failed on a picture")
    if not paths:
        print(f"{MODULE}: all {tests} tests passed")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("pictures", type=Path, nargs="*", help="each is resized to the core's frame")
    test_core(parser.parse_args().pictures)
