"""The norms that take a mean and a variance.

PyTorch's decompositions overflow for large values, and then give zeros or NaN. Here the variance
stays wide, and the gradients sum the standardized values.
"""

from __future__ import annotations

import itertools
from collections.abc import Sequence
from typing import Any

import torch
from torch.utils._sympy.functions import FloorDiv

from opweld.torch._call import Call, Rows
from opweld.torch._reductions import moments
from opweld.torch._sizes import Size, plain, product, shape_of
from opweld.torch._value import Operand, Value

aten = torch.ops.aten


def _standardized(
    x: Value, variance: Value, mean: Value, eps: Operand
) -> tuple[Value, Value, Value]:
    """With the mean and the inverse deviation that it used."""
    x = x.widen()
    mean, scale = mean.to(x.dtype), (variance + eps).map("rsqrt").to(x.dtype)
    return (x - mean) * scale, mean, scale


def _affine(x: Value, weight: Value | None, bias: Value | None, shape: Sequence[Size]) -> Value:
    x = x if weight is None else x * weight.to(x.dtype).reshape(shape)
    return x if bias is None else x + bias.to(x.dtype).reshape(shape)


def _per_channel(x: Value) -> list[Size]:
    return [size if axis == 1 else 1 for axis, size in enumerate(x.shape)]


def _beside_channels(x: Value) -> list[int]:
    return [axis for axis in range(x.rank) if axis != 1]


def _grouped(x: Value, groups: Size) -> Value:
    batch, channels, *image = x.shape
    return x.reshape([batch, groups, plain(FloorDiv(channels, groups)), product(image)])


def _layer_norm(
    call: Call, x: Value, shape: Sequence[Size], weight: Value, bias: Value, eps: Operand
) -> tuple[Value, ...]:
    axes = range(x.rank - len(shape), x.rank)
    y, *statistics = _standardized(x, *moments(call, x, axes), eps)
    return _affine(y, weight, bias, x.shape[axes.start :]), *statistics


def _group_norm(call: Call, x: Value, weight: Value, bias: Value, *rest: Operand) -> list[Value]:
    groups, eps = rest[-2:]
    grouped = _grouped(x, groups)
    y, *statistics = _standardized(grouped, *moments(call, grouped, [2, 3]), eps)
    return [_affine(y.reshape(x.shape), weight, bias, _per_channel(x)), *statistics]


def _batch_norm(
    call: Call,
    x: Value,
    weight: Value | None,
    bias: Value | None,
    running_mean: Value | None,
    running_variance: Value | None,
    is_training: bool,
    momentum: Operand,
    eps: Operand,
) -> list[Value]:
    shape, axes = _per_channel(x), _beside_channels(x)
    running = [y.reshape(shape).widen() for y in (running_mean, running_variance) if y is not None]
    mean, variance = moments(call, x, axes)[::-1] if is_training else running
    y, *statistics = _standardized(x, variance, mean, eps)
    if is_training:
        count = call.builder.cast(product(x.shape[axis] for axis in axes), variance.dtype)
        batch = zip((mean, variance * (count / (count - 1))), running, strict=False)
        running = [new * momentum + old.to(new.dtype) * (1 - momentum) for new, old in batch]
    elif 0 in shape_of(call.results[1]):
        statistics = [call.cast(0).expand([0])] * 2
    return [_affine(y, weight, bias, shape), *statistics, *running]


def _wanted(call: Call, gradients: Sequence[Value], mask: Sequence[bool]) -> Sequence[Value]:
    return (
        gradients if len(call.results) == len(mask) else list(itertools.compress(gradients, mask))
    )


def _group_norm_gradients(
    call: Call, gradient: Value, x: Value, mean: Value, scale: Value, weight: Value, *rest: Any
) -> Sequence[Value]:
    groups, mask = rest[-2:]
    gradient, x = (_grouped(y.widen(), groups) for y in (gradient, x))
    mean, scale = (y.to(x.dtype).reshape([*x.shape[:2], 1, 1]) for y in (mean, scale))
    channels, count = [1, *x.shape[1:3], 1], product(x.shape[2:])
    y = (x - mean) * scale
    along, total = (gradient * y).reduce("sum", [3]), gradient.reduce("sum", [3])
    gradient, *sums = (_affine(z, weight, None, channels) for z in (gradient, along, total))
    mean_along, mean_total = (z.reduce("sum", [2]) / count for z in sums)
    of_x = (gradient - mean_total - y * mean_along) * scale
    return _wanted(call, [of_x, along.reduce("sum", [0]), total.reduce("sum", [0])], mask)


def _batch_norm_gradients(
    call: Call, gradient: Value, x: Value, weight: Value | None, *rest: Any
) -> Sequence[Value]:
    running_mean, running_variance, mean, scale, is_training, eps, mask = rest
    shape, axes = _per_channel(x), _beside_channels(x)
    gradient, x = gradient.widen(), x.widen()
    if not is_training:
        mean, scale = running_mean, (running_variance.widen() + eps).map("rsqrt")
    mean, scale = (y.to(x.dtype).reshape(shape) for y in (mean, scale))
    y = (x - mean) * scale
    along, total = (gradient * y).reduce("sum", axes), gradient.reduce("sum", axes)
    if is_training:
        count = product(x.shape[axis] for axis in axes)
        gradient = gradient - total / count - y * (along / count)
    return _wanted(call, [gradient * _affine(scale, weight, None, shape), along, total], mask)


ROWS: Rows = {
    aten.native_group_norm_backward: _group_norm_gradients,
    aten.native_batch_norm_backward: _batch_norm_gradients,
    aten.native_layer_norm: _layer_norm,
    aten.native_group_norm: _group_norm,
    aten._native_batch_norm_legit_functional: _batch_norm,
    aten._native_batch_norm_legit.no_stats: lambda call, x, weight, bias, *rest: _batch_norm(
        call, x, weight, bias, None, None, *rest
    ),
}
