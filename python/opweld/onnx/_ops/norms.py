"""Normalizations."""

from __future__ import annotations

from collections.abc import Sequence

import onnx

from opweld._errors import Error, UnsupportedError
from opweld._frontend import Shape, Value, sizes
from opweld._frontend.dtypes import FLOAT64, DType, is_float
from opweld.onnx._node import Node, Rows
from opweld.onnx._ops.pools import lp_norm
from opweld.onnx._ops.windows import per_channel, spatial_rank

# The largest rank of the op table's BatchNorm.
_MAX_RANK = 5


def _stash(stash_type: int) -> DType:
    if stash_type in onnx.helper.get_all_tensor_dtypes():
        dtype: DType = onnx.helper.tensor_dtype_to_np_dtype(stash_type)
        if is_float(dtype):
            return dtype
    raise UnsupportedError(f"stash_type is {stash_type}, which is no float of 16 bits or more")


def _stashed(x: Value, stash_type: int) -> Value:
    """At least as precise as the model asks for."""
    return x.to(FLOAT64) if _stash(stash_type) == FLOAT64 else x.widen()


def _stretched(parameter: Value, x: Value, shape: Shape) -> Value:
    stretched = parameter.to(x.dtype).broadcast_to(shape)
    if stretched.rank > len(shape) or any(
        wanted == 1 and n != 1 for n, wanted in zip(stretched.shape, shape, strict=True)
    ):
        raise Error(f"{parameter} cannot be broadcast to the shape of {x}")
    return stretched


def layer_norm(
    x: Value, scale: Value, bias: Value | None, axis: int, epsilon: float
) -> list[Value]:
    """The result, the mean and the variance over the axes from `axis` on, in the type of `x`."""
    bias = x.builder.cast(0, x.dtype) if bias is None else bias
    first = max(0, min(x.axis(axis), x.rank - scale.rank, x.rank - bias.rank))
    return x.builder.outputs_of(
        "LayerNorm",
        x,
        *(_stretched(parameter, x, x.shape[first:]) for parameter in (scale, bias)),
        begin_norm_axis=x.axis(axis),
        begin_params_axis=first,
        epsilon=epsilon,
    )


def _layer_normalization(
    node: Node,
    x: Value,
    scale: Value,
    bias: Value | None = None,
    *,
    axis: int = -1,
    epsilon: float = 1e-5,
    stash_type: int = 1,
) -> tuple[Value, Value, Value]:
    y, mean, variance = layer_norm(_stashed(x, stash_type), scale, bias, axis, epsilon)
    stash = _stash(stash_type)
    return y.to(x.dtype), mean.to(stash), (variance + epsilon).map("rsqrt").to(stash)


def _rms_normalization(
    node: Node,
    x: Value,
    scale: Value,
    *,
    axis: int = -1,
    epsilon: float = 1e-5,
    stash_type: int = 1,
) -> Value:
    x, shape = _stashed(x, stash_type), x.shape[x.axis(axis) :]
    # The op table normalizes over the axes that the scale covers.
    is_inner = scale.rank <= len(shape)
    gamma = _stretched(scale if is_inner else node.builder.cast(1, x.dtype), x, shape)
    y = node.builder.composite("RmsNorm", x, gamma, epsilon=epsilon)
    return (y if is_inner else y * _stretched(scale, x, x.shape)).to(scale.dtype)


def _instance_normalization(
    node: Node, x: Value, scale: Value, bias: Value, *, epsilon: float = 1e-5
) -> Value:
    scale, bias = (per_channel(parameter, spatial_rank(x) + 2) for parameter in (scale, bias))
    return layer_norm(x, scale, bias, 2, epsilon)[0]


def _group_normalization(
    node: Node,
    x: Value,
    scale: Value,
    bias: Value,
    *,
    num_groups: int,
    epsilon: float = 1e-5,
    stash_type: int = 1,
) -> Value:
    wide, channels = _stashed(x, stash_type), x.shape[x.axis(1)]
    parameters = [parameter.to(wide.dtype) for parameter in (scale, bias)]
    if node.opset < 21 and num_groups > 0:
        # They had an element for each group.
        shape = num_groups, channels // num_groups
        parameters = [p.unsqueeze(1).broadcast_to(shape).reshape([channels]) for p in parameters]
    y = node.builder.composite("GroupNorm", wide, *parameters, num_groups=num_groups, eps=epsilon)
    return y.to(x.dtype)


def _batch_normalization(
    node: Node,
    x: Value,
    scale: Value,
    bias: Value,
    mean: Value,
    variance: Value,
    *,
    epsilon: float = 1e-5,
    momentum: float = 0.9,
    training_mode: int = 0,
    is_test: int = 0,
    spatial: int = 1,
) -> list[Value]:
    """The statistics of training only from opset 14 on."""
    if not spatial:
        raise UnsupportedError("spatial is 0")
    is_training = bool(training_mode) or (node.opset < 7 and not is_test)
    image = x.widen() if x.rank > 1 else x.widen().reshape([*x.shape, 1])
    if x.rank > _MAX_RANK:
        image = image.reshape([*x.shape[:2], sizes.product(x.shape[2:])])
    given = [scale, bias] if is_training else [scale, bias, mean, variance]
    y, batch_mean, unbiased, *_ = node.builder.outputs_of(
        "BatchNorm",
        image,
        *(vector.to(image.dtype) for vector in given),
        is_training=is_training,
        epsilon=epsilon,
    )
    y = y.reshape(x.shape).to(x.dtype)
    if not training_mode:
        return [y]
    count = node.builder.cast(sizes.product([image.shape[0], *image.shape[2:]]), image.dtype)
    running = (mean, batch_mean), (variance, unbiased * ((count - 1) / count))
    return [
        y,
        *(
            (old.to(new.dtype) * momentum + new * (1 - momentum)).to(old.dtype)
            for old, new in running
        ),
    ]


def _lp_normalization(node: Node, x: Value, *, axis: int = -1, p: int = 2) -> Value:
    if p not in (1, 2):
        raise Error(f"p is {p}, expected 1 or 2")
    # Scaled by the largest, no square overflows or vanishes.
    wide = x.widen()
    largest = wide.map("abs").reduce("max", [axis])
    scaled = wide / (largest.map("is_finite") & (largest > 0)).where(largest, 1)
    return largest.map("eq", 0).where(0, scaled / lp_norm(scaled, [axis], p)).to(x.dtype)


def _mean_variance_normalization(
    node: Node, x: Value, *, axes: Sequence[int] = (0, 2, 3), epsilon: float = 1e-9
) -> Value:
    # Before opset 29 its function subtracts the square of the mean, which cancels.
    def mean(terms: Value) -> Value:
        return node.builder.composite("ReduceMean", terms, axis=list(axes), keep_dims=True)

    centred = x.widen() - mean(x.widen())
    return (centred / (mean(centred * centred).map("sqrt") + epsilon)).to(x.dtype)


def _lrn(
    node: Node, x: Value, *, size: int, alpha: float = 1e-4, beta: float = 0.75, bias: float = 1.0
) -> Value:
    return node.builder.composite(
        "LRN", x, size=size, alpha=alpha / max(size, 1), beta=beta, bias=bias
    )


ROWS: Rows = {
    "BatchNormalization": _batch_normalization,
    "GroupNormalization": _group_normalization,
    "InstanceNormalization": _instance_normalization,
    "LayerNormalization": _layer_normalization,
    "LpNormalization": _lp_normalization,
    "LRN": _lrn,
    "MeanVarianceNormalization": _mean_variance_normalization,
    "RMSNormalization": _rms_normalization,
}
