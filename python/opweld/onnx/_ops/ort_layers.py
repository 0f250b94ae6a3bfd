"""ONNX Runtime's fusions of norms, activations and products with the ops around them."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

from opweld._errors import Error, UnsupportedError
from opweld._frontend import Value, sizes
from opweld._frontend.dtypes import FLOAT32, INT32
from opweld.onnx._node import Node, Rows
from opweld.onnx._ops.attention import rows_at
from opweld.onnx._ops.norms import layer_norm
from opweld.onnx._ops.products import multiply
from opweld.onnx._ops.quantization import dequantize_linear
from opweld.onnx._ops.standard import standard

_ACTIVATIONS = "Elu HardSigmoid HardSwish LeakyRelu Relu Selu Sigmoid Softplus Softsign Tanh"


def _total(first: Value, *others: Value | None) -> Value:
    """Of the terms that are given, not yet rounded to 16 bits."""
    return sum((x.widen() for x in others if x), first.widen())


# Norms


def _simplified_layer_norm(
    node: Node,
    x: Value,
    scale: Value,
    *,
    axis: int = -1,
    epsilon: float = 1e-5,
    stash_type: int = 1,
) -> Value:
    """Without the statistics for training."""
    attrs = {"axis": axis, "epsilon": epsilon, "stash_type": stash_type}
    return standard(node, "RMSNormalization", x, scale, **attrs)


def _skip_layer_norm(
    node: Node,
    x: Value,
    skip: Value,
    gamma: Value,
    beta: Value | None = None,
    bias: Value | None = None,
    *,
    epsilon: float = 1e-12,
) -> list[Value]:
    total = _total(x, skip, bias)
    y, mean, variance = layer_norm(total, gamma, beta, -1, epsilon)
    statistics = mean, (variance + epsilon).map("rsqrt")
    return [y.to(x.dtype), *(s.to(FLOAT32) for s in statistics), total.to(x.dtype)]


def _skip_simplified_layer_norm(
    node: Node,
    x: Value,
    skip: Value,
    gamma: Value,
    bias: Value | None = None,
    *,
    epsilon: float = 1e-12,
) -> list[Value | None]:
    """Without the statistics for training."""
    total = _total(x, skip, bias)
    y = _simplified_layer_norm(node, total, gamma, epsilon=epsilon)
    return [y.to(x.dtype), None, None, total.to(x.dtype)]


def _embed_layer_norm(
    node: Node,
    words: Value,
    segments: Value | None = None,
    of_words: Value | None = None,
    of_positions: Value | None = None,
    of_segments: Value | None = None,
    gamma: Value | None = None,
    beta: Value | None = None,
    mask: Value | None = None,
    positions: Value | None = None,
    *,
    epsilon: float = 1e-12,
    mask_index_type: int = 1,
) -> list[Value]:
    if not (of_words and of_positions and gamma) or (segments is None) != (of_segments is None):
        raise Error("it lacks an embedding, the segments for one, or gamma")
    batch, length = words.shape
    if positions is None:
        node.builder.require(length, of_positions.shape[0], "it has more words than positions")
    total = _total(
        rows_at(of_words, words),
        rows_at(of_positions, positions) if positions else of_positions.narrow(0, 0, length),
        rows_at(of_segments, segments) if segments and of_segments else None,
    )
    is_word = mask.map("eq", 1) if mask else node.builder.full([batch, 1], False, bool)
    return [
        layer_norm(total, gamma, beta, -1, epsilon)[0].to(of_words.dtype),
        is_word.to(INT32).reduce("sum", [1], keeps_axes=False),
        total.to(of_words.dtype),
    ]


def _quantized_embed_layer_norm(
    node: Node,
    words: Value,
    segments: Value | None = None,
    *inputs: Value | None,
    epsilon: float = 1e-12,
) -> list[Value]:
    # Three tables, gamma and beta; the mask; their scales; their zero points.
    codes, mask, scales, zero_points = inputs[:5], inputs[5], inputs[6:11], inputs[11:]
    *tables, gamma, beta = (
        x and scale and dequantize_linear(node, x, scale, zero_point)
        for x, scale, zero_point in zip(codes, scales, zero_points, strict=True)
    )
    operands = words, segments, tables[0], tables[1], tables[2], gamma, beta, mask
    return _embed_layer_norm(node, *operands, epsilon=epsilon)[:2]


def _group_norm(
    node: Node,
    x: Value,
    gamma: Value,
    beta: Value,
    *,
    groups: int,
    activation: int,
    channels_last: int = 1,
    epsilon: float = 1e-5,
) -> Value:
    if activation not in (0, 1):
        raise UnsupportedError(f"activation is {activation}, expected 0 or 1")
    channels = -1 if channels_last else 1
    image = x.widen().move_axis(channels, 1)
    y = standard(node, "GroupNormalization", image, gamma, beta, num_groups=groups, epsilon=epsilon)
    return (standard(node, "Swish", y) if activation else y).move_axis(1, channels).to(x.dtype)


def _skip_group_norm(
    node: Node,
    x: Value,
    gamma: Value,
    beta: Value,
    skip: Value,
    bias: Value | None = None,
    *,
    channels_last: int = 1,
    **attrs: Any,  # noqa: ANN401
) -> list[Value]:
    """With the channels last."""
    if not channels_last:
        raise UnsupportedError("channels_last must be 1")
    total = _total(x, skip.unsqueeze(1, 2) if skip.rank == 2 else skip, bias)
    return [_group_norm(node, total, gamma, beta, **attrs).to(x.dtype), total.to(x.dtype)]


# Activations


def _gelu(node: Node, x: Value, bias: Value | None = None) -> Value:
    return standard(node, "Gelu", _total(x, bias)).to(x.dtype)


def _fast_gelu(node: Node, x: Value, bias: Value | None = None) -> Value:
    return standard(node, "Gelu", _total(x, bias), approximate="tanh").to(x.dtype)


def _quick_gelu(node: Node, x: Value, *, alpha: float = 1.702) -> Value:
    return standard(node, "Swish", x, alpha=alpha)


def _bias_split_gelu(node: Node, x: Value, bias: Value) -> Value:
    total, half = _total(x, bias), x.shape[-1] // 2
    node.builder.require_equal(2 * half, x.shape[-1], f"{x} has no two halves")
    return (total.narrow(-1, 0, half) * _gelu(node, total.narrow(-1, half, half))).to(x.dtype)


def _bias_add(node: Node, x: Value, bias: Value, skip: Value) -> Value:
    return _total(x, bias, skip).to(x.dtype)


def _bias_softmax(
    node: Node, x: Value, bias: Value, *, is_inner_broadcast: int, axis: int = 1
) -> Value:
    """Each row of the bias serves neighbouring rows of x, or every so many."""
    width = sizes.product(x.shape[x.axis(axis) :])
    own = sizes.product(bias.shape) // width
    repeats = sizes.product(x.shape[: x.axis(axis)]) // own
    rows = x.reshape([own, repeats, width] if is_inner_broadcast else [repeats, own, width])
    total = _total(rows, bias.reshape([own, width]).unsqueeze(1 if is_inner_broadcast else 0))
    return node.builder.composite("Softmax", total).reshape(x.shape).to(x.dtype)


# Products


def _activated(node: Node, x: Value, activation: str, attrs: dict[str, float]) -> Value:
    if activation == "Clip":
        return x.map("max", attrs["alpha"]).map("min", attrs["beta"])
    if activation and activation not in _ACTIVATIONS.split():
        raise UnsupportedError(f"its activation is {activation}")
    return standard(node, activation, x, **attrs) if activation else x


def _fused_matmul(
    node: Node,
    a: Value,
    b: Value,
    *,
    alpha: float = 1.0,
    transA: int = 0,  # noqa: N803
    transB: int = 0,  # noqa: N803
    transBatchA: int = 0,  # noqa: N803
    transBatchB: int = 0,  # noqa: N803
) -> Value:
    def oriented(x: Value, is_batch_inside: int, is_transposed: int) -> Value:
        x = x.move_axis(0, -2) if is_batch_inside else x
        return x.move_axis(-1, -2) if is_transposed and x.rank > 1 else x

    y = multiply(oriented(a, transBatchA, transA), oriented(b, transBatchB, transB))
    return (y if alpha == 1 else y * alpha).to(a.dtype)


def _fused_gemm(
    node: Node,
    a: Value,
    b: Value,
    c: Value | None = None,
    *,
    activation: str = "",
    activation_alpha: float | None = None,
    activation_beta: float | None = None,
    activation_gamma: float | None = None,
    **attrs: Any,  # noqa: ANN401
) -> Value:
    given = {"alpha": activation_alpha, "beta": activation_beta, "gamma": activation_gamma}
    y = standard(node, "Gemm", a, b, c, **attrs)
    return _activated(node, y, activation, {k: x for k, x in given.items() if x is not None})


def _fused_conv(
    node: Node,
    x: Value,
    w: Value,
    bias: Value | None = None,
    addend: Value | None = None,
    *,
    activation: str = "",
    activation_params: Sequence[float] = (),
    **attrs: Any,  # noqa: ANN401
) -> Value:
    """As Conv."""
    y = _total(standard(node, "Conv", x.widen(), w.widen(), bias, **attrs), addend)
    numbers = dict(zip(["alpha", "beta"], activation_params, strict=False))
    return _activated(node, y, activation, numbers).to(x.dtype)


def _nhwc_conv(node: Node, x: Value, w: Value, bias: Value | None = None, **attrs: Any) -> Value:  # noqa: ANN401
    """As Conv."""
    y = standard(node, "Conv", x.move_axis(-1, 1), w.move_axis(-1, 1), bias, **attrs)
    return y.move_axis(1, -1)


ROWS: Rows = {
    "SimplifiedLayerNormalization": _simplified_layer_norm,
    "com.microsoft.BiasAdd": _bias_add,
    "com.microsoft.BiasGelu": _gelu,
    "com.microsoft.BiasSoftmax": _bias_softmax,
    "com.microsoft.BiasSplitGelu": _bias_split_gelu,
    "com.microsoft.EmbedLayerNormalization": _embed_layer_norm,
    "com.microsoft.FastGelu": _fast_gelu,
    "com.microsoft.FusedConv": _fused_conv,
    "com.microsoft.FusedGemm": _fused_gemm,
    "com.microsoft.FusedMatMul": _fused_matmul,
    "com.microsoft.Gelu": _gelu,
    "com.microsoft.GroupNorm": _group_norm,
    "com.microsoft.NhwcConv": _nhwc_conv,
    "com.microsoft.QEmbedLayerNormalization": _quantized_embed_layer_norm,
    "com.microsoft.QuickGelu": _quick_gelu,
    "com.microsoft.SkipGroupNorm": _skip_group_norm,
    "com.microsoft.SkipLayerNormalization": _skip_layer_norm,
    "com.microsoft.SkipSimplifiedLayerNormalization": _skip_simplified_layer_norm,
    "com.microsoft.TransposeMatMul": _fused_matmul,
}
