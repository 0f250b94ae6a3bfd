"""One module fills a cache in place and decodes from it, and logits keep their bits."""

from pathlib import Path

import pytest
import torch
from exporting import Decoder
from torch.export import Dim

import opweld.torch

BATCH, COUNT, CAPACITY = Dim("batch"), Dim("count"), Dim("capacity")
SIZES = {0: BATCH, 1: COUNT}, {2: BATCH, 4: CAPACITY}


class FromShape(Decoder):
    def forward(self, tokens, cache, mask):
        return super().forward(tokens, cache, mask.shape[0] - tokens.shape[1])


class FromTensor(Decoder):
    def forward(self, tokens, cache, past):
        start = past.item()
        torch._check(start >= 0)
        torch._check(start <= cache.shape[4])
        torch._check(start + tokens.shape[1] <= cache.shape[4])
        return super().forward(tokens, cache, start)


class ByPositions(Decoder):
    def forward(self, tokens, cache, positions, length):
        def write(old, new):
            old.index_copy_(2, positions, new)

        return self.run(tokens, positions, cache, length, write)


# The decoder, its further arguments for the first new token and the length, and their sizes.
WAYS = {
    "int": (Decoder, lambda past, end: [past], [Dim.DYNAMIC]),
    "shape": (FromShape, lambda past, end: [torch.ones(end)], [{0: Dim.DYNAMIC}]),
    "tensor": (FromTensor, lambda past, end: [torch.tensor(past)], [None]),
    "positions": (
        ByPositions,
        lambda past, end: [torch.arange(past, end), end],
        [{0: COUNT}, Dim.DYNAMIC],
    ),
}


def export(model, way="int", **options):
    _, rest, sizes = WAYS[way]
    examples = torch.ones(2, 3, dtype=torch.int64), model.cache(2, 16).zero_(), *rest(4, 7)
    return opweld.torch.export(model, examples, (*SIZES, *sizes), **options)


@pytest.mark.parametrize("way", WAYS)
@torch.no_grad()
def test_one_module_fills_the_cache_to_its_end_and_never_reads_past_the_length(way):
    kind, rest, _ = WAYS[way]
    model, tokens = kind(), torch.randint(50, (1, 8))
    module, ours, theirs = export(model, way), model.cache(1, 7), model.cache(1, 7)
    for past, end in (0, 1), (1, 5), (5, 6), (6, 7):
        (logits,) = module(tokens[:, past:end], ours, *rest(past, end))
        expected = model(tokens[:, past:end], theirs, *rest(past, end))
        torch.testing.assert_close(logits, expected, rtol=1e-4, atol=1e-4)
        torch.testing.assert_close(ours, theirs, equal_nan=True)
    with pytest.raises(opweld.Error):
        module(tokens[:, 7:], ours, *rest(7, 8))
    torch.testing.assert_close(ours, theirs)
    large = tokens[:, :1], model.cache(1, 50_000), *rest(0, 1)
    assert module.workspace_bytes(*large) < 100_000


@pytest.mark.parametrize("dtype", [torch.float32, torch.bfloat16])
def test_a_sequences_logits_have_the_same_bits_however_they_are_computed(dtype):
    """The longest sequence takes two blocks of a product's sum."""
    model, tokens, length = Decoder().to(dtype), torch.randint(50, (3, 300)), 37

    def cache(batch):
        return model.cache(batch, 300).to(dtype)

    def export(sizes, inputs, **options):
        return opweld.torch.export(model, inputs, sizes, **options)

    def alone(module):
        return module(tokens[:1, :length], cache(1), 0)[0]

    flags = {"x86-64-v3": " avx2", "x86-64-v4": " avx512bw", "armv8-a": " asimd"}
    archs = [arch for arch, flag in flags.items() if flag in Path("/proc/cpuinfo").read_text()]
    general = (*SIZES, Dim.DYNAMIC), (tokens[:2, :3].clone(), cache(2).zero_(), 4)
    module = export(*general, arch=archs, threads=1)
    expected, memory = alone(module), cache(1)
    assert expected.isfinite().all()

    found = {"padded": module(tokens, cache(3), 0)[0][:1, :length]}
    for arch in archs:
        threaded = opweld.load(bytes(module), threads=3, arch=arch)
        found[f"threads on {arch}"] = threaded(tokens, cache(3), 0)[0][:1, :length]
    steps = [module(tokens[:1, k : k + 1], memory, k)[0] for k in range(length)]
    found["decoded"] = torch.cat(steps, 1)
    found["unfused"] = alone(export(None, (tokens[:1, :length], cache(1), 0), fuse=False))
    found["fixed"] = alone(export(None, (tokens[:1, :length], cache(1), 0)))
    step = tokens[:1, length - 1 : length], memory, length - 1
    found["fixed step"] = torch.cat([expected[:, :-1], *export(None, step)(*step)], 1)
    assert [way for way, logits in found.items() if not torch.equal(logits, expected)] == []
