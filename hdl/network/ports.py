"""The interfaces between the network core's blocks. Each signature is seen from the side that gives the orders."""

from amaranth import Mux, Value, signed
from amaranth.hdl import ShapeLike
from amaranth.lib import data, wiring
from amaranth.lib.wiring import In, Out

from ffp import frame_store
from ffp.engine.formats import HALF_SLOT_BITS, JOB, instruction_record
from ffp.engine.sizes import NetworkSizes
from ffp.engine.timing import QUOTIENT_BITS
from ffp.scratch import ScratchSizes
from hdl.ports import MEMORY_PORT, layout_of

# While `jump` is high the table's pointer follows the job's entry. Each clock of `fetch` reads an instruction word.
TABLE_CONTROL = wiring.Signature({"jump": Out(1), "fetch": Out(1)})

# `prepare` loads the loop counters, one clock of `launch` starts them, and `finished` follows their last clock.
# `halt` stops them at once.
SEQUENCER_CONTROL = wiring.Signature({"prepare": Out(1), "launch": Out(1), "halt": Out(1), "finished": In(1)})

# While `prepare` is high the writer zeroes the instruction's region, if it asks for that. `cleared` says it is done.
WRITER_CONTROL = wiring.Signature({"prepare": Out(1), "cleared": In(1)})

# `halt` stops a pixel source from asking for more. `busy` is high until its last read has been answered.
SOURCE_CONTROL = wiring.Signature({"halt": Out(1), "busy": In(1)})

# `prepare` zeroes the normaliser's sum. `divide` is held for `timing.DIVISION` clocks to turn it into a mean or gain.
NORMALISER_CONTROL = wiring.Signature({"prepare": Out(1), "divide": Out(1)})

# `run` is held until `finished`, which follows the last result byte.
EMITTER_CONTROL = wiring.Signature({"run": Out(1), "finished": In(1)})

# `start` is high on the last clock of `idle`. The streamer asks for words while `run` is high and `pause` is low.
# It is `busy` until `run` has fallen and every read has been answered. `fed` says that the ring has words to take.
STREAMER_CONTROL = wiring.Signature(
    {"idle": Out(1), "start": Out(1), "run": Out(1), "pause": Out(1), "fed": In(1), "busy": In(1)}
)

STORED_WORD = data.StructLayout({"offset": HALF_SLOT_BITS, "word": 16})

# Words on their way to the writer. `restart` begins a walk through the output, and each `advance` announces a word.
# An instruction that `doubles` has a second word with each.
WORD_WALK = wiring.Signature({"restart": Out(1), "advance": Out(1), "word": Out(16), "second_word": Out(16)})


def instruction_layout(scratch: ScratchSizes) -> data.StructLayout:
    return layout_of(instruction_record(scratch))


def drain_clocks(instruction: data.View, sizes: NetworkSizes) -> Value:
    """How long a tile's positions take to leave the lanes."""
    positions = instruction.positions
    return Mux(instruction.doubles, positions[1:], positions) if sizes.drains > 1 else positions


def ring_port(sizes: NetworkSizes) -> wiring.Signature:
    """The streamer writes half a table word at `address`. The table reads at `pointer`, and may go back to `oldest`."""
    place = range(sizes.ring_words)
    halves = {"write": Out(1), "address": Out(range(2 * sizes.ring_words)), "data": Out(16)}
    return wiring.Signature({**halves, "pointer": In(place), "oldest": In(place)})


def multiplier_port(left: ShapeLike, right: ShapeLike, product: ShapeLike) -> wiring.Signature:
    """A user's side of the shared multiplier, whose registers move only on clocks when `enable` is high."""
    return wiring.Signature({"enable": Out(1, init=1), "left": Out(left), "right": Out(right), "product": In(product)})


ROW_MULTIPLIER = multiplier_port(frame_store.SIDE_BITS, frame_store.SIDE_BITS, frame_store.SLOT_ADDRESS_BITS)
GAIN_MULTIPLIER = multiplier_port(signed(9), QUOTIENT_BITS, signed(9 + QUOTIENT_BITS))


def source_members(scratch: ScratchSizes) -> dict[str, wiring.Member]:
    """The ports of a pixel source, which is a `Cropper` or a `Fetcher`. The first describes them."""
    return {
        "control": In(SOURCE_CONTROL),
        "job": In(layout_of(JOB)),
        "instruction": In(instruction_layout(scratch)),
        "start": In(1),
        "memory": Out(MEMORY_PORT),
        "pixel_coming": Out(1),
        "pixel": Out(8),
    }
