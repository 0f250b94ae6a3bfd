"""Triangular systems and Cholesky's factor. Both halve the matrix, so products do the work."""

from __future__ import annotations

from typing import Any

from opweld._errors import UnsupportedError
from opweld._frontend import Value
from opweld._frontend.matrix import Matrix
from opweld.jax._row import Op, Row

MAX_ORDER = 256


def _order(a: Matrix) -> int:
    order = a.shape[-1]
    if not isinstance(order, int) or order > MAX_ORDER:
        raise UnsupportedError(f"the matrix must have a fixed size of at most {MAX_ORDER} rows")
    return order


def _blocks(a: Matrix) -> tuple[Matrix, Matrix, Matrix]:
    """The two on the diagonal, and between them the one below it."""
    half = _order(a) // 2
    top, bottom = a.split(-2, half)
    return top.narrow(-1, 0, half), *bottom.split(-1, half)


def _substitute(lower: Matrix, b: Matrix, has_unit_diagonal: bool = False) -> Matrix:
    """The x of lower·x = b."""
    if _order(lower) <= 1:
        return b if has_unit_diagonal or 0 in b.shape else b / lower
    first, below, last = _blocks(lower)
    top, bottom = b.split(-2, _order(first))
    x = _substitute(first, top, has_unit_diagonal)
    return Matrix.joined([x, _substitute(last, bottom - below @ x, has_unit_diagonal)], -2)


def _triangular_solve(
    op: Op,
    a: Value,
    b: Value,
    *,
    left_side: bool,
    lower: bool,
    unit_diagonal: bool,
    transpose_a: str,
) -> Value:
    matrix, x = Matrix.of(a), Matrix.of(b)
    if transpose_a == "ADJOINT":
        matrix = matrix.conjugate()
    # x·A = b is Aᵀ·xᵀ = bᵀ, and an upper triangle is a lower one with both axes reversed.
    if (transpose_a != "NO_TRANSPOSE") == left_side:
        matrix, lower = matrix.transposed(), not lower
    x = x if left_side else x.transposed()
    if not lower:
        matrix, x = matrix.each(lambda y: y.flip(-1).flip(-2)), x.each(lambda y: y.flip(-2))
    x = _substitute(matrix, x, unit_diagonal)
    x = x if lower else x.each(lambda y: y.flip(-2))
    return (x if left_side else x.transposed()).value.to(op.dtype)


def _factor(a: Matrix) -> Matrix:
    """The lower L of a = L·Lᴴ, from the lower triangle of a."""
    if _order(a) <= 1:
        root = (a.real > 0).where(a.real.map("sqrt"), float("nan"))
        return Matrix(root, *(x.builder.full(x.shape, 0, x.dtype) for x in a.parts[1:]))
    first, below, last = _blocks(a)
    top = _factor(first)
    adjoint = _substitute(top, below.conjugate().transposed())
    left = adjoint.conjugate().transposed()
    bottom = Matrix.joined([left, _factor(last - left @ adjoint)], -1)
    margins = [0] * (len(a.shape) - 1)
    return Matrix.joined(
        [top.each(lambda x: x.pad([*margins, 0], [*margins, _order(last)])), bottom], -2
    )


def _cholesky(op: Op, a: Value, *, lower: bool = False) -> Value:
    factor = _factor(Matrix.of(a)) if lower else _factor(Matrix.of(a).transposed()).transposed()
    return factor.value.to(op.dtype)


def _letter(config: dict[str, Any], name: str) -> str:
    return chr(config[name])


def _trsm(op: Op, a: Value, b: Value, *shapes: Value, backend_config: dict[str, Any]) -> Value:
    if shapes and shapes[0].rank == 0:
        raise UnsupportedError("this older form has a factor alpha")
    ways = {"N": "NO_TRANSPOSE", "T": "TRANSPOSE", "C": "ADJOINT"}
    return _triangular_solve(
        op,
        a,
        b,
        left_side=_letter(backend_config, "side") == "L",
        lower=_letter(backend_config, "uplo") == "L",
        unit_diagonal=_letter(backend_config, "diag") == "U",
        transpose_a=ways[_letter(backend_config, "trans_x")],
    )


def _potrf(op: Op, a: Value, *shapes: Value, backend_config: dict[str, Any]) -> list[Value]:
    """LAPACK leaves the other triangle as it was, and counts from 1 the first row that fails."""
    is_lower = _letter(backend_config, "uplo") == "L"
    factor, given = Matrix.of(_cholesky(op, a, lower=is_lower)), Matrix.of(a)
    columns = op.builder.iota(a.shape[-1])
    rows = columns.unsqueeze(-1)
    is_written = rows >= columns if is_lower else rows <= columns
    parts = (is_written.where(x, y) for x, y in zip(factor.parts, given.parts, strict=True))
    has_failed = factor.real.map("is_nan") & rows.map("eq", columns)
    row = has_failed.where(rows + 1, MAX_ORDER + 1).reduce("min", [-2, -1], keeps_axes=False)
    return [Matrix(*parts).value, (row > MAX_ORDER).where(0, row).to(op.types[1].dtype)]


_LIMIT = f"A fixed size of at most {MAX_ORDER} rows."
ROWS = {
    "stablehlo.triangular_solve": Row(_triangular_solve, _LIMIT),
    "stablehlo.cholesky": Row(
        _cholesky, f"{_LIMIT} NaN from the first pivot that is not positive."
    ),
    **{f"stablehlo.custom_call @lapack_{x}trsm_ffi": Row(_trsm, _LIMIT) for x in "sdcz"},
    **{f"stablehlo.custom_call @lapack_{x}potrf_ffi": Row(_potrf, _LIMIT) for x in "sdcz"},
}
