"""Formulas for the single ops that PyTorch makes of a transformer's layers in inference."""

from __future__ import annotations

import math
from collections.abc import Callable
from typing import Any

import torch
from torch import Tensor
from torch.nn import functional

aten = torch.ops.aten

# ATen's number for a `mask_type` that hides keys, with a row for each sequence.
_PADDING = 1


def _multi_head_attention(
    query: Tensor,
    key: Tensor,
    value: Tensor,
    width: int,
    heads: int,
    qkv_weight: Tensor,
    qkv_bias: Tensor,
    weight: Tensor,
    bias: Tensor,
    mask: Tensor | None = None,
    need_weights: bool = True,
    average_attn_weights: bool = True,
    mask_type: int | None = None,
) -> tuple[Tensor, Tensor | None]:
    """Any number but 0 in the mask hides a key, and a row that is all hidden is NaN."""
    projections = zip((query, key, value), qkv_weight.chunk(3), qkv_bias.chunk(3), strict=True)
    q, k, v = (
        torch.unflatten(functional.linear(*x), -1, (heads, -1)).transpose(1, 2) for x in projections
    )
    scores = (q * (width // heads) ** -0.5) @ k.mT
    if mask is not None:
        is_hidden = mask[:, None, None] if mask_type == _PADDING and mask.dim() == 2 else mask
        scores = scores.masked_fill(is_hidden != 0, -math.inf)
    weights = scores.softmax(-1)
    y = functional.linear((weights @ v).transpose(1, 2).flatten(2), weight, bias)
    if not need_weights:
        return y, None
    return y, weights.mean(1) if average_attn_weights else weights


def _encoder_layer(x: Tensor, width: int, heads: int, *rest: Any) -> Tensor:
    projections, (is_gelu, is_norm_first, eps) = rest[:4], rest[4:7]
    first_norm, second_norm, up, down = (rest[k : k + 2] for k in range(7, 15, 2))
    mask, mask_type = (*rest[15:], None, None)[:2]

    def attend(y: Tensor) -> Tensor:
        arguments: Any = y, y, y, width, heads, *projections, mask, False, False, mask_type
        return _multi_head_attention(*arguments)[0]

    def feed(y: Tensor) -> Tensor:
        hidden = functional.linear(y, *up)
        return functional.linear(functional.gelu(hidden) if is_gelu else hidden.relu(), *down)

    for block, (gamma, beta) in (attend, first_norm), (feed, second_norm):
        if is_norm_first:
            x = x + block(functional.layer_norm(x, [width], gamma, beta, eps))
        else:
            x = functional.layer_norm(x + block(x), [width], gamma, beta, eps)
    return x


FORMULAS: dict[Any, Callable[..., Any]] = {
    aten._native_multi_head_attention.default: _multi_head_attention,
    aten._transformer_encoder_layer_fwd.default: _encoder_layer,
}
