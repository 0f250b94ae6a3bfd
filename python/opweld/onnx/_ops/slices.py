"""The ops that cut parts out of a tensor, or add margins to it."""

from __future__ import annotations

import functools
import itertools
from collections.abc import Callable, Sequence

from opweld._errors import Error
from opweld._frontend import Size, Value, sizes
from opweld._frontend.dtypes import INT64
from opweld.onnx._node import Node, Rows
from opweld.onnx._ops.constants import checked_shape, count_of
from opweld.onnx._ops.offsets import Offset, offsets_of
from opweld.onnx._ops.operands import distinct_axes, integers

# Exporters write an open end as some number from here up.
_OPEN_END = 10**9
_NO_TENSOR_REACHES = 2**48


def from_end(index: Size, length: Size) -> Size:
    return index + sizes.less(index, 0) * length


def _place(x: Value, index: Size, length: Size) -> Size:
    """Counted from the start, but not yet clamped."""
    if not isinstance(index, int) or abs(index) < _OPEN_END or isinstance(length, int):
        return from_end(index, length)
    if abs(index) < _NO_TENSOR_REACHES:
        x.builder.require(length, abs(index) - 1, f"{index} must lie beyond the axis")
    return length if index > 0 else -1


def _least(*candidates: Size) -> Size:
    """The least, or 0 if that is negative.

    The formula is as plain as may be, so that equal sizes of two tensors are seen to be equal. Its
    outermost operator is the minimum, from which the compiler sees that `x[-1:]` has at most one
    element.
    """
    kept: list[Size] = []
    for size in candidates:
        if not any(sizes.is_at_most(other, size) for other in kept):
            kept = [*(other for other in kept if not sizes.is_at_most(size, other)), size]
    return functools.reduce(sizes.minimum, (sizes.maximum(size, 0) for size in kept))


def _cut(x: Value, axis: int, start: Size, end: Size, step: int) -> Value:
    length = x.shape[axis]
    start, end = _place(x, start, length), _place(x, end, length)
    if step > 0:
        span = _least(end - start, length - start, end, length)
        start = sizes.clamp(start, 0, length)
    else:
        last = length - 1
        start = last if sizes.is_at_most(last, start) else sizes.clamp(start, 0, last)
        span = _least(start - end, start + 1)
    if abs(step) >= _NO_TENSOR_REACHES:
        return x.narrow(axis, start, sizes.minimum(span, 1))
    return x.narrow(axis, start, count_of(0, span, abs(step)), step)


def _cut_at(x: Value, axis: int, start: Value, count: Size) -> Value:
    """ONNX would shorten a slice that does not lie inside, so that fails the call."""
    x.builder.require(0, count, "the slice ends before its start")
    length, is_from_end = x.shape[axis], start < 0
    is_outside = (start < -length) | (
        start > is_from_end.where(x.builder.cast(-1, INT64), length) - count
    )
    x.builder.forbid(is_outside, "a slice whose start is data does not lie inside its input")
    return x.take(axis, x.builder.iota(count) + is_from_end.where(start + length, start))


def _slice(
    node: Node,
    x: Value,
    given_starts: Value | None = None,
    given_ends: Value | None = None,
    given_axes: Value | None = None,
    given_steps: Value | None = None,
    *,
    starts: Sequence[int] = (),
    ends: Sequence[int] = (),
    axes: Sequence[int] | None = None,
) -> Value:
    """A start may be data if the end is that plus a size; the slice must then lie inside."""
    firsts = (
        [*map(Offset, starts)] if given_starts is None else offsets_of(node.history, given_starts)
    )
    limits = [*map(Offset, ends)] if given_ends is None else offsets_of(node.history, given_ends)
    steps = integers(given_steps, "the step", [1] * len(firsts))
    if not firsts or [y.base for y in firsts] != [y.base for y in limits] or set(steps) != {1}:
        for bound in filter(None, [given_starts, given_ends]):
            bound.sizes("the size of its result")
    chosen = distinct_axes(x, integers(given_axes, "the axes", axes or range(len(firsts))))
    if not len(firsts) == len(limits) == len(chosen) == len(steps):
        raise Error("its starts, ends, axes and steps differ in length")
    for k, (axis, first, limit, step) in enumerate(zip(chosen, firsts, limits, steps, strict=True)):
        if given_starts is None or first.base is None:
            x = _cut(x, axis, first.distance, limit.distance, step)
        else:
            start = given_starts.reshape([len(firsts)]).narrow(0, k, 1).to(INT64)
            x = _cut_at(x, axis, start, limit.distance - first.distance)
    return x


def _split(
    node: Node,
    x: Value,
    given: Value | None = None,
    *,
    axis: int = 0,
    num_outputs: int | None = None,
    split: Sequence[int] | None = None,
) -> list[Value]:
    length, count = x.shape[x.axis(axis)], len(node.proto.output)
    parts: Sequence[Size] | None = split if given is None else checked_shape(given)
    if not parts:
        share = sizes.ceil_div(length, count) if node.opset >= 18 else length // count
        last = length - share * (count - 1) if node.opset >= 18 else share
        parts = [*[share] * (count - 1), last]
    if len(parts) != count or num_outputs not in (None, count):
        raise Error(f"it has {count} outputs for {num_outputs or len(parts)} parts")
    message = f"cannot split axis {axis} of {x} into {list(parts)}"
    node.builder.require(0, parts[-1], message)
    node.builder.require_equal(sum(parts), length, message)
    starts = itertools.accumulate(parts, initial=0)
    return [x.narrow(axis, start, size) for start, size in zip(starts, parts, strict=False)]


def _reflected(places: Value, length: Size) -> Value:
    period = sizes.maximum(2 * (length - 1), 1)
    within = places.map("abs").map("mod", period)
    return within.map("min", places.builder.map("sub", period, within))


# Where each element comes from, given its place counted from the first one of the input.
_SOURCES: dict[str, Callable[[Value, Size], Value]] = {
    "edge": lambda places, length: places.map("max", 0).map("min", length - 1),
    "reflect": _reflected,
    "wrap": lambda places, length: places.map("floor_mod", length),
}


def _pad(
    node: Node,
    x: Value,
    given: Value | None = None,
    fill: Value | None = None,
    axes: Value | None = None,
    *,
    mode: str = "constant",
    pads: Sequence[int] = (),
    value: float = 0.0,
) -> Value:
    margins = pads if given is None else given.sizes("the padding")
    chosen = distinct_axes(x, integers(axes, "the axes", range(x.rank)))
    if len(margins) != 2 * len(chosen):
        raise Error(f"it has {len(margins)} pads for {len(chosen)} axes")
    before: list[Size] = [0] * x.rank
    after = before.copy()
    for k, axis in enumerate(chosen):
        before[axis], after[axis] = margins[k], margins[len(chosen) + k]
        total = before[axis] + x.shape[axis] + after[axis]
        node.builder.require(0, total, f"its pads take more than all of axis {axis}")
    if mode == "constant":
        return x.pad(before, after, value if fill is None or 0 in fill.shape else fill)
    if mode not in _SOURCES:
        raise Error(f"the mode is {mode!r}, expected constant, {', '.join(_SOURCES)}")
    x = x.pad([sizes.minimum(n, 0) for n in before], [sizes.minimum(n, 0) for n in after])
    for axis, length in enumerate(x.shape):
        head, tail = sizes.maximum(before[axis], 0), sizes.maximum(after[axis], 0)
        if head + tail != 0:
            message = f"axis {axis} has no elements to pad with"
            node.builder.require(sizes.minimum(head + tail, 1), length, message)
            places = node.builder.iota(head + length + tail) - head
            x = x.take(axis, _SOURCES[mode](places, length))
    return x


def _center_crop_pad(
    node: Node, x: Value, shape: Value, *, axes: Sequence[int] | None = None
) -> Value:
    chosen = distinct_axes(x, range(x.rank) if axes is None else axes)
    wanted = dict(zip(chosen, checked_shape(shape), strict=True))
    growth = [wanted.get(axis, size) - size for axis, size in enumerate(x.shape)]
    before = [sizes.maximum(n, 0) // 2 - sizes.maximum(-n, 0) // 2 for n in growth]
    return x.pad(before, [n - head for n, head in zip(growth, before, strict=True)])


ROWS: Rows = {"CenterCropPad": _center_crop_pad, "Pad": _pad, "Slice": _slice, "Split": _split}
