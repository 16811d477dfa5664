"""The live page's server, which only this computer can reach and only its own page can read."""

import base64
import json
import math
import os
import re
import secrets
import socketserver
import sys
import threading
import time
from collections import deque
from collections.abc import Callable
from http import HTTPStatus
from http.server import BaseHTTPRequestHandler
from pathlib import Path
from typing import Any, Self

import cv2
import numpy as np

from ffp.errors import FfpError, require_range
from ffp.progress import current_wait
from host.live.feed import Report
from host.live.sources import reduced
from host.sighting import Sighting

DEFAULT_PORT = 8642
_LOOPBACK = "127.0.0.1"
_OWN_HOST = re.compile(r"(127\.0\.0\.1|localhost)(:[0-9]+)?", re.IGNORECASE)  # a tunnel may change the port
_NEXT_FRAME = re.compile(r"/frame\??(?:after=([0-9]{1,18})(?:&preview=(-1|[0-9]{1,18}))?)?")
_POLL_SECONDS = 1  # the longest that a page waits for a reply, so that it can tell a slow source from a silent server
_FAREWELL_SECONDS = 1  # for an open page to hear of a failure, before the server goes
_TIMED_FRAMES = 2000  # more than pass while one picture crosses the slowest link
_PREVIEW_SECONDS = 2  # for which a picture waits for a page; one that asks later must not get an old scene
_PICTURE_WIDTH, _JPEG_QUALITY = 1280, 80
_FILES = {
    "/": ("page.html", "text/html"),
    "/page.css": ("page.css", "text/css"),
    **{f"/{name}.js": (f"{name}.js", "text/javascript") for name in ("page", "view", "labels", "faces")},
}
_HEADERS = {
    "Cache-Control": "no-store",
    "Content-Security-Policy": "default-src 'self'; img-src data:; base-uri 'none'; frame-ancestors 'none'",
    "Cross-Origin-Resource-Policy": "same-origin",
    "X-Content-Type-Options": "nosniff",
}


class LiveServer(socketserver.ThreadingTCPServer):
    """Serves while it is entered. The page asks for each frame once it has drawn the last, so it never lags.

    Every reply also says what the program is waiting for, if anything, and why it failed, if it has. A source whose
    frames have no pixels sets `request_preview`, which is called only while the page asks for them.
    """

    daemon_threads = True
    request_queue_size = 32  # a browser asks for the page's files all at once
    allow_reuse_address = os.name != "nt"  # where it would let two programs share the port

    def __init__(self, port: int = DEFAULT_PORT) -> None:
        require_range("the port", port, 0, 65535)
        self._changed = threading.Condition()
        self._latest: Report | None = None
        self.request_preview: Callable[[], None] | None = None
        self._times: deque[tuple[int, float]] = deque(maxlen=_TIMED_FRAMES)  # at which each frame came
        self._with_preview: Sighting | None = None
        self._run = secrets.token_hex(8)  # by which a page knows that the command has been restarted
        self._error: str | None = None
        self._asked = -math.inf  # when a page last did
        self._ended = False
        try:
            super().__init__((_LOOPBACK, port), _Handler)
        except OSError as error:
            raise FfpError(f"cannot serve on port {port} ({error.strerror}): choose another with --port") from None
        self.url = f"http://{_LOOPBACK}:{self.server_address[1]}/"

    def __enter__(self) -> Self:
        threading.Thread(target=self.serve_forever, args=(0.05,), daemon=True).start()
        return self

    def __exit__(self, _: object, error: BaseException | None, __: object) -> None:
        if isinstance(error, FfpError):
            self.fail(error)
        with self._changed:
            self._ended = True
            self._changed.notify_all()
        self.shutdown()
        self.server_close()

    def show(self, report: Report) -> None:
        with self._changed:
            self._latest, sighting, kept = report, report.sighting, self._with_preview
            self._times.append((sighting.number, time.monotonic()))
            if sighting.preview or (kept and sighting.seconds - kept.seconds > _PREVIEW_SECONDS):
                self._with_preview = sighting
            self._changed.notify_all()

    def fail(self, error: FfpError) -> None:
        """Tells any open page why no more frames will come."""
        with self._changed:
            self._error = str(error)
            self._changed.notify_all()
        if time.monotonic() - self._asked < 2 * _POLL_SECONDS:
            time.sleep(_FAREWELL_SECONDS)

    def reply(self, shown: int | None, previewed: int | None) -> dict[str, Any]:
        """For a page that has frame `shown` and, if it wants the board's pictures, that of frame `previewed`.

        It waits a while for a newer frame. The reply has a frame or a picture only if the page does not have it yet.
        """

        def newer() -> Report | None:
            return self._latest if self._latest and self._latest.sighting.number != shown else None

        self._asked = time.monotonic()
        if previewed is not None and self.request_preview:
            self.request_preview()
        with self._changed:
            self._changed.wait_for(lambda: self._ended or self._error or newer(), _POLL_SECONDS)
            report, preview = newer(), self._with_preview.preview if self._with_preview else None
        wait = current_wait()
        state = {"run": self._run, "error": self._error, "wait": wait and {"text": str(wait), "share": wait.share}}
        content: dict[str, Any] = {"server": state}
        if report:
            content |= report.fields | self._picture_and_age(report.sighting)
            content |= {"remembered": report.remembered, "fetched": report.sighting.fetched}
        if preview and previewed not in (None, preview.number):
            fields = {"frame": preview.number, "faces": preview.faces, "size": preview.size}
            content["preview"] = fields | self._picture_and_age(preview)
        return content

    def _picture_and_age(self, sighting: Sighting) -> dict[str, Any]:
        with self._changed:
            came = next((at for number, at in reversed(self._times) if number <= sighting.number), self._times[0][1])
        return {"picture": _picture(sighting.pixels), "age": time.monotonic() - came}

    def handle_error(self, request: Any, client_address: Any) -> None:
        if not isinstance(sys.exception(), ConnectionError):  # a closed tab
            super().handle_error(request, client_address)


class _Handler(BaseHTTPRequestHandler):
    server: LiveServer
    timeout = 30

    def do_GET(self) -> None:
        if not self._is_from_own_page():
            self._send(HTTPStatus.FORBIDDEN, "text/plain", f"Type {self.server.url} in the address bar.\n".encode())
        elif self.path in _FILES:
            name, kind = _FILES[self.path]
            self._send(HTTPStatus.OK, kind, Path(__file__).with_name(name).read_bytes())
        elif not (asked := _NEXT_FRAME.fullmatch(self.path)):
            self._send(HTTPStatus.NOT_FOUND, "text/plain", b"There is no such page.\n")
        else:
            content = self.server.reply(*(None if number is None else int(number) for number in asked.groups()))
            self._send(HTTPStatus.OK, "application/json", json.dumps(content).encode())

    def _is_from_own_page(self) -> bool:
        """Another site's name can be made to lead here, so the Host counts as much as the Origin."""
        host = self.headers.get("Host", "")
        return (
            bool(_OWN_HOST.fullmatch(host))
            and self.headers.get("Origin") in (None, f"http://{host}")
            and self.headers.get("Sec-Fetch-Site") in (None, "none", "same-origin")
        )

    def _send(self, status: HTTPStatus, kind: str, content: bytes) -> None:
        self.send_response(status)
        for name, value in {**_HEADERS, "Content-Type": f"{kind}; charset=utf-8"}.items():
            self.send_header(name, value)
        self.send_header("Content-Length", str(len(content)))
        self.end_headers()
        self.wfile.write(content)

    def log_message(self, format: str, *args: Any) -> None:
        pass


def _picture(pixels: np.ndarray | None) -> str | None:
    """In the same reply as the faces, so that boxes are never drawn on another frame."""
    if pixels is None:
        return None
    pixels = reduced(pixels, _PICTURE_WIDTH)
    pixels = cv2.cvtColor(pixels, cv2.COLOR_RGB2BGR) if pixels.ndim == 3 else pixels
    _, jpeg = cv2.imencode(".jpg", pixels, [cv2.IMWRITE_JPEG_QUALITY, _JPEG_QUALITY])
    return "data:image/jpeg;base64," + base64.b64encode(jpeg.tobytes()).decode()
