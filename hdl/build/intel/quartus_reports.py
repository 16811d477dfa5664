"""Reads Quartus's fitter and timing reports, whose tables have a title row and semicolons between cells."""

import math
import re
from collections.abc import Iterator

from ffp.errors import FfpError
from hdl.build.clocks import SYSTEM

_RESOURCE_ROWS = {
    "logic": "Total logic elements",
    "ram_blocks": "M9Ks",
    "multipliers": "Embedded Multiplier 9-bit elements",
}
_CLOCKS = {"pll": SYSTEM, "video_pll": "video"}  # by the PLL that makes each
_CHECKS = "Setup|Hold|Recovery|Removal|Minimum Pulse Width"


def resources_used(fit_report: str) -> dict[str, int]:
    """Those that the report has: a fit that fails may stop before it counts them all."""
    used = {}
    for name, label in _RESOURCE_ROWS.items():
        if match := re.search(rf"(?m)^; {label} *; ([\d,]+)", fit_report):
            used[name] = int(match[1].replace(",", ""))
    if "multipliers" in used:
        used["multipliers"] = -(-used["multipliers"] // 2)
    return used


def fit_failed(fit_report: str) -> bool:
    return re.search(r"(?m)^; Fitter Status *; Failed", fit_report) is not None


def fmax_mhz(timing_report: str) -> dict[str, float]:
    """The lowest over the corners. The camera's clock, whose pins have half a period, is judged by its slack alone."""
    limits: dict[str, float] = {}
    for _, row in _rows(timing_report, r".* Model Fmax Summary"):
        if name := _CLOCKS.get(row["Clock Name"].partition("|")[0]):
            limits[name] = min(limits.get(name, math.inf), float(row["Restricted Fmax"].split()[0]))
    if SYSTEM not in limits:
        raise FfpError("Quartus's timing report, top.sta.rpt, has no Fmax summary")
    return limits


def timing_failures(timing_report: str) -> list[str]:
    """Every check with negative slack. Fmax leaves out hold times and the SDRAM's pins."""
    return [
        f"{title.removesuffix(' Summary')} slack of {row['Slack']} ns on {row['Clock']}"
        for title, row in _rows(timing_report, rf".* Model ({_CHECKS}) Summary")
        if float(row["Slack"]) < 0
    ]


def _rows(report: str, title_pattern: str) -> Iterator[tuple[str, dict[str, str]]]:
    for table in re.findall(r"(?m)(?:^[;+].*\n?)+", report):
        rows = [[cell.strip() for cell in line.split(";")[1:-1]] for line in table.splitlines() if line[0] == ";"]
        if len(rows) > 2 and re.fullmatch(title_pattern, rows[0][0]):
            for row in rows[2:]:
                yield rows[0][0], dict(zip(rows[1], row, strict=False))
