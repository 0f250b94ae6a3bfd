"""The determinant, by Gaussian elimination with a step for each column."""

from __future__ import annotations

from opweld._errors import UnsupportedError
from opweld._frontend import Value
from opweld._frontend.dtypes import FLOAT64
from opweld.onnx._node import Node, Rows

_MAX_ROWS = 32


def _eliminated(a: Value) -> tuple[Value, Value]:
    """A factor, and a matrix with one row and column less, whose determinant it multiplies."""
    count = a.shape[-1]
    sizes = a.narrow(-1, 0, 1).map("abs")
    best = a.builder.composite("Argmax", sizes, axis=a.rank - 2).reshape([*a.shape[:-2], 1, 1])
    row = a.gather(-2, best)
    pivot = row.narrow(-1, 0, 1)
    # The first row takes the place of the pivot's, which changes the sign.
    is_pivot = (a.builder.iota(count - 1) + 1).unsqueeze(1).to(best.dtype).map("eq", best)
    rest = is_pivot.where(a.narrow(-2, 0, 1), a.narrow(-2, 1, count - 1))
    ratios = rest.narrow(-1, 0, 1) / pivot.map("eq", 0).where(1, pivot)
    return (best > 0).where(-pivot, pivot), (rest - ratios * row).narrow(-1, 1, count - 1)


def _det(node: Node, x: Value) -> Value:
    """Matrices of a fixed size, with up to 32 rows."""
    count = x.shape[x.axis(-2)]
    node.builder.require_equal(count, x.shape[-1], f"the matrices of {x} are not square")
    if not isinstance(count, int) or count > _MAX_ROWS:
        raise UnsupportedError(f"it has {count} rows, not a fixed number up to {_MAX_ROWS}")
    a = x.reshape(x.resized(-1, count)).to(FLOAT64)
    product = node.builder.full([*x.shape[:-2], 1, 1], 1, FLOAT64)
    for _ in range(count - 1):
        factor, a = _eliminated(a)
        product *= factor
    return (product * a if count else product).squeeze(-2, -1).to(x.dtype)


ROWS: Rows = {"Det": _det}
