"""Batches of real or complex matrices, for linear algebra and Fourier transforms."""

from __future__ import annotations

from collections.abc import Callable, Sequence

from opweld._frontend.complex_numbers import complex_of, parts_of, product_of_parts
from opweld._frontend.sizes import Size
from opweld._frontend.value import Value


class Matrix:
    """Has one part if it is real. Operands are both real or both complex, unless noted."""

    def __init__(self, *parts: Value) -> None:
        self.parts, self.real, self.shape = parts, parts[0], parts[0].shape

    @staticmethod
    def of(x: Value) -> Matrix:
        """16-bit floats are widened."""
        return Matrix(*parts_of(x)) if x.dtype.kind == "c" else Matrix(x.widen())

    @staticmethod
    def joined(blocks: Sequence[Matrix], axis: int) -> Matrix:
        concat = blocks[0].real.builder.concat
        return Matrix(*(concat(x, axis) for x in zip(*(x.parts for x in blocks), strict=True)))

    @property
    def value(self) -> Value:
        return complex_of(*self.parts) if len(self.parts) == 2 else self.real

    def each(self, function: Callable[[Value], Value]) -> Matrix:
        return Matrix(*map(function, self.parts))

    def narrow(self, axis: int, start: Size, size: Size, step: int = 1) -> Matrix:
        return self.each(lambda x: x.narrow(axis, start, size, step))

    def split(self, axis: int, size: int) -> tuple[Matrix, Matrix]:
        return self.narrow(axis, 0, size), self.narrow(axis, size, self.shape[axis] - size)

    def transposed(self) -> Matrix:
        return self.each(lambda x: x.move_axis(-1, -2))

    def conjugate(self) -> Matrix:
        return Matrix(self.real, *(-x for x in self.parts[1:]))

    def __sub__(self, other: Matrix) -> Matrix:
        return Matrix(*(x - y for x, y in zip(self.parts, other.parts, strict=True)))

    def __mul__(self, other: Matrix) -> Matrix:
        """Element by element."""
        return self._product(other, lambda x, y: x * y)

    def __matmul__(self, other: Matrix) -> Matrix:
        if self.shape[-1] == 1:
            return self * other
        return self._product(other, lambda x, y: x.builder.composite("BatchMatMul", x, y))

    def _product(self, other: Matrix, times: Callable[[Value, Value], Value]) -> Matrix:
        """`self` may be real beside a complex `other`."""
        if len(self.parts) == 1:
            return other.each(lambda y: times(self.real, y))
        return Matrix(*product_of_parts(times, self.parts, other.parts))

    def __truediv__(self, other: Matrix) -> Matrix:
        """Element by element."""
        if len(other.parts) == 1:
            return self.each(lambda x: x / other.real)
        return Matrix.of(self.real.builder.composite("CDiv", self.value, other.value))
