"""How eager brings an op's operands to the type that it computes in.

It converts each operand to the result's type, and computes a 16-bit result in float32. So 0.3
beside a bfloat16 tensor usually means 0.30078125, and `x - 0.3` is 0 for an x made from 0.3. But
some kernels read a scalar before it is converted, as that of `x * 0.3` does. Which ones do differs
between the CPU and a GPU, and each row says so.
"""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

from opweld.torch._call import Call, Row
from opweld.torch._value import Operand, Value, widened


def is_scalar(x: Operand) -> bool:
    return not isinstance(x, Value) or all(size == 1 for size in x.shape)


def promote(call: Call, x: Operand, is_precise: bool = False) -> Value:
    """A precise operand is not rounded to a 16-bit type on the way."""
    return call.builder.cast(x, widened(call.dtype)) if is_precise else call.cast(x).widen()


def arithmetic(formula: Callable[..., Value]) -> Row:
    """A row that rounds all of its operands, and its result only once."""

    def row(call: Call, *operands: Operand, **options: Any) -> Value:
        return formula(*(x if x is None else promote(call, x) for x in operands), **options)

    return row
