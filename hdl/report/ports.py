"""The interfaces of the blocks that turn a detect job's result into what the sensor reports."""

from collections.abc import Mapping

from amaranth import Module, Signal
from amaranth.lib import data, stream, wiring

from ffp.detector.detector import SCORE_RANGE
from ffp.sensor.registers import SETTINGS as SETTING_REGISTERS
from ffp.sensor.report import HEADER
from ffp.video import labels
from hdl.pipeline import register
from hdl.ports import strobe

PIXEL_BITS = 10  # of a place in the picture, and of its width and height
PERCENT_BITS, STATUS_BITS = 7, 4
SCORE_BITS = (SCORE_RANGE[1] - SCORE_RANGE[0]).bit_length()

FRAME = data.StructLayout({"number": HEADER.widths["frame"], "width": PIXEL_BITS, "height": PIXEL_BITS})

# A write of one of `FaceTables.words`, or of a monitor's labels. Each block keeps those that it needs.
FACE_TABLE_WRITE = strobe(data.StructLayout({"address": range(labels.TABLE_ADDRESS + labels.WORDS), "data": 16}))

# The bytes of `Report.to_bytes`, with `last` set on each report's last.
REPORTS = stream.Signature(data.StructLayout({"byte": 8, "last": 1}))

SETTINGS = data.StructLayout({name: range(highest + 1) for name, (_, highest) in SETTING_REGISTERS.items()})


def kept_words(
    m: Module, tables: wiring.PureInterface, first: int, fields: data.StructLayout, start: Mapping[str, int] = {}
) -> dict[str, Signal]:
    """A register for each of `fields`, which takes its word of the tables. Only one with a `start` value is reset."""
    word, kept = register(m, "table_word", tables.payload.data), {}
    for address, (name, field) in enumerate(fields, first):
        kept[name] = Signal(field.shape, name=name, init=start.get(name, 0), reset_less=name not in start)
        with m.If(register(m, f"loads_{name}", tables.valid & (tables.payload.address == address))):
            m.d.sync += kept[name].eq(word)
    return kept
