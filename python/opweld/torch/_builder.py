"""Builds a graph of `gk` primitives: its arguments, its ops of several operands, and its checks."""

from __future__ import annotations

import dataclasses
from collections.abc import Sequence
from typing import Any

import sympy
import torch

from opweld import _errors, _native, _sources
from opweld.torch._sizes import Order, Shape, Size, SizeNumbers, UnsupportedError, plain
from opweld.torch._value import ELEMENT_TYPES, Operand, Value, element_bytes, widened

FAULT = "PyTorch would refuse an operand"
_PREDICATES = {"eq", "ne", "lt", "le", "gt", "ge", "is_nan", "is_inf", "is_finite"}
_ON_BOOLS = {"add": "or", "mul": "and"}
_MAX_CONCAT_OPERANDS = 8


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
        number = self._native.constant(
            ("", ELEMENT_TYPES[wide], (), ""), element_bytes(operand, wide)
        )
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
