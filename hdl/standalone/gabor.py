"""The Gabor core on its own."""

from dataclasses import replace

import numpy as np

from ffp import gabor
from ffp.gabor import GaborBank, GaborSizes
from ffp.records import Record
from hdl.gabor import GaborCore
from hdl.gabor.ports import DISTANCES
from hdl.standalone.packets import Gatherer
from hdl.standalone.pictures import grey_portrait, noise
from hdl.standalone.setup import SLOT, Setup


class GaborSetup(Setup):
    """A beat of four responses for each window, in raster order. The line buffers grow to the frame's width."""

    title = "Gabor filter bank"
    beat = Record(**dict.fromkeys(gabor.ORIENTATIONS, -8))

    def __init__(
        self, *, frame: tuple[int, int] = (64, 64), bank: GaborBank | None = None, sizes: GaborSizes | None = None
    ) -> None:
        super().__init__(frame, (gabor.SIZE, gabor.SIZE))
        self.bank, sizes = bank or GaborBank(), sizes or GaborSizes()
        self.sizes = replace(sizes, columns=max(sizes.columns, 1 << (self.width - 1).bit_length()))
        (self.job,) = gabor.strip_jobs(self.bank, np.empty((self.height, self.width), np.uint8), SLOT, self.sizes)

    def core(self) -> GaborCore:
        return GaborCore(self.sizes)

    def formatter(self) -> Gatherer:
        return Gatherer(self.beat.size)

    def _results(self, picture: np.ndarray) -> list[int]:
        return self.bank.apply(picture).view("<u4").ravel().tolist()

    def pictures(self) -> dict[str, np.ndarray]:
        y, x = np.indices((self.height, self.width))
        return {
            "portrait": grey_portrait(self.width, self.height, min(self.width, self.height)),
            "stripes": (np.where(x < self.width // 2, x + y, y) // 5 % 2 * 255).astype(np.uint8),
            "noise": noise(self.height, self.width),
        }

    def clocks(self) -> int:
        """Beside its work, the core idles a beat for each window, and two for each word of the first rows."""
        filling = gabor.SIZE - 1
        work = (self.width + 1) * (filling + len(gabor.FACTORS) * (self.height - filling))
        return len(DISTANCES) * (work + (self.width - filling) * (self.height - filling) + self.width * filling)

    def describe(self) -> tuple[str, dict[str, str], str]:
        bank, lost = self.bank, gabor.SIZE - 1
        return (
            f"A beat for each {gabor.SIZE}x{gabor.SIZE} window inside the frame, in raster order: {self.height - lost} "
            f"rows of {self.width - lost}. Beat (x, y) is centred on pixel (x + {gabor.RADIUS}, y + {gabor.RADIUS}). "
            f"The filters have a wavelength of {bank.wavelength:g} pixels, a sigma of {bank.sigma:g} and a gain of "
            f"{bank.gain:g}.",
            {name: f"The response to {name} stripes" for name in gabor.ORIENTATIONS},
            "The time does not depend on the picture.",
        )
