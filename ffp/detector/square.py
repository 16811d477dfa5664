"""Where a face is, and the crops that follow from that, in integers.

Positions and lengths are in sixteenths of a pixel, from the frame's outer corner, with y running down.
"""

from dataclasses import dataclass

from ffp.crop import FRACTION_BITS, Box, Crop

SUBPIXEL_BITS = 4
SHARE_BITS = 7  # a share of a square's side is a numerator over 128

Point = tuple[int, int]


def in_pixels(point: Point) -> complex:
    """As x + iy."""
    return complex(*point) / (1 << SUBPIXEL_BITS)


@dataclass(frozen=True)
class Square:
    """A tilted square about a face. `axis` runs along its top side, from left to right as the upright face is seen."""

    centre: Point
    axis: Point

    def along(self, across: int, down: int) -> Point:
        """The move that goes these shares of the side across and down the upright face, rounded down."""
        u, v = self.axis
        return u * across - v * down >> SHARE_BITS, v * across + u * down >> SHARE_BITS

    def at(self, across: int, down: int) -> Point:
        """The point that lies that move from the centre."""
        x, y = self.along(across, down)
        return self.centre[0] + x, self.centre[1] + y


@dataclass(frozen=True, kw_only=True)
class Framing:
    """How a network's input is cut from any square. It holds every division, so placing a crop needs none."""

    width: int
    height: int
    taps: int
    middle: Point  # of the crop, in shares of the side from the square's centre
    pitch: Point  # from one sample to the next, across and down: shares that give a move in a crop's own units

    @classmethod
    def of_region(cls, region: Box, width: int, height: int, taps: int = 2) -> "Framing":
        """`region` is the part to cut, where (0, 0, 1, 1) is the square itself."""
        x, y, across, down = region
        side, finer = 1 << SHARE_BITS, 1 << FRACTION_BITS - SUBPIXEL_BITS
        middle = round((x + across / 2 - 0.5) * side), round((y + down / 2 - 0.5) * side)
        pitch = round(across * side * finer / (width * taps)), round(down * side * finer / (height * taps))
        return cls(width=width, height=height, taps=taps, middle=middle, pitch=pitch)

    def crop(self, square: Square) -> Crop:
        across, down = square.along(self.pitch[0], 0), square.along(0, self.pitch[1])
        columns, rows = self.width * self.taps - 1, self.height * self.taps - 1
        x, y = (
            (middle << FRACTION_BITS - SUBPIXEL_BITS) - (columns * sideways + rows * downwards >> 1)
            for middle, sideways, downwards in zip(square.at(*self.middle), across, down, strict=True)
        )
        return Crop(width=self.width, height=self.height, taps=self.taps, origin=(x, y), across=across, down=down)
