"""Sizes that are numbers, or formulas over the sizes that a call decides.

The compiler holds each formula in canonical form, so this file does no algebra of its own.
"""

from __future__ import annotations

import functools
import operator
from collections.abc import Callable, Iterable
from typing import TypeAlias

from opweld import _native

# As in opweld_size_operator.
_ADD, _MUL, _DIV, _MIN, _MAX, _SUB = range(6)


def _operator(code: int, is_reflected: bool = False) -> Callable[[Formula, Size], Size]:
    return lambda x, other: _apply(code, other, x) if is_reflected else _apply(code, x, other)


class Formula:
    """A size that a call decides. `==` says whether two are equal at every call."""

    def __init__(self, builder: _native.Builder, number: int) -> None:
        self.builder, self.number = builder, number

    __add__, __radd__ = _operator(_ADD), _operator(_ADD, True)
    __sub__, __rsub__ = _operator(_SUB), _operator(_SUB, True)
    __mul__, __rmul__ = _operator(_MUL), _operator(_MUL, True)
    __floordiv__, __rfloordiv__ = _operator(_DIV), _operator(_DIV, True)

    def __mod__(self, other: Size) -> Size:
        return self - self // other * other

    def __rmod__(self, other: Size) -> Size:
        return other - other // self * self

    def __neg__(self) -> Size:
        return 0 - self

    def __eq__(self, other: object) -> bool:
        if not isinstance(other, Formula | int):
            return NotImplemented
        return self.builder.formula(_SUB, self.number, number_of(self.builder, other)) == 0

    def __bool__(self) -> bool:
        raise TypeError(f"only a call decides whether {self} is 0")

    def __repr__(self) -> str:
        return self.builder.size_name(self.number)


Size: TypeAlias = int | Formula
Shape: TypeAlias = tuple[Size, ...]


def number_of(builder: _native.Builder, size: Size) -> int:
    """By which `builder` knows the size."""
    if isinstance(size, Formula):
        return size.number
    # In two steps, since the lowest int64 has no opposite.
    size = operator.index(size)
    return size if size >= 0 else builder.formula(_SUB, builder.formula(_SUB, 0, -1 - size), 1)


def _apply(code: int, left: Size, right: Size) -> Size:
    builder = next(x.builder for x in (left, right) if isinstance(x, Formula))
    number = builder.formula(code, number_of(builder, left), number_of(builder, right))
    if number >= 0:
        return number
    opposite = builder.formula(_SUB, 0, number)
    return -opposite if opposite >= 0 else Formula(builder, number)


def is_fixed(*sizes: Size) -> bool:
    return not any(isinstance(size, Formula) for size in sizes)


def minimum(a: Size, b: Size) -> Size:
    return _apply(_MIN, a, b) if isinstance(a, Formula) or isinstance(b, Formula) else min(a, b)


def maximum(a: Size, b: Size) -> Size:
    return _apply(_MAX, a, b) if isinstance(a, Formula) or isinstance(b, Formula) else max(a, b)


def clamp(size: Size, low: Size, high: Size) -> Size:
    return minimum(maximum(size, low), high)


def is_at_most(a: Size, b: Size) -> bool:
    """True only if that holds at every call."""
    return minimum(b - a, 0) == 0


def less(a: Size, b: Size) -> Size:
    """1 if a < b, and else 0."""
    if is_at_most(a + 1, b):
        return 1
    return 0 if is_at_most(b, a) else clamp(b - a, 0, 1)


def choose(flag: Size, a: Size, b: Size) -> Size:
    """a where `flag` is 1, and b where it is 0."""
    return a if flag == 1 else b if flag == 0 else b + flag * (a - b)


def ceil_div(a: Size, b: Size) -> Size:
    """`b` is positive."""
    return (a + b - 1) // b


def product(sizes: Iterable[Size]) -> Size:
    one: Size = 1
    return functools.reduce(operator.mul, sizes, one)


def broadcast_shapes(*shapes: Shape) -> Shape:
    """As in NumPy, but a run-time size never counts as 1. It checks nothing."""
    rank = max(map(len, shapes))
    padded = [(1,) * (rank - len(shape)) + tuple(shape) for shape in shapes]
    return tuple(next((n for n in sizes if n != 1), 1) for sizes in zip(*padded, strict=True))
