"""The sizes that a Haar core is built with, and the widths that follow from them."""

from dataclasses import dataclass, replace

from ffp.errors import FfpError, require_power_of_two, require_range
from ffp.haar.cascade import GATEWARE, NORM_DROPPED_BITS, Cascade, FeatureKind
from ffp.scratch import ScratchSizes

COLUMN_BITS = 8
MIN_WINDOW_SIDE, MAX_WINDOW_HEIGHT = 6, 63
INDEX_BITS = 18  # of the largest scratch memory that a Haar core can use


@dataclass(frozen=True, kw_only=True)
class HaarSizes:
    """The core has a lane for each scratch bank. Every size here but `trees` is a power of two.

    These names are settings of a board file. docs/haar-core.md says what each is good for.
    """

    window_area: int = 512  # the most pixels in a window, once it is inset by one pixel
    window_rows: int = 32  # the most rows, likewise
    strip_columns: int = 128  # the length of the line buffers, which limits a strip's width
    history_pixels: int = 2048  # room for a strip's last rows, a window high, which the running sums subtract
    write_words: int = 4  # integral words that are written on one clock; at most a quarter of the banks count
    queued_windows: int = 256  # how far the scaler may run ahead of the first stage
    list_slots: int = 128  # how many windows can wait between stages, for each lane
    cached_entries: int = 512  # how much of the cascade is kept on the chip; all of it is in the SDRAM
    trees: int = 1  # a stump can gate the next, as a cascade of trees needs; 0 saves that logic

    def __post_init__(self) -> None:
        require_range("trees", self.trees, 0, 1)
        for name, low, high in (
            ("window_area", 64, 1 << 13),
            ("window_rows", 8, 64),
            ("strip_columns", 16, 1 << COLUMN_BITS),
            ("history_pixels", 64, 1 << 14),
            ("write_words", 1, 8),
            ("queued_windows", 128, 1 << 14),
            ("list_slots", 8, 1024),
            ("cached_entries", 32, 4096),
        ):
            require_power_of_two(name, getattr(self, name), low, high)

    @property
    def spread_bits(self) -> int:
        """The width of the largest spread, given that pixels deviate by at most half of their range."""
        return ((self.window_area * 255) ** 2 // 4 >> 2 * NORM_DROPPED_BITS).bit_length()

    @property
    def root_bits(self) -> int:
        return (self.spread_bits + 1) // 2


def gathered_words(sizes: HaarSizes, scratch: ScratchSizes) -> int:
    """How many words of the integral image one write stores. No group may straddle the start of a row."""
    return min(sizes.write_words, scratch.pair_stride)


def _row_padding(scratch: ScratchSizes) -> int:
    """The most by which a strip's pitch exceeds its columns."""
    return scratch.banks + scratch.pair_stride


def widest_strip(cascade: Cascade, sizes: HaarSizes, scratch: ScratchSizes) -> int:
    """The most columns in a strip, the integral image's leading one included. A row of windows must fit the scratch."""
    height = cascade.window[1]
    return min(
        sizes.strip_columns - 1,
        (sizes.history_pixels - 1) // (height - 2),
        scratch.words // (height + 1) - _row_padding(scratch),
    )


def require_gateware_support(cascade: Cascade) -> None:
    """Refuses what a core of no size can run."""
    if others := cascade.kinds - {FeatureKind.UPRIGHT}:
        raise FfpError(f"the cascade has {min(others)} features, and the gateware runs only upright Haar features")
    if cascade.precision != GATEWARE:
        raise FfpError("the cascade's leaves or thresholds span a wider range than the gateware's integers")
    if min(cascade.window) < MIN_WINDOW_SIDE:
        raise FfpError(f"the gateware needs a cascade whose window is at least {MIN_WINDOW_SIDE} pixels each way")


def require_fit(cascade: Cascade, sizes: HaarSizes, scratch: ScratchSizes) -> None:
    """Refuses what a core of these sizes cannot run."""
    require_gateware_support(cascade)
    width, height = cascade.window
    require_range("the Haar core's scratch words", scratch.words, 1, 1 << INDEX_BITS)
    if cascade.has_trees and not sizes.trees:
        raise FfpError("the cascade has trees, and this Haar core was built for stumps alone")
    if cascade.feature_bits > scratch.word_bits:
        raise FfpError(
            f"the cascade's features need {cascade.feature_bits} bits, and the Haar core has {scratch.word_bits}"
        )
    if (
        cascade.inner_area > sizes.window_area
        or height > min(sizes.window_rows + 2, MAX_WINDOW_HEIGHT)
        or width >= widest_strip(cascade, sizes, scratch)
    ):
        raise FfpError(f"the cascade's {width}x{height} window is too large for this Haar core")


def sizes_for(cascade: Cascade, sizes: HaarSizes, scratch: ScratchSizes) -> tuple[HaarSizes, ScratchSizes]:
    """These sizes, grown where the cascade needs more."""

    def grown(size: int, need: int) -> int:
        return max(size, 1 << (need - 1).bit_length())

    require_gateware_support(cascade)
    width, height = cascade.window
    columns = width + min(width, 24)  # narrower strips would be mostly overlap
    sizes = replace(
        sizes,
        window_area=grown(sizes.window_area, cascade.inner_area),
        window_rows=grown(sizes.window_rows, min(height, MAX_WINDOW_HEIGHT) - 2),
        strip_columns=grown(sizes.strip_columns, columns + 1),
        history_pixels=grown(sizes.history_pixels, columns * (min(height, MAX_WINDOW_HEIGHT) - 2) + 1),
        trees=max(sizes.trees, int(cascade.has_trees)),
    )
    scratch = replace(
        scratch,
        word_bits=max(scratch.word_bits, cascade.feature_bits),
        rows=grown(scratch.rows, -(-(columns + _row_padding(scratch)) * (height + 1) // scratch.banks)),
    )
    require_fit(cascade, sizes, scratch)
    return sizes, scratch
