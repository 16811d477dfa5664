import random

import pytest

from ffp.errors import FfpError
from ffp.records import Record

RECORD = Record(flag=1, offset=-5, count=7)


def test_fields_go_least_significant_first():
    assert RECORD.pack(flag=1, offset=-2, count=65) == 0b1000001_11110_1
    assert RECORD.to_bytes(flag=1, offset=-2, count=65) == bytes([0b01_11110_1, 0b10000])


def test_random_layouts_equal_joined_bit_strings():
    rng = random.Random(0)
    for _ in range(200):
        widths = {f"field{n}": rng.randint(1, 70) * rng.choice([1, -1]) for n in range(rng.randint(1, 6))}
        bits = {name: "".join(rng.choices("01", k=abs(width))) for name, width in widths.items()}
        values = {
            name: int(text, 2) - (widths[name] < 0) * int(text[0]) * 2 ** len(text) for name, text in bits.items()
        }
        record = Record(**widths)
        assert record.pack(**values) == int("".join(reversed(bits.values())), 2)
        assert record.from_bytes(record.to_bytes(**values)) == values


@pytest.mark.parametrize(
    ("name", "value"), [("flag", 2), ("offset", 16), ("offset", -17), ("count", -1), ("count", 1.0)]
)
def test_a_value_that_does_not_fit_is_refused(name, value):
    with pytest.raises(FfpError, match=name):
        RECORD.pack(**{"flag": 0, "offset": 0, "count": 0, name: value})


def test_every_field_must_be_given():
    with pytest.raises(TypeError, match="count"):
        RECORD.pack(flag=0, offset=0)
