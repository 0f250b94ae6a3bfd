"""Matrix products. As in eager, 16-bit operands are summed in float32, and rounded once."""

from __future__ import annotations

import torch

from opweld.torch._call import Call, Row, Rows
from opweld.torch._sizes import Size, product
from opweld.torch._value import Operand, Value, widened

aten = torch.ops.aten


def transposed(x: Value) -> Value:
    return x.permute([*range(x.rank - 2), -1, -2])


def with_sizes(x: Value, *sizes: Size) -> Value:
    """Row-major, and with these very sizes, where a guard has made its own equal to them."""
    own = (1,) * (len(sizes) - x.rank) + x.shape
    shape = [1 if a == 1 else b for a, b in zip(own, sizes, strict=True)]
    return x.reshape(shape).reorder(tuple(range(len(shape))))


def multiply(a: Value, b: Value, dtype: torch.dtype | None = None) -> Value:
    """a·b, not yet rounded to 16 bits. The axes before the last two are broadcast."""
    (rows, depth), columns = a.shape[-2:], b.shape[-1]
    rank = max(a.rank, b.rank)
    batches = [(1,) * (rank - x.rank) + x.shape[:-2] for x in (a, b)]
    batch = tuple(n if m == 1 else m for m, n in zip(*batches, strict=True))
    operands = [with_sizes(a, *batch, rows, depth), with_sizes(b, *batch, depth, columns)]
    shape = (*batch, rows, columns)
    return a.builder.composite("MatMul", operands, dtype or widened(a.dtype), shape)


def _matmul(call: Call, a: Value, b: Value) -> Value:
    a = a if a.rank > 1 else a.reshape([1, *a.shape])
    b = b if b.rank > 1 else b.reshape([*b.shape, 1])
    if b.rank == 2:
        # All rows are one matrix, as where PyTorch has taken the op apart.
        a = a.reshape([product(a.shape[:-1]), a.shape[-1]])
    return multiply(a, b, widened(call.dtype))


def _linear(call: Call, x: Value, weight: Value, bias: Value | None = None) -> Value:
    y = _matmul(call, x, transposed(weight) if weight.rank > 1 else weight)
    if bias is None:
        return y
    y = y if bias.rank == 1 and weight.rank == 2 else y.reshape(call.shape)
    return y.map("add", bias.to(y.dtype))


def _summed_over_batch(call: Call, a: Value, b: Value) -> Value:
    depth = product([a.shape[0], a.shape[2]])
    a, b = a.permute([1, 0, 2]).reshape([a.shape[1], depth]), b.reshape([depth, b.shape[2]])
    return multiply(a, b)


def _added(multiplied: Row) -> Row:
    """β·x + α·a·b. With a β of 0, not even a NaN in x shows."""

    def row(
        call: Call, x: Value, a: Value, b: Value, beta: Operand = 1, alpha: Operand = 1
    ) -> Value:
        y = multiplied(call, a, b)
        assert isinstance(y, Value)
        y, x = y.reshape(call.shape), x.to(y.dtype)
        y = y if alpha == 1 else y * alpha
        if isinstance(beta, int | float):
            return y if beta == 0 else call.builder.map("add", y, x if beta == 1 else x * beta)
        beta = call.builder.cast(beta, y.dtype)
        return call.builder.map("select", beta.map("eq", 0), y, y + x * beta)

    return row


ROWS: Rows = {
    **dict.fromkeys([aten.mm.default, aten.bmm.default, aten.mv.default], _matmul),
    **dict.fromkeys([aten.dot.default, aten.vdot.default, aten.matmul.default], _matmul),
    aten._int_mm.default: _matmul,
    aten.linear.default: _linear,
    **dict.fromkeys(
        [aten.addmm.default, aten.baddbmm.default, aten.addmv.default], _added(_matmul)
    ),
    aten.addbmm.default: _added(_summed_over_batch),
}
