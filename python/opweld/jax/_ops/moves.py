"""Ops whose elements are those of several operands, or lie where data says."""

from __future__ import annotations

from collections.abc import Sequence

from opweld._errors import UnsupportedError
from opweld._frontend import Size, Value
from opweld._frontend.complex_numbers import on_parts
from opweld._frontend.dtypes import INT64
from opweld._frontend.sizes import clamp, minimum, product
from opweld.jax._ops.views import spread, strided_slice
from opweld.jax._row import Op, Row
from opweld.jax._stack import Stack


def _concatenate(op: Op, *parts: Value, dimension: int) -> Value:
    return op.builder.concat(parts, dimension)


def pad(
    op: Op,
    x: Value,
    fill: Value,
    *,
    edge_padding_low: Sequence[Size],
    edge_padding_high: Sequence[Size],
    interior_padding: Sequence[Size],
) -> Value:
    after = list(edge_padding_high)
    for axis, (size, gap) in enumerate(zip(x.shape, interior_padding, strict=True)):
        if gap != 0 and size not in (0, 1):
            # Each element gets a gap behind it, and the last gap is cut off with the edge.
            gaps = [gap if k == axis + 1 else 0 for k in range(x.rank + 1)]
            spaced = x.unsqueeze(axis + 1).pad([0] * len(gaps), gaps, fill)
            x = spaced.reshape(x.resized(axis, size * (gap + 1)))
            after[axis] -= gap * minimum(size, 1)
    return x.pad(edge_padding_low, after, fill)


def _dynamic_pad(op: Op, x: Value, fill: Value, *paddings: Value) -> Value:
    low, high, interior = (padding.sizes("the padding") for padding in paddings)
    return pad(op, x, fill, edge_padding_low=low, edge_padding_high=high, interior_padding=interior)


def _clamped(start: Value, highest: Size) -> Size | Value:
    """So that the box lies inside its tensor. What depends on data is a scalar of int64."""
    if highest == 0:
        return 0
    if start.known is not None:
        return clamp(start.sizes("the start")[0], 0, highest)
    if start.dtype == "uint64":
        start = start.map("min", 2**62)
    return start.to(INT64).map("max", 0).map("min", highest)


def _corner(x: Value, starts: Sequence[Value], shape: Sequence[Size]) -> list[Size | Value]:
    for size, whole in zip(shape, x.shape, strict=True):
        x.builder.require(size, whole, "the slice is larger than its operand")
    return [_clamped(start, n - m) for start, n, m in zip(starts, x.shape, shape, strict=True)]


def _dynamic_slice(op: Op, x: Value, *starts: Value, slice_sizes: Sequence[Size]) -> Value:
    corner = _corner(x, starts, slice_sizes)
    if isinstance(x, Stack) and (row := x.row_at(corner, slice_sizes)):
        return row

    def taken(part: Value) -> Value:
        for axis, (start, size) in enumerate(zip(corner, slice_sizes, strict=True)):
            if isinstance(start, Value):
                part = part.take(axis, op.builder.iota(size) + start)
            else:
                part = part.narrow(axis, start, size)
        return part

    return on_parts(taken, x)


def _real_dynamic_slice(
    op: Op, x: Value, starts: Value, ends: Value, strides: Value, *, has_sizes: bool = False
) -> Value:
    """With `has_sizes`, `ends` count from the starts."""
    steps = strides.array("a stride").tolist()
    if min(steps, default=1) < 1:
        raise UnsupportedError(f"the strides are {steps}, expected positive ones")
    if has_sizes and set(steps) == {1}:
        corner = [starts.narrow(0, axis, 1).reshape(()) for axis in range(x.rank)]
        return _dynamic_slice(op, x, *corner, slice_sizes=ends.sizes("the size"))
    first = starts.sizes("the start")
    limits = (starts + ends if has_sizes else ends).sizes("the limit")
    return on_parts(
        lambda y: strided_slice(op, y, start_indices=first, limit_indices=limits, strides=steps), x
    )


def _update_at(x: Value, update: Value, corner: Sequence[Size | Value]) -> Value:
    """`gk.update` has indices for one axis, so the axes whose starts depend on data are merged."""
    builder = x.builder
    open_axes = [axis for axis, start in enumerate(corner) if isinstance(start, Value)]
    offsets = [0 if isinstance(start, Value) else start for start in corner]
    if not open_axes:
        return x.update(update, offsets)
    first, end = open_axes[0], open_axes[-1] + 1
    places = builder.constant(0, INT64)
    for axis in range(first, end):
        along = builder.iota(update.shape[axis]) + corner[axis]
        places = places.unsqueeze(-1) * x.shape[axis] + along

    def merged(y: Value) -> Value:
        return y.reshape([*y.shape[:first], product(y.shape[first:end]), *y.shape[end:]])

    target, values = merged(x), merged(update)
    return builder.primitive(
        "update",
        target,
        values,
        spread(places.reshape([values.shape[first]]), values.shape, [first]),
        offsets=builder.numbers_of([*offsets[:first], 0, *offsets[end:]]),
        axes=list(range(target.rank)),
        steps=[1] * target.rank,
        axis=first,
        length=builder.numbers_of([target.shape[first]])[0],
    ).reshape(x.shape)


def _dynamic_update_slice(op: Op, x: Value, update: Value, *starts: Value) -> Value:
    corner = _corner(x, starts, update.shape)
    if update.shape == x.shape or 0 in update.shape:
        return update if update.shape == x.shape else x
    stack = Stack.written(x, update, corner)
    return stack or on_parts(lambda a, b: _update_at(a, b, corner), x, update)


ROWS = {
    "stablehlo.concatenate": Row(_concatenate),
    "stablehlo.pad": Row(pad, by_parts=True),
    "stablehlo.dynamic_pad": Row(_dynamic_pad, by_parts=True),
    "stablehlo.dynamic_slice": Row(_dynamic_slice),
    "stablehlo.real_dynamic_slice": Row(_real_dynamic_slice),
    "stablehlo.dynamic_update_slice": Row(_dynamic_update_slice),
}
