"""What a simulated camera sees."""

import itertools
from collections.abc import Iterator

import numpy as np

from ffp import ov7670
from ffp.errors import FfpError
from host.media.inputs import Source


def camera_pictures(source: Source, *, endless: bool) -> Iterator[np.ndarray]:
    """What is on show in the middle of each of the camera's frames. Played once, an image lasts one frame."""
    if not source.may_move:
        yield from itertools.repeat(source.read_image(), *([] if endless else [1]))
        return
    while True:
        shown = 0
        for pixels, showing in source.frames():
            while not shown or (shown + 0.5) * ov7670.FRAME_SECONDS < showing.start + showing.duration:
                shown += 1
                yield pixels
        if not shown:
            raise FfpError(f"{source.name}: the video has no frame")
        if not endless:
            return
