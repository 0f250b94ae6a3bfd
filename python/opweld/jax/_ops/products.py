"""Matrix products, and the types in which they and convolutions are summed."""

from __future__ import annotations

from collections.abc import Callable
from types import SimpleNamespace

import numpy as np

from opweld._errors import UnsupportedError
from opweld._frontend import Value
from opweld._frontend.complex_numbers import complex_of, parts_of, product_of_parts
from opweld._frontend.contraction import contract
from opweld._frontend.dtypes import (
    BFLOAT16,
    BOOL,
    FLOAT16,
    FLOAT32,
    FLOAT64,
    INT32,
    DType,
    is_float,
    widened,
)
from opweld.jax._row import Op, Row

_PRECISIONS = {"f16": FLOAT16, "bf16": BFLOAT16, "f32": FLOAT32, "f64": FLOAT64}


def _sum_type(*dtypes: DType) -> DType:
    """Holds all of them, or for integers, wraps around no earlier than the last does."""
    floats = [widened(x) for x in dtypes if is_float(x) or x.kind == "c"]
    if floats:
        return np.result_type(*floats)
    return INT32 if dtypes[-1].itemsize < INT32.itemsize else dtypes[-1]


def bilinear(multiply: Callable[[Value, Value], Value], a: Value, b: Value, dtype: DType) -> Value:
    """A sum of products of any types. `multiply` gets real ones, of 32 bits or more."""
    wide = _sum_type(a.dtype, b.dtype, dtype)
    if dtype == BOOL:
        a, b = a.to(BOOL), b.to(BOOL)
    if wide.kind != "c":
        return multiply(a.to(wide), b.to(wide)).to(dtype)
    parts = product_of_parts(multiply, parts_of(a.to(wide)), parts_of(b.to(wide)))
    return complex_of(*parts).to(dtype)


def _as_asked(a: Value, b: Value, algorithm: SimpleNamespace) -> list[Value]:
    """Rounds the operands, and widens them to the type of the sum."""
    names = algorithm.lhs_precision_type, algorithm.rhs_precision_type, algorithm.accumulation_type
    parts = algorithm.lhs_component_count, algorithm.rhs_component_count
    if not set(names) <= set(_PRECISIONS) or {*parts, algorithm.num_primitive_operations} != {1}:
        raise UnsupportedError(f"its algorithm must be one product in {', '.join(_PRECISIONS)}")
    if not (is_float(a.dtype) and is_float(b.dtype)):
        raise UnsupportedError("only a product of floats can have an algorithm")
    left, right, total = map(_PRECISIONS.__getitem__, names)
    return [x.to(dtype).to(_sum_type(dtype, total)) for x, dtype in ((a, left), (b, right))]


def _dot_general(
    op: Op,
    a: Value,
    b: Value,
    *,
    dot_dimension_numbers: SimpleNamespace,
    algorithm: SimpleNamespace | None = None,
) -> Value:
    axes = dot_dimension_numbers
    batches = list(zip(axes.lhs_batching_dimensions, axes.rhs_batching_dimensions, strict=True))
    # In the order of a's memory. The specification leaves the order of a sum open.
    sums = sorted(
        zip(axes.lhs_contracting_dimensions, axes.rhs_contracting_dimensions, strict=True)
    )
    if algorithm:
        a, b = _as_asked(a, b, algorithm)
    return bilinear(lambda x, y: contract(x, y, batches, sums), a, b, op.dtype)


def _dot(op: Op, a: Value, b: Value) -> Value:
    return bilinear(lambda x, y: contract(x, y, [], [(x.rank - 1, 0)]), a, b, op.dtype)


ROWS = {
    "stablehlo.dot_general": Row(
        _dot_general,
        "Sums have 32 bits or more. An `algorithm` with tf32, 8-bit floats or several products "
        "is refused.",
        hints=["precision_config"],
    ),
    "stablehlo.dot": Row(_dot, hints=["precision_config"]),
}
