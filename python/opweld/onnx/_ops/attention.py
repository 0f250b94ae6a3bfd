"""ONNX's attention and rotary embedding, and the steps that ONNX Runtime's share with them."""

from __future__ import annotations

import math
from typing import Any

from onnx import TensorProto

from opweld._errors import Error, UnsupportedError
from opweld._frontend import Size, Value, sizes
from opweld._frontend.dtypes import BOOL, FLOAT64, INT64
from opweld.onnx._node import Node, Rows
from opweld.onnx._ops.operands import shaped

# Of the axes of heads and tokens. A projection reads and stores the heads inside the tokens.
_SWAP = [0, 2, 1, 3]
_SCORES_AFTER = dict(enumerate(["scale", "softcap", "mask", "softmax"]))


def split_heads(x: Value, heads: Size | None) -> Value:
    """[batch, length, heads·width] as [batch, heads, length, width]."""
    if x.rank != 3:
        raise Error(f"{x} must have rank 3 to be split into heads")
    if heads is None or sizes.is_at_most(heads, 0):
        raise Error(f"it needs a positive number of heads to split {x} into")
    return x.reshape([*x.shape[:2], heads, x.shape[2] // heads]).transpose(_SWAP)


def join_heads(x: Value) -> Value:
    batch, heads, length, width = x.shape
    return x.transpose(_SWAP).reshape([batch, length, heads * width])


def after_past(past: Value | None, new: Value) -> Value:
    return new if past is None else new.builder.concat([past, new], 2)


def is_before(ends: Value, count: Size) -> Value:
    """The mask [batch, 1, 1, count] of the keys before each sequence's end."""
    return ends.builder.iota(count) < ends.to(INT64).reshape([-1, 1, 1, 1])


def both_masks(keep: Value, mask: Value | None) -> Value:
    """`keep` is of bools. `mask` may be additive."""
    if mask is None:
        return keep
    return keep & mask if mask.dtype == BOOL else keep.where(mask, -math.inf)


def attend(
    query: Value,
    key: Value,
    value: Value,
    mask: Value | None = None,
    offset: Value | Size = 0,
    sinks: Value | None = None,
    **attrs: Any,  # noqa: ANN401
) -> tuple[Value, Value | None]:
    """The result of ScaledDotProductAttention, and its scores if `scores_after` asks for them."""
    builder = query.builder
    operands = [query, key, value, mask or builder.constant(True), builder.cast(offset, INT64)]
    y, _, *scores = builder.outputs_of(
        "ScaledDotProductAttention", *operands, *([sinks] if sinks else []), perm=_SWAP, **attrs
    )
    return y.transpose(_SWAP), next(iter(scores), None)


def rows_at(table: Value, positions: Value) -> Value:
    """The rows of a table of embeddings or angles. Unlike Gather, it has no negative positions."""
    builder, positions = table.builder, positions.to(INT64)
    is_outside = (positions < 0) | (positions >= table.shape[0])
    builder.forbid(is_outside, f"an index is outside the {table.shape[0]} rows of its table")
    return table.take(0, positions)


def rotate(x: Value, cos: Value, sin: Value, is_interleaved: int) -> Value:
    """Of x [batch, heads, length, width], as many leading pairs as there are angles.

    `cos` and `sin` are [batch, length, pairs].
    """
    if (x.rank, cos.rank, sin.rank) != (4, 3, 3):
        raise Error(f"cannot rotate {x} by the cosines {cos} and the sines {sin}")
    builder, width, turned = x.builder, x.shape[3], 2 * cos.shape[2]
    builder.require(turned, width, f"{cos} has more cosines than {x} has pairs")
    x, sin = x.transpose(_SWAP), shaped("sin_cache", sin, *cos.shape)
    operands = x.narrow(3, 0, turned), cos.unsqueeze(2), sin.unsqueeze(2)
    y = builder.composite("RotaryPositionEmbedding", *operands, mode=int(bool(is_interleaved)))
    return builder.concat([y, x.narrow(3, turned, width - turned)], 3).transpose(_SWAP)


def _padded_mask(mask: Value, keys: Size) -> Value:
    """Keys that a mask is too short for are masked."""
    if mask.dtype.kind in "iu":
        raise UnsupportedError("its mask is of integers")
    if mask.rank == 0:
        return mask
    mask.builder.require(mask.shape[-1], keys, "the mask is longer than the keys")
    after = [0] * (mask.rank - 1) + [keys - mask.shape[-1]]
    return mask.pad([0] * mask.rank, after, False if mask.dtype == BOOL else -math.inf)


def attention(
    node: Node,
    query: Value,
    key: Value,
    value: Value,
    mask: Value | None = None,
    past_key: Value | None = None,
    past_value: Value | None = None,
    valid_keys: Value | None = None,
    *,
    is_causal: int = 0,
    q_num_heads: int | None = None,
    kv_num_heads: int | None = None,
    scale: float | None = None,
    softcap: float = 0.0,
    softmax_precision: int | None = None,
    qk_matmul_output_mode: int = 0,
    left_window_size: int = -1,
    right_window_size: int = -1,
) -> list[Value | None]:
    """The softmax is computed in at least float32, whatever `softmax_precision` says."""
    if (past_key is None) != (past_value is None) or (past_key and valid_keys):
        raise Error("past_key and past_value go together, and not with nonpad_kv_seqlen")
    if qk_matmul_output_mode not in _SCORES_AFTER:
        raise Error(f"qk_matmul_output_mode is {qk_matmul_output_mode}, expected 0 to 3")
    if min(left_window_size, right_window_size) < -1:
        raise Error("a window's size must be -1 or more")
    if {query.rank, key.rank, value.rank} not in ({3}, {4}):
        raise Error(f"{query}, {key} and {value} must all have rank 3, or all rank 4")
    has_heads = query.rank == 4
    if not has_heads:
        query = split_heads(query, q_num_heads)
        key, value = split_heads(key, kv_num_heads), split_heads(value, kv_num_heads)
    key, value = after_past(past_key, key), after_past(past_value, value)
    mask = mask and _padded_mask(mask, key.shape[2])
    offset: Value | Size = past_key.shape[2] if past_key else 0
    if valid_keys:
        mask = both_masks(is_before(valid_keys, key.shape[2]), mask)
        offset = valid_keys.reshape([-1, 1, 1, 1]) - query.shape[2]

    operands = [query, key, value]
    if FLOAT64 in (query.dtype, value.dtype) or softmax_precision == TensorProto.DOUBLE:
        operands = [x.to(FLOAT64) for x in operands]
    elif value.dtype != query.dtype:
        operands = [x.widen() for x in operands]
    y, scores = attend(
        *(operands[0], operands[1], operands[2], mask, offset),
        scale=scale,
        is_causal=bool(is_causal),
        left_window=left_window_size,
        right_window=right_window_size,
        softcap=max(softcap, 0.0),
        scores_after=_SCORES_AFTER[qk_matmul_output_mode] if node.wants(3) else None,
    )
    y = y if has_heads else join_heads(y)
    return [y.to(query.dtype), key, value, scores and scores.to(query.dtype)]


def rotary_embedding(
    node: Node,
    x: Value,
    cos: Value,
    sin: Value,
    positions: Value | None = None,
    *,
    interleaved: int = 0,
    num_heads: Size | None = None,
    rotary_embedding_dim: int = 0,
) -> Value:
    if positions:
        cos, sin = rows_at(cos, positions), rows_at(sin, positions)
    heads = x if x.rank == 4 else split_heads(x, num_heads)
    y = rotate(heads, cos, sin, interleaved)
    turned = rotary_embedding_dim or heads.shape[3]
    node.builder.require_equal(2 * cos.shape[2], turned, f"{cos} must have {turned} / 2 columns")
    return y if x.rank == 4 else join_heads(y)


ROWS: Rows = {"Attention": attention, "RotaryEmbedding": rotary_embedding}
