"""The ATen ops that compute nothing: views, joins, padding and indexing."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

import torch

from opweld.torch._call import Call, Row, Rows
from opweld.torch._releases import maximum, minimum
from opweld.torch._sizes import Size, UnsupportedError, is_packed, plain, product, shape_of
from opweld.torch._value import Operand, Value

aten, prims = torch.ops.aten, torch.ops.prims


def _reshape(call: Call, x: Value, *_: object, **options: object) -> Value:
    return x.reshape(call.shape)


def _as_strided(call: Call, x: Value, shape: object, strides: object, offset: Size = None) -> Value:
    tensors = call.traced[0], call.results[0]
    is_whole = offset is None and product(x.shape) == product(call.shape)
    if not is_whole or not all(is_packed(y.shape, y.stride()) for y in tensors):
        raise UnsupportedError("it is more than a reshape")
    return x.reshape(call.shape)


def _transpose(call: Call, x: Value, first: int = 0, second: int = -1) -> Value:
    axes = list(range(x.rank))
    if axes:
        axes[first], axes[second] = axes[second], axes[first]
    return x.permute(axes)


def _broadcast_in_dim(call: Call, x: Value, shape: object, axes: Sequence[int]) -> Value:
    kept = [x.shape[axes.index(k)] if k in axes else 1 for k in range(len(call.shape))]
    return x.reshape(kept).expand(call.shape)


def from_start(index: Size, length: Size) -> Size:
    """A negative index counts from the end."""
    is_negative = index < 0 if isinstance(index, int) else index.is_negative
    if is_negative is None:
        raise UnsupportedError(f"the sign of the index {index} is known only at run time")
    return plain(index + length) if is_negative else index


def slice_start(start: Size | None, length: Size) -> Size:
    start = from_start(start or 0, length)
    if isinstance(start, int) and isinstance(length, int):
        return min(max(start, 0), length)
    # A start beyond the end needs no clamping, as nothing is read then.
    return plain(maximum(start, 0))


def _narrow(x: Value, axis: int, start: Size, size: Size, step: int = 1) -> Value:
    if not isinstance(step, int):
        raise UnsupportedError("its step is known only at run time")
    starts, steps = [0] * x.rank, [1] * x.rank
    starts[axis], steps[axis] = start, step
    return x.slice(starts, x.resized(axis, size), steps)


def _slice(
    call: Call, x: Value, dim: int = 0, start: Size = None, end: Size = None, step: int = 1
) -> Value:
    return _narrow(x, dim, slice_start(start, x.shape[dim]), call.shape[dim], step)


def _select(call: Call, x: Value, dim: int, index: Size) -> Value:
    return _narrow(x, dim, from_start(index, x.shape[dim]), 1)


def _split(call: Call, x: Value, sizes: object, dim: int = 0) -> list[Value]:
    parts, start = [], 0
    for result in call.results:
        size = shape_of(result)[dim]
        parts.append(_narrow(x, dim, start, size))
        start = plain(start + size)
    return parts


def _unbind(call: Call, x: Value, dim: int = 0) -> list[Value]:
    return [_narrow(x, dim, index, 1) for index in range(len(call.results))]


def _unfold(call: Call, x: Value, dim: int, size: Size, step: Size) -> Value:
    if not isinstance(step, int):
        raise UnsupportedError("its step is known only at run time")
    if x.rank == 0:
        return _narrow(x.reshape([1]), 0, 0, size)
    walks = [(k, call.shape[k], step if k == dim % x.rank else 1) for k in range(x.rank)]
    return x.walk([*walks, (dim, size, 1)])


def _diagonal(call: Call, x: Value, offset: Size = 0, dim1: int = 0, dim2: int = 1) -> Value:
    axes = [dim1 % x.rank, dim2 % x.rank]
    x = x.permute([k for k in range(x.rank) if k not in axes] + axes)
    if 0 in call.shape:
        return call.cast(0).expand(call.shape)
    width = x.shape[-1]
    first = plain(maximum(offset, 0) + maximum(-offset, 0) * width)
    places = call.builder.iota(call.shape[-1:], 0) * plain(width + 1) + first
    return take(x.reshape([*x.shape[:-2], product(x.shape[-2:])]), -1, places)


def _flip(call: Call, x: Value, dims: Sequence[int]) -> Value:
    for axis in dims if x.rank else ():
        x = _narrow(x, axis, plain(x.shape[axis] - 1), x.shape[axis], -1)
    return x


def _cat(call: Call, parts: Sequence[Value], dim: int = 0) -> Value:
    filled = [call.cast(part) for part in parts if 0 not in part.shape]
    return call.builder.concat(filled, dim) if filled else call.cast(0).expand(call.shape)


def _repeat(call: Call, x: Value, counts: Sequence[Size]) -> Value:
    x = x.reshape((1,) * (len(counts) - x.rank) + x.shape)
    for axis, count in enumerate(counts):
        if count != 1:
            outer, inner = x.shape[:axis], x.shape[axis:]
            copies = x.reshape([*outer, 1, *inner]).expand([*outer, count, *inner])
            x = copies.reshape(x.resized(axis, call.shape[axis]))
    return x


def _roll(call: Call, x: Value, shifts: Sequence[Size], dims: Sequence[int] = ()) -> Value:
    if 0 in x.shape:
        return x
    x = x if dims else x.reshape([product(x.shape)])
    for shift, axis in zip(shifts, dims or [0], strict=True):
        size = x.shape[axis]
        if shift == 0:
            continue
        if not (isinstance(size, int) and isinstance(shift, int)):
            x = take(x, axis, (call.builder.iota((size,), 0) - shift).map("floor_mod", size))
        elif cut := -shift % size:
            parts = _narrow(x, axis, cut, size - cut), _narrow(x, axis, 0, cut)
            x = call.builder.concat(parts, axis)
    return x


def _pad(call: Call, x: Value, amounts: Sequence[Size], fill: Operand = 0) -> Value:
    """A negative amount crops."""
    if not isinstance(fill, int | float):
        raise UnsupportedError("its fill value is known only at run time")
    starts = [0] * x.rank
    for k, (before, after) in enumerate(zip(amounts[::2], amounts[1::2], strict=True)):
        axis = x.rank - 1 - k
        kept = plain(x.shape[axis] + minimum(before, 0) + minimum(after, 0))
        if kept != x.shape[axis]:
            x = _narrow(x, axis, plain(-minimum(before, 0)), kept)
        starts[axis] = plain(maximum(before, 0))
    return x.pad(starts, call.shape, fill)


def checked(indices: Value, length: Size, wraps: bool = False) -> Value:
    if indices.dtype not in (torch.int32, torch.int64):
        raise UnsupportedError(f"its indices are of type {indices.dtype}")
    indices = indices.to(torch.int64)
    if wraps:
        indices = (indices < 0).where(indices + length, indices)
    limit = f" for a size of {length}" if isinstance(length, int) else ""
    indices.builder.forbid((indices < 0) | (indices >= length), f"an index is out of range{limit}")
    return indices


def along_axis(indices: Value, axis: int, rank: int) -> Value:
    """All of them on one axis, with a size of 1 on the others."""
    count = product(indices.shape)
    return indices.reshape([count if k == axis % rank else 1 for k in range(rank)])


def take(x: Value, axis: int, indices: Value) -> Value:
    """Whole slices of `x`, by indices of any shape that have been checked."""
    vector = along_axis(indices, axis, x.rank)
    return x.gather(axis, vector.expand(x.resized(axis, vector.shape[axis]), x.order))


def _index_select(call: Call, x: Value, dim: int, indices: Value) -> Value:
    x = x if x.rank else x.reshape([1])
    return take(x, dim, checked(indices, x.shape[dim]))


def _gather(call: Call, x: Value, dim: int, indices: Value, sparse_grad: bool = False) -> Value:
    if 0 in indices.shape:
        return call.cast(0).expand(call.shape)
    x, indices = (y if y.rank else y.reshape([1]) for y in (x, indices))
    if (covered := indices.resized(dim, x.shape[dim])) != x.shape:
        x = x.slice([0] * x.rank, covered, [1] * x.rank)
    return x.gather(dim, checked(indices, x.shape[dim]))


def _index(call: Call, x: Value, indices: Sequence[Value | None]) -> Value:
    """The indexed axes become one. If they are not neighbours, it comes first, as in NumPy."""
    given = {axis: index for axis, index in enumerate(indices) if index is not None}
    axes = list(given)
    flat = call.builder.cast(0, torch.int64)
    for axis, index in given.items():
        flat = flat * x.shape[axis] + checked(index, x.shape[axis], wraps=True)
    first = axes[0]
    if axes[-1] - first >= len(axes):
        x, first = x.permute(axes + [k for k in range(x.rank) if k not in axes]), 0
    last = first + len(axes)
    merged = [*x.shape[:first], product(x.shape[first:last]), *x.shape[last:]]
    return take(x.reshape(merged), first, flat)


def _triangle(kind: str) -> Row:
    def row(call: Call, x: Value, diagonal: Size = 0) -> Value:
        offset = call.builder.iota(x.shape, -1) - call.builder.iota(x.shape, -2)
        return offset.map(kind, diagonal).where(x, 0)

    return row


def _embedding(call: Call, table: Value, indices: Value, *_: Any) -> Value:
    return take(table, 0, checked(indices, table.shape[0]))


# Their results share the memory of their first argument.
VIEW_ROWS: Rows = {
    **dict.fromkeys([aten.view.default, aten._unsafe_view, aten.squeeze, aten.unsqueeze], _reshape),
    **dict.fromkeys([aten.alias, aten.detach, prims.view_of, prims.squeeze], _reshape),
    **dict.fromkeys([prims.split_dim, prims.collapse_view], _reshape),
    aten.as_strided.default: _as_strided,
    aten.t: _transpose,
    aten.transpose.int: _transpose,
    aten.permute: lambda call, x, dims: x.permute(dims),
    aten.expand: lambda call, x, *_, **options: x.expand(call.shape),
    prims.broadcast_in_dim: _broadcast_in_dim,
    aten.slice.Tensor: _slice,
    aten.select.int: _select,
    **dict.fromkeys([aten.split.Tensor, aten.split_with_sizes], _split),
    **dict.fromkeys([aten.unsafe_split.Tensor, aten.unsafe_split_with_sizes.default], _split),
    aten.unbind.int: _unbind,
    aten.unfold.default: _unfold,
    aten.diagonal.default: _diagonal,
}

ROWS: Rows = {
    aten.flip: _flip,
    aten.cat.default: _cat,
    aten.repeat: _repeat,
    aten.roll: _roll,
    aten.constant_pad_nd: _pad,
    aten.embedding: _embedding,
    aten.index_select.default: _index_select,
    aten.gather.default: _gather,
    aten.index.Tensor: _index,
    aten._unsafe_index.Tensor: _index,
    aten.tril: _triangle("le"),
    aten.triu: _triangle("ge"),
}
