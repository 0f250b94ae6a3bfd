"""The windows that slide over the operand of a convolution, a reduction or its gradient."""

from __future__ import annotations

import dataclasses
import functools
import itertools
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from opweld._frontend import Size, Value
from opweld._frontend.complex_numbers import on_parts
from opweld._frontend.sizes import maximum, product
from opweld.jax._ops.moves import pad
from opweld.jax._ops.reductions import tree
from opweld.jax._row import Op

# Up to so many taps are written out one after another, which makes them one elementwise kernel.
MAX_WRITTEN = 32


@dataclasses.dataclass(frozen=True)
class Window:
    """Along one axis. The operand's elements are first set `spacing` apart, and then padded."""

    taps: Size = 1
    stride: int = 1
    dilation: int = 1
    spacing: int = 1
    before: Size = 0
    after: Size = 0

    @property
    def reach(self) -> Size:
        return maximum((self.taps - 1) * self.dilation + 1, 0)

    def padded(self, length: Size) -> Size:
        return self.before + maximum((length - 1) * self.spacing + 1, 0) + self.after

    def count(self, length: Size) -> Size:
        """How many fit an operand of this length."""
        return maximum((self.padded(length) - self.reach) // self.stride + 1, 0)


def windows_of(
    taps: Sequence[Size],
    strides: Sequence[int] | None,
    dilations: Sequence[int] | None,
    spacings: Sequence[int] | None,
    padding: NDArray[Any] | None,
) -> list[Window]:
    """From an op's attributes, of which an absent one is None."""
    steps = [x or [1] * len(taps) for x in (strides, dilations, spacings)]
    margins = [(0, 0)] * len(taps) if padding is None else padding.reshape(-1, 2).tolist()
    return [Window(n, *x, *pair) for n, *x, pair in zip(taps, *steps, margins, strict=True)]


def padding_in(pairs: Value) -> NDArray[Any]:
    """For `windows_of`, where the padding is an operand."""
    return np.fromiter(pairs.sizes("the padding"), object)


def padded(op: Op, x: Value, fill: Value, windows: Sequence[Window]) -> Value:
    return pad(
        op,
        x,
        fill,
        edge_padding_low=[w.before for w in windows],
        edge_padding_high=[w.after for w in windows],
        interior_padding=[w.spacing - 1 for w in windows],
    )


def slide(x: Value, windows: Sequence[Window], counts: Sequence[Size]) -> Value:
    """[window..., tap...] of a padded x. An axis with just one tap has none among the taps."""
    walks = [(k, n, w.stride) for k, (w, n) in enumerate(zip(windows, counts, strict=True))]
    taps = [(k, w.taps, w.dilation) for k, w in enumerate(windows) if w.taps != 1]
    return x.walk([0] * x.rank, walks + taps)


def fold(combine: Callable[..., list[Value]], windows: Sequence[Value], rank: int) -> list[Value]:
    """Combines the taps, which are the axes from `rank` on, in their order."""
    shape, taps = windows[0].shape[:rank], windows[0].shape[rank:]
    if not isinstance(count := product(taps), int) or count > MAX_WRITTEN:
        return tree(combine, windows, range(rank, rank + len(taps))) or []

    def at(tap: Sequence[int], x: Value) -> Value:
        return x.slice([0] * rank + list(tap), [*shape, *[1] * len(taps)]).reshape(shape)

    elements = (
        [on_parts(functools.partial(at, tap), x) for x in windows]
        for tap in itertools.product(*(range(n) for n in taps if isinstance(n, int)))
    )
    return functools.reduce(lambda a, b: combine(*a, *b), elements)
