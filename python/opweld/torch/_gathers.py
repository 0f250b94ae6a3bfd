"""Ops that read a few places for each result, and the gradients that add those up again."""

from __future__ import annotations

import functools
from collections.abc import Callable, Iterator, Sequence

import torch

from opweld.torch._call import Call, Rows
from opweld.torch._moves import take
from opweld.torch._sizes import Shape, Size, UnsupportedError, plain, product
from opweld.torch._value import Value

aten = torch.ops.aten


def add_slices(x: Value, axis: int, indices: Value, length: Size) -> Value:
    """The adjoint of `take`, for a vector of indices."""
    shape = [size if k == axis % x.rank else 1 for k, size in enumerate(x.shape)]
    return x.scatter("sum", axis, indices.reshape(shape), length)


def _embedding_gradient(
    call: Call, gradient: Value, indices: Value, rows: Size, padding: Size, is_scaled: bool
) -> Value:
    """Most of a table gets zeros, so the sums are made apart from it, and then looked up.

    What reads the gradient can take that in, such as the sum with a tied layer's.
    """
    count = product(indices.shape)
    if 0 in (count, *call.shape):
        return call.cast(0).expand(call.shape)
    indices = indices.to(torch.int64).reshape([count])
    indices = indices.map("eq", padding).where(-1, indices)
    gradient = gradient.widen().reshape([count, call.shape[1]])
    if is_scaled:
        uses = call.builder.cast(1, gradient.dtype).expand([count]).scatter("sum", 0, indices, rows)
        gradient = gradient / uses.gather(0, indices).reshape([count, 1])
    # For each row the last position that names it, or else the lowest integer.
    places = call.builder.iota((count,), 0).scatter("max", 0, indices, rows)
    own = ((indices >= 0) & (indices < rows)).where(places.gather(0, indices), -1)
    return take(add_slices(gradient, 0, own, count), 0, places)


def _masked_scatter(call: Call, x: Value, mask: Value, source: Value) -> Value:
    if mask.dtype != torch.bool or 0 in call.shape:
        raise UnsupportedError("its mask is empty, or not of bools")
    count, supply = product(call.shape), product(source.shape)
    x, mask = (y.expand(call.shape).reshape([count]) for y in (x, mask))
    taken = mask.to(torch.int64).running_sum(0)
    call.builder.forbid(taken > supply)
    return mask.where(source.reshape([supply]).gather(0, taken - 1), x)


def _reflected(place: Value, last: Size) -> Value:
    return place.builder.map("sub", last, (place.map("abs") - last).map("abs"))


def _replicated(place: Value, last: Size) -> Value:
    return place.map("min", last).map("max", 0)


def _sources(
    call: Call, fold: Callable[..., Value], old: Shape, new: Shape, amounts: Sequence[Size]
) -> Iterator[tuple[int, Value]]:
    """For each padded axis, where each of its elements comes from."""
    for k, before in enumerate(amounts[::2]):
        axis = len(old) - 1 - k
        if before != 0 or new[axis] != old[axis]:
            yield axis, fold(call.builder.iota((new[axis],), 0) - before, plain(old[axis] - 1))


def _pad(fold: Callable[..., Value], call: Call, x: Value, amounts: Sequence[Size]) -> Value:
    for axis, places in _sources(call, fold, x.shape, call.shape, amounts):
        x = take(x, axis, places)
    return x


def _pad_gradient(
    fold: Callable[..., Value], call: Call, gradient: Value, x: Value, amounts: Sequence[Size]
) -> Value:
    total = gradient.widen()
    for axis, places in _sources(call, fold, x.shape, gradient.shape, amounts):
        total = add_slices(total, axis, places, x.shape[axis])
    return total


_FOLDS = {"reflection": _reflected, "replication": _replicated}

ROWS: Rows = {
    getattr(aten, f"{name}_pad{n}d").default: functools.partial(_pad, fold)
    for name, fold in _FOLDS.items()
    for n in (1, 2, 3)
}
ROWS[aten.masked_scatter.default] = _masked_scatter
GRADIENT_ROWS: Rows = {
    aten.embedding_dense_backward.default: _embedding_gradient,
    **{
        getattr(aten, f"{name}_pad{n}d_backward").default: functools.partial(_pad_gradient, fold)
        for name, fold in _FOLDS.items()
        for n in (1, 2, 3)
    },
}
