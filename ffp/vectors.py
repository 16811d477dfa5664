"""Vector instructions for numba's loops, which numba does not find by itself in a convolution.

They are written in LLVM's own terms, so they are exact on every processor, and LLVM chooses its widest instructions.
A tile is a tuple of vectors: for each of POSITIONS places in a map, the 32-bit sums of LANES channels. Arrays must be
flat and contiguous, and no index is checked.
"""

from typing import Any

from llvmlite import ir
from numba import extending
from numba.core import cgutils, types
from numba.extending import models, register_model

LANES = 16
POSITIONS = 6  # enough to hide a multiplier's latency, and few enough for sixteen 256-bit registers

intrinsic: Any = extending.intrinsic  # its first argument is not passed by callers, which its own types do not say

_SHORT, _WORD = ir.IntType(16), ir.IntType(32)
_SUMS = ir.VectorType(_WORD, LANES)


class _Sums(types.Type):
    def __init__(self) -> None:
        super().__init__("Sums")


@register_model(_Sums)
class _SumsModel(models.PrimitiveModel):
    def __init__(self, manager: Any, kind: Any) -> None:
        super().__init__(manager, kind, _SUMS)


_TILE = types.UniTuple(_Sums(), POSITIONS)


def _pointer(context: Any, builder: Any, kind: Any, array: Any, index: Any, to: ir.Type) -> Any:
    first = builder.gep(context.make_array(kind)(context, builder, array).data, [index])
    return builder.bitcast(first, to.as_pointer())


def _load(context: Any, builder: Any, kind: Any, array: Any, index: Any, what: ir.Type) -> Any:
    return builder.load(_pointer(context, builder, kind, array, index, what), typ=what, align=2)


def _pick(builder: Any, vector: Any, lanes: Any) -> Any:
    lanes = list(lanes)
    return builder.shuffle_vector(vector, vector, ir.Constant(ir.VectorType(_WORD, len(lanes)), lanes))


def _repeated(builder: Any, word: Any) -> Any:
    return _pick(builder, builder.insert_element(ir.Constant(_SUMS, None), word, _WORD(0)), [0] * LANES)


def _widened(builder: Any, vector: Any) -> Any:
    return builder.sext(vector, ir.VectorType(_WORD, vector.type.count))


@intrinsic
def tile_of(_: Any, biases: Any, at: Any) -> Any:
    """Each position starts with `biases[at : at + LANES]`."""

    def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        first = _load(context, builder, biases, values[0], values[1], _SUMS)
        return context.make_tuple(builder, _TILE, [first] * POSITIONS)

    return _TILE(biases, types.intp), generate


def _adding(per_lane: int) -> Any:
    """The instruction that gives each lane `per_lane` products: 2 of inputs that all lanes share, or 1 of its own."""
    shorts = ir.VectorType(_SHORT, per_lane * LANES)

    @intrinsic
    def add_products(_: Any, tile: Any, inputs: Any, starts: Any, offset: Any, weights: Any, at: Any) -> Any:
        def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
            factors = _widened(builder, _load(context, builder, weights, values[4], values[5], shorts))
            sums = cgutils.unpack_tuple(builder, values[0])
            for position, start in enumerate(cgutils.unpack_tuple(builder, values[2])):
                place = (context, builder, inputs, values[1], builder.add(start, values[3]))
                if per_lane == 1:
                    products = builder.mul(_widened(builder, _load(*place, shorts)), factors)
                else:
                    pairs = builder.bitcast(_repeated(builder, _load(*place, _WORD)), shorts)
                    both = builder.mul(_widened(builder, pairs), factors)
                    products = builder.add(*(_pick(builder, both, range(half, 2 * LANES, 2)) for half in (0, 1)))
                sums[position] = builder.add(sums[position], products)
            return context.make_tuple(builder, _TILE, sums)

        return _TILE(_TILE, inputs, starts, types.intp, weights, types.intp), generate

    return add_products


# (tile, inputs, starts, offset, weights, at): position p reads `inputs` from `starts[p] + offset`.
add_pair_products = _adding(2)  # two inputs, times each lane's two weights
add_lane_products = _adding(1)  # each lane's own input, times its weight


@intrinsic
def store_tile(
    _: Any, tile: Any, shifts: Any, at: Any, low: Any, high: Any, outputs: Any, first: Any, step: Any
) -> Any:
    """Shifts each lane by `shifts[at + lane]`, clamps it, and stores position p's lanes from `first + p * step`."""

    def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        amounts, shorts = _load(context, builder, shifts, values[1], values[2], _SUMS), ir.VectorType(_SHORT, LANES)
        lowest, highest, index = _repeated(builder, values[3]), _repeated(builder, values[4]), values[6]
        for sums in cgutils.unpack_tuple(builder, values[0]):
            sums = builder.ashr(sums, amounts)
            sums = builder.select(builder.icmp_signed("<", sums, lowest), lowest, sums)
            sums = builder.select(builder.icmp_signed(">", sums, highest), highest, sums)
            target = _pointer(context, builder, outputs, values[5], index, shorts)
            builder.store(builder.trunc(sums, shorts), target, align=2)
            index = builder.add(index, values[7])
        return context.get_dummy_value()

    return types.none(_TILE, shifts, types.intp, types.int32, types.int32, outputs, types.intp, types.intp), generate
