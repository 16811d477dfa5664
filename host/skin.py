"""The host's side of skin detection: thresholds from a face just found, and searching before anything is sent."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from ffp.crop import FRACTION_BITS, Box, Crop
from ffp.network import Network
from ffp.skin import HslThresholds, SizedSearch, SkinMap, SkinModel
from ffp.skin.models import real_hsl
from host.devices.device import Device, Frame, StageResult
from host.devices.model import ModelDevice

_CHEEKS = (0.25, 0.5, 0.75, 0.68)  # left, top, right and bottom in a face's box: under the eyes and above the mouth
_MOST_SAMPLES = 64  # along each side
_KEPT = (5, 95)  # percentiles; nostrils and highlights lie outside
_HUE_MARGIN, _SATURATION_MARGIN, _LIGHTNESS_MARGIN = 10, 0.1, 0.2  # the rest of the face is lit differently
_LEAST_SATURATION = 1 / 16  # below this, hue is noise


def thresholds_from_face(rgb: np.ndarray, box: Box) -> HslThresholds | None:
    """Thresholds about the colour of a face, under whatever light. None if it is grey, or outside the picture."""
    x, y, width, height = box
    left, top, right, bottom = np.maximum(np.rint(np.array([x, y] * 2) + np.multiply(_CHEEKS, [width, height] * 2)), 0)
    cheeks = rgb[int(top) : int(bottom), int(left) : int(right)]
    if not cheeks.size:
        return None
    stride = 1 + max(cheeks.shape[:2]) // _MOST_SAMPLES
    hue, saturation, lightness = real_hsl(cheeks[::stride, ::stride].reshape(-1, 3))
    if np.median(saturation) < _LEAST_SATURATION:
        return None
    centre = np.angle((saturation * np.exp(1j * np.radians(hue))).sum(), deg=True)

    def spread(values: np.ndarray, margin: float, lowest: float, highest: float) -> tuple[float, float]:
        low, high = np.clip(np.percentile(values, _KEPT) + np.array([-margin, margin]), lowest, highest)
        return float(low), float(high)

    return HslThresholds(
        hue=spread((hue - centre + 180) % 360 - 180 + centre, _HUE_MARGIN, -360, 360),
        saturation=spread(saturation, _SATURATION_MARGIN, _LEAST_SATURATION, 1),
        lightness=spread(lightness, _LIGHTNESS_MARGIN, 0, 1),
    )


class HostFirst:
    """A device for a slow link: the host searches for skin, and only the regions in use are sent.

    Every result equals that of `device` itself. The Gabor stage never sends more than its crop.
    """

    def __init__(self, device: Device) -> None:
        self._device = device

    def find_skin(self, frame: Frame, search: SizedSearch, model: SkinModel) -> StageResult[SkinMap]:
        return ModelDevice().find_skin(frame, search, model)

    def classify(self, frame: Frame, network: Network, crops: Sequence[Crop]) -> StageResult:
        part, moved = cut_out(frame, crops)
        return self._device.classify(part, network, moved)

    def __getattr__(self, stage: str) -> Any:
        return getattr(self._device, stage)


def cut_out(frame: Frame, crops: Sequence[Crop]) -> tuple[Frame, list[Crop]]:
    """The smallest box of `frame` that gives the same samples, and the crops as they lie in it."""
    corners = [
        np.array(crop.origin) + column * np.array(crop.across) + row * np.array(crop.down) >> FRACTION_BITS
        for crop in crops
        for column in (0, crop.width * crop.taps - 1)
        for row in (0, crop.height * crop.taps - 1)
    ]
    places = np.clip(corners or [(0, 0)], 0, np.array(frame.grey.shape[::-1]) - 1)
    (left, top), (right, bottom) = places.min(axis=0).tolist(), places.max(axis=0).tolist()
    moved = [
        replace(crop, origin=(crop.origin[0] - (left << FRACTION_BITS), crop.origin[1] - (top << FRACTION_BITS)))
        for crop in crops
    ]
    return Frame(frame.grey[top : bottom + 1, left : right + 1].copy()), moved
