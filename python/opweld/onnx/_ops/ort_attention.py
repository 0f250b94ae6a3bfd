"""The attention ops that ONNX Runtime's optimizers and model builders leave in a file."""

from __future__ import annotations

import itertools
import math
from collections.abc import Sequence
from typing import Any

from opweld._errors import Error, UnsupportedError
from opweld._frontend import Size, Value, sizes
from opweld._frontend.dtypes import INT64
from opweld.onnx._node import Node, Rows
from opweld.onnx._ops.attention import (
    after_past,
    attend,
    both_masks,
    is_before,
    join_heads,
    rotary_embedding,
    rotate,
    rows_at,
    split_heads,
)
from opweld.onnx._ops.integer_products import scaled_product
from opweld.onnx._ops.products import matmul

_SCORES_AFTER = {0: None, 1: "mask", 2: "softmax"}


def _pieces(x: Value, widths: Sequence[Size]) -> list[Value]:
    """Queries, keys and values that lie side by side along the last axis."""
    x.builder.require_equal(sum(widths), x.shape[-1], f"{x} does not split into {list(widths)}")
    starts = itertools.accumulate(widths, initial=0)
    return [x.narrow(-1, start, width) for start, width in zip(starts, widths, strict=False)]


def _kept_keys(mask: Value, batch: Size, keys: Size) -> Value:
    """A mask holds flags, or where each sequence ends, perhaps followed by where it starts."""
    if mask.rank in (2, 3):
        return (mask > 0).unsqueeze(*range(1, 5 - mask.rank))
    if mask.rank != 1 or mask.shape[0] == 3 * batch + 2:
        raise UnsupportedError(f"its mask {mask} has a form that is only for GPU kernels")
    if mask.shape[0] != 2 * batch:
        return is_before(mask.reshape([batch]), keys)
    ends, starts = (is_before(half, keys) for half in _pieces(mask, [batch, batch]))
    return ends & ~starts


def _attend_with_padding(
    heads: Sequence[Value],
    padding: Value | None,
    bias: Value | None,
    past_length: Size,
    /,
    *,
    unidirectional: int = 0,
    mask_filter_value: float = -10000.0,
    scale: float = 0.0,
) -> Value:
    """Padding only lowers a score, so a row of nothing else still has weights."""
    query, key, value = heads
    (batch, _, length, _), keys = query.shape, key.shape[2]
    if padding:
        penalty = query.builder.cast(mask_filter_value, query.widen().dtype)
        penalty = _kept_keys(padding, batch, keys).where(0, penalty)
        bias = penalty + bias.widen() if bias else penalty
    offset: Value | Size = past_length
    if keys != past_length + length:
        # The last query sees all keys, however many there are.
        is_last = query.builder.iota(length).unsqueeze(1).map("eq", length - 1)
        offset = is_last.where(query.builder.cast(keys, INT64), past_length)
    y, _ = attend(
        query, key, value, bias, offset, scale=scale or None, is_causal=bool(unidirectional)
    )
    return join_heads(y)


def _attend_to_projections(
    node: Node,
    projected: Value,
    padding: Value | None,
    past: Value | None,
    bias: Value | None,
    /,
    *,
    num_heads: int,
    qkv_hidden_sizes: list[int] | None = None,
    do_rotary: int = 0,
    past_present_share_buffer: int = 0,
    **options: Any,  # noqa: ANN401
) -> list[Value | None]:
    if do_rotary or past_present_share_buffer:
        raise UnsupportedError("do_rotary and past_present_share_buffer must be 0")
    if qkv_hidden_sizes and len(qkv_hidden_sizes) != 3:
        raise Error(f"qkv_hidden_sizes is {qkv_hidden_sizes}, expected three sizes")
    widths: Sequence[Size] = qkv_hidden_sizes or [projected.shape[-1] // 3] * 3
    query, *cache = (split_heads(x, num_heads) for x in _pieces(projected, widths))
    if past:
        cache = [after_past(past.narrow(0, k, 1).squeeze(0), x) for k, x in enumerate(cache)]
    past_length = past.shape[3] if past else 0
    y = _attend_with_padding([query, *cache], padding, bias, past_length, **options)
    return [y, node.builder.concat([x.unsqueeze(0) for x in cache], 0) if node.wants(1) else None]


def attention(
    node: Node,
    x: Value,
    weights: Value,
    bias: Value | None = None,
    padding: Value | None = None,
    past: Value | None = None,
    attention_bias: Value | None = None,
    **attrs: Any,  # noqa: ANN401
) -> list[Value | None]:
    """Without `do_rotary` or a shared buffer for past and present."""
    projected = matmul(node, x, weights)
    projected = projected + bias if bias else projected
    return _attend_to_projections(node, projected, padding, past, attention_bias, **attrs)


def quantized_attention(
    node: Node,
    x: Value,
    weights: Value,
    bias: Value,
    scale_of_x: Value,
    scale_of_weights: Value,
    padding: Value | None = None,
    zero_of_x: Value | None = None,
    zero_of_weights: Value | None = None,
    past: Value | None = None,
    **attrs: Any,  # noqa: ANN401
) -> list[Value | None]:
    """As `com.microsoft.Attention`."""
    projected = scaled_product(
        node, x, weights, scale_of_x, scale_of_weights, zero_of_x, zero_of_weights, bias
    )
    return _attend_to_projections(node, projected, padding, past, None, **attrs)


def _unpacked(packed: Value) -> list[Value]:
    """[batch, length, heads, parts, width] as its parts, each [batch, length, heads·width]."""
    if packed.rank != 5 or not isinstance(parts := packed.shape[3], int):
        raise Error(f"{packed} has no packed keys and values")
    shape = [*packed.shape[:2], packed.shape[2] * packed.shape[4]]
    return [packed.narrow(3, k, 1).reshape(shape) for k in range(parts)]


def multi_head_attention(
    node: Node,
    query: Value,
    key: Value | None = None,
    value: Value | None = None,
    bias: Value | None = None,
    padding: Value | None = None,
    attention_bias: Value | None = None,
    past_key: Value | None = None,
    past_value: Value | None = None,
    *,
    num_heads: int,
    **options: Any,  # noqa: ANN401
) -> list[Value | None]:
    """Without a shared buffer for past and present, `cache_indirection` or the output `qk`."""
    parts = [query, key, value] if key and value else [query, *_unpacked(key)] if key else []
    parts = parts or _unpacked(query)
    if len(parts) != 3 or (past_key is None) != (past_value is None):
        raise Error("it needs queries, keys and values, and both or neither of their pasts")
    if bias:
        width = parts[0].shape[-1]
        biases = _pieces(bias, [width, width, bias.shape[-1] - 2 * width])
        # Keys and values that come in heads are from a cache, and have their bias already.
        parts = [x + b if x.rank == 3 else x for x, b in zip(parts, biases, strict=True)]
    query, key, value = (x if x.rank == 4 else split_heads(x, num_heads) for x in parts)
    key, value = after_past(past_key, key), after_past(past_value, value)
    past_length = past_key.shape[2] if past_key else 0
    y = _attend_with_padding([query, key, value], padding, attention_bias, past_length, **options)
    return [y, key, value]


def _cache_with(past: Value | None, new: Value, starts: Value, capacity: Size) -> Value:
    """Each sequence's past up to its start, then its new tokens, then zeros."""
    places = new.builder.iota(capacity).reshape([1, 1, capacity, 1]) - starts
    placed = new.gather(2, places)
    if past is None:
        return placed
    return (places < 0).where(past.pad([0] * 4, [0, 0, capacity - past.shape[2], 0]), placed)


def group_query_attention(
    node: Node,
    query: Value,
    key: Value | None = None,
    value: Value | None = None,
    past_key: Value | None = None,
    past_value: Value | None = None,
    last_keys: Value | None = None,
    total_length: Value | None = None,
    cos: Value | None = None,
    sin: Value | None = None,
    positions: Value | None = None,
    bias: Value | None = None,
    sinks: Value | None = None,
    *,
    num_heads: int,
    kv_num_heads: int,
    scale: float = 0.0,
    softcap: float = 0.0,
    causal: int = 1,
    local_window_size: int = -1,
    do_rotary: int = 0,
    rotary_interleaved: int = 0,
    smooth_softmax: int = -1,
    qk_output: int = 0,
) -> list[Value | None]:
    """`total_sequence_length` must follow from shapes. The cache is neither quantized nor windowed.

    Each sequence has a length of its own, and its cache is padded on the right.
    """
    builder = node.builder
    if min(num_heads, kv_num_heads) < 1 or qk_output not in _SCORES_AFTER or local_window_size == 0:
        raise Error("a number of heads, qk_output or local_window_size is out of range")
    if (key is None) != (value is None) or (past_key is None) != (past_value is None):
        raise Error("keys and values go together, as do their pasts")
    if last_keys is None or total_length is None:
        raise Error("it lacks seqlens_k or total_sequence_length")
    counts = num_heads, kv_num_heads, kv_num_heads
    width = query.shape[-1] // sum(counts)
    parts = [query, key, value] if key and value else _pieces(query, [n * width for n in counts])
    query, key, value = map(split_heads, parts, counts)
    (batch, _, length, _), stored = query.shape, past_key.shape[2] if past_key else 0
    builder.require_equal(key.shape[2], length, "it needs as many new keys as queries")

    (total,) = total_length.reshape([1]).sizes("total_sequence_length")
    capacity = sizes.maximum(total, stored)
    ends = last_keys.to(INT64).reshape([batch, 1, 1, 1]) + 1
    starts = (ends - length).map("max", 0)
    is_outside = (ends < 1) | (ends > capacity) | (starts > stored)
    builder.forbid(is_outside, "seqlens_k does not fit the cache")
    if do_rotary:
        if cos is None or sin is None:
            raise Error("do_rotary needs cos_cache and sin_cache")
        steps = builder.iota(length)
        if positions:
            # Of a first prompt, only the first position is read.
            is_prompt = builder.cast(length, INT64).map("eq", total)
            positions = is_prompt.where(positions.slice([0, 0], [1, 1]) + steps, positions)
        positions = positions or starts.reshape([batch, 1]) + steps
        cos, sin = rows_at(cos, positions), rows_at(sin, positions)
        query, key = (rotate(x, cos, sin, rotary_interleaved) for x in (query, key))
    key = _cache_with(past_key, key, starts, capacity)
    value = _cache_with(past_value, value, starts, capacity)

    if bias:
        bias = bias.pad([0] * bias.rank, [0] * (bias.rank - 1) + [capacity - bias.shape[-1]])
    if sinks is None and smooth_softmax == 1:
        sinks = builder.constant(0, query.dtype)
    y, scores = attend(
        *(query, key, value, both_masks(is_before(ends, capacity), bias), starts),
        sinks and sinks.reshape([-1, 1, 1]),
        scale=scale or None,
        softcap=max(softcap, 0.0),
        is_causal=bool(causal),
        left_window=max(local_window_size - 1, -1),
        scores_after=_SCORES_AFTER[qk_output],
    )
    scores = scores and scores.map("eq", -math.inf).where(0, scores).narrow(3, 0, total)
    return [join_heads(y), key, value, scores]


def rotary_embedding_from(
    node: Node,
    x: Value,
    positions: Value,
    cos: Value,
    sin: Value,
    *,
    interleaved: int = 0,
    num_heads: int = 0,
    rotary_embedding_dim: int = 0,
    is_packed_batching: int = 0,
    scale: float = 1.0,
) -> Value:
    """With a `scale` of 1, and no packed batches."""
    if is_packed_batching or scale != 1:
        raise UnsupportedError("is_packed_batching must be 0, and scale must be 1")
    if x.rank not in (3, 4) or cos.rank != 2:
        raise Error(f"cannot rotate {x} by the cosines {cos}")
    if positions.rank < 2:
        # It is the position of the first token.
        positions = positions.reshape([1, 1]) + node.builder.iota(x.shape[-2])
    if rotary_embedding_dim:
        cos, sin = (table.narrow(1, 0, rotary_embedding_dim // 2) for table in (cos, sin))
    return rotary_embedding(
        *(node, x, cos, sin, positions),
        interleaved=interleaved,
        num_heads=num_heads or x.shape[-1] // (2 * cos.shape[1]),
        rotary_embedding_dim=rotary_embedding_dim,
    )


ROWS: Rows = {
    "com.microsoft.Attention": attention,
    "com.microsoft.GroupQueryAttention": group_query_attention,
    "com.microsoft.MultiHeadAttention": multi_head_attention,
    "com.microsoft.QAttention": quantized_attention,
    "com.microsoft.RotaryEmbedding": rotary_embedding_from,
}
