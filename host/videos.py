"""Video files to upright RGB frames."""

from collections.abc import Iterator
from pathlib import Path

import cv2
import numpy as np

from ffp.errors import FfpError
from host.images import require_size

VIDEO_SUFFIXES = frozenset({".mp4", ".m4v", ".mov", ".mkv", ".webm", ".avi", ".mpg", ".mpeg", ".wmv", ".ogv", ".3gp"})

# Some containers state only a duration, which a longer sound track stretches a little.
_SHORTEST_WHOLE_SHARE = 0.9


def read_video(path: str | Path) -> Iterator[np.ndarray]:
    """The frames, one at a time. A video that ends early raises an error after its last good frame."""
    try:
        # FFmpeg gets the open file, since it would take some names for patterns or addresses.
        with Path(path).open("rb") as file:
            capture = cv2.VideoCapture(file, cv2.CAP_FFMPEG, [])  # type: ignore[call-overload]
            try:
                yield from _frames(capture)
            finally:
                capture.release()
    except OSError as error:
        raise FfpError(f"{path}: {error.strerror}") from None
    except FfpError as error:
        raise FfpError(f"{path}: {error}") from None


def _frames(capture: cv2.VideoCapture) -> Iterator[np.ndarray]:
    if not capture.isOpened():
        raise FfpError("not a video, or a truncated or damaged one")
    require_size(int(capture.get(cv2.CAP_PROP_FRAME_WIDTH)), int(capture.get(cv2.CAP_PROP_FRAME_HEIGHT)))
    capture.set(cv2.CAP_PROP_ORIENTATION_AUTO, 1)
    stated, rate = capture.get(cv2.CAP_PROP_FRAME_COUNT), capture.get(cv2.CAP_PROP_FPS)
    count, seconds = 0, 0.0
    while (frame := capture.read()[1]) is not None:
        count, seconds = count + 1, max(seconds, capture.get(cv2.CAP_PROP_POS_MSEC) / 1000)
        yield cv2.cvtColor(frame, cv2.COLOR_BGR2RGB)
    if not count:
        raise FfpError("no frame of the video can be decoded")
    # Time counts as well as frames, since a variable frame rate leaves gaps.
    if max(count, seconds * rate + 1) < _SHORTEST_WHOLE_SHARE * stated:
        raise FfpError(f"the video is truncated or damaged: it ends after {count} of about {stated:.0f} frames")
