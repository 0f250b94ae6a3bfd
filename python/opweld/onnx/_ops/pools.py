"""The largest element, the mean or the norm of each window."""

from __future__ import annotations

import numpy as np

from opweld._errors import Error, UnsupportedError
from opweld._frontend import Shape, Value, sizes
from opweld._frontend.dtypes import INT64, is_float
from opweld.onnx._node import Node, Rows
from opweld.onnx._ops.windows import Integers, Windows, spatial_rank

_PAD_MODES = {"SAME_UPPER": "same", "SAME_LOWER": "same_lower"}


def _pooled(op: str, x: Value, windows: Windows, ceil_mode: int, **attrs: object) -> Value:
    for margins in windows.before, windows.after:
        if any(map(sizes.is_at_most, windows.reaches, margins)):
            raise UnsupportedError("its pads are as large as its window")
    return x.builder.composite(
        windows.op_name(op + "{}D"),
        x,
        kernel_size=windows.kernel,
        strides=windows.strides,
        dilation=windows.dilations,
        pad_mode=_PAD_MODES.get(windows.auto_pad, "pad"),
        pad_list=windows.pad_list,
        # With auto_pad, the specification's two formulas give the same count.
        ceil_mode=bool(ceil_mode) and windows.auto_pad == "NOTSET",
        **attrs,
    )


def _positions(x: Value, shape: Shape) -> Value:
    return x.builder.iota(sizes.product(shape)).reshape(shape)


def _places_of_maxima(x: Value, best: Value, windows: Windows, is_column_major: bool) -> Value:
    """In all of x, of the first NaN or else of the first maximum of each window."""
    lengths, counts = x.shape[2:], best.shape[2:]
    area, taps = sizes.product(lengths), range(x.rank, x.rank + len(lengths))
    windows, nowhere = windows.fitted_to(lengths), np.iinfo(INT64).max
    elements = windows.over(x, counts, 0)
    is_best = elements.map("eq", best.unsqueeze(*taps))
    if is_float(x.dtype):
        is_best |= elements.map("is_nan")
    places = windows.over(_positions(x, (1, 1, *lengths)), counts, nowhere)
    first = is_best.where(places, nowhere).reduce("min", taps, keeps_axes=False)
    if is_column_major:
        numbers = _positions(x, lengths[::-1]).transpose(reversed(range(len(lengths))))
        first = numbers.reshape([area]).take(0, first)
    return first + _positions(x, (*x.shape[:2], *[1] * len(lengths))) * area


def _max_pool(
    node: Node,
    x: Value,
    *,
    auto_pad: str = "NOTSET",
    ceil_mode: int = 0,
    dilations: Integers = None,
    kernel_shape: Integers = None,
    pads: Integers = None,
    storage_order: int = 0,
    strides: Integers = None,
) -> tuple[Value, Value | None]:
    """Up to 3 spatial axes, with pads below the window."""
    windows = Windows.of(spatial_rank(x), kernel_shape, strides, dilations, pads, auto_pad)
    y = _pooled("MaxPool", x, windows, ceil_mode)
    return y, _places_of_maxima(x, y, windows, bool(storage_order)) if node.wants(1) else None


def _average_pool(
    node: Node,
    x: Value,
    *,
    auto_pad: str = "NOTSET",
    ceil_mode: int = 0,
    count_include_pad: int = 0,
    dilations: Integers = None,
    kernel_shape: Integers = None,
    pads: Integers = None,
    strides: Integers = None,
) -> Value:
    """As MaxPool, but not with dilations, ceil_mode and count_include_pad all at once."""
    windows = Windows.of(spatial_rank(x), kernel_shape, strides, dilations, pads, auto_pad)
    # Taps beyond the pads count in ONNX's reference, and not in ONNX Runtime or PyTorch. Without
    # dilations the model comes from the latter, but with them its meaning is open.
    if ceil_mode and count_include_pad and max(windows.dilations) > 1:
        raise UnsupportedError("it has dilations, ceil_mode and count_include_pad all at once")
    return _pooled("AvgPool", x, windows, ceil_mode, count_include_pad=bool(count_include_pad))


def _power(x: Value, p: float) -> Value:
    if p <= 0:
        raise Error(f"p is {p}, expected a positive number")
    size = x.widen().map("abs")
    return size if p == 1 else size * size if p == 2 else size.map("pow", p)


def _root(x: Value, p: float) -> Value:
    return x if p == 1 else x.map("sqrt") if p == 2 else x.map("pow", 1 / p)


def lp_norm(x: Value, axes: range | list[int], p: float) -> Value:
    """(Σ |x|ᵖ)^(1/p), not yet rounded to 16 bits."""
    return _root(_power(x, p).reduce("sum", axes), p)


def _lp_pool(
    node: Node,
    x: Value,
    *,
    auto_pad: str = "NOTSET",
    ceil_mode: int = 0,
    dilations: Integers = None,
    kernel_shape: Integers = None,
    p: float = 2,
    pads: Integers = None,
    strides: Integers = None,
) -> Value:
    """Up to 3 spatial axes, with pads below the window."""
    windows = Windows.of(spatial_rank(x), kernel_shape, strides, dilations, pads, auto_pad)
    total = _pooled("AvgPool", _power(x, p), windows, ceil_mode, divisor_override=1)
    return _root(total, p).to(x.dtype)


def _global_average_pool(node: Node, x: Value) -> Value:
    axes = list(range(2, x.rank))
    return node.builder.composite("ReduceMean", x, axis=axes, keep_dims=True) if axes else x


def _global_max_pool(node: Node, x: Value) -> Value:
    return x.reduce("max", range(2, x.rank))


def _global_lp_pool(node: Node, x: Value, *, p: float = 2) -> Value:
    return lp_norm(x, range(2, x.rank), p).to(x.dtype)


def _max_unpool(
    node: Node,
    x: Value,
    indices: Value,
    output_shape: Value | None = None,
    *,
    kernel_shape: Integers = None,
    pads: Integers = None,
    strides: Integers = None,
) -> Value:
    windows = Windows.of(spatial_rank(x), kernel_shape, strides, pads=pads)
    axes = zip(windows.extents(x.shape[2:]), windows.before, windows.after, strict=True)
    shape = [*x.shape[:2], *(extent - a - b for extent, a, b in axes)]
    if output_shape is not None:
        shape = output_shape.sizes("the output's shape")
    count, total = sizes.product(x.shape), sizes.product(shape)
    node.builder.forbid((indices < 0) | (indices >= total), "an index is out of range")
    zeros = node.builder.full([total], 0, x.dtype)
    operands = zeros, indices.reshape([count, 1]), x.reshape([count])
    return node.builder.composite("TensorScatterUpdate", *operands).reshape(shape)


ROWS: Rows = {
    "AveragePool": _average_pool,
    "GlobalAveragePool": _global_average_pool,
    "GlobalLpPool": _global_lp_pool,
    "GlobalMaxPool": _global_max_pool,
    "LpPool": _lp_pool,
    "MaxPool": _max_pool,
    "MaxUnpool": _max_unpool,
}
