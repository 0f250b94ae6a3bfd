"""Variants of an OpInfo sample. Each takes a sample and a seeded generator, and gives another."""

import math

import torch
from torch.testing._internal.opinfo.core import BinaryUfuncInfo, SampleInput
from torch.utils import _pytree as pytree

# None of them is exact in a 16-bit type. Some round up, and some down.
NUMBERS = [0.1, 0.3, 0.7]


def _change_tensors(sample, change):
    def changed(x):
        return change(x.detach()).requires_grad_(x.requires_grad)

    call = pytree.tree_map_only(torch.Tensor, changed, (sample.input, sample.args, sample.kwargs))
    return SampleInput(call[0], args=call[1], kwargs=call[2])


def _overwrite(sample, rng, values_for):
    """Puts the values in place of about a sixth of the first operand, and maybe of its peers."""
    operands = pytree.tree_leaves((sample.input, sample.args))
    first = next((x for x in operands if isinstance(x, torch.Tensor)), None)
    if first is None:
        return None

    def change(x):
        is_peer = x.shape == first.shape and rng.random() < 0.3
        if not x.is_floating_point() or not (is_peer or x.data_ptr() == first.data_ptr()):
            return x
        flat, values = x.flatten().clone(), values_for(x.dtype)
        for k in rng.sample(range(x.numel()), min(-(-x.numel() // 6), 8)):
            flat[k] = rng.choice(values)
        return flat.view(x.shape)

    return _change_tensors(sample, change)


def as_given(info, sample, rng):
    return sample


def non_contiguous(info, sample, rng):
    """Each operand has its axes in some order in memory, and maybe gaps between its elements."""

    def change(x):
        order, step = rng.sample(range(x.dim()), x.dim()), rng.choice([1, 1, 2])
        memory = x.new_zeros([*(x.size(k) for k in order), step])[..., 0]
        return memory.permute([order.index(k) for k in range(x.dim())]).copy_(x)

    return _change_tensors(sample, change)


def channels_last(info, sample, rng):
    """An op that has no images among its samples gets them by way of leading axes."""
    formats = {4: torch.channels_last, 5: torch.channels_last_3d}
    takes_any_rank = type(info).__name__ in ("UnaryUfuncInfo", "BinaryUfuncInfo", "ReductionOpInfo")

    def change(x):
        if takes_any_rank and 0 < x.dim() < 4:
            x = x.repeat(*[2, 3, 2][: 4 - x.dim()], *[1] * x.dim())
        return x.clone(memory_format=formats[x.dim()]) if x.dim() in formats else x

    changed = _change_tensors(sample, change)
    tensors = [x for x in pytree.tree_leaves(changed.input) if isinstance(x, torch.Tensor)]
    return changed if any(x.dim() in formats for x in tensors) else None


def not_finite(info, sample, rng):
    values = rng.choice([[math.nan], [math.inf], [-math.inf], [math.nan, math.inf, -math.inf]])
    return _overwrite(sample, rng, lambda dtype: values)


def extreme(info, sample, rng):
    def values(dtype):
        limits = torch.finfo(dtype)
        sizes = [0.0, limits.tiny / 8, limits.tiny, 100.0, limits.max**0.5 * 2, limits.max]
        # One sign, since what is left of small terms after large ones cancel depends on the order.
        return [rng.choice(sizes) * rng.choice([1, -1])]

    return _overwrite(sample, rng, values)


def beside_numbers(info, sample, rng):
    """Each float among the arguments is one that rounds, and so are some elements."""
    number = rng.choice(NUMBERS)
    first, args = sample.input, sample.args
    if isinstance(info, BinaryUfuncInfo):
        if info.supports_one_python_scalar and rng.random() < 0.3:
            first, args = number, (first,)
        elif info.supports_rhs_python_scalar:
            args = (number,)
    call = first, args, sample.kwargs
    if not any(isinstance(x, float) for x in pytree.tree_leaves(call)):
        return None
    first, args, kwargs = pytree.tree_map_only(float, lambda x: math.copysign(number, x), call)
    changed = SampleInput(first, args=args, kwargs=kwargs)
    return _overwrite(changed, rng, lambda dtype: [number, -number, 2 * number])


VARIANTS = {
    as_given: [torch.float32, torch.bfloat16, torch.int64, torch.bool],
    non_contiguous: [torch.float32],
    channels_last: [torch.float32],
    not_finite: [torch.float32],
    extreme: [torch.float32],
    beside_numbers: [torch.bfloat16, torch.float16],
}
