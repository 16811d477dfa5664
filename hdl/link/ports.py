"""The streams inside the link."""

from amaranth.lib import data, stream, wiring
from amaranth.lib.wiring import In, Out

from hdl.ports import TABLE_WRITE

BYTES = stream.Signature(8)
ARRIVING_BYTES = stream.Signature(8, always_ready=True)  # at least two clocks apart

# A packet's bytes, then one more item that has `end` set and no byte.
PACKET_ITEM = data.StructLayout({"byte": 8, "end": 1})
PACKETS = stream.Signature(PACKET_ITEM)
ARRIVING_PACKETS = stream.Signature(PACKET_ITEM, always_ready=True)


def serial_port(start_divisor: int) -> wiring.Signature:
    """The link's side of the UART. `room` is for a sender that, unlike a UART, can wait: the virtual board's."""
    return wiring.Signature(
        {
            "received": In(ARRIVING_BYTES),
            "room": Out(1),
            "send": Out(BYTES),
            "divisor": Out(stream.Signature(range(start_divisor + 1), always_ready=True)),
        }
    )


def core_port(job_bits: int) -> wiring.Signature:
    """The link's side of a core."""
    return wiring.Signature({"job": Out(stream.Signature(job_bits)), "result": In(BYTES), "table": Out(TABLE_WRITE)})
