"""The wire protocol, defined once for the host and the gateware. docs/protocol.md explains it."""

import zlib
from collections.abc import Iterator
from dataclasses import dataclass
from enum import IntEnum

from ffp.errors import require_range
from ffp.frame_store import ADDRESS_BITS
from ffp.records import Record

VERSION = 2
START_BAUD = 115_200
LEAST_SPEED_UP = 1.25  # at any lesser rate a zero byte would make the UART fall back to START_BAUD
MIN_DIVISOR = 8  # clocks a bit

QUEUE_BYTES = 1024  # the board's buffer for requests, and that for results
QUEUE_ROOM = QUEUE_BYTES * 15 // 16  # how much of it requests can count on
MAX_PAYLOAD = 448  # of a request: two fit the queue, so one arrives while the other is served
MAX_REPLY_PAYLOAD = 128
JOB_BYTES = 32
TABLE_WORD_BYTES = 4
CRC_BYTES = 4

DELIMITER = b"\0"
ATTENTION_ZEROS = 8  # this many delimiters in a row stop everything that the board is doing
ATTENTION = DELIMITER * 3 * ATTENTION_ZEROS  # some may be lost while the board falls back to START_BAUD

CAPTURES = 4  # the clocks on which SDRAM read data can be taken, earliest first
NOMINAL_CAPTURE = 1

# The host's own words at the top of the SDRAM: a test pattern, and tags that name what it has uploaded.
PROBE_WORDS = TAG_AREA_WORDS = MAX_REPLY_PAYLOAD // 2
TAGS_ADDRESS = (1 << ADDRESS_BITS) - TAG_AREA_WORDS
PROBE_ADDRESS = TAGS_ADDRESS - PROBE_WORDS


class Operation(IntEnum):
    HELLO = 0  # this and INFO keep their form in every version
    INFO = 1
    WRITE = 2
    READ = 3
    TABLE = 4
    RUN = 5
    CONFIGURE = 6
    BAUD = 7


class Kind(IntEnum):
    OK = 0
    REFUSED = 1
    PART = 2  # some of a job's result; if empty, a sign of life
    DONE = 3  # the rest of it, then a JOB_TRAILER


REQUEST_HEADER = Record(sequence=8, operation=4, core=4, argument=ADDRESS_BITS)
REPLY_HEADER = Record(sequence=8, kind=2, marked=1, table_written=1, unused=4)
SETTINGS = Record(capture=2, marked=1)  # CONFIGURE's argument
JOB_TRAILER = Record(cycles=32, parts=16)


def heartbeat_bit(clock_hz: int) -> int:
    """A job sends a PART at least every 2**bit clocks, which is 25 to 50 ms."""
    return (clock_hz // 20).bit_length() - 1


def require_baud(baud: int | None) -> None:
    """For a rate that a user asks for. None leaves the choice to the driver."""
    if baud is not None:
        require_range("the baud rate", baud, 300, 100_000_000)


def divisor(clock_hz: int, baud: int) -> int:
    return round(clock_hz / baud)


@dataclass(frozen=True)
class Request:
    operation: int
    argument: int = 0
    payload: bytes = b""
    core: int = 0

    def encode(self, sequence: int) -> bytes:
        header = REQUEST_HEADER.to_bytes(
            sequence=sequence, operation=self.operation, core=self.core, argument=self.argument
        )
        return frame_request(header + self.payload)


@dataclass(frozen=True)
class Reply:
    sequence: int
    kind: int
    marked: int  # set by CONFIGURE, cleared by a reset
    table_written: int  # cleared only by loading the bitstream, which alone restores the tables' ROM images
    payload: bytes

    @classmethod
    def decode(cls, frame: bytes) -> "Reply | None":
        """The reply in the bytes between two delimiters, or None if they are damaged."""
        packet = _unstuff_from_end(frame)
        content = packet[:-CRC_BYTES]
        if len(content) < REPLY_HEADER.size or _with_crc(content) != packet:
            return None
        header = REPLY_HEADER.from_bytes(content[: REPLY_HEADER.size])
        del header["unused"]
        return cls(**header, payload=content[REPLY_HEADER.size :])


def _with_crc(content: bytes) -> bytes:
    return content + zlib.crc32(content).to_bytes(CRC_BYTES, "little")


def frame_request(content: bytes) -> bytes:
    """Add the CRC, remove zeros by COBS, and end with the delimiter."""
    frame = bytearray()
    for run in _with_crc(content).split(DELIMITER):
        while len(run) >= 254:
            frame += b"\xff" + run[:254]
            run = run[254:]
        frame += bytes([len(run) + 1]) + run
    return bytes(frame + DELIMITER)


def _unstuff_from_end(frame: bytes) -> bytes:
    """Replies put each COBS count after its run, not before, so that the board need not look ahead."""
    packet, at = bytearray(frame), len(frame) - 1
    while at >= 0 and packet[at]:
        packet[at], at = 0, at - packet[at]
    return bytes(packet[:-1]) if at == -1 else b""


def _pieces(content: bytes, word_bytes: int) -> Iterator[tuple[int, bytes]]:
    """Payloads of whole words, each with the index of its first word."""
    content += bytes(-len(content) % word_bytes)
    for start in range(0, len(content), MAX_PAYLOAD):
        yield start // word_bytes, content[start : start + MAX_PAYLOAD]


def write_memory(address: int, content: bytes) -> list[Request]:
    return [Request(Operation.WRITE, address + index, piece) for index, piece in _pieces(content, 2)]


def read_memory(address: int, words: int) -> list[Request]:
    most = MAX_REPLY_PAYLOAD // 2
    return [Request(Operation.READ, address + at, bytes([min(most, words - at)])) for at in range(0, words, most)]


def write_table(core: int, content: bytes) -> list[Request]:
    return [Request(Operation.TABLE, index, piece, core) for index, piece in _pieces(content, TABLE_WORD_BYTES)]


def run_job(core: int, job: bytes) -> Request:
    """The job goes highest byte first, so that a build needs no more of the job register than its cores read."""
    return Request(Operation.RUN, payload=job[::-1], core=core)


def configure(capture: int, marked: int) -> Request:
    return Request(Operation.CONFIGURE, SETTINGS.pack(capture=capture, marked=marked))


READ_INFO = Request(Operation.INFO, payload=bytes([MAX_REPLY_PAYLOAD // 2]))
