"""Reads boxes of a tensor, whose starts are moved so that they lie inside it."""

from __future__ import annotations

from collections.abc import Sequence
from types import SimpleNamespace

from opweld._frontend import Size, Value
from opweld.jax._boxes import Boxes, batch_pairs, kept_axes, starts_in
from opweld.jax._row import Op, Row


def _gather(
    op: Op,
    x: Value,
    indices: Value,
    *,
    dimension_numbers: SimpleNamespace,
    slice_sizes: Sequence[Size],
) -> Value:
    numbers, vector_axis = dimension_numbers, dimension_numbers.index_vector_dim
    dropped = numbers.collapsed_slice_dims + numbers.operand_batching_dims
    window_axes = kept_axes(x.rank, dropped, numbers.offset_dims)
    shape = [size for axis, size in enumerate(indices.shape) if axis != vector_axis]
    for axis, place in window_axes.items():
        op.builder.require(slice_sizes[axis], x.shape[axis], "a slice is larger than its operand")
        shape.insert(place, slice_sizes[axis])
    if 0 in (*shape, *x.shape):
        return op.builder.full(shape, 0, x.dtype)
    starts = {
        axis: start.map("min", x.shape[axis] - slice_sizes[axis]).map("max", 0)
        for axis, start in starts_in(indices, vector_axis, numbers.start_index_map).items()
        if slice_sizes[axis] != x.shape[axis]
    }
    batch_axes = batch_pairs(
        numbers.operand_batching_dims, numbers.start_indices_batching_dims, vector_axis
    )
    boxes = Boxes(x.shape, tuple(shape), starts, window_axes, batch_axes)
    source = boxes.reached(boxes.operand_to_form(x))
    if not starts:
        return boxes.from_form(source.broadcast_to(boxes.form))
    return boxes.from_form(source.gather(boxes.axis, boxes.positions(op.builder, may_leave=False)))


def _dynamic_gather(
    op: Op, x: Value, indices: Value, sizes: Value, *, dimension_numbers: SimpleNamespace
) -> Value:
    slice_sizes = sizes.sizes("the size of a slice")
    return _gather(op, x, indices, dimension_numbers=dimension_numbers, slice_sizes=slice_sizes)


ROWS = {
    "stablehlo.gather": Row(_gather, hints=["indices_are_sorted"], by_parts=True),
    "stablehlo.dynamic_gather": Row(_dynamic_gather, hints=["indices_are_sorted"], by_parts=True),
}
