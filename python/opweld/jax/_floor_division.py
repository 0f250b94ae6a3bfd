"""Recognises JAX's `//`, with which it computes the padding of a strided window at run time.

StableHLO divides toward zero, so JAX corrects the quotient by signs and a remainder. As formulas
over sizes, two such divisions in a row are already too long for the compiler.
"""

from __future__ import annotations

import numpy as np

from opweld._frontend import Value
from opweld._frontend.dtypes import BOOL, DType
from opweld.jax._program import Tensor
from opweld.jax._region import Expression, Region
from opweld.jax._row import Op


def _last_arguments(region: Region, count: int) -> range:
    """JAX passes the run-time sizes before them."""
    return range(len(region.block.arguments))[-count:]


def _only_result(region: Region) -> Expression | None:
    results = region.block.results
    return region.expression(results[0]) if len(results) == 1 else None


def _selects(region: Region) -> bool:
    match _only_result(region):
        case ("select", _, *operands):
            return operands == list(_last_arguments(region, 3))
    return False


def _floors(op: Op, body: Region, dtype: DType) -> bool:
    (a, b), scalar = _last_arguments(body, 2), Tensor(dtype, ())
    zero, one = (("constant", (scalar, np.array(n, dtype).tobytes())) for n in (0, 1))
    has_other_sign = "compare", "NE", ("sign", (scalar,), a), ("sign", (scalar,), b)
    has_remainder = "compare", "NE", ("remainder", (scalar,), a, b), zero
    is_too_high = "and", (Tensor(BOOL, ()),), has_other_sign, has_remainder
    quotient = "divide", (scalar,), a, b
    expected = [is_too_high, ("subtract", (scalar,), quotient, one), quotient]
    match _only_result(body):
        case ("call", (_, str(where)), *operands) if operands[-3:] == expected:
            return _selects(op.function(where))
    return False


def floor_division(op: Op, body: Region, *operands: object) -> Value | None:
    """What a call of `body` gives, if that is a size divided by a positive number."""
    match operands:
        case (*_, Value(shape=()) as x, Value(shape=()) as y) if x.known is not None:
            is_by_number = y.known is not None and y.known.dtype.kind == "i" and y.known > 0
            if x.known.dtype == object and is_by_number and _floors(op, body, x.dtype):
                return x.map("floor_div", y)
    return None
