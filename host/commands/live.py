"""`ffp live`."""

import json as json_format
from collections.abc import Iterable
from contextlib import closing
from typing import Any

from ffp.errors import FfpError, require_range
from host.analyzer import Analyzer
from host.commands.reports import Report as Printer
from host.live.feed import Report, reports, sightings
from host.live.server import DEFAULT_PORT, LiveServer
from host.live.sources import open_source
from host.live.tracking import DEFAULT_SMOOTHING, Tracker


def run(
    source: str = "0",
    json: bool = False,
    port: int | None = None,
    width: int | None = None,
    smoothing: float = DEFAULT_SMOOTHING,
    **options: Any,
) -> int:
    if json and port is not None:
        raise FfpError("--json serves no page, so it takes no --port")
    if width is not None:
        require_range("the width", width, 1, 1 << 16)
    tracker, printer = Tracker(smoothing, options.get("min_score", 0)), Printer(json)
    with Analyzer(**options) as analyzer, closing(open_source(source, watched=not json)) as shots:

        def until_failure() -> Iterable[Report]:
            try:
                yield from reports(source, sightings(shots, analyzer, width), tracker)
            except FfpError as error:
                printer.failure(source, error)

        if json:
            for report in until_failure():
                print(json_format.dumps(report.fields), flush=True)
        else:
            _serve(until_failure(), DEFAULT_PORT if port is None else port)
    return printer.status


def _serve(feed: Iterable[Report], port: int) -> None:
    with LiveServer(port) as server:
        for count, report in enumerate(feed):
            server.show(report)
            if not count:  # only now is the source known to work
                print(f"Open {server.url} in a browser. Ctrl-C stops.", flush=True)
