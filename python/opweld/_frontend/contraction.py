"""A sum of products over any axes of two tensors, as a batch of matrix products."""

from __future__ import annotations

from collections.abc import Sequence

from opweld._frontend.dtypes import widened
from opweld._frontend.sizes import product
from opweld._frontend.value import Value


def contract(
    a: Value, b: Value, batches: Sequence[tuple[int, int]], sums: Sequence[tuple[int, int]]
) -> Value:
    """Each pair has an axis of a and one of b. The result has the batch, a's others and b's.

    It is not yet rounded to 16 bits.
    """
    for i, j in *batches, *sums:
        a.builder.require_equal(a.shape[i], b.shape[j], f"axis {i} of {a} is not axis {j} of {b}")
    batch, depth = [a.shape[i] for i, _ in batches], product(a.shape[i] for i, _ in sums)
    shape, matrices = list(batch), []
    for side, x in enumerate((a, b)):
        outer, inner = ([pair[side] for pair in pairs] for pairs in (batches, sums))
        free = [axis for axis in range(x.rank) if axis not in outer + inner]
        shape += [x.shape[axis] for axis in free]
        rows = product(x.shape[axis] for axis in free)
        matrices.append(x.transpose(outer + free + inner).reshape([*batch, rows, depth]))
    if not sums:
        rows_of_a, rows_of_b = (x.widen() for x in matrices)
        return (rows_of_a * rows_of_b.move_axis(-1, -2)).reshape(shape)
    y = a.builder.composite("BatchMatMul", *matrices, transpose_b=True, dtype=widened(a.dtype))
    return y.reshape(shape)
