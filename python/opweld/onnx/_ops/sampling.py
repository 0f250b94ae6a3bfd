"""Ops that read an image at points which come from data."""

from __future__ import annotations

from collections.abc import Sequence

from opweld._errors import Error, UnsupportedError
from opweld._frontend import Size, Value, sizes
from opweld._frontend.dtypes import FLOAT64, DType, is_integer
from opweld.onnx._node import Node, Rows
from opweld.onnx._ops.convolutions import kernel_of, with_bias
from opweld.onnx._ops.operands import shaped
from opweld.onnx._ops.products import multiply
from opweld.onnx._ops.windows import Integers, Windows, spatial_rank

# Opset 20 renamed them.
_MODES = {"linear": "bilinear", "cubic": "bicubic"}


def _stacked(coordinates: Sequence[Value]) -> Value:
    """Along a new last axis, with the last coordinate first, as a grid has them."""
    builder = coordinates[0].builder
    return builder.concat([x.unsqueeze(-1) for x in builder.align(*coordinates[::-1])], -1)


def _ramp(like: Value, count: Size, axis: int, dtype: DType) -> Value:
    """0, 1, 2, ... along an axis that counts from the end."""
    return like.builder.iota(count).to(dtype).reshape([count, *[1] * (-1 - axis)])


def _grid_sample(
    node: Node,
    x: Value,
    grid: Value,
    *,
    align_corners: int = 0,
    mode: str = "linear",
    padding_mode: str = "zeros",
) -> Value:
    """Up to 3 spatial axes."""
    return node.builder.composite(
        "GridSampler",
        x.to(FLOAT64) if is_integer(x.dtype) and mode != "nearest" else x,
        grid,
        interpolation_mode=_MODES.get(mode, mode),
        padding_mode=padding_mode,
        align_corners=bool(align_corners),
    ).to(x.dtype)


def _affine_grid(node: Node, theta: Value, size: Value, *, align_corners: int = 0) -> Value:
    lengths = size.sizes("the size")[2:]
    spatial = len(lengths)
    wide = shaped("theta", theta, *theta.shape[:1], spatial, spatial + 1).widen()
    columns = wide.unsqueeze(*range(1, spatial + 1))
    grid = columns.narrow(-1, spatial, 1)
    for k, length in enumerate(reversed(lengths)):
        gaps = sizes.maximum(length - 1, 1) if align_corners else length
        steps = _ramp(theta, length, -3 - k, wide.dtype) * 2 + (0 if align_corners else 1)
        grid = grid + columns.narrow(-1, k, 1) * (steps / gaps - 1)
    return grid.squeeze(-1).to(theta.dtype)


def _roi_align(
    node: Node,
    x: Value,
    rois: Value,
    batch_indices: Value,
    *,
    coordinate_transformation_mode: str = "half_pixel",
    mode: str = "avg",
    output_height: int = 1,
    output_width: int = 1,
    sampling_ratio: int = 0,
    spatial_scale: float = 1.0,
) -> Value:
    """The mode avg, with a positive sampling_ratio."""
    if mode != "avg":
        raise UnsupportedError(f"its mode is {mode!r}")
    if sampling_ratio <= 0:
        raise UnsupportedError("without sampling_ratio, the number of samples depends on data")
    if x.rank != 4 or rois.rank != 2 or batch_indices.rank != 1:
        raise Error(f"its inputs are {x}, {rois} and {batch_indices}, expected ranks 4, 2 and 1")
    if coordinate_transformation_mode not in ("half_pixel", "output_half_pixel"):
        raise Error(f"coordinate_transformation_mode is {coordinate_transformation_mode!r}")
    batch, channels, height, width = x.shape
    rois = shaped("rois", rois, batch_indices.shape[0], 4)
    node.builder.forbid((batch_indices < 0) | (batch_indices >= batch), "an image is out of range")
    is_centred = node.opset >= 16 and coordinate_transformation_mode == "half_pixel"
    corners = (rois.widen() * spatial_scale - 0.5 * is_centred).unsqueeze(1)

    # The samples are [box, row, column].
    places, is_inside = [], node.builder.constant(True)
    for axis, bins in (-2, output_height), (-1, output_width):
        begin, end = (corners.narrow(-1, k - axis, 1) for k in (-1, 1))
        span = end - begin if is_centred else (end - begin).map("max", 1)
        count = bins * sampling_ratio
        place = begin + (_ramp(x, count, axis, begin.dtype) + 0.5) * (span / count)
        is_inside &= (place >= -1) & (place <= x.shape[axis])
        places.append(place.map("max", 0).map("min", x.shape[axis] - 1).to(FLOAT64))

    # The images lie one below the other, with a row of zeros after each.
    strip = x.widen().pad([0] * 4, [0, 0, 1, 0]).transpose([1, 0, 2, 3])
    strip = strip.reshape([1, channels, batch * (height + 1), width])
    places[0] += (batch_indices * (height + 1)).to(FLOAT64).unsqueeze(1, 2)
    grid = _stacked(places).unsqueeze(0)
    samples = is_inside.where(node.builder.composite("GridSampler", strip, grid, in_pixels=True), 0)
    cells = [channels, rois.shape[0], output_height, sampling_ratio, output_width, sampling_ratio]
    means = node.builder.composite(
        "ReduceMean", samples.reshape(cells), axis=[3, 5], keep_dims=False
    )
    return means.transpose([1, 0, 2, 3]).to(x.dtype)


def _deform_conv(
    node: Node,
    x: Value,
    w: Value,
    offset: Value,
    bias: Value | None = None,
    mask: Value | None = None,
    *,
    dilations: Integers = None,
    group: int = 1,
    kernel_shape: Integers = None,
    offset_group: int = 1,
    pads: Integers = None,
    strides: Integers = None,
) -> Value:
    """Up to 3 spatial axes."""
    spatial, (batch, channels, *lengths) = spatial_rank(x), x.shape
    windows = Windows.of(spatial, kernel_of(x, w, kernel_shape), strides, dilations, pads)
    if min(group, offset_group) < 1:
        raise Error("group and offset_group must be positive")
    counts, images = windows.counts(lengths), batch * offset_group
    shifts = offset.widen().reshape([images, *windows.kernel, spatial, *counts])

    # The samples are [image, tap..., window...].
    places = []
    for k in range(spatial):
        tap = _ramp(x, windows.kernel[k], k - 2 * spatial, shifts.dtype) * windows.dilations[k]
        start = _ramp(x, counts[k], k - spatial, shifts.dtype) * windows.strides[k]
        shift = shifts.narrow(1 + spatial, k, 1).squeeze(1 + spatial)
        places.append(start - windows.before[k] + tap + shift)
    parts = x.widen().reshape([images, channels // offset_group, *lengths])
    samples = node.builder.composite("GridSampler", parts, _stacked(places), in_pixels=True)
    if mask is not None:
        samples *= mask.widen().reshape(samples.resized(1, 1))

    depth = sizes.product(w.shape[1:])
    filters = w.widen().reshape([group, w.shape[0] // group, depth])
    y = multiply(filters, samples.reshape([batch, group, depth, sizes.product(counts)]))
    return with_bias(y.reshape([batch, w.shape[0], *counts]), bias, x)


ROWS: Rows = {
    "AffineGrid": _affine_grid,
    "DeformConv": _deform_conv,
    "GridSample": _grid_sample,
    "RoiAlign": _roi_align,
}
