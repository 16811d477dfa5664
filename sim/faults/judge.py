"""Watches a simulated sensor's pins, and raises an error at the first wrong face or hang."""

import itertools
from collections import deque
from collections.abc import Callable, Iterable
from dataclasses import dataclass

import numpy as np

from ffp.camera import halve
from ffp.sensor.image import flash_image
from ffp.sensor.line import parse_line
from ffp.sensor.report import Description, FaceDescription, Status
from ffp.sensor.spec import SensorSpec
from hdl.design import Design
from sim.board.sensor_board import SensorBoard
from sim.chips.camera import HREF, CameraChip, stored_frame

MOST_FACES = 3  # in a picture
_PICTURES = 16
_RECENT_FRAMES = 6  # that a report may be of by the time it is judged: a slow read takes several
_STEP_SECONDS = 0.0005
_HANG_SECONDS = 1.5


@dataclass
class ShownFrame:
    number: int
    faces: list[FaceDescription] | None  # the only ones that it may give; None if it must give no result
    reported: bool = False


class Judge:
    """Shows the camera pictures in turn that each have other faces, so that a result says which frame it is of.

    A report must have either a status that is not OK and no faces, or exactly the model's faces for one of the latest
    frames. Each line that is OK must be of a later frame than the last, and have a higher number. The camera
    has `leading_lines` before each picture, which set the length of its frames.
    """

    def __init__(self, design: Design, sensor: SensorSpec, pictures: Iterable[np.ndarray], leading_lines: int) -> None:
        assert design.spec.camera
        self.sensor, self.sizes, self._leading_lines = sensor, design.spec.camera, leading_lines
        self.results = 0  # that were compared with the model's
        self.statuses: list[str] = []  # of every line
        self._recent: deque[ShownFrame] = deque(maxlen=_RECENT_FRAMES)
        self._reported = self._number = -1  # of the last line that was OK: the camera's frame, and the sensor's count
        self._spoil: Callable[[np.ndarray], np.ndarray] | None = None
        self._data_counts = False
        self._scene = (self._show(*each) for each in itertools.cycle(self._distinct(pictures)))
        self.board = SensorBoard(design, flash_image(sensor, design.spec), self._new_camera())
        self.board.spoil = self._begin_frame

    def _new_camera(self) -> CameraChip:
        camera = CameraChip(self._scene, self.sizes)
        camera.leading_lines = self._leading_lines
        return camera

    def plug_in_camera(self) -> None:
        """With its registers as at power-up."""
        self.board.camera = self._new_camera()
        self.board.reset_camera()

    def _faces(self, grey: np.ndarray) -> list[FaceDescription]:
        return [face.describe(self.sensor.names) for face in self.sensor.faces(grey)]

    def _distinct(self, pictures: Iterable[np.ndarray]) -> list[tuple[np.ndarray, list[FaceDescription]]]:
        chosen: list[tuple[np.ndarray, list[FaceDescription]]] = []
        for picture in itertools.islice(pictures, 100 * _PICTURES):
            faces = self._faces(stored_frame(picture, self.sizes))
            if 0 < len(faces) <= MOST_FACES and all(faces != others for _, others in chosen):
                chosen.append((picture, faces))
            if len(chosen) == _PICTURES:
                return chosen
        raise ValueError(f"only {len(chosen)} of the pictures have faces of their own, and {_PICTURES} must")

    def _show(self, picture: np.ndarray, faces: list[FaceDescription]) -> np.ndarray:
        assert self.board.camera
        number = self._recent[-1].number + 1 if self._recent else 0
        self._recent.append(ShownFrame(number, faces if self.board.camera.sends_luma_first else None))
        return picture

    def _begin_frame(self, pins: np.ndarray) -> np.ndarray:
        spoil, self._spoil = self._spoil, None
        pins = spoil(pins) if spoil else pins
        if spoil and self._data_counts:
            luma = pins[pins & HREF > 0][::2].astype(np.uint8)
            self._recent[-1].faces = self._faces(halve(luma.reshape(2 * self.sizes.height, -1)))
        return pins

    def spoil_next_frame(self, spoil: Callable[[np.ndarray], np.ndarray], *, data_counts: bool = False) -> ShownFrame:
        """Gives that frame once it has begun. With `data_counts`, its result must be that of the spoilt pixels."""
        self._spoil, self._data_counts = spoil, data_counts
        self.run_until(lambda: not self._spoil, "the camera's next frame")
        return self._recent[-1]

    def press_reset(self) -> None:
        """The camera starts afresh too."""
        self.run(0)
        self.board.camera = None
        self.board.reset()
        self.plug_in_camera()
        self._number = -1

    def run(self, seconds: float) -> None:
        """Lets time pass, and judges the lines."""
        end = self.board.seconds + seconds
        while True:
            while line := self.board.next_line():
                self._judge_line(parse_line(line))
            if end - self.board.seconds < 1 / self.board.spec.clock_hz:
                return
            self.board.run(min(end - self.board.seconds, _STEP_SECONDS))

    def run_until(self, happened: Callable[[], object], what: str) -> None:
        deadline = self.board.seconds + _HANG_SECONDS
        while not happened():
            if self.board.seconds > deadline:
                raise AssertionError(f"a hang: {what} did not come in {_HANG_SECONDS} s, after {self.statuses[-3:]}")
            self.run(_STEP_SECONDS)

    def await_result(self) -> None:
        """Of a frame that has not begun yet."""
        latest = self._recent[-1].number if self._recent else -1
        self.run_until(lambda: self._reported > latest, "a new result")

    def await_status(self, *statuses: Status) -> None:
        """In a line that has not come yet. The pin for a face must then be low."""
        words, earlier = {status.word for status in statuses}, len(self.statuses)
        self.run_until(lambda: words & set(self.statuses[earlier:]), " or ".join(sorted(words)))
        if self.board.pin("face") or "face" in self.board.leds:
            raise AssertionError(f"a face is shown with the status {self.statuses[-1]}")

    def judge(self, report: Description) -> ShownFrame | None:
        """Gives the frame of a report that is OK."""
        if report["status"] != Status.OK.word:
            if report["faces"]:
                raise AssertionError(f"faces came with a fault: {report}")
            return None
        self.results += 1
        for frame in reversed(self._recent):
            if frame.faces == report["faces"]:
                return frame
        raise AssertionError(
            f"a wrong face: {report} is not the model's for any of the frames up to {self._recent[-1]}"
        )

    def _judge_line(self, report: Description) -> None:
        self.statuses.append(report["status"])
        if frame := self.judge(report):
            if frame.number <= self._reported or report["frame"] <= self._number:
                raise AssertionError(f"old faces came as new: {report}, after the number {self._number}")
            self._reported, self._number, frame.reported = frame.number, report["frame"], True
