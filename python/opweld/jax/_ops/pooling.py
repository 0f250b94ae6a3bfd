"""Reductions of windows: pooling, and running sums, products and extremes."""

from __future__ import annotations

import dataclasses
from collections.abc import Sequence
from typing import Any

from numpy.typing import NDArray

from opweld._frontend import Size, Value
from opweld._frontend.complex_numbers import on_parts
from opweld._frontend.dtypes import is_float
from opweld._frontend.sizes import is_at_most, product
from opweld.jax._ops.reductions import is_identity, kind_of, reduce
from opweld.jax._region import Region
from opweld.jax._row import Op, Row
from opweld.jax._windows import MAX_WRITTEN, Window, fold, padded, padding_in, slide, windows_of


def _running(body: Region, x: Value, init: Value, axis: int, window: Window) -> Value | None:
    """A scan, if each window holds all elements up to its own, or from its own on."""
    kind, length = kind_of(body), x.shape[axis]
    forward, backward = Window(length, before=length - 1), Window(length, after=length - 1)
    if kind is None or not is_identity(init, kind) or window not in (forward, backward):
        return None
    attrs: dict[str, Any] = {"kind": kind, "axis": axis, "reverse": window == backward}
    return on_parts(lambda part: x.builder.primitive("scan", part, **attrs), x)


def _by_doubling(
    body: Region, level: list[Value], axis: int, taps: int, count: Size
) -> list[Value]:
    """For long windows that overlap. Each level has all runs of 1, 2, 4, ... neighbours."""

    def runs(start: int, size: Size) -> list[Value]:
        return [on_parts(lambda part: part.narrow(axis, start, size), x) for x in level]

    totals: list[Value] = []
    for length in (1 << bit for bit in range(taps.bit_length())):
        if length > 1:
            size = level[0].shape[axis] - length // 2
            level = body.map(*runs(0, size), *runs(length // 2, size))
        if taps & length:
            part = runs(taps % length, count)
            totals = body.map(*totals, *part) if totals else part
    return totals


def _repeated(x: Value, axis: int, window: Window) -> tuple[Value, Window]:
    """Gaps as long as the window, as in the gradient of average pooling, leave it one element."""
    taps = window.spacing
    if not 1 < taps == window.taps or window.dilation > 1 or x.shape[axis] == 0:
        return x, window
    copies = x.unsqueeze(axis + 1)
    copies = copies.broadcast_to(copies.resized(axis + 1, taps))
    single = Window(1, window.stride, 1, 1, window.before - taps + 1, window.after - taps + 1)
    return copies.reshape(x.resized(axis, x.shape[axis] * taps)), single


def _sum_of_taps(body: Region, windows: Value, init: Value, rank: int) -> Value:
    """As in AvgPool, it is a product with ones, for which there is a schedule of windows."""
    wide, taps = windows.widen(), list(range(rank, windows.rank))
    ones = wide.builder.full(wide.shape, 1, wide.dtype)
    total = wide.builder.primitive("dot", wide, ones, axes=taps).squeeze(*taps).to(init.dtype)
    return total if is_identity(init, "sum") else body.map(init, total)[0]


def _reduce_windows(op: Op, operands: Sequence[Value], windows: list[Window]) -> list[Value]:
    [body] = op.regions
    typed = [x.to(dtype) for x, dtype in zip(operands, body.dtypes, strict=True)]
    inputs, inits = op.builder.align(*typed[: len(op.types)]), typed[len(op.types) :]
    counts = [w.count(n) for w, n in zip(windows, inputs[0].shape, strict=True)]
    if 0 in counts:
        return [x.broadcast_to(counts) for x in inits]
    if (kind := kind_of(body)) and is_identity(inits[0], kind):
        for axis in range(len(windows)):
            inputs[0], windows[axis] = _repeated(inputs[0], axis, windows[axis])
    axes = [axis for axis, window in enumerate(windows) if window != Window()]
    if len(axes) == 1 and (scan := _running(body, inputs[0], inits[0], axes[0], windows[axes[0]])):
        return [scan]
    images = [
        on_parts(lambda a, b: padded(op, a, b, windows), x, init)
        for x, init in zip(inputs, inits, strict=True)
    ]
    taps = product(w.taps for w in windows)
    if len(axes) == 1 and isinstance(taps, int) and taps > MAX_WRITTEN:
        window, count = windows[axes[0]], counts[axes[0]]
        if window.stride == window.dilation == 1 and not is_at_most(count, MAX_WRITTEN):
            return body.map(*inits, *_by_doubling(body, images, axes[0], taps, count))
    slid = [on_parts(lambda part: slide(part, windows, counts), x) for x in images]
    if kind == "sum" and is_float(inits[0].dtype) and taps != 1:
        return [_sum_of_taps(body, slid[0], inits[0], len(counts))]
    if kind:
        return reduce(op, *slid, *inits, dimensions=list(range(len(counts), slid[0].rank)))
    return body.map(*inits, *fold(body.map, slid, len(counts)))


def _reduce_window(
    op: Op,
    *operands: Value,
    window_dimensions: list[int],
    window_strides: list[int] | None = None,
    base_dilations: list[int] | None = None,
    window_dilations: list[int] | None = None,
    padding: NDArray[Any] | None = None,
) -> list[Value]:
    windows = windows_of(
        window_dimensions, window_strides, window_dilations, base_dilations, padding
    )
    return _reduce_windows(op, operands, windows)


def _dynamic_reduce_window(op: Op, *operands: Value, called_computations: list[str]) -> list[Value]:
    *tensors, taps, strides, spacings, dilations, padding = operands
    a, b, c = (x.array("a stride or dilation").tolist() for x in (strides, dilations, spacings))
    windows = windows_of(taps.sizes("the window"), a, b, c, padding_in(padding))
    op = dataclasses.replace(op, regions=[op.function(name) for name in called_computations])
    return _reduce_windows(op, tensors, windows)


ROWS = {
    "stablehlo.reduce_window": Row(
        _reduce_window,
        "Padding holds the initial value, where XLA skips it. A running sum, product or extreme "
        "is a scan.",
    ),
    "stablehlo.custom_call @stablehlo.dynamic_reduce_window": Row(
        _dynamic_reduce_window, "Only sums, products and extremes take a window of a run-time size."
    ),
}
