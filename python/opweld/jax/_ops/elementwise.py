"""Arithmetic, comparisons and functions of each element."""

from __future__ import annotations

import dataclasses
import functools
import types
from collections.abc import Callable
from typing import Any

from opweld._errors import UnsupportedError
from opweld._frontend import Value
from opweld._frontend.complex_numbers import complex_of, parts_of
from opweld._frontend.dtypes import BOOL, is_float, is_integer
from opweld.jax._ops.bits import ROWS as BIT_ROWS
from opweld.jax._ops.bits import total_order
from opweld.jax._ops.views import spread
from opweld.jax._row import Op, Row

_Accuracy = types.SimpleNamespace | None
# The bound in docs/reference/numerics.md.
_ULPS = 4


def _composite(name: str, *operands: Value) -> Value:
    operands = tuple(operands[0].builder.align(*operands))
    x = operands[0]
    return x.builder.composite(name, *operands, dtype=x.dtype, shape=x.shape)


def _function(composite: str, kind: str | None = None, of_bools: str | None = None) -> Row:
    """An op of the op table, or the function `kind` of `gk.map` on real numbers."""

    def build(op: Op, *operands: Value, result_accuracy: _Accuracy = None) -> Value:
        _check_accuracy(result_accuracy)
        if kind is None or op.dtype.kind == "c":
            return _composite(composite, *operands)
        return op.builder.map(of_bools if of_bools and op.dtype == BOOL else kind, *operands)

    return _row(build)


def _row(build: Callable[..., Value], note: str = "") -> Row:
    return Row(build, note, is_elementwise=True)


def _check_accuracy(accuracy: _Accuracy) -> None:
    if accuracy and accuracy.mode == "TOLERANCE" and accuracy.ulps < _ULPS:
        raise UnsupportedError(f"opweld promises a result_accuracy of {_ULPS} ulps, and no other")


def _unless_zero(divisor: Value, result: Value, otherwise: Value | int) -> Value:
    if not is_integer(divisor.dtype):
        return result
    is_zero = divisor.map("eq", 0)
    if is_zero.known is not None and is_zero.known.dtype == BOOL and not is_zero.known.any():
        return result
    return is_zero.where(otherwise, result)


def _divide(op: Op, x: Value, y: Value) -> Value:
    if op.dtype.kind == "c":
        return _composite("RealDiv", x, y)
    return _unless_zero(y, x / y, op.builder.constant(-1, op.dtype))


def _remainder(op: Op, x: Value, y: Value) -> Value:
    if op.dtype.kind == "c":
        raise UnsupportedError("the specification does not define it for complex numbers")
    return _unless_zero(y, x.map("mod", y), x)


def _abs(op: Op, x: Value) -> Value:
    if x.dtype.kind == "c":
        return op.builder.composite("CAbs", x, dtype=op.dtype, shape=x.shape)
    return x.map("abs")


def _sign(op: Op, x: Value) -> Value:
    if op.dtype.kind == "c":
        return _composite("Sign", x)
    return x.map("eq", 0).where(x, x.map("sign")) if is_float(x.dtype) else x.map("sign")


def _round_away_from_zero(op: Op, x: Value) -> Value:
    whole = x.map("abs").map("floor")
    return (x.map("abs") - whole >= 0.5).where(whole + 1, whole).map("copysign", x)


def _atan2(op: Op, y: Value, x: Value) -> Value:
    if op.dtype.kind != "c":
        return y.map("atan2", x)
    # -i ln((x + iy) / sqrt(x² + y²))
    real, imaginary = parts_of(y)
    point = _composite("Add", x, complex_of(-imaginary, real))
    radius = _composite("Sqrt", _composite("Add", _square(op, x), _square(op, y)))
    real, imaginary = parts_of(_composite("Log", _composite("RealDiv", point, radius)))
    return complex_of(imaginary, -real)


def _cbrt(op: Op, x: Value, *, result_accuracy: _Accuracy = None) -> Value:
    _check_accuracy(result_accuracy)
    if op.dtype.kind == "c":
        return _composite("Pow", x, op.builder.constant(1 / 3, op.dtype))
    return _composite("Cbrt", x)


def _square(op: Op, x: Value) -> Value:
    return _composite("Mul", x, x)


def _compare(
    op: Op, x: Value, y: Value, *, comparison_direction: str, compare_type: str = ""
) -> Value:
    kind = comparison_direction.lower()
    if x.dtype.kind == "c":
        (a, b), (c, d) = parts_of(x), parts_of(y)
        return a.map("eq", c).where(b.map(kind, d), a.map(kind, c))
    if compare_type == "TOTALORDER":
        x, y = total_order(x), total_order(y)
    return x.map(kind, y)


def _select(op: Op, condition: Value, chosen: Value, otherwise: Value) -> Value:
    if op.dtype.kind == "c":
        operands = op.builder.align(condition, chosen, otherwise)
        return op.builder.composite("Select", *operands, dtype=op.dtype, shape=operands[0].shape)
    return condition.where(chosen, otherwise)


def _extreme(kind: str, op: Op, x: Value, y: Value) -> Value:
    if op.dtype.kind != "c":
        return x.map(kind, y)
    is_first = _compare(op, x, y, comparison_direction="GT" if kind == "max" else "LT")
    has_nan = parts_of(x)[0].map("is_nan")
    return _select(op, is_first | has_nan, x, y)


def _clamp(op: Op, low: Value, x: Value, high: Value) -> Value:
    return _extreme("min", op, _extreme("max", op, x, low), high)


def _convert(op: Op, x: Value) -> Value:
    return (_real(op, x) if op.dtype.kind != "c" else x).to(op.dtype)


def _real(op: Op, z: Value) -> Value:
    return parts_of(z)[0] if z.dtype.kind == "c" else z


def _imag(op: Op, z: Value) -> Value:
    return parts_of(z)[1] if z.dtype.kind == "c" else op.builder.full(z.shape, 0, z.dtype)


_ROWS = {
    "abs": _row(_abs),
    "add": _function("Add", "add", of_bools="or"),
    "atan2": _row(_atan2),
    "cbrt": _row(_cbrt),
    "ceil": _function("Ceil"),
    "clamp": _row(_clamp),
    "compare": _row(_compare),
    "complex": _row(lambda op, real, imaginary: complex_of(real, imaginary)),
    "convert": _row(_convert, "A float becomes an integer by saturating, and NaN becomes 0."),
    "cosine": _function("Cos", "cos"),
    "divide": _row(_divide, "An integer divided by 0 has all bits set."),
    "exponential": _function("Exp", "exp"),
    "exponential_minus_one": _function("Expm1", "expm1"),
    "floor": _function("Floor", "floor"),
    "imag": _row(_imag),
    "is_finite": _function("IsFinite", "is_finite"),
    "log": _function("Log", "log"),
    "log_plus_one": _function("Log1p", "log1p"),
    "logistic": _function("Sigmoid"),
    "maximum": _row(functools.partial(_extreme, "max")),
    "minimum": _row(functools.partial(_extreme, "min")),
    "multiply": _function("Mul", "mul", of_bools="and"),
    "negate": _function("Neg", "neg"),
    "power": _function("Pow", "pow"),
    "real": _row(_real),
    "remainder": _row(_remainder, "That of an integer and 0 is the integer. No complex numbers."),
    "round_nearest_afz": _row(_round_away_from_zero),
    "round_nearest_even": _function("Round", "round"),
    "rsqrt": _function("Rsqrt", "rsqrt"),
    "select": _row(_select),
    "sign": _row(_sign),
    "sine": _function("Sin", "sin"),
    "sqrt": _function("Sqrt", "sqrt"),
    "subtract": _function("Sub", "sub"),
    "tan": _function("Tan"),
    "tanh": _function("Tanh", "tanh"),
}
_CHLO_ROWS = {
    "acos": _function("ACos", "acos"),
    "acosh": _function("Acosh", "acosh"),
    "asin": _function("Asin", "asin"),
    "asinh": _function("Asinh", "asinh"),
    "atan": _function("Atan", "atan"),
    "atanh": _function("Atanh"),
    "bessel_i1e": _function("BesselI1e"),
    "conj": _row(lambda op, z: _composite("Conj", z) if op.dtype.kind == "c" else z),
    "cosh": _function("Cosh"),
    "digamma": _function("Digamma"),
    "erf": _function("Erf", "erf"),
    "erf_inv": _function("Erfinv"),
    "erfc": _function("Erfc"),
    "is_inf": _function("IsInf", "is_inf"),
    "is_neg_inf": _row(lambda op, x: x.map("eq", float("-inf"))),
    "is_pos_inf": _row(lambda op, x: x.map("eq", float("inf"))),
    "lgamma": _function("Lgamma"),
    "next_after": _function("NextAfter"),
    "polygamma": _function("Polygamma"),
    "sinh": _function("Sinh"),
    "square": _row(_square),
    "tan": _function("Tan"),
    "zeta": _function("Zeta"),
}
ROWS = {
    **{f"stablehlo.{name}": row for name, row in _ROWS.items()},
    **{f"chlo.{name}": row for name, row in _CHLO_ROWS.items()},
}


def _broadcasting(row: Row) -> Row:
    """`broadcast_dimensions` says where the axes of the operand of lower rank go."""

    def build(
        op: Op,
        *operands: Value,
        broadcast_dimensions: list[int] | None = None,
        **attrs: Any,  # noqa: ANN401
    ) -> Any:  # noqa: ANN401
        rank, axes = max(x.rank for x in operands), broadcast_dimensions
        placed = [spread(x, (1,) * rank, axes) if axes and x.rank < rank else x for x in operands]
        return row.build(op, *placed, **attrs)

    return dataclasses.replace(row, build=build, passes=row.attrs)


ROWS |= {
    f"chlo.broadcast_{name.partition('.')[2]}": _broadcasting((ROWS | BIT_ROWS)[name])
    for name in [
        *(f"stablehlo.{x}" for x in ("add", "subtract", "multiply", "divide", "remainder")),
        *(f"stablehlo.{x}" for x in ("power", "atan2", "maximum", "minimum", "complex")),
        *(f"stablehlo.{x}" for x in ("compare", "select", "and", "or", "xor", "shift_left")),
        *(f"stablehlo.shift_right_{x}" for x in ("arithmetic", "logical")),
        *(f"chlo.{x}" for x in ("next_after", "polygamma", "zeta")),
    ]
}
ROWS |= {
    f"stablehlo.custom_call @mhlo.{name}": ROWS[f"chlo.{name}"]
    for name in ("acos", "acosh", "asin", "asinh", "atanh", "cosh", "erf", "sinh", "tan")
}
