"""The largest element or the mean of each window, with the gradients."""

from __future__ import annotations

import functools
import itertools
import math
from collections.abc import Callable, Iterator, Sequence
from typing import TypeAlias

import torch
from torch.utils._sympy.functions import FloorDiv

from opweld.torch._builder import Builder
from opweld.torch._call import Call, Row, Rows
from opweld.torch._moves import take
from opweld.torch._sizes import Shape, Size, UnsupportedError, plain, product
from opweld.torch._value import Value
from opweld.torch._windows import on_both_sides, over_windows, per_axis

aten = torch.ops.aten

# The search for a maximum's position is written out for a window of up to this many elements.
_LARGEST_WRITTEN_WINDOW = 27

# For one axis, where each window begins and where it ends.
_Bounds: TypeAlias = tuple[Value, Value]


def _range(builder: Builder, length: Size) -> Value:
    return builder.iota((length,), 0)


def _along(vector: Value, axis: int) -> Value:
    """For broadcasting. The axis counts from the end."""
    return vector.reshape([*vector.shape, *[1] * (-1 - axis)])


def _pooled(op: str, call: Call, x: Value, spatial: int, **attrs: object) -> Value:
    if not x.dtype.is_floating_point:
        raise UnsupportedError("opweld pools only floats")
    if 0 in call.shape:
        return call.cast(0).expand(call.shape)
    batch = (1,) * (spatial + 2 - x.rank)
    y = over_windows(f"{op}{spatial}D", [x.reshape(batch + x.shape)], batch + call.shape, **attrs)
    return y.reshape(call.shape)


def _search_written_out(
    x: Value,
    shape: Shape,
    window: list[int],
    stride: list[int],
    padding: list[int],
    gaps: list[int],
) -> tuple[Value, Value]:
    outer = x.rank - len(window)
    lengths = x.shape[outer:]
    # With `ceil_mode`, the last window may reach up to a stride beyond the padding.
    grown = [n + 2 * p + s for n, p, s in zip(lengths, padding, stride, strict=True)]
    padded = x.widen().pad([0] * outer + padding, [*x.shape[:outer], *grown], -math.inf)
    starts = [x.builder.iota(shape, outer + k) * s - padding[k] for k, s in enumerate(stride)]

    def flat(coordinates: Sequence[Size]) -> Size:
        terms = [c * product(lengths[k + 1 :]) for k, c in enumerate(coordinates)]
        return sum(terms[1:], terms[0])

    best, corner = x.builder.cast(-math.inf, padded.dtype), flat(starts)
    inside = [
        (s < 0).where(s.map("floor_mod", gap), s) for s, gap in zip(starts, gaps, strict=True)
    ]
    position = flat(inside)
    for taps in itertools.product(*map(range, window)):
        offsets = [tap * gap for tap, gap in zip(taps, gaps, strict=True)]
        element = padded.slice([0] * outer + offsets, shape, [1] * outer + stride)
        wins = (element > best) | element.map("is_nan")
        best = wins.where(element, best)
        position = wins.where(corner + plain(flat(offsets)), position)
    return best, position


def _search(x: Value, coordinates: Sequence[Value]) -> tuple[Value, Value]:
    """Each spatial axis has a matrix of coordinates, with a row for each window."""
    spatial = len(coordinates)
    outer, lengths = x.shape[:-spatial], x.shape[-spatial:]
    flat = x.builder.cast(0, torch.int64)
    for k, (matrix, length) in enumerate(zip(coordinates, lengths, strict=True)):
        shape = [1] * (2 * spatial)
        shape[k], shape[spatial + k] = matrix.shape
        flat = flat * length + matrix.reshape(shape)
    flat = flat.reshape([product(flat.shape[:spatial]), product(flat.shape[spatial:])])
    windows = take(x.reshape([*outer, product(lengths)]), -1, flat).reshape(outer + flat.shape)
    taps = [windows.rank - 1]
    best = windows.reduce("max", taps)
    rank = windows.map("eq", best).where(flat, product(lengths))
    first = windows.map("is_nan").where(-1 - flat, rank).reduce("min", taps)
    return best, (first < 0).where(-1 - first, first)


def _max_pool(
    spatial: int,
    call: Call,
    x: Value,
    window: Sequence[Size],
    stride: Sequence[Size] = (),
    padding: Sequence[Size] = (0,),
    dilation: Sequence[Size] = (1,),
    ceil_mode: bool = False,
) -> tuple[Value, Value]:
    """As in PyTorch, the position is that of the first maximum, or of the last NaN."""
    window, stride, padding, gaps = (
        per_axis(numbers, spatial) for numbers in (window, stride or window, padding, dilation)
    )
    attrs = {"kernel_size": window, "strides": stride, "dilation": gaps, "ceil_mode": ceil_mode}
    best = _pooled("MaxPool", call, x, spatial, pad_list=on_both_sides(padding), **attrs)
    if len(call.results) == 1:
        return best, best
    if math.prod(window) <= _LARGEST_WRITTEN_WINDOW:
        found, position = _search_written_out(x, call.shape, window, stride, padding, gaps)
        return best if call.is_cpu else found, position
    coordinates = []
    for k in range(-spatial, 0):
        start = _along(_range(call.builder, call.shape[k]) * stride[k] - padding[k], -2)
        # A tap in the padding repeats the nearest one in the image.
        first = -start.map("floor_div", gaps[k])
        last = (plain(x.shape[k] - 1) - start).map("floor_div", gaps[k])
        taps = _range(call.builder, window[k]).map("min", last).map("max", first)
        coordinates.append(start + taps * gaps[k])
    return best, _search(x, coordinates)[1]


def _adaptive_bounds(builder: Builder, length: Size, count: Size) -> _Bounds:
    """Window k goes from ⌊k·length/count⌋ to ⌈(k + 1)·length/count⌉."""
    scaled = _range(builder, count) * length
    return scaled.map("div", count), (scaled + plain(length + count - 1)).map("div", count)


def _adaptive_max_pool(call: Call, x: Value, counts: Sequence[Size]) -> tuple[Value, Value]:
    if not x.dtype.is_floating_point or 0 in call.shape:
        raise UnsupportedError("opweld pools only floats, into at least one window")
    coordinates = []
    for k in range(-len(counts), 0):
        length, count = x.shape[k], call.shape[k]
        begin, end = (_along(y, -2) for y in _adaptive_bounds(call.builder, length, count))
        widest = plain(FloorDiv(length + 2 * count - 2, count))
        coordinates.append((begin + _range(call.builder, widest)).map("min", end - 1))
    return _search(x, coordinates)


def _max_gradient(spatial: int, call: Call, gradient: Value, x: Value, *rest: Value) -> Value:
    flat = [*x.shape[:-spatial], product(gradient.shape[-spatial:])]
    gradient, positions = gradient.widen().reshape(flat), rest[-1].reshape(flat)
    return gradient.scatter("sum", -1, positions, product(x.shape[-spatial:]))


def _average_pool(
    spatial: int,
    call: Call,
    x: Value,
    window: Sequence[Size],
    stride: Sequence[Size] = (),
    padding: Sequence[Size] = (0,),
    ceil_mode: bool = False,
    count_include_pad: bool = True,
    divisor_override: Size = None,
) -> Value:
    (divisor,) = per_axis([divisor_override or 0], 1)
    y = _pooled(
        "AvgPool",
        call,
        x,
        spatial,
        kernel_size=per_axis(window, spatial),
        strides=per_axis(stride or window, spatial),
        pad_list=on_both_sides(per_axis(padding, spatial)),
        ceil_mode=ceil_mode,
        count_include_pad=count_include_pad,
        divisor_override=abs(divisor),
    )
    return -y if divisor < 0 else y


def _summed(x: Value, bounds: Sequence[_Bounds]) -> Value:
    """Over the windows of the last axes."""
    for axis, (begins, ends) in enumerate(bounds, -len(bounds)):
        x = x.segment_sums(axis, begins, ends)
    return x


def _divided(x: Value, bounds: Sequence[_Bounds]) -> Value:
    """By the elements in each window."""
    sides = (_along(end - begin, k) for k, (begin, end) in enumerate(bounds, -len(bounds)))
    return x / functools.reduce(Value.__mul__, sides).to(torch.int32).to(x.dtype)


def _average_gradient(
    spatial: int,
    call: Call,
    gradient: Value,
    x: Value,
    window: Sequence[Size],
    stride: Sequence[Size],
    padding: Sequence[Size],
    ceil_mode: bool,
    count_include_pad: bool,
    divisor_override: Size,
) -> Value:
    window, stride, padding = (per_axis(n, spatial) for n in (window, stride or window, padding))
    counted, covering = [], []
    for k in range(-spatial, 0):
        margin = padding[k] * count_include_pad
        begin = _range(call.builder, gradient.shape[k]) * stride[k] - padding[k]
        end = (begin + window[k]).map("min", plain(x.shape[k] + margin))
        counted.append((begin.map("max", -margin), end))
        # The windows that hold a pixel are neighbours.
        place = _range(call.builder, x.shape[k]) + (padding[k] + stride[k])
        covering.append(
            ((place - window[k]).map("floor_div", stride[k]), place.map("div", stride[k]))
        )
    gradient = gradient.widen()
    shares = gradient / divisor_override if divisor_override else _divided(gradient, counted)
    return _summed(shares, covering)


def _adaptive_windows(x: Value, shape: Shape, spatial: int) -> list[_Bounds]:
    if not x.dtype.is_floating_point or 0 in (*x.shape[-spatial:], *shape[-spatial:]):
        raise UnsupportedError("opweld pools only floats, into at least one window")
    return [_adaptive_bounds(x.builder, x.shape[k], shape[k]) for k in range(-spatial, 0)]


def _adaptive_average(spatial: int, call: Call, x: Value, counts: object) -> Value:
    windows = _adaptive_windows(x, call.shape, spatial)
    return _divided(_summed(x.widen(), windows), windows)


def _adaptive_average_gradient(spatial: int, call: Call, gradient: Value, x: Value) -> Value:
    """The windows that hold a pixel are those of pooling the other way round."""
    shares = _divided(gradient.widen(), _adaptive_windows(x, gradient.shape, spatial))
    return _summed(shares, _adaptive_windows(gradient, x.shape, spatial))


def _in_2d_and_3d(
    rows: dict[str, Callable[..., Value | Sequence[Value]]],
) -> Iterator[tuple[object, Row]]:
    for (name, row), spatial in itertools.product(rows.items(), (2, 3)):
        yield getattr(aten, name.format(spatial)).default, functools.partial(row, spatial)


MAX_ROWS: Rows = {
    **dict(_in_2d_and_3d({"max_pool{}d_with_indices": _max_pool, "max_pool{}d": _max_pool})),
    aten.max_pool1d.default: functools.partial(_max_pool, 1),
}

ROWS: Rows = {
    aten.adaptive_max_pool2d.default: _adaptive_max_pool,
    aten.adaptive_max_pool3d.default: _adaptive_max_pool,
    **dict(
        _in_2d_and_3d(
            {
                "max_pool{}d_with_indices_backward": _max_gradient,
                "adaptive_max_pool{}d_backward": _max_gradient,
                "avg_pool{}d": _average_pool,
                "avg_pool{}d_backward": _average_gradient,
                "_adaptive_avg_pool{}d": _adaptive_average,
                "_adaptive_avg_pool{}d_backward": _adaptive_average_gradient,
            }
        )
    ),
}
