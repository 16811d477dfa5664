"""The camera's part of `ffp selftest`. Each check gives what it found, or raises an error that says what to do."""

import numpy as np

from ffp import frame_store, ov7670, wire
from ffp.errors import FfpError
from host.camera.control import Control
from host.devices.board.link import Link

_SLOT = 0
_BARS = 8
_BAR_ROWS = 5  # spread over the frame
_RATE_TOLERANCE = 0.05  # an unusual --clock leaves the PLL up to 4% short
_BAR_SPREAD, _LEAST_CONTRAST = 12, 128


class CameraChecks:
    """To be run in this order."""

    def __init__(self, link: Link) -> None:
        self._link = link

    def identity(self) -> str:
        info = self._link.connect().info
        self._clock_hz, self._control = info.clock_hz, Control(self._link, info)
        self._control.identify()
        return f"an OV7670, with the id {ov7670.PRODUCT_ID.hex()}"

    def timing(self) -> str:
        self._control.configure(ov7670.Settings(colour_bars=True))
        report, sizes = self._control.settle(_SLOT), self._control.sizes
        if not report["whole"]:
            raise FfpError(self._control.fault_in(report))
        rate = self._clock_hz / report["clocks"]
        pixel_hz = rate * ov7670.frame_clocks(2 * sizes.width, 2 * sizes.height)
        found = f"a pixel clock of {pixel_hz / 1e6:.1f} MHz; {report['lines']} lines, {rate:.1f} frames a second"
        if abs(pixel_hz / ov7670.CLOCK_HZ - 1) > _RATE_TOLERANCE:
            raise FfpError(f"{found}, where {ov7670.CLOCK_HZ / 1e6:g} MHz is due: check XCLK, and shorten its wire")
        return found

    def bars(self) -> str:
        """From white through yellow, cyan, green, magenta, red and blue to black, each is darker than the last."""
        sizes = self._control.sizes
        words, rows = frame_store.row_words(sizes.width), np.linspace(0, sizes.height, _BAR_ROWS + 2)[1:-1].astype(int)
        starts = (frame_store.slot_address(_SLOT) + words * rows).tolist()
        answers = self._link.execute([read for start in starts for read in wire.read_memory(start, words)])
        pixels = np.frombuffer(b"".join(answer.payload for answer in answers), np.uint8).reshape(len(rows), -1)
        # Only each bar's middle: where the bars begin depends on the camera's window.
        middles = [bar[:, bar.shape[1] // 3 : -bar.shape[1] // 3] for bar in np.array_split(pixels, _BARS, axis=1)]
        levels = [int(np.median(middle)) for middle in middles]
        found = f"the bars' brightness is {', '.join(map(str, levels))}"
        if max(np.ptp(middle) for middle in middles) > _BAR_SPREAD:
            raise FfpError(f"{found}, but uneven: check D0 to D7 for a loose wire, and shorten them")
        contrast = levels[-1] - levels[0]  # white may be at either side
        if (np.diff(levels) * contrast <= 0).any() or abs(contrast) < _LEAST_CONTRAST:
            raise FfpError(f"{found}, and should fall from white to black: check D0 to D7, and their order")
        return found
