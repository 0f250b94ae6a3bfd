"""Scaled dot-product attention and its gradient, as products and row reductions.

The fuser makes stages of those, so the scores exist only for a block of rows at a time. A masked
key adds an exact zero to each sum, so keys that are masked at the end change no bit of a result.
"""

from __future__ import annotations

import dataclasses
import math

import torch
from torch.utils._sympy.functions import FloorDiv

from opweld.torch._builder import Operand, Value, widened
from opweld.torch._call import Call, Rows
from opweld.torch._products import multiply, transposed
from opweld.torch._sizes import Shape, Size, UnsupportedError, memory_order, plain

aten = torch.ops.aten

# The gradient stores the scores of this many keys. For more, it takes two more products instead.
_MAX_STORED_KEYS = 512


def _exp(x: Value) -> Value:
    return x.builder.map("pow", 2, x * math.log2(math.e))


@dataclasses.dataclass(frozen=True)
class _Heads:
    """Splits the axis of heads in two: the heads of keys, and the queries' heads that share one."""

    count: Size
    share: Size

    @classmethod
    def of(cls, query: Value, key: Value) -> _Heads:
        if min(query.rank, key.rank) < 3 or query.shape[-3] in (1, key.shape[-3]):
            return cls(1, 1)
        return cls(key.shape[-3], plain(FloorDiv(query.shape[-3], key.shape[-3])))

    def split(self, x: Value, is_shared: bool = False) -> Value:
        if self.share == 1 or x.rank < 3:
            return x
        heads = (1, 1) if x.shape[-3] == 1 else (self.count, 1 if is_shared else self.share)
        return x.reshape([*x.shape[:-3], *heads, *x.shape[-2:]])


@dataclasses.dataclass(frozen=True)
class _Scores:
    query: Value
    key: Value
    mask: Value | None
    is_causal: bool
    scale: Value

    @classmethod
    def of(
        cls,
        heads: _Heads,
        query: Value,
        key: Value,
        mask: Value | None,
        is_causal: bool,
        scale: Operand,
    ) -> _Scores:
        cast, width = query.builder.cast, query.shape[-1]
        if scale is None:
            scale = 1 / cast(width or 1, torch.float64).map("sqrt")
        if mask is not None:
            mask = heads.split(mask.reshape((1,) * (2 - mask.rank) + mask.shape))
        scale = cast(scale, widened(query.dtype))
        return cls(heads.split(query), heads.split(key, True), mask, is_causal, scale)

    def compute(self, by_keys: bool = False) -> Value:
        """With a row for each query, or `by_keys` for each key."""
        rows, columns = (self.key, self.query) if by_keys else (self.query, self.key)
        scores = multiply(rows, transposed(columns)) * self.scale
        if self.is_causal:
            row, column = (scores.builder.iota(scores.shape, axis) for axis in (-2, -1))
            scores = _like(scores, row <= column if by_keys else row >= column).where(
                scores, -math.inf
            )
        if self.mask is None:
            return scores
        mask = transposed(self.mask) if by_keys else self.mask
        if mask.dtype == torch.bool:
            return _like(scores, mask).where(scores, -math.inf)
        return scores + mask.to(scores.dtype)


def _like(x: Value, other: Value) -> Value:
    return other.expand(x.shape, x.order)


def _refuse_dropout(probability: Operand) -> None:
    if probability != 0:
        raise UnsupportedError("its dropout needs random numbers from PyTorch's generator")


def _flash(
    call: Call,
    query: Value,
    key: Value,
    value: Value,
    dropout_p: Operand = 0.0,
    is_causal: bool = False,
    attn_mask: Value | None = None,
    scale: Operand = None,
) -> tuple[Value, Value]:
    """The result, and ln Σ eˢ of each row. Both are 0 for a row of which all is masked."""
    _refuse_dropout(dropout_p)
    heads = _Heads.of(query, key)
    if heads.share != 1 and value.rank >= 3 and value.shape[-3] not in (1, heads.count):
        raise UnsupportedError("its keys and values have different numbers of heads")
    scores = _Scores.of(heads, query, key, attn_mask, is_causal, scale).compute()
    last = [scores.rank - 1]
    largest = scores.reduce("max", last)
    largest = largest.map("eq", -math.inf).where(0, largest)
    weights = _exp(scores - largest)
    # The largest score has a weight of 1, unless it is masked.
    total = weights.reduce("sum", last).map("max", 1)
    mixed = multiply(weights, heads.split(value, True), weights.dtype)
    share = _like(mixed, 1 / total).reshape(call.shape)
    # The last step stores the heads in eager's order, in which the next product reads them.
    result = mixed.reshape(call.shape).reorder(memory_order(call.results[0])) * share
    return result, largest + total.map("log")


def _attention(
    call: Call,
    query: Value,
    key: Value,
    value: Value,
    attn_mask: Value | None = None,
    dropout_p: Operand = 0.0,
    is_causal: bool = False,
    scale: Operand = None,
    enable_gqa: bool = False,
) -> Value:
    return _flash(call, query, key, value, dropout_p, is_causal, attn_mask, scale)[0]


def _flash_gradients(
    call: Call,
    gradient: Value,
    query: Value,
    key: Value,
    value: Value,
    result: Value,
    log_total: Value,
    dropout_p: Operand,
    is_causal: bool,
    attn_mask: Value | None = None,
    scale: Operand = None,
) -> list[Value]:
    """The queries' gradient sums along the scores' rows, and the other two along their columns."""
    _refuse_dropout(dropout_p)
    heads = _Heads.of(query, key)
    scores = _Scores.of(heads, query, key, attn_mask, is_causal, scale)
    along = heads.split((gradient.widen() * result.widen()).reduce("sum", [3]))
    log_total = heads.split(log_total.reshape([*log_total.shape, 1]))
    gradient, value = heads.split(gradient), heads.split(value, True)

    weights = _exp(scores.compute() - log_total)
    of_scores = (multiply(gradient, transposed(value)) - along) * weights * scores.scale
    of_query = multiply(of_scores, scores.key, weights.dtype)

    # Both ways give the same bits.
    if isinstance(key.shape[2], int) and key.shape[2] <= _MAX_STORED_KEYS:
        weights, of_scores = transposed(weights), transposed(of_scores)
    else:
        weights = _exp(scores.compute(by_keys=True) - transposed(log_total))
        of_weights = multiply(value, transposed(gradient))
        of_scores = (of_weights - transposed(along)) * weights * scores.scale

    def over_queries(a: Value, b: Value, shape: Shape) -> Value:
        y = multiply(a, b, a.dtype)
        return (y if heads.share == 1 else y.reduce("sum", [2])).reshape(shape)

    of_key = over_queries(of_scores, scores.query, key.shape)
    return [of_query, of_key, over_queries(weights, gradient, key.shape)]


ROWS: Rows = {
    aten.scaled_dot_product_attention.default: _attention,
    aten._scaled_dot_product_flash_attention_for_cpu.default: _flash,
    aten._scaled_dot_product_flash_attention_for_cpu_backward.default: _flash_gradients,
}
