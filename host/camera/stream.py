"""The Python interface to the camera on a board."""

import itertools
import threading
from collections.abc import Iterator
from contextlib import AbstractContextManager, suppress
from pathlib import Path
from typing import Any

from ffp.errors import FfpError
from ffp.heads import EYES
from ffp.ov7670 import Settings
from ffp.progress import waiting
from host.analyzer import Analyzer
from host.camera.control import Control
from host.camera.jobs import FrameJobs
from host.camera.rounds import FrameNumbers, Rounds
from host.devices.board.files import with_camera
from host.devices.board.link import BoardReset, Link
from host.devices.board.opening import SIM, open_transport
from host.devices.board.session import Session
from host.devices.board.uploads import Uploads
from host.devices.model import MODEL
from host.pipelines.default import Pipeline
from host.pipelines.finding.neural import NeuralFinder
from host.sample import PHOTO
from host.sighting import Sighting

_MOST_RESTARTS = 3  # with no frame between them
_NEED_PIXELS = ("gallery", "host_first", "eye_template")


class Camera(AbstractContextManager["Camera"]):
    """Iterating gives a `Sighting` for each frame, without end. No picture crosses the link unless asked for.

    `device` is a serial port, or "sim" with a camera that sees `scene`, an image or a video. `exposure` is in
    milliseconds, or None for automatic. The other options are those of `Analyzer`.
    """

    def __init__(
        self,
        device: str,
        *,
        mirror: bool = False,
        flip: bool = False,
        exposure: float | None = None,
        scene: str | Path | None = None,
        **options: Any,
    ) -> None:
        if device == MODEL:
            raise FfpError("the camera is on a board, so --device must be a serial port or sim")
        if scene is not None and device != SIM:
            raise FfpError(f"only a simulated camera can be shown {scene}")
        if unusable := [name.replace("_", "-") for name in _NEED_PIXELS if options.get(name)]:
            raise FfpError(f"--{unusable[0]} needs each frame's pixels, and a camera's stay on the board")
        if options.get("rotate") in (90, 270):
            raise FfpError("the board's camera can turn its picture only by --rotate 180")
        if options.get("rotate") == 180:
            mirror, flip = not mirror, not flip
        self._settings, analyzer = Settings(mirror=mirror, flip=flip, exposure_ms=exposure), Analyzer(**options)
        if not isinstance(analyzer.pipeline, Pipeline):
            raise FfpError("the paper pipeline needs each frame's pixels, and a camera's stay on the board")
        self._pipeline, self._min_score = analyzer.pipeline, analyzer.min_score
        has_eyes = isinstance(self._pipeline.finder, NeuralFinder) or EYES in self._pipeline.model.classifier.heads
        if self._pipeline.rangefinder.range_cm and not has_eyes:
            raise FfpError(
                "with --camera and --detector haar, --range needs a model with an eyes head, or no face has a distance"
            )
        board = with_camera(analyzer.board) if device == SIM else analyzer.board
        transport = open_transport(device, board, self._pipeline.model, analyzer.cascade, scene or PHOTO)
        self.link = Link(transport, device, options.get("baud"))
        self._preview_wanted, self._numbers = threading.Event(), FrameNumbers()

    def request_preview(self) -> None:
        """Have a coming frame's picture sent, a little with each result. Any thread may call this."""
        self._preview_wanted.set()

    def __iter__(self) -> Iterator[Sighting]:
        """A reset of the board, or of the camera, is made good by setting both up again."""
        restarts = 0
        while restarts < _MOST_RESTARTS:
            restarts += 1
            with suppress(BoardReset):
                for sighting in self._set_up_and_watch():
                    restarts = 0
                    for face in sighting.faces:
                        face.decide(self._min_score)
                    yield sighting
        raise FfpError(f"{self.link.name}: the board or its camera keeps being reset: check the power supply")

    def _set_up_and_watch(self) -> Iterator[Sighting]:
        link = self.link
        self._numbers.forget_board()
        with waiting("Starting the camera"):
            with waiting("Starting the camera, step 1 of 5: connecting to the board"):
                connection = link.connect()
                control = Control(link, connection.info)
                jobs = FrameJobs(link.name, connection.info, control.sizes, self._pipeline)
                control.identify()
            with waiting("Starting the camera, step 2 of 5: setting its registers") as wait:
                control.configure(self._settings, wait)
            with waiting("Starting the camera, step 3 of 5: sending the models") as wait:
                link.execute(jobs.uploads(Uploads(connection)), wait=wait)
            with waiting("Starting the camera, step 4 of 5: letting its exposure settle") as wait:
                control.settle(0, wait)
            with waiting("Starting the camera, step 5 of 5: taking the first frames") as wait:

                def watch(session: Session) -> Iterator[Sighting]:
                    rounds = Rounds(session, control, jobs, link.transport.baud, self._preview_wanted)
                    return rounds.sightings(self._numbers, wait)

                sightings = link.persist(watch)
                first = list(itertools.islice(sightings, 1))
        return itertools.chain(first, sightings)

    def close(self) -> None:
        self.link.close()

    def __exit__(self, *_: object) -> None:
        self.close()
