"""The interfaces of the blocks that turn a detect job's result into what the sensor reports."""

from amaranth.lib import data, stream, wiring
from amaranth.lib.wiring import In, Out

from ffp.sensor.faces import TABLE_WORDS
from ffp.sensor.registers import SETTINGS as SETTING_REGISTERS
from ffp.sensor.report import HEADER
from hdl.ports import strobe

PIXEL_BITS = 10  # of a place in the picture, and of its width and height

FRAME = data.StructLayout({"number": HEADER.widths["frame"], "width": PIXEL_BITS, "height": PIXEL_BITS})

# A write of one of `FaceTables.words`. Every block gets them all, and keeps those that it needs.
FACE_TABLE_WRITE = strobe(data.StructLayout({"address": range(TABLE_WORDS), "data": 16}))

# The bytes of `Report.to_bytes`, with `last` set on each report's last.
REPORTS = stream.Signature(data.StructLayout({"byte": 8, "last": 1}))

SETTINGS = data.StructLayout({name: range(highest + 1) for name, (_, highest) in SETTING_REGISTERS.items()})

# A target's pins. The inputs may be asynchronous. SDA is open drain: it is driven low while `pull_sda` is high.
I2C_PINS = wiring.Signature({"scl": In(1, init=1), "sda": In(1, init=1), "pull_sda": Out(1)})
