"""Which frames a device crops faces from. The rule ignores the device, so that every device sees the same pixels."""

import math

import cv2
import numpy as np

from ffp import frame_store
from ffp.crop import Box, Crop
from host.devices.device import Frame

_OVERSAMPLING = 2  # a reduced cut-out keeps at least this many pixels across each of the crop's
_MAX_SIDE = math.isqrt(frame_store.MAX_PIXELS)


def stored_crop(frame: Frame, region: Box, width: int, height: int) -> tuple[Frame, Crop]:
    """A frame that fits the frame store, which is `frame` itself if it can be, and the crop of `region` in it."""
    if not frame_store.fits(*frame.size):
        pixels, region = _cut_out(frame.grey, region, width, height)
        frame = Frame(pixels)
    return frame, Crop.of_box(region, width, height)


def _cut_out(grey: np.ndarray, region: Box, width: int, height: int) -> tuple[np.ndarray, Box]:
    """The pixels under `region`, reduced by area averaging if they are many, and where the region lies in them."""
    x, y, region_width, region_height = region
    columns, new_width = _span(x, region_width, grey.shape[1], width)
    rows, new_height = _span(y, region_height, grey.shape[0], height)
    part = grey[rows, columns]
    across, down = new_width / part.shape[1], new_height / part.shape[0]
    inside = ((x - columns.start) * across, (y - rows.start) * down, region_width * across, region_height * down)
    return cv2.resize(part, (new_width, new_height), interpolation=cv2.INTER_AREA), inside


def _span(start: float, length: float, image_side: int, crop_side: int) -> tuple[slice, int]:
    """The image's pixels along one axis of a region, and how many they become."""
    first = min(max(math.floor(start), 0), image_side - 1)
    end = min(max(math.ceil(start + length), first + 1), image_side)
    scale = min(1, _OVERSAMPLING * crop_side / length)
    return slice(first, end), min(math.ceil((end - first) * scale), _MAX_SIDE)
