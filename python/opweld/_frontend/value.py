"""A tensor of a graph that is being built, with a method for each primitive."""

from __future__ import annotations

import operator
from collections.abc import Callable, Iterable, Sequence
from typing import TYPE_CHECKING, Any, TypeAlias

import numpy as np
from numpy.typing import DTypeLike, NDArray

from opweld._errors import Error, UnsupportedError
from opweld._frontend import folding, sizes
from opweld._frontend.dtypes import INT64, DType, widened
from opweld._frontend.sizes import Formula, Shape, Size

if TYPE_CHECKING:
    from opweld._frontend.builder import Builder


def _operator(kind: str, is_reflected: bool = False) -> Callable[[Value, Operand], Value]:
    if is_reflected:
        return lambda x, other: x.builder.map(kind, other, x)
    return lambda x, other: x.builder.map(kind, x, other)


class DependsOnDataError(UnsupportedError):
    """Sizes are needed while compiling, but `value` holds data of a call."""

    def __init__(self, message: str, value: Value | None = None) -> None:
        super().__init__(message)
        self.value = value


class Value:
    """Operands broadcast as in NumPy, and must have one type. An axis may count from the end."""

    def __init__(
        self,
        builder: Builder,
        dtype: DType,
        shape: Shape,
        number: int | Callable[[], int],
        known: NDArray[Any] | None = None,
        is_parameter: bool = False,
    ) -> None:
        self.builder, self.dtype, self.shape, self._number = builder, dtype, shape, number
        self.known = known
        """Its elements, if no data of a call goes into them. They may be formulas."""
        self.is_foldable = (
            known is not None and not is_parameter and known.size <= folding.MAX_ELEMENTS
        )

    __add__, __radd__ = _operator("add"), _operator("add", True)
    __sub__, __rsub__ = _operator("sub"), _operator("sub", True)
    __mul__, __rmul__ = _operator("mul"), _operator("mul", True)
    __truediv__, __rtruediv__ = _operator("div"), _operator("div", True)
    __lt__, __le__ = _operator("lt"), _operator("le")
    __gt__, __ge__ = _operator("gt"), _operator("ge")
    __and__, __or__, __xor__ = _operator("and"), _operator("or"), _operator("xor")

    def __neg__(self) -> Value:
        return self.map("neg")

    def __invert__(self) -> Value:
        return self.map("not")

    def __repr__(self) -> str:
        return f"{self.dtype.name}{list(self.shape)}"

    @property
    def number(self) -> int:
        """By which the compiler knows it. A known tensor joins the graph only when it is used."""
        if callable(self._number):
            self._number = self._number()
        return self._number

    @property
    def rank(self) -> int:
        return len(self.shape)

    def axis(self, axis: int) -> int:
        """Counted from the start."""
        return _counted(axis, self.rank)

    def resized(self, axis: int, size: Size) -> Shape:
        axis = self.axis(axis)
        return (*self.shape[:axis], size, *self.shape[axis + 1 :])

    # What is known

    def sizes(self, role: str) -> list[Size]:
        """The elements of a tensor of integers that serves as `role`, such as "the shape"."""
        if self.known is None:
            raise DependsOnDataError(f"{role} depends on data", self)
        if self.dtype.kind not in "biu":
            raise Error(f"{role} has the type {self.dtype.name}, expected integers")
        return folding.elements_of(self.known)

    def array(self, role: str) -> NDArray[Any]:
        """The elements of a tensor that must be the same at every call."""
        if self.known is None or self.known.dtype == object:
            cause = "data" if self.known is None else "a run-time size"
            raise UnsupportedError(f"{role} depends on {cause}")
        return self.known

    def _folded(
        self, shape: Sequence[Size], move: Callable[[NDArray[Any]], NDArray[Any] | None]
    ) -> Value | None:
        """What `move` makes of the known elements, if that stays small."""
        count = sizes.product(shape) if self.is_foldable and sizes.is_fixed(*shape) else None
        if self.known is None or not isinstance(count, int) or count > folding.MAX_ELEMENTS:
            return None
        moved = move(self.known)
        return None if moved is None else self.builder.computed(moved, self.dtype)

    # Elementwise

    def map(self, kind: str, *others: Operand) -> Value:
        """A function of `gk.map`."""
        return self.builder.map(kind, self, *others)

    def where(self, chosen: Operand, otherwise: Operand) -> Value:
        return self.builder.map("select", self, chosen, otherwise)

    def to(self, dtype: DTypeLike) -> Value:
        """From a float to an integer, it goes toward zero and saturates."""
        dtype = np.dtype(dtype)
        if dtype == self.dtype:
            return self
        known = self.known if self.is_foldable else None
        if known is not None and (folded := folding.cast(known, dtype)) is not None:
            return self.builder.computed(folded, dtype)
        if "c" in (dtype.kind, self.dtype.kind):
            return self.builder.composite("Cast", self, dtype=dtype, shape=self.shape)
        return self.builder.primitive("map", self, dtype=dtype, kind="cast")

    def widen(self) -> Value:
        return self.to(widened(self.dtype))

    # Views

    def reshape(self, shape: Iterable[Size]) -> Value:
        """One size may be -1."""
        shape = tuple(shape)
        if shape == self.shape:
            return self
        if self.is_foldable and self.known is not None and sizes.is_fixed(*shape):
            try:
                return self.builder.constant(self.known.reshape(_fixed(shape)), self.dtype)
            except ValueError:
                raise Error(f"cannot reshape {self} to {list(shape)}") from None
        return self.builder.view("Reshape", self, shape)

    def unsqueeze(self, *axes: int) -> Value:
        """`axes` are those of the result."""
        rank, old = self.rank + len(axes), iter(self.shape)
        new = {_counted(axis, rank) for axis in axes}
        if len(new) < len(axes):
            raise Error(f"the axes {list(axes)} name one twice")
        return self.reshape(1 if axis in new else next(old) for axis in range(rank))

    def squeeze(self, *axes: int) -> Value:
        dropped = set(map(self.axis, axes))
        for axis in dropped:
            self.builder.require_equal(self.shape[axis], 1, f"axis {axis} must have a size of 1")
        return self.reshape(n for axis, n in enumerate(self.shape) if axis not in dropped)

    def broadcast_to(self, shape: Iterable[Size]) -> Value:
        """Both ways, as ONNX's Expand: a 1 in `shape` leaves a size as it is."""
        shape = tuple(shape)
        common = sizes.broadcast_shapes(shape, self.shape)
        if shape == self.shape:
            return self
        if all(n in (1, m) for x in (shape, self.shape) for n, m in _from_end(x, common)):
            if common == self.shape:
                return self
            if folded := self._folded(common, lambda x: np.broadcast_to(x, _fixed(common))):
                return folded
        return self.builder.view("BroadcastTo", self, shape)

    def transpose(self, axes: Iterable[int]) -> Value:
        """Axis i of the result is `axes[i]`."""
        order = [self.axis(axis) for axis in axes]
        if sorted(order) != list(range(self.rank)):
            raise Error(f"{order} is no permutation of the axes of {self}")
        if order == sorted(order):
            return self
        folded = self._folded(self.shape, lambda x: x.transpose(order))
        return folded or self.builder.primitive("transpose", self, permutation=order)

    def move_axis(self, source: int, destination: int) -> Value:
        order = [axis for axis in range(self.rank) if axis != self.axis(source)]
        order.insert(self.axis(destination), self.axis(source))
        return self.transpose(order)

    def walk(self, starts: Sequence[Size], walks: Sequence[tuple[int, Size, int]]) -> Value:
        """Each axis of the result is an axis here, a size and a step. Two on one slide a window."""
        shape = tuple(size for _, size, _ in walks)
        if 0 in shape:
            return self.builder.full(shape, 0, self.dtype)
        axes, steps = [self.axis(axis) for axis, *_ in walks], [step for *_, step in walks]

        def taken(x: NDArray[Any]) -> NDArray[Any] | None:
            places = [np.full(_fixed(shape), start) for start in starts]
            for axis, step, index in zip(axes, steps, np.indices(_fixed(shape)), strict=True):
                places[axis] += step * index
            is_inside = all(
                ((p >= 0) & (p < n)).all() for p, n in zip(places, x.shape, strict=True)
            )
            return np.asarray(x[tuple(places)]) if is_inside else None

        folded = self._folded(shape, taken) if sizes.is_fixed(*starts) else None
        offsets = self.builder.numbers_of(starts)
        return folded or self.builder.primitive(
            "slice", self, shape=shape, offsets=offsets, axes=axes, steps=steps
        )

    def slice(
        self, starts: Sequence[Size], shape: Sequence[Size], steps: Sequence[int] | None = None
    ) -> Value:
        """It must lie inside this tensor. A step may be negative."""
        steps = steps or [1] * self.rank
        if tuple(shape) == self.shape and all(x == 0 for x in starts) and set(steps) <= {1}:
            return self
        return self.walk(starts, list(zip(range(self.rank), shape, steps, strict=True)))

    def narrow(self, axis: int, start: Size, size: Size, step: int = 1) -> Value:
        is_cut = [k == self.axis(axis) for k in range(self.rank)]
        starts, steps = [start if x else 0 for x in is_cut], [step if x else 1 for x in is_cut]
        return self.slice(starts, self.resized(axis, size), steps)

    def flip(self, axis: int) -> Value:
        size = self.shape[self.axis(axis)]
        return self.narrow(axis, size - 1, size, -1)

    # Moves

    def pad(self, before: Sequence[Size], after: Sequence[Size], fill: Operand = 0) -> Value:
        """A negative margin cuts elements off. `fill` has one element."""
        shape = tuple(a + n + b for a, n, b in zip(before, self.shape, after, strict=True))
        # One margin may cut into the other, and then nothing is kept.
        offsets = [
            sizes.maximum(a if sizes.is_at_most(0, b) else sizes.minimum(a, total), 0)
            for a, b, total in zip(before, after, shape, strict=True)
        ]
        starts = [sizes.clamp(-a, 0, n) for a, n in zip(before, self.shape, strict=True)]
        ends = [n + sizes.minimum(b, 0) for n, b in zip(self.shape, after, strict=True)]
        kept = [sizes.maximum(end - start, 0) for start, end in zip(starts, ends, strict=True)]
        fill = self.builder.cast(fill, self.dtype).reshape(())
        if 0 in kept:
            return fill.broadcast_to(shape)
        inner = self.slice(starts, kept)
        if inner.shape == shape:
            return inner

        def around(x: Value, number: object) -> Value:
            places = self.builder.numbers_of(offsets)
            return self.builder.primitive("pad", x, shape=shape, offsets=places, fill=number)

        if fill.known is not None and fill.known.dtype != object:
            return around(inner, fill.known.item())
        is_inner = around(self.builder.full(kept, True, bool), False)
        return is_inner.where(around(inner, 0), fill)

    def gather(self, axis: int, indices: Value) -> Value:
        """y[a, i, b] = self[a, indices[a, i, b], b], or 0 for an index out of range."""
        axis = self.axis(axis)
        indices = indices.to(INT64).broadcast_to(self.resized(axis, 1))
        source = self.broadcast_to(indices.resized(axis, 1))
        return self.builder.primitive("gather", source, indices, axis=axis)

    def take(self, axis: int, indices: Value) -> Value:
        """y[a, i..., b] = self[a, indices[i...], b], or 0 for an index out of range."""
        axis = self.axis(axis)
        shape = (*self.shape[:axis], *indices.shape, *self.shape[axis + 1 :])
        places, length = indices.known, self.shape[axis]
        is_fixed = places is not None and places.dtype != object and isinstance(length, int)
        if places is not None and is_fixed and ((places >= 0) & (places < length)).all():
            if folded := self._folded(shape, lambda x: np.asarray(x.take(places, axis))):
                return folded
            if places.size == 1:
                return self.narrow(axis, places.item(), 1).reshape(shape)
        return self.builder.composite("Gather", self, indices, axis=axis).reshape(shape)

    def update(
        self, values: Value, starts: Sequence[Size], steps: Sequence[int] | None = None
    ) -> Value:
        """This tensor, with `values` in place of the slice of their shape."""
        if self.rank == 0 or 0 in values.shape:
            return values if self.rank == 0 else self
        return self.builder.primitive(
            "update",
            self,
            values,
            offsets=self.builder.numbers_of(starts),
            axes=list(range(self.rank)),
            steps=list(steps or [1] * self.rank),
        )

    def reduce(self, kind: str, axes: Iterable[int], keeps_axes: bool = True) -> Value:
        """sum, prod, max or min. Bools take the last two, as any and all."""
        reduced = sorted(set(map(self.axis, axes)))
        if not reduced:
            return self
        result = self._folded(self.shape, lambda x: folding.reduce(kind, x, reduced, self.dtype))
        result = result or self.builder.primitive("reduce", self, kind=kind, axes=reduced)
        return result if keeps_axes else result.squeeze(*reduced)


Operand: TypeAlias = Value | float | Formula


def _counted(axis: int, rank: int) -> int:
    if not -rank <= axis < rank:
        raise Error(f"there is no axis {axis} in a tensor of rank {rank}")
    return operator.index(axis) % rank


def _fixed(shape: Sequence[Size]) -> list[int]:
    return [size for size in shape if isinstance(size, int)]


def _from_end(a: Shape, b: Shape) -> Iterable[tuple[Size, Size]]:
    return zip(reversed(a), reversed(b), strict=False)
