"""Sensors with no board: the Python model, and the simulated gateware. Both look through the same model of a camera."""

import copy
import itertools
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any

from boards import Board
from ffp.camera import CameraSizes
from ffp.sensor.report import FRAME_NUMBERS
from ffp.sensor.spec import SensorSpec
from host.media.inputs import Source
from host.media.scene import camera_pictures
from host.sample import PHOTO
from host.sensor.reading import Reading, reading_of


class _VirtualSensor:
    def __init__(self, board: Board, scene: str | Path | None, settings: Mapping[str, Any], *, endless: bool) -> None:
        self.board, self.spec = board, SensorSpec.chosen(**{"model": board.model, **settings})
        pictures = camera_pictures(Source.named(PHOTO if scene is None else scene), endless=endless)
        self.pictures = itertools.chain([next(pictures)], pictures)  # a bad file is refused before any long step

    def close(self) -> None:
        pass


class ModelSensor(_VirtualSensor):
    def __iter__(self) -> Iterator[Reading]:
        from sim.chips.camera import stored_frame

        sizes, shown = CameraSizes(**self.board.sizes.get("camera", {})), None
        for number, picture in enumerate(self.pictures, 1):
            if picture is not shown:
                shown, report = picture, self.spec.report(stored_frame(picture, sizes), 0).describe(self.spec.names)
            yield reading_of(copy.deepcopy(report) | {"frame": number % FRAME_NUMBERS})


class SimulatedSensor(_VirtualSensor):
    def __init__(self, board: Board, scene: str | Path | None, settings: Mapping[str, Any], *, endless: bool) -> None:
        from hdl.design import design_for
        from sim.board.sensor_rig import SensorRig

        super().__init__(board, scene, settings, endless=endless)
        self.rig = SensorRig(design_for(board, model=self.spec.model), self.spec, self.pictures)

    def __iter__(self) -> Iterator[Reading]:
        return (reading_of(heard.report, heard.latency) for heard in self.rig)

    def close(self) -> None:
        self.rig.board.close()
