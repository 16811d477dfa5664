"""The OV7670: its timing, and the register values that make it give VGA with the luma first."""

from dataclasses import dataclass
from enum import IntEnum

from ffp.errors import FfpError

CLOCK_HZ = 24_000_000  # XCLK, and with these settings PCLK
WRITE_ADDRESS, READ_ADDRESS = 0x42, 0x43
PRODUCT_ID = bytes([0x76, 0x73])
RESET_SECONDS = 0.005
SETTLING_FRAMES = 10  # after a change of registers

# A line is two bytes a pixel and its blanking. A frame is VSYNC, blank lines, the picture, and blank lines again.
LINE_BLANKING, SYNC_LINES, LEADING_LINES, TRAILING_LINES = 288, 3, 17, 10


def frame_clocks(width: int, height: int) -> int:
    return (2 * width + LINE_BLANKING) * (SYNC_LINES + LEADING_LINES + height + TRAILING_LINES)


LINE_SECONDS = (2 * 640 + LINE_BLANKING) / CLOCK_HZ
FRAME_SECONDS = frame_clocks(640, 480) / CLOCK_HZ
_LONGEST_EXPOSURE = round(FRAME_SECONDS / LINE_SECONDS) - 2  # lines; a longer one would stretch the frame


class Register(IntEnum):
    """Under the data sheet's names."""

    VREF = 0x03
    COM1 = 0x04
    AECHH = 0x07
    PID = 0x0A
    VER = 0x0B
    COM4 = 0x0D
    AECH = 0x10
    CLKRC = 0x11
    COM7 = 0x12
    COM8 = 0x13
    COM9 = 0x14
    HSTART = 0x17
    HSTOP = 0x18
    VSTART = 0x19
    VSTOP = 0x1A
    MVFP = 0x1E
    AEW = 0x24
    AEB = 0x25
    VPT = 0x26
    HREF = 0x32
    TSLB = 0x3A
    COM11 = 0x3B
    COM13 = 0x3D
    COM15 = 0x40
    DBLV = 0x6B
    SCALING_YSC = 0x71
    SLOP = 0x7A
    GAM1 = 0x7B  # and so on up to GAM15
    BD50ST = 0x9D
    BD60ST = 0x9E
    HAECC1 = 0x9F
    HAECC2 = 0xA0
    BD50MAX = 0xA5
    HAECC3 = 0xA6
    HAECC4 = 0xA7
    HAECC5 = 0xA8
    HAECC6 = 0xA9
    HAECC7 = 0xAA
    BD60MAX = 0xAB


SOFT_RESET = 0x80  # COM7
DIRECT_CLOCK = 0x40  # CLKRC; without it even a divider of 1 may halve the clock
CHROMA_FIRST = 0x08  # TSLB, and set by a reset
MIRROR, FLIP = 0x20, 0x10  # MVFP
AUTO_EXPOSURE = 0x01  # COM8
COLOUR_BARS = 0x80  # SCALING_YSC

# The bits that decide what a frame's bytes mean, which the sensor reads back. Reserved bits may not read as written.
CHECKED_BITS: dict[int, int] = {
    Register.CLKRC: DIRECT_CLOCK,
    Register.COM7: 0x3F,  # the size and the format
    Register.COM8: AUTO_EXPOSURE,
    Register.MVFP: MIRROR | FLIP,
    Register.SCALING_YSC: COLOUR_BARS,
    Register.TSLB: CHROMA_FIRST | 0x04,  # as set up, one is low and one high, so a stuck bus shows too
}

_FORMAT: dict[int, int] = {
    Register.DBLV: 0x0A,  # no PLL
    Register.CLKRC: DIRECT_CLOCK,
    Register.TSLB: 0x04,  # with COM13: Y U Y V
    Register.COM13: 0xC0,  # also turns the gamma curve on
    Register.COM7: 0x00,  # VGA, YUV
    Register.COM15: 0xC0,  # from 0 to 255
    # The maker's window: columns 158 to 14 of the next line's count, rows 10 to 490.
    Register.HSTART: 0x13,
    Register.HSTOP: 0x01,
    Register.HREF: 0xB6,
    Register.VSTART: 0x02,
    Register.VSTOP: 0x7A,
    Register.VREF: 0x0A,
}

# The maker's gamma curve: the output at 15 fixed inputs, from 4 to 208. The reset's own curve is nearly straight, and
# would leave faces much darker than in the photos that the models learn from.
_GAMMA_POINTS = (16, 30, 53, 90, 105, 118, 128, 136, 143, 150, 163, 175, 196, 215, 232)
_GAMMA: dict[int, int] = {
    Register.SLOP: (256 - _GAMMA_POINTS[-1]) * 4 // 3,  # of the last segment, so that it ends at white
    **dict(enumerate(_GAMMA_POINTS, Register.GAM1)),
}

# What the automatic exposure and gain aim for, as the maker sets it.
_EXPOSURE_TARGETS: dict[int, int] = {
    # The mean brightness: its upper and lower limits, and those outside which the steps are large.
    Register.AEW: 0x95,
    Register.AEB: 0x33,
    Register.VPT: 0xE3,
    # The histogram: two levels of brightness, and limits on the shares of pixels beyond them.
    Register.HAECC1: 0x78,
    Register.HAECC2: 0x68,
    Register.HAECC3: 0xD8,
    Register.HAECC4: 0xD8,
    Register.HAECC5: 0xF0,
    Register.HAECC6: 0x90,
    Register.HAECC7: 0x94,  # go by the histogram
    Register.COM4: 0x40,  # a reserved bit; measure the whole frame
    0xA1: 0x03,  # reserved
}

# Analogue trims and black level, which the data sheet mostly marks as reserved. Linux and Adafruit write the same.
_TRIMS = dict(
    zip(
        bytes.fromhex("0e 0f 16 21 22 29 33 35 37 38 39 3c 4d 4e 8d b0 b1 b2 b3 b8"),
        bytes.fromhex("61 4b 02 02 91 07 0b 0b 1d 71 2a 78 40 20 4f 84 0c 0e 82 0a"),
        strict=True,
    )
)


def _flicker_steps() -> dict[int, int]:
    """Automatic exposures are whole half-periods of the mains, at 50 or 60 Hz as the camera detects."""
    values: dict[int, int] = {Register.COM11: 0x12}
    for hertz, step, most in ((50, Register.BD50ST, Register.BD50MAX), (60, Register.BD60ST, Register.BD60MAX)):
        lines = int(1 / (2 * hertz * LINE_SECONDS))  # rounded up, a frame would hold one step fewer at 60 Hz
        values |= {step: lines, most: _LONGEST_EXPOSURE // lines - 1}
    return values


@dataclass(frozen=True, kw_only=True)
class Settings:
    mirror: bool = False
    flip: bool = False
    exposure_ms: float | None = None  # None leaves it to the camera. The gain is always automatic
    colour_bars: bool = False

    def __post_init__(self) -> None:
        shortest, longest = 0.1, int(_LONGEST_EXPOSURE * LINE_SECONDS * 1000)
        if self.exposure_ms is not None and not shortest <= self.exposure_ms <= longest:
            raise FfpError(f"the exposure must be from {shortest} to {longest} ms, not {self.exposure_ms}")

    def registers(self) -> dict[int, int]:
        """What to write after a reset, in this order."""
        values: dict[int, int] = {**_FORMAT, **_TRIMS, **_GAMMA, **_EXPOSURE_TARGETS, **_flicker_steps()}
        values |= {
            Register.MVFP: 0x07 | MIRROR * self.mirror | FLIP * self.flip,
            Register.SCALING_YSC: 0x35 | COLOUR_BARS * self.colour_bars,
            Register.COM9: 0x48,  # a gain of up to 32
        }
        if self.exposure_ms is None:
            return values | {Register.COM8: 0xE6 | AUTO_EXPOSURE}
        lines = round(self.exposure_ms / 1000 / LINE_SECONDS)
        values[Register.COM8] = 0xC6  # and no steps for flicker
        return values | {Register.COM1: lines & 3, Register.AECH: lines >> 2 & 0xFF, Register.AECHH: lines >> 10}
