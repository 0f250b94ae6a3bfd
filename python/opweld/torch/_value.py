"""A tensor of a graph that is being built, whose methods add the primitives.

A `Value` has PyTorch's order of axes, but the ops are built in the order in which the axes lie in
memory. That order decides how a reduction is vectorised, so `channels_last` stays what it is.
"""

from __future__ import annotations

import dataclasses
import functools
import struct
from collections.abc import Callable, Sequence
from typing import TYPE_CHECKING, Any, TypeAlias

import numpy as np
import sympy
import torch
from torch.utils._mode_utils import no_dispatch

from opweld.torch._sizes import Order, Shape, Size, UnsupportedError, plain, product

if TYPE_CHECKING:
    from opweld.torch._builder import Builder

ELEMENT_TYPES = {
    torch.bool: "bool",
    torch.uint8: "uint8",
    torch.int8: "int8",
    torch.int16: "int16",
    torch.int32: "int32",
    torch.int64: "int64",
    torch.float16: "float16",
    torch.bfloat16: "bfloat16",
    torch.float32: "float32",
    torch.float64: "float64",
}

# A value, a Python number or a SymPy expression.
Operand: TypeAlias = Any


def widened(dtype: torch.dtype) -> torch.dtype:
    """The type that PyTorch computes in."""
    return torch.float32 if dtype in (torch.float16, torch.bfloat16) else dtype


@functools.cache
def _narrows_float64_directly() -> bool:
    """Newer releases of PyTorch round a float64 to 16 bits in one step."""
    with no_dispatch():
        just_past_a_tie = torch.full((), 1 + 2**-11 + 2**-40, dtype=torch.float64, device="cpu")
        return just_past_a_tie.half().item() > 1


def element_bytes(number: float, dtype: torch.dtype) -> bytes:
    """One element of a type that `widened` leaves alone."""
    if dtype == torch.bool:
        return bytes([bool(number)])
    try:
        if dtype.is_floating_point:
            return struct.pack("<f" if dtype.itemsize == 4 else "<d", number)
        return int(number).to_bytes(dtype.itemsize, "little", signed=dtype.is_signed)
    except (OverflowError, ValueError):
        raise UnsupportedError(f"the number {number} does not fit {dtype}") from None


def _operator(kind: str, reflected: bool = False) -> Callable[[Value, Operand], Value]:
    if reflected:
        return lambda x, other: x.builder.map(kind, other, x)
    return lambda x, other: x.builder.map(kind, x, other)


@dataclasses.dataclass(frozen=True, eq=False)
class Value:
    builder: Builder
    number: int
    """By which the compiler's builder knows it."""
    dtype: torch.dtype
    shape: Shape
    order: Order
    is_broadcast: bool = False
    """Its order then says nothing about memory."""

    __add__, __radd__ = _operator("add"), _operator("add", True)
    __sub__, __rsub__ = _operator("sub"), _operator("sub", True)
    __mul__, __rmul__ = _operator("mul"), _operator("mul", True)
    __truediv__, __rtruediv__ = _operator("div"), _operator("div", True)
    __lt__, __le__ = _operator("lt"), _operator("le")
    __gt__, __ge__ = _operator("gt"), _operator("ge")
    __and__, __or__ = _operator("and"), _operator("or")

    def __neg__(self) -> Value:
        return self.map("neg")

    def __invert__(self) -> Value:
        return self.map("not")

    @property
    def rank(self) -> int:
        return len(self.shape)

    def in_order(self, per_axis: Sequence[Any]) -> Shape:
        return tuple(per_axis[axis] for axis in self.order)

    def position(self, axis: int) -> int:
        return self.order.index(axis % self.rank)

    def resized(self, axis: int, size: Size) -> Shape:
        return tuple(size if k == axis % self.rank else old for k, old in enumerate(self.shape))

    def derive(self, op: str, shape: Shape, order: Order | None = None, /, **attrs: Any) -> Value:
        """Adds a primitive that takes this value alone, and keeps its type."""
        like = dataclasses.replace(self, shape=shape, order=self.order if order is None else order)
        return self.builder.primitive(op, [self], like, **attrs)

    def map(self, kind: str, *others: Operand) -> Value:
        return self.builder.map(kind, self, *others)

    def where(self, chosen: Operand, otherwise: Operand) -> Value:
        return self.builder.map("select", self, chosen, otherwise)

    def to(self, dtype: torch.dtype) -> Value:
        if dtype == self.dtype:
            return self
        if self.dtype.is_floating_point and dtype in (torch.uint8, torch.int8, torch.int16):
            # These wrap in PyTorch, where a direct cast would saturate.
            return self.to(torch.int64).to(dtype)
        is_direct = self.dtype == torch.float64 and _narrows_float64_directly()
        if widened(dtype) not in (dtype, self.dtype) and not is_direct:
            # PyTorch comes to a 16-bit float by way of float32, so it rounds twice.
            return self.to(widened(dtype)).to(dtype)
        like = dataclasses.replace(self, dtype=dtype)
        return self.builder.primitive("map", [self], like, kind="cast")

    def widen(self) -> Value:
        return self.to(widened(self.dtype))

    def permute(self, axes: Sequence[int]) -> Value:
        axes = [axis % self.rank for axis in axes]
        shape = tuple(self.shape[axis] for axis in axes)
        return dataclasses.replace(self, shape=shape, order=tuple(map(axes.index, self.order)))

    def reorder(self, order: Order) -> Value:
        """The same tensor, with its axes in this order in memory."""
        if order == self.order:
            return self
        permutation = [self.order.index(axis) for axis in order]
        return self.derive("transpose", self.shape, order, permutation=permutation)

    def reshape(self, shape: Sequence[Size]) -> Value:
        shape = tuple(shape)
        if shape == self.shape:
            return self
        order = _reshaped_order(self.shape, self.order, shape)
        source = self.reorder(tuple(range(self.rank))) if order is None else self
        return source.derive("reshape", shape, order or tuple(range(len(shape))))

    def expand(self, shape: Sequence[Size], order: Order | None = None) -> Value:
        shape = tuple(shape)
        if shape == self.shape:
            return self if order is None else self.reorder(order)
        if self.rank == 0:
            source = self
            order = tuple(range(len(shape))) if order is None else order
        else:
            # Sizes that differ, and are not 1, are equal by a guard of the traced graph.
            padded = (1,) * (len(shape) - self.rank) + self.shape
            source = self.reshape([1 if a == 1 else b for a, b in zip(padded, shape, strict=True)])
            source = source if order is None else source.reorder(order)
            if source.shape == shape:
                return source
        source = dataclasses.replace(source, is_broadcast=True)
        return source.derive("broadcast", shape, order)

    def slice(self, starts: Sequence[Size], shape: Sequence[Size], steps: Sequence[int]) -> Value:
        return self.derive(
            "slice",
            tuple(map(plain, shape)),
            offsets=self.builder.sizes.of_all(self.in_order(starts)),
            axes=list(range(self.rank)),
            steps=[int(step) for step in self.in_order(steps)],
        )

    def pad(self, starts: Sequence[Size], shape: Sequence[Size], fill: float) -> Value:
        wide = self.widen()
        (number,) = np.frombuffer(
            element_bytes(fill, wide.dtype), ELEMENT_TYPES[wide.dtype]
        ).tolist()
        return wide.derive(
            "pad",
            tuple(map(plain, shape)),
            offsets=self.builder.sizes.of_all(self.in_order(starts)),
            fill=number,
        ).to(self.dtype)

    def gather(self, axis: int, indices: Value) -> Value:
        """An index out of range gives 0."""
        indices = indices.to(torch.int64).reorder(self.order)
        like = dataclasses.replace(self, shape=indices.shape, is_broadcast=False)
        return self.builder.primitive("gather", [self, indices], like, axis=self.position(axis))

    def _update(
        self, operands: Sequence[Value], starts: Shape, steps: Shape, **attrs: Any
    ) -> Value:
        return self.builder.primitive(
            "update",
            [self, *operands],
            dataclasses.replace(self, is_broadcast=False),
            offsets=self.builder.sizes.of_all(self.in_order(starts)),
            axes=list(range(self.rank)),
            steps=[int(step) for step in self.in_order(steps)],
            **attrs,
        )

    def update(
        self, values: Value, starts: Sequence[Size], steps: Sequence[int] | None = None
    ) -> Value:
        """This tensor, with `values` in place of the slice of their shape."""
        values = values.to(self.dtype).reorder(self.order)
        if self.rank == 0:
            return values
        return self._update([values], tuple(starts), tuple(steps or [1] * self.rank))

    def put(self, axis: int, indices: Value, values: Value) -> Value:
        """As `scatter`. An index out of range is dropped, and of equal ones the last counts."""
        values = values.to(self.dtype).reorder(self.order)
        indices = indices.to(torch.int64).expand(values.shape, self.order)
        attrs = {"axis": self.position(axis), "length": self.builder.sizes.of(self.shape[axis])}
        return self._update([values, indices], (0,) * self.rank, (1,) * self.rank, **attrs)

    def walk(self, walks: Sequence[tuple[int, Size, int]]) -> Value:
        """A view from the first element on. Each of its axes is an axis here, a size and a step."""
        axes, shape, steps = zip(*walks, strict=True)
        return self.derive(
            "slice",
            shape,
            tuple(range(len(shape))),
            offsets=[0] * self.rank,
            axes=list(map(self.position, axes)),
            steps=list(steps),
        )

    def scatter(self, kind: str, axis: int, indices: Value, length: Size) -> Value:
        """The adjoint of `gather`, into an axis of `length`. An index out of range is dropped."""
        indices = indices.to(torch.int64).expand(self.shape, self.order)
        like = dataclasses.replace(self, shape=self.resized(axis, length), is_broadcast=False)
        attrs = {"kind": kind, "axis": self.position(axis)}
        return self.builder.primitive("scatter", [self, indices], like, **attrs)

    def segment_sums(self, axis: int, begins: Value, ends: Value) -> Value:
        """The bounds are vectors, and are clamped to the axis."""
        shape = self.resized(axis, begins.shape[0])
        like = dataclasses.replace(self, shape=shape, is_broadcast=False)
        operands = [self, begins, ends]
        return self.builder.primitive("segment_sum", operands, like, axis=self.position(axis))

    def running_sum(self, axis: int) -> Value:
        return self.derive("scan", self.shape, axis=self.position(axis))

    def reduce(self, kind: str, axes: Sequence[int]) -> Value:
        """The reduced axes keep a size of 1."""
        if not axes:
            return self
        shape = tuple(1 if axis in axes else size for axis, size in enumerate(self.shape))
        return self.derive("reduce", shape, kind=kind, axes=sorted(map(self.position, axes)))


def _reshaped_order(old: Shape, order: Order, new: Shape) -> Order | None:
    """The order of a reshape's result that leaves every element in its place, if there is one."""
    in_memory = [axis for axis in order if old[axis] != 1]
    if in_memory == sorted(in_memory) or 0 in old:
        return None
    sources = sorted(in_memory)
    targets = [axis for axis, size in enumerate(new) if size != 1]
    runs: dict[int, list[int]] = {}
    while sources and targets:
        taken, given = [sources.pop(0)], [targets.pop(0)]
        while (have := product(old[k] for k in taken)) != (want := product(new[k] for k in given)):
            ratio = sympy.sympify(want) / have
            needs_more = ratio > 1 if ratio.is_number else sympy.denom(ratio).is_number
            rest, grown = (sources, taken) if needs_more else (targets, given)
            if not rest:
                return None
            grown.append(rest.pop(0))
        first = in_memory.index(taken[0])
        if in_memory[first : first + len(taken)] != taken:
            return None
        runs[first] = given
    if sources or targets:
        return None
    moving = iter([axis for first in sorted(runs) for axis in runs[first]])
    return tuple(axis if size == 1 else next(moving) for axis, size in enumerate(new))
