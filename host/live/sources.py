"""Cameras and videos, as frames with their times."""

import itertools
import re
import threading
import time
from collections import deque
from collections.abc import Generator
from concurrent.futures import Future
from contextlib import closing
from dataclasses import dataclass

import cv2
import numpy as np

from ffp.errors import FfpError
from host.media.addresses import is_address
from host.media.inputs import Source

_STOP_SECONDS = 2


@dataclass(frozen=True)
class Shot:
    number: int  # counts every frame of the source, so a gap means dropped frames
    seconds: float
    pixels: np.ndarray  # RGB


def reduced(pixels: np.ndarray, width: int | None) -> np.ndarray:
    rows, columns = pixels.shape[:2]
    if width is None or columns <= width:
        return pixels
    return cv2.resize(pixels, (width, max(1, round(rows * width / columns))), interpolation=cv2.INTER_AREA)


Shots = Generator[Shot, None, None]


def open_source(name: str, *, watched: bool) -> Shots:
    """A camera by its number or device, or a video. A video that is `watched` plays over and over, as a camera."""
    if camera := re.fullmatch(r"(?:/dev/video)?([0-9]{1,3})", name):
        return newest(camera_shots(int(camera[1])))
    if watched and is_address(name):
        return newest(_played(name, repeat=False))
    return newest(_played(name)) if watched else video_shots(name)


def camera_shots(index: int) -> Shots:
    capture = cv2.VideoCapture(index)
    try:
        if not capture.isOpened():
            raise FfpError(
                f"cannot open camera {index}: check that it is plugged in, that no other program has it, "
                "and that this one may use it. Cameras count from 0"
            )
        start = time.monotonic()
        for number in itertools.count():
            if (pixels := capture.read()[1]) is None:
                raise FfpError(f"camera {index} gives no picture: is it unplugged, or used by another program?")
            yield Shot(number, time.monotonic() - start, cv2.cvtColor(pixels, cv2.COLOR_BGR2RGB))
    finally:
        capture.release()


def video_shots(path: str, repeat: bool = False) -> Shots:
    number, seconds = 0, 0.0
    while repeat or not number:
        began = seconds
        for pixels, showing in Source.named(path).frames():
            yield Shot(number, began + showing.start, pixels)
            number, seconds = number + 1, began + showing.start + showing.duration


def _played(path: str, repeat: bool = True) -> Shots:
    start = time.monotonic()
    with closing(video_shots(path, repeat)) as shots:
        for shot in shots:
            time.sleep(max(0, start + shot.seconds - time.monotonic()))
            yield shot


def newest(shots: Shots) -> Shots:
    """Reads on while the caller works, and gives it only the latest frame, so that results never fall behind."""
    changed, stop = threading.Event(), threading.Event()
    waiting: deque[Shot] = deque(maxlen=1)
    ended: Future[None] = Future()

    def read() -> None:
        try:
            with closing(shots):
                for shot in itertools.takewhile(lambda _: not stop.is_set(), shots):
                    waiting.append(shot)
                    changed.set()
            ended.set_result(None)
        except Exception as error:
            ended.set_exception(error)
        changed.set()

    reader = threading.Thread(target=read, daemon=True)
    reader.start()
    try:
        while not ended.done() or waiting:
            changed.wait(0.5)  # on Windows, a wait with no limit would not see Ctrl-C
            changed.clear()
            if waiting:
                yield waiting.pop()
        ended.result()
    finally:
        stop.set()
        reader.join(_STOP_SECONDS)
