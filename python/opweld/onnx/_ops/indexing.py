"""The ops that read or write at indices. One that is out of range fails the call."""

from __future__ import annotations

from collections.abc import Callable

import numpy as np

from opweld._errors import Error
from opweld._frontend import Shape, Size, Value, sizes
from opweld._frontend.dtypes import FLOAT64, INT64, is_float
from opweld.onnx._node import Node, Rows
from opweld.onnx._ops.constants import diagonals
from opweld.onnx._ops.operands import fixed, only_size, shaped
from opweld.onnx._ops.slices import from_end
from opweld.onnx._tensors import value_of

_MERGES = {"none": "Update", "add": "Add", "mul": "Mul", "max": "Max", "min": "Min"}


def checked_indices(indices: Value, length: Size) -> Value:
    """In int64, and counted from the start."""
    builder, known = indices.builder, indices.known
    message = f"an index is out of range for an axis of size {length}"
    if known is None:
        indices = indices.to(INT64)
        builder.forbid((indices < -length) | (indices >= length), message)
    else:
        are_numbers = known.dtype != object and known.size > 0
        for index in [int(known.min()), int(known.max())] if are_numbers else indices.sizes(""):
            builder.require(-length, index, message)
            builder.require(index, length - 1, message)
        if are_numbers and known.min() >= 0:
            return indices.to(INT64)
        if are_numbers and isinstance(length, int):
            return value_of(builder, "indices", known.astype(INT64) % length)
        indices = indices.to(INT64)
    return (indices < 0).where(indices + length, indices)


def _gather(node: Node, x: Value, indices: Value, *, axis: int = 0) -> Value:
    axis = x.axis(axis)
    places = checked_indices(indices, x.shape[axis])
    if places.known is not None and places.known.size == 1:
        shape = (*x.shape[:axis], *indices.shape, *x.shape[axis + 1 :])
        start = from_end(only_size(indices, "the index"), x.shape[axis])
        return x.narrow(axis, start, 1).reshape(shape)
    return x.take(axis, places)


def _gather_elements(node: Node, x: Value, indices: Value, *, axis: int = 0) -> Value:
    places = checked_indices(indices, x.shape[x.axis(axis)])
    if x.rank == indices.rank == 1:
        return x.take(0, places)
    return node.builder.composite("GatherD", x, places, dim=x.axis(axis))


def _offsets(coordinates: Value, shape: Shape) -> tuple[Value, int]:
    """Row-major places in the first axes of `shape`, and the number of those axes."""
    depth = fixed(coordinates.shape[coordinates.axis(-1)], "the length of an index")
    if depth > len(shape):
        raise Error(f"the indices are {coordinates}, expected a last size of at most {len(shape)}")
    offsets = coordinates.builder.full(coordinates.shape[:-1], 0, INT64)
    for k, length in enumerate(shape[:depth]):
        places = checked_indices(coordinates.narrow(-1, k, 1).squeeze(-1), length)
        offsets = offsets * length + places if k else places
    return offsets, depth


def _gather_nd(node: Node, x: Value, indices: Value, *, batch_dims: int = 0) -> Value:
    if not 0 <= batch_dims < min(x.rank, indices.rank):
        raise Error(f"batch_dims is {batch_dims}, for {x} and the indices {indices}")
    batch, inner = x.shape[:batch_dims], x.shape[batch_dims:]
    offsets, depth = _offsets(indices, inner)
    length = sizes.product(inner[:depth])
    if batch:
        for size, own in zip(batch, offsets.shape, strict=False):
            node.builder.require_equal(size, own, "the indices have another batch than the data")
        padded = [*batch, *[1] * (offsets.rank - batch_dims)]
        offsets = offsets + node.builder.iota(sizes.product(batch)).reshape(padded) * length
    return x.reshape([sizes.product(batch) * length, *inner[depth:]]).take(0, offsets)


def _merged(
    x: Value, updates: Value, reduction: str, scatter: Callable[[Value, Value, str], Value]
) -> Value:
    if reduction in _MERGES:
        return scatter(x, updates, reduction)
    if reduction != "mean" or x.dtype.kind in "bc":
        raise Error(f"there is no reduction {reduction!r} for {x.dtype}")
    ones = [x.builder.full(y.shape, 1, INT64) for y in (x, updates)]
    counts = scatter(ones[0], ones[1], "add")
    if is_float(x.dtype):
        # Each term is divided by a power of 2 first, so that no sum overflows.
        scale = 2.0**-32 if x.dtype == FLOAT64 else 1
        sums = scatter(x.to(FLOAT64) * scale, updates.to(FLOAT64) * scale, "add")
        plain = scatter(x.to(FLOAT64), updates.to(FLOAT64), "add") if scale != 1 else sums
        counts = counts.to(FLOAT64)
        return plain.map("is_finite").where(plain / counts, sums / counts / scale).to(x.dtype)
    # In halves of 32 bits, whose sums do not wrap around.
    wide = np.dtype(f"{x.dtype.kind}8")
    x_wide, updates, counts = x.to(wide), updates.to(wide), counts.to(wide)
    high = scatter(x_wide.map("shift_right", 32), updates.map("shift_right", 32), "add")
    low = scatter(x_wide & 0xFFFFFFFF, updates & 0xFFFFFFFF, "add")
    rest = high.map("floor_mod", counts) * 2**32 + low
    return (high.map("floor_div", counts) * 2**32 + rest.map("floor_div", counts)).to(x.dtype)


def _scatter_elements(
    node: Node, x: Value, indices: Value, updates: Value, *, axis: int = 0, reduction: str = "none"
) -> Value:
    places = checked_indices(indices, x.shape[x.axis(axis)])

    def scatter(target: Value, values: Value, how: str) -> Value:
        operands = target, places, values
        return node.builder.composite("TensorScatterElements", *operands, axis=axis, reduction=how)

    return _merged(x, updates, reduction, scatter)


def _scatter_nd(
    node: Node, x: Value, indices: Value, updates: Value, *, reduction: str = "none"
) -> Value:
    offsets, depth = _offsets(indices, x.shape)
    count, inner = sizes.product(offsets.shape), x.shape[depth:]
    updates = shaped("updates", updates, *offsets.shape, *inner)

    def scatter(target: Value, values: Value, how: str) -> Value:
        operands = target, offsets.reshape([count, 1]), values
        return node.builder.composite(f"TensorScatter{_MERGES[how]}", *operands).to(target.dtype)

    rows = x.reshape([sizes.product(x.shape[:depth]), *inner])
    return _merged(rows, updates.reshape([count, *inner]), reduction, scatter).reshape(x.shape)


def _along(vector: Value, axis: int, rank: int) -> Value:
    return vector.unsqueeze(*(k for k in range(rank) if k != axis))


def _tensor_scatter(
    node: Node,
    cache: Value,
    update: Value,
    starts: Value | None = None,
    *,
    axis: int = -2,
    mode: str = "linear",
) -> Value:
    axis = cache.axis(axis)
    if axis == 0 or mode not in ("linear", "circular") or update.rank != cache.rank:
        raise Error(f"cannot write {update} into {cache} along axis {axis} in the mode {mode!r}")
    count, length = update.shape[axis], cache.shape[axis]
    node.builder.require(count, length, "the update is longer than the cache")
    update = update.broadcast_to(cache.resized(axis, count))
    if starts is None:
        return cache.update(update, [0] * cache.rank)
    places = _along(starts, 0, cache.rank) + _along(node.builder.iota(count), axis, cache.rank)
    if mode == "circular":
        places = places.map("floor_mod", length)
    else:
        is_outside = (starts < 0) | (starts > length - count)
        node.builder.forbid(is_outside, "an update does not lie inside the cache")
    places = places.broadcast_to(update.shape)
    return node.builder.composite("TensorScatterElements", cache, places, update, axis=axis)


def _one_hot(node: Node, indices: Value, depth: Value, values: Value, *, axis: int = -1) -> Value:
    length = only_size(depth if depth.known is None else depth.to(INT64), "the depth")
    node.builder.require(0, length, "the depth is negative")
    places = indices.to(INT64).unsqueeze(axis)
    if node.opset >= 11:
        places = (places < 0).where(places + length, places)
    is_on = places.map("eq", _along(node.builder.iota(length), places.axis(axis), places.rank))
    off, on = (values.reshape([2]).narrow(0, k, 1) for k in (0, 1))
    return is_on.where(on, off)


def _trilu(node: Node, x: Value, k: Value | None = None, *, upper: int = 1) -> Value:
    diagonal = 0 if k is None else None if k.known is None else only_size(k, "the diagonal")
    if k is None or isinstance(diagonal, int):
        return node.builder.composite("Triu" if upper else "Tril", x, diagonal=diagonal)
    if x.rank < 2:
        raise Error(f"its input is {x}, expected a rank of 2 or more")
    is_kept = diagonals(node.builder, x.shape).map("ge" if upper else "le", k.reshape(()))
    return is_kept.where(x, node.builder.cast(0, x.dtype))


def _reverse_sequence(
    node: Node, x: Value, lengths: Value, *, batch_axis: int = 1, time_axis: int = 0
) -> Value:
    if {batch_axis, time_axis} != {0, 1} or x.rank < 2:
        raise Error("batch_axis and time_axis must be the first two axes")
    steps = x.shape[time_axis]
    node.builder.forbid((lengths < 0) | (lengths > steps), "a length is out of range")
    times = _along(node.builder.iota(steps), time_axis, x.rank)
    ends = _along(lengths, batch_axis, x.rank)
    return x.gather(time_axis, (times < ends).where(ends - 1 - times, times))


ROWS: Rows = {
    "Gather": _gather,
    "GatherElements": _gather_elements,
    "GatherND": _gather_nd,
    "OneHot": _one_hot,
    "ReverseSequence": _reverse_sequence,
    "Scatter": _scatter_elements,
    "ScatterElements": _scatter_elements,
    "ScatterND": _scatter_nd,
    "TensorScatter": _tensor_scatter,
    "Trilu": _trilu,
}
