"""The op table of an export: the backend's, and rows that pay off only without PyTorch at hand."""

from __future__ import annotations

import dataclasses
import math
from collections.abc import Sequence

import torch

from opweld.torch import _table
from opweld.torch._builder import Operand, Value
from opweld.torch._call import Call, Rows
from opweld.torch._gathers import add_slices
from opweld.torch._moves import checked
from opweld.torch._sizes import Size, UnsupportedError, product, shape_of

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


def _index_add(
    call: Call, x: Value, dim: int, indices: Value, source: Value, alpha: Operand = 1
) -> Value:
    x, source = (y.widen().reshape(y.shape or [1]) for y in (x, source))
    source = source if alpha == 1 else source * alpha
    indices = checked(indices, x.shape[dim]).reshape([source.shape[dim]])
    return x.map("add", add_slices(source, dim, indices, x.shape[dim]))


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


def _index_put(
    call: Call, x: Value, indices: Sequence[Value | None], values: Value, accumulate: bool = False
) -> Value | Sequence[Value]:
    """To accumulate, the same indices pick from the elements' positions."""
    if not accumulate:
        return _table.row_of(aten.index_put.default)(call, x, indices, values)
    given = [index for index in indices if index is not None]
    axes = [axis for axis, index in enumerate(indices) if index is not None]
    named, count = call.builder.align(given)[0].shape, product(x.shape)
    first = axes[0] if axes[-1] - axes[0] < len(axes) else 0
    others = [size for axis, size in enumerate(x.shape) if axis not in axes]
    shape = (*others[:first], *named, *others[first:])
    numbered = call.builder.iota((count,), 0).reshape(x.shape)
    positions = _table.row_of(aten.index.Tensor)(call, numbered, indices)
    assert isinstance(positions, Value)
    flat = [product(shape)]
    values = values.reshape(values.shape[max(values.rank - len(shape), 0) :])
    values = values.widen().expand(shape).reshape(flat)
    sums = values.scatter("sum", 0, positions.reshape(flat), count)
    return x.widen().map("add", sums.reshape(x.shape))


ROWS: Rows = {
    **_table.ROWS,
    aten._native_batch_norm_legit_no_training.default: _frozen_batch_norm,
    aten._batch_norm_no_update.default: _frozen_batch_norm,
    aten.topk.default: _top,
    aten.index_add.default: _index_add,
    aten.index_put.default: _index_put,
    **dict.fromkeys([aten.scatter_add.default, aten.scatter_reduce.two], _scatter_reduce),
    **dict.fromkeys([aten.sort.default, aten.sort.stable], _sort),
}
