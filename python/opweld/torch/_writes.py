"""The ATen ops that give a tensor with some of its elements replaced, or added to.

A replacement is one `gk.update`, which touches only those elements if it gives an input its value.
"""

from __future__ import annotations

from collections.abc import Sequence

import torch

from opweld.torch._call import Call, Rows
from opweld.torch._moves import along_axis, checked, from_start, slice_start
from opweld.torch._promotion import promote
from opweld.torch._sizes import Size, UnsupportedError, product
from opweld.torch._value import Operand, Value

aten = torch.ops.aten


def _embed(x: Value, part: Value, axis: int, start: Size, step: int = 1) -> Value:
    if not isinstance(step, int):
        raise UnsupportedError("its step is known only at run time")
    if 0 in part.shape:
        return x
    starts, steps = [0] * x.rank, [1] * x.rank
    starts[axis], steps[axis] = start, step
    return x.update(part.expand(x.resized(axis, part.shape[axis])), starts, steps)


def _slice_scatter(
    call: Call,
    x: Value,
    part: Value,
    dim: int = 0,
    start: Size = None,
    end: Size = None,
    step: int = 1,
) -> Value:
    return _embed(x, part, dim, slice_start(start, x.shape[dim]), step)


def _select_scatter(call: Call, x: Value, part: Value, dim: int, index: Size) -> Value:
    return _embed(x, part.reshape(x.resized(dim, 1)), dim, from_start(index, x.shape[dim]))


def _put_slices(x: Value, axis: int, indices: Value, values: Value) -> Value:
    """Whole slices of `x`, by indices of any shape that have been checked."""
    vector = along_axis(indices, axis, x.rank)
    return x.put(axis, vector, values.reshape(x.resized(axis, vector.shape[axis])))


def _added(x: Value, axis: int, indices: Value, values: Value) -> Value:
    """What reaches one element is summed in its own order, and then added to that element."""
    if x.dtype == torch.bool:
        return x | values.to(x.dtype).scatter("max", axis, indices, x.shape[axis])
    return x.widen().map("add", values.widen().scatter("sum", axis, indices, x.shape[axis]))


def _add_slices(x: Value, axis: int, indices: Value, values: Value) -> Value:
    vector = along_axis(indices, axis, x.rank)
    return _added(x, axis, vector, values.reshape(x.resized(axis, vector.shape[axis])))


def _index_add(
    call: Call, x: Value, dim: int, indices: Value, source: Value, alpha: Operand = 1
) -> Value:
    x = x if x.rank else x.reshape([1])
    source = source if alpha == 1 else source.widen() * promote(call, alpha)
    return _add_slices(x, dim, checked(indices, x.shape[dim]), source)


def _scatter_add(call: Call, x: Value, dim: int, indices: Value, source: Value) -> Value:
    if 0 in indices.shape:
        return x
    x, indices, source = (y if y.rank else y.reshape([1]) for y in (x, indices, source))
    origin, steps = [0] * x.rank, [1] * x.rank
    covered = x.slice(origin, indices.resized(dim, x.shape[dim]), steps)
    source = source.slice(origin, indices.shape, steps)
    total = _added(covered, dim, checked(indices, x.shape[dim]), source)
    return total if total.shape == x.shape else x.update(total.to(x.dtype), origin)


def _index_copy(call: Call, x: Value, dim: int, indices: Value, source: Value) -> Value:
    x = x if x.rank else x.reshape([1])
    return _put_slices(x, dim, checked(indices, x.shape[dim]), source)


def _index_fill(call: Call, x: Value, dim: int, indices: Value, value: Operand) -> Value:
    x = x if x.rank else x.reshape([1])
    values = call.cast(value).expand(x.resized(dim, product(indices.shape)))
    return _put_slices(x, dim, checked(indices, x.shape[dim], wraps=True), values)


def fitted(values: Value, shape: Sequence[Size]) -> Value:
    """They may have more axes than `shape`, of size 1."""
    return values.reshape(values.shape[max(values.rank - len(shape), 0) :]).expand(shape)


def _fill_masked(x: Value, axis: int, mask: Value, value: Value, adds: bool) -> Value:
    if product(value.shape) != 1:
        raise UnsupportedError("a mask says where its values go")
    mask = mask.to(torch.bool).reshape(mask.shape + (1,) * (x.rank - axis - mask.rank))
    value = value.reshape(()).to(x.dtype)
    return mask.where(x + value if adds else value, x)


def _index_put(
    call: Call, x: Value, indices: Sequence[Value | None], values: Value, accumulate: bool = False
) -> Value:
    """The axes from the first indexed one to the last become one, so `x` stays where it is."""
    given = {axis: index for axis, index in enumerate(indices) if index is not None}
    first, last = min(given), max(given)
    if first == last and given[first].dtype in (torch.bool, torch.uint8):
        return _fill_masked(x, first, given[first], values, accumulate)
    wrapped = [checked(index, x.shape[axis], wraps=True) for axis, index in given.items()]
    picked = dict(zip(given, call.builder.align(wrapped), strict=True))
    named = picked[first].shape
    before, after = x.shape[:first], x.shape[last + 1 :]
    between = tuple(x.shape[axis] for axis in range(first, last) if axis not in given)
    if between:
        # As in NumPy, the axes of the indices then come first.
        values = fitted(values, named + before + between + after)
        axes, cut = range(values.rank), len(named) + len(before)
        values = values.permute([*axes[len(named) : cut], *axes[: len(named)], *axes[cut:]])
    else:
        values = fitted(values, before + named + after)
    flat, free = call.builder.cast(0, torch.int64), len(named)
    for axis in range(first, last + 1):
        if axis in picked:
            coordinate = picked[axis].reshape(named + (1,) * len(between))
        else:
            coordinate, free = call.builder.iota(named + between, free), free + 1
        flat = coordinate if axis == first else flat * x.shape[axis] + coordinate
    merged = x.reshape([*before, product(x.shape[first : last + 1]), *after])
    return (_add_slices if accumulate else _put_slices)(merged, first, flat, values)


def _scatter(call: Call, x: Value, dim: int, indices: Value, source: Operand) -> Value:
    if 0 in indices.shape:
        return x
    x, indices = (y if y.rank else y.reshape([1]) for y in (x, indices))
    indices = checked(indices, x.shape[dim])
    if isinstance(source, Value):
        source = source if source.rank else source.reshape([1])
        return x.put(dim, indices, source.slice([0] * x.rank, indices.shape, [1] * x.rank))
    if indices.shape == x.resized(dim, 1):
        # One number in each row, as in the gradient of a loss, is a select that fuses.
        return call.builder.iota(x.shape, dim).map("eq", indices).where(call.cast(source), x)
    return x.put(dim, indices, call.cast(source).expand(indices.shape))


ROWS: Rows = {
    aten.slice_scatter: _slice_scatter,
    aten.select_scatter: _select_scatter,
    aten.index_copy.default: _index_copy,
    aten.index_fill.int_Scalar: _index_fill,
    aten.index_put.default: _index_put,
    aten._unsafe_index_put.default: _index_put,
    aten.scatter.value: _scatter,
    aten.scatter.src: _scatter,
}
SUM_ROWS: Rows = {aten.index_add.default: _index_add, aten.scatter_add.default: _scatter_add}
