"""Arithmetic, comparisons, bits and casts."""

from __future__ import annotations

import functools

import numpy as np

from opweld._errors import Error
from opweld._frontend import Value
from opweld._frontend.dtypes import (
    FLOAT32,
    FLOAT64,
    INT32,
    INT64,
    DType,
    is_float,
    is_integer,
    name_of,
)
from opweld.onnx._node import Node, Row, Rows
from opweld.onnx._ops import float_sizes
from opweld.onnx._ops.softmax import spelled_log_softmax
from opweld.onnx._tensors import dtype_of, value_of

_UNARY = {
    **{op: op.lower() for op in ("Abs", "Neg", "Sign", "Floor", "Round", "Sqrt", "Not", "Tanh")},
    **{op: op.lower() for op in ("Exp", "Expm1", "Log", "Log1p", "Sin", "Cos")},
    **{op: op.lower() for op in ("Asin", "Acos", "Atan", "Asinh", "Acosh")},
    "IsNaN": "is_nan",
    "BitwiseNot": "not",
}
_BINARY = {
    **{op: op.lower() for op in ("Add", "Mul", "Div", "And", "Or", "Xor")},
    **{f"Bitwise{op}": op.lower() for op in ("And", "Or", "Xor")},
    "Equal": "eq",
    "Less": "lt",
    "LessOrEqual": "le",
    "Greater": "gt",
    "GreaterOrEqual": "ge",
}


def unary(composite: str) -> Row:
    return lambda node, x: node.builder.composite(composite, x)


def _unary_map(kind: str) -> Row:
    return lambda node, x: x.map(kind)


def _binary_map(kind: str) -> Row:
    return lambda node, x, y: x.map(kind, y)


def _extreme(kind: str) -> Row:
    return lambda node, *xs: functools.reduce(lambda x, y: x.map(kind, y), xs)


def _total(xs: tuple[Value, ...]) -> Value:
    return functools.reduce(lambda x, y: x + y, (x.widen() for x in xs))


def _sub(node: Node, x: Value, y: Value) -> Value:
    return spelled_log_softmax(node.history, x, y) or x - y


def _ceil(node: Node, x: Value) -> Value:
    # The composite would not fold.
    return -(-x).map("floor") if x.is_foldable else node.builder.composite("Ceil", x)


def _erf(node: Node, x: Value) -> Value:
    return (x if is_float(x.dtype) else x.to(FLOAT64)).map("erf").to(x.dtype)


def _is_inf(node: Node, x: Value, *, detect_negative: int = 1, detect_positive: int = 1) -> Value:
    if detect_negative and detect_positive:
        return x.map("is_inf")
    if detect_negative or detect_positive:
        return x.map("eq", np.inf if detect_positive else -np.inf)
    return node.builder.full(x.shape, False, bool)


def _mod(node: Node, x: Value, y: Value, *, fmod: int = 0) -> Value:
    if fmod not in (0, 1):
        raise Error(f"fmod is {fmod}, expected 0 or 1")
    return x.map("mod" if fmod else "floor_mod", y)


def _pow(node: Node, x: Value, y: Value) -> Value:
    if is_integer(x.dtype) and is_integer(y.dtype):
        if x.is_foldable and y.is_foldable and y.rank == 0 and y.sizes("the exponent") == [2]:
            return x * x
        wide = x.dtype if np.can_cast(y.dtype, x.dtype) else INT64
    elif x.dtype == y.dtype or (is_float(x.dtype) and _fits(y, x.dtype)):
        wide = x.dtype
    else:
        wide = FLOAT32 if all(is_float(z.dtype) and z.dtype != FLOAT64 for z in (x, y)) else FLOAT64
    return x.to(wide).map("pow", y.to(wide)).to(x.dtype)


@np.errstate(all="ignore")
def _fits(x: Value, dtype: DType) -> bool:
    """Whether it is a constant that the type holds exactly."""
    if x.known is None or x.known.dtype == object:
        return False
    return bool((x.known.astype(dtype).astype(x.dtype) == x.known).all())


def _shift(node: Node, x: Value, y: Value, *, direction: str) -> Value:
    if direction not in ("LEFT", "RIGHT"):
        raise Error(f"direction is {direction!r}, expected LEFT or RIGHT")
    return x.map(f"shift_{direction.lower()}", y)


def _clip(
    node: Node,
    x: Value,
    low: Value | None = None,
    high: Value | None = None,
    *,
    min: float | None = None,
    max: float | None = None,
) -> Value:
    for kind, bound, attribute in [("max", low, min), ("min", high, max)]:
        if bound is not None:
            x = x.map(kind, bound.reshape(()))
        elif attribute is not None:
            x = x.map(kind, attribute)
    return x


def _converted(node: Node, x: Value, dtype: DType) -> Value:
    name_of(dtype)
    is_native = is_float(x.dtype) or x.dtype.kind in "biuc"
    if not is_native and x.known is not None:
        # Every number of 8 bits or fewer is a float32.
        x = value_of(x.builder, "cast", x.known.astype(FLOAT32))
    if x.known is None and is_float(x.dtype) and dtype in (INT32, INT64):
        x = float_sizes.truncated(node.history, x) or x
    return x.to(dtype)


def _cast(node: Node, x: Value, *, to: int, saturate: int = 1, round_mode: str = "up") -> Value:
    """From a float of 8 bits or fewer, or an integer of fewer, only for constants; never to one."""
    return _converted(node, x, dtype_of(to))


def _cast_like(
    node: Node, x: Value, like: Value, *, saturate: int = 1, round_mode: str = "up"
) -> Value:
    """As Cast."""
    return _converted(node, x, like.dtype)


def _bit_cast(node: Node, x: Value, *, to: int) -> Value:
    dtype = dtype_of(to)
    name = name_of(dtype)
    if dtype.itemsize != x.dtype.itemsize:
        raise Error(f"{x.dtype} and {name} differ in width")
    if "b" in (x.dtype.kind, dtype.kind):
        return x.to(dtype)
    return node.builder.composite("Bitcast", x, dst_type=name).reshape(x.shape)


ROWS: Rows = {
    **{op: _unary_map(kind) for op, kind in _UNARY.items()},
    **{op: _binary_map(kind) for op, kind in _BINARY.items()},
    **{op: unary(op) for op in ("Tan", "Sinh", "Cosh", "Atanh")},
    "BitCast": _bit_cast,
    "BitShift": _shift,
    "Cast": _cast,
    "CastLike": _cast_like,
    "Ceil": _ceil,
    "Clip": _clip,
    "Erf": _erf,
    "IsInf": _is_inf,
    "Max": _extreme("max"),
    "Mean": lambda node, *xs: (_total(xs) / len(xs)).to(xs[0].dtype),
    "Min": _extreme("min"),
    "Mod": _mod,
    "Pow": _pow,
    "Reciprocal": lambda node, x: 1 / x,
    "Sub": _sub,
    "Sum": lambda node, *xs: _total(xs).to(xs[0].dtype),
    "Where": lambda node, condition, x, y: condition.where(x, y),
}
