"""The op table of an export: the backend's, and rows that pay off only without PyTorch at hand."""

from __future__ import annotations

import dataclasses
import math

import torch

from opweld.torch import _table
from opweld.torch._builder import Operand, Value
from opweld.torch._call import Call, Rows
from opweld.torch._moves import checked
from opweld.torch._sizes import Size, UnsupportedError, shape_of

aten = torch.ops.aten

# The kind of a scatter, and the function that joins its result with the old one.
_SCATTER_KINDS = {
    "sum": ("sum", "add"),
    "mean": ("sum", "add"),
    "prod": ("prod", "mul"),
    "amax": ("max", "max"),
    "amin": ("min", "min"),
}


def _frozen_batch_norm(
    call: Call,
    x: Value,
    weight: Value | None,
    bias: Value | None,
    mean: Value,
    variance: Value,
    momentum: Operand,
    eps: Operand,
) -> list[Value]:
    """x·scale + shift. Those two depend on parameters alone, and so are computed once."""
    scale = (variance.to(torch.float64) + eps).map("rsqrt")
    scale = scale if weight is None else scale * weight.to(torch.float64)
    x = x.widen()
    scale = scale.to(x.dtype)
    shift = -mean.to(torch.float64) * scale.to(torch.float64)
    shift = (shift if bias is None else shift + bias.to(torch.float64)).to(x.dtype)
    per_channel = [size if axis == 1 else 1 for axis, size in enumerate(x.shape)]
    y = x.map("fma", scale.reshape(per_channel), shift.reshape(per_channel))
    return [y, *(call.cast(0).expand(shape_of(unused)) for unused in call.results[1:])]


def _top(
    call: Call, x: Value, count: Size, dim: int = -1, largest: bool = True, sorted: bool = True
) -> tuple[Value, Value]:
    """Of equal elements the earlier comes first, and NaN is above every number."""
    x = x if x.rank else x.reshape([1])
    axes = list(range(x.rank))
    axes[dim], axes[-1] = axes[-1], axes[dim]
    x = x.permute(axes).reorder(tuple(range(x.rank)))
    if not x.dtype.is_floating_point:
        key = x.to(torch.int64) if largest else call.builder.map("sub", -1, x.to(torch.int64))
    elif largest:
        key = x.widen() + 0
    else:
        key = -x.to(torch.float64).map("min", torch.finfo(torch.float64).max) + 0
        key = x.map("is_nan").where(-math.inf, key)
    like = dataclasses.replace(x, dtype=torch.int64, shape=x.resized(-1, count), is_broadcast=False)
    positions = call.builder.primitive("top_k", [key], like)
    return x.gather(-1, positions).permute(axes), positions.permute(axes)


def _sort(
    call: Call, x: Value, dim: int = -1, descending: bool = False, stable: bool = False
) -> tuple[Value, Value]:
    return _top(call, x, x.shape[dim] if x.rank else 1, dim, descending)


def _scatter_reduce(
    call: Call,
    x: Value,
    dim: int,
    indices: Value,
    source: Value,
    reduce: str = "sum",
    include_self: bool = True,
) -> Value:
    if 0 in indices.shape:
        return x
    if x.dtype == torch.bool or x.rank == 0:
        raise UnsupportedError("it reduces into bools, or into a tensor without axes")
    origin, steps, length = [0] * x.rank, [1] * x.rank, x.shape[dim]
    indices, source = checked(indices, length), source.widen().slice(origin, indices.shape, steps)
    old = x.widen().slice(origin, indices.resized(dim, length), steps)
    kind, combination = _SCATTER_KINDS[reduce]
    new = source.scatter(kind, dim, indices, length)
    new = old.map(combination, new) if include_self else new
    counts = call.builder.cast(1, torch.int64).expand(indices.shape)
    counts = counts.scatter("sum", dim, indices, length)
    if reduce == "mean":
        division = "div" if x.dtype.is_floating_point else "floor_div"
        new = new.map(division, (counts + int(include_self)).to(new.dtype))
    new = new if include_self else (counts > 0).where(new, old)
    return new if new.shape == x.shape else x.update(new, origin)


ROWS: Rows = {
    **_table.ROWS,
    aten._native_batch_norm_legit_no_training.default: _frozen_batch_norm,
    aten._batch_norm_no_update.default: _frozen_batch_norm,
    aten.topk.default: _top,
    aten.scatter_reduce.two: _scatter_reduce,
    **dict.fromkeys([aten.sort.default, aten.sort.stable], _sort),
}
