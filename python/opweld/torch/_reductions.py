"""The ATen ops that reduce, or add up along an axis."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any, TypeAlias

import torch

from opweld.torch._call import Call, Row, Rows
from opweld.torch._sizes import UnsupportedError, product
from opweld.torch._value import Value

aten, prims = torch.ops.aten, torch.ops.prims

Dims: TypeAlias = int | Sequence[int] | None


def _axes(x: Value, dim: Dims) -> list[int]:
    """None and an empty list both mean every axis."""
    dims = [dim] if isinstance(dim, int) else dim or range(x.rank)
    return [axis % x.rank for axis in dims] if x.rank else []


def _accumulation(kind: str) -> Row:
    def row(call: Call, x: Value, dim: Dims = None, *_: object, **options: object) -> Value:
        if call.dtype == torch.bool:
            return call.cast(x).reduce("max" if kind == "sum" else "min", _axes(x, dim))
        x = call.cast(x).widen()
        if kind == "prod" and call.is_cpu and x.dtype.is_floating_point:
            # Whether a part of the product overflows would otherwise depend on the order.
            x = x.to(torch.float64)
        return x.reduce(kind, _axes(x, dim))

    return row


def average(x: Value, axes: Sequence[int]) -> Value:
    return x.reduce("sum", axes).map("div", product(x.shape[axis] for axis in axes))


def _mean(call: Call, x: Value, dim: Dims = None, *_: object, **options: object) -> Value:
    return average(call.cast(x).widen(), _axes(x, dim))


def moments(call: Call, x: Value, axes: Sequence[int]) -> tuple[Value, Value]:
    """The variance and the mean, in a type at least as wide as eager's.

    As in eager, equal elements have their own value as the mean, and no variance at all.
    """
    x = x.widen()
    if call.is_cpu and x.dtype != torch.float64:
        # There equal elements add up exactly, and no square overflows.
        x = x.to(torch.float64)
        mean = average(x, axes)
        centred = x - mean
    else:
        # The largest finite element stands in for the mean until that is known.
        origin = x.map("is_finite").where(x, torch.finfo(x.dtype).min).reduce("max", axes)
        offset = average(x - origin, axes)
        mean, centred = origin + offset, x - origin - offset
    return average(centred * centred, axes), mean


def _variance_and_mean(
    call: Call, x: Value, dim: Dims = None, correction: Any = None, keepdim: bool = False
) -> tuple[Value, Value]:
    axes = _axes(x, dim)
    variance, mean = moments(call, x, axes)
    correction = 1 if correction is None else correction
    if correction != 0:
        count = call.builder.cast(product(x.shape[axis] for axis in axes), torch.float64)
        variance = variance * (count / (count - correction).map("max", 0)).to(variance.dtype)
    return variance, mean


def _variance(call: Call, *args: Any, **options: Any) -> Value:
    return _variance_and_mean(call, *args, **options)[0]


def _deviation_and_mean(call: Call, *args: Any, **options: Any) -> tuple[Value, Value]:
    variance, mean = _variance_and_mean(call, *args, **options)
    return variance.map("sqrt"), mean


def _deviation(call: Call, x: Value, *args: Any, **options: Any) -> Value:
    """For one result, the CPU first sums in float32. Where that may overflow, PyTorch takes over.

    The true result would not do, since the gradient's formula has that sum too.
    """
    deviation, mean = _deviation_and_mean(call, x, *args, **options)
    if call.is_cpu and x.dtype == torch.float32 and product(call.shape) == 1:
        count = call.builder.cast(product(x.shape), mean.dtype)
        call.builder.forbid((mean.map("abs") + deviation) * count > torch.finfo(x.dtype).max)
    return deviation


def _weight_norm_gradients(
    call: Call, gradient: Value, direction: Value, length: Value, norm: Value, dim: int
) -> tuple[Value, Value]:
    gradient, direction, length, norm = (x.widen() for x in (gradient, direction, length, norm))
    others = [axis for axis in range(direction.rank) if axis != dim]
    along = (gradient * direction).reduce("sum", others)
    length, norm = length.reshape(along.shape), norm.reshape(along.shape)
    along = along / norm
    return length / norm * (gradient - direction * (along / norm)), along


def _softmax_gradient(call: Call, gradient: Value, y: Value, dim: int, dtype: object) -> Value:
    """The two devices' forms differ for an infinite gradient."""
    gradient, y = gradient.widen(), y.widen()
    total = (gradient * y).reduce("sum", _axes(y, dim))
    return (gradient - total) * y if call.is_cpu else gradient * y - y * total


def _extreme(kind: str) -> Row:
    return lambda call, x, dim=None, keepdim=False: x.reduce(kind, _axes(x, dim))


def _extreme_and_position(kind: str, x: Value, dim: int | None) -> tuple[Value, Value]:
    """The first of equal elements wins, and NaN is beyond every number."""
    if dim is None or x.rank == 0:
        x, dim = x.reshape([product(x.shape)]), 0
    axes = _axes(x, dim)
    best = x.reduce(kind, axes)
    found = x.map("eq", best)
    if x.dtype.is_floating_point:
        found = found | x.map("is_nan")
    return best, found.where(x.builder.iota(x.shape, dim), x.shape[dim]).reduce("min", axes)


def _with_position(kind: str) -> Row:
    return lambda call, x, dim, keepdim=False: _extreme_and_position(kind, x, dim)


def _position(kind: str) -> Row:
    return lambda call, x, dim=None, keepdim=False: _extreme_and_position(kind, x, dim)[1]


def _quantifier(kind: str) -> Row:
    """Here an empty list of axes means none."""
    return lambda call, x, dim=None, keepdim=False: x.to(torch.bool).reduce(
        kind, [] if dim in ([], ()) else _axes(x, dim)
    )


def _cumsum(call: Call, x: Value, dim: int, **options: object) -> Value:
    if call.dtype == torch.bool:
        raise UnsupportedError("opweld has no running sum of bools")
    return call.cast(x).widen().running_sum(dim) if x.rank else x


ROWS: Rows = {
    aten.sum: _accumulation("sum"),
    aten.prod: _accumulation("prod"),
    aten.mean: _mean,
    aten.var.correction: _variance,
    aten.var_mean.correction: _variance_and_mean,
    aten.std.correction: _deviation,
    aten.std_mean.correction: _deviation_and_mean,
    aten._weight_norm_interface_backward: _weight_norm_gradients,
    aten._softmax_backward_data: _softmax_gradient,
    aten.amax: _extreme("max"),
    aten.amin: _extreme("min"),
    aten.max.default: _extreme("max"),
    aten.min.default: _extreme("min"),
    aten.max.dim: _with_position("max"),
    aten.min.dim: _with_position("min"),
    aten.argmax: _position("max"),
    aten.argmin: _position("min"),
    aten.any: _quantifier("max"),
    aten.all: _quantifier("min"),
}

# An element of these results comes from other positions than its own.
SCAN_ROWS: Rows = {aten.cumsum: _cumsum}
