"""What gather and scatter share: boxes of an operand, which start where a tensor of indices says.

The specification spreads them over any axes. Here all three tensors are brought into one form:

    the operand     [batch..., position, plain...]
    the boxes       [batch..., place,    plain...]
    the positions   [batch..., place,    1...]

A *position* counts through all axes that the indices point into, and a *place* through all indices
of a batch and the box's extent along those axes. The *plain* axes start at 0 in every box, so a
kernel moves whole vectors along them.
"""

from __future__ import annotations

import dataclasses
import functools
from collections.abc import Sequence

import numpy as np

from opweld._frontend import Builder, Shape, Size, Value
from opweld._frontend.dtypes import INT64
from opweld._frontend.sizes import is_at_most, product

# Beyond any size, and yet an offset may be added to it.
_FAR = 2**62


def starts_in(indices: Value, vector_axis: int, axes: Sequence[int]) -> dict[int, Value]:
    """For each of the operand's `axes`, the start of every box, in int64."""
    if indices.dtype == np.uint64:
        indices = indices.map("min", _FAR)
    vectors = indices.to(INT64)
    vectors = vectors.unsqueeze(-1) if vector_axis == indices.rank else vectors
    return {x: vectors.narrow(vector_axis, k, 1).squeeze(vector_axis) for k, x in enumerate(axes)}


def kept_axes(rank: int, dropped: Sequence[int], window_axes: Sequence[int]) -> dict[int, int]:
    """For `Boxes.window_axes`."""
    return dict(zip([k for k in range(rank) if k not in dropped], window_axes, strict=True))


def batch_pairs(
    of_operand: Sequence[int], of_indices: Sequence[int], vector_axis: int
) -> dict[int, int]:
    """For `Boxes.batch_axes`."""
    return {a: b - (b > vector_axis) for a, b in zip(of_operand, of_indices, strict=True)}


def _inverse(order: Sequence[int]) -> list[int]:
    return sorted(range(len(order)), key=order.__getitem__)


@dataclasses.dataclass(frozen=True)
class Boxes:
    operand_shape: Shape
    shape: Shape
    """Of all the boxes: the result of a gather, or the updates of a scatter."""
    starts: dict[int, Value]
    """By the operand's axis. Each has the axes of `shape` that are not among `window_axes`."""
    window_axes: dict[int, int]
    """For each of the operand's axes that a box keeps, its axis in `shape`."""
    batch_axes: dict[int, int]
    """For each of the operand's batching axes, its axis in the starts."""

    @property
    def axis(self) -> int:
        """That of positions and places."""
        return len(self.batch_axes)

    @functools.cached_property
    def _indexed(self) -> list[int]:
        return sorted(self.starts)

    @functools.cached_property
    def _plain(self) -> list[int]:
        taken = {*self.starts, *self.batch_axes}
        return [axis for axis in range(len(self.operand_shape)) if axis not in taken]

    @functools.cached_property
    def _start_axes(self) -> list[int]:
        return [axis for axis in range(len(self.shape)) if axis not in self.window_axes.values()]

    def _windows(self, axes: Sequence[int]) -> list[int]:
        return [self.window_axes[axis] for axis in axes if axis in self.window_axes]

    @functools.cached_property
    def _order(self) -> list[int]:
        """The axes of the boxes, as they go into the form."""
        batch = [self._start_axes[axis] for axis in self.batch_axes.values()]
        others = [axis for axis in self._start_axes if axis not in batch]
        return [*batch, *others, *self._windows(self._indexed), *self._windows(self._plain)]

    @functools.cached_property
    def _outer_shape(self) -> list[Size]:
        """The batch, and the axes that the places count through."""
        count = len(self._order) - len(self._windows(self._plain))
        return [self.shape[axis] for axis in self._order[:count]]

    def extent(self, axis: int) -> Size:
        """Of a box, along one of the operand's axes."""
        return self.shape[self.window_axes[axis]] if axis in self.window_axes else 1

    def only_corner(self) -> list[int] | None:
        """Where the box starts, if there is only one, which is known to lie inside the operand."""
        if any(self.shape[axis] != 1 for axis in self._start_axes):
            return None
        corner = [0] * len(self.operand_shape)
        for axis, start in self.starts.items():
            if start.known is None or start.known.dtype == object:
                return None
            corner[axis] = start.known.item()
        fits = (
            start >= 0 and is_at_most(start + self.extent(axis), self.operand_shape[axis])
            for axis, start in enumerate(corner)
        )
        return corner if all(fits) else None

    @functools.cached_property
    def form(self) -> Shape:
        """The shape of the boxes in the form."""
        batch, places = self._outer_shape[: self.axis], product(self._outer_shape[self.axis :])
        return (*batch, places, *map(self.extent, self._plain))

    def to_form(self, boxes: Value) -> Value:
        return boxes.transpose(self._order).reshape(self.form)

    def from_form(self, boxes: Value) -> Value:
        ordered = boxes.reshape(self.shape[axis] for axis in self._order)
        return ordered.transpose(_inverse(self._order))

    def operand_to_form(self, x: Value) -> Value:
        positions = product(x.shape[axis] for axis in self._indexed)
        shape = [*self.form[: self.axis], positions, *(x.shape[axis] for axis in self._plain)]
        return x.transpose([*self.batch_axes, *self._indexed, *self._plain]).reshape(shape)

    def operand_from_form(self, x: Value) -> Value:
        order = [*self.batch_axes, *self._indexed, *self._plain]
        return x.reshape(self.operand_shape[axis] for axis in order).transpose(_inverse(order))

    def reached(self, x: Value) -> Value:
        """The part of an operand in the form that the boxes cover along the plain axes."""
        shape = [*x.shape[: self.axis + 1], *self.form[self.axis + 1 :]]
        return x.slice([0] * x.rank, shape)

    def positions(self, builder: Builder, may_leave: bool) -> Value:
        """If a box `may_leave` the operand, a place outside it gets a position out of range."""
        order = [self._start_axes.index(axis) for axis in self._order[: len(self._start_axes)]]
        windows = self._windows(self._indexed)
        flat, inside = builder.constant(0, INT64), builder.constant(True)
        for axis in self._indexed:
            start = self.starts[axis].transpose(order)
            coordinate = start.reshape([*start.shape, *[1] * len(windows)])
            if axis in self.window_axes:
                trailing = len(windows) - 1 - windows.index(self.window_axes[axis])
                coordinate += builder.iota(self.extent(axis)).unsqueeze(*range(1, 1 + trailing))
            size = self.operand_shape[axis]
            flat = flat * size + coordinate
            inside &= (coordinate >= 0) & (coordinate < size)
        # With one axis, the coordinate is out of range as it is.
        if may_leave and len(self._indexed) > 1:
            flat = inside.where(flat, -1)
        shape = [*self.form[: self.axis + 1], *[1] * len(self._plain)]
        return flat.broadcast_to(self._outer_shape).reshape(shape)
