"""Where a video file breaks off, by the lengths that its own parts state.

FFmpeg takes the end of a cut file for the end of the video. Durations and frame counts cannot tell either, as a
variable rate, an edit list or a longer sound track makes them disagree in a healthy file.
"""

import os
from collections.abc import Callable
from pathlib import Path

_HEADER_BYTES = 27 + 255  # the longest is an Ogg page's

_MP4_BOXES = b"ftyp moov mdat moof mfra sidx styp free skip wide uuid meta".split()
_SEGMENT, _CLUSTER = b"\x18\x53\x80\x67", b"\x1f\x43\xb6\x75"
_ASF_HEADER, _ASF_DATA = (bytes.fromhex(f"{first}26b2758e66cf11a6d900aa0062ce6c") for first in (30, 36))


def find_break(path: str | Path, demuxer: str) -> int | None:
    """How many of a broken file's bytes can be trusted. None if it is whole, or if its format states no lengths."""
    walk = _WALKS.get(demuxer.split(",")[0])
    if walk is None:
        return None
    with Path(path).open("rb") as file:

        def header_at(offset: int) -> bytes:
            file.seek(offset)
            return file.read(_HEADER_BYTES)

        return walk(header_at, os.fstat(file.fileno()).st_size)


HeaderAt = Callable[[int], bytes]


def _chain(length_of: Callable[[bytes], int]) -> Callable[[HeaderAt, int], int | None]:
    """For parts that follow one another. A length of 0 ends the walk: cameras append data of their own."""

    def walk(header_at: HeaderAt, size: int) -> int | None:
        offset = 0
        while offset < size and (length := length_of(header_at(offset))):
            offset += length
        return size if offset > size else None

    return walk


def _mp4_box(header: bytes) -> int:
    length = int.from_bytes(header[:4]) if header[4:8] in _MP4_BOXES else 0
    return int.from_bytes(header[8:16]) if length == 1 else length


def _ogg_page(header: bytes) -> int:
    if not b"OggS".startswith(header[:4]):
        return 0
    segments = int.from_bytes(header[26:27])
    return 27 + segments + sum(header[27 : 27 + segments])


def _asf_object(header: bytes) -> int:
    return int.from_bytes(header[16:24], "little") if header[:16] in (_ASF_HEADER, _ASF_DATA) else 0


def _matroska(header_at: HeaderAt, size: int) -> int | None:
    """Down to each block, since a browser's recording states no length above that, and FFmpeg skips over holes."""
    previous, offset, stated_end = 0, 0, None
    while offset < (stated_end or size):
        header = header_at(offset).ljust(_HEADER_BYTES, b"\0")
        # An element's id and length each give their own width by their leading zeros.
        id_width = 9 - header[0].bit_length()
        width = 9 - header[id_width].bit_length()
        if id_width > 4 or width > 8:
            return previous  # where the hole began
        unknown = (1 << 7 * width) - 1
        length, body = int.from_bytes(header[id_width : id_width + width]) & unknown, offset + id_width + width
        if header[:4] == _SEGMENT and 0 < length < unknown:
            stated_end = body + length
        end = body if header[:4] in (_SEGMENT, _CLUSTER) else body + length
        if end > size:
            return offset
        previous, offset = offset, end
    return None


def _avi(header_at: HeaderAt, size: int) -> int | None:
    """Down to each frame's chunk, since FFmpeg skips over holes. A long file is several RIFF chunks in a row."""
    previous = offset = stated_end = 0
    while offset < size:
        header = header_at(offset)
        name, length = header[:4], int.from_bytes(header[4:8], "little")
        if name == b"RIFF":
            stated_end = offset + 8 + length if 0 < length < 0xFFFFFFFF else size  # a stream states no length
        elif offset >= stated_end:
            return None
        end = offset + 12 if name in (b"RIFF", b"LIST") else offset + 8 + length
        if end > size:
            return offset
        if not any(name):
            return previous
        previous, offset = offset, end + end % 2
    return size if stated_end > size else None


_WALKS = {
    "mov": _chain(_mp4_box),
    "asf": _chain(_asf_object),
    "ogg": _chain(_ogg_page),
    "matroska": _matroska,
    "avi": _avi,
}
