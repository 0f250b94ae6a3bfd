"""Constants, and ops that only change where an element is found."""

from __future__ import annotations

import numpy as np

from opweld._errors import UnsupportedError
from opweld._frontend import Shape, Size, Value
from opweld._frontend.sizes import ceil_div, maximum
from opweld.jax._row import Op, Row


def _fixed_shape(op: Op) -> list[int]:
    shape = [n for n in op.types[0].shape if n is not None]
    if len(shape) < len(op.types[0].shape):
        raise UnsupportedError("the result's shape is not given")
    return shape


def _constant(op: Op, *, value: object) -> Value:
    if not isinstance(value, np.ndarray):
        raise UnsupportedError("only dense constants are read")
    if value.size > 1 and not any(value.strides):
        return op.builder.constant(value[(0,) * value.ndim], op.dtype).broadcast_to(value.shape)
    return op.builder.constant(value, op.dtype)


def _constant_like(op: Op, x: Value, *, value: object) -> Value:
    if not isinstance(value, int | float):
        raise UnsupportedError(f"the value {value} is no real number")
    return op.builder.full(x.shape, value, op.dtype)


def _count_along(op: Op, shape: Shape, axis: int) -> Value:
    counts = op.builder.iota(shape[axis]).to(op.dtype)
    return spread(counts, shape, [axis])


def _iota(op: Op, *, iota_dimension: int) -> Value:
    return _count_along(op, tuple(_fixed_shape(op)), iota_dimension)


def _dynamic_iota(op: Op, shape: Value, *, iota_dimension: int) -> Value:
    return _count_along(op, tuple(shape.sizes("the shape")), iota_dimension)


def spread(x: Value, shape: Shape, axes: list[int]) -> Value:
    """Axis i of x becomes `axes[i]`."""
    ordered = x.transpose(sorted(range(x.rank), key=axes.__getitem__))
    return ordered.unsqueeze(*set(range(len(shape))) - set(axes)).broadcast_to(shape)


def _broadcast_in_dim(op: Op, x: Value, *, broadcast_dimensions: list[int]) -> Value:
    return spread(x, tuple(_fixed_shape(op)), broadcast_dimensions)


def _dynamic_broadcast_in_dim(
    op: Op, x: Value, shape: Value, *, broadcast_dimensions: list[int]
) -> Value:
    return spread(x, tuple(shape.sizes("the shape")), broadcast_dimensions)


def _broadcast(op: Op, x: Value, *, broadcast_sizes: list[int]) -> Value:
    return x.broadcast_to([*broadcast_sizes, *x.shape])


def _reshape(op: Op, x: Value) -> Value:
    return x.reshape(_fixed_shape(op))


def _dynamic_reshape(op: Op, x: Value, shape: Value) -> Value:
    return x.reshape(shape.sizes("the shape"))


def _transpose(op: Op, x: Value, *, permutation: list[int]) -> Value:
    return x.transpose(permutation)


def _reverse(op: Op, x: Value, *, dimensions: list[int]) -> Value:
    for axis in dimensions:
        x = x.flip(axis)
    return x


def strided_slice(
    op: Op, x: Value, *, start_indices: list[Size], limit_indices: list[Size], strides: list[int]
) -> Value:
    bounds = list(zip(start_indices, limit_indices, strides, strict=True))
    for (start, limit, _), size in zip(bounds, x.shape, strict=True):
        for low, high in (0, start), (start, limit), (limit, size):
            op.builder.require(low, high, "the slice does not lie inside its operand")
    shape = [ceil_div(maximum(limit - start, 0), step) for start, limit, step in bounds]
    return x.slice(start_indices, shape, strides)


def _get_dimension_size(op: Op, x: Value, *, dimension: int) -> Value:
    return op.builder.cast(x.shape[dimension], op.dtype)


ROWS = {
    "stablehlo.constant": Row(_constant, "Over 256 elements become a parameter."),
    "chlo.constant": Row(_constant),
    "chlo.constant_like": Row(_constant_like, is_elementwise=True),
    "stablehlo.iota": Row(_iota),
    "stablehlo.dynamic_iota": Row(_dynamic_iota),
    "stablehlo.broadcast": Row(_broadcast),
    "stablehlo.broadcast_in_dim": Row(_broadcast_in_dim, by_parts=True),
    "stablehlo.dynamic_broadcast_in_dim": Row(
        _dynamic_broadcast_in_dim,
        "A run-time size is never stretched, even if it is 1.",
        hints=["known_expanding_dimensions", "known_nonexpanding_dimensions"],
        by_parts=True,
    ),
    "stablehlo.reshape": Row(_reshape),
    "stablehlo.dynamic_reshape": Row(_dynamic_reshape),
    "stablehlo.transpose": Row(_transpose, by_parts=True),
    "stablehlo.reverse": Row(_reverse, by_parts=True),
    "stablehlo.slice": Row(strided_slice, by_parts=True),
    "stablehlo.get_dimension_size": Row(_get_dimension_size),
}
