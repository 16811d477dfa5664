"""Memory images as the text files that FPGA tools read."""

from collections.abc import Callable, Iterable

from ffp.errors import FfpError, require_range

MAX_WIDTH = 1 << 16
_INTEL_RECORD_BYTES = 255
_INTEL_DATA, _INTEL_END, _INTEL_SEGMENT = 0, 1, 2  # the record types that Quartus documents


def mif(words: Iterable[int], width: int) -> str:
    """Quartus's Memory Initialization File."""
    digits = _hexadecimal(words, width)
    header = f"WIDTH={width};\nDEPTH={len(digits)};\nADDRESS_RADIX=HEX;\nDATA_RADIX=HEX;\nCONTENT BEGIN\n"
    return header + "".join(f"{address:X} : {word};\n" for address, word in enumerate(digits)) + "END;\n"


def readmemh(words: Iterable[int], width: int) -> str:
    """A word a line, for Verilog's $readmemh."""
    return "".join(f"{word}\n" for word in _hexadecimal(words, width))


def intel_hex(words: Iterable[int], width: int) -> str:
    """Intel HEX as Quartus reads it: a record a word, most significant byte first, and addresses that count words."""
    require_range("the width of an Intel HEX word", width, 1, 8 * _INTEL_RECORD_BYTES)
    records, values = [], _unsigned(words, width)
    require_range("the depth of an Intel HEX memory", len(values), 1, 1 << 20)
    for address, word in enumerate(values):
        upper, lower = divmod(address, 1 << 16)
        if upper and not lower:
            records.append(_intel_record(_INTEL_SEGMENT, 0, (upper << 12).to_bytes(2, "big")))
        records.append(_intel_record(_INTEL_DATA, lower, word.to_bytes(-(-width // 8), "big")))
    return "".join([*records, _intel_record(_INTEL_END, 0, b"")])


def coe(words: Iterable[int], width: int) -> str:
    """The coefficient file of Vivado's Block Memory Generator."""
    vector = ",\n".join(_hexadecimal(words, width))
    return f"memory_initialization_radix=16;\nmemory_initialization_vector=\n{vector};\n"


# By file extension. Quartus takes a .hex file for Intel HEX, so the $readmemh form has Vivado's extension, .mem.
FORMATS: dict[str, Callable[[Iterable[int], int], str]] = {"mif": mif, "hex": intel_hex, "coe": coe, "mem": readmemh}


def _unsigned(words: Iterable[int], width: int) -> list[int]:
    """The words, with negative ones in two's complement."""
    require_range("a memory's width", width, 1, MAX_WIDTH)
    values = list(words)
    if not values:
        raise FfpError("a memory image needs at least one word")
    for address, value in enumerate(values):
        require_range(f"word {address} of a memory {width} bits wide", value, -(1 << width - 1), (1 << width) - 1)
    return [int(value) % (1 << width) for value in values]


def _hexadecimal(words: Iterable[int], width: int) -> list[str]:
    return [f"{word:0{-(-width // 4)}X}" for word in _unsigned(words, width)]


def _intel_record(kind: int, address: int, content: bytes) -> str:
    body = bytes([len(content), *address.to_bytes(2, "big"), kind]) + content
    return f":{body.hex().upper()}{-sum(body) % 256:02X}\n"
