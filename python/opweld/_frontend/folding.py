"""Computes small tensors while the graph is built, so that they can serve as shapes and counts.

Exporters write `x.view(x.size(0), -1)` as ops on a tensor of sizes. Its elements are known here,
each as a number or as a formula; an array with a formula in it has NumPy's type `object`. Only
exact functions are folded, so it never shows in a result whether one was.
"""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from opweld._frontend import sizes
from opweld._frontend.dtypes import BOOL, FLOAT32, FLOAT64, INT32, INT64, DType, is_integer
from opweld._frontend.sizes import Size

MAX_ELEMENTS = 256


def _is_equal(a: Size, b: Size) -> Size:
    return 1 - sizes.less(a, b) - sizes.less(b, a)


def _sign(a: Size) -> Size:
    return sizes.less(0, a) - sizes.less(a, 0)


def _abs(a: Size) -> Size:
    return a if sizes.is_at_most(0, a) else sizes.maximum(a, -a)


def _floor_div(a: Size, b: Size) -> Size:
    return 0 if b == 0 else a // b


def _div(a: Size, b: Size) -> Size:
    """Toward zero."""
    if (quotient := _floor_div(a, b)) * b == a:
        return quotient
    divisor = _abs(b)
    above = _floor_div(sizes.maximum(a, 0), divisor)
    is_never_below = sizes.is_at_most(0, a) or sizes.is_at_most(1 - divisor, a)
    below = 0 if is_never_below else _floor_div(sizes.maximum(-a, 0), divisor)
    return (above - below) * (1 if sizes.is_at_most(0, b) else _sign(b))


def _remainder(quotient: Callable[[Size, Size], Size]) -> Callable[[Size, Size], Size]:
    return lambda a, b: sizes.choose(_is_equal(b, 0), 0, a - quotient(a, b) * b)


def _exact_power(x: NDArray[Any], y: NDArray[Any]) -> NDArray[Any] | None:
    """Whole squares and their roots, such as the side of a grid of patches."""
    power = np.power(x, y)
    root, square = (power, x) if (y == 0.5).all() else (x, power)
    is_exact = (root % 1 == 0) & (root * root == square) & (root > 0) & (square < 2**24)
    return power if ((y == 0.5).all() or (y == 2).all()) and is_exact.all() else None


# A bool is 0 or 1 here.
_ON_INTEGERS: dict[str, Callable[..., Size]] = {
    "add": lambda a, b: a + b,
    "sub": lambda a, b: a - b,
    "mul": lambda a, b: a * b,
    "neg": lambda a: -a,
    "abs": _abs,
    "sign": _sign,
    "div": _div,
    "floor_div": _floor_div,
    "mod": _remainder(_div),
    "floor_mod": _remainder(_floor_div),
    "min": sizes.minimum,
    "max": sizes.maximum,
    "eq": _is_equal,
    "ne": lambda a, b: 1 - _is_equal(a, b),
    "lt": sizes.less,
    "le": lambda a, b: 1 - sizes.less(b, a),
    "gt": lambda a, b: sizes.less(b, a),
    "ge": lambda a, b: 1 - sizes.less(a, b),
    "select": sizes.choose,
}
_ON_BOOLS: dict[str, Callable[..., Size]] = {
    "and": lambda a, b: a * b,
    "or": sizes.maximum,
    "xor": lambda a, b: 1 - _is_equal(a, b),
    "not": lambda a: 1 - a,
    **{kind: _ON_INTEGERS[kind] for kind in ("eq", "ne", "min", "max", "select")},
}
# Formulas have no bits.
_ON_BITS: dict[str, Callable[..., Any]] = {
    "and": np.bitwise_and,
    "or": np.bitwise_or,
    "xor": np.bitwise_xor,
    "not": np.invert,
    "shift_left": np.left_shift,
    "shift_right": np.right_shift,
}
_ON_FLOATS: dict[str, Callable[..., Any]] = {
    "add": np.add,
    "sub": np.subtract,
    "mul": np.multiply,
    "div": np.divide,
    "neg": np.negative,
    "abs": np.abs,
    "floor": np.floor,
    "round": np.rint,
    "sqrt": np.sqrt,
    "pow": _exact_power,
    "eq": np.equal,
    "ne": np.not_equal,
    "lt": np.less,
    "le": np.less_equal,
    "gt": np.greater,
    "ge": np.greater_equal,
    "select": np.where,
}
_COMBINERS = {"sum": "add", "prod": "mul", "max": "max", "min": "min"}


def array_of(elements: Sequence[Size], shape: Sequence[int], dtype: DType) -> NDArray[Any]:
    """Numbers wrap around, as they do in a kernel."""
    if sizes.is_fixed(*elements):
        return np.array([x % 2**64 for x in elements], np.uint64).astype(dtype).reshape(shape)
    return np.fromiter(elements, object).reshape(shape)


def elements_of(array: NDArray[Any]) -> list[Size]:
    return [x if isinstance(x, sizes.Formula) else int(x) for x in array.flat]


def holds_formulas(dtype: DType) -> bool:
    """Whether sizes neither wrap around nor round in this type."""
    return dtype in (BOOL, INT32, INT64)


@np.errstate(all="ignore")
def apply(
    kind: str, operands: Sequence[NDArray[Any]], source: DType, result: DType
) -> NDArray[Any] | None:
    """An elementwise function, from elements of the type `source`. None if it is not folded."""
    if source in (FLOAT32, FLOAT64):
        is_folded = kind in _ON_FLOATS and all(x.dtype != object for x in operands)
        folded = _ON_FLOATS[kind](*operands) if is_folded else None
        return None if folded is None else np.asarray(folded, result)
    if kind in _ON_BITS and all(is_integer(x.dtype) for x in operands):
        return np.asarray(_ON_BITS[kind](*operands), result)
    function = (_ON_BOOLS if source == BOOL else _ON_INTEGERS if is_integer(source) else {}).get(
        kind
    )
    if function is None:
        return None
    spread = np.broadcast_arrays(*operands)
    elements = list(map(function, *map(elements_of, spread)))
    if not (holds_formulas(result) or sizes.is_fixed(*elements)):
        return None
    return array_of(elements, spread[0].shape, result)


@np.errstate(all="ignore")
def cast(array: NDArray[Any], dtype: DType) -> NDArray[Any] | None:
    if array.dtype == object:
        if dtype == BOOL:
            return apply("ne", [array, np.zeros((), INT64)], INT64, BOOL)
        return array if holds_formulas(dtype) else None
    is_plain = all(x.kind in "biu" or x in (FLOAT32, FLOAT64) for x in (array.dtype, dtype))
    if is_plain and array.dtype.kind == "f" and is_integer(dtype):
        # A kernel saturates, where NumPy's result is undefined.
        limits, wide = np.iinfo(dtype), array.astype(FLOAT64)
        is_plain = bool(np.all((wide >= limits.min) & (wide < limits.max)))
    return array.astype(dtype) if is_plain else None


def reduce(
    kind: str, array: NDArray[Any], axes: Sequence[int], dtype: DType
) -> NDArray[Any] | None:
    """The axes keep a size of 1."""
    if dtype.kind not in "biu":
        return None
    if array.size == 0:
        shape = [1 if axis in axes else size for axis, size in enumerate(array.shape)]
        return np.full(shape, kind == "prod", dtype) if kind in ("sum", "prod") else None
    for axis in axes:
        total, *rest = np.split(array, array.shape[axis], axis)
        for part in rest:
            if (combined := apply(_COMBINERS[kind], [total, part], dtype, dtype)) is None:
                return None
            total = combined
        array = total
    return array
