"""NumPy's indexing, in terms of StridedSlice and Gather."""

from __future__ import annotations

import operator
import sys
from collections.abc import Sequence
from types import EllipsisType
from typing import TYPE_CHECKING, Any, SupportsIndex, TypeAlias

import numpy as np
from numpy.typing import NDArray

from opweld._errors import Error

if TYPE_CHECKING:
    from opweld._tensor import Tensor

Basic: TypeAlias = SupportsIndex | slice | EllipsisType | None
Index: TypeAlias = "Basic | Tensor | Sequence[Any] | NDArray[Any]"

# No axis is this long, and StridedSlice takes only bounds of 64 bits.
_MAX_INDEX = 2**62


def _clamped(bound: SupportsIndex) -> int:
    return max(-sys.maxsize, min(operator.index(bound), sys.maxsize))


def _slice_attrs(indices: Sequence[Basic]) -> dict[str, Any]:
    """Those of StridedSlice, where bit i of a mask is about index i."""
    masks = dict.fromkeys(("begin", "end", "ellipsis", "new_axis", "shrink_axis"), 0)
    begin, end, strides = [0] * len(indices), [0] * len(indices), [1] * len(indices)
    for k, index in enumerate(indices):
        if isinstance(index, slice):
            begin[k], end[k] = _clamped(index.start or 0), _clamped(index.stop or 0)
            strides[k] = 1 if index.step is None else _clamped(index.step)
            masks["begin"] |= (index.start is None) << k
            masks["end"] |= (index.stop is None) << k
        elif index is None or isinstance(index, EllipsisType):
            masks["new_axis" if index is None else "ellipsis"] |= 1 << k
        elif isinstance(index, bool | np.bool_):
            raise TypeError
        elif abs(operator.index(index)) > _MAX_INDEX:
            raise Error(f"the index {index} is outside any axis")
        else:
            begin[k], end[k] = operator.index(index), operator.index(index) + 1
            masks["shrink_axis"] |= 1 << k
    attrs = {f"{name}_mask": mask for name, mask in masks.items()}
    return {**attrs, "begin": begin, "end": end, "strides": strides}


def _slice(x: Tensor, indices: Sequence[Any]) -> Tensor:
    try:
        attrs = _slice_attrs(indices or (...,))
    except TypeError:
        raise Error(
            f"the index is {tuple(indices)!r}, expected integers, slices, ..., None "
            "or an array of integers"
        ) from None
    if x.ndim > 0:
        return x.graph._apply("StridedSlice", x, **attrs)
    # StridedSlice would take it for a vector of one element.
    if any(index is not None and index is not ... for index in indices):
        raise Error("a tensor of shape [] has no axis to index")
    return x.reshape([1 for index in indices if index is None])


def _length(x: Tensor, axis: int) -> Tensor | int:
    if isinstance(size := x.shape[axis], int):
        return size
    return x.graph._apply("DynamicShape", x._as_stored())[axis]


def _constant_positions(x: Tensor, axis: int, index: Sequence[Any] | NDArray[Any]) -> Tensor:
    try:
        array = np.asarray(index)
    except ValueError as error:
        raise Error(f"an index is no array: {error}") from None
    # An empty list has no type, and NumPy makes floats of it.
    if array.dtype.kind not in "iu" and (array.size or isinstance(index, np.ndarray)):
        raise Error(f"an array of indices is {array.dtype.name}, but must hold integers")
    size = x.shape[axis]
    for end in {int(array.min()), int(array.max())} if array.size else ():
        if isinstance(size, str) and abs(end) <= _MAX_INDEX:
            # The result is not used, but each call checks that the axis is that long.
            _slice(x, (*[slice(None)] * axis, end))
        elif isinstance(size, str) or not -size <= end < size:
            raise Error(f"the index {end} is outside axis {axis} of the shape {list(x.shape)}")
    positions = x.graph.constant(array, "int64")
    return _from_the_front(x, axis, positions) if (array < 0).any() else positions


def _from_the_front(x: Tensor, axis: int, indices: Tensor) -> Tensor:
    """Gather takes a negative index to be out of range, and NumPy counts it from the end."""
    if not indices.dtype.startswith("int"):
        return indices
    wide = indices if indices.dtype == "int64" else indices.astype("int64")
    return x.graph._apply("Select", wide < 0, wide + _length(x, axis), wide)


def subscript(x: Tensor, key: Index | tuple[Index, ...]) -> Tensor:
    indices: tuple[Any, ...] = key if isinstance(key, tuple) else (key,)
    arrays = [
        k
        for k, index in enumerate(indices)
        if isinstance(index, type(x) | list | tuple | range) or getattr(index, "ndim", 0) > 0
    ]
    if not arrays:
        return _slice(x, indices)
    if len(arrays) > 1:
        raise Error("only one index may be an array; the op GatherNd takes coordinates")

    before, array, after = indices[: arrays[0]], indices[arrays[0]], indices[arrays[0] + 1 :]
    if before or after or x.ndim == 0:
        x = _slice(x, (*before, slice(None), *after))

    def axes_of(part: Sequence[Any]) -> int:
        return sum(index is None or isinstance(index, slice) for index in part)

    is_after_ellipsis = any(index is ... for index in before)
    axis = x.ndim - 1 - axes_of(after) if is_after_ellipsis else axes_of(before)
    to_positions = _from_the_front if isinstance(array, type(x)) else _constant_positions
    positions = to_positions(x, axis, array)
    result = x.graph._apply("Gather", x, positions, axis=axis)

    # Beside an array NumPy takes integers for arrays too. Unless all are neighbours, the axes of
    # the array come first.
    picking = [k for k, index in enumerate(indices) if index is not ... and not axes_of([index])]
    if picking[-1] - picking[0] < len(picking):
        return result
    picked = range(axis, axis + positions.ndim)
    return result.transpose([*picked, *(k for k in range(result.ndim) if k not in picked)])


def with_slice(x: Tensor, key: Basic | tuple[Basic, ...], value: Tensor) -> Tensor:
    """`x`, with `value` in place of `x[key]`."""
    indices: list[Any] = list(key) if isinstance(key, tuple) else [key]
    if any(isinstance(k, type(x) | list | tuple | range) or getattr(k, "ndim", 0) for k in indices):
        raise Error("only integers, slices, ... and None can say what is assigned")
    # The part itself is not used, but it checks the indices.
    part = _slice(x, indices)
    value = value if value.shape == part.shape else value.broadcast_to(part.shape)
    if x.ndim == 0:
        return value.reshape(())

    def takes_axis(index: Basic) -> bool:
        return index is not None and index is not ...

    whole = [slice(None)] * (x.ndim - sum(map(takes_axis, indices)))
    at = next((k for k, index in enumerate(indices) if index is ...), len(indices))
    indices[at : at + 1] = whole
    sizes = iter(part.shape)
    shape, bounds = [], []
    for index in indices:
        size = next(sizes) if index is None or isinstance(index, slice) else 1
        if index is None:
            continue
        if not isinstance(index, slice):
            index = slice(operator.index(index), operator.index(index) + 1 or None)
        step = 1 if index.step is None else _clamped(index.step)
        first, last = (0, sys.maxsize) if step > 0 else (sys.maxsize, -sys.maxsize)
        begin = first if index.start is None else _clamped(index.start)
        bounds.append((begin, last if index.stop is None else _clamped(index.stop), step))
        shape.append(size)
    begins, ends, steps = map(list, zip(*bounds, strict=True))
    value = value.reshape(shape)
    return x.graph._apply("TensorCopySlices", x, value, begin=begins, end=ends, strides=steps)
