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
    """The link's side of the UART.

    Ports:
        received: Bytes from the host, at least two clocks apart.
        room: Low while the request queue is nearly full. A UART cannot wait, but the virtual board's host does.
        send: Bytes for the host.
        divisor: A new number of clocks for each bit.
    """
    return wiring.Signature(
        {
            "received": In(ARRIVING_BYTES),
            "room": Out(1),
            "send": Out(BYTES),
            "divisor": Out(strobe(range(start_divisor + 1))),
        }
    )
