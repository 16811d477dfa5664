"""The network core's waits, in clocks. The gateware is built from them and the cost model adds them up."""

from ffp.engine.sizes import NetworkSizes
from ffp.scratch import ScratchSizes

QUOTIENT_BITS = 13
DIVISION = 2 * QUOTIENT_BITS + 1
TABLE_LATENCY = 4
MEMORY_LATENCY = 10  # assumed of the SDRAM


def crop_latency(sizes: NetworkSizes) -> int:
    return MEMORY_LATENCY + (5 if sizes.crops else 0)


def operand_latency(scratch: ScratchSizes) -> int:
    """From a step's issue to its operands at the multipliers."""
    return scratch.read_latency + 2


def shortest_bundle(scratch: ScratchSizes) -> int:
    """A bundle must last until its header, which says what follows, has arrived."""
    return operand_latency(scratch) + 2


def flush(sizes: NetworkSizes, scratch: ScratchSizes) -> int:
    """From an instruction's last bundle until the next may replace it."""
    return operand_latency(scratch) + sizes.positions + 4
