"""The elementwise ATen ops, with PyTorch's type promotion."""

from __future__ import annotations

import dataclasses
from collections.abc import Callable

import torch
from torch._inductor import inductor_prims

from opweld.torch._call import Call, Row, Rows
from opweld.torch._division import divide_integers
from opweld.torch._promotion import arithmetic, is_scalar, promote
from opweld.torch._sizes import UnsupportedError
from opweld.torch._value import Operand, Value, widened

aten, prims = torch.ops.aten, torch.ops.prims


def _function(kind: str) -> Row:
    return arithmetic(lambda x, *others: x.map(kind, *others))


def _composite(op: str) -> Callable[[Value], Value]:
    """A pointwise op of opweld's table, which has no tensors of rank 0."""

    def formula(x: Value) -> Value:
        operand = x.reshape(x.shape or [1])
        y = x.builder.composite(op, [operand], x.dtype, operand.shape, operand.order)
        return dataclasses.replace(y, is_broadcast=x.is_broadcast).reshape(x.shape)

    return formula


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
        if call.dtype.is_floating_point or (call.dtype == torch.bool and "shift" in kind):
            raise UnsupportedError(f"it has operands of type {call.dtype}")
        return call.builder.map(kind, *map(call.cast, operands))

    return row


def _float_test(kind: str) -> Row:
    return lambda call, x: (x if x.dtype.is_floating_point else x.to(torch.float32)).map(kind)


def _rounding(formula: Callable[[Value], Value]) -> Row:
    return arithmetic(lambda x: formula(x) if x.dtype.is_floating_point else x)


def _add_product(x: Value, a: Value, b: Value) -> Value:
    """x + a·b. PyTorch's kernels round it once."""
    return a.map("fma", b, x) if x.dtype.is_floating_point else x + a * b


def _addition(sign: int, is_reflected: bool = False) -> Row:
    """x ± α·y. The CPU rounds every number first, and a GPU none."""

    def row(call: Call, left: Operand, right: Operand, alpha: Operand = 1) -> Value:
        operands = (right, left) if is_reflected else (left, right)
        x, y = (promote(call, z, not call.is_cpu and is_scalar(z)) for z in operands)
        if not isinstance(alpha, Value) and alpha == 1:
            return x + y if sign > 0 else x - y
        alpha = promote(call, alpha, not call.is_cpu)
        return _add_product(x, y if sign > 0 else -y, alpha)

    return row


def _factors(call: Call, x: Operand, y: Operand) -> tuple[Value, Value]:
    """In a product or quotient, the CPU leaves a scalar unrounded if it comes second."""
    return promote(call, x, not call.is_cpu and is_scalar(x)), promote(call, y, is_scalar(y))


_truncate = _composite("Trunc")


def _overshoots(rest: Value, divisor: Value) -> Value:
    """Whether the truncated quotient that left `rest` is above the floored one."""
    return rest.map("ne", 0) & (divisor < 0).map("ne", rest < 0)


def _floor_divide_in_steps(x: Value, divisor: Value) -> Value:
    """The method of Python's `//`, with each step rounded to the type."""
    rest, quotient = x.map("mod", divisor), x / divisor
    nearly = (x - rest) / divisor
    nearly = _overshoots(rest, divisor).where(nearly - 1, nearly)
    whole = nearly.map("floor")
    whole = (nearly - whole > 0.5).where(whole + 1, whole)
    return divisor.map("eq", 0).where(quotient, whole.map("copysign", quotient))


def _divided(call: Call, kind: str, x: Value, divisor: Value) -> Value:
    if not x.dtype.is_floating_point:
        return divide_integers(call, kind, x, divisor)
    if kind == "floor_mod":
        # Unlike Python's, a remainder of zero has the sign of x.
        rest = x.map("mod", divisor)
        return _overshoots(rest, divisor).where(rest + divisor, rest)
    return _truncate(x / divisor) if kind == "div" else x.map(kind, divisor)


def _remainder(kind: str) -> Row:
    return lambda call, x, y: _divided(call, kind, promote(call, x), promote(call, y))


def _divide(call: Call, x: Operand, divisor: Operand, rounding_mode: str | None = None) -> Value:
    if rounding_mode is None:
        return call.builder.map("div", *_factors(call, x, divisor))
    kind = "floor_div" if rounding_mode == "floor" else "div"
    if is_scalar(divisor) or widened(call.dtype) == call.dtype:
        return _divided(call, kind, promote(call, x), promote(call, divisor, True))
    # Two 16-bit tensors are divided in their own type.
    x, divisor = call.cast(x), call.cast(divisor)
    return _floor_divide_in_steps(x, divisor) if kind == "floor_div" else _truncate(x / divisor)


def _power(call: Call, base: Operand, exponent: Operand) -> Value:
    if call.dtype == torch.bool:
        raise UnsupportedError("opweld has no power of bools")
    x = promote(call, base)
    if isinstance(exponent, int | float) and not (call.is_cpu and call.dtype == torch.float16):
        if not call.dtype.is_floating_point and exponent < 0:
            raise UnsupportedError("an integer has a negative power")
        # PyTorch takes these roots directly, which shows at −0 and −∞, and rounds these squares.
        if exponent in (0.5, -0.5):
            return x.map("sqrt" if exponent > 0 else "rsqrt")
        if exponent in (-2, 3):
            square = promote(call, x * x)
            return square * x if exponent == 3 else 1 / square
    return x.map("pow", promote(call, exponent))


def _clamp(x: Value, low: Value | None = None, high: Value | None = None) -> Value:
    """An x that equals a bound stays, which shows at −0. A bound of NaN gives NaN."""
    x = x if low is None else ((x < low) | low.map("ne", low)).where(low, x)
    return x if high is None else ((x > high) | high.map("ne", high)).where(high, x)


def _lerp(call: Call, start: Value, end: Value, share: Operand) -> Value:
    """From the nearer end, so that both ends are exact."""
    is_precise = not isinstance(share, Value) or (not call.is_cpu and is_scalar(share))
    start, end, weight = promote(call, start), promote(call, end), promote(call, share, is_precise)
    is_near = weight.map("abs") < 0.5
    return is_near.where(weight, weight - 1).map("fma", end - start, is_near.where(start, end))


def _add_scaled(formula: Callable[[Value, Value, Value], Value]) -> Row:
    """The formula gets x, value·a and b. The value is not rounded, even in a tensor."""

    def row(call: Call, x: Value, a: Value, b: Value, value: Operand = 1) -> Value:
        a = promote(call, a)
        is_one = not isinstance(value, Value) and value == 1
        return formula(
            promote(call, x), a if is_one else a * promote(call, value, True), promote(call, b)
        )

    return row


def _x_log_y(call: Call, *operands: Operand) -> Value:
    x, y = map(call.cast, operands)
    return y.map("is_nan").where(y, x.map("eq", 0).where(0, x * y.map("log")))


def _sign(x: Value) -> Value:
    """NaN gives 0."""
    return x if x.dtype == torch.bool else (x > 0).to(x.dtype) - (x < 0).to(x.dtype)


def _ignoring_nan(kind: str) -> Row:
    def formula(x: Value, y: Value) -> Value:
        if not x.dtype.is_floating_point:
            return x.map(kind, y)
        return x.map("is_nan").where(y, y.map("is_nan").where(x, x.map(kind, y)))

    return arithmetic(formula)


def _round_decimals(x: Value, decimals: int) -> Value:
    if not x.dtype.is_floating_point:
        raise UnsupportedError("it rounds integers")
    scale = 10.0 ** abs(decimals)
    return (x * scale).map("round") / scale if decimals >= 0 else (x / scale).map("round") * scale


def _fill(number: Operand) -> Row:
    return lambda call, *_, **options: call.cast(number).expand(call.shape)


def _fill_from(position: int) -> Row:
    return lambda call, *args, **options: call.cast(args[position]).expand(call.shape)


def _convert(call: Call, x: Value, *_: object, **options: object) -> Value:
    return call.cast(x)


def _range(call: Call, start: Operand, step: Operand) -> Value:
    wide = torch.float64 if call.dtype.is_floating_point else torch.int64
    return call.builder.iota(call.shape, 0).to(wide).map("mul", step).map("add", start)


def _arange(call: Call, *bounds: Operand, **options: object) -> Value:
    start = bounds[0] if len(bounds) > 1 else 0
    return _range(call, start, bounds[2] if len(bounds) > 2 else 1)


_FUNCTIONS = """
    abs neg sqrt rsqrt exp expm1 log log1p log2 log10 tanh erf sin cos asin acos atan atan2 asinh
    acosh hypot copysign"""
_COMPARISONS = "eq ne lt le gt ge"

WITH_PRECISE_SCALARS = {
    aten.add,
    aten.sub,
    aten.rsub,
    aten.mul,
    aten.div,
    aten.floor_divide,
    aten.lerp,
}

ROWS: Rows = {
    aten.add: _addition(1),
    aten.sub: _addition(-1),
    aten.rsub: _addition(-1, is_reflected=True),
    aten.mul: lambda call, x, y: call.builder.map("mul", *_factors(call, x, y)),
    aten.div: _divide,
    aten.true_divide: _divide,
    aten.floor_divide: lambda call, x, y: _divide(call, x, y, "floor"),
    aten.remainder: _remainder("floor_mod"),
    aten.fmod: _remainder("mod"),
    aten.reciprocal: arithmetic(lambda x: 1 / x),
    aten.addcmul: _add_scaled(_add_product),
    aten.addcdiv: _add_scaled(lambda x, a, b: x + a / b),
    inductor_prims.fma: lambda call, a, b, x: _add_product(promote(call, x), *_factors(call, a, b)),
    aten.lerp: _lerp,
    aten.xlogy: _x_log_y,
    aten.maximum: _function("max"),
    aten.minimum: _function("min"),
    aten.fmax: _ignoring_nan("max"),
    aten.fmin: _ignoring_nan("min"),
    aten.clamp: arithmetic(_clamp),
    aten.clamp_min: arithmetic(_clamp),
    aten.clamp_max: arithmetic(lambda x, high: _clamp(x, None, high)),
    aten.relu: arithmetic(lambda x: (x < 0).where(0, x)),
    aten.sigmoid: arithmetic(lambda x: 1 / (1 + (-x).map("exp"))),
    aten.exp2: arithmetic(lambda x: x.builder.map("pow", 2, x)),
    aten.tan: arithmetic(_composite("Tan")),
    aten.sinh: arithmetic(_composite("Sinh")),
    aten.cosh: arithmetic(_composite("Cosh")),
    aten.atanh: arithmetic(_composite("Atanh")),
    aten.sign: arithmetic(_sign),
    aten.sgn: arithmetic(_sign),
    aten.floor: _rounding(lambda x: x.map("floor")),
    aten.ceil: _rounding(_composite("Ceil")),
    aten.trunc: _rounding(_truncate),
    aten.round.default: _rounding(lambda x: x.map("round")),
    aten.round.decimals: arithmetic(_round_decimals),
    aten.signbit: lambda call, x: (
        call.builder.map("copysign", 1, x) < 0
        if x.dtype.is_floating_point
        else x.to(torch.int64) < 0
    ),
    aten.isnan: _float_test("is_nan"),
    aten.isinf: _float_test("is_inf"),
    aten.logical_and: _logical("and"),
    aten.logical_or: _logical("or"),
    aten.logical_xor: _logical("ne"),
    aten.logical_not: _logical("not"),
    aten.bitwise_and: _bitwise("and"),
    aten.bitwise_or: _bitwise("or"),
    aten.bitwise_xor: _bitwise("xor"),
    aten.bitwise_not: _bitwise("not"),
    **dict.fromkeys([aten.bitwise_left_shift, aten.__lshift__], _bitwise("shift_left")),
    **dict.fromkeys([aten.bitwise_right_shift, aten.__rshift__], _bitwise("shift_right")),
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
    **dict.fromkeys([aten.empty_strided, aten.empty_permuted, aten.new_empty_strided], _fill(0)),
    aten.arange: _arange,
    prims.iota: lambda call, length, start, step, **options: _range(call, start, step),
}
ROWS[aten.pow] = _power
ROWS.update((getattr(aten, name), _function(name)) for name in _FUNCTIONS.split())
ROWS.update((getattr(aten, name), _comparison(name)) for name in _COMPARISONS.split())
