"""Products with reductions and further products after them."""

import math
from collections.abc import Iterator
from dataclasses import replace

import torch
import torch.nn.functional as F

from benchmarks.products.case import Case, Input, Sizes, Varying, Ways, integers, weights
from opweld import Graph, Tensor


def _mask(form: str, heads: int, length: int) -> list[Input]:
    def lower(shape: tuple[int, ...]) -> torch.Tensor:
        return torch.ones(shape, dtype=torch.bool).tril()

    square = (length, length)
    return {
        "bool": [Input(square, "bool", lower)],
        "additive": [Input(square, draw=lambda shape: lower(shape).float().log())],
        "positions": [Input((length,), "int32", lambda shape: torch.arange(shape[0]))],
        "bias": [Input((heads, *square))],
    }.get(form, [])


def _masked(g: Graph, form: str, scores: Tensor, *mask: Tensor) -> Tensor:
    if form in ("additive", "bias"):
        return scores + mask[0]
    if form == "bool":
        is_seen = mask[0]
    elif form in ("positions", "range"):
        positions = mask[0] if mask else g.Range(0, scores.shape[-1], 1)
        is_seen = positions[:, None] >= positions
    else:
        return scores
    selected: Tensor = g.Select(is_seen, scores, -math.inf)
    return selected


def attention(
    kind: str, heads: int, queries: int, keys: int, width: int, form: str = "", share: int = 1
) -> Case:
    """`form` names the mask, and `share` heads have one head of keys and values."""
    # Range takes only a fixed length.
    length = keys if form == "range" else Varying(keys, "length")
    queries = length if queries == keys else queries

    def build(g: Graph, q: Tensor, k: Tensor, v: Tensor, *mask: Tensor) -> Tensor:
        shape = q.shape
        if share > 1:
            q, k, v = q.reshape(1, heads // share, share, *shape[2:]), k[:, :, None], v[:, :, None]
        scores = q @ k.transpose(*range(k.ndim - 2), k.ndim - 1, k.ndim - 2) * width**-0.5
        y: Tensor = g.Softmax(_masked(g, form, scores, *mask), axis=-1) @ v
        return y.reshape(shape) if share > 1 else y

    def ways(q: torch.Tensor, k: torch.Tensor, v: torch.Tensor, *mask: torch.Tensor) -> Ways:
        # PyTorch is told that a mask is causal only where the graph says so too, and not its data.
        is_causal = form in ("positions", "range")
        given = None if is_causal or not mask else mask[0].expand(1, heads, -1, -1)

        def plain() -> torch.Tensor:
            rows = q.view(1, heads // share, -1, width) * width**-0.5
            return torch.matmul((rows @ k.mT).softmax(-1), v).view(q.shape)

        found = {
            "flash": lambda: F.scaled_dot_product_attention(
                q, k, v, given, is_causal=is_causal, enable_gqa=share > 1
            )
        }
        return found if form or queries > 1024 else found | {"plain": plain}

    shapes = [(1, heads, queries, width), *[(1, heads // share, length, width)] * 2]
    inputs = [*map(Input, shapes), *_mask(form, heads, length)]
    return Case(kind, form, inputs, build, ways, products=2)


def mlp(m: int, width: int, hidden: int) -> Case:
    def ways(x: torch.Tensor, up: torch.Tensor, down: torch.Tensor) -> Ways:
        return {"addmm": lambda: x.addmm(F.gelu(x @ up.T, approximate="tanh"), down.T)}

    inputs = [Input((Varying(m, "rows"), width)), weights(hidden, width), weights(width, hidden)]
    return Case("mlp", "", inputs, lambda g, x, up, down: x + g.GeLU(x @ up.T) @ down.T, ways, 2)


def gated_mlp(m: int, width: int, hidden: int) -> Case:
    def build(g: Graph, x: Tensor, gate: Tensor, up: Tensor, down: Tensor) -> Tensor:
        opened: Tensor = g.SiLU(x @ gate.T)
        return opened * (x @ up.T) @ down.T

    def ways(x: torch.Tensor, gate: torch.Tensor, up: torch.Tensor, down: torch.Tensor) -> Ways:
        return {"matmul": lambda: F.silu(x @ gate.T, inplace=True).mul_(x @ up.T) @ down.T}

    inputs = [Input((Varying(m, "rows"), width)), *[weights(hidden, width)] * 2]
    return Case("gated-mlp", "", [*inputs, weights(width, hidden)], build, ways, products=3)


def linear_then_norm(m: int, k: int, n: int) -> Case:
    def build(g: Graph, x: Tensor, w: Tensor, residual: Tensor, *affine: Tensor) -> Tensor:
        axes = {"begin_norm_axis": 1, "begin_params_axis": 1}
        y: Tensor = g.LayerNorm(x @ w.T + residual, *affine, epsilon=1e-5, **axes)[0]
        return y

    def ways(
        x: torch.Tensor,
        w: torch.Tensor,
        residual: torch.Tensor,
        gamma: torch.Tensor,
        beta: torch.Tensor,
    ) -> Ways:
        return {"addmm": lambda: F.layer_norm(residual.addmm(x, w.T), (n,), gamma, beta)}

    rows = Varying(m, "rows")
    inputs = [Input((rows, k)), weights(n, k), Input((rows, n)), Input((n,)), Input((n,))]
    return Case("norm", "after", inputs, build, ways)


def norm_then_linear(m: int, k: int, n: int) -> Case:
    def ways(x: torch.Tensor, w: torch.Tensor, gamma: torch.Tensor) -> Ways:
        return {"linear": lambda: F.linear(F.rms_norm(x, (k,), gamma, 1e-6), w)}

    inputs = [Input((Varying(m, "rows"), k)), weights(n, k), Input((k,))]
    return Case("norm", "before", inputs, lambda g, x, w, gamma: g.RmsNorm(x, gamma)[0] @ w.T, ways)


def cross_entropy(m: int, k: int, classes: int) -> Case:
    def build(g: Graph, x: Tensor, w: Tensor, labels: Tensor) -> Tensor:
        is_label = labels[:, None] == g.Range(0, classes, 1)
        picked: Tensor = g.Select(is_label, g.LogSoftmax(x @ w.T, axis=-1), 0.0)
        return -picked.sum(1)

    def ways(x: torch.Tensor, w: torch.Tensor, labels: torch.Tensor) -> Ways:
        return {"linear": lambda: F.cross_entropy(F.linear(x, w), labels, reduction="none")}

    rows = Varying(m, "rows")
    inputs = [Input((rows, k)), weights(classes, k), integers((rows,), "int64", 0, classes)]
    return Case("cross-entropy", "", inputs, build, ways)


def cases(near: Sizes) -> Iterator[Case]:
    for heads, length, width in [(12, near(197), 64), (12, near(512), 32), (4, near(4096), 128)]:
        yield attention("attention", heads, length, length, width)
    length = near(512)
    for form in ("bool", "additive", "positions", "bias"):
        yield attention("masked", 12, length, length, 64, form)
    unmasked = attention("causal", 4, 4096, 4096, 128)
    for form in ("bool", "additive", "positions", "range"):
        yield replace(attention("causal", 4, 4096, 4096, 128, form), unmasked=unmasked)
    for form in ("", "positions"):
        yield attention("grouped-heads", 16, length, length, 64, form, share=4)
    for share in (1, 4):
        yield attention("one-query", 32, 1, near(2048), 128, share=share)
    yield mlp(near(512), near(768, 8), near(3072, 8))
    yield mlp(near(12544), near(96, 8), near(384, 8))
    for m in (1, near(256)):
        yield gated_mlp(m, near(896, 8), near(4864, 8))
    yield linear_then_norm(near(1024), near(768, 8), near(768, 8))
    yield linear_then_norm(near(12544), near(96, 8), near(96, 8))
    yield norm_then_linear(near(512), near(896, 8), near(1152, 8))
    yield cross_entropy(near(256), near(384, 8), near(32000))
