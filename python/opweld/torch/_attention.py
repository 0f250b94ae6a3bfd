"""Scaled dot-product attention, which is an op of the op table, and its gradient.

The gradient computes the scores again, by the steps of that op, so that they have the same bits.
"""

from __future__ import annotations

import dataclasses
import math
from collections.abc import Callable, Sequence

import torch
from torch.utils._sympy.functions import FloorDiv

from opweld.torch._call import Call, Rows
from opweld.torch._products import multiply, transposed, with_sizes
from opweld.torch._sizes import Size, UnsupportedError, memory_order, plain
from opweld.torch._value import Operand, Value, widened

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
    """What becomes of the products of queries and keys."""

    mask: Value | None
    is_causal: bool
    scale: Value

    @classmethod
    def of(
        cls,
        heads: _Heads,
        query: Value,
        mask: Value | None,
        is_causal: bool,
        scale: Operand,
    ) -> _Scores:
        cast, width = query.builder.cast, query.shape[-1]
        if scale is None:
            scale = 1 / cast(width or 1, torch.float64).map("sqrt")
        if mask is not None:
            mask = heads.split(mask.reshape((1,) * (2 - mask.rank) + mask.shape))
        return cls(mask, is_causal, cast(scale, widened(query.dtype)))

    def from_products(self, products: Value) -> Value:
        scores = products * self.scale
        if self.is_causal:
            # As large as the scores, so that storing the comparison never looks cheap.
            places = (scores.builder.iota(scores.shape, axis).to(torch.int32) for axis in (-2, -1))
            query, key = (_like(scores, x) for x in places)
            scores = query.map("ge", key).where(scores, -math.inf)
        if self.mask is None:
            return scores
        if self.mask.dtype == torch.bool:
            return _like(scores, self.mask).where(scores, -math.inf)
        return scores + self.mask.to(scores.dtype)


def _like(x: Value, other: Value) -> Value:
    return other.expand(x.shape, x.order)


def _refuse_dropout(probability: Operand) -> None:
    if probability != 0:
        raise UnsupportedError("its dropout needs random numbers from PyTorch's generator")


def _attend(
    call: Call, inputs: Sequence[Value], mask: Value | None, is_causal: bool, scale: Operand
) -> list[Value]:
    """As many as the call has of the result, and ln Σ eˢ of each row."""
    query, key, value = inputs
    heads = _Heads.of(query, key)
    if heads.share != 1 and value.rank >= 3 and value.shape[-3] not in (1, heads.count):
        raise UnsupportedError("its keys and values have different numbers of heads")
    (*batch, rows, width), (keys, depth) = call.shape, key.shape[-2:]
    shared = batch if heads.share == 1 else [*batch[:-1], heads.count]
    operands = [
        with_sizes(query, *batch, rows, depth),
        with_sizes(key, *shared, keys, depth),
        with_sizes(value, *shared, keys, width),
        *([] if mask is None else [with_sizes(mask, *batch, rows, keys)]),
    ]
    # In eager's order, in which the next product reads the heads.
    y = Value(call.builder, 0, query.dtype, call.shape, memory_order(call.results[0]))
    totals = Value(call.builder, 0, widened(y.dtype), y.resized(-1, 1), tuple(range(y.rank)))
    return call.builder.outputs_of(
        "ScaledDotProductAttention",
        operands,
        [y, totals][: len(call.results)],
        is_causal=is_causal,
        perm=list(y.order),
        **({} if scale is None else {"scale": float(scale)}),
    )


def _flash(
    call: Call,
    query: Value,
    key: Value,
    value: Value,
    dropout_p: Operand = 0.0,
    is_causal: bool = False,
    attn_mask: Value | None = None,
    scale: Operand = None,
) -> list[Value]:
    _refuse_dropout(dropout_p)
    return _attend(call, [query, key, value], attn_mask, is_causal, scale)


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
    form = _Scores.of(heads, query, attn_mask, is_causal, scale)
    along = heads.split((gradient.widen() * result.widen()).reduce("sum", [3]))
    log_total = heads.split(log_total.reshape([*log_total.shape, 1]))
    shape = along.resized(-1, key.shape[2])

    def stacked(x: Value) -> Value:
        """The heads that share keys as one matrix."""
        return x.reshape([*key.shape[:2], plain(heads.share * query.shape[2]), x.shape[-1]])

    def weights_and_gradient(product: Callable[[Value, Value], Value]) -> tuple[Value, Value]:
        weights = _exp(form.from_products(product(query, key).reshape(shape)) - log_total)
        return weights, (product(gradient, value).reshape(shape) - along) * weights * form.scale

    weights, of_scores = weights_and_gradient(lambda a, b: multiply(stacked(a), transposed(b)))
    of_query = multiply(stacked(of_scores), key)
    if not isinstance(key.shape[2], int) or key.shape[2] > _MAX_STORED_KEYS:
        # The same bits again, but now with a row in memory for each key.
        weights, of_scores = weights_and_gradient(
            lambda a, b: transposed(multiply(b, transposed(stacked(a))))
        )
    pairs = (of_scores, query), (weights, gradient)
    return [of_query, *(multiply(transposed(stacked(a)), stacked(b)) for a, b in pairs)]


ROWS: Rows = {
    aten.scaled_dot_product_attention.default: _attention,
    aten._scaled_dot_product_flash_attention_for_cpu.default: _flash,
    aten._scaled_dot_product_flash_attention_for_cpu_backward.default: _flash_gradients,
}
