"""Between real numbers and codes, with a scale for the tensor, for each slice or for each block."""

from __future__ import annotations

from onnx import TensorProto

from opweld._errors import Error, UnsupportedError
from opweld._frontend import Size, Value, sizes
from opweld._frontend.dtypes import FLOAT32, is_float, is_integer
from opweld.onnx._node import Node, Rows
from opweld.onnx._ops.narrow_weights import Stored, as_parameter, is_narrow
from opweld.onnx._tensors import dtype_of

_MAX_UINT8 = 255


def along(x: Value, axis: int, rank: int) -> Value:
    """A scalar, or a vector that goes along `axis` of a tensor of that rank."""
    if sizes.product(x.shape) == 1:
        return x.reshape(())
    if x.rank != 1 or not -rank <= axis < rank:
        raise Error(f"{x} is neither a scalar, nor a vector for axis {axis} of {rank}")
    return x.reshape([x.shape[0], *[1] * (rank - 1 - axis % rank)])


def convert(op: str, x: Value, *factors: Value | None, axis: int = 1, block_size: int = 0) -> Value:
    """QuantizeLinear or DequantizeLinear. `factors` are the scale and the zero point."""
    builder, given = x.builder, [factor for factor in factors if factor]
    if block_size < 0:
        raise Error(f"block_size is {block_size}, but must not be negative")
    if block_size == 0 or sizes.product(given[0].shape) == 1:
        return builder.composite(op, x, *(along(f, axis, x.rank) for f in given)).reshape(x.shape)
    axis = x.axis(axis)
    length: Size = x.shape[axis]
    blocks = sizes.ceil_div(length, block_size)
    for factor in given:
        message = f"{factor} does not have an element for each block of {block_size} in {x}"
        if factor.rank != x.rank:
            raise Error(message)
        builder.require_equal(factor.shape[axis], blocks, message)
    margins = [blocks * block_size - length if k == axis else 0 for k in range(x.rank)]
    whole = x.pad([0] * x.rank, margins)
    split = whole.reshape([*x.shape[:axis], blocks, block_size, *x.shape[axis + 1 :]])
    y = builder.composite(op, split, *(factor.unsqueeze(axis + 1) for factor in given))
    return y.reshape(whole.shape).narrow(axis, 0, length)


def quantize_linear(
    node: Node,
    x: Value,
    scale: Value,
    zero_point: Value | None = None,
    *,
    axis: int = 1,
    block_size: int = 0,
    output_dtype: int = 0,
    precision: int = 0,
    saturate: int = 1,
) -> Value:
    """To integers of 8 bits or more."""
    code = zero_point.dtype if zero_point else dtype_of(output_dtype or TensorProto.UINT8)
    if not is_integer(code):
        raise UnsupportedError(f"only a weight may have the type {code}")
    if output_dtype and dtype_of(output_dtype) != code:
        raise Error(f"output_dtype differs from the type of the zero point {zero_point}")
    scale = as_parameter(scale, "scale") or scale
    real = dtype_of(precision) if precision else scale.dtype if is_float(scale.dtype) else FLOAT32
    zero_point = zero_point or node.builder.full(scale.shape, 0, code)
    operands = x.to(real), scale.to(real), zero_point
    return convert("QuantizeLinear", *operands, axis=axis, block_size=block_size)


def dequantize_linear(
    node: Node,
    x: Value,
    scale: Value,
    zero_point: Value | None = None,
    *,
    axis: int = 1,
    block_size: int = 0,
    output_dtype: int = 0,
) -> Value:
    """Integers of under 8 bits and floats of under 16 must be weights. They stay as narrow."""
    if zero_point and zero_point.dtype != x.dtype:
        raise Error(f"the zero point {zero_point} must have the type of {x}")
    if is_narrow(x.dtype):
        # A product reads packed codes fastest along its sum, which blocks follow and slices cross.
        is_summed = {k: (k == axis % x.rank) == (block_size > 0) for k in range(x.rank)}
        axes = sorted(is_summed, key=is_summed.__getitem__, reverse=True)
        x = Stored.of(x, node.proto.input[0], axes).decoded()
    scale = as_parameter(scale, "scale") or scale
    scale = scale.to(dtype_of(output_dtype)) if output_dtype else scale
    if zero_point and zero_point.known is not None and not zero_point.known.any():
        zero_point = None
    zero_point = as_parameter(zero_point, "zero_point")
    return convert("DequantizeLinear", x, scale, zero_point, axis=axis, block_size=block_size)


def dynamic_quantize_linear(node: Node, x: Value) -> list[Value]:
    axes = range(x.rank)
    low = x.reduce("min", axes, keeps_axes=False).map("min", 0)
    high = x.reduce("max", axes, keeps_axes=False).map("max", 0)
    scale = high.map("eq", low).where(1, (high - low) / _MAX_UINT8)
    zero_point = quantize_linear(node, -low, scale)
    return [quantize_linear(node, x, scale, zero_point), scale, zero_point]


ROWS: Rows = {
    "DequantizeLinear": dequantize_linear,
    "DynamicQuantizeLinear": dynamic_quantize_linear,
    "QuantizeLinear": quantize_linear,
    "com.microsoft.DequantizeLinear": dequantize_linear,
    "com.microsoft.QuantizeLinear": quantize_linear,
}
