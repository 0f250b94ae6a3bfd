"""Convolutions and their transposes."""

from __future__ import annotations

import math

from opweld._errors import Error, UnsupportedError
from opweld._frontend import Size, Value, sizes
from opweld.onnx._node import Node, Rows
from opweld.onnx._ops.operands import integers
from opweld.onnx._ops.windows import Integers, Windows, per_axis, per_channel, spatial_rank


def kernel_of(x: Value, w: Value, kernel_shape: Integers) -> list[int]:
    if w.rank != x.rank or w.dtype != x.dtype:
        raise Error(f"the image {x} and the filters {w} differ in rank or type")
    kernel = [n for n in w.shape[2:] if isinstance(n, int)]
    if not kernel_shape and len(kernel) < spatial_rank(x):
        raise UnsupportedError(f"the window of the filters {w} has a run-time size")
    for size, declared in zip(w.shape[2:], kernel_shape or (), strict=False):
        x.builder.require_equal(size, declared, f"kernel_shape differs from the filters {w}")
    return list(kernel_shape or kernel)


def with_bias(y: Value, bias: Value | None, like: Value) -> Value:
    """`y` is wide, and is rounded only here."""
    return (y if bias is None else y + per_channel(bias.widen(), y.rank)).to(like.dtype)


def _conv(
    node: Node,
    x: Value,
    w: Value,
    bias: Value | None = None,
    *,
    auto_pad: str = "NOTSET",
    dilations: Integers = None,
    group: int = 1,
    kernel_shape: Integers = None,
    pads: Integers = None,
    strides: Integers = None,
) -> Value:
    """Up to 3 spatial axes."""
    kernel, lengths = kernel_of(x, w, kernel_shape), x.shape[2:]
    windows = Windows.of(spatial_rank(x), kernel, strides, dilations, pads, auto_pad)
    windows = windows.fitted_to(lengths)
    pad_list = windows.pad_list
    if not sizes.is_fixed(*pad_list):
        # In this form, the count of windows simplifies to ⌈length/stride⌉.
        counts = list(map(sizes.ceil_div, lengths, windows.strides))
        ends = zip(windows.extents(counts), windows.before, lengths, strict=True)
        x, pad_list = x.pad([0, 0, *windows.before], [0, 0, *(e - a - n for e, a, n in ends)]), []
    y = node.builder.composite(
        windows.op_name("Conv{}D"),
        x.widen(),
        w.widen(),
        stride=windows.strides,
        dilation=windows.dilations,
        pad_list=pad_list or None,
        groups=group,
    )
    return with_bias(y, bias, x)


def _conv_transpose(
    node: Node,
    x: Value,
    w: Value,
    bias: Value | None = None,
    *,
    auto_pad: str = "NOTSET",
    dilations: Integers = None,
    group: int = 1,
    kernel_shape: Integers = None,
    output_padding: Integers = None,
    output_shape: Integers = None,
    pads: Integers = None,
    strides: Integers = None,
) -> Value:
    """Up to 3 spatial axes."""
    spatial, lengths = spatial_rank(x), x.shape[2:]
    windows = Windows.of(spatial, kernel_of(x, w, kernel_shape), strides, dilations, pads, auto_pad)
    extra = per_axis("output_padding", output_padding, spatial, 0)
    if output_shape or windows.is_same:
        wanted: list[Size] = [n * s for n, s in zip(lengths, windows.strides, strict=True)]
        if output_shape:
            # Some producers list the batch and the channels too.
            given = output_shape[2:] if len(output_shape) == x.rank else output_shape
            wanted = [*per_axis("output_shape", given, spatial, 1)]
        axes = zip(windows.extents(lengths), extra, wanted, strict=True)
        windows = windows.padded_by([extent + more - n for extent, more, n in axes])

    # The op table crops by fixed counts. What is left is cut off, or added, afterwards.
    cropped = [max(n, 0) if isinstance(n, int) else 0 for n in windows.pad_list]
    left = [done - n for done, n in zip(cropped, windows.pad_list, strict=True)]
    y = node.builder.composite(
        windows.op_name("Conv{}DTranspose"),
        x.widen(),
        w.widen().reshape([*w.shape[:2], *windows.kernel]),
        stride=windows.strides,
        dilation=windows.dilations,
        pad_list=cropped,
        output_padding=extra,
        groups=group,
    )
    return with_bias(y.pad([0, 0, *left[::2]], [0, 0, *left[1::2]]), bias, x)


def _col2im(
    node: Node,
    x: Value,
    image_shape: Value,
    block_shape: Value,
    *,
    dilations: Integers = None,
    pads: Integers = None,
    strides: Integers = None,
) -> Value:
    lengths, kernel = image_shape.sizes("the image's shape"), integers(block_shape, "the block")
    windows = Windows.of(len(lengths), kernel, strides, dilations, pads)
    counts, area, taps = windows.counts(lengths), sizes.product(lengths), math.prod(windows.kernel)
    if x.rank != 3:
        raise Error(f"the input is {x}, expected rank 3")
    for count in counts:
        node.builder.require(1, count, "a block does not fit the image")
    blocks = sizes.product(counts)
    node.builder.require_equal(x.shape[2], blocks, f"the image has {blocks} blocks, unlike {x}")
    pixels = windows.over(node.builder.iota(area).reshape([1, 1, *lengths]), counts, -1)
    targets = pixels.reshape([blocks, taps]).transpose([1, 0]).reshape([taps * blocks])
    outer = x.shape[0], x.shape[1] // taps
    terms, targets = node.builder.align(x.widen().reshape([*outer, taps * blocks]), targets)
    image = node.builder.primitive(
        "scatter", terms, targets, dtype=terms.dtype, shape=[*outer, area], kind="sum", axis=2
    )
    return image.reshape([*outer, *lengths]).to(x.dtype)


ROWS: Rows = {"Col2Im": _col2im, "Conv": _conv, "ConvTranspose": _conv_transpose}
