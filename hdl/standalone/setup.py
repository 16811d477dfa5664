"""What the wrapper, the testbench and the page need to know of each kind of core."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from typing import ClassVar

import numpy as np
from amaranth.lib import wiring

from ffp import frame_store
from ffp.errors import FfpError, require_range
from ffp.records import Record
from ffp.scratch import ScratchSizes
from hdl.standalone.memories import FRAME, Area
from hdl.standalone.packets import Formatter

SLOT = 0
SCRATCH = ScratchSizes(rows=512)  # half of a board's, which also has whole frames to work on


class Setup(ABC):
    """A core fixed to one job, on frames of one size. It also works out, from the model, what the core must answer."""

    title: ClassVar[str]
    pixel_bits: ClassVar[int] = 8
    may_find_nothing: ClassVar[bool] = False
    may_fail: ClassVar[bool] = False  # the core has the output `failed`
    stretches_pictures: ClassVar[bool] = False  # a user's picture fills the frame, and does not keep its shape
    order_mask: ClassVar[int] = 0  # results that differ in these bits may come in either order

    beat: Record  # a result
    job: bytes
    scratch: ScratchSizes | None = None
    table: Sequence[int] = ()  # for the core's table port, after each reset
    notice = ""  # a licence that must go with the ROMs

    def __init__(self, frame: tuple[int, int], least: tuple[int, int] = (2, 2)) -> None:
        for name, side, low in zip(("width", "height"), frame, least, strict=True):
            require_range(f"the frame's {name}", side, low, frame_store.MAX_SIDE)
        self.width, self.height = frame
        if not frame_store.fits(*frame):
            raise FfpError(f"a frame has at most {frame_store.MAX_PIXELS:,} pixels, not {self.width}x{self.height}")

    @property
    def stored_shape(self) -> tuple[int, int]:
        """The columns and rows of the frame in memory."""
        return self.width, self.height

    @property
    def beat_names(self) -> list[str]:
        """What each beat of a result is, for a core whose results always come in one order."""
        return []

    def areas(self) -> list[list[Area]]:
        """What each of the core's memory ports reaches. If there is only one list, the ports share it."""
        columns, rows = self.stored_shape
        return [[Area(name=FRAME, depth=frame_store.row_words(columns) * rows)]]

    def pixels(self, picture: np.ndarray) -> list[int]:
        """The data of the packet that carries `picture`."""
        return self._checked(picture).ravel().tolist()

    def expected(self, picture: np.ndarray) -> list[int]:
        """The model's answer to `picture`, as the beats before the status."""
        return self._results(self._checked(picture))

    def _checked(self, picture: np.ndarray) -> np.ndarray:
        shape = (self.height, self.width) if self.pixel_bits == 8 else (self.height, self.width, 3)
        if picture.shape != shape or picture.dtype != np.uint8:
            raise FfpError(f"the core takes bytes of shape {shape}, not {picture.dtype} of shape {picture.shape}")
        return picture

    @abstractmethod
    def core(self) -> wiring.Component: ...

    @abstractmethod
    def formatter(self) -> Formatter: ...

    @abstractmethod
    def _results(self, picture: np.ndarray) -> list[int]: ...

    @abstractmethod
    def pictures(self) -> dict[str, np.ndarray]:
        """Three for the testbench: the most typical first, and the quickest last."""

    @abstractmethod
    def clocks(self) -> int:
        """An estimate for a photo, from its last pixel to its status."""

    @abstractmethod
    def describe(self) -> tuple[str, dict[str, str], str]:
        """For the page: what the results are, what each field of a beat means, and what the time depends on."""
