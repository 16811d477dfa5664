import random
import re

import numpy as np
import pytest

from ffp.errors import FfpError
from ffp.rom import FORMATS, coe, intel_hex, mif, readmemh


def read_mif(text):
    lines = re.findall(r"^(\w+) : (\w+);$", text, re.MULTILINE)
    assert [int(address, 16) for address, _ in lines] == list(range(int(re.search(r"DEPTH=(\d+);", text)[1])))
    return [int(word, 16) for _, word in lines]


def read_intel_hex(text):
    *records, end = (bytes.fromhex(line.removeprefix(":")) for line in text.splitlines())
    assert end == b"\0\0\0\1\xff"
    words, base = [], 0
    for record in records:
        assert sum(record) % 256 == 0
        assert record[0] == len(record) - 5
        if record[3] == 2:
            base = int.from_bytes(record[4:-1]) * 16
        else:
            assert base + int.from_bytes(record[1:3]) == len(words)
            words.append(int.from_bytes(record[4:-1]))
    return words


READERS = {
    "mif": read_mif,
    "hex": read_intel_hex,
    "coe": lambda text: [int(word, 16) for word in text.split("vector=")[1].split(";")[0].split(",")],
    "mem": lambda text: [int(word, 16) for word in text.split()],
}


def test_the_text_of_each_format():
    words = [0x1A5, -1]
    header = "WIDTH=9;\nDEPTH=2;\nADDRESS_RADIX=HEX;\nDATA_RADIX=HEX;\n"
    assert mif(words, 9) == header + "CONTENT BEGIN\n0 : 1A5;\n1 : 1FF;\nEND;\n"
    assert intel_hex(words, 9) == ":0200000001A558\n:0200010001FFFD\n:00000001FF\n"
    assert coe(words, 9) == "memory_initialization_radix=16;\nmemory_initialization_vector=\n1A5,\n1FF;\n"
    assert readmemh(np.array(words), 9) == "1A5\n1FF\n"


@pytest.mark.parametrize("name", FORMATS)
@pytest.mark.parametrize("width", [1, 8, 18, 512])
def test_words_read_back(name, width):
    rng = random.Random(width)
    words = [0, 2**width - 1, *(rng.getrandbits(width) for _ in range(300))]
    assert READERS[name](FORMATS[name](words, width)) == words


def test_intel_hex_addresses_more_than_65536_words():
    words = [address % 251 for address in range(65540)]
    assert read_intel_hex(intel_hex(words, 8)) == words


@pytest.mark.parametrize("write", FORMATS.values())
@pytest.mark.parametrize(("words", "message"), [([0, 256], "word 1"), ([-129], "word 0"), ([], "at least one")])
def test_bad_words_are_refused(write, words, message):
    with pytest.raises(FfpError, match=message):
        write(words, 8)
