"""Running products and extremes. The only scan among the primitives is the sum."""

from __future__ import annotations

import functools

import torch

from opweld.torch._builder import Value, widened
from opweld.torch._call import Call, Rows

aten = torch.ops.aten


def _pairs(x: Value, dim: int) -> tuple[Value, Value]:
    """Each element's whole line on a new last axis, and whether that comes no later than it.

    Reducing those takes quadratic time, but no memory.
    """
    x = x if x.rank else x.reshape([1])
    dim, shape, axes = dim % x.rank, (*x.shape, x.shape[dim]), list(range(x.rank + 1))
    axes[dim], axes[-1] = axes[-1], axes[dim]
    line = x.reshape([*x.shape, 1]).permute(axes).expand(shape, tuple(range(len(shape))))
    return line, x.builder.iota(shape, -1) <= x.builder.iota(shape, dim)


def _product(call: Call, x: Value, dim: int, **options: object) -> Value:
    x = call.cast(x)
    if widened(x.dtype) != torch.float32 or x.rank == 0:
        line, is_reached = _pairs(x, dim)
        return is_reached.where(line, 1).reduce("prod", [line.rank - 1])
    # Logarithms in float64 have digits to spare. Zeros and infinities come out right too.
    x = x.to(torch.float64)
    size = x.map("abs").map("log").running_sum(dim).map("exp")
    signs = (call.builder.map("copysign", 1, x) < 0).to(torch.int32).running_sum(dim)
    return (signs & 1).map("eq", 0).where(size, -size)


def _extremes(kind: str, call: Call, x: Value, dim: int) -> tuple[Value, Value]:
    """The last of equal elements wins, and NaN is beyond every number."""
    line, is_reached = _pairs(x, dim)
    last = [line.rank - 1]
    best = is_reached.where(line, x.reshape(line.resized(-1, 1))).reduce(kind, last)
    is_best = is_reached & (line.map("eq", best) | line.map("ne", line))
    return best, is_best.where(call.builder.iota(line.shape, -1), 0).reduce("max", last)


def _log_sum_exp(call: Call, x: Value, dim: int) -> Value:
    line, is_reached = _pairs(x.widen(), dim)
    largest = _extremes("max", call, x.widen(), dim)[0]
    largest = largest.map("is_inf").where(0, largest)
    total = is_reached.where((line - largest).map("exp"), 0).reduce("sum", [line.rank - 1])
    return largest.map("add", total.map("log"))


ROWS: Rows = {
    aten.cumprod.default: _product,
    aten.cummax.default: functools.partial(_extremes, "max"),
    aten.cummin.default: functools.partial(_extremes, "min"),
    aten.logcumsumexp.default: _log_sum_exp,
}
