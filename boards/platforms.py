"""The platforms that amaranth-boards lacks."""

from amaranth.build import Attrs, Clock, DiffPairs, Pins, Resource, Subsignal
from amaranth.vendor import GowinPlatform
from amaranth_boards.resources import ButtonResources, LEDResources, SPIFlashResources, UARTResource

_3V3 = Attrs(IO_TYPE="LVCMOS33")


class TangNano20kPlatform(GowinPlatform):
    """Its SDRAM is in the FPGA's package, and has no pins to name."""

    part, family = "GW2AR-LV18QN88C8/I7", "GW2AR-18C"
    default_clk = "clk27"
    connectors = ()
    resources = (
        Resource("clk27", 0, Pins("4", dir="i"), Clock(27e6), _3V3),
        *ButtonResources(pins="88 87", attrs=Attrs(IO_TYPE="LVCMOS33", PULL_MODE="DOWN")),
        *LEDResources(pins="15 16 17 18 19 20", invert=True, attrs=_3V3),
        UARTResource(0, rx="70", tx="69", attrs=_3V3),
        *SPIFlashResources(0, cs_n="60", clk="59", copi="61", cipo="62", attrs=_3V3),
        Resource(
            "hdmi",
            0,
            Subsignal("clk", DiffPairs("33", "34", dir="o")),
            Subsignal("d", DiffPairs("35 37 39", "36 38 40", dir="o")),
            Attrs(IO_TYPE="LVDS25", PULL_MODE="NONE"),
        ),
    )
