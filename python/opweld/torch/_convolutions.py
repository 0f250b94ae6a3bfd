"""Convolutions over one to three axes, their transposes, and their gradients."""

from __future__ import annotations

import dataclasses
from collections.abc import Sequence

import torch
from torch.utils._sympy.functions import FloorDiv

from opweld.torch._call import Call, Rows
from opweld.torch._sizes import Shape, Size, UnsupportedError, plain
from opweld.torch._value import Value, widened
from opweld.torch._windows import on_both_sides, over_windows, per_axis

aten = torch.ops.aten


def _zeros(like: Value, shape: Shape) -> Value:
    return like.builder.cast(0, widened(like.dtype)).expand(shape)


@dataclasses.dataclass(frozen=True)
class _Geometry:
    stride: list[int]
    padding: list[int]
    dilation: list[int]
    groups: int

    @classmethod
    def of(cls, weight: Value, *numbers: Sequence[Size], groups: Size) -> _Geometry:
        if not weight.dtype.is_floating_point:
            raise UnsupportedError("opweld has convolutions only of floats")
        stride, padding, dilation = (per_axis(x, weight.rank - 2) for x in numbers)
        return cls(stride, padding, dilation, *per_axis([groups], 1))

    def _apply(self, op: str, x: Value, weight: Value, shape: Shape, **attrs: object) -> Value:
        if 0 in (*x.shape, *shape):
            return _zeros(x, shape)
        return over_windows(
            op,
            [x, weight],
            shape,
            stride=self.stride,
            dilation=self.dilation,
            pad_list=on_both_sides(self.padding),
            groups=self.groups,
            **attrs,
        )

    def convolve(self, x: Value, weight: Value, shape: Shape) -> Value:
        x = x.reshape(x.resized(1, plain(weight.shape[1] * self.groups)))
        return self._apply(f"Conv{x.rank - 2}D", x, weight, shape)

    def spread(self, x: Value, weight: Value, shape: Shape, extra: Sequence[int]) -> Value:
        """The transpose of `convolve`, with `extra` more results at the end of each axis."""
        x = x.reshape(x.resized(1, weight.shape[0]))
        return self._apply(f"Conv{x.rank - 2}DTranspose", x, weight, shape, output_padding=extra)

    def weight_gradient(self, x: Value, gradient: Value, shape: Shape) -> Value:
        """Of `convolve`. It sums over the batch and the positions, in that order in any layout."""
        if 0 in (*x.shape, *gradient.shape):
            return _zeros(x, shape)
        batch, _, *lengths = x.shape
        (filters, channels, *taps), positions = shape, gradient.shape[2:]
        order, spatial = [0, *range(2, x.rank), 1], list(range(1, x.rank - 1))
        grown = [n + 2 * amount for n, amount in zip(lengths, self.padding, strict=True)]
        image = x.pad([0, 0, *self.padding], [*x.shape[:2], *grown], 0).widen()
        image = image.permute(order).reshape([batch, *map(plain, grown), self.groups, channels])
        # Both are [N, positions..., K..., G, C/G, O/G].
        windows = image.walk(
            [
                (0, batch, 1),
                *zip(spatial, positions, self.stride, strict=True),
                *zip(spatial, taps, self.dilation, strict=True),
                (x.rank - 1, self.groups, 1),
                (x.rank, channels, 1),
                (0, 1, 1),
            ]
        )
        in_group = plain(FloorDiv(filters, self.groups))
        gradient = gradient.widen().permute(order)
        gradient = gradient.reshape([batch, *positions, *[1] * len(taps), self.groups, 1, in_group])
        summed = list(range(x.rank - 1))
        *window, group, channel, result = range(x.rank - 1, windows.rank)
        if channels == in_group == 1:
            # No operand serves two channels, so vectors lie along those, as in a column sum. Each
            # line of the image is summed first, so that all taps find it in cache.
            axes = [*summed[:-1], *window, summed[-1], group, channel, result]
            a, b = (y.permute(axes).reorder(tuple(range(y.rank))) for y in (windows, gradient))
            total = (a * b).reduce("sum", [a.rank - 4]).reduce("sum", summed[:-1])
            return total.reshape([*taps, filters, 1]).permute([-2, -1, *range(len(taps))])
        axes = [group, *window, channel, result, *summed]
        total = x.builder.dot(gradient.permute(axes), windows.permute(axes), len(summed))
        return total.permute([0, -1, -2, *spatial]).reshape(shape)


def _convolution(
    call: Call,
    x: Value,
    weight: Value,
    bias: Value | None,
    stride: Sequence[Size],
    padding: Sequence[Size],
    dilation: Sequence[Size],
    is_transposed: bool,
    extra: Sequence[Size],
    groups: Size,
    *_: object,
) -> Value:
    geometry = _Geometry.of(weight, stride, padding, dilation, groups=groups)
    if x.rank != weight.rank or x.dtype != weight.dtype:
        raise UnsupportedError("its image and its filters differ in rank or type")
    if is_transposed:
        y = geometry.spread(x, weight, call.shape, per_axis(extra, x.rank - 2))
    else:
        y = geometry.convolve(x, weight, call.shape)
    if bias is None or 0 in call.shape:
        return y
    return y + bias.to(y.dtype).reshape([*bias.shape, *[1] * (x.rank - 2)])


def _image_gradient(geometry: _Geometry, gradient: Value, weight: Value, shape: Shape) -> Value:
    """A stride may leave the last pixels out of the transpose, so it gets room for them."""
    axes = zip(geometry.stride, geometry.padding, geometry.dilation, strict=True)
    extra = []
    for k, (stride, padding, dilation) in enumerate(axes, 2):
        reached = (gradient.shape[k] - 1) * stride + (weight.shape[k] - 1) * dilation + 1
        missing = plain(shape[k] + 2 * padding - reached)
        extra.append(missing if isinstance(missing, int) else stride - 1)
    return geometry.spread(gradient, weight, shape, extra)


def _gradients(
    call: Call,
    gradient: Value,
    x: Value,
    weight: Value,
    bias_shape: object,
    stride: Sequence[Size],
    padding: Sequence[Size],
    dilation: Sequence[Size],
    is_transposed: bool,
    extra: object,
    groups: Size,
    mask: Sequence[bool],
) -> list[Value]:
    geometry = _Geometry.of(weight, stride, padding, dilation, groups=groups)
    # Some of PyTorch's models of the op give a gradient that was not asked for.
    of_image, of_weight, of_bias = mask if len(call.results) == sum(mask) else [True] * 3
    found = []
    if of_image and is_transposed:
        found.append(geometry.convolve(gradient, weight, x.shape))
    elif of_image:
        found.append(_image_gradient(geometry, gradient, weight, x.shape))
    if of_weight:
        image, other = (gradient, x) if is_transposed else (x, gradient)
        found.append(geometry.weight_gradient(image, other, weight.shape))
    if of_bias:
        found.append(gradient.widen().reduce("sum", [0, *range(2, x.rank)]))
    return found[: len(call.results)]


ROWS: Rows = {
    aten.convolution.default: _convolution,
    aten._convolution.default: _convolution,
    aten.convolution_backward.default: _gradients,
}
