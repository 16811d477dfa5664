"""The streams inside the link."""

from amaranth.lib import data, stream, wiring
from amaranth.lib.wiring import In, Out

from hdl.ports import BYTES, strobe

ARRIVING_BYTES = strobe(8)  # at least two clocks apart

# A packet's bytes, then one more item that has `end` set and no byte.
PACKET_ITEM = data.StructLayout({"byte": 8, "end": 1})
PACKETS = stream.Signature(PACKET_ITEM)
ARRIVING_PACKETS = strobe(PACKET_ITEM)


def serial_port(start_divisor: int) -> wiring.Signature:
    """The link's side of the UART. `room` is for a sender that, unlike a UART, can wait: the virtual board's."""
    return wiring.Signature(
        {
            "received": In(ARRIVING_BYTES),
            "room": Out(1),
            "send": Out(BYTES),
            "divisor": Out(strobe(range(start_divisor + 1))),
        }
    )
