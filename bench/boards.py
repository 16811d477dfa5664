"""The table of docs/boards.md: each board's sensor with video, routed where the tools are open and else estimated."""

import argparse
from typing import Any

from bench.gateware import build_report
from boards import SHIPPED_BOARDS, load_board
from hdl.standalone.markdown import table as markdown_table

_SOURCES = {"count": "refused", "estimate": "estimated"}


def row(report: dict[str, Any]) -> list[str]:
    uses = [f"{use['used']:,} of {use['available']:,}" for use in report["resources"].values()]
    clocks = report["clocks"]
    others = [f"{name} {clock['fmax_mhz']:.0f}" for name, clock in list(clocks.items())[1:] if clock["fmax_mhz"]]
    fmax, mhz = report["fmax_mhz"], report["clock_mhz"]
    return [
        f"`{report['board']}`",
        _SOURCES.get(report["source"], "post-route"),
        str(report["sizes"]["network"]["lanes"]),
        *uses,
        f"{mhz:g}",
        f"{fmax:.1f} ({fmax / mhz - 1:+.1%})" if fmax else "unknown",
        ", ".join(others),
    ]


def main() -> None:
    sensors = [name for name in SHIPPED_BOARDS if load_board(name).monitor]
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("boards", nargs="*", default=sensors, metavar="BOARD")
    header = ["Board", "Figures", "Lanes", "Logic", "RAM blocks", "Multipliers", "MHz", "Fmax", "Other clocks' Fmax"]
    rows = [row(build_report(board, "--sensor", "--video")) for board in parser.parse_args().boards]
    print(markdown_table(header, rows))


if __name__ == "__main__":
    main()
