"""Products and convolutions of 8-bit codes. Their sums are exact."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

import numpy as np

from opweld._errors import Error
from opweld._frontend import Value, sizes
from opweld._frontend.dtypes import FLOAT32, FLOAT64, INT32, INT64, DType, is_integer
from opweld.onnx._node import Node, Rows
from opweld.onnx._ops.products import multiply
from opweld.onnx._ops.quantization import along, dynamic_quantize_linear, quantize_linear
from opweld.onnx._ops.standard import standard

# The largest difference of two codes, and the integers that a float32 holds without a gap.
_SPAN, _EXACT = 255, 2**24


def _is_exact_in_float32(weights: Value, zero: Value | None, summed: Sequence[int]) -> bool:
    """Whether no sum of these weights times any codes is rounded. Floats have the faster kernels.

    `zero` is as the node has it, with an element for each sum or for all.
    """
    depth = sizes.product(weights.shape[axis] for axis in summed)
    if sizes.is_at_most(depth, _EXACT // _SPAN**2):
        return True
    origin = np.zeros(()) if zero is None else zero.known
    if weights.known is None or origin is None:
        return False
    lines = np.moveaxis(weights.known, summed, range(len(summed)))
    kept = lines.shape[len(summed) :]
    if origin.size not in (1, np.prod(kept)):
        return False
    steps = lines - origin.astype(np.int16).reshape(kept if origin.size > 1 else ())
    totals = np.abs(steps).sum(tuple(range(len(summed))), INT64)
    return bool(totals.max(initial=0) * _SPAN <= _EXACT)


def _centred(codes: Value, zero: Value | None, dtype: DType) -> Value:
    if not is_integer(codes.dtype) or codes.dtype.itemsize > 1:
        raise Error(f"{codes} must be of int8 or uint8")
    if zero is None or (zero.known is not None and not zero.known.any()):
        return codes.to(dtype)
    return codes.to(dtype) - zero.to(dtype)


def _per_row(factor: Value) -> Value:
    return along(factor, 0, 2) if factor.rank < 2 else factor


def _per_column(factor: Value) -> Value:
    return along(factor, 1, 2) if factor.rank < 2 else factor


def _sums(
    a: Value, b: Value, zero_of_a: Value | None, zero_of_b: Value | None, is_flipped: int = 0
) -> Value:
    """(a − zero_of_a)·(b − zero_of_b), in float32 or int32. A flipped b is a transposed matrix."""
    depth = 1 if is_flipped else max(b.rank - 2, 0)
    dtype = FLOAT32 if _is_exact_in_float32(b, zero_of_b, [depth]) else INT32
    b = b.transpose([1, 0]) if is_flipped else b
    return multiply(
        _centred(a, zero_of_a and _per_row(zero_of_a), dtype),
        _centred(b, zero_of_b and _per_column(zero_of_b), dtype),
    )


def _requantized(node: Node, sums: Value, multiplier: Value, zero_point: Value | None) -> Value:
    """The multiplier is that of both operands' scales over the result's."""
    steps = sums.to(FLOAT32) * multiplier.to(FLOAT32)
    return quantize_linear(node, steps, node.builder.constant(1, FLOAT32), zero_point)


def _matmul_integer(
    node: Node, a: Value, b: Value, zero_of_a: Value | None = None, zero_of_b: Value | None = None
) -> Value:
    return _sums(a, b, zero_of_a, zero_of_b).to(INT32)


def scaled_product(
    node: Node,
    a: Value,
    b: Value,
    scale_of_a: Value,
    scale_of_b: Value,
    zero_of_a: Value | None = None,
    zero_of_b: Value | None = None,
    bias: Value | None = None,
) -> Value:
    scale = _per_row(scale_of_a.widen()) * _per_column(scale_of_b.widen())
    y = _sums(a, b, zero_of_a, zero_of_b).to(scale.dtype) * scale
    return (y + bias.widen() if bias else y).to(scale_of_b.dtype)


def _dynamic_quantize_matmul(
    node: Node,
    x: Value,
    b: Value,
    scale_of_b: Value,
    zero_of_b: Value | None = None,
    bias: Value | None = None,
) -> Value:
    a, scale_of_a, zero_of_a = dynamic_quantize_linear(node, x)
    return scaled_product(node, a, b, scale_of_a, scale_of_b, zero_of_a, zero_of_b, bias)


def _qlinear_matmul(
    node: Node,
    a: Value,
    scale_of_a: Value,
    zero_of_a: Value,
    b: Value,
    scale_of_b: Value,
    zero_of_b: Value,
    scale: Value,
    zero_point: Value,
) -> Value:
    multiplier = _per_row(scale_of_a) * _per_column(scale_of_b) / scale.reshape(())
    return _requantized(node, _sums(a, b, zero_of_a, zero_of_b), multiplier, zero_point)


def _qgemm(
    node: Node,
    a: Value,
    scale_of_a: Value,
    zero_of_a: Value,
    b: Value,
    scale_of_b: Value,
    zero_of_b: Value,
    bias: Value | None = None,
    scale: Value | None = None,
    zero_point: Value | None = None,
    *,
    alpha: float = 1.0,
    transA: int = 0,  # noqa: N803
    transB: int = 0,  # noqa: N803
) -> Value:
    sums = _sums(a.transpose([1, 0] if transA else [0, 1]), b, zero_of_a, zero_of_b, transB)
    sums = sums.to(INT32) + bias if bias else sums
    multiplier = scale_of_a.reshape(()) * alpha * _per_column(scale_of_b)
    if scale is None:
        return sums.to(FLOAT32) * multiplier
    return _requantized(node, sums, multiplier / scale.reshape(()), zero_point)


def _conv_integer(
    node: Node,
    x: Value,
    w: Value,
    zero_of_x: Value | None = None,
    zero_of_w: Value | None = None,
    **attrs: Any,  # noqa: ANN401
) -> Value:
    """As Conv."""
    is_exact = _is_exact_in_float32(w, zero_of_w, range(1, w.rank))
    dtype = FLOAT32 if is_exact else FLOAT64
    image = _centred(x, zero_of_x and zero_of_x.reshape(()), dtype)
    filters = _centred(w, zero_of_w and along(zero_of_w, 0, w.rank), dtype)
    return standard(node, "Conv", image, filters, **attrs).to(INT32)


def _qlinear_conv(
    node: Node,
    x: Value,
    scale_of_x: Value,
    zero_of_x: Value,
    w: Value,
    scale_of_w: Value,
    zero_of_w: Value,
    scale: Value,
    zero_point: Value,
    bias: Value | None = None,
    **attrs: Any,  # noqa: ANN401
) -> Value:
    """As Conv."""
    sums = _conv_integer(node, x, w, zero_of_x, zero_of_w, **attrs)
    sums = sums + along(bias, 1, x.rank) if bias else sums
    multiplier = scale_of_x.reshape(()) * along(scale_of_w, 1, x.rank) / scale.reshape(())
    return _requantized(node, sums, multiplier, zero_point)


ROWS: Rows = {
    "ConvInteger": _conv_integer,
    "MatMulInteger": _matmul_integer,
    "QLinearConv": _qlinear_conv,
    "QLinearMatMul": _qlinear_matmul,
    "com.microsoft.DynamicQuantizeMatMul": _dynamic_quantize_matmul,
    "com.microsoft.MatMulIntegerToFloat": scaled_product,
    "com.microsoft.QGemm": _qgemm,
}
