"""Short vectors of float64 that live in registers, for use inside kernels.

Loops over a handful of classes, or with a NaN check in them, defeat the compiler's vectoriser.
Lanes state the vector form outright, and LLVM maps them onto whatever the processor has.
They take + - * / and comparisons, with each other or with a number; a comparison gives 1 or 0.
`load`, `store`, `item` and `put` address a C-ordered array by flat index. They check bounds only
with NUMBA_BOUNDSCHECK=1.
"""

import math
import operator
from collections.abc import Callable
from typing import Any

from llvmlite import ir
from numba import types
from numba.extending import intrinsic, lower_builtin, models, register_model, type_callable

from naivete.kernels.internals import element_pointer, emit_loop, emit_stack_slot

DOUBLE, INT64, INT32 = ir.DoubleType(), ir.IntType(64), ir.IntType(32)
# Vector widths. AVX2 has 16 registers of 4 numbers each.
NARROW = 4  # One register: for running across classes or columns.
MEDIUM = 16  # Four registers: for formulas that need several vectors at once.
WIDE = 32  # Eight registers, enough to hide arithmetic's latency: for running across rows.


def padded(count: int) -> int:
    """The next multiple of NARROW."""
    return -(-count // NARROW) * NARROW


class Lanes(types.Type):
    def __init__(self, width: int) -> None:
        self.width = width
        super().__init__(f"Lanes{width}")


@register_model(Lanes)
class _LanesModel(models.PrimitiveModel):
    def __init__(self, manager: Any, lanes: Lanes) -> None:
        super().__init__(manager, lanes, ir.VectorType(DOUBLE, lanes.width))


def _broadcast(context: Any, builder: Any, value: Any, kind: Any, width: int) -> Any:
    if isinstance(kind, Lanes):
        return value
    empty = ir.Constant(ir.VectorType(DOUBLE, width), None)
    number = context.cast(builder, value, kind, types.float64)
    first = builder.insert_element(empty, number, INT32(0))
    return builder.shuffle_vector(first, empty, ir.Constant(ir.VectorType(INT32, width), None))


def _lanewise(function: Any, arity: int, emit: Callable[..., Any]) -> None:
    """Teach numba `function` for every mix of lanes and numbers."""

    def result(*kinds: Any) -> Lanes | None:
        return next((kind for kind in kinds if isinstance(kind, Lanes)), None)

    typers = {1: lambda a: result(a), 2: lambda a, b: result(a, b)}
    type_callable(function)(lambda _: typers.get(arity, lambda a, b, c: result(a, b, c)))

    def lower(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        width = signature.return_type.width
        vectors = [
            _broadcast(context, builder, value, kind, width)
            for value, kind in zip(values, signature.args)
        ]
        return emit(builder, *vectors)

    for mix in range(1, 2**arity):
        kinds = [Lanes if mix >> place & 1 else types.Number for place in range(arity)]
        lower_builtin(function, *kinds)(lower)


def _arithmetic(name: str) -> Callable[..., Any]:
    return lambda builder, a, b: getattr(builder, name)(a, b, flags=("contract",))


def _comparison(sign: str) -> Callable[..., Any]:
    return lambda builder, a, b: builder.uitofp(builder.fcmp_ordered(sign, a, b), a.type)


def where(condition: Any, yes: Any, no: Any) -> Any:
    """Lane by lane, `yes` where the condition is not 0."""


def maximum(a: Any, b: Any) -> Any:
    """Lane by lane, `a` where it is greater, else `b`."""


def exp(power: Any) -> Any:
    """e to a power of at most 0, within 2 units in the last place. Under 1e-307 it gives 0."""


def _emit_exp(builder: Any, x: Any) -> Any:
    """e**x = 2**n * e**rest, where x = n ln 2 + rest, and e**rest is a Taylor series.

    ln 2 is split in two so that `rest` is exact (Cody and Waite's range reduction). As rest is
    at most ln 2 / 2, twelve terms of the series reach float64's precision.
    """
    add, multiply = _arithmetic("fadd"), _arithmetic("fmul")
    integers = ir.VectorType(INT64, x.type.count)
    # Adding 1.5 * 2**52 rounds x / ln 2 to an integer n, and leaves n + 1023 in the low bits.
    rounder = 1.5 * 2**52 + 1023
    rounded = add(builder, multiply(builder, x, x.type(1 / math.log(2))), x.type(rounder))
    n = builder.fsub(rounded, x.type(rounder))
    rest = x
    for part_of_ln2 in (0.6931471803691238, 1.9082149292705877e-10):
        rest = add(builder, multiply(builder, n, x.type(-part_of_ln2)), rest)
    series = x.type(1 / math.factorial(12))
    for order in range(11, -1, -1):
        series = add(builder, multiply(builder, series, rest), x.type(1 / math.factorial(order)))
    two_to_n = builder.bitcast(
        builder.shl(builder.bitcast(rounded, integers), integers(52)), x.type
    )
    in_range = builder.fcmp_ordered(">", x, x.type(-707.0))
    return builder.select(in_range, builder.fmul(series, two_to_n), x.type(0.0))


for _name, _instruction in {"add": "fadd", "sub": "fsub", "mul": "fmul", "truediv": "fdiv"}.items():
    _lanewise(getattr(operator, _name), 2, _arithmetic(_instruction))
    _lanewise(getattr(operator, f"i{_name}"), 2, _arithmetic(_instruction))
for _name, _sign in {"lt": "<", "le": "<=", "gt": ">", "ge": ">=", "eq": "=="}.items():
    _lanewise(getattr(operator, _name), 2, _comparison(_sign))
_lanewise(where, 3, lambda b, test, x, y: b.select(b.fcmp_ordered("!=", test, x.type(0.0)), x, y))
_lanewise(maximum, 2, lambda b, x, y: b.select(b.fcmp_ordered(">", x, y), x, y))
_lanewise(exp, 1, _emit_exp)


@intrinsic
def item(_: Any, array: Any, index: Any) -> Any:
    """array.flat[index], without the cost of allowing for negative indices."""

    def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        return builder.load(element_pointer(context, builder, array, values[0], values[1]))

    return array.dtype(array, types.intp), emit


@intrinsic
def put(_: Any, array: Any, index: Any, value: Any) -> Any:
    """array.flat[index] = value, likewise."""

    def emit(context: Any, builder: Any, signature: Any, values: Any) -> None:
        builder.store(values[2], element_pointer(context, builder, array, values[0], values[1]))

    return types.void(array, types.intp, array.dtype), emit


@intrinsic(prefer_literal=True)
def zeros(_: Any, width: Any) -> Any:
    """So many lanes of 0. `width` is a constant."""
    lanes = Lanes(width.literal_value)
    return lanes(width), lambda context, *_: context.get_value_type(lanes)(0.0)


@intrinsic(prefer_literal=True)
def load(_: Any, array: Any, index: Any, width: Any) -> Any:
    """From float64 or float32. `width` is a constant, or lanes to match."""
    lanes = width if isinstance(width, Lanes) else Lanes(width.literal_value)
    doubles = ir.VectorType(DOUBLE, lanes.width)

    def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        pointer = element_pointer(context, builder, array, values[0], values[1], lanes.width)
        stored = ir.VectorType(context.get_value_type(array.dtype), lanes.width)
        vector = builder.load(builder.bitcast(pointer, stored.as_pointer()), align=4)
        return vector if stored.element == DOUBLE else builder.fpext(vector, doubles)

    return lanes(array, types.intp, width), emit


@intrinsic
def store(_: Any, array: Any, index: Any, lanes: Any) -> Any:
    """Write the lanes; into an int32 array, truncated."""

    def emit(context: Any, builder: Any, signature: Any, values: Any) -> None:
        target, at, vector = values
        pointer = element_pointer(context, builder, array, target, at, lanes.width)
        if array.dtype == types.int32:
            vector = builder.fptosi(vector, ir.VectorType(INT32, lanes.width))
        builder.store(vector, builder.bitcast(pointer, vector.type.as_pointer()), align=4)

    return types.void(array, types.intp, lanes), emit


@intrinsic
def add_into(_: Any, array: Any, index: Any, lanes: Any, count: Any, step: Any) -> Any:
    """array[index + i * step] += lanes[i], for as many of the first `count` lanes as there are."""

    def emit(context: Any, builder: Any, signature: Any, values: Any) -> None:
        destination, at, vector, wanted, stride = values
        width = INT64(lanes.width)
        enough = builder.icmp_signed(">=", wanted, width)
        used = builder.select(enough, width, wanted)
        reach = builder.add(builder.mul(builder.sub(used, INT64(1)), stride), INT64(1))
        pointer = element_pointer(context, builder, array, destination, at, reach)
        whole = builder.and_(enough, builder.icmp_signed("==", stride, INT64(1)))
        with builder.if_else(whole) as (at_once, one_by_one):
            with at_once:
                target = builder.bitcast(pointer, vector.type.as_pointer())
                builder.store(builder.fadd(builder.load(target, align=8), vector), target, align=8)
            with one_by_one:
                spilled = emit_stack_slot(builder, vector.type)
                builder.store(vector, spilled)
                spilled = builder.bitcast(spilled, DOUBLE.as_pointer())
                with emit_loop(builder, INT64(0), used, INT64(1)) as (lane, _):
                    target = builder.gep(pointer, [builder.mul(lane, stride)])
                    addend = builder.load(builder.gep(spilled, [lane]))
                    builder.store(builder.fadd(builder.load(target), addend), target)

    return types.void(array, types.intp, lanes, types.intp, types.intp), emit


def _fold(combine: Callable[..., Any]) -> Any:
    """An intrinsic that combines lanes into one number, half against half."""

    def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        vector = values[0]
        while (half := vector.type.count // 2) > 0:
            picks = (ir.VectorType(INT32, half)(list(range(at, at + half))) for at in (0, half))
            lower, upper = (builder.shuffle_vector(vector, vector, pick) for pick in picks)
            vector = combine(builder, lower, upper)
        return builder.extract_element(vector, INT32(0))

    return intrinsic(lambda _, lanes: (types.float64(lanes), emit))


# The sum of the lanes, and the largest of them.
total = _fold(lambda builder, a, b: builder.fadd(a, b))
largest = _fold(lambda builder, a, b: builder.select(builder.fcmp_ordered(">", a, b), a, b))
