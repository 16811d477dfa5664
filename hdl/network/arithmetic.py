"""Arithmetic in logic cells, written so that it maps to few of them."""

from collections.abc import Sequence

from amaranth import Array, Cat, Const, Module, Mux, Signal, Value, signed
from amaranth.lib import data

from hdl.pipeline import delay, register

# A weight in base 4. Each low digit is stored plus 2, so it runs from -2 to 1. The top digit runs from -2 to 2.
DIGITS = data.StructLayout({"low": data.ArrayLayout(2, 3), "top": signed(3)})
_LOW_DIGITS_OFFSET = 0b10_10_10

_ROW = signed(10)  # twice a signed or unsigned byte
_PAIR_SUM = signed(17)


def add_with_carry(first: Value, second: Value, carry: Value) -> Value:
    """One carry chain, where a sum of three terms would become two."""
    terms = [Cat(carry, term).as_signed() if term.shape().signed else Cat(carry, term) for term in (first, second)]
    return (terms[0] + terms[1]).shift_right(1)


def digits_of(weight: Value) -> Value:
    """A signed byte as DIGITS."""
    return (weight + _LOW_DIGITS_OFFSET)[: DIGITS.size]


def sum_of_two_products(
    m: Module, name: str, operands: Sequence[Value], weights: Sequence[data.View]
) -> tuple[Signal, Signal]:
    """Multiplies each of two signed 9-bit operands by its weight's DIGITS, and adds the products, in two clocks.

    Each digit gives a row, or partial product. Negating a row means inverting it and adding 1, and that 1, which the
    row "owes", enters through an adder's carry. There are eight rows but only seven adders, so this gives the sum and
    one more carry, which the accumulator must add.
    """
    first, second = (_rows(operand, weight) for operand, weight in zip(operands, weights, strict=True))
    sums, owed = [], []
    for place, ((row, owes), (other_row, other_owes)) in enumerate(zip(first, second, strict=True)):
        sums.append(register(m, f"row_sum_{name}_digit{place}", add_with_carry(row, other_row, owes)))
        owed.append(register(m, f"owed_{name}_digit{place}", other_owes))
    low, high = (_add_shifted(sums[place], sums[place + 1], 2, owed[place + 1]) for place in (0, 2))
    total = register(m, f"pair_sum_{name}", _add_shifted(low, high, 4, owed[2]), shape=_PAIR_SUM)
    return total, delay(m, f"owed_{name}", owed[0])


def _rows(operand: Value, weight: data.View) -> list[tuple[Value, Value]]:
    """For each digit, its row and whether that owes a 1. Each bit of a low digit's row is one 4-input LUT."""
    once, twice = Cat(operand, operand[-1]), Cat(0, operand)
    rows = [(Array([~twice, ~once, Const(0, _ROW.width), once])[digit], ~digit[1]) for digit in weight.low]
    odd, nonzero_if_even, negative = weight.top
    rows.append((Mux(odd, once, Mux(nonzero_if_even, twice, 0)) ^ negative.replicate(_ROW.width), negative))
    return [(Value.cast(row).as_signed(), owes) for row, owes in rows]


def _add_shifted(low: Value, high: Value, shift: int, carry: Value) -> Value:
    """`low` + (`high` + `carry`) << `shift`, in which the low bits need no adder."""
    return Cat(low[:shift], add_with_carry(low.shift_right(shift), high, carry)).as_signed()
