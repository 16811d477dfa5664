"""What a detector hands on to the rest of the pipeline."""

from dataclasses import dataclass
from typing import Protocol

from ffp.crop import Box, Crop, Preprocessing
from ffp.heads import EYES
from ffp.network import Network
from host.devices.device import Device, Frame
from host.pipelines.cutouts import stored_crop
from host.pipelines.eyes.geometry import Eyes, View, square_like
from host.pipelines.grouping import PixelBox
from host.results import Analysis


@dataclass(frozen=True, kw_only=True)
class Found:
    """A face whose expression is yet to be read. What the detector cannot tell is None."""

    box: PixelBox
    square: Box | None = None  # framed as a Haar cascade frames a face, if `box` is not; networks are trained on that
    roll: float = 0.0  # of `square`, in radians
    any_shape: bool = False  # the box is a user's, or from a detector that learned from boxes alone
    whole: bool = False  # the box is a ready crop, of which the network takes all
    confidence: float | None = None
    facing: bool | None = None
    eyes: Eyes | None = None
    has_eyes: bool = True  # False for what is no face, where a search would still find the likeliest pair

    def square_for(self, network: Network) -> Box:
        """A box of any shape may hold a face, or anything else. A network that finds eyes is one for faces."""
        square = self.square or self.box
        return square_like(square) if self.any_shape and EYES in network.heads else square

    def frontal(self, eyes: Eyes | None) -> Eyes | None:
        """As far apart as they would be from the front. Those of a turned head would make it seem farther away."""
        if not (eyes and self.facing is False):
            return eyes
        typical = Eyes.typical_of(self.square or self.box, self.roll)
        shift = eyes.at(0) - typical.at(0)
        return Eyes(typical.left + shift, typical.right + shift)

    def view(self, network: Network) -> View:
        """What `network` sees of the picture."""
        height, width, _ = network.input_shape
        square = self.square_for(network)
        region = square if self.whole else (network.preprocessing or Preprocessing()).region_of(square)
        return View(square, width, height, self.roll).part(region)

    def cut(self, picture: Frame, network: Network) -> tuple[Frame, Crop]:
        """A frame that fits the frame store, and the crop of it that `network` takes."""
        view = self.view(network)
        return stored_crop(picture, view.box, view.width, view.height)


class Finder(Protocol):
    def find(self, device: Device, frame: Frame, analysis: Analysis) -> list[Found]:
        """The faces, largest first."""

    def judge(self, device: Device, frame: Frame, analysis: Analysis) -> Found:
        """The whole picture, taken as one cropped face."""
