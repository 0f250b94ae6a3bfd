"""`select_and_scatter`, which is the gradient of max pooling.

Each window finds the number of its chosen tap. Each element then asks the few windows that hold it
whether it was chosen, so nothing is serial. With a stride of s, the element s·q + r is the tap
s·m + r of the window q − m.
"""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

from numpy.typing import NDArray

from opweld._frontend import Builder, Size, Value
from opweld._frontend.complex_numbers import on_parts
from opweld._frontend.dtypes import INT32
from opweld._frontend.sizes import ceil_div, maximum
from opweld.jax._ops.reductions import is_identity, kind_of
from opweld.jax._region import Region
from opweld.jax._row import Op, Row
from opweld.jax._windows import Window, fold, padded, slide, windows_of


def _overlap(window: Window) -> Size:
    """How many windows can hold one element."""
    return ceil_div(window.taps, window.stride)


def _radix(window: Window) -> Size:
    return _overlap(window) * window.stride


def _numbered(builder: Builder, sizes: Sequence[Size], windows: Sequence[Window]) -> Value:
    """Counts the taps as if each window were a whole number of strides long."""
    numbers = builder.constant(0, INT32)
    for size, window in zip(sizes, windows, strict=True):
        numbers = numbers.unsqueeze(-1) * _radix(window) + builder.iota(size).to(INT32)
    return numbers


def _choose(op: Op, x: Value, windows: Sequence[Window], counts: Sequence[Size]) -> Value:
    """For each window, the number of its chosen tap. Padding has −1, and never wins."""
    taps = [w.taps for w in windows]
    numbers = _numbered(op.builder, taps, windows).reshape(n for n in taps if n != 1)

    def windows_over(y: Value) -> Value:
        return slide(padded(op, y, op.builder.constant(0, y.dtype), windows), windows, counts)

    elements, has_padding = on_parts(windows_over, x), any(w.before or w.after for w in windows)
    if has_padding:
        numbers = windows_over(op.builder.full(x.shape, True, bool)).where(numbers, -1)

    def better(a: Value, i: Value, b: Value, j: Value) -> list[Value]:
        [stays] = op.regions[0].map(a, b)
        if has_padding:
            stays = (j < 0) | (stays & (i >= 0))
        return [on_parts(stays.where, a, b), stays.where(i, j)]

    return fold(better, [elements, numbers.broadcast_to(elements.shape)], x.rank)[1]


def _holders(
    op: Op, x: Value, fill: int, windows: Sequence[Window], blocks: Sequence[Size]
) -> Value:
    """[q, 1, q, 1, ..., m...]: the value of each window that reaches into the block q, in order."""
    covers = [
        Window(n, before=n - 1, after=q - count)
        for n, q, count in zip(map(_overlap, windows), blocks, x.shape, strict=True)
    ]
    image = padded(op, x, op.builder.constant(fill, x.dtype), covers)
    return slide(image, covers, blocks).unsqueeze(*range(1, 2 * x.rank, 2))


def _taps_in_holders(builder: Builder, windows: Sequence[Window]) -> Value:
    """[1, r, 1, r, ..., m...]: the number that an element has in each of those windows."""
    rank, overlaps = len(windows), [_overlap(w) for w in windows]
    numbers = _numbered(builder, [_radix(w) for w in windows], windows)
    numbers = numbers.reshape(n for w in windows for n in (_overlap(w), w.stride))
    for axis in range(0, 2 * rank, 2):
        numbers = numbers.flip(axis)
    ordered = numbers.transpose([*range(1, 2 * rank, 2), *range(0, 2 * rank, 2)])
    return ordered.reshape(
        [*(n for w in windows for n in (1, w.stride)), *(n for n in overlaps if n != 1)]
    )


def _collect(body: Region, init: Value, values: Value, is_met: Value, rank: int) -> Value:
    """Reduces the values that are met, along the axes from `rank` on."""
    if (kind := kind_of(body)) and is_identity(init, kind):
        return fold(body.map, [on_parts(is_met.where, values, init)], rank)[0]

    def both(a: Value, has_a: Value, b: Value, has_b: Value) -> list[Value]:
        merged = on_parts(has_a.where, body.map(a, b)[0], b)
        return [on_parts(has_b.where, merged, a), has_a | has_b]

    total, has_any = fold(both, init.builder.align(values, is_met), rank)
    return on_parts(has_any.where, body.map(init, total)[0], init)


def _select_and_scatter(
    op: Op,
    x: Value,
    source: Value,
    init: Value,
    *,
    window_dimensions: list[int],
    window_strides: list[int] | None = None,
    padding: NDArray[Any] | None = None,
) -> Value:
    windows = windows_of(window_dimensions, window_strides, None, None, padding)
    counts = [w.count(n) for w, n in zip(windows, x.shape, strict=True)]
    source, init = source.to(op.dtype), init.to(op.dtype)
    if 0 in (*counts, *x.shape):
        return init.broadcast_to(x.shape)
    for count, given in zip(counts, source.shape, strict=True):
        op.builder.require_equal(count, given, "the source must have an element for each window")
    ends = [w.before + n for w, n in zip(windows, x.shape, strict=True)]
    blocks = [maximum(ceil_div(end, w.stride), 1) for w, end in zip(windows, ends, strict=True)]
    chosen = _holders(op, _choose(op, x, windows, counts), -1, windows, blocks)
    values = on_parts(lambda part: _holders(op, part, 0, windows, blocks), source.reshape(counts))
    is_met = chosen.map("eq", _taps_in_holders(op.builder, windows))
    whole = [q * w.stride for q, w in zip(blocks, windows, strict=True)]
    total = _collect(op.regions[1], init, values, is_met, 2 * x.rank).reshape(whole)
    margins = [-w.before for w in windows], [end - n for end, n in zip(ends, whole, strict=True)]
    return on_parts(lambda part, fill: part.pad(*margins, fill), total, init)


ROWS = {"stablehlo.select_and_scatter": Row(_select_and_scatter, "Padding is never selected.")}
