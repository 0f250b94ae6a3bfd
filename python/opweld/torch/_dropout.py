"""Dropout masks on the CPU, with the bits that eager draws from the same generator.

`bernoulli_` makes one number at a time. The extension runs the same Mersenne Twister in vectors,
under the generator's own lock.
"""

from __future__ import annotations

import functools
from collections.abc import Sequence
from typing import Any

import torch

from opweld import _native


def _draw_in_vectors(mask: torch.Tensor, keep: float, generator: Any) -> bool:
    with torch._C._profiler._RecordFunctionFast("opweld: aten.bernoulli"):
        return _native.draw_mask(generator._cdata, mask.data_ptr(), mask.numel(), keep)


@functools.cache
def vectors_match_pytorch() -> bool:
    """Some builds of PyTorch draw with MKL instead."""
    ours, theirs = (torch.Generator("cpu").manual_seed(1) for _ in range(2))
    mask = torch.empty(2048, dtype=torch.bool, device="cpu")
    if not _draw_in_vectors(mask, 0.5, ours):
        return False
    expected = torch.empty_like(mask).bernoulli_(0.5, generator=theirs)
    return mask.equal(expected) and ours.get_state().equal(theirs.get_state())


def draw_mask(shape: Sequence[int], strides: Sequence[int], keep: float) -> torch.Tensor:
    """The strides must be dense."""
    mask = torch.empty_strided(shape, strides, dtype=torch.bool, device="cpu")
    if vectors_match_pytorch() and _draw_in_vectors(mask, keep, torch.default_generator):
        return mask
    return mask.bernoulli_(keep)
