"""`ffp.detector.Detector.find`, as the fixed schedule that steps the detector's datapath.

Every statement is a sum of products, rounded down. Positions and lengths are in sixteenths of a pixel, as in the spec.
"""

from functools import cache

from ffp.crop import FRACTION_BITS
from ffp.detector import job
from ffp.detector.detector import CHECK_OUTPUTS
from ffp.detector.proposer import CELL_OUTPUTS
from ffp.detector.square import SUBPIXEL_BITS
from ffp.frame_store import CELL_WORDS
from hdl.detector.scheduler import Group, Schedule, Scheduler, Sum, Variable
from hdl.detector.steps import Transfer

# A byte from a network arrives doubled. That makes a share of a side, which is in 128ths, a factor in 256ths.
_PER_BYTE = 1 / 2
_CELL_PITCH = 2 << SUBPIXEL_BITS  # from one cell to the next, in the units of a head's doubled bytes

# A position can be a little negative, or a little over 2**15. Less this, it fits a signed word of the SDRAM.
_POSITION_OFFSET = 1 << 14

# A candidate is written over its cell. `next` is the cell of the next candidate in the list, which is always a lower
# one; after the last it is LIST_CELL, whose own `next` starts the list.
_CANDIDATE = ("next", "score", "x", "y", "axis_x", "axis_y", "side")
_TAKEN = -256  # the score of a candidate that has had its check


class _Detect:
    """Each method writes one part of the schedule. A part runs on into the next unless it jumps."""

    def __init__(self) -> None:
        self.do = do = Scheduler()
        self.limits, self.head = do.group(job.LIMITS.widths), do.group(job.HEAD.widths)
        self.found, self.cell_outputs = do.group(["offset"]), do.group(CELL_OUTPUTS)
        self.candidate, self.framing = do.group(_CANDIDATE), do.group(job.FRAMING.widths)
        self.check, self.face = do.group(CHECK_OUTPUTS.labels), do.group(job.FACE.widths)
        self.cell, self.best_cell, self.best_score, self.reach = do.variables(4)

    def move(self, kind: Transfer, group: Group, cell: Sum | int, up_to: str | None = None) -> None:
        """Between the start of a cell and a group, or the group's first values."""
        last = list(vars(group)).index(up_to) if up_to else len(group) - 1
        last_word = last // 2 if kind is Transfer.READ_BYTES else last
        # The settings' addresses are too large for a value, but wrap to small negative ones.
        first_word = (cell - job.CELLS if isinstance(cell, int) else cell) * CELL_WORDS
        self.do.transfer(kind, group, last=last, address=first_word + last_word)

    def propose(self) -> None:
        """The detect job is also the proposer's job, whose one result byte says that it ended well."""
        self.do.transfer(Transfer.RUN_AND_KEEP, self.found)
        self.move(Transfer.READ_WORDS, self.limits, job.LIMITS_CELL)

    def list_candidates(self) -> None:
        """Goes through the maps row by row, links the cells that score enough into a list, and notes the best."""
        do, head, found, outputs, candidate = self.do, self.head, self.found, self.cell_outputs, self.candidate
        head_cell, row_cell, column, last_offset, cell_x, cell_y = do.variables(6)
        do.set(head_cell, job.FIRST_HEAD_CELL)
        do.set(row_cell, 0)
        do.set(candidate.next, job.LIST_CELL)
        do.set(self.best_score, _TAKEN)

        do.label("next head")
        self.move(Transfer.READ_WORDS, head, head_cell)
        do.jump_if_less(head.last_row, 0, "listed")
        do.jump_if_at_least(head_cell, job.LIST_CELL, "listed")  # so that a job with no settings ends too
        do.set(head_cell, head_cell + 1)
        do.set(cell_y, 0)
        do.set(column, 0)

        do.label("search the row")
        do.set(last_offset, head.last_column - column)
        do.set(found.offset, -1)
        row_end = (row_cell + head.last_column) * CELL_WORDS
        do.transfer(Transfer.FIND, found, last=last_offset, address=row_end, least_score=self.limits.least_score)
        do.jump_if_at_least(found.offset, 0, "add a candidate")
        do.set(head.last_row, head.last_row - 1)
        do.set(row_cell, row_cell + head.last_column + 1)
        do.set(cell_y, cell_y + _CELL_PITCH)
        do.set(column, 0)
        do.jump_if_at_least(head.last_row, 0, "search the row")
        do.jump("next head")

        do.label("add a candidate")
        do.set(self.cell, row_cell + column + found.offset)
        do.set(cell_x, (column + found.offset) * _CELL_PITCH)
        do.set(column, column + found.offset + 1)
        self.move(Transfer.READ_BYTES, outputs, self.cell)
        do.set(candidate.score, outputs.score * _PER_BYTE)
        do.set(candidate.x, cell_x * head.half_stride + outputs.x * head.half_stride - _POSITION_OFFSET)
        do.set(candidate.y, cell_y * head.half_stride + outputs.y * head.half_stride - _POSITION_OFFSET)
        do.set(candidate.axis_x, outputs.axis_x * head.half_stride)
        do.set(candidate.axis_y, outputs.axis_y * head.half_stride)
        do.set(candidate.side, outputs.side * head.half_stride)
        self.move(Transfer.WRITE, candidate, self.cell)
        do.set(candidate.next, self.cell)
        do.jump_if_at_least(self.best_score, candidate.score, "search the row")  # a tie goes to the lower cell
        self.note_best("search the row")

        do.label("listed")
        self.move(Transfer.WRITE, candidate, job.LIST_CELL, up_to="next")

    def note_best(self, then: str) -> None:
        self.do.set(self.best_score, self.candidate.score)
        self.do.set(self.best_cell, self.cell)
        self.do.jump(then)

    def take_best(self) -> None:
        do, limits, candidate = self.do, self.limits, self.candidate
        do.label("take the best")
        do.jump_if_less(self.best_score, limits.least_score, "end")
        do.jump_if_less(limits.checks_left, 1, "end")
        do.set(limits.checks_left, limits.checks_left - 1)
        self.move(Transfer.READ_WORDS, candidate, self.best_cell)
        do.set(candidate.score, _TAKEN)
        do.set(candidate.x, candidate.x + _POSITION_OFFSET)
        do.set(candidate.y, candidate.y + _POSITION_OFFSET)
        self.move(Transfer.WRITE, candidate, self.best_cell, up_to="score")
        self.move(Transfer.READ_WORDS, self.framing, job.CHECK_CELL)

    def place_crop(self) -> None:
        """`Framing.crop` of the candidate's square, written into the network core's job."""
        do, square, framing = self.do, self.candidate, self.framing
        middle_x, middle_y, across_x, across_y, down_x, down_y = do.variables(6)
        do.label("place a crop")
        do.set(across_x, square.axis_x * framing.pitch_across)
        do.set(across_y, square.axis_y * framing.pitch_across)
        do.set(down_x, square.axis_y * framing.pitch_up)
        do.set(down_y, square.axis_x * framing.pitch_down)
        do.set(middle_x, square.x + square.axis_x * framing.middle_across + square.axis_y * framing.middle_up)
        do.set(middle_y, square.y + square.axis_y * framing.middle_across + square.axis_x * framing.middle_down)
        for axis, middle, across, down in (("x", middle_x, across_x, down_x), ("y", middle_y, across_y, down_y)):
            half_row_back = across * framing.half_columns_back
            to_corner = half_row_back + down * framing.half_rows_back + 1 / 2  # the spec subtracts a rounded-down half
            do.set_job(f"down_{axis}", down)
            do.set_job(f"next_column_{axis}", across + down * framing.taps_back)
            do.set_job(f"next_row_{axis}", down + half_row_back + half_row_back)
            do.set_job(f"origin_{axis}", middle * (1 << FRACTION_BITS - SUBPIXEL_BITS) + to_corner)
        do.set_job("entry", framing.entry)
        do.set_job("last_byte", framing.last_byte)
        do.set_job("tap_bits", framing.tap_bits)
        do.jump_if_less(framing.is_check, 1, "classify")

    def judge(self) -> None:
        """Runs the check, and sends `Detection.of` its outputs if they make a face. `face` is then the box to clear."""
        do, square, check, face = self.do, self.candidate, self.check, self.face
        (axis_up,) = do.variables(1)

        def along(across: Variable, down: Variable) -> tuple[Sum, Sum]:
            return square.axis_x * across + axis_up * down, square.axis_y * across + square.axis_x * down

        do.transfer(Transfer.RUN_AND_KEEP, check)
        do.set(face.score, self.best_score + check.score * _PER_BYTE)
        do.set(axis_up, square.axis_y * -1)
        do.set(face.facing, check.facing * _PER_BYTE)
        do.set(face.width, square.side + square.side * check.width)
        do.set(face.height, square.side + square.side * check.height)
        do.jump_if_less(face.score, self.limits.threshold, "reject")
        starts = {"axis_": (square.axis_x, square.axis_y)} | dict.fromkeys(
            ("", "left_", "right_"), (square.x, square.y)
        )
        for point, start in starts.items():
            move = along(getattr(check, f"{point}x"), getattr(check, f"{point}y"))
            do.set(getattr(face, f"{point}x"), start[0] + move[0])
            do.set(getattr(face, f"{point}y"), start[1] + move[1])
        do.set(self.reach, self.limits.face_reach)
        do.transfer(Transfer.SEND, face)

    def classify(self) -> None:
        """Runs the expression network, if the job has one, on the face's `portrait_crop`."""
        do, square, face = self.do, self.candidate, self.face
        do.jump_if_less(self.limits.four_taps_from, 1, "clear the box")
        for name in ("x", "y", "axis_x", "axis_y"):
            do.set(getattr(square, name), getattr(face, name))
        self.move(Transfer.READ_WORDS, self.framing, job.TWO_TAPS_CELL)
        do.jump_if_less(face.height, self.limits.four_taps_from, "place a crop")
        self.move(Transfer.READ_WORDS, self.framing, job.FOUR_TAPS_CELL)
        do.jump("place a crop")
        do.label("classify")
        do.transfer(Transfer.RUN_AND_SEND, self.check, last=self.framing.last_byte)
        do.jump("clear the box")

    def reject(self) -> None:
        """The box to clear is then about the candidate's centre, where others would get much the same crop."""
        do, square, face = self.do, self.candidate, self.face
        do.label("reject")
        do.set(face.x, square.x)
        do.set(face.y, square.y)
        do.set(face.width, square.side)
        do.set(face.height, square.side)
        do.set(self.reach, self.limits.miss_reach)

    def clear_box(self) -> None:
        """Scales the box by its reach, unlinks the candidates inside it, and notes the best of the others."""
        do, candidate, box = self.do, self.candidate, self.face
        (kept_cell,) = do.variables(1)
        do.label("clear the box")
        do.set(box.width, box.width * self.reach)
        do.set(box.height, box.height * self.reach)
        do.set(self.best_score, _TAKEN)
        do.set(self.cell, job.LIST_CELL)
        do.set(kept_cell, job.LIST_CELL)
        self.move(Transfer.READ_WORDS, candidate, job.LIST_CELL, up_to="next")

        do.label("next candidate")
        do.jump_if_at_least(candidate.next, self.cell, "take the best")
        do.set(self.cell, candidate.next)
        self.move(Transfer.READ_WORDS, candidate, candidate.next, up_to="y")
        for position, centre, size in ((candidate.y, box.y, box.height), (candidate.x, box.x, box.width)):
            distance = position + _POSITION_OFFSET - centre
            do.jump_if_at_least(distance, size * (1 / 2), "keep")
            do.jump_if_at_least(distance * -1, size * (1 / 2), "keep")
        self.move(Transfer.WRITE, candidate, kept_cell, up_to="next")
        do.jump("next candidate")

        do.label("keep")
        do.set(kept_cell, self.cell)
        do.jump_if_less(candidate.score, self.best_score, "next candidate")  # a tie goes to the lower cell
        self.note_best("next candidate")

    def end(self) -> Schedule:
        self.do.label("end")
        self.do.transfer(Transfer.SEND, self.limits, last=len(job.TRAILER.widths) - 1)
        return self.do.finish()


@cache
def detect_schedule() -> Schedule:
    parts = _Detect()
    parts.propose()
    parts.list_candidates()
    parts.take_best()
    parts.place_crop()
    parts.judge()
    parts.classify()
    parts.reject()
    parts.clear_box()
    return parts.end()
