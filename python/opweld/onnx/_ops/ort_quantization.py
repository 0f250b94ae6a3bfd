"""ONNX Runtime's weights in blocks of few bits, and its ops from codes to codes."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

from opweld._errors import Error, UnsupportedError
from opweld._frontend import Value, sizes
from opweld._frontend.dtypes import INT64
from opweld.onnx._node import Node, Row, Rows
from opweld.onnx._ops.narrow_weights import (
    Stored,
    as_parameter,
    is_narrow,
    look_up,
    unpack,
    unpacked_array,
)
from opweld.onnx._ops.products import multiply
from opweld.onnx._ops.quantization import convert, dequantize_linear, quantize_linear
from opweld.onnx._ops.standard import standard

# What the 16 codes of bitsandbytes stand for, by quant_type: FP4 and NF4.
_FP4 = [x / 12 for x in (0, 0.0625, 8, 12, 4, 6, 2, 3)]
_CODEBOOKS = {
    0: [*_FP4, *(-x for x in _FP4)],
    1: [
        *(-1.0, -0.6961928, -0.52507305, -0.3949175, -0.28444138, -0.18477343, -0.091050036, 0.0),
        *(0.0795803, 0.1609302, 0.2461123, 0.33791524, 0.44070983, 0.562617, 0.72295684, 1.0),
    ],
}


def _check_blocks(bits: int, block_size: int) -> None:
    if bits not in (2, 4, 8):
        raise UnsupportedError(f"bits is {bits}, expected 2, 4 or 8")
    if block_size < 1:
        raise Error(f"block_size is {block_size}, but must be positive")


def _zero_points(node: Node, packed: Value | None, bits: int, scales: Value) -> Value:
    """One for each scale. Each row of them starts at a byte, and the default is the middle code."""
    if packed is None:
        return node.builder.full(scales.shape, 2 ** (bits - 1), "uint8")
    if packed.dtype != "uint8":
        return packed.reshape(scales.shape)
    *rows, blocks = (n for n in scales.shape if isinstance(n, int))
    codes = unpacked_array(packed.array("zero_points").reshape(*rows, -1), bits)
    return node.builder.parameter(node.proto.input[3], codes[..., :blocks])


def _matmul_nbits(
    node: Node,
    x: Value,
    packed: Value,
    scales: Value,
    zero_points: Value | None = None,
    groups: Value | None = None,
    bias: Value | None = None,
    *,
    K: int,  # noqa: N803
    N: int,  # noqa: N803
    block_size: int,
    bits: int = 4,
    accuracy_level: int = 0,
    weight_prepacked: int = 0,
) -> Value:
    """The weights stay as narrow. It computes in float32, whatever `accuracy_level` allows."""
    _check_blocks(bits, block_size)
    if weight_prepacked or 0 in packed.shape:
        raise UnsupportedError("its weights are empty, or arranged for a GPU")
    node.builder.require_equal(x.shape[-1], K, f"{x} must have K = {K} columns")
    blocks = sizes.ceil_div(K, block_size)
    codes = unpack(packed.reshape([N, blocks * block_size * bits // 8]), bits)
    scales = scales.reshape([N, blocks])
    factors = [scales.widen(), _zero_points(node, zero_points, bits, scales)]
    if groups:
        node.builder.forbid((groups < 0) | (groups >= blocks), "g_idx names no block")
        codes = codes.narrow(1, 0, K)
        factors, block_size = [f.take(1, groups.narrow(0, 0, K)) for f in factors], 1
    weights = convert("DequantizeLinear", codes, *factors, block_size=block_size)
    # A product would not see through a slice of the weights, so x fills their last block instead.
    whole = x.widen().pad([0] * x.rank, [0] * (x.rank - 1) + [codes.shape[1] - K])
    y = multiply(whole, weights.transpose([1, 0]))
    return (y + bias.widen() if bias else y).to(x.dtype)


def _matmul_bnb4(
    node: Node,
    x: Value,
    packed: Value,
    scales: Value,
    *,
    K: int,  # noqa: N803
    N: int,  # noqa: N803
    block_size: int,
    quant_type: int,
    transB: int = 1,  # noqa: N803
    training_mode: int = 0,
) -> Value:
    """The weights stay as narrow."""
    _check_blocks(4, block_size)
    if quant_type not in _CODEBOOKS:
        raise UnsupportedError(f"quant_type is {quant_type}, expected 0 or 1")
    codes = unpack(packed.reshape([sizes.ceil_div(N * K, 2)]), 4, is_high_first=True)
    levels = look_up(codes, _CODEBOOKS[quant_type]).narrow(0, 0, N * K)
    scales = scales.reshape([-1]).widen()
    weights = convert("DequantizeLinear", levels, scales, axis=0, block_size=block_size)
    weights = weights.reshape([N, K]).transpose([1, 0] if transB else [0, 1])
    return multiply(x.widen(), weights).to(x.dtype)


def _gather_block_quantized(
    node: Node,
    data: Value,
    indices: Value,
    scales: Value,
    zero_points: Value | None = None,
    *,
    bits: int = 4,
    block_size: int = 128,
    gather_axis: int = 0,
    quantize_axis: int = 1,
) -> Value:
    """The table stays as narrow."""
    gathered, blocked = data.axis(gather_axis), data.axis(quantize_axis)
    if is_narrow(data.dtype):
        others = [axis for axis in reversed(range(data.rank)) if axis != gathered]
        table = Stored.of(data, node.proto.input[0], others)
        zero_points = as_parameter(zero_points, "zero_points")
        block_size = block_size or data.array("the table").shape[blocked]
    else:
        _check_blocks(bits, block_size)
        if bits < 8 and (blocked != data.rank - 1 or gathered == blocked):
            raise UnsupportedError("packed codes must be in blocks along the last axis")
        table = Stored(data, data.dtype, bits, data.rank - 1)
        zero_points = _zero_points(node, zero_points, bits, scales)

    places = indices.to(INT64).reshape([sizes.product(indices.shape)])
    places = (places < 0).where(places + data.shape[gathered], places)
    codes, is_inside = table.take(gathered, places).decoded(), places < data.shape[gathered]
    if gathered == blocked:
        places, block_size = is_inside.where(places.map("floor_div", block_size), -1), 1
    # An index out of range gathers a scale of 0, and so gives zeros.
    wide = data.resized(blocked, scales.shape[blocked])
    factors = [f and f.broadcast_to(wide).take(gathered, places) for f in (scales, zero_points)]
    y = convert("DequantizeLinear", codes, *factors, axis=blocked, block_size=block_size)
    return y.reshape([*y.shape[:gathered], *indices.shape, *y.shape[gathered + 1 :]])


# Ops from codes to codes. A quantized tensor is three inputs: codes, scale and zero point.


def _reals(node: Node, *triples: Value | None) -> list[Value]:
    results = []
    for k in range(0, len(triples), 3):
        codes, scale, *zero_point = triples[k : k + 3]
        if codes is None or scale is None:
            raise Error("an input lacks its codes or its scale")
        results.append(dequantize_linear(node, codes, scale, *zero_point))
    return results


def _on_reals(function: Callable[..., Value], arity: int = 1) -> Row:
    def row(node: Node, *inputs: Value | None, **attrs: Any) -> Value:  # noqa: ANN401
        """Computed in float32."""
        scale, zero_point = [*inputs, None][3 * arity : 3 * arity + 2]
        if scale is None or inputs[0] is None:
            raise Error("it lacks its codes, or the scale of its result")
        y = function(node, *_reals(node, *inputs[: 3 * arity]), **attrs)
        return quantize_linear(node, y, scale, zero_point or node.builder.cast(0, inputs[0].dtype))

    return row


def _unary(op: str) -> Row:
    def function(node: Node, x: Value, *, channels_last: int = 0, **attrs: Any) -> Value:  # noqa: ANN401
        if channels_last:
            return standard(node, op, x.move_axis(-1, 1), **attrs).move_axis(1, -1)
        return standard(node, op, x, **attrs)

    return _on_reals(function)


def _softmax(node: Node, x: Value, *, opset: int, axis: int = -1) -> Value:
    axes = range(x.axis(axis), x.rank if opset < 13 else x.axis(axis) + 1)
    return node.builder.composite("Softmax", x, axis=list(axes))


def _qlinear_concat(
    node: Node, scale: Value, zero_point: Value, *triples: Value | None, axis: int
) -> Value:
    """Computed in float32."""
    joined = node.builder.concat(_reals(node, *triples), axis)
    return quantize_linear(node, joined, scale, zero_point)


def _qlinear_where(node: Node, condition: Value, *inputs: Value | None) -> Any:  # noqa: ANN401
    """Computed in float32."""
    return _on_reals(lambda _, x, y: condition.where(x, y), 2)(node, *inputs)


ROWS: Rows = {
    "com.microsoft.GatherBlockQuantized": _gather_block_quantized,
    "com.microsoft.MatMulBnb4": _matmul_bnb4,
    "com.microsoft.MatMulNBits": _matmul_nbits,
    "com.microsoft.QLinearAdd": _on_reals(lambda _, a, b: a + b, 2),
    "com.microsoft.QLinearConcat": _qlinear_concat,
    "com.microsoft.QLinearMul": _on_reals(lambda _, a, b: a * b, 2),
    "com.microsoft.QLinearSoftmax": _on_reals(_softmax),
    "com.microsoft.QLinearWhere": _qlinear_where,
    **{
        f"com.microsoft.QLinear{op}": _unary(op)
        for op in ("AveragePool", "GlobalAveragePool", "LeakyRelu", "Sigmoid")
    },
}
