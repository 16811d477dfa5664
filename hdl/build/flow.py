"""The steps of a build, the same for every chip family."""

import json
from collections.abc import Callable, Mapping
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

REPORT = "report.json"


class Flow(Protocol):
    synthesised: tuple[str, ...]  # the files that `synthesise` writes
    routed: tuple[str, ...]  # those that `route` and `bitstream` write, the bitstreams among them
    by_products: tuple[str, ...]  # logs and other files that no step depends on
    router: str | None  # identifies the tool that places and routes, if it is installed

    def project(self) -> dict[str, str]: ...

    def synthesise(self) -> Findings: ...

    def route(self, estimated: Findings) -> Findings: ...

    def bitstream(self) -> str: ...


_FLOWS: dict[str, Callable[[Any, Board, Path, int], Flow]] = {
    "cyclone4e": QuartusFlow,
    "ecp5": Ecp5Flow,
    "ice40": Ice40Flow,
}


def build(
    top: Any, board: Board, folder: Path, *, extras: Mapping[str, bytes], estimate_only: bool = False, seed: int = 1
) -> dict[str, Any]:
    """Write the project and `extras` to `folder`, take it as far as the tools at hand allow, and return the report."""
    if board.family not in _FLOWS:
        raise FfpError(f"{board.name}: the family must be one of {', '.join(_FLOWS)}, not {board.family!r}")
    flow = _FLOWS[board.family](top, board, folder, seed)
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
    findings = flow.route(estimated)
    if findings.problems(board):
        # A design that misses its clock would work most of the time, which is worse than never.
        cache.remove(name for name in flow.routed if name.endswith((".rbf", ".sof", ".bit", ".bin")))
        return findings
    return replace(findings, bitstream=flow.bitstream())
