"""The course of a build, the same for every chip family."""

import json
from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path
from typing import Any

from filelock import FileLock

from boards.board import Board
from ffp.files import write_atomically
from ffp.sensor.image import IMAGE_FILE
from hdl.build.artix7.flow import VivadoFlow
from hdl.build.cache import StepCache, project_key
from hdl.build.census import census
from hdl.build.clocks import Clocks
from hdl.build.ecp5.flow import Ecp5Flow
from hdl.build.gowin.flow import GowinFlow
from hdl.build.ice40.flow import Ice40Flow
from hdl.build.intel.quartus import QuartusFlow
from hdl.build.pinout import pinout
from hdl.build.report import Findings, report
from hdl.build.steps import Flow
from hdl.top import Top

REPORT = "report.json"

_FLOWS: dict[str, type[Flow]] = {
    "artix7": VivadoFlow,
    "cyclone4e": QuartusFlow,
    "ecp5": Ecp5Flow,
    "gw2a": GowinFlow,
    "ice40": Ice40Flow,
    "max10": QuartusFlow,
}
_BITSTREAMS = (".rbf", ".sof", ".pof", ".bit", ".bin", ".fs")


def flow_for(board: Board) -> type[Flow]:
    """Refuses a board that its family's tools cannot build, or whose pins or clocks are wrong."""
    flow = _FLOWS[board.fpga.family.name]
    flow.check(board)
    pinout(board)
    Clocks.of(board)
    return flow


def build(
    top: Top, board: Board, folder: Path, *, extras: Mapping[str, bytes], estimate_only: bool = False, seed: int = 1
) -> dict[str, Any]:
    """Write the project and `extras` to `folder`, take it as far as the tools at hand allow, and return the report.

    `extras` are no part of the bitstream, unless the board has no flash for the sensor's image, which is among them.
    """
    flow = flow_for(board)(top, board, folder, seed, extras.get(IMAGE_FILE, b""))
    texts = flow.project()
    project = {name: text.encode() for name, text in texts.items()}
    files = project | dict(extras) | {name: text.encode() for name, text in flow.image_files().items()}
    folder.mkdir(parents=True, exist_ok=True)
    with FileLock(folder / ".lock"):
        cache, products = StepCache(folder), [*flow.synthesised, *flow.routed]
        cache.refuse_other_files([*files, *products], [REPORT, "yosys.log", "loader.log", *flow.by_products])
        cache.remove([REPORT])
        cache.start(project_key(project, board.fpga, board.clock_mhz), files, products)
        findings = counted = census(texts["top.il"], board.fpga.family)
        if counted.fits(board):
            findings = cache.run("synthesise", "yosys", flow.synthesised, flow.synthesise)
            if flow.router and not estimate_only:
                findings = cache.run("route", flow.router, flow.routed, lambda: _route(flow, board, cache, findings))
        content = report(board, list(top.cores), replace(findings, shares=counted.shares))
        write_atomically(folder / REPORT, json.dumps(content, indent=2) + "\n")
    return content


def write_image(folder: Path, image: bytes) -> Path:
    """Replace the sensor's image alone, and leave any build in the folder as it is."""
    with FileLock(folder / ".lock"):
        cache = StepCache(folder)
        cache.refuse_other_files([IMAGE_FILE], ["loader.log"])
        cache.start(cache.key or "no project", {IMAGE_FILE: image}, [])
    return folder / IMAGE_FILE


def _route(flow: Flow, board: Board, cache: StepCache, estimated: Findings) -> Findings:
    if "multipliers" in estimated.excess(board):
        return estimated  # that count is exact, and nextpnr's static placer would look for a free place forever
    findings = flow.route(estimated)
    if findings.problems(board):
        # A design that misses its clock would work most of the time, which is worse than never.
        cache.remove(name for name in flow.routed if name.endswith(_BITSTREAMS))
        return findings
    return replace(findings, bitstream=flow.bitstream())
