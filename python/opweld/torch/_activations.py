"""The activations whose decompositions in PyTorch differ from eager at a bound or at NaN."""

from __future__ import annotations

import math

import torch

from opweld.torch._call import Call, Rows
from opweld.torch._promotion import arithmetic, promote
from opweld.torch._releases import CPU_SOFT_SHRINK_ROUNDS_BOUND
from opweld.torch._sizes import product
from opweld.torch._value import Operand, Value

aten = torch.ops.aten

# The elements that eager's vector loop takes at a time: two registers of 16-bit floats in AVX-512.
_LONGEST_VECTOR_STEP = 64


def _threshold(call: Call, x: Value, bound: Operand, below: Operand, above: Value) -> Value:
    is_below = promote(call, x) <= promote(call, bound, call.is_cpu)
    return is_below.where(call.cast(below), call.cast(above))


def _hard_shrink(x: Value, bound: Operand = 0.5) -> Value:
    return x.map("abs").map("le", bound).where(0, x)


def _soft_shrink(call: Call, x: Value, bound: Operand = 0.5) -> Value:
    is_precise = call.is_cpu and not CPU_SOFT_SHRINK_ROUNDS_BOUND
    x, bound = promote(call, x), promote(call, bound, is_precise)
    return x.map("abs").map("le", bound).where(0, (x > 0).where(x - bound, x + bound))


def _exceeds(call: Call, x: Value, bound: Value) -> Value:
    """x > bound, as the gradient of a piecewise function tests it.

    NaN passes that test on a GPU and fails it in the CPU's vector loop. But it passes in the scalar
    loop that takes the elements left over, so where there are such, NaN is left to PyTorch.
    """
    if not call.is_cpu:
        return ~(x <= bound)
    if product(call.shape) % _LONGEST_VECTOR_STEP != 0:
        call.builder.forbid(x.map("is_nan") | bound.map("is_nan"))
    is_above: Value = x > bound
    return is_above


def _shrink_gradient(call: Call, gradient: Value, x: Value, bound: Operand) -> Value:
    return _exceeds(call, promote(call, x).map("abs"), promote(call, bound)).where(gradient, 0)


def _hard_tanh_gradient(call: Call, gradient: Value, x: Value, *bounds: Operand) -> Value:
    x, low, high = (promote(call, y, is_precise=True) for y in (x, *bounds))
    return (_exceeds(call, x, low) & _exceeds(call, high, x)).where(gradient, 0)


def _hard_swish_gradient(call: Call, gradient: Value, x: Value) -> Value:
    gradient, x, three = (promote(call, y) for y in (gradient, x, 3))
    is_linear = x.map("eq", three) | _exceeds(call, x, three)
    return (x <= -3).where(0, is_linear.where(gradient, gradient * (x / 3 + 0.5)))


def _elu_gradient(
    call: Call,
    gradient: Value,
    alpha: Operand,
    scale: Operand,
    input_scale: Operand,
    is_result: bool,
    x: Value,
) -> Value:
    gradient, x, alpha, scale, input_scale = (
        promote(call, y, is_precise=True) for y in (gradient, x, alpha, scale, input_scale)
    )
    inner, depth = gradient * input_scale, alpha * scale
    below = inner * (x + depth) if is_result else inner * depth * (x * input_scale).map("exp")
    return _exceeds(call, x, promote(call, 0)).where(gradient * scale, below)


def _in_type_on_cpu(call: Call, *operands: Operand) -> list[Value]:
    """The CPU rounds each step of a logit."""
    return [call.cast(x) if call.is_cpu else promote(call, x, True) for x in operands]


def _logit(call: Call, x: Value, eps: Operand = None) -> Value:
    x, low = _in_type_on_cpu(call, x, eps or 0)
    if eps is not None and eps >= 0:
        x = (x < low).where(low, (x > 1 - low).where(1 - low, x))
    return (x / (1 - x)).map("log")


def _logit_gradient(call: Call, gradient: Value, x: Value, eps: Operand = None) -> Value:
    is_clamped = eps is not None and eps >= 0
    gradient, x, low = _in_type_on_cpu(call, gradient, x, eps if is_clamped else 0)
    is_inside: Value = (x >= low) & (x <= 1 - low)
    return is_inside.where(gradient / (x * (1 - x)), 0 if is_clamped else math.nan)


ROWS: Rows = {
    aten.threshold: lambda call, x, bound, value: _threshold(call, x, bound, value, x),
    aten.threshold_backward: lambda call, gradient, x, bound: _threshold(
        call, x, bound, 0, gradient
    ),
    aten.hardshrink: arithmetic(_hard_shrink),
    aten.softshrink: _soft_shrink,
    aten.hardshrink_backward: _shrink_gradient,
    aten.softshrink_backward: _shrink_gradient,
    aten.hardtanh_backward: _hard_tanh_gradient,
    aten.hardswish_backward: _hard_swish_gradient,
    aten.elu_backward: _elu_gradient,
    aten.logit: _logit,
    aten.logit_backward: _logit_gradient,
}
