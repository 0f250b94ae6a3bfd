"""Convolutions. JAX writes their two gradients as convolutions too, with other roles for the axes.

- The gradient of the image has gaps between its operand's elements. It becomes a transposed
  convolution, which multiplies no zeros.
- That of the filters sums over the batch, which it calls the features, and has the other gradient
  for a window. It becomes one product, as does whatever else the op table lacks.
"""

from __future__ import annotations

import dataclasses
import functools
from collections.abc import Sequence
from types import SimpleNamespace
from typing import Any

from numpy.typing import NDArray

from opweld._frontend import Size, Value
from opweld._frontend.dtypes import is_float
from opweld._frontend.sizes import is_at_most
from opweld.jax._ops.products import bilinear
from opweld.jax._row import Op, Row
from opweld.jax._windows import Window, padded, padding_in, windows_of

_CHANNELS_LAST = {1: "NWC", 2: "NHWC", 3: "NDHWC"}


@dataclasses.dataclass(frozen=True)
class _Convolution:
    """Of x [N, C, S...] with w [O, C/G, K...], into [N, O, positions...]."""

    op: Op
    windows: Sequence[Window]
    counts: Sequence[Size]
    feature_groups: int
    batch_groups: int
    is_channels_last: bool
    """In memory."""
    sums_over_images: bool
    """The features of x come before its batch in memory."""

    def __call__(self, x: Value, w: Value) -> Value:
        has_batch_roles = self.sums_over_images or self.batch_groups > 1
        if has_batch_roles or not is_float(x.dtype) or len(self.windows) not in _CHANNELS_LAST:
            return self._as_product(x, w)
        if all(window.spacing == 1 for window in self.windows):
            return self._plain(x, w)
        return self._transposed(x, w) or self._plain(x, w)

    def _padded(self, x: Value) -> Value:
        zero = x.builder.constant(0, x.dtype)
        return padded(self.op, x, zero, [Window(), Window(), *self.windows])

    def _by_table(self, suffix: str, x: Value, w: Value, **attrs: object) -> Value:
        spatial = len(self.windows)
        add = functools.partial(
            x.builder.composite,
            f"Conv{spatial}D{suffix}",
            dilation=[window.dilation for window in self.windows],
            groups=self.feature_groups,
            **attrs,
        )
        if not self.is_channels_last:
            return add(x, w)
        y = add(x.move_axis(1, -1), w.move_axis(1, -1), format=_CHANNELS_LAST[spatial])
        return y.move_axis(-1, 1)

    def _plain(self, x: Value, w: Value) -> Value:
        margins = [n for window in self.windows for n in (window.before, window.after)]
        has_gaps = any(window.spacing > 1 for window in self.windows)
        if has_gaps or not all(isinstance(n, int) and n >= 0 for n in margins):
            x, margins = self._padded(x), []
        strides = [window.stride for window in self.windows]
        return self._by_table("", x, w, stride=strides, pad_list=margins)

    def _transposed(self, x: Value, w: Value) -> Value | None:
        """None for windows that the op table's transposes do not take."""
        crops, extras, before, after = [], [], [0, 0], [0, 0]
        for window, length in zip(self.windows, x.shape[2:], strict=True):
            # With so much padding, the result is the whole transpose.
            full = window.reach - 1
            low, high = full - window.before, full - window.after
            if not (isinstance(low, int) and isinstance(high, int)):
                return None
            crops += [max(low, 0), max(high, 0)]
            extras.append(min(max(-high, 0), window.spacing - 1))
            before.append(max(-low, 0))
            after.append(max(-high, 0) - extras[-1])
            kept = window.padded(length) - full - before[-1] - after[-1]
            if is_at_most(kept, 0):
                return None
        filters, channels, *taps = w.shape
        groups = self.feature_groups
        for axis in range(2, w.rank):
            w = w.flip(axis)
        w = w.reshape([groups, filters // groups, channels, *taps]).move_axis(2, 1)
        w = w.reshape([groups * channels, filters // groups, *taps])
        spacings = [window.spacing for window in self.windows]
        y = self._by_table(
            "Transpose", x, w, stride=spacings, pad_list=crops, output_padding=extras
        )
        strides = [1, 1, *(window.stride for window in self.windows)]
        return y.pad(before, after).slice([0] * y.rank, [*y.shape[:2], *self.counts], strides)

    def _as_product(self, x: Value, w: Value) -> Value:
        """Sums over [C/G, K...] for each of [G, positions..., N, O/G]."""
        groups, spatial = self.feature_groups * self.batch_groups, len(self.windows)
        batch, (filters, channels, *taps) = x.shape[0] // self.batch_groups, w.shape
        x = self._padded(x).move_axis(0, -1)
        if self.batch_groups > 1:
            x = x.reshape([*x.shape[:-1], groups, batch])
        else:
            x = x.reshape([groups, channels, *x.shape[1:]]).move_axis(0, -2)
        # Both are [C/G, S... or K..., G, N or O/G].
        w = w.move_axis(0, -1).reshape([channels, *taps, groups, filters // groups])
        along = list(enumerate(self.windows, 1))
        walks = [
            (spatial + 1, groups, 1),
            *((k, n, window.stride) for (k, window), n in zip(along, self.counts, strict=True)),
            (spatial + 2, batch, 1),
            (0, 1, 1),
            (0, channels, 1),
            *((k, window.taps, window.dilation) for k, window in along),
        ]
        left = x.walk([0] * x.rank, walks)
        right = w.transpose([-2, -1, *range(spatial + 1)]).unsqueeze(*range(1, spatial + 2))
        summed = list(range(spatial + 3, left.rank))
        y = x.builder.primitive("dot", *x.builder.align(right, left), axes=summed).squeeze(*summed)
        return y.transpose([-2, 0, -1, *range(1, spatial + 1)]).reshape(
            [batch, filters, *self.counts]
        )


def _convolution(
    op: Op,
    x: Value,
    w: Value,
    dynamic_padding: Value | None = None,
    *,
    dimension_numbers: SimpleNamespace,
    feature_group_count: int,
    batch_group_count: int,
    window_strides: list[int] | None = None,
    padding: NDArray[Any] | None = None,
    lhs_dilation: list[int] | None = None,
    rhs_dilation: list[int] | None = None,
    window_reversal: list[bool] | None = None,
) -> Value:
    axes = dimension_numbers
    padding = padding_in(dynamic_padding) if dynamic_padding else padding
    of_x = [
        axes.input_batch_dimension,
        axes.input_feature_dimension,
        *axes.input_spatial_dimensions,
    ]
    of_w = [
        axes.kernel_output_feature_dimension,
        axes.kernel_input_feature_dimension,
        *axes.kernel_spatial_dimensions,
    ]
    of_y = [
        axes.output_batch_dimension,
        axes.output_feature_dimension,
        *axes.output_spatial_dimensions,
    ]
    taps = [w.shape[axis] for axis in of_w[2:]]
    windows = windows_of(taps, window_strides, rhs_dilation, lhs_dilation, padding)
    counts = [window.count(x.shape[axis]) for window, axis in zip(windows, of_x[2:], strict=True)]
    order = sorted(range(x.rank), key=of_y.__getitem__)
    shape = [x.shape[of_x[0]] // batch_group_count, w.shape[of_w[0]], *counts]
    if 0 in (*x.shape, *w.shape, *shape):
        return op.builder.full([shape[axis] for axis in order], 0, op.dtype)
    convolve = _Convolution(
        op,
        windows,
        counts,
        feature_group_count,
        batch_group_count,
        is_channels_last=of_x[1] == x.rank - 1,
        sums_over_images=of_x[1] < of_x[0],
    )

    def multiply(image: Value, filters: Value) -> Value:
        for axis, is_reversed in zip(of_w[2:], window_reversal or [], strict=False):
            filters = filters.flip(axis) if is_reversed else filters
        return convolve(image.transpose(of_x), filters.transpose(of_w)).transpose(order)

    return bilinear(multiply, x, w, op.dtype)


_HINTS = ["precision_config"]

ROWS = {
    "stablehlo.convolution": Row(_convolution, "Sums have 32 bits or more.", hints=_HINTS),
    "stablehlo.dynamic_conv": Row(_convolution, hints=_HINTS),
}
