"""What the detector's datapath does on one clock, and the latencies that a schedule of such steps must allow for."""

from enum import IntEnum

from ffp.records import Record

PLACE_BITS = 7  # of a place in the RAM of values
GROUP_BITS = 4  # a transfer moves the first values of an aligned group of places
STEP_NUMBER_BITS = 9

RAM_LATENCY = 2  # from a place to its value, and from a step's number to the step
PRODUCT_LATENCY = RAM_LATENCY + 2  # from two places to their product: the multiplier has a register at each end
SUM_LATENCY = PRODUCT_LATENCY + 1  # from a sum's last two places to the finished sum

# The fields of the network core's job that a step can set, in the order in which `target` numbers them.
JOB_FIELDS = (
    *("entry", "last_byte", "tap_bits", "origin_x", "origin_y", "down_x", "down_y"),
    *("next_column_x", "next_column_y", "next_row_x", "next_row_y"),
)


class Transfer(IntEnum):
    """Between a group of values and the outside. It goes from its last item down to its first."""

    NONE = 0
    READ_WORDS = 1  # from the maps' area of the SDRAM
    READ_BYTES = 2  # the same, with two values from each word
    FIND = 3  # reads the scores of a run of cells, and notes the first that reaches a given score
    WRITE = 4  # to the maps' area
    SEND = 5  # to the result, three bytes a value
    RUN_AND_KEEP = 6  # runs the network core's job, and keeps its result's bytes as values
    RUN_AND_SEND = 7  # runs it, and passes those bytes on to the result


# The fields act on different stages of the pipeline, so those of one step belong to different statements.
STEP = Record(
    left=PLACE_BITS,  # the place of a factor to read, of the value to store, or of a transfer's group
    right=PLACE_BITS,  # the place of the other factor
    add=1,  # adds the product that is now ready to the sum
    restart=1,  # with `add`: that product is a new sum's first
    store=1,  # stores the sum at `left`
    set_job=1,  # puts the sum in the job's field number `target`
    transfer=3,  # starts a transfer, at the address that the sum gives
    if_negative=1,  # each of these three jumps to step `target` on its condition, after RAM_LATENCY more steps
    if_not_negative=1,
    if_transferring=1,
    target=STEP_NUMBER_BITS,
    finish=1,  # ends the job
)
