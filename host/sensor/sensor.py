"""The Python interface to a sensor."""

import itertools
from collections.abc import Iterator
from contextlib import AbstractContextManager
from pathlib import Path
from typing import Any

from boards import DEFAULT_BOARD
from ffp.errors import FfpError, require_range
from ffp.sensor.report import Status
from host.devices.board.files import load_board, with_sensor
from host.devices.board.transport import SerialTransport
from host.sensor.port import PortListener
from host.sensor.reading import Reading

MODEL, SIM = "model", "sim"


class Sensor(AbstractContextManager["Sensor"]):
    """Iterating gives a `Reading` for each of the sensor's reports, but for those that say it is starting.

    `device` is a serial port, "sim" for the sensor build of `board`, or "model". The last two look at `scene`, an image
    or a video, and take the `settings` of `ffp.sensor.spec.SensorSpec.chosen`. They give `frames` readings, for which
    the scene repeats, or else play it once. A port is only listened to, for `frames` readings or without end.
    """

    def __init__(
        self,
        device: str = MODEL,
        *,
        scene: str | Path | None = None,
        board: str | Path = DEFAULT_BOARD,
        frames: int | None = None,
        **settings: Any,
    ) -> None:
        if frames is not None:
            require_range("the number of frames", frames, 1, 1 << 62)
        chosen_board = load_board(board)
        if device in (MODEL, SIM):
            from host.sensor import virtual  # which loads the networks' libraries, as a port need not

            kind = virtual.SimulatedSensor if device == SIM else virtual.ModelSensor
            self.listener: Any = kind(with_sensor(chosen_board), scene, settings, endless=frames is not None)
        elif scene is not None:
            raise FfpError(f"a real sensor sees what is before it: only --device sim and model can be shown {scene}")
        elif settings:
            raise FfpError(
                f"`ffp sensor` only listens to a board, so it cannot set --{next(iter(settings)).replace('_', '-')}: "
                "give that to `python -m hdl.build --sensor`"
            )
        else:
            self.listener = PortListener(SerialTransport(device), device)
        heard = (reading for reading in self.listener if reading["status"] != Status.STARTING.word)
        self._readings = itertools.islice(heard, frames)

    def __iter__(self) -> Iterator[Reading]:
        return self._readings

    def close(self) -> None:
        self.listener.close()

    def __exit__(self, *_: object) -> None:
        self.close()
