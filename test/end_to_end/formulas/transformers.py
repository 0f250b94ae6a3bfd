"""Attention, rotary embeddings and quantization."""

import numpy as np
from scipy import special

from formulas.case import PLAIN, POSITIVE, Case, In, X


def _attention(q, k, v, mask=True, offset=0, sinks=-np.inf, *, scale=None, **attrs):
    k, v = (np.repeat(x, q.shape[-3] // x.shape[-3], -3) for x in (k, v))
    scores = q @ k.swapaxes(-1, -2) * (scale or q.shape[-1] ** -0.5)
    if cap := attrs.get("softcap"):
        scores = cap * np.tanh(scores / cap)
    ahead = np.arange(k.shape[-2]) - (np.arange(q.shape[-2])[:, None] + offset)
    right = 0 if attrs.get("is_causal") else attrs.get("right_window", np.inf)
    is_seen = (ahead <= right) & (-ahead <= attrs.get("left_window", np.inf))
    scores = scores + (np.log(mask) if np.asarray(mask).dtype == bool else mask)
    scores = np.where(is_seen, scores, -np.inf)
    log_total = np.logaddexp(special.logsumexp(scores, -1, keepdims=True), sinks)
    log_total = np.where(np.isinf(log_total), 0, log_total)
    weights = np.exp(scores - log_total)
    return [
        (weights @ v).transpose(attrs.get("perm", range(q.ndim))),
        log_total,
        *[weights] * ("scores_after" in attrs),
    ]


def attention():
    heads = [(2, 4, 5, 8), (2, 2, 7, 8), (2, 2, 7, 3)]
    rows = In((5, 1), "bool", values=[True, False, True])
    offsets = In((2, 1, 1, 1), "int64", values=[2, -1])
    for inputs, attrs in [
        ([(3, 5, 8)] * 3, {"is_causal": True}),
        ([*heads, rows], {"scale": 0.5, "scores_after": "softmax"}),
        ([*heads, (4, 1, 7), offsets], {"softcap": 1.5, "left_window": 1, "right_window": 2}),
        ([*heads, rows, offsets, (4, 1, 1)], {"is_causal": True, "perm": [2, 0, 1, 3]}),
    ]:
        yield Case(
            "ScaledDotProductAttention",
            inputs,
            lambda *a, attrs=attrs: _attention(*a, **attrs),
            **attrs,
        )


def _by_halves(x, cos, sin):
    first, second = np.split(x, 2, -1)
    return x * cos + np.concatenate([-second, first], -1) * sin


def _by_neighbours(x, cos, sin):
    return (x.view(complex) * (cos + 1j * sin)).view(float)


def rotations():
    yield Case("RotaryPositionEmbedding", [(2, 3, 8), (3, 8), (3, 8)], _by_halves)
    yield Case("RotaryPositionEmbedding", [(2, 3, 8), (3, 4), (3, 4)], _by_neighbours, mode=1)


def quantization():
    zero = In((37,), "int8", values=[-3, 0, 100])
    yield Case(
        "QuantizeLinear",
        [In(X, values=np.arange(-55, 56) * 2.25), In((1,), values=0.5), zero],
        lambda x, scale, zero: np.clip(np.rint(x / scale) + zero, -128, 127),
        out=[("int8", PLAIN)],
    )
    yield Case(
        "DequantizeLinear",
        [In(X, "int8", values=[-128, 5, 127, 0]), POSITIVE, zero],
        lambda codes, scale, zero: (codes.astype(int) - zero) * scale,
        out=[("float32", PLAIN)],
    )
