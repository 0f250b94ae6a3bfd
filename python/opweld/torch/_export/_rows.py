"""The op table of an export: the backend's, and rows that pay off only without PyTorch at hand."""

from __future__ import annotations

import contextlib
import dataclasses
import math
from collections.abc import Sequence
from typing import Any

import torch

from opweld.torch import _table
from opweld.torch._call import Call, Rows
from opweld.torch._export import _scans
from opweld.torch._moves import checked, take
from opweld.torch._sizes import (
    Size,
    UnsupportedError,
    is_dense,
    memory_order,
    plain,
    product,
    shape_of,
)
from opweld.torch._value import Operand, Value

aten = torch.ops.aten

# ATen's numbers for the modes of an embedding bag.
_SUM_OF_BAG, _MEAN_OF_BAG = 0, 1

# The kind of a scatter, and the function that joins its result with the old one.
_SCATTER_KINDS = {
    "sum": ("sum", "add"),
    "mean": ("sum", "add"),
    "prod": ("prod", "mul"),
    "amax": ("max", "max"),
    "amin": ("min", "min"),
}


def _unused(call: Call) -> list[Value]:
    """Zeros for all results but the first."""
    return [call.cast(0).expand(shape_of(result)) for result in call.results[1:]]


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
    return [y, *_unused(call)]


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


def _kth(call: Call, x: Value, k: Size, dim: int = -1, keepdim: bool = False) -> list[Value]:
    smallest = _top(call, x, k, dim, largest=False)
    starts = [0] * smallest[0].rank
    starts[dim] = plain(k - 1)
    return [y.slice(starts, y.resized(dim, 1), [1] * y.rank) for y in smallest]


def _search(
    call: Call,
    bounds: Value,
    x: Value,
    out_int32: bool = False,
    right: bool = False,
    side: str | None = None,
    sorter: Value | None = None,
) -> Value:
    """By bisection. NaN comes after every bound."""
    count = bounds.shape[-1]
    if not isinstance(count, int):
        raise UnsupportedError("its number of bounds is known only at run time")
    dtype = torch.promote_types(bounds.dtype, x.dtype)
    bounds = bounds if sorter is None else bounds.gather(-1, checked(sorter, count))
    x = x.reshape([product(x.shape)]) if bounds.rank == 1 else x
    bounds, x = bounds.to(dtype), x.to(dtype)
    passed = call.builder.cast(0, torch.int64).expand(x.shape)
    for bit in reversed(range(count.bit_length())):
        further = passed + (1 << bit)
        bound = bounds.gather(-1, further - 1)
        is_beyond = bound > x if right or side == "right" else bound >= x
        passed = (is_beyond | (further > count)).where(passed, further)
    return passed


def _distances(call: Call, x: Value, y: Value, p: float, mode: int | None) -> Value:
    x = x.widen().reshape([*x.shape[:-1], 1, x.shape[-1]])
    gaps: Value = (x - y.widen().reshape([*y.shape[:-2], 1, *y.shape[-2:]])).map("abs")
    last = [gaps.rank - 1]
    if p == math.inf:
        return gaps.reduce("max", last).map("max", 0)
    if p == 0:
        return gaps.map("ne", 0).to(gaps.dtype).reduce("sum", last)
    return gaps.map("pow", p).reduce("sum", last).map("pow", 1 / p)


def _bags(
    call: Call,
    table: Value,
    indices: Value,
    offsets: Value,
    scale_grad_by_freq: bool = False,
    mode: int = 0,
    sparse: bool = False,
    weights: Value | None = None,
    include_last_offset: bool = False,
    padding_idx: int | None = None,
) -> list[Value]:
    """The other results serve only the gradient."""
    if mode not in (_SUM_OF_BAG, _MEAN_OF_BAG):
        raise UnsupportedError("opweld has only the sum and the mean of a bag")
    count, bags, offsets = indices.shape[0], call.shape[:1], offsets.to(torch.int64)
    rows = take(table, 0, checked(indices, table.shape[0])).widen()
    rows = rows if weights is None else rows * weights.widen().reshape([count, 1])
    is_counted = call.builder.cast(True, torch.bool).expand([count, 1])
    if padding_idx is not None:
        is_counted = indices.map("ne", padding_idx % table.shape[0]).reshape([count, 1])
    offsets = call.builder.concat([offsets, call.builder.cast(count, torch.int64).reshape([1])], 0)
    begins, ends = (offsets.slice([k], bags, [1]) for k in (0, 1))
    call.builder.forbid(
        (begins < 0) | (begins > ends) | (ends > count), "an offset is out of range"
    )
    total = is_counted.where(rows, 0).segment_sums(0, begins, ends)
    if mode == _MEAN_OF_BAG:
        total = total / is_counted.to(total.dtype).segment_sums(0, begins, ends).map("max", 1)
    return [total, *_unused(call)]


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


def _as_strided(
    call: Call, x: Value, shape: object, strides: Sequence[Size], offset: Size = None
) -> Value | Sequence[Value]:
    """Only the memory of `x` itself is known, and not what lies around it."""
    with contextlib.suppress(UnsupportedError):
        return _table.row_of(aten.as_strided.default)(call, x, shape, strides, offset)
    source = call.traced[0]
    if not is_dense(source):
        raise UnsupportedError("its operand has gaps or overlaps in memory")
    first = 0 if offset is None else plain(offset - plain(source.storage_offset()))
    places = call.builder.cast(first, torch.int64)
    for axis, stride in enumerate(strides):
        places = places + call.builder.iota(call.shape, axis) * stride
    count = product(x.shape)
    return take(x.permute(memory_order(source)).reshape([count]), 0, checked(places, count))


ROWS: Rows = {
    **_table.ROWS,
    **_scans.ROWS,
    aten.as_strided.default: _as_strided,
    aten._native_batch_norm_legit_no_training.default: _frozen_batch_norm,
    aten._batch_norm_no_update.default: _frozen_batch_norm,
    aten.topk.default: _top,
    aten.kthvalue.default: _kth,
    aten.searchsorted.Tensor: _search,
    aten._cdist_forward.default: _distances,
    aten.embedding_bag: _bags,
    aten.scatter_reduce.two: _scatter_reduce,
    **dict.fromkeys([aten.sort.default, aten.sort.stable], _sort),
}


def _convolution(
    call: Call,
    x: Value,
    weight: Value,
    bias: Value | None = None,
    stride: Sequence[int] = (1,),
    padding: Sequence[int] = (0,),
    dilation: Sequence[int] = (1,),
    groups: int = 1,
) -> Value | Sequence[Value]:
    row = _table.row_of(aten.convolution.default)
    return row(call, x, weight, bias, stride, padding, dilation, False, [0], groups)


# Rows for the usual form of an op. A network has many shapes, and each would be taken apart anew.
SHORTCUTS: Rows = {
    aten.conv1d.default: _convolution,
    aten.conv2d.default: _convolution,
    aten.conv3d.default: _convolution,
    aten.batch_norm.default: lambda call, *args: _frozen_batch_norm(call, *args[:5], *args[6:8]),
    aten.pad.default: lambda call, x, amounts, mode="", value=None: ROWS[aten.constant_pad_nd](
        call, x, amounts, 0 if value is None else value
    ),
}


def has_shortcut(op: object, args: Sequence[Any]) -> bool:
    """The arguments are as they were traced."""
    if op is aten.batch_norm.default:
        return not args[5]
    if op is aten.pad.default:
        return tuple(args[2:3]) in ((), ("constant",))
    return op in SHORTCUTS and args[0].dim() == args[1].dim()
