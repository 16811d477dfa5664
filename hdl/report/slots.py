"""A slot holds one face as words of a RAM, from when it is decoded until its frame's report has been sent."""

from amaranth.lib import data

from ffp.sensor.faces import MAX_CONSIDERED
from ffp.sensor.report import FACE
from hdl.ports import layout_of, strobe

WORD_BITS = 18

# A box's centre may lie between two pixels, so it is kept doubled. The report's fields come first, 16 bits a word, and
# are doubled too, so that an edge can be compared with a centre.
SLOT_WORDS = {name: field.offset // 16 for name, field in layout_of(FACE) if field.offset % 16 == 0}
SLOT_WORDS |= {
    name: word for word, name in enumerate(("centre_x", "centre_y", "area", "detector_score"), len(SLOT_WORDS))
}

# `complete` comes with a face's last word. Without it, the next face goes into the same slot.
SLOT_WRITES = strobe(data.StructLayout({"word": range(len(SLOT_WORDS)), "value": WORD_BITS, "complete": 1}))
SLOT_ADDRESS = data.StructLayout({"word": range(len(SLOT_WORDS)), "slot": range(MAX_CONSIDERED)})
