"""The ops that read no elements: constants, sizes and ranges."""

from __future__ import annotations

import math
from typing import Any

import numpy as np
from numpy.typing import NDArray

from opweld._errors import Error, UnsupportedError
from opweld._frontend import Builder, Shape, Size, Value, folding, sizes
from opweld._frontend.dtypes import FLOAT32, INT64, is_float, widened
from opweld._frontend.value import DependsOnDataError
from opweld.onnx._node import Node, Rows
from opweld.onnx._ops import float_sizes
from opweld.onnx._ops.operands import fixed, only_size
from opweld.onnx._tensors import dtype_of


def _constant(node: Node, **attributes: Any) -> Value:  # noqa: ANN401
    if len(attributes) != 1:
        raise Error(f"it has {len(attributes)} attributes, expected 1")
    [(name, value)] = attributes.items()
    if name.startswith("value_string"):
        raise UnsupportedError("opweld has no strings")
    array = np.asarray(value, FLOAT32 if "float" in name else INT64 if "int" in name else None)
    if array.size > folding.MAX_ELEMENTS:
        return node.builder.parameter(str(node.proto.output[0]), array)
    return node.builder.constant(array)


def _constant_of_shape(node: Node, shape: Value, *, value: NDArray[Any] | None = None) -> Value:
    number = node.builder.constant(np.float32(0) if value is None else value)
    return node.builder.full(checked_shape(shape), number, number.dtype)


def checked_shape(shape: Value) -> list[Size]:
    found = shape.sizes("the shape")
    for size in found:
        shape.builder.require(0, size, f"the shape {found} has a negative size")
    return found


def _shape(node: Node, x: Value, *, start: int = 0, end: int | None = None) -> Value:
    return node.builder.constant(np.array(x.shape[start:end], object), INT64)


def count_of(start: Size, limit: Size, step: int) -> Size:
    """The length of Python's `range`."""
    if step == 0:
        raise Error("the step is 0")
    distance = sizes.maximum(limit - start if step > 0 else start - limit, 0)
    return sizes.ceil_div(distance, abs(step))


def progression(start: Value, step: Value, count: Size) -> Value:
    start, step = start.reshape(()), step.reshape(())
    places = start.builder.iota(count).to(widened(start.dtype))
    if step.known is None or step.known.item() != 1:
        places = places * step.widen()
    is_from_zero = start.known is not None and start.known.item() == 0
    return (places if is_from_zero else places + start.widen()).to(start.dtype)


def _range(node: Node, start: Value, limit: Value, delta: Value, *, stash_type: int = 1) -> Value:
    """Its operands are constants or come from sizes."""
    if not is_float(start.dtype):
        step = fixed(only_size(delta, "the step"), "the step")
        count = count_of(only_size(start, "the start"), only_size(limit, "the limit"), step)
        return progression(start, delta, count)
    if start.dtype.itemsize == 2 and dtype_of(stash_type) != FLOAT32:
        raise UnsupportedError("opweld computes a range of 16-bit floats only in float32")
    if unknown := [x for x in (start, limit, delta) if x.known is None]:
        if (steps := float_sizes.steps_between(node.history, start, limit, delta)) is None:
            raise DependsOnDataError("the size of its result depends on data", unknown[0])
        return progression(start, delta, sizes.maximum(only_size(steps, "the count"), 0))
    first, end, stride = (
        x.array("the range").astype(widened(x.dtype)) for x in (start, limit, delta)
    )
    if stride == 0:
        raise Error("the step is 0")
    return progression(start, delta, max(math.ceil(((end - first) / stride).item()), 0))


def diagonals(builder: Builder, shape: Shape) -> Value:
    """Column − row, in the last two axes."""
    rows = builder.iota(shape[-2]).unsqueeze(1).broadcast_to(shape)
    return builder.iota(shape[-1]).broadcast_to(shape) - rows


def _eye_like(node: Node, x: Value, *, dtype: int | None = None, k: int = 0) -> Value:
    if x.rank != 2:
        raise Error(f"its input is {x}, expected a matrix")
    is_one = diagonals(node.builder, x.shape).map("eq", k)
    return is_one.to(x.dtype if dtype is None else dtype_of(dtype))


ROWS: Rows = {
    "Constant": _constant,
    "ConstantOfShape": _constant_of_shape,
    "EyeLike": _eye_like,
    "Range": _range,
    "Shape": _shape,
    "Size": lambda node, x: node.builder.cast(sizes.product(x.shape), INT64),
}
