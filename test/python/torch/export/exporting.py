"""What the tests of `opweld.torch.export` share."""

import torch
from torch import nn
from torch.nn import functional as F
from torch.utils import _pytree as pytree

import opweld.torch


def copies(inputs):
    return [x.clone() if isinstance(x, torch.Tensor) else x for x in inputs]


def assert_runs_as(module, model, *inputs):
    """Compares the outputs, and the inputs afterwards."""
    ours, theirs = copies(inputs), copies(inputs)
    with torch.no_grad():
        expected = [torch.as_tensor(x) for x in pytree.tree_leaves(model(*theirs)) if x is not None]
    torch.testing.assert_close(list(module(*ours)), expected)
    torch.testing.assert_close(ours, theirs, equal_nan=True)


def check(model, *inputs, dynamic_shapes=None):
    module = opweld.torch.export(model, inputs, dynamic_shapes)
    assert_runs_as(module, model, *inputs)
    return module


class Block(nn.Module):
    def __init__(self, width, heads):
        super().__init__()
        self.heads = heads
        self.norms = nn.ModuleList([nn.LayerNorm(width), nn.RMSNorm(width)])
        self.mix, self.out = nn.Linear(width, 3 * width), nn.Linear(width, width)
        self.mlp = nn.Sequential(nn.Linear(width, 300), nn.GELU(), nn.Linear(300, width))

    def forward(self, x, mask, remember):
        mixed = self.mix(self.norms[0](x)).unflatten(2, (3, self.heads, -1))
        query, key, value = mixed.permute(2, 0, 3, 1, 4)
        y = F.scaled_dot_product_attention(query, *remember(key, value), attn_mask=mask)
        x = x + self.out(y.transpose(1, 2).flatten(2))
        return x + self.mlp(self.norms[1](x))


class Decoder(nn.Module):
    """Its cache is [layers, 2, batch, heads, capacity, width of a head]."""

    def __init__(self, layers=1, width=32, heads=2):
        super().__init__()
        self.tokens, self.positions = nn.Embedding(50, width), nn.Embedding(400, width)
        self.blocks = nn.ModuleList(Block(width, heads) for _ in range(layers))
        self.head = nn.Linear(width, 50, bias=False)
        self.head.weight = self.tokens.weight
        self.geometry = layers, heads, width // heads
        self.eval()

    def cache(self, batch, capacity):
        """Whatever is read of it before it is written spoils the logits."""
        layers, heads, width = self.geometry
        return torch.full((layers, 2, batch, heads, capacity, width), torch.nan)

    def run(self, tokens, positions, cache, length, write):
        x = self.tokens(tokens) + self.positions(positions)
        mask = torch.arange(length) <= positions[:, None]
        for layer, block in enumerate(self.blocks):

            def remember(*new, layer=layer):
                for k, y in enumerate(new):
                    write(cache[layer, k], y)
                return cache[layer, 0, :, :, :length], cache[layer, 1, :, :, :length]

            x = block(x, mask, remember)
        return self.head(x)

    def forward(self, tokens, cache, past):
        end = past + tokens.shape[1]

        def write(old, new):
            old[:, :, past:end] = new

        return self.run(tokens, torch.arange(past, end), cache, end, write)
