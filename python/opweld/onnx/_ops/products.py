"""Matrix products. 16-bit operands are summed in float32, and rounded once."""

from __future__ import annotations

from opweld._errors import Error
from opweld._frontend import Value, sizes
from opweld._frontend.dtypes import FLOAT64, is_float, widened
from opweld.onnx._node import Node, Rows


def multiply(a: Value, b: Value) -> Value:
    """As `numpy.matmul`, but not yet rounded to 16 bits."""
    if a.rank == 0 or b.rank == 0:
        raise Error(f"cannot multiply {a} and {b}")
    if b.rank == 1:
        return multiply(a, b.unsqueeze(1)).squeeze(-1)
    if b.rank == 2 and a.rank != 2:
        # All rows are one matrix.
        rows = a.reshape([sizes.product(a.shape[:-1]), a.shape[-1]])
        return multiply(rows, b).reshape([*a.shape[:-1], b.shape[-1]])
    if a.rank == 1:
        return multiply(a.unsqueeze(0), b).squeeze(-2)
    return a.builder.composite("MatMul", a, b, dtype=widened(a.dtype))


def matmul(node: Node, a: Value, b: Value) -> Value:
    return multiply(a, b).to(a.dtype)


def _gemm(
    node: Node,
    a: Value,
    b: Value,
    c: Value | None = None,
    *,
    alpha: float = 1.0,
    beta: float = 1.0,
    transA: int = 0,  # noqa: N803
    transB: int = 0,  # noqa: N803
) -> Value:
    if b.rank != 2 or (a.rank != 2 and node.opset < 29):
        raise Error(f"its operands are {a} and {b}, expected matrices")
    left = a.move_axis(-1, -2) if transA and a.rank > 1 else a
    y = multiply(left, b.transpose([1, 0]) if transB else b)
    if not is_float(y.dtype) and not (alpha.is_integer() and beta.is_integer()):
        y = y.to(FLOAT64)
    if alpha != 1:
        y = y * (alpha if is_float(y.dtype) else int(alpha))
    if c is not None and beta != 0:
        addend = c.to(y.dtype)
        if beta != 1:
            addend = addend * (beta if is_float(y.dtype) else int(beta))
        if c.rank > y.rank or any(
            n == 1 != m for n, m in zip(y.shape[::-1], c.shape[::-1], strict=False)
        ):
            raise Error(f"C is {c}, which does not broadcast to {list(y.shape)}")
        y = y + addend
    return y.to(a.dtype)


ROWS: Rows = {"Gemm": _gemm, "MatMul": matmul}
