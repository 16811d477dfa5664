"""How large a table a network needs, in a core that holds its program on the chip."""

from dataclasses import replace

from ffp.engine import NetworkSizes, compile_network
from ffp.engine.sizes import MAX_TABLE_BITS, USUAL_TABLE_WORDS
from ffp.network import Network
from ffp.scratch import ScratchSizes

_STEP = 256  # words; the table ends on a whole RAM block, with room for the core to read ahead


def needs_fitted_table(sizes: NetworkSizes, scratch: ScratchSizes, *, has_frame_store: bool) -> bool:
    """Whether a core whose sizes give it no table gets one all the same, since it has nothing to stream from."""
    return sizes.streams and (bool(scratch.split) or not has_frame_store)


def table_words_for(network: Network, sizes: NetworkSizes, scratch: ScratchSizes) -> int:
    """Refuses a network that even the largest table cannot hold."""
    largest = replace(sizes, table_words=1 << MAX_TABLE_BITS)
    steps = len(compile_network(network, largest, scratch).words) // _STEP + 1
    return min(steps * _STEP, largest.table_words)


def with_room_for(network: Network, sizes: NetworkSizes, scratch: ScratchSizes) -> NetworkSizes:
    """With a table of the usual size, or a larger one if `network` needs that."""
    return replace(sizes, table_words=max(table_words_for(network, sizes, scratch), USUAL_TABLE_WORDS))
