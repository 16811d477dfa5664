"""Whether a TIFF has all of its tags. Pillow goes on without the lost ones, and libtiff prints a complaint."""

import os
import struct
from typing import BinaryIO

# By field type, from TIFF 6.0 and BigTIFF. A reader skips a tag of any other type.
_VALUE_BYTES = {1: 1, 2: 1, 3: 2, 4: 4, 5: 8, 6: 1, 7: 1, 8: 2, 9: 4, 10: 8, 11: 4, 12: 8, 13: 4, 16: 8, 17: 8, 18: 8}
_BIG_TIFF = 43


def has_whole_tags(file: BinaryIO, directory: int) -> bool:
    """For the image file directory that begins at this offset."""
    length = file.seek(0, os.SEEK_END)
    file.seek(0)
    header = file.read(4)
    order = "<" if header[:2] == b"II" else ">"
    formats = ("Q", "HHQQ", "Q") if _BIG_TIFF in header else ("H", "HHLL", "L")
    count, entry, offset = (struct.Struct(order + format) for format in formats)

    file.seek(directory)
    entries_size = count.unpack(file.read(count.size))[0] * entry.size
    if file.tell() + entries_size + offset.size > length:  # the next directory's offset ends it
        return False
    for _, kind, values, start in entry.iter_unpack(file.read(entries_size)):
        size = values * _VALUE_BYTES.get(kind, 0)
        if size > offset.size and start + size > length:  # a small value lies in the offset's place
            return False
    return True
