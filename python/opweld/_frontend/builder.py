"""The compiler's builder, on `Value`s."""

from __future__ import annotations

import contextlib
import functools
from collections.abc import Iterable, Iterator, Sequence
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, DTypeLike, NDArray

from opweld import _native, _sources
from opweld._errors import Error, UnsupportedError
from opweld._frontend import folding, sizes
from opweld._frontend.dtypes import BOOL, INT32, INT64, DType, name_of
from opweld._frontend.sizes import Formula, Shape, Size
from opweld._frontend.value import Operand, Value

_PREDICATES = {"eq", "ne", "lt", "le", "gt", "ge", "is_nan", "is_inf", "is_finite"}
_OPEN = -1


def _printable(text: str) -> str:
    """Text crosses into C as UTF-8, which ends at a null character and has no surrogates."""
    return text.encode(errors="backslashreplace").decode().replace("\0", "\\0")


class Builder:
    """One graph. Its errors give the cause alone, since the door knows the place."""

    def __init__(self, name: str) -> None:
        self.name = _printable(name)
        self._native = _native.Builder(self.name, _sources.options())
        self._origin = self._place = ""
        self._names: dict[str, int] = {}
        self._scalars: dict[tuple[DType, bytes], int] = {}
        self.op_count = 0

    @contextlib.contextmanager
    def at(self, origin: str, place: str = "") -> Iterator[None]:
        """Tells `explain` and a call's errors which op of the model is being built, and where."""
        outer = self._origin, self._place
        self._origin, self._place = _printable(origin), _printable(place)
        try:
            yield
        finally:
            self._origin, self._place = outer

    @property
    def place(self) -> tuple[str, str]:
        """What `at` was last told."""
        return self._origin, self._place

    # Sizes

    def symbol(self, name: str) -> Size:
        """The run-time size of this name. Some input must have it."""
        return Formula(self._native, self._native.symbol(_printable(name)))

    def numbers_of(self, shape: Iterable[Size]) -> list[int]:
        """For the attrs of a primitive that are sizes."""
        return [sizes.number_of(self._native, size) for size in shape]

    def require(self, low: Size, high: Size, message: str) -> None:
        """A call is refused unless `low` is at most `high`."""
        if sizes.is_at_most(high + 1, low):
            raise Error(message)
        if not sizes.is_at_most(low, high):
            numbers = self.numbers_of([low, high])
            self._native.require(numbers[0], numbers[1], self._located(message))

    def require_equal(self, a: Size, b: Size, message: str) -> None:
        self.require(a, b, message)
        self.require(b, a, message)

    def forbid(self, condition: Value, message: str) -> None:
        """A call fails if any element of `condition` is true."""
        if condition.known is None or condition.known.dtype == object or condition.known.any():
            self._native.forbid(condition.number, self._located(message))

    def _located(self, message: str) -> str:
        return _printable(f"{self._where()}: {message}" if self._origin else message)

    def _where(self) -> str:
        return f"{self._place} ({self._origin})" if self._place else self._origin

    # Values without operands

    def _unused(self, name: str) -> str:
        unique = name = _printable(name)
        while unique in self._names:
            self._names[name] += 1
            unique = f"{name}_{self._names[name]}"
        self._names[unique] = 0
        return unique

    def input(self, name: str, dtype: DTypeLike, shape: Sequence[Size]) -> Value:
        declared = self._unused(name), name_of(np.dtype(dtype)), self.numbers_of(shape), ""
        with self._causes_alone():
            return self._value(self._native.input(declared, ()))

    def parameter(self, name: str, array: NDArray[Any]) -> Value:
        """A weight: the module holds it, and the code does not depend on its elements."""
        join = functools.partial(self._add_parameter, name, array)
        return Value(self, array.dtype, array.shape, join, array, is_parameter=True)

    def constant(self, elements: ArrayLike | Formula, dtype: DTypeLike | None = None) -> Value:
        """The elements of int32, int64 and bool may be formulas."""
        known = np.asarray(elements)
        element = np.dtype(dtype) if dtype is not None else known.dtype
        if known.dtype != object or not folding.holds_formulas(element):
            with np.errstate(all="ignore"):
                known = known.astype(element, copy=False)
        else:
            known = folding.array_of(folding.elements_of(known), known.shape, element)
        return Value(self, element, known.shape, lambda: self._add_known(known, element), known)

    def computed(self, elements: NDArray[Any], dtype: DType) -> Value:
        """A result of folding. A formula does not wrap around, so a call fails where it would."""
        if elements.dtype == object and dtype == INT32:
            for size in elements.flat:
                self.require(-(2**31), size, "a size does not fit in int32")
                self.require(size, 2**31 - 1, "a size does not fit in int32")
        return self.constant(elements, dtype)

    def cast(self, operand: Operand, dtype: DTypeLike) -> Value:
        if isinstance(operand, Formula):
            operand = self.constant(operand, INT64)
        return operand.to(dtype) if isinstance(operand, Value) else self.constant(operand, dtype)

    def full(self, shape: Iterable[Size], number: Operand, dtype: DTypeLike) -> Value:
        return self.cast(number, dtype).reshape(()).broadcast_to(shape)

    def iota(self, size: Size) -> Value:
        """0, 1, 2, ... in int64."""
        if isinstance(size, int) and 0 <= size <= folding.MAX_ELEMENTS:
            vector = functools.partial(self.primitive, "iota", shape=[size])
            return Value(self, INT64, (size,), lambda: vector().number, np.arange(size))
        return self.primitive("iota", shape=[size])

    def _add_parameter(self, name: str, array: NDArray[Any]) -> int:
        if array.dtype.kind == "c" or array.size == 0:
            return self._add_known(array, array.dtype)
        declared = self._unused(name), name_of(array.dtype), array.shape, ""
        data = np.ascontiguousarray(array).reshape(-1).view(np.uint8)
        with self._causes_alone():
            return self._native.parameter(declared, data)

    def _add_known(self, known: NDArray[Any], dtype: DType) -> int:
        name = name_of(dtype)
        if dtype.kind == "c":
            parts = self.constant(known.real), self.constant(known.imag)
            return self.composite("Complex", *parts, dtype=dtype, shape=known.shape).number
        if known.dtype == object:
            scalars = [
                self.primitive("size", value=number) for number in self.numbers_of(known.flat)
            ]
            joined = self.concat([x.reshape([1]) for x in scalars], 0)
            return joined.reshape(known.shape).to(dtype).number
        first = known.flat[:1].tobytes() or bytes(dtype.itemsize)
        if known.tobytes() != first * known.size:
            if known.size > folding.MAX_ELEMENTS:
                return self._add_parameter("constant", known)
            return self._native.constant(("", name, known.shape, ""), known.tobytes())
        if (dtype, first) not in self._scalars:
            self._scalars[dtype, first] = self._native.constant(("", name, (), ""), first)
        return self._value(self._scalars[dtype, first]).broadcast_to(known.shape).number

    # Ops

    @contextlib.contextmanager
    def _causes_alone(self) -> Iterator[None]:
        try:
            yield
        except Error as error:
            cause = str(error).removeprefix(f"{self.name}: ").removeprefix(f"{self._where()}: ")
            raise type(error)(cause) from None

    def _value(self, number: int) -> Value:
        _, dtype, names = self._native.describe(number)
        shape = tuple(n if isinstance(n, int) else self.symbol(n) for n in names)
        return Value(self, np.dtype(dtype), shape, number)

    def _add(
        self,
        name: str,
        operands: Sequence[Value],
        dtype: DTypeLike | None,
        shape: Sequence[int] | None,
        attrs: dict[str, Any],
    ) -> list[Value]:
        numbers = [x.number for x in operands]
        self.op_count += 1
        element = None if dtype is None else name_of(np.dtype(dtype))
        declared = [] if dtype is None and shape is None else [("", element, shape, "")]
        given = {attr: value for attr, value in attrs.items() if value is not None}
        with self._causes_alone():
            results = self._native.op(name, numbers, given, declared, (), self._origin, self._place)
        return [self._value(number) for number in results]

    def outputs_of(
        self,
        name: str,
        /,
        *operands: Value,
        dtype: DTypeLike | None = None,
        shape: Iterable[Size] | None = None,
        **attrs: Any,  # noqa: ANN401
    ) -> list[Value]:
        """Adds an op of the op table. `dtype` and `shape` declare its first output.

        Attrs that are None are left out. The op table takes a scalar for a vector of one element,
        so a result that should have rank 0 may need a reshape, unless all operands have rank 0.
        """
        numbers = None if shape is None else self.numbers_of(shape)
        results = self._add(name, operands, dtype, numbers, attrs)
        if shape is None and all(x.rank == 0 for x in operands):
            return [x.reshape(()) if x.shape == (1,) else x for x in results]
        return results

    def composite(self, name: str, /, *operands: Value, **keywords: Any) -> Value:  # noqa: ANN401
        """The first of `outputs_of`."""
        return self.outputs_of(name, *operands, **keywords)[0]

    def primitive(
        self,
        name: str,
        /,
        *operands: Value,
        dtype: DTypeLike | None = None,
        shape: Iterable[Size] | None = None,
        **attrs: Any,  # noqa: ANN401
    ) -> Value:
        """Adds an op of the `gk` dialect. It takes real tensors, and does not broadcast."""
        if any(x.dtype.kind == "c" for x in operands):
            raise UnsupportedError("opweld does not have this op for complex numbers")
        numbers = None if shape is None else self.numbers_of(shape)
        return self._add(f"gk.{name}", operands, dtype, numbers, attrs)[0]

    def view(self, name: str, x: Value, shape: Shape) -> Value:
        """Reshape or BroadcastTo. Unlike the primitives, they make run-time sizes equal."""
        is_open = [name == "Reshape" and isinstance(n, int) and n == _OPEN for n in shape]
        for size, is_left_open in zip(shape, is_open, strict=True):
            if not is_left_open:
                self.require(0, size, f"the shape {list(shape)} has a negative size")
        if name == "BroadcastTo":
            own = (1,) * (len(shape) - x.rank) + x.shape
            padded = (1,) * (x.rank - len(shape)) + shape
            shape = tuple(m if n == 1 else n for m, n in zip(own, padded, strict=True))
            is_open = [False] * len(shape)
        numbers = [_OPEN if x else n for x, n in zip(is_open, self.numbers_of(shape), strict=True)]
        return self._add(name, [x], None, numbers, {})[0]

    def align(self, *values: Value) -> list[Value]:
        """Broadcasts them to one shape."""
        shapes = [x.shape for x in values]
        spread = [x.reshape(self.with_ones(x.shape, shapes)) for x in values]
        shape = sizes.broadcast_shapes(*(x.shape for x in spread))
        return [x.broadcast_to(shape) for x in spread]

    def with_ones(self, shape: Shape, shapes: Sequence[Shape]) -> Shape:
        """A size that is 0 or 1, as that of `x[-1:]`, must be 1 where it meets a larger one."""
        result = list(shape)
        for axis, size in enumerate(shape, -len(shape)):
            if isinstance(size, Formula) and sizes.is_at_most(size, 1):
                others = [other[axis] for other in shapes if len(other) >= -axis]
                if not all(sizes.is_at_most(other, 1) for other in others):
                    self.require(1, size, "an empty axis does not broadcast")
                    result[axis] = 1
        return tuple(result)

    def map(self, kind: str, *operands: Operand) -> Value:
        """A function of `gk.map`. Numbers take the type of the values beside them."""
        typed = operands[1:] if kind == "select" else operands
        dtype = next(x.dtype for x in typed if isinstance(x, Value))
        values = self.align(*(x if isinstance(x, Value) else self.cast(x, dtype) for x in operands))
        known = [x.known for x in values if x.is_foldable and x.known is not None]
        is_typed = all(x.dtype == dtype for x in values[-len(typed) :])
        if is_typed and len(known) == len(values):
            result = BOOL if kind in _PREDICATES else dtype
            if (folded := folding.apply(kind, known, dtype, result)) is not None:
                return self.computed(folded, result)
        return self.primitive("map", *values, kind=kind)

    def concat(self, parts: Sequence[Value], axis: int) -> Value:
        axis = parts[0].axis(axis)
        parts = [x for x in parts if x.shape[x.axis(axis)] != 0] or parts[:1]
        if len(parts) == 1:
            return parts[0]
        known = [x.known for x in parts if x.is_foldable and x.known is not None]
        if len(known) == len(parts) and len({x.dtype for x in parts}) == 1:
            with contextlib.suppress(ValueError):
                return self.constant(np.concatenate(known, axis), parts[0].dtype)
        if len({x.dtype for x in parts}) > 1:
            raise Error(f"cannot join tensors of different types: {list(parts)}")
        return self.composite("Concat", *parts, axis=axis)

    def finish(self, outputs: Sequence[tuple[str, Value]]) -> _native.Graph:
        return self._native.finish([(x.number, _printable(name), 0) for name, x in outputs])
