"""The sizes of slices, where PyTorch's own rule would tie a module to its examples or give up."""

from __future__ import annotations

import contextlib
import sys
from typing import Any
from unittest import mock

import torch
from torch._subclasses import fake_impls
from torch.fx.experimental import _config as shapes_config
from torch.fx.experimental.symbolic_shapes import has_free_unbacked_symbols, statically_known_true

_SLICE = torch.ops.aten.slice.Tensor


def _part(x: torch.Tensor, dim: int, start: Any, end: Any, step: int) -> torch.Tensor:
    """Nothing is clamped. A call refuses a slice that leaves its tensor."""
    sizes, strides = list(x.shape), list(x.stride())
    offset = x.storage_offset() + start * strides[dim]
    sizes[dim], strides[dim] = (end - start + step - 1) // step, strides[dim] * step
    return x.as_strided(sizes, strides, offset)


def _counts_from_end(bound: Any) -> bool:
    is_negated = isinstance(bound, torch.SymInt) and bound.node.expr.as_coeff_Mul()[0] < 0
    return bool(is_negated or statically_known_true(bound < 0))


def _is_inside(start: Any, end: Any, size: Any) -> bool:
    """Whether bounds of which PyTorch could tell nothing count as they are."""
    if _counts_from_end(start) or _counts_from_end(end):
        return False
    if has_free_unbacked_symbols([start, end]):
        torch._check(start >= 0)
        torch._check(end - start >= 0)
        return True
    is_symbolic = isinstance(start, torch.SymInt) or isinstance(end, torch.SymInt)
    is_oblivious = shapes_config.backed_size_oblivious and not has_free_unbacked_symbols([size])
    return is_oblivious and is_symbolic and bool(0 <= start <= end <= size)


def slicing_without_guards() -> contextlib.AbstractContextManager[Any]:
    """`x[-k:]`, as of a sliding window, holds on both sides of k. Bounds may come from `item()`."""
    rules = fake_impls.op_implementations_dict
    if (own_rule := rules.get(_SLICE)) is None:
        return contextlib.nullcontext()

    def rule(
        mode: Any, op: Any, x: Any, dim: int = 0, start: Any = None, end: Any = None, step: int = 1
    ) -> Any:
        if -x.dim() <= dim < x.dim() and step > 0:
            size, first = x.shape[dim], 0 if start is None else start
            is_tail = end is None or statically_known_true(end == sys.maxsize)
            if isinstance(first, int) and first < 0:
                if is_tail and first < -1 and not statically_known_true(size >= -first):
                    return _part(x, dim, size - torch.sym_min(size, -first), size, step)
            elif _is_inside(first, last := size if is_tail else end, size):
                return _part(x, dim, first, last, step)
        return own_rule(mode, op, x, dim, start, end, step)

    return mock.patch.dict(rules, {_SLICE: rule})
