"""Sizes that an exporter casts to floats, scales, rounds and casts back.

`int(h * 1.5)` becomes Cast, Mul, Floor and Cast. While every term fits the float's digits, its
arithmetic is that of fractions, and so a formula over the sizes gives the same number.
"""

from __future__ import annotations

import dataclasses

import numpy as np

from opweld._frontend import Size, Value, sizes
from opweld._frontend.dtypes import FLOAT32, FLOAT64, INT64, is_integer
from opweld.onnx._history import History

_MAX_DEPTH = 12
_MAX_ELEMENTS = 16
# A constant such as 0.3 has all its digits in use, so products with it round.
_MAX_DENOMINATOR = 2**10
_MOVES = {"Concat", "Expand", "Flatten", "Gather", "Reshape", "Slice", "Split", "Squeeze"}
_MOVES |= {"Transpose", "Unsqueeze"}


@dataclasses.dataclass(frozen=True)
class Fraction:
    """Elementwise. The denominators are positive."""

    numerators: Value
    denominators: Value

    def __add__(self, other: Fraction) -> Fraction:
        total = self.numerators * other.denominators + other.numerators * self.denominators
        return Fraction(total, self.denominators * other.denominators)

    def __neg__(self) -> Fraction:
        return Fraction(-self.numerators, self.denominators)

    def __sub__(self, other: Fraction) -> Fraction:
        return self + -other

    def __mul__(self, other: Fraction) -> Fraction:
        return Fraction(self.numerators * other.numerators, self.denominators * other.denominators)

    def __truediv__(self, other: Fraction) -> Fraction:
        sign = -1 if all(sizes.is_at_most(n, -1) for n in other.numerators.sizes("")) else 1
        return self * Fraction(other.denominators * sign, other.numerators * sign)

    def floor(self) -> Value:
        return self.numerators.map("floor_div", self.denominators)

    def ceil(self) -> Value:
        return (self.numerators + self.denominators - 1).map("floor_div", self.denominators)

    @property
    def is_dyadic(self) -> bool:
        """Otherwise the float is rounded, though never across a whole number."""
        return all(isinstance(n, int) and n.bit_count() == 1 for n in self.denominators.sizes(""))


def _whole(x: Value) -> Fraction:
    return Fraction(x.to(INT64), x.builder.full(x.shape, 1, INT64))


_ARITHMETIC = {
    "Add": Fraction.__add__,
    "Sub": Fraction.__sub__,
    "Mul": Fraction.__mul__,
    "Div": Fraction.__truediv__,
}


class _InexactError(Exception):
    pass


class _Reader:
    def __init__(self, history: History) -> None:
        self._history = history
        self._terms: list[tuple[Fraction, Value]] = []

    def exact(self, x: Value, depth: int = 0) -> Fraction:
        if not (fraction := self.read(x, depth)).is_dyadic:
            raise _InexactError
        return fraction

    def read(self, x: Value, depth: int = 0) -> Fraction:
        is_small = sizes.is_at_most(sizes.product(x.shape), _MAX_ELEMENTS)
        if not (is_small and sizes.is_fixed(*x.shape)) or depth > _MAX_DEPTH:
            raise _InexactError
        if is_integer(x.dtype) and x.is_foldable:
            return _whole(x)
        if x.dtype not in (FLOAT32, FLOAT64):
            raise _InexactError
        return self.note(self._constant(x) if x.known is not None else self._made(x, depth + 1), x)

    def note(self, fraction: Fraction, x: Value) -> Fraction:
        """It is computed in the type of `x`."""
        self._terms.append((fraction, x))
        return fraction

    def _constant(self, x: Value) -> Fraction:
        known = x.array("")
        if not (abs(known) < 2**24).all() or (known * _MAX_DENOMINATOR % 1).any():
            raise _InexactError
        pairs = np.array([float(n).as_integer_ratio() for n in known.flat], INT64).reshape(-1, 2)
        return Fraction(*(x.builder.constant(part.reshape(known.shape)) for part in pairs.T))

    def _made(self, x: Value, depth: int) -> Fraction:
        if (step := self._history.step_of(x)) is None:
            raise _InexactError
        first, *others = step.operands
        if step.op in _ARITHMETIC:
            return _ARITHMETIC[step.op](self.exact(first, depth), self.exact(others[0], depth))
        if step.op in ("Cast", "CastLike", "Neg"):
            return -self.exact(first, depth) if step.op == "Neg" else self.exact(first, depth)
        if step.op in ("Floor", "Ceil"):
            fraction = self.read(first, depth)
            return _whole(fraction.floor() if step.op == "Floor" else fraction.ceil())
        if step.op not in _MOVES or any(y.dtype != x.dtype and not y.is_foldable for y in others):
            raise _InexactError
        moved = [self.read(y, depth) if y and y.dtype == x.dtype else y for y in step.inputs]
        return Fraction(
            step.redo(*(y.numerators if isinstance(y, Fraction) else y for y in moved)),
            step.redo(*(y.denominators if isinstance(y, Fraction) else y for y in moved)),
        )

    def require_digits(self) -> None:
        """Makes each call check that no term rounds."""
        bounds: list[tuple[Size, Size]] = []
        for fraction, x in self._terms:
            most = 2 ** (np.finfo(x.dtype).nmant + 1)
            for least, part in [(-most, fraction.numerators), (1, fraction.denominators)]:
                bounds += [pair for n in part.sizes("") for pair in [(least, n), (n, most)]]
        if any(sizes.is_at_most(high + 1, low) for low, high in bounds):
            raise _InexactError
        message = "a size that is computed in floating point is too large, or is divided by 0"
        for low, high in bounds:
            self._terms[0][1].builder.require(low, high, message)


def truncated(history: History, x: Value) -> Value | None:
    """A float tensor in int64, if its elements come from sizes and never round."""
    reader = _Reader(history)
    try:
        fraction = reader.read(x)
        reader.require_digits()
    except _InexactError:
        return None
    return fraction.numerators / fraction.denominators


def steps_between(history: History, start: Value, limit: Value, delta: Value) -> Value | None:
    """⌈(limit − start)/delta⌉ in int64, on the same terms."""
    reader = _Reader(history)
    try:
        distance = reader.note(reader.exact(limit) - reader.exact(start), start)
        steps = reader.note(distance / reader.exact(delta), start)
        reader.require_digits()
    except _InexactError:
        return None
    return steps.ceil()
