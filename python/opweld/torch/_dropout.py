"""Dropout masks on the CPU, with the bits that eager draws from the same generator.

`bernoulli_` makes one number at a time. The extension runs the same Mersenne Twister in vectors.
"""

from __future__ import annotations

import functools
from collections.abc import Sequence

import torch

from opweld import _native

# Below this, copying the generator's state out and back costs more than it saves.
_FEWEST_ELEMENTS = 2048


def _draw_in_vectors(mask: torch.Tensor, keep: float, generator: torch.Generator) -> None:
    state = generator.get_state()
    _native.draw_mask(state.data_ptr(), mask.data_ptr(), mask.numel(), keep)
    generator.set_state(state)


@functools.cache
def vectors_match_pytorch() -> bool:
    """Some builds of PyTorch draw with MKL instead, and a release may change the state's form."""
    ours, theirs = (torch.Generator("cpu").manual_seed(1) for _ in range(2))
    if ours.get_state().numel() < _native.generator_state_bytes:
        return False
    mask = torch.empty(_FEWEST_ELEMENTS, dtype=torch.bool, device="cpu")
    try:
        _draw_in_vectors(mask, 0.5, ours)
    except RuntimeError:
        return False
    expected = torch.empty_like(mask).bernoulli_(0.5, generator=theirs)
    return mask.equal(expected) and ours.get_state().equal(theirs.get_state())


def draw_mask(shape: Sequence[int], strides: Sequence[int], keep: float) -> torch.Tensor:
    """The strides must be dense."""
    mask = torch.empty_strided(shape, strides, dtype=torch.bool, device="cpu")
    if mask.numel() < _FEWEST_ELEMENTS or not vectors_match_pytorch():
        return mask.bernoulli_(keep)
    _draw_in_vectors(mask, keep, torch.default_generator)
    return mask
