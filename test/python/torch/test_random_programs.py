"""Seeded programs that mix views, layouts, updates and PyTorch's own ops, against eager.

For more of them: OPWELD_SEEDS=0:500 pytest test_random_programs.py
"""

import copy
import functools
import os
import random

import pytest
import torch
import torch.nn.functional as F
from comparison import compiled
from torch.fx.experimental.proxy_tensor import make_fx

SEEDS = range(*map(int, os.environ.get("OPWELD_SEEDS", "0:8").split(":")))


def like(x, y):
    """y, if it broadcasts to x, and else a part of x."""
    fits = y.dim() <= x.dim() and all(
        b in (1, a) for a, b in zip(reversed(x.shape), reversed(y.shape), strict=False)
    )
    return y if fits else x.mean(0)


def convolved(x):
    if x.dim() != 4:
        return x
    weight = torch.arange(x.size(1) * 27.0, dtype=x.dtype).view(3, -1, 3, 3).sin()
    return F.conv2d(x, weight / 9, padding=1)


def updated(x, y):
    """Eager refuses a target whose elements overlap, each other or the source."""
    return x if 0 in x.stride() else x.mul_(0.5).add_(like(x, y).sin())


# Each takes two tensors and an axis of the first.
STEPS = [
    lambda x, y, k: x.sin(),
    lambda x, y, k: x + like(x, y),
    lambda x, y, k: like(x, y) * x,
    lambda x, y, k: x.softmax(k),
    lambda x, y, k: x - x.mean(k, keepdim=True),
    lambda x, y, k: x.sum(k) if x.dim() > 1 else x,
    lambda x, y, k: x.cumsum(k),
    lambda x, y, k: F.layer_norm(x, x.shape[k:], eps=0.1),
    lambda x, y, k: x.transpose(k, -1),
    lambda x, y, k: x.movedim(k, 0),
    lambda x, y, k: x.flatten(max(k - 1, 0), k),
    lambda x, y, k: x.unflatten(k, (2, -1)) if x.size(k) % 2 == 0 and x.dim() < 5 else x,
    lambda x, y, k: x.unsqueeze(k).expand(*x.shape[:k], 2, *x.shape[k:]) if x.dim() < 4 else x,
    lambda x, y, k: x.narrow(k, x.size(k) // 2, (x.size(k) + 1) // 2),
    lambda x, y, k: x[..., ::2],
    lambda x, y, k: x.select(k, -1) if x.dim() > 1 else x,
    lambda x, y, k: x.chunk(2, k)[-1],
    lambda x, y, k: x.contiguous(),
    lambda x, y, k: x.flip(k),
    lambda x, y, k: torch.cat([x, x.cos()], k),
    lambda x, y, k: F.pad(x, (1, 2)),
    lambda x, y, k: x.index_select(k, torch.arange(3) % x.size(k)),
    lambda x, y, k: x.erfc(),
    lambda x, y, k: x.unfold(k, 1, 1).squeeze(-1),
    lambda x, y, k: F.linear(x, torch.ones(3, x.size(-1), dtype=x.dtype).tril()),
    *[lambda x, y, k: convolved(x)] * 2,
    *[lambda x, y, k: updated(x, y)] * 2,
]


def program(seed, *inputs):
    choose, values = random.Random(seed), list(inputs)
    for _ in range(14):
        x, y = choose.choice(values[-3:]), choose.choice(values)
        x, y = (y, x) if choose.random() < 0.2 else (x, y)
        values.append(choose.choice(STEPS)(x, y, choose.randrange(x.dim())))
    return [values[-1], *choose.sample(values[2:], 3)]


def outcome(function, inputs, has_gradients):
    """The results and the inputs afterwards. The second input gets no gradient."""
    leaf, other = copy.deepcopy(inputs)
    x = leaf.requires_grad_(has_gradients).clone()
    results = [*function(x, other), x, other]
    if has_gradients:
        results += torch.autograd.grad(sum(y.sin().sum() for y in results), leaf)
    return results


@pytest.mark.parametrize("seed", SEEDS)
def test_a_random_program_gives_eagers_results_updates_and_gradients(seed):
    order = random.Random(seed).sample(range(4), 4) if seed % 2 else list(range(4))
    x = torch.randn(4, 6, 8, 5, dtype=torch.float64).permute(order)
    inputs = [x, torch.randn(x.shape, dtype=torch.float64)]
    function, has_gradients = functools.partial(program, seed), seed % 3 == 0
    try:
        expected = outcome(function, inputs, has_gradients)
    except RuntimeError:
        # Autograd refuses some updates, such as of a tensor that it has saved.
        expected = outcome(function, inputs, has_gradients := False)
    # Dynamo could not trace the random choices, so they are made beforehand.
    is_dynamic = seed % 8 == 7
    graph = make_fx(lambda *xs: function(*xs), tracing_mode="symbolic" if is_dynamic else "fake")
    run, _ = compiled(graph(*copy.deepcopy(inputs)), dynamic=is_dynamic)
    torch.testing.assert_close(outcome(run, inputs, has_gradients), expected)
