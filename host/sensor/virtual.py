"""Sensors with no board: the Python model, and the simulated gateware. Both look through the same model of a camera."""

import itertools
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any

import numpy as np

from boards import Board
from ffp.camera import CameraSizes
from ffp.errors import FfpError
from ffp.sensor.report import FRAME_NUMBERS, Report, Status
from ffp.sensor.spec import SensorSpec, oriented
from ffp.video import Screen
from host.media.inputs import Source
from host.media.scene import camera_pictures
from host.sample import PHOTO
from host.sensor.reading import Reading, reading_of


class _VirtualSensor:
    def __init__(self, board: Board, scene: str | Path | None, settings: Mapping[str, Any], *, endless: bool) -> None:
        if "exposure" in settings:
            raise FfpError("a scene has been exposed already, so an exposure is only for a real sensor's build")
        self.board, self.spec = board, SensorSpec.chosen(**{"model": board.model, **settings})
        pictures = camera_pictures(Source.named(PHOTO if scene is None else scene), endless=endless)
        self.pictures = itertools.chain([next(pictures)], pictures)  # a bad file is refused before any long step

    def close(self) -> None:
        pass


class ModelSensor(_VirtualSensor):
    _report, _grey = Report(frame=0, status=Status.STARTING, size=(0, 0)), None  # the latest

    def __iter__(self) -> Iterator[Reading]:
        from sim.chips.camera import stored_frame

        sizes, shown = CameraSizes(**self.board.sizes.get("camera", {})), None
        for number, picture in enumerate(self.pictures, 1):
            if picture is not shown:
                shown, grey = picture, stored_frame(picture, sizes)
                self._report, self._grey = self.spec.report(grey, 0), oriented(grey, self.spec.settings)
            yield reading_of(self._report.describe(self.spec.names) | {"frame": number % FRAME_NUMBERS})

    def screen(self) -> np.ndarray:
        return Screen(socket=self.board.monitor).draw(self._report, self._grey, self.spec.names)


class SimulatedSensor(_VirtualSensor):
    def __init__(self, board: Board, scene: str | Path | None, settings: Mapping[str, Any], *, endless: bool) -> None:
        from hdl.design import design_for
        from sim.board.sensor_rig import SensorRig

        super().__init__(board, scene, settings, endless=endless)
        design = design_for(board, model=self.spec.model, detector=self.spec.detector)
        self.rig = SensorRig(design, self.spec, self.pictures)
        self._reported: float | None = None  # the board's time at the latest reading, unless that was a fault

    def __iter__(self) -> Iterator[Reading]:
        for heard in self.rig:
            self._reported = heard.readable
            yield reading_of(heard.report, heard.latency)

    def screen(self) -> np.ndarray:
        board = self.rig.board
        return board.screens(since=self._reported or board.seconds)[0]

    def close(self) -> None:
        self.rig.board.close()
