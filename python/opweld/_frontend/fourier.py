"""Fourier transforms of fixed lengths, as products with small matrices of roots of unity."""

from __future__ import annotations

import math

import numpy as np

from opweld._errors import UnsupportedError
from opweld._frontend.matrix import Matrix
from opweld._frontend.sizes import product

# Up to this length, one product is quicker than two steps.
_DIRECT = 64
MAX_PRIME = 2048


def _roots(like: Matrix, rows: int, columns: int, length: int) -> Matrix:
    """exp(-2πi·jk/length), with the real and imaginary ones exact."""
    turns = np.outer(np.arange(rows), np.arange(columns)) % length
    roots = np.exp(-2j * np.pi * turns / length)
    roots = np.where(4 * turns % length == 0, roots.round(), roots)
    return Matrix(
        *(like.real.builder.constant(x, like.real.dtype) for x in (roots.real, roots.imag))
    )


def _of_rows(x: Matrix, length: int) -> Matrix:
    """As by Cooley and Tukey: a row of p·q is a matrix, with shorter columns and rows."""
    count = x.shape[0]
    p = max(k for k in range(1, math.isqrt(length) + 1) if length % k == 0)
    if length <= _DIRECT or p == 1:
        if length > MAX_PRIME:
            raise UnsupportedError(f"a length has a prime factor above {MAX_PRIME:,}")
        return x @ _roots(x, length, length, length)
    q = length // p

    def transposed(y: Matrix, rows: int, columns: int) -> Matrix:
        y = y.each(lambda part: part.reshape([count, rows, columns])).transposed()
        return y.each(lambda part: part.reshape([count * columns, rows]))

    columns = _of_rows(transposed(x, p, q), p).each(lambda part: part.reshape([count, q, p]))
    rows = _of_rows(transposed(columns * _roots(x, q, p, length), q, p), q)
    return transposed(rows, p, q).each(lambda part: part.reshape([count, length]))


def transform(x: Matrix, axis: int, length: int) -> Matrix:
    """Along an axis of this length. `x` may be real."""
    x = x.each(lambda part: part.move_axis(axis, -1))
    y = _of_rows(x.each(lambda part: part.reshape([product(x.shape[:-1]), length])), length)
    return y.each(lambda part: part.reshape(x.shape).move_axis(-1, axis))


def inverse(x: Matrix, axis: int, length: int) -> Matrix:
    """The conjugate of the transform of the conjugate, over the length."""
    return transform(x.conjugate(), axis, length).conjugate().each(lambda part: part / length)


def mirrored(half: Matrix, length: int) -> Matrix:
    """The whole spectrum of a real signal, from the first ⌊length/2⌋ + 1 along the last axis."""
    missing = (length - 1) // 2
    return Matrix.joined([half, half.narrow(-1, missing, missing, -1).conjugate()], -1)
