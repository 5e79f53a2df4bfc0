"""Vector operations on 64 pixels at once, which Numba does not find in plain loops.

They are generic LLVM, so each processor gets its own instructions. They check no bounds. After
editing this file, delete __pycache__: Numba's cache does not notice.
"""

from collections.abc import Callable
from typing import Any

from llvmlite import ir  # type: ignore[import-untyped]
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic

LANES = 64
SAMPLES = 2
"""How many samples `pair_dots` takes at a time: enough to hide the multiplier's latency."""
_SHORT, _INT = ir.IntType(16), ir.IntType(32)
# Numba supplies each operation's first argument, so callers leave it out.
_operation: Callable[[Any], Callable[..., Any]] = intrinsic


def _data(context: Any, builder: Any, kind: Any, array: Any) -> Any:
    return context.make_array(kind)(context, builder, array).data


def _vector_at(builder: Any, data: Any, index: Any, element: Any, lanes: int = LANES) -> Any:
    return builder.bitcast(builder.gep(data, [index]), ir.VectorType(element, lanes).as_pointer())


def _shuffled(builder: Any, vector: Any, order: list[int]) -> Any:
    return builder.shuffle_vector(vector, vector, ir.VectorType(_INT, len(order))(order))


def _repeated(builder: Any, value: Any) -> Any:
    single = builder.insert_element(ir.VectorType(value.type, 1)(None), value, _INT(0))
    return _shuffled(builder, single, [0] * LANES)


@_operation
def at_most(typing: Any, values: Any, start: Any, limit: Any) -> Any:
    """A uint64 whose bit i says whether values.flat[start + i] <= limit, both taken as signed."""

    def build(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        data = _data(context, builder, values, args[0])
        lanes = builder.load(_vector_at(builder, data, args[1], args[2].type), align=1)
        below = builder.icmp_signed("<=", lanes, _repeated(builder, args[2]))
        return builder.bitcast(below, ir.IntType(LANES))

    return types.uint64(values, types.intp, values.dtype), build


@_operation
def first_lane(typing: Any, mask: Any) -> Any:
    """The place of the lowest bit that is set in `mask`."""

    def build(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        return builder.cttz(args[0], cgutils.false_bit)

    return types.int64(types.uint64), build


@_operation
def add_where(typing: Any, totals: Any, start: Any, mask: Any, amount: Any) -> Any:
    """Add `amount` to the int32 totals.flat[start + i] for each bit i of `mask`."""

    def build(context: Any, builder: Any, signature: Any, args: Any) -> None:
        place = _vector_at(builder, _data(context, builder, totals, args[0]), args[1], _INT)
        chosen = builder.bitcast(args[2], ir.VectorType(ir.IntType(1), LANES))
        old = builder.load(place, align=1)
        new = builder.add(old, _repeated(builder, args[3]))
        builder.store(builder.select(chosen, new, old), place, align=1)

    return types.void(totals, types.intp, types.uint64, types.int32), build


@_operation
def pair_dots(typing: Any, pixels: Any, samples: Any, first: Any, pairs: Any, out: Any) -> Any:
    """out[s, i] = the dot product of pixel i and sample first + s, exact in 32 bits.

    `pixels` is int16 (pairs, LANES, 2), and `samples` is int16 (n, 2 * pairs). Processors multiply
    and add such neighbouring pairs in one instruction.
    """

    def build(context: Any, builder: Any, signature: Any, args: Any) -> None:
        pixel_data, sample_data, out_data = (
            _data(context, builder, signature.args[i], args[i]) for i in (0, 1, 4)
        )
        index, wide = args[2].type, ir.VectorType(_INT, 2 * LANES)
        zeros = ir.VectorType(_INT, LANES)(None)
        sums = [cgutils.alloca_once_value(builder, zeros) for _ in range(SAMPLES)]
        with cgutils.for_range(builder, args[3]) as pair:
            start = builder.mul(pair.index, index(2 * LANES))
            lanes = builder.load(_vector_at(builder, pixel_data, start, _SHORT, 2 * LANES), align=1)
            for s, total in enumerate(sums):
                row = builder.mul(builder.add(args[2], index(s)), args[3])
                at = builder.mul(builder.add(row, pair.index), index(2))
                both = builder.bitcast(builder.gep(sample_data, [at]), _INT.as_pointer())
                spread = builder.bitcast(
                    _repeated(builder, builder.load(both, align=1)), lanes.type
                )
                products = builder.mul(builder.sext(lanes, wide), builder.sext(spread, wide))
                even, odd = (
                    _shuffled(builder, products, list(range(i, 2 * LANES, 2))) for i in (0, 1)
                )
                builder.store(builder.add(builder.load(total), builder.add(even, odd)), total)
        for s, total in enumerate(sums):
            place = _vector_at(builder, out_data, index(s * LANES), _INT)
            builder.store(builder.load(total), place, align=1)

    return types.void(pixels, samples, types.intp, types.intp, out), build
