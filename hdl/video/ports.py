"""The monitor's pins, and what the blocks of the video path give one another."""

from amaranth.lib import data, wiring
from amaranth.lib.wiring import Out

from ffp.frame_store import SLOT_BITS
from ffp.sensor.report import MAX_FACES, Status
from ffp.video import labels
from ffp.video.screen import Ink
from ffp.video.tmds import SYMBOL_BITS
from hdl.ports import strobe

VIDEO_DOMAIN = "video"  # the pixel clock's. It needs no reset

# Each comes from a register in VIDEO_DOMAIN.
VIDEO_PINS = {
    "dvi": wiring.Signature({"symbols": Out(SYMBOL_BITS).array(3)}),  # blue, green and red; bit 0 is sent first
    # A board takes as many of each colour's top bits as it has pins.
    "vga": wiring.Signature(
        {"red": Out(8), "green": Out(8), "blue": Out(8), "hsync_n": Out(1, init=1), "vsync_n": Out(1, init=1)}
    ),
}

PLACE_BITS = labels.WORD_BITS  # of a row or a column of dots

# What a report says, but for its faces, which lie in the label memory's list number `bank`.
VIEW = data.StructLayout(
    {
        "status": range(max(Status) + 1),
        "has_picture": 1,
        "turned": 1,
        "slot": SLOT_BITS,
        "count": range(MAX_FACES + 1),
        "bank": 1,
    }
)

# The words of a face in the label memory, in the order in which the painter needs them.
FACE_WORDS = ("top", "bottom", "left", "right", "left_y", "left_x", "right_y", "right_x", "expression")
FACE_ADDRESS = data.StructLayout({"word": range(len(FACE_WORDS)), "face": range(MAX_FACES), "bank": 1})
LABEL_WRITE = strobe(data.StructLayout({"address": range(labels.WORDS), "data": labels.WORD_BITS}))

# Two pixels of a line.
DOT_LAYOUT = data.StructLayout({"grey": 8, "ink": range(len(Ink)), "active": 1, "hsync": 1, "vsync": 1})

# The painter works on up to three rows ahead of the one that is shown.
INK_ADDRESS = data.StructLayout({"column": PLACE_BITS, "row": 2})

RING_WORDS = 1024  # of the picture, on their way from the frame store: six rows
RING_POSITION_BITS = RING_WORDS.bit_length() + 1  # enough to subtract two positions
