"""The records and interfaces that the detector's blocks share. docs/haar-core.md explains strips, bands and batches."""

from amaranth.lib import data, stream, wiring
from amaranth.lib.wiring import In, Out

from ffp.haar import plan, program
from ffp.haar.sizes import COLUMN_BITS, HaarSizes
from ffp.scratch import ScratchSizes
from hdl.ports import layout_of

JOB = layout_of(plan.JOB)
STRIP = layout_of(plan.STRIP)

# The strip that is being scaled. `record` is steady from the one-clock pulse `start` until the strip is done.
CURRENT_STRIP = wiring.Signature({"record": Out(STRIP), "start": Out(1)})

# How a strip lies in the scratch memory. The lanes still need this after the scaler has moved on to the next strip.
STRIP_LAYOUT = data.StructLayout({name: STRIP[name].shape for name in ("double_step", "pitch", "odd_columns")})

# What there is to know about one row of a strip's pixels.
ROW = data.StructLayout(
    {
        "first": 1,  # it is the first row of its strip
        "sliding": 1,  # a row leaves the running sums as this one enters
        "windows": 1,  # it completes a row of windows
        "ends_band": 1,  # it completes a band
    }
)

# Once a pixel is made nothing can stall it, up to the queue of new windows.
PIXELS = stream.Signature(
    data.StructLayout({"value": 8, "column": COLUMN_BITS, "ends_row": 1, "row": ROW}), always_ready=True
)

# One 32-bit entry of the compiled cascade.
ENTRY = data.StructLayout({"word": 32, "ends_stage": 1})

VOTE = data.StructLayout({**layout_of(program.VOTE).members, "gates": 1})

# What all the lanes do on one clock.
OPERATION = data.StructLayout(
    {
        "issued": 1,  # a step was issued, so its difference of corners counts
        "fold": program.Fold,  # what follows that step; NONE if there is none
        "swap": 1,  # the next batch of windows begins
        "has_vote": 1,  # `vote` is the current stump's: from a clock after the last CLOSE to two before its own
        "vote": VOTE,
    }
)

# The scheduler's requests to the sequencer. It holds one of them high until `swapped` pulses.
BATCH_CONTROL = wiring.Signature(
    {
        "launch": Out(1),  # swap the next batch into the lanes, and run the stage on it
        "retire": Out(1),  # only swap, to get the last batch out
        "swapped": In(1),
    }
)

# The scheduler's choice of stage.
STAGE_CONTROL = wiring.Signature(
    {
        "advance": Out(1),  # a pulse: go on to the next stage
        "rewind": Out(1),  # a pulse: go back to the first stage
        "past_first": Out(1),  # high from the end of the first stage until the rewind
    }
)


def new_window(sizes: HaarSizes, scratch: ScratchSizes) -> data.StructLayout:
    """A window that no stage has seen, the end of a band, or both.

    `origin` is the scratch index of its top left corner, and `root` the square root of its spread.
    """
    return data.StructLayout({"present": 1, "ends_band": 1, "origin": scratch.index_bits, "root": sizes.root_bits})


def lane_window(sizes: HaarSizes, scratch: ScratchSizes) -> data.StructLayout:
    """What a lane holds: nothing, or a window whose origin is at `row` in the lane's own bank."""
    return data.StructLayout({"valid": 1, "row": scratch.row_bits, "root": sizes.root_bits})


def window_chain(sizes: HaarSizes, scratch: ScratchSizes) -> wiring.Signature:
    """The scheduler's side of the shift register through which windows reach the lanes.

    On a clock with `shift`, `leaving` comes out of lane 0 and `entering` goes into the last lane.
    """
    window = lane_window(sizes, scratch)
    return wiring.Signature({"shift": Out(1), "entering": Out(window), "leaving": In(window)})
