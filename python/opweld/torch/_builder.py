"""Writes a function of `gk` ops as MLIR text.

A `Value` has PyTorch's order of axes, but the ops are written in the order in which the axes lie in
memory. That order decides how a reduction is vectorised, so `channels_last` stays what it is.
"""

from __future__ import annotations

import dataclasses
import functools
import struct
from collections.abc import Callable, Sequence
from typing import Any, TypeAlias

import sympy
import torch
from torch.utils._mode_utils import no_dispatch

from opweld.torch._sizes import Order, Shape, Size, UnsupportedError, plain, product, to_gk

ELEMENT_TYPES = {
    torch.bool: "i1",
    torch.uint8: "ui8",
    torch.int8: "i8",
    torch.int16: "i16",
    torch.int32: "i32",
    torch.int64: "i64",
    torch.float16: "f16",
    torch.bfloat16: "bf16",
    torch.float32: "f32",
    torch.float64: "f64",
}
_PREDICATES = {"eq", "ne", "lt", "le", "gt", "ge", "is_nan", "is_inf", "is_finite"}
_ON_BOOLS = {"add": "or", "mul": "and"}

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


def literal(number: float, dtype: torch.dtype) -> str:
    """A constant of a type that `widened` leaves alone. Floats are written as their bits."""
    if dtype == torch.bool:
        return "true" if number else "false"
    try:
        if dtype.is_floating_point:
            return "0x" + struct.pack(">f" if dtype.itemsize == 4 else ">d", number).hex()
        if torch.iinfo(dtype).min <= int(number) <= torch.iinfo(dtype).max:
            return str(int(number))
    except (OverflowError, ValueError):
        pass
    raise UnsupportedError(f"the number {number} does not fit {dtype}")


def _operator(kind: str, reflected: bool = False) -> Callable[[Value, Operand], Value]:
    if reflected:
        return lambda x, other: x.builder.map(kind, other, x)
    return lambda x, other: x.builder.map(kind, x, other)


@dataclasses.dataclass(frozen=True, eq=False)
class Value:
    builder: Builder
    name: str
    dtype: torch.dtype
    shape: Shape
    order: Order
    is_spread: bool = False
    """It was broadcast, so its order says nothing about memory."""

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

    @property
    def type(self) -> str:
        return self.builder.type(self.in_order(self.shape), self.dtype)

    def in_order(self, per_axis: Sequence[Any]) -> Shape:
        return tuple(per_axis[axis] for axis in self.order)

    def position(self, axis: int) -> int:
        return self.order.index(axis % self.rank)

    def resized(self, axis: int, size: Size) -> Shape:
        return tuple(size if k == axis % self.rank else old for k, old in enumerate(self.shape))

    def derive(self, op: str, shape: Shape, order: Order | None = None) -> Value:
        """Writes an op whose types are printed as `source to result`."""
        result = dataclasses.replace(
            self, shape=shape, order=self.order if order is None else order
        )
        return self.builder.write(f"{op} : {self.type} to {result.type}", result)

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
        result = dataclasses.replace(self, dtype=dtype)
        return self.builder.write(f"map cast {self.name} : ({self.type}) -> {result.type}", result)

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
        return self.derive(f"transpose {self.name} {permutation}", self.shape, order)

    def reshape(self, shape: Sequence[Size]) -> Value:
        shape = tuple(shape)
        if shape == self.shape:
            return self
        order = _reshaped_order(self.shape, self.order, shape)
        source = self.reorder(tuple(range(self.rank))) if order is None else self
        self.builder.assume_equal(product(self.shape), product(shape))
        return source.derive(f"reshape {source.name}", shape, order or tuple(range(len(shape))))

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
        source = dataclasses.replace(source, is_spread=True)
        return source.derive(f"broadcast {source.name}", shape, order)

    def slice(self, starts: Sequence[Size], shape: Sequence[Size], steps: Sequence[int]) -> Value:
        return self.derive(
            f"slice {self.name} from <{self.builder.sizes(self.in_order(starts))}> "
            f"along {list(range(self.rank))} by {list(self.in_order(steps))}",
            tuple(map(plain, shape)),
        )

    def pad(self, starts: Sequence[Size], shape: Sequence[Size], fill: float) -> Value:
        wide = self.widen()
        constant = literal(fill, wide.dtype)
        if wide.dtype != torch.bool:
            constant += " : " + ELEMENT_TYPES[wide.dtype]
        op = f"pad {wide.name} at <{self.builder.sizes(self.in_order(starts))}> in ({constant})"
        return wide.derive(op, tuple(map(plain, shape))).to(self.dtype)

    def gather(self, axis: int, indices: Value) -> Value:
        """An index out of range gives 0."""
        indices = indices.to(torch.int64).reorder(self.order)
        result = dataclasses.replace(self, shape=indices.shape, is_spread=False)
        return self.builder.write(
            f"gather {self.name} at {indices.name} along {self.position(axis)} "
            f": ({self.type}, {indices.type}) -> {result.type}",
            result,
        )

    def running_sum(self, axis: int) -> Value:
        op = f"scan {self.name} along {self.position(axis)} : {self.type}"
        return self.builder.write(op, self)

    def reduce(self, kind: str, axes: Sequence[int]) -> Value:
        """The reduced axes keep a size of 1."""
        if not axes:
            return self
        shape = tuple(1 if axis in axes else size for axis, size in enumerate(self.shape))
        positions = sorted(map(self.position, axes))
        return self.derive(f"reduce {kind} {self.name} over {positions}", shape)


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
    """One function. Equal calls give equal text, so the text is the key for compiling once."""

    def __init__(self) -> None:
        self.origin = ""
        """The ATen op that is being written, for `explain`."""
        self.sources: list[object] = []
        """What to pass for each argument. An expression stands for a float64 tensor of it."""
        self.symbols: dict[sympy.Symbol, str] = {}
        self.faults: list[Value] = []
        """Scalars that are true where PyTorch would raise an error."""
        self._arguments: list[str] = []
        self._lines: list[str] = []
        self._equal: dict[tuple[Size, Size], None] = {}
        self._types: dict[tuple[Shape, torch.dtype], str] = {}
        self._scalars: dict[sympy.Basic, Value] = {}

    def _symbol(self, symbol: sympy.Symbol) -> str:
        if not symbol.is_nonnegative:
            raise UnsupportedError(f"the size {symbol} may be negative")
        return self.symbols.setdefault(symbol, f"s{len(self.symbols)}")

    def sizes(self, sizes: Sequence[Size]) -> str:
        return ", ".join(to_gk(size, self._symbol) for size in sizes)

    def type(self, shape: Shape, dtype: torch.dtype) -> str:
        if (shape, dtype) not in self._types:
            axes = "".join(f"{size}x" if isinstance(size, int) else "?x" for size in shape)
            unknown = [size for size in shape if not isinstance(size, int)]
            encoding = f", #gk.sizes<{self.sizes(unknown)}>" if unknown else ""
            self._types[shape, dtype] = f"tensor<{axes}{ELEMENT_TYPES[dtype]}{encoding}>"
        return self._types[shape, dtype]

    def assume_equal(self, left: Size, right: Size) -> None:
        if left != right:
            self._equal[left, right] = None

    def write(self, op: str, like: Value) -> Value:
        name = f"%{len(self._lines)}"
        self._lines.append(f'  {name} = gk.{op} loc(""("{self.origin}"))')
        return Value(self, name, like.dtype, like.shape, like.order, like.is_spread)

    def argument(
        self, source: object, dtype: torch.dtype, shape: Shape, order: Order, strides: Shape = ()
    ) -> Value:
        """Without `strides`, it is dense in `order`."""
        value = Value(self, f"%arg{len(self.sources)}", dtype, shape, order)
        attributes = ""
        if strides:
            attributes = f" {{gk.strides = #gk.sizes<{self.sizes(value.in_order(strides))}>}}"
        self._arguments.append(f"{value.name}: {value.type}{attributes}")
        self.sources.append(source)
        return value

    def _source_op(self, op: str, dtype: torch.dtype, shape: Shape = ()) -> Value:
        like = Value(self, "", dtype, shape, tuple(range(len(shape))))
        return self.write(f"{op} : {like.type}", like)

    def iota(self, shape: Shape, axis: int) -> Value:
        """Each element's index along `axis`, with a size of 1 on the other axes."""
        vector = self._source_op("iota", torch.int64, (shape[axis],))
        return vector.reshape([n if k == axis % len(shape) else 1 for k, n in enumerate(shape)])

    def _run_time_scalar(self, number: sympy.Basic) -> Value:
        if number.is_integer and all(symbol.is_nonnegative for symbol in number.free_symbols):
            return self._source_op(f"size <{self.sizes([number])}>", torch.int64)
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
        return self._source_op(f"constant dense<{literal(operand, wide)}>", wide).to(dtype)

    def align(self, values: Sequence[Value]) -> list[Value]:
        """Broadcasts them to one shape, in the order of the one that says most about memory."""
        shape = _broadcast_shape(values)
        whole = [x for x in values if x.shape == shape and not x.is_spread]
        ranked = whole or [x for x in values if x.rank == len(shape)]
        return [value.expand(shape, ranked[0].order) for value in values]

    def map(self, kind: str, *operands: Operand) -> Value:
        """An elementwise op. Numbers take the type of the values beside them."""
        conditions = 1 if kind == "select" else 0
        dtype = next(x.dtype for x in operands[conditions:] if isinstance(x, Value))
        numbers = [x if isinstance(x, Value) else self.cast(x, dtype) for x in operands]
        values = self.align(numbers)
        kind = _ON_BOOLS.get(kind, kind) if dtype == torch.bool else kind
        result = Value(
            self,
            "",
            torch.bool if kind in _PREDICATES else dtype,
            values[0].shape,
            values[0].order,
            all(value.is_spread for value in values),
        )
        names = ", ".join(value.name for value in values)
        types = ", ".join(value.type for value in values)
        return self.write(f"map {kind} {names} : ({types}) -> {result.type}", result)

    def concat(self, parts: Sequence[Value], axis: int) -> Value:
        most = 8  # Operands of one gk.concat.
        if len(parts) > most:
            chunks = [parts[k : k + most] for k in range(0, len(parts), most)]
            return self.concat([self.concat(chunk, axis) for chunk in chunks], axis)
        first = parts[0]
        parts = [x.expand(first.resized(axis, x.shape[axis]), first.order) for x in parts]
        total = plain(sum(part.shape[axis] for part in parts))
        result = dataclasses.replace(first, shape=first.resized(axis, total), is_spread=False)
        names = ", ".join(part.name for part in parts)
        types = ", ".join(part.type for part in parts)
        op = f"concat {names} along {first.position(axis)} : ({types}) -> {result.type}"
        return self.write(op, result)

    def forbid(self, condition: Value) -> None:
        """PyTorch raises an error if any element of `condition` is true."""
        self.faults.append(condition.reduce("max", range(condition.rank)).reshape(()))

    def finish(self, results: Sequence[tuple[Value, Value | None]]) -> str:
        """Each result comes with the argument that it overwrites, if any."""
        types = [value.type for value, _ in results]
        declared = [
            f"{text} {{gk.updates = {target.name.removeprefix('%arg')}}}" if target else text
            for text, (_, target) in zip(types, results, strict=True)
        ]
        pairs = self.sizes([size for pair in self._equal for size in pair])
        attributes = f" attributes {{gk.equal = #gk.sizes<{pairs}>}}" if pairs else ""
        # Every symbol must be the size of an argument, so each gets an empty one.
        carriers = [f"%{s}: tensor<?x0xi8, #gk.sizes<{s}>>" for s in self.symbols.values()]
        names = ", ".join(value.name for value, _ in results)
        return "\n".join(
            [
                f"func.func @main({', '.join(self._arguments + carriers)})",
                f"    -> ({', '.join(declared)}){attributes} {{",
                *self._lines,
                f"  return {names} : {', '.join(types)}",
                "}\n",
            ]
        )
