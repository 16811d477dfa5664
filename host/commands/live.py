"""`ffp live`."""

import json as json_format
from collections.abc import Callable, Iterable
from contextlib import ExitStack, closing
from typing import Any

from ffp.errors import FfpError, require_range
from host.analyzer import Analyzer
from host.camera.stream import Camera
from host.commands.printer import Printer
from host.devices.model import MODEL
from host.live.feed import Report, reports, sightings
from host.live.server import DEFAULT_PORT, LiveServer
from host.live.sources import open_source
from host.live.tracking import DEFAULT_SMOOTHING, Tracker
from host.media.addresses import without_password
from host.sighting import Sighting

_CAMERA_SETTINGS = ("mirror", "flip", "exposure")


def run(
    source: str | None = None,
    camera: bool = False,
    json: bool = False,
    port: int | None = None,
    width: int | None = None,
    smoothing: float = DEFAULT_SMOOTHING,
    **options: Any,
) -> int:
    _require_sense(camera, json, port, width, options)
    tracker, printer = Tracker(smoothing, options.get("min_score", 0)), Printer(json)
    with ExitStack() as stack:
        seen: Iterable[Sighting]
        if camera:
            seen = board = stack.enter_context(Camera(options.pop("device", MODEL), scene=source, **options))
            name, request_preview = "camera", board.request_preview
        else:
            name, request_preview = "0" if source is None else source, None
            analyzer = stack.enter_context(Analyzer(**options))
            seen = sightings(stack.enter_context(closing(open_source(name, watched=not json))), analyzer, width)
            name = without_password(name)

        def until_failure() -> Iterable[Report]:
            try:
                yield from reports(name, seen, tracker)
            except FfpError as error:
                printer.failure(name, error)

        if json:
            for report in until_failure():
                print(json_format.dumps(report.fields), flush=True)
        else:
            _serve(until_failure(), DEFAULT_PORT if port is None else port, request_preview)
    return printer.status


def _require_sense(camera: bool, json: bool, port: int | None, width: int | None, options: dict[str, Any]) -> None:
    if json and port is not None:
        raise FfpError("--json serves no page, so it takes no --port")
    if width is not None:
        require_range("the width", width, 1, 1 << 16)
        if camera:
            raise FfpError("the frames of the board's camera have one size, so --camera takes no --width")
    if not camera and (settings := [name for name in _CAMERA_SETTINGS if name in options]):
        raise FfpError(f"--{settings[0]} is a setting of the board's camera, so it needs --camera")


def _serve(feed: Iterable[Report], port: int, request_preview: Callable[[], None] | None) -> None:
    with LiveServer(port, request_preview) as server:
        for count, report in enumerate(feed):
            server.show(report)
            if not count:  # only now is the source known to work
                print(f"Open {server.url} in a browser. Ctrl-C stops.", flush=True)
