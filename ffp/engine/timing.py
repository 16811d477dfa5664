"""The network core's latencies and waits, in clocks.

The gateware's blocks declare their latencies from here, because the cost model adds up the same numbers. After adding
a register to a block, raise its number here: the blocks around it and the predicted cycles then follow.
"""

from ffp.engine.sizes import NetworkSizes
from ffp.scratch import ScratchSizes

SEQUENCER_LATENCY = 1  # from a state of the sequencer to its token, its scratch index and `finished`
TABLE_LATENCY = 4  # from a table address to its word in a register
OPERAND_LATENCY = 1  # from the scratch memory's words to the lanes' operand registers
MULTIPLY_LATENCY = 2  # from the operands to the pair of products that an accumulator adds
CAPTURE_LATENCY = 1  # from a tile's last pair of products to its first position's sums
REQUANTISER_LATENCY = 5  # from a sum to its byte
ORDER_LATENCY = 1  # from the requantisers' words to those words in the writer's order
WRITER_LATENCY = 2  # from an advance of the writer to its write of the scratch memory
WRITER_WORD_DELAY = 4  # from an advance of the writer to the word that it takes
CROPPER_REQUEST_LATENCY = 5  # how much later the cropper's first read comes than the fetcher's
MEMORY_LATENCY = 10  # assumed of the SDRAM

BUNDLE_OVERHEAD = 3  # its header and two biases

QUOTIENT_BITS = 13
DIVISION = 2 * QUOTIENT_BITS + 1

STORE_DELAY = WRITER_WORD_DELAY - 1  # a storing writer walks this much later, so that each address meets its word

# The ring's level is known in blocks. The sequencer waits unless more than two whole blocks lie ahead of it, which
# covers a whole instruction, and all the tokens that are on their way to the table.
RING_BLOCK_WORDS = 8
RING_LEAD_BLOCKS = 3
RING_RESERVE = 64  # words of the ring that a bundle cannot fill if it is to be read again


def crop_latency(sizes: NetworkSizes) -> int:
    """What a crop takes beyond a clock for each sample."""
    return MEMORY_LATENCY + (CROPPER_REQUEST_LATENCY if sizes.crops else 0) - SEQUENCER_LATENCY


def operand_latency(scratch: ScratchSizes) -> int:
    """From a step's issue to its operands at the multipliers."""
    return SEQUENCER_LATENCY + scratch.read_latency + OPERAND_LATENCY


def shortest_bundle(scratch: ScratchSizes) -> int:
    """A bundle must last until its header, which says what follows, has arrived."""
    return operand_latency(scratch) + 2


def flush(scratch: ScratchSizes, drain_clocks: int) -> int:
    """From an instruction's last step to its last write, after which the next may replace it."""
    first_word = operand_latency(scratch) + MULTIPLY_LATENCY + CAPTURE_LATENCY + REQUANTISER_LATENCY + ORDER_LATENCY
    return first_word - WRITER_WORD_DELAY + WRITER_LATENCY + drain_clocks - 1


def result(count: int, scratch: ScratchSizes) -> int:
    """From the last instruction's end to the job's, with `count` bytes that are each taken at once."""
    return count + operand_latency(scratch) + 3
