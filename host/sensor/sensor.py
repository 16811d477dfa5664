"""The Python interface to a sensor."""

import itertools
from collections.abc import Iterator
from contextlib import AbstractContextManager
from pathlib import Path
from typing import Any

import numpy as np

from boards import DEFAULT_BOARD
from ffp.errors import FfpError, require_range
from ffp.sensor.report import Status
from host.devices.board.files import load_board, with_sensor, with_video
from host.devices.board.transport import SerialTransport
from host.sensor.port import PortListener
from host.sensor.reading import Reading

MODEL, SIM = "model", "sim"


class Sensor(AbstractContextManager["Sensor"]):
    """Iterating gives a `Reading` for each of the sensor's reports. If the first says "starting", it is left out.

    `device` is a serial port, "sim" for the sensor build of `board`, or "model". The last two look at `scene`, an image
    or a video, and their `settings` are the options of `ffp sensor`. They give `frames` readings, for which the scene
    repeats, or else play it once. A port is only listened to, for `frames` readings or without end.
    With `video`, the build has a monitor, whose picture `screen` gives.
    """

    def __init__(
        self,
        device: str = MODEL,
        *,
        scene: str | Path | None = None,
        board: str | Path = DEFAULT_BOARD,
        frames: int | None = None,
        video: bool = False,
        **settings: Any,
    ) -> None:
        if frames is not None:
            require_range("the number of frames", frames, 1, 1 << 62)
        chosen_board, self._has_video = load_board(board), video
        if device in (MODEL, SIM):
            from host.sensor import virtual  # slow to load, and a port does not need it

            kind = virtual.SimulatedSensor if device == SIM else virtual.ModelSensor
            build = with_video if video else with_sensor
            self.listener: Any = kind(build(chosen_board), scene, settings, endless=frames is not None)
        elif scene is not None:
            raise FfpError(f"a real sensor sees what is before it: only --device sim and model can be shown {scene}")
        elif video:
            raise FfpError("a real sensor sends no picture but to its monitor: --screen needs --device sim or model")
        elif settings:
            raise FfpError(
                f"`ffp sensor` only listens to a board, so it cannot set --{next(iter(settings)).replace('_', '-')}: "
                "give that to `python -m hdl.build --sensor`"
            )
        else:
            self.listener = PortListener(SerialTransport(device), device)
        heard = (it for number, it in enumerate(self.listener) if number or it["status"] != Status.STARTING.word)
        self._readings = itertools.islice(heard, frames)

    def __iter__(self) -> Iterator[Reading]:
        return self._readings

    def screen(self) -> np.ndarray:
        """The RGB pixels that the monitor shows for the latest reading."""
        if not self._has_video:
            raise FfpError("this sensor has no monitor: open it with video=True")
        return self.listener.screen()

    def close(self) -> None:
        self.listener.close()

    def __exit__(self, *_: object) -> None:
        self.close()
