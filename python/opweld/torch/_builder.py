"""Builds a graph of `gk` primitives.

A `Value` has PyTorch's order of axes, but the ops are built in the order in which the axes lie in
memory. That order decides how a reduction is vectorised, so `channels_last` stays what it is.
"""

from __future__ import annotations

import dataclasses
import functools
import struct
from collections.abc import Callable, Sequence
from typing import Any, TypeAlias

import numpy as np
import sympy
import torch
from torch.utils._mode_utils import no_dispatch

from opweld import _errors, _native, _sources
from opweld.torch._sizes import Order, Shape, Size, SizeNumbers, UnsupportedError, plain, product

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
FAULT = "PyTorch would refuse an operand"
_PREDICATES = {"eq", "ne", "lt", "le", "gt", "ge", "is_nan", "is_inf", "is_finite"}
_ON_BOOLS = {"add": "or", "mul": "and"}
_MAX_CONCAT_OPERANDS = 8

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


def _element(number: float, dtype: torch.dtype) -> bytes:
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
        (number,) = np.frombuffer(_element(fill, wide.dtype), ELEMENT_TYPES[wide.dtype]).tolist()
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


def _broadcast_shape(values: Sequence[Value]) -> Shape:
    rank = max(value.rank for value in values)
    padded = [(1,) * (rank - value.rank) + value.shape for value in values]
    return tuple(next((n for n in sizes if n != 1), 1) for sizes in zip(*padded, strict=True))


class Builder:
    """One graph. Equal calls give it an equal source, which is the key for compiling once."""

    def __init__(self, checks: bool = False, name: str = "main") -> None:
        """With `checks`, what PyTorch would refuse fails the call, and adds nothing to `faults`."""
        self._native = _native.Builder(name, _sources.options())
        self._checks = checks
        self.sizes = SizeNumbers(self._native)
        self.origin = ""
        """The ATen op that is being built, for `explain`."""
        self.place = ""
        """Where that op is in a model, such as "encoder.layer.3.attention"."""
        self.sources: list[object] = []
        """What to pass for each argument. An expression stands for a scalar tensor of it.

        None stands for a size that `finish` has added.
        """
        self.faults: list[Value] = []
        """Scalars that are true where PyTorch would raise an error."""
        self._argument_sizes: list[int] = []
        self._scalars: dict[sympy.Basic, Value] = {}

    def _declare(self, like: Value) -> tuple[str, str, list[int], str]:
        return "", ELEMENT_TYPES[like.dtype], self.sizes.of_all(like.in_order(like.shape)), ""

    def primitive(self, op: str, operands: Sequence[Value], like: Value, /, **attrs: Any) -> Value:
        """Its result has the type, shape and order of `like`."""
        numbers, outputs = [x.number for x in operands], [self._declare(like)]
        (number,) = self._native.op(
            f"gk.{op}", numbers, attrs, outputs, (), self.origin, self.place
        )
        return Value(self, number, like.dtype, like.shape, like.order, like.is_broadcast)

    def results_of(
        self,
        op: str,
        operands: Sequence[Value],
        dtypes: Sequence[torch.dtype],
        attrs: dict[str, Any],
    ) -> list[int]:
        """The numbers of the results of one of opweld's own ops."""
        numbers = [x.number for x in operands]
        outputs = [("", ELEMENT_TYPES[dtype], None, "") for dtype in dtypes]
        try:
            return self._native.op(op, numbers, attrs, outputs, (), self.origin, self.place)
        except _errors.UnsupportedError as error:
            raise UnsupportedError(str(error).partition(f"{self.origin}: ")[2] or error) from None

    def composite(
        self,
        op: str,
        operands: Sequence[Value],
        dtype: torch.dtype,
        shape: Shape,
        order: Order | None = None,
        /,
        **attrs: Any,
    ) -> Value:
        """One of opweld's own ops, which sees the axes as they lie in memory."""
        like = Value(self, 0, dtype, shape, order or tuple(range(len(shape))))
        return self.outputs_of(op, operands, [like], **attrs)[0]

    def outputs_of(
        self, op: str, operands: Sequence[Value], likes: Sequence[Value], /, **attrs: Any
    ) -> list[Value]:
        """Each is cut to its like's shape, as it may have other formulas for the same sizes."""
        numbers = [x.number for x in operands]
        outputs = [("", ELEMENT_TYPES[like.dtype], None, "") for like in likes]
        try:
            numbers = self._native.op(op, numbers, attrs, outputs, (), self.origin, self.place)
        except _errors.UnsupportedError as error:
            raise UnsupportedError(str(error).partition(f"{self.origin}: ")[2] or error) from None

        def cut(number: int, like: Value) -> Value:
            y = dataclasses.replace(like, number=number)
            is_same = self._native.describe(number)[2] == y.in_order(y.shape)
            return y if is_same else y.slice([0] * y.rank, y.shape, [1] * y.rank)

        # The op also gives the optional results that were not asked for.
        return [cut(numbers[k], like) for k, like in enumerate(likes)]

    def dot(self, left: Value, right: Value, summed: int) -> Value:
        """The sum of their products over the last `summed` axes, which are dropped."""
        shape = _broadcast_shape([left, right])
        order, kept = tuple(range(len(shape))), shape[:-summed]
        like = Value(self, 0, left.dtype, kept + (1,) * summed, order)
        operands = [x.expand(shape, order) for x in (left, right)]
        return self.primitive("dot", operands, like, axes=list(order[-summed:])).reshape(kept)

    def argument(
        self, source: object, dtype: torch.dtype, shape: Shape, order: Order, strides: Shape = ()
    ) -> Value:
        """Without `strides`, it is dense in `order`."""
        like = Value(self, 0, dtype, shape, order)
        declared = self._declare(like)
        number = self._native.input(declared, self.sizes.of_all(strides and like.in_order(strides)))
        self._argument_sizes += declared[2]
        self.sources.append(source)
        return dataclasses.replace(like, number=number)

    def size_argument(self, source: object, size: Size, name: str = "") -> None:
        """The next argument is a number, which is equal to `size`."""
        number = self.sizes.of(size)
        self._native.size_input(name, number)
        self._argument_sizes.append(number)
        self.sources.append(source)

    def iota(self, shape: Shape, axis: int) -> Value:
        """Each element's index along `axis`, with a size of 1 on the other axes."""
        vector = self.primitive("iota", [], Value(self, 0, torch.int64, (shape[axis],), (0,)))
        return vector.reshape([n if k == axis % len(shape) else 1 for k, n in enumerate(shape)])

    def _run_time_scalar(self, number: sympy.Basic) -> Value:
        if number.is_integer and all(symbol.is_nonnegative for symbol in number.free_symbols):
            like = Value(self, 0, torch.int64, (), ())
            return self.primitive("size", [], like, value=self.sizes.of(number))
        if number not in self._scalars:
            dtype = torch.int64 if number.is_integer else torch.float64
            self._scalars[number] = self.argument(number, dtype, (), ())
        return self._scalars[number]

    def cast(self, operand: Operand, dtype: torch.dtype) -> Value:
        if isinstance(operand, Value):
            return operand.to(dtype)
        if isinstance(operand, sympy.Basic):
            if operand.free_symbols:
                return self._run_time_scalar(operand).to(dtype)
            operand = int(operand) if operand.is_integer else float(operand)
        if not isinstance(operand, bool | int | float):
            raise UnsupportedError(f"it has an operand of type {type(operand).__name__}")
        wide = torch.float64 if widened(dtype) != dtype else dtype
        number = self._native.constant(("", ELEMENT_TYPES[wide], (), ""), _element(operand, wide))
        return Value(self, number, wide, (), ()).to(dtype)

    def align(self, values: Sequence[Value]) -> list[Value]:
        """Broadcasts them to one shape, in the order of the one that says most about memory."""
        shape = _broadcast_shape(values)
        whole = [x for x in values if x.shape == shape and not x.is_broadcast]
        ranked = whole or [x for x in values if x.rank == len(shape)]
        return [value.expand(shape, ranked[0].order) for value in values]

    def map(self, kind: str, *operands: Operand) -> Value:
        """An elementwise op. Numbers take the type of the values beside them."""
        conditions = 1 if kind == "select" else 0
        dtype = next(x.dtype for x in operands[conditions:] if isinstance(x, Value))
        numbers = [x if isinstance(x, Value) else self.cast(x, dtype) for x in operands]
        values = self.align(numbers)
        kind = _ON_BOOLS.get(kind, kind) if dtype == torch.bool else kind
        like = Value(
            self,
            0,
            torch.bool if kind in _PREDICATES else dtype,
            values[0].shape,
            values[0].order,
            all(value.is_broadcast for value in values),
        )
        return self.primitive("map", values, like, kind=kind)

    def concat(self, parts: Sequence[Value], axis: int) -> Value:
        if len(parts) > _MAX_CONCAT_OPERANDS:
            starts = range(0, len(parts), _MAX_CONCAT_OPERANDS)
            chunks = [self.concat(parts[k : k + _MAX_CONCAT_OPERANDS], axis) for k in starts]
            return self.concat(chunks, axis)
        first = parts[0]
        parts = [x.expand(first.resized(axis, x.shape[axis]), first.order) for x in parts]
        total = plain(sum(part.shape[axis] for part in parts))
        like = dataclasses.replace(first, shape=first.resized(axis, total), is_broadcast=False)
        return self.primitive("concat", parts, like, axis=first.position(axis))

    def _at_origin(self, message: str) -> str:
        origin = f"{self.place} ({self.origin})" if self.place else self.origin
        return f"{origin}: {message}" if origin else message

    def forbid(self, condition: Value, message: str = "") -> None:
        """PyTorch raises an error if any element of `condition` is true.

        Without a message it raises none, but its result is then not to be matched.
        """
        if not self._checks:
            self.faults.append(condition.reduce("max", range(condition.rank)).reshape(()))
        elif message:
            self._native.forbid(condition.number, self._at_origin(message))

    def fail_on_faults(self) -> None:
        """A fault then fails the call with `FAULT`, before the updates that it does not need."""
        for fault in self.faults:
            self._native.forbid(fault.number, FAULT)

    def require(self, low: Size, high: Size, message: str) -> None:
        """A call is refused unless `low` is at most `high`."""
        self._native.require(self.sizes.of(low), self.sizes.of(high), self._at_origin(message))

    def finish(
        self, results: Sequence[tuple[Value, Value | None]]
    ) -> tuple[_native.Graph, list[sympy.Symbol]]:
        """Each result comes with the argument that it overwrites, if any.

        Gives the graph, and its symbols in the order in which a launch takes their values.
        """
        symbols = self.sizes.symbols
        for number, symbol in symbols.items():
            if number not in self._argument_sizes:
                self.size_argument(None, symbol)
        in_order = dict.fromkeys(n for n in self._argument_sizes if n in symbols)
        graph = self._native.finish(
            [
                (value.number, f"output_{k}", target.number if target else 0)
                for k, (value, target) in enumerate(results)
            ]
        )
        return graph, [symbols[number] for number in in_order]
