"""Reads Vivado's reports of utilisation and timing."""

import math
import re

from ffp.errors import FfpError

_RESOURCE_ROWS = {"logic": (r"Slice LUTs\*?", 1), "ram_blocks": ("Block RAM Tile", 2), "multipliers": ("DSPs", 1)}
_NUMBER = r"-?\d+\.\d+"


def resources_used(report: str) -> dict[str, int]:
    """A tile holds two RAM blocks."""
    rows = {name: re.search(rf"(?m)^\| {label} *\| *([\d.]+) ", report) for name, (label, _) in _RESOURCE_ROWS.items()}
    if missing := [name for name, row in rows.items() if not row]:
        raise FfpError(f"Vivado's utilisation report does not state the use of {', '.join(missing)}")
    return {name: math.ceil(float(row[1]) * _RESOURCE_ROWS[name][1]) for name, row in rows.items() if row}


def _section(report: str, title: str) -> str:
    section = re.search(rf"(?ms)^\| {title}$(.*?)(?=^\| \w|\Z)", report)
    if not section:
        raise FfpError(f"Vivado's timing report has no {title}")
    return section[1]


def clock_limits(report: str) -> list[tuple[float, float]]:
    """The rate and the Fmax of each clock that has paths. One that has none shows only its four figures of pulses."""
    periods = dict(re.findall(rf"(?m)^ *(\S+) +\{{.*\}} +({_NUMBER})", _section(report, "Clock Summary")))
    rows = [line.split() for line in _section(report, "Intra Clock Table").splitlines()]
    timed = [(float(periods[row[0]]), float(row[1])) for row in rows if len(row) == 13 and row[0] in periods]
    return [(1000 / period, 1000 / (period - slack)) for period, slack in timed]


def timing_failures(report: str) -> list[str]:
    """Fmax leaves out hold times, pulse widths and the paths between clocks."""
    row = re.search(rf"(?m)^ *{_NUMBER} .*", _section(report, "Design Timing Summary"))
    if not row:
        raise FfpError("Vivado's timing report has no summary")
    slacks = zip(("setup", "hold", "pulse width"), row[0].split()[::4], strict=True)
    return [f"{check} slack of {slack} ns" for check, slack in slacks if float(slack) < 0]
