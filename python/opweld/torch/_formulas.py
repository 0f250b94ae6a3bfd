"""What to trace for the ops whose traced form in PyTorch differs from eager."""

from __future__ import annotations

import contextlib
import functools
from collections.abc import Callable
from typing import Any
from unittest import mock

import torch
from torch._C import DispatchKey
from torch._decomp import decompositions
from torch.autograd import forward_ad
from torch.fx.experimental.symbolic_shapes import statically_known_true

from opweld.torch import _interpolation

aten = torch.ops.aten


def traced_as(
    op: Any, formula: Callable[..., Any] | None
) -> contextlib.AbstractContextManager[Any]:
    """Without a formula, the op is traced whole and has eager's derivative."""
    keys = [DispatchKey.Autograd, DispatchKey.CompositeImplicitAutograd]
    kernels = {key: x for key, x in op.py_kernels.items() if key not in keys}
    if formula:
        # Only a composite may be taken apart below autograd too.
        kernels |= dict.fromkeys(keys if op._can_decompose() else keys[:1], formula)
    return mock.patch.multiple(op, py_kernels=kernels, _dispatch_cache={})


def _dropout(x: torch.Tensor, probability: float, is_training: bool) -> Any:
    """Eager draws nothing if all is dropped."""
    if is_training and probability == 1:
        return x * x.new_zeros(())
    return decompositions.dropout(x, probability, is_training)


def _interpolate(op: Any, x: torch.Tensor, sizes: Any, *rest: Any) -> Any:
    """The overload `vec` of `op`, as eager has it. Eager's own takes no symbolic sizes."""
    *align_corners, scales = rest
    output_size: Callable[..., Any] = decompositions.upsample_compute_output_size
    return op(x, output_size(x.shape, sizes, scales), *align_corners, *(scales or ()))


class _Product(torch.autograd.Function):
    """Eager's gradient is product ÷ element, unless there are zeros.

    Under tracing it always multiplies the other elements, which differs at NaN and at overflow.
    """

    @staticmethod
    def forward(context: Any, x: torch.Tensor, dim: int, is_whole: bool) -> torch.Tensor:
        with torch._C._AutoDispatchBelowAutograd():
            product = x.prod(dim, keepdim=True)
        context.save_for_backward(x, product)
        context.dim, context.is_whole = dim, is_whole
        return product

    @staticmethod
    def backward(context: Any, gradient: torch.Tensor) -> tuple[torch.Tensor, None, None]:
        (x, product), dim = context.saved_tensors, context.dim

        def before(y: torch.Tensor) -> torch.Tensor:
            earlier = y.narrow(dim, 0, y.size(dim) - 1)
            return torch.cat([torch.ones_like(product), earlier], dim).cumprod(dim)

        zeros = (x == 0).sum()
        others = before(x) * before(x.flip(dim)).flip(dim)
        gradient = gradient * torch.where(zeros == 0, product / x, others)
        return gradient.masked_fill(zeros > 1, 0) if context.is_whole else gradient, None, None


def _product(op: Any, x: torch.Tensor, *place: Any, dtype: torch.dtype | None = None) -> Any:
    y = x.to(dtype or x.dtype)
    is_empty = any(statically_known_true(size == 0) for size in x.shape)
    is_plain = not torch._C._are_functorch_transforms_active() and forward_ad._current_level < 0
    if not (is_plain and y.requires_grad and y.is_floating_point() and y.dim()) or is_empty:
        with traced_as(op, None):
            return op(x, *place, dtype=dtype)
    product: Callable[..., torch.Tensor] = _Product.apply
    if not place:
        return product(y.flatten(), 0, True).squeeze(0).clone()
    dim, keeps_dim = (*place, False)[:2]
    return (product(y, dim, False) if keeps_dim else product(y, dim, False).squeeze(dim)).clone()


FORMULAS: dict[Any, Callable[..., Any] | None] = {
    aten.dropout.default: _dropout,
    aten.hardshrink.default: None,
    aten.softshrink.default: None,
    aten.multi_margin_loss.default: None,
    aten.multilabel_margin_loss_forward.default: None,
    **{op: functools.partial(_product, op) for op in (aten.prod.default, aten.prod.dim_int)},
    **dict.fromkeys(_interpolation.ROWS),
    **{op.overloadpacket.vec: functools.partial(_interpolate, op) for op in _interpolation.ROWS},
}

_GRADIENTS_OF_SECOND_OPERAND = [
    aten.hardshrink_backward.default,
    aten.softshrink_backward.default,
    aten.multi_margin_loss_backward.default,
    aten.multilabel_margin_loss_backward.default,
]

# The shapes of the whole ops' gradients, which PyTorch cannot trace with symbolic sizes.
FAKE_GRADIENTS: dict[Any, Callable[..., Any]] = {
    **dict.fromkeys(_interpolation.GRADIENT_ROWS, lambda gradient, new, old, *_: old),
    **dict.fromkeys(_GRADIENTS_OF_SECOND_OPERAND, lambda gradient, x, *_: x.shape),
}
