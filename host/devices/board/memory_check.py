"""The memory's part of `ffp selftest`."""

import random

import numpy as np

from ffp import wire
from ffp.errors import FfpError
from host.devices.board.link import Link

_BLOCK_WORDS = 4096  # two rows in every bank


def check_memory(link: Link) -> str:
    """Gives what was tested, or raises an error that names the bits at fault."""
    connection = link.connect()
    store = connection.info.store
    addresses = [store.address_of(1 << line) for line in range((store.tables_address - 1).bit_length())]
    _check_address_lines(link, addresses)
    _check_block(link, words := min(store.frame_words, _BLOCK_WORDS))
    kind = f"SDRAM, capture setting {connection.capture} (nominal: {wire.NOMINAL_CAPTURE})"
    return f"{'inside the FPGA' if store.on_chip else kind}; {len(addresses)} address bits, {words:,} random words"


def _written_and_read(link: Link, blocks: dict[int, bytes]) -> bytes:
    """All the blocks lie in frame slots, which no host trusts, so nothing that the board has been sent is lost."""
    writes = [request for address, content in blocks.items() for request in wire.write_memory(address, content)]
    reads = [request for address, content in blocks.items() for request in wire.read_memory(address, len(content) // 2)]
    return b"".join(answer.payload for answer in link.execute(writes + reads))


def _check_address_lines(link: Link, of_lines: list[int]) -> None:
    """Each of these addresses raises one of the memory's lines. If that is dead, its word lands on the word at 0."""
    addresses = [0, *of_lines]
    words = np.array(random.sample(range(1 << 16), len(addresses)), "<u2")
    blocks = {address: word.tobytes() for address, word in zip(addresses, words, strict=True)}
    read = np.frombuffer(_written_and_read(link, blocks), "<u2")
    for address, written, word in zip(addresses, words, read, strict=True):
        if word != written and word in words:
            other = addresses[words.tolist().index(word)]
            bits = " and ".join(str(line) for line, own in enumerate(of_lines) if own in (address, other))
            raise FfpError(f"the addresses {address:#x} and {other:#x} are one word: address bit {bits} is at fault")
    _require_same_words(words, read)


def _check_block(link: Link, count: int) -> None:
    content = random.randbytes(2 * count)
    _require_same_words(np.frombuffer(content, "<u2"), np.frombuffer(_written_and_read(link, {0: content}), "<u2"))


def _require_same_words(written: np.ndarray, read: np.ndarray) -> None:
    if wrong := int(np.bitwise_or.reduce(written ^ read)):
        bits = ", ".join(str(bit) for bit in range(16) if wrong >> bit & 1)
        count = np.count_nonzero(written != read)
        raise FfpError(f"{count:,} of {len(written):,} words came back wrong, in these data bits: {bits}")
