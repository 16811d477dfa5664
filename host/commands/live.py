"""`ffp live`."""

import itertools
import json as json_format
import threading
from collections.abc import Callable, Iterable, Iterator
from contextlib import ExitStack, closing, contextmanager
from typing import Any

from ffp.errors import FfpError, require_range
from ffp.progress import QUIET_SECONDS, waiting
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
_ANNOUNCE_SECONDS = QUIET_SECONDS / 2  # before the first line of progress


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
        # The server starts first, so that the page can say what the rest of the start is waiting for.
        server = None if json else stack.enter_context(LiveServer(DEFAULT_PORT if port is None else port))
        show = stack.enter_context(_showing_on(server)) if server else _print
        seen: Iterable[Sighting]
        with waiting("Loading the models and opening the device"):
            if camera:
                name = "camera"
                seen = board = stack.enter_context(Camera(options.pop("device", MODEL), scene=source, **options))
                if server:
                    server.request_preview = board.request_preview
            else:
                name = "0" if source is None else source
                analyzer = stack.enter_context(Analyzer(**options))
                seen = sightings(stack.enter_context(closing(open_source(name, watched=not json))), analyzer, width)
                name = without_password(name)
        feed = reports(name, seen, tracker)
        try:
            with waiting("Reading and analysing the first frame, which takes longer on first use"):
                first = list(itertools.islice(feed, 1))
            for report in itertools.chain(first, feed):
                show(report)
        except FfpError as error:
            printer.failure(name, error)
            if server:
                server.fail(error)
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


def _print(report: Report) -> None:
    print(json_format.dumps(report.fields), flush=True)


@contextmanager
def _showing_on(server: LiveServer) -> Iterator[Callable[[Report], None]]:
    """Prints the page's address at the first frame, or sooner if the start is slow. A quick failure offers no page."""
    unannounced = threading.Lock()

    def announce() -> None:
        if unannounced.acquire(blocking=False):
            print(f"Open {server.url} in a browser. Ctrl-C stops.", flush=True)

    def show(report: Report) -> None:
        server.show(report)
        announce()

    timer = threading.Timer(_ANNOUNCE_SECONDS, announce)
    timer.start()
    try:
        yield show
    finally:
        timer.cancel()
