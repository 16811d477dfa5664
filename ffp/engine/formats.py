"""The bit layouts of the network core's job and table.

A program is a run of instructions, each followed by its bundles. A bundle is the work of two output channels: a
HEADER word, their weights, and a BIAS word for each. A core that streams its programs gathers that run from a list of
PIECEs of the SDRAM.

Every loop's length is stored less COUNT_OFFSET, so that a counter's sign bit marks its last turn.
"""

from enum import IntEnum

from ffp import frame_store
from ffp.crop import FRACTION_BITS
from ffp.engine.sizes import HEADER_INDEX_BITS, MAX_TABLE_BITS, NetworkSizes
from ffp.layers import BIAS_BITS, MAX_SHIFT
from ffp.records import Record
from ffp.scratch import ScratchSizes

COUNT_OFFSET = 2
POSITION_BITS = FRACTION_BITS + 14  # samples lie within 8,192 pixels of the frame's corner
MOVE_BITS = FRACTION_BITS + 12
PERIOD_BITS = 3
WINDOW_BITS = 7
ROW_BITS = 10
GAP_BITS = 7
GATHER_WIDTH_BITS = 6
GATHER_ROW_BITS = 4
RESULT_BITS = 15
HALF_SLOT_BITS = frame_store.SLOT_ADDRESS_BITS - 1  # a frame lies in the first half of its slot, and maps in the second
ENTRY_STEP_BITS = frame_store.PROGRAM_ADDRESS_BITS - MAX_TABLE_BITS  # a streamed program's entry counts 32 SDRAM words

# Samples go down a pixel's taps, then across, so the position only ever takes one of three moves.
JOB = Record(
    entry=MAX_TABLE_BITS,
    last_byte=RESULT_BITS,  # the result is the scratch memory from this byte down to the first
    slot=frame_store.SLOT_BITS,
    last_x=frame_store.SIDE_BITS,
    last_y=frame_store.SIDE_BITS,
    tap_bits=2,
    origin_x=-POSITION_BITS,
    origin_y=-POSITION_BITS,
    down_x=-MOVE_BITS,
    down_y=-MOVE_BITS,
    next_column_x=-MOVE_BITS,
    next_column_y=-MOVE_BITS,
    next_row_x=-POSITION_BITS,
    next_row_y=-POSITION_BITS,
)

HEADER = Record(next_read=HEADER_INDEX_BITS, write=HEADER_INDEX_BITS, last=1)  # `next_read` is the next bundle's
HEADER_REACH = 1 << HEADER_INDEX_BITS  # so no region or buffer can have more words
BIAS = Record(value=-(BIAS_BITS + 1), shift=MAX_SHIFT.bit_length())  # the value includes the rounding
PIECE = Record(address=HALF_SLOT_BITS, source=2, length=10)  # in SDRAM words
SHUFFLED_WORDS = 4


class Source(IntEnum):
    """The half of a slot in which a piece lies."""

    PROGRAMS = 0
    FRAME = 1  # the job's; its pixels pass through the detector's log table
    MAPS = 2  # beside that frame
    NEW_MAPS = 3  # the same, but not read ahead: the instructions before it may still be storing them
    # The frame, with the middle two of every SHUFFLED_WORDS exchanged, so that a table word holds one phase of a stride
    # of two. Its code is that of PROGRAMS, from which its address tells it: programs lie in the last quarter of a slot.
    SHUFFLED_FRAME = 4


class Operation(IntEnum):
    WEIGH = 0
    MAXIMUM = 1
    CROP = 2  # frame to scratch, finding the mean
    MEASURE = 3  # finds the gain
    SCALE = 4
    COPY = 5
    LOAD = 6  # program to scratch: each step writes its word, or half word


class Packing(IntEnum):
    """How a step's four weights (output 0 from input 0 and 1, then output 1 from each) are stored."""

    BYTES = 0  # a word a step
    DIAGONAL = 1  # half a word: each output takes only its own input
    NIBBLES = 2  # half a word: 4-bit weights
    HALVES = 3  # half a word, left as it is for a LOAD


def gather_gap(scratch: ScratchSizes) -> int:
    """The words that a slide's lanes skip from the end of one row of positions to the start of the next."""
    return max(32, scratch.banks)


def instruction_record(scratch: ScratchSizes) -> Record:
    index, count, period = scratch.index_bits, -scratch.index_bits - 1, -PERIOD_BITS - 1
    return Record(
        operation=3,
        last=1,
        clear=1,  # whether to zero the rows to `end_row`, from the previous one or the start of a split memory's half
        end_row=scratch.row_bits,
        pixels=index,
        signed=1,  # the input is
        pairs=1,  # a pixel is written beside the one before it, not beside itself
        packing=2,
        hold=1,  # one word of weights serves every step
        low=-9,
        high=-9,
        tiles=count,
        positions=scratch.bank_bits + 1,
        pauses=1,
        pause=-max(scratch.bank_bits, 4) - 1,
        gathers=1,
        gather_width=-GATHER_WIDTH_BITS - 1,
        read_run=count,
        read_run_move=index,
        read_columns=-WINDOW_BITS - 1,
        read_column_period=period,
        read_column_move=index,
        read_column_wrap=index,
        read_rows=-WINDOW_BITS - 1,
        read_row_period=period,
        read_row_move=index,
        read_row_wrap=index,
        write_columns=count,
        write_column_period=period,
        write_column_phase=period,
        write_column_move=index,
        write_column_wrap=index,
        write_gap=-GAP_BITS - 1,  # the last columns, which are skipped, less one
        write_rows=-ROW_BITS - 1,
        write_row_period=period,
        write_row_phase=period,
        write_row_move=index,
        write_row_wrap=index,
        **_streaming_fields(scratch),
    )


def _streaming_fields(scratch: ScratchSizes) -> dict[str, int]:
    """The bases are added to the headers' indices, so that one copy of a layer's bundles serves every strip."""
    return {
        "stores": 1,  # the outputs go to the slot's maps, and not to the scratch memory
        "doubles": 1,  # each move of the write loops writes two words, from an even index
        "splits": 1,  # those are of positions 0 and 2, then 1 and 3, and so on: the two phases of a stride
        "second_gap": -GAP_BITS - 1,  # as `write_gap`, for the second word
        "read_base": scratch.index_bits,
        "write_base": HALF_SLOT_BITS,
    }


def instruction_words(sizes: NetworkSizes, scratch: ScratchSizes) -> int:
    """A core with a table has no use for the last fields."""
    unused = 0 if sizes.streams else sum(_streaming_fields(scratch).values())
    return -(-(instruction_record(scratch).bits - unused) // 32)
