"""The camera's pins, from the FPGA's side."""

from amaranth.lib import data, wiring
from amaranth.lib.wiring import In, Out

PIXEL_DOMAIN = "pixel"  # whoever joins the pins to a camera clocks this domain with PCLK, and gives it no reset

VIDEO = data.StructLayout({"data": 8, "href": 1, "vsync": 1})

# Each `pull` takes its line low, so both are 0 at rest, as a register is at power-up. A resistor raises the data line.
SCCB_PINS = wiring.Signature({"pull_clock": Out(1), "pull_data": Out(1), "data": In(1, init=1)})

CAMERA_PINS = wiring.Signature({"video": In(VIDEO), "sccb": Out(SCCB_PINS)})
