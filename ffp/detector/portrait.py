"""The upright crop of a detected face, from which its expression is read."""

from ffp.crop import Crop, Preprocessing
from ffp.detector.detector import Detection
from ffp.detector.square import SUBPIXEL_BITS, Framing

# Networks are trained on faces as a Haar cascade frames them: a square with the centre of ours, and a shorter side.
PORTRAIT_SHARE = 0.9

_PIXELS_FOR_FOUR_TAPS = 4  # of the face, for each of the crop's: two taps would then skip over pixels and alias


def portrait_framing(preprocessing: Preprocessing, width: int, height: int, taps: int) -> Framing:
    corner = (1 - PORTRAIT_SHARE) / 2
    region = preprocessing.region_of((corner, corner, PORTRAIT_SHARE, PORTRAIT_SHARE))
    return Framing.of_region(region, width, height, taps)


def four_taps_from(height: int) -> int:
    """The least height of a face's box, in sixteenths of a pixel, at which a crop of `height` takes four taps."""
    return _PIXELS_FOR_FOUR_TAPS * height + 1 << SUBPIXEL_BITS


def portrait_crop(face: Detection, preprocessing: Preprocessing, width: int, height: int) -> Crop:
    taps = 4 if face.size[1] >= four_taps_from(height) else 2
    return portrait_framing(preprocessing, width, height, taps).crop(face.square)
