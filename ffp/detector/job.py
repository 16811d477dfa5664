"""A detect job for the gateware: what the host writes, and how it reads the answer. docs/detector-core.md has more."""

import math
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from ffp import frame_store
from ffp.crop import FRACTION_BITS
from ffp.detector.detector import CHECK_OUTPUTS, SCORE_RANGE, Detection, Detector, check_limit
from ffp.detector.portrait import four_taps_from, portrait_framing
from ffp.detector.proposer import MIN_SIDE
from ffp.detector.square import SHARE_BITS, SUBPIXEL_BITS, Framing, Square
from ffp.engine.formats import JOB, POSITION_BITS
from ffp.engine.program import Program
from ffp.errors import FfpError, require_range
from ffp.records import Record

DETECT_TAP_BITS = 3  # no crop has this many, so it marks a job of the network core's as a detect job

# The gateware keeps integers of VALUE_BITS, and multiplies them by factors that have FACTOR_BITS fractional bits.
VALUE_BITS, FACTOR_BITS = 18, 8
COUNT_BITS = 9  # of the cells in a row, and of the bytes in a network's result
_MAX_SAMPLES = 256  # along a side of a crop: half of them, as a factor, must fit a word


def _words(*names: str) -> Record:
    return Record(**dict.fromkeys(names, -16))


# The settings lie in the last cells of the maps' area, so that the gateware reads them as it reads a cell.
LIMITS = _words(
    *("checks_left", "least_score", "threshold", "face_reach", "miss_reach"),
    "four_taps_from",  # 0: no expression network
)
HEAD = _words("last_row", "last_column", "half_stride")  # a negative `last_row` follows the last head
FRAMING = _words(
    *("entry", "last_byte", "tap_bits", "is_check"),
    *("middle_across", "middle_down", "middle_up", "pitch_across", "pitch_down", "pitch_up"),
    *("taps_back", "half_columns_back", "half_rows_back"),
)
CELLS = (1 << frame_store.MAPS_BITS) // frame_store.CELL_WORDS
LIMITS_CELL = CELLS - 16
CHECK_CELL, TWO_TAPS_CELL, FOUR_TAPS_CELL, FIRST_HEAD_CELL = range(LIMITS_CELL + 1, LIMITS_CELL + 8, 2)
LIST_CELL = CELLS - 1  # the gateware's own
MAX_HEADS = LIST_CELL - FIRST_HEAD_CELL - 1

# The result is a FACE for each face, and then a TRAILER. Each comes last byte first, as a network's outputs do.
FACE = Record(**dict.fromkeys(CHECK_OUTPUTS.labels, -24))
TRAILER = Record(checks_left=-24)


@dataclass(frozen=True, kw_only=True, eq=False)
class DetectJob:
    """`Detector.find` on the board, for frames of one size. Any `expression` runs on each face's `portrait_crop`."""

    detector: Detector
    frame_shape: tuple[int, int]  # height and width
    threshold: int
    proposer_entry: int  # of the proposer's program for that size
    check: Program
    expression: Program | None = None

    def __post_init__(self) -> None:
        height, width = self.frame_shape
        if not frame_store.fits(width, height):
            raise FfpError(f"a frame of {width}x{height} does not fit a slot")
        require_range("a frame's shorter side", min(height, width), MIN_SIDE, frame_store.MAX_SIDE)
        require_range("the detector's threshold", self.threshold, *SCORE_RANGE)
        require_range("the number of the proposer's heads", len(self._grids), 1, MAX_HEADS)
        for grid, stride in zip(self._grids, self.detector.proposer.strides, strict=True):  # padding can grow a map
            require_range("the cells in a row of the proposer's maps", grid[1], 1, 1 << COUNT_BITS)
            require_range("the place of a map's last cell", (max(grid) - 1) * stride, 0, frame_store.MAX_SIDE)
        require_range("the cells in the proposer's maps", sum(map(math.prod, self._grids)), 1, LIMITS_CELL)
        if not np.array_equal(self.check.output_places, np.arange(len(CHECK_OUTPUTS.labels))):
            raise FfpError("the board needs a check whose last layer has one position")
        _ = self.settings  # packing them refuses what is out of range

    @property
    def _grids(self) -> list[tuple[int, int]]:
        return [shape[:2] for shape in self.detector.proposer.map_shapes(*self.frame_shape)]

    @staticmethod
    def settings_address(slot: int) -> int:
        """Where `settings` must be when the job runs. The job leaves them there, for the slot's next frame."""
        return frame_store.slot_address(slot) + frame_store.MAPS_OFFSET + LIMITS_CELL * frame_store.CELL_WORDS

    @cached_property
    def settings(self) -> bytes:
        detector, expression, strides = self.detector, self.expression, self.detector.proposer.strides
        longest_axis = max(strides) << 7  # that a head's byte can give; the check can make it three times as long
        cells = {
            LIMITS_CELL: LIMITS.to_bytes(
                checks_left=check_limit(*self.frame_shape),
                least_score=detector.candidate_score,
                threshold=self.threshold,
                face_reach=detector.face_reach << FACTOR_BITS - SHARE_BITS,
                miss_reach=detector.miss_reach << FACTOR_BITS - SHARE_BITS,
                four_taps_from=four_taps_from(expression.crop_size[0]) if expression else 0,
            ),
            CHECK_CELL: _framing_bytes(self.check, detector.framing, longest_axis, is_check=True),
        }
        if expression:
            if not expression.network.preprocessing:
                raise FfpError("the expression network takes a raw vector, not a crop")
            for cell, taps in ((TWO_TAPS_CELL, 2), (FOUR_TAPS_CELL, 4)):
                framing = portrait_framing(expression.network.preprocessing, *expression.crop_size[::-1], taps)
                cells[cell] = _framing_bytes(expression, framing, 3 * longest_axis, is_check=False)
        heads = [*zip(self._grids, strides, strict=True), ((0, 0), 0)]
        for cell, ((rows, columns), stride) in enumerate(heads, FIRST_HEAD_CELL):
            half_stride = stride << FACTOR_BITS - 1
            cells[cell] = HEAD.to_bytes(last_row=rows - 1, last_column=columns - 1, half_stride=half_stride)

        content = b""
        for cell, record in cells.items():
            content = content.ljust(2 * frame_store.CELL_WORDS * (cell - LIMITS_CELL), b"\0") + record
        return content

    def to_bytes(self, slot: int) -> bytes:
        """The job for the network core, on the frame in `slot`."""
        require_range("a frame's slot", slot, 0, frame_store.SLOTS - 1)
        height, width = self.frame_shape
        fields = {"entry": self.proposer_entry, "slot": slot, "last_x": width - 1, "last_y": height - 1}
        return JOB.to_bytes(**dict.fromkeys(JOB.widths, 0) | fields | {"tap_bits": DETECT_TAP_BITS})

    def faces(self, result: bytes) -> list[Detection]:
        """What `Detector.find` gives."""
        return [_detection(FACE.from_bytes(part[: FACE.size][::-1])) for part in self._parts(result)]

    def expressions(self, result: bytes) -> np.ndarray:
        """The expression network's outputs for each face, as `Network.run` gives them."""
        if not self.expression:
            raise FfpError("this detect job has no expression network")
        return self.expression.rows([part[FACE.size :] for part in self._parts(result)])

    def checks(self, result: bytes) -> int:
        """How many candidates were checked."""
        return check_limit(*self.frame_shape) - TRAILER.from_bytes(result[-TRAILER.size :][::-1])["checks_left"]

    def _parts(self, result: bytes) -> list[bytes]:
        size = FACE.size + (self.expression.result_bytes if self.expression else 0)
        if len(result) % size != TRAILER.size:
            raise FfpError(f"the detect job broke off after {len(result)} bytes: reload the board's programs")
        return [result[start : start + size] for start in range(0, len(result) - TRAILER.size, size)]


def _framing_bytes(program: Program, framing: Framing, longest_axis: int, *, is_check: bool) -> bytes:
    """The gateware only multiplies and adds, so it is given each factor that it would subtract as a negative one."""
    per_share = 1 << FACTOR_BITS - SHARE_BITS
    columns, rows = framing.width * framing.taps - 1, framing.height * framing.taps - 1
    side = f"a side of the {'check' if is_check else 'expression network'}'s input"
    require_range(side, max(framing.width, framing.height), 1, _MAX_SAMPLES // framing.taps)
    require_range("the bytes of a network's result", program.result_bytes, 1, 1 << COUNT_BITS)

    farthest_centre = (frame_store.MAX_SIDE << SUBPIXEL_BITS) + longest_axis
    middle = farthest_centre + (longest_axis * sum(map(abs, framing.middle)) >> SHARE_BITS)
    move = longest_axis * max(framing.pitch) >> SHARE_BITS
    corner = (middle << FRACTION_BITS - SUBPIXEL_BITS) + move * (columns + rows) // 2
    if max(middle, move) >= 1 << VALUE_BITS - 1 or corner >= 1 << POSITION_BITS - 1:
        raise FfpError(f"this crop can reach too far outside the frame for the board: {framing}")
    return FRAMING.to_bytes(
        entry=program.entry,
        last_byte=program.result_bytes - 1,
        tap_bits=framing.taps.bit_length() - 1,
        is_check=int(is_check),
        middle_across=framing.middle[0] * per_share,
        middle_down=framing.middle[1] * per_share,
        middle_up=-framing.middle[1] * per_share,
        pitch_across=framing.pitch[0] * per_share,
        pitch_down=framing.pitch[1] * per_share,
        pitch_up=-framing.pitch[1] * per_share,
        taps_back=-(framing.taps - 1) << FACTOR_BITS,
        half_columns_back=-columns << FACTOR_BITS - 1,
        half_rows_back=-rows << FACTOR_BITS - 1,
    )


def _detection(face: dict[str, int]) -> Detection:
    return Detection(
        score=face["score"],
        facing=face["facing"] >= 0,
        square=Square((face["x"], face["y"]), (face["axis_x"], face["axis_y"])),
        size=(face["width"], face["height"]),
        eyes=((face["left_x"], face["left_y"]), (face["right_x"], face["right_y"])),
    )
