"""Runs a cocotb testbench on a component's Verilog, in Icarus."""

import shutil
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any
from xml.etree import ElementTree

from cocotb_tools.runner import get_runner

from ffp.errors import FfpError
from hdl.verilog import to_verilog


def run_cocotb(component: Any, testbench: str, folder: Path, env: Mapping[str, str] | None = None) -> list[str]:
    """Run the module `sim.testbenches.<testbench>` in `folder`, with `env` added to its environment.

    Returns the names of its tests. Raises unless there was at least one and each passed.
    """
    folder.mkdir(parents=True, exist_ok=True)
    source = folder / "top.v"
    source.write_text(to_verilog(component, platform=None), encoding="utf-8")
    return run_cocotb_on_verilog([source], testbench, folder, env)


def run_cocotb_on_verilog(
    sources: Sequence[Path], testbench: str, folder: Path, env: Mapping[str, str] | None = None
) -> list[str]:
    """Like `run_cocotb`, for files that define the module `top`."""
    if not shutil.which("iverilog"):
        raise FfpError("Icarus Verilog is missing: `apt install iverilog`, or `brew install icarus-verilog`")
    runner, results = get_runner("icarus"), folder.resolve() / "results.xml"
    # As SystemVerilog, Yosys's combinational blocks do not run at time zero, and their outputs start unknown.
    runner.build(
        sources=sources,
        hdl_toplevel="top",
        build_dir=folder,
        build_args=["-g2005"],
        timescale=("1ns", "1ps"),
        always=True,
    )
    try:
        runner.test(f"sim.testbenches.{testbench}", "top", extra_env=env or {}, results_xml=str(results))
    except SystemExit as stop:
        raise FfpError(f"the testbench {testbench} failed: see its log") from stop
    cases = ElementTree.parse(results).findall(".//testcase")
    failed = [case.get("name") for case in cases if {part.tag for part in case} & {"failure", "error", "skipped"}]
    if failed or not cases:
        raise FfpError(f"the testbench {testbench} ran {len(cases)} tests, and these did not pass: {failed}")
    return [case.attrib["name"] for case in cases]
