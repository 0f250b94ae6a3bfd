"""The elementwise ATen ops, with PyTorch's type promotion."""

from __future__ import annotations

import math
from collections.abc import Callable
from functools import partial
from typing import Any

import torch
from torch._inductor import inductor_prims

from opweld.torch._builder import Operand, Value, widened
from opweld.torch._call import Call, Row, Rows
from opweld.torch._division import divide_integers
from opweld.torch._sizes import UnsupportedError

aten, prims = torch.ops.aten, torch.ops.prims


def _arithmetic(formula: Callable[..., Value]) -> Callable[..., Value]:
    """Tensors are rounded to the result's type, and then everything is widened."""

    def row(call: Call, *operands: Operand, **options: Any) -> Value:
        def promote(x: Operand) -> Value | None:
            x = call.cast(x) if isinstance(x, Value) and x.rank else x
            return None if x is None else call.builder.cast(x, widened(call.dtype))

        return formula(*map(promote, operands), **options)

    return row


def _function(kind: str) -> Row:
    return _arithmetic(lambda x, *others: x.map(kind, *others))


def _comparison(kind: str) -> Row:
    def row(call: Call, left: Value, right: Operand) -> Value:
        stand_ins = {torch.SymInt: 1, torch.SymFloat: 1.0, torch.SymBool: True}
        dtype = torch.result_type(*(stand_ins.get(type(x), x) for x in call.traced))
        return left.to(dtype).map(kind, call.builder.cast(right, dtype))

    return row


def _logical(kind: str) -> Row:
    return lambda call, *xs: call.builder.map(kind, *(x.to(torch.bool) for x in xs))


def _bitwise(kind: str) -> Row:
    def row(call: Call, *operands: Operand) -> Value:
        if call.dtype != torch.bool:
            raise UnsupportedError("opweld has bitwise ops only for bool")
        return call.builder.map(kind, *map(call.cast, operands))

    return row


def _float_test(kind: str) -> Row:
    return lambda call, x: (x if x.dtype.is_floating_point else x.to(torch.float32)).map(kind)


def _rounding(formula: Callable[[Value], Value]) -> Row:
    return _arithmetic(lambda x: formula(x) if x.dtype.is_floating_point else x)


def _scaled(x: Value, factor: Operand) -> Value:
    return x if not isinstance(factor, Value) and factor == 1 else x * factor


def _add_product(x: Value, a: Value, b: Operand) -> Value:
    """x + a·b. PyTorch's kernels round it once."""
    if not isinstance(b, Value) and b == 1:
        return x + a
    return a.map("fma", b, x) if x.dtype.is_floating_point else x + a * b


def _truncate(x: Value) -> Value:
    return (x < 0).where(-(-x).map("floor"), x.map("floor"))


def _divided(call: Call, kind: str, x: Value, divisor: Value) -> Value:
    if not x.dtype.is_floating_point:
        return divide_integers(call, kind, x, divisor)
    return x.map(kind, divisor)


def _division(kind: str) -> Row:
    return lambda call, *operands: _arithmetic(partial(_divided, call, kind))(call, *operands)


def _divide(call: Call, x: Operand, divisor: Operand, rounding_mode: str | None = None) -> Value:
    def formula(x: Value, divisor: Value) -> Value:
        if rounding_mode is None:
            return x / divisor
        if rounding_mode == "floor":
            return _divided(call, "floor_div", x, divisor)
        if x.dtype.is_floating_point:
            return _truncate(call.cast(x / divisor).widen())
        return _divided(call, "div", x, divisor)

    return _arithmetic(formula)(call, x, divisor)


def _power(call: Call, base: Operand, exponent: Operand) -> Value:
    x = call.builder.cast(base, widened(call.dtype))
    if call.dtype == torch.bool:
        raise UnsupportedError("opweld has no power of bools")
    if isinstance(exponent, int | float):
        if not call.dtype.is_floating_point and exponent < 0:
            raise UnsupportedError("an integer has a negative power")
        # PyTorch takes these roots directly, which shows at −0 and −∞.
        if exponent in (0.5, -0.5):
            return x.map("sqrt" if exponent > 0 else "rsqrt")
        if exponent == -2:
            return 1 / (x * x)
    return x.map("pow", call.builder.cast(exponent, x.dtype))


def _clamp(x: Value, low: Value | None = None, high: Value | None = None) -> Value:
    x = x if low is None else x.map("max", low)
    return x if high is None else x.map("min", high)


def _lerp(start: Value, end: Value, weight: Value) -> Value:
    """From the nearer end, so that both ends are exact."""
    is_near = weight.map("abs") < 0.5
    return is_near.where(weight, weight - 1).map("fma", end - start, is_near.where(start, end))


def _sign(x: Value) -> Value:
    """NaN gives 0."""
    return x if x.dtype == torch.bool else (x > 0).to(x.dtype) - (x < 0).to(x.dtype)


def _cosh(x: Value) -> Value:
    """By way of e^(|x|/2), which overflows no sooner than the result."""
    root = (x.map("abs") / 2).map("exp")
    result: Value = root / 2 * root + 0.5 / (root * root)
    return result


def _sinh(x: Value) -> Value:
    near = (x.map("expm1") - (-x).map("expm1")) / 2
    return (x.map("abs") < 20).where(near, x.map("sign") * _cosh(x))


def _ignoring_nan(kind: str) -> Row:
    def formula(x: Value, y: Value) -> Value:
        if not x.dtype.is_floating_point:
            return x.map(kind, y)
        return x.map("is_nan").where(y, y.map("is_nan").where(x, x.map(kind, y)))

    return _arithmetic(formula)


def _hypot(x: Value, y: Value) -> Value:
    """No square overflows, and an infinity wins over NaN."""
    x, y = x.map("abs"), y.map("abs")
    large = x.map("max", y)
    ratio = large.map("eq", 0).where(0, x.map("min", y) / large)
    length = large * ratio.map("fma", ratio, 1).map("sqrt")
    return (x.map("is_inf") | y.map("is_inf")).where(math.inf, length)


def _round_decimals(x: Value, decimals: int) -> Value:
    if not x.dtype.is_floating_point:
        raise UnsupportedError("it rounds integers")
    scale = 10.0 ** abs(decimals)
    return (x * scale).map("round") / scale if decimals >= 0 else (x / scale).map("round") * scale


def _shrink_gradient(call: Call, gradient: Value, x: Value, limit: Operand) -> Value:
    return x.widen().map("abs").map("le", limit).where(0, gradient)


def _fill(number: Operand) -> Row:
    return lambda call, *_, **options: call.cast(number).expand(call.shape)


def _fill_from(position: int) -> Row:
    return lambda call, *args, **options: call.cast(args[position]).expand(call.shape)


def _convert(call: Call, x: Value, *_: object, **options: object) -> Value:
    return x


def _range(call: Call, start: Operand, step: Operand) -> Value:
    wide = torch.float64 if call.dtype.is_floating_point else torch.int64
    return call.builder.iota(call.shape, 0).to(wide).map("mul", step).map("add", start)


def _arange(call: Call, *bounds: Operand, **options: object) -> Value:
    start = bounds[0] if len(bounds) > 1 else 0
    return _range(call, start, bounds[2] if len(bounds) > 2 else 1)


_FUNCTIONS = """
    abs neg sqrt rsqrt exp expm1 log log1p tanh erf sin cos asin acos atan atan2 asinh acosh"""
_COMPARISONS = "eq ne lt le gt ge"

ROWS: Rows = {
    aten.add: _arithmetic(lambda x, y, alpha=1: _add_product(x, y, alpha)),
    aten.sub: _arithmetic(lambda x, y, alpha=1: x - _scaled(y, alpha)),
    aten.rsub: _arithmetic(lambda x, y, alpha=1: y - _scaled(x, alpha)),
    aten.mul: _function("mul"),
    aten.div: _divide,
    aten.true_divide: _divide,
    aten.floor_divide: _division("floor_div"),
    aten.remainder: _division("floor_mod"),
    aten.fmod: _division("mod"),
    aten.reciprocal: _arithmetic(lambda x: 1 / x),
    aten.addcmul: _arithmetic(lambda x, a, b, value=1: _add_product(x, _scaled(a, value), b)),
    aten.addcdiv: _arithmetic(lambda x, a, b, value=1: x + _scaled(a, value) / b),
    inductor_prims.fma: _function("fma"),
    aten.lerp: _arithmetic(_lerp),
    aten.maximum: _function("max"),
    aten.minimum: _function("min"),
    aten.fmax: _ignoring_nan("max"),
    aten.fmin: _ignoring_nan("min"),
    aten.hypot: _arithmetic(_hypot),
    aten.clamp: _arithmetic(_clamp),
    aten.clamp_min: _function("max"),
    aten.clamp_max: _function("min"),
    aten.relu: _arithmetic(lambda x: (x < 0).where(0, x)),
    aten.sigmoid: _arithmetic(lambda x: 1 / (1 + (-x).map("exp"))),
    aten.log2: _arithmetic(lambda x: x.to(torch.float64).map("log") / math.log(2)),
    aten.log10: _arithmetic(lambda x: x.to(torch.float64).map("log") / math.log(10)),
    aten.exp2: _arithmetic(lambda x: x.builder.map("pow", 2, x)),
    aten.tan: _arithmetic(lambda x: x.map("sin") / x.map("cos")),
    aten.sinh: _arithmetic(_sinh),
    aten.cosh: _arithmetic(_cosh),
    aten.softshrink_backward: _shrink_gradient,
    aten.hardshrink_backward: _shrink_gradient,
    aten.atanh: _arithmetic(lambda x: (x.map("log1p") - (-x).map("log1p")) / 2),
    aten.sign: _arithmetic(_sign),
    aten.sgn: _arithmetic(_sign),
    aten.floor: _rounding(lambda x: x.map("floor")),
    aten.ceil: _rounding(lambda x: -(-x).map("floor")),
    aten.trunc: _rounding(_truncate),
    aten.round.default: _rounding(lambda x: x.map("round")),
    aten.round.decimals: _arithmetic(_round_decimals),
    aten.isnan: _float_test("is_nan"),
    aten.isinf: _float_test("is_inf"),
    aten.logical_and: _logical("and"),
    aten.logical_or: _logical("or"),
    aten.logical_xor: _logical("ne"),
    aten.logical_not: _logical("not"),
    aten.bitwise_and: _bitwise("and"),
    aten.bitwise_or: _bitwise("or"),
    aten.bitwise_xor: _bitwise("ne"),
    aten.bitwise_not: _bitwise("not"),
    aten.where.self: lambda call, test, x, y: test.to(torch.bool).where(call.cast(x), call.cast(y)),
    aten.masked_fill: lambda call, x, mask, value: mask.where(call.cast(value), x),
    aten.clone: _convert,
    aten.lift_fresh_copy: _convert,
    aten._to_copy: _convert,
    prims.convert_element_type: _convert,
    aten.copy.default: _fill_from(1),
    aten.fill: _fill_from(1),
    aten.full: _fill_from(1),
    aten.full_like: _fill_from(1),
    aten.new_full: _fill_from(2),
    aten.scalar_tensor: _fill_from(0),
    **dict.fromkeys([aten.zero, aten.zeros, aten.zeros_like, aten.new_zeros], _fill(0)),
    **dict.fromkeys([aten.ones, aten.ones_like, aten.new_ones], _fill(1)),
    **dict.fromkeys([aten.empty, aten.empty_like, aten.new_empty], _fill(0)),
    aten.arange: _arange,
    prims.iota: lambda call, length, start, step, **options: _range(call, start, step),
}
ROWS[aten.pow] = _power
ROWS.update((getattr(aten, name), _function(name)) for name in _FUNCTIONS.split())
ROWS.update((getattr(aten, name), _comparison(name)) for name in _COMPARISONS.split())
