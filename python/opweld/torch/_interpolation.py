"""The ATen ops behind `interpolate`: each axis in turn is a weighted sum of a few gathers."""

from __future__ import annotations

import functools
import operator
from collections.abc import Callable, Sequence
from typing import Any, TypeAlias

import numpy as np
import torch

from opweld.torch._call import Call, Row, Rows
from opweld.torch._gathers import add_slices
from opweld.torch._moves import take
from opweld.torch._sizes import Size, UnsupportedError, plain
from opweld.torch._value import Value, widened

aten = torch.ops.aten

# For each result along an axis, the source pixels and their weights.
Taps: TypeAlias = list[tuple[Value, Value]]


def _spatial_axes(x: Value, scales: Sequence[Any]) -> list[tuple[int, float | None]]:
    """From the innermost on, each with the scale that was asked for."""
    given = [*scales, *[None] * x.rank]
    return [(k, given[k - 2] if (given[k - 2] or 0) > 0 else None) for k in range(x.rank)[:1:-1]]


def _step(call: Call, old: Size, new: Size, scale: float | None, dtype: torch.dtype) -> Value:
    """The distance in the source between neighbouring results."""
    cast = call.builder.cast
    return cast(1 / scale, dtype) if scale else cast(old, dtype) / cast(new, dtype)


def _kernels_agree(old: Size, new: Size, scale: float | None, centre: float, wide: bool) -> bool:
    """Whether the nearest pixel is beyond doubt.

    Eager picks among several kernels, by device, layout and size. Some ignore the scale if the size
    stays or doubles, and they round a position differently, which shows on a pixel's border.
    """
    if not (isinstance(old, int) and isinstance(new, int)):
        ratio = plain(new / old)
        is_whole = isinstance(ratio, int) and scale in (None, ratio)
        return bool(is_whole or (scale is None and not centre and not wide))
    centres, step = np.arange(new) + centre, 1 / scale if scale else old / new
    short, exact = np.float32(step), step if wide else float(np.float32(step))
    positions = [centres * short, centres * exact]
    if centre:
        positions += [(x - centre).astype(np.float32) + centre for x in positions]
        positions += [(centres * short).astype(np.float32) - np.float32(centre) + centre]
    elif new in (old, 2 * old):
        positions += [centres * (old / new)]
    pixels = np.minimum(np.floor(np.array(positions, np.float32)), old - 1)
    return bool((pixels == pixels[0]).all())


def _borders_agree(old: Size, new: Size, scale: float | None) -> bool:
    """Whether all of the CPU's kernels give weight to the same pixels.

    Some round a position once and others twice. On a pixel's border, one then gives a neighbour a
    tiny weight and another none, which decides the result if that neighbour is not finite.
    """
    if not (isinstance(old, int) and isinstance(new, int)):
        return (scale or plain(new / old)) in (0.25, 0.5, 1, 2, 4, 8)
    centres, step = np.arange(new) + 0.5, np.float32(1 / scale if scale else old / max(new, 1))
    once = (centres * step - 0.5).astype(np.float32)
    twice = (centres * step).astype(np.float32) - np.float32(0.5)
    return all((edge(once) == edge(twice)).all() for edge in (np.floor, np.ceil))


def _nearest_pixels(call: Call, old: Size, new: Size, scale: float | None, centre: float) -> Value:
    if not _kernels_agree(old, new, scale, centre, call.dtype == torch.float64):
        raise UnsupportedError("which pixel is nearest depends on the kernel that eager picks")
    centres = call.builder.iota((new,), 0).to(torch.float32) + centre
    pixels = (centres * _step(call, old, new, scale, torch.float32)).to(torch.int64)
    return pixels.map("min", plain(old - 1))


def _nearest(centre: float) -> Row:
    def row(call: Call, x: Value, sizes: object, *scales: Any) -> Value:
        for axis, scale in _spatial_axes(x, scales):
            x = take(x, axis, _nearest_pixels(call, x.shape[axis], call.shape[axis], scale, centre))
        return x

    return row


def _nearest_gradient(centre: float) -> Row:
    def row(call: Call, gradient: Value, new: object, old: object, *scales: Any) -> Value:
        x = gradient.widen()
        for axis, scale in reversed(_spatial_axes(x, scales)):
            pixels = _nearest_pixels(call, call.shape[axis], x.shape[axis], scale, centre)
            x = add_slices(x, axis, pixels, call.shape[axis])
        return x

    return row


def _linear_taps(position: Value, last: Size) -> Taps:
    position = position.map("max", 0)
    pixel = position.to(torch.int64).map("min", last)
    fraction = (position - pixel.to(position.dtype)).map("min", 1)
    return [(pixel, 1 - fraction), ((pixel + 1).map("min", last), fraction)]


def _cubic_taps(position: Value, last: Size) -> Taps:
    """Keys's kernel, with PyTorch's a = −0.75."""
    a = -0.75
    pixel = position.map("floor").to(torch.int64).map("min", last)
    t = (position - pixel.to(position.dtype)).map("min", 1)
    near = [((a + 2) * d - (a + 3)) * d * d + 1 for d in (t, 1 - t)]
    far = [((a * d - 5 * a) * d + 8 * a) * d - 4 * a for d in (t + 1, (1 - t) + 1)]
    pixels = [(pixel + k).map("max", 0).map("min", last) for k in range(-1, 3)]
    return list(zip(pixels, [far[0], *near, far[1]], strict=True))


def _taps(
    call: Call,
    find: Callable[[Value, Size], Taps],
    old: Size,
    new: Size,
    scale: float | None,
    align_corners: bool,
) -> Taps:
    dtype = widened(call.dtype)
    index = call.builder.iota((new,), 0).to(dtype)
    if align_corners:
        step = 0 if new == 1 else _step(call, plain(old - 1), plain(new - 1), None, dtype)
        position = index * step
    else:
        position = (index + 0.5).map("fma", _step(call, old, new, scale, dtype), -0.5)
    taps = find(position, plain(old - 1))

    # Where the size stays, eager copies: on the CPU a linear axis, and on a GPU a whole image.
    if call.is_cpu and find is _linear_taps:
        stays = call.builder.cast(plain(new - old), torch.int64).map("eq", 0)
        copies = zip(taps, (1, 0), strict=True)
        return [(stays.where(index.to(k.dtype), k), stays.where(one, w)) for (k, w), one in copies]
    return taps


def _weighted(find: Callable[[Value, Size], Taps]) -> Row:
    def row(call: Call, x: Value, sizes: object, align_corners: bool, *scales: Any) -> Value:
        if not x.dtype.is_floating_point:
            raise UnsupportedError("eager interpolates integers in fixed point")
        if not call.is_cpu and call.shape == x.shape:
            return x
        x, axes = x.widen(), _spatial_axes(x, scales)
        agree = all(_borders_agree(x.shape[k], call.shape[k], scale) for k, scale in axes)
        if call.is_cpu and not (align_corners or agree):
            call.builder.forbid(~x.map("is_finite"))
        for axis, scale in axes:
            along = [call.shape[axis]] + [1] * (x.rank - 1 - axis)
            taps = _taps(call, find, x.shape[axis], call.shape[axis], scale, align_corners)
            terms = [take(x, axis, pixels) * weights.reshape(along) for pixels, weights in taps]
            x = functools.reduce(operator.add, terms)
        return x

    return row


def _weighted_gradient(find: Callable[[Value, Size], Taps]) -> Row:
    def row(
        call: Call, gradient: Value, new: object, old: object, align_corners: bool, *scales: Any
    ) -> Value:
        x = gradient.widen()
        if find is _cubic_taps and any(scales):
            # If the size stays, eager copies this gradient, although it interpolated the image.
            if x.shape == call.shape:
                return x
            changes = (plain((a - b) ** 2) for a, b in zip(x.shape, call.shape, strict=True))
            call.builder.forbid(call.builder.cast(plain(sum(changes)), torch.int64).map("eq", 0))
        # Where a weight is 0 or tiny depends on eager's kernel, and decides how far a NaN spreads.
        call.builder.forbid(~x.map("is_finite"))
        for axis, scale in reversed(_spatial_axes(x, scales)):
            length, along = call.shape[axis], [x.shape[axis]] + [1] * (x.rank - 1 - axis)
            taps = _taps(call, find, length, x.shape[axis], scale, align_corners)
            terms = [add_slices(x * w.reshape(along), axis, pixels, length) for pixels, w in taps]
            x = functools.reduce(operator.add, terms)
        return x

    return row


_NEAREST = {f"upsample_nearest{n}d": 0.0 for n in (1, 2, 3)}
_NEAREST |= {f"_upsample_nearest_exact{n}d": 0.5 for n in (1, 2, 3)}
_WEIGHTED = {
    **dict.fromkeys(["linear1d", "bilinear2d", "trilinear3d"], _linear_taps),
    "bicubic2d": _cubic_taps,
}

ROWS: Rows = {
    **{getattr(aten, name).default: _nearest(centre) for name, centre in _NEAREST.items()},
    **{getattr(aten, f"upsample_{name}").default: _weighted(x) for name, x in _WEIGHTED.items()},
}
GRADIENT_ROWS: Rows = {
    **{
        getattr(aten, f"{name}_backward").default: _nearest_gradient(centre)
        for name, centre in _NEAREST.items()
    },
    **{
        getattr(aten, f"upsample_{name}_backward").default: _weighted_gradient(find)
        for name, find in _WEIGHTED.items()
    },
}
