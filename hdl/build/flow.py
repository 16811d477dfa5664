"""The steps of a build, the same for every chip family."""

import json
from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path
from typing import Any, Protocol

from filelock import FileLock

from boards.board import Board
from ffp.errors import FfpError
from ffp.files import write_atomically
from hdl.build.cache import StepCache, project_key
from hdl.build.cyclone.quartus import QuartusFlow
from hdl.build.ecp5.flow import Ecp5Flow
from hdl.build.ice40.flow import Ice40Flow
from hdl.build.report import Findings, report
from hdl.top import Top

REPORT = "report.json"


class Flow(Protocol):
    """What a chip family supplies. docs/boards.md says how to add one."""

    synthesised: tuple[str, ...]  # the files that `synthesise` writes
    routed: tuple[str, ...]  # those that `route` and `bitstream` write, the bitstreams among them
    by_products: tuple[str, ...]  # logs and other files that no step depends on
    router: str | None  # identifies the tool that places and routes, if it is installed

    @staticmethod
    def check(board: Board) -> object:
        """Raises an error if the board's part is not of this family, or it asks for what the family cannot do."""

    def __init__(self, top: Top, board: Board, folder: Path, seed: int) -> None: ...

    def project(self) -> dict[str, str]:
        """The text of the design, its ROM images and its constraints, by file name."""

    def synthesise(self) -> Findings:
        """Estimates the resources, from the project in the folder."""

    def route(self, estimated: Findings) -> Findings:
        """Places and routes. A design that does not fit or misses its clock is a finding, and not an error."""

    def bitstream(self) -> str:
        """Makes the bitstream of the routed design, and gives its file's name."""


_FLOWS: dict[str, type[Flow]] = {
    "cyclone4e": QuartusFlow,
    "ecp5": Ecp5Flow,
    "ice40": Ice40Flow,
}


def flow_for(board: Board) -> type[Flow]:
    """Refuses a board that its family's tools cannot build."""
    if board.family not in _FLOWS:
        raise FfpError(f"{board.name}: the family must be one of {', '.join(_FLOWS)}, not {board.family!r}")
    _FLOWS[board.family].check(board)
    return _FLOWS[board.family]


def build(
    top: Top, board: Board, folder: Path, *, extras: Mapping[str, bytes], estimate_only: bool = False, seed: int = 1
) -> dict[str, Any]:
    """Write the project and `extras` to `folder`, take it as far as the tools at hand allow, and return the report."""
    flow = flow_for(board)(top, board, folder, seed)
    files = {name: text.encode() for name, text in flow.project().items()} | dict(extras)
    folder.mkdir(parents=True, exist_ok=True)
    with FileLock(folder / ".lock"):
        cache, products = StepCache(folder), [*flow.synthesised, *flow.routed]
        cache.refuse_other_files([*files, *products], [REPORT, "yosys.log", "loader.log", *flow.by_products])
        cache.remove([REPORT])
        cache.start(project_key(files, board), files, products)
        findings = cache.run("synthesise", "yosys", flow.synthesised, flow.synthesise)
        if flow.router and not estimate_only:
            findings = cache.run("route", flow.router, flow.routed, lambda: _route(flow, board, cache, findings))
        content = report(board, list(top.cores), findings)
        write_atomically(folder / REPORT, json.dumps(content, indent=2) + "\n")
    return content


def _route(flow: Flow, board: Board, cache: StepCache, estimated: Findings) -> Findings:
    if estimated.used["multipliers"] > board.budget["multipliers"]:
        return estimated  # that count is exact, and nextpnr's static placer would look for a free place forever
    findings = flow.route(estimated)
    if findings.problems(board):
        # A design that misses its clock would work most of the time, which is worse than never.
        cache.remove(name for name in flow.routed if name.endswith((".rbf", ".sof", ".bit", ".bin")))
        return findings
    return replace(findings, bitstream=flow.bitstream())
