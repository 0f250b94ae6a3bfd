"""Replacements for the native definitions that `torch.compile` cannot see into or fuse well."""

from collections.abc import Sequence

import torch
from torch import Tensor

from benchmarks.kernels import catalog as c
from benchmarks.kernels.peers.common import ADAM_STEP_SIZE, split


def masked_softmax(scores: Tensor, mask: Tensor) -> Sequence[Tensor]:
    return (torch.softmax(scores * c.ATTENTION_SCALE + mask, -1),)


def adam(param: Tensor, m: Tensor, v: Tensor, grad: Tensor) -> Sequence[Tensor]:
    m.lerp_(grad, 1 - c.BETA1)
    v.mul_(c.BETA2).addcmul_(grad, grad, value=1 - c.BETA2)
    param.addcdiv_(m, v.sqrt() + c.ADAM_EPSILON, value=-ADAM_STEP_SIZE)
    return ()


def adamw_many(*state: Tensor) -> Sequence[Tensor]:
    params, ms, vs, grads = split(state, 4)
    torch._foreach_mul_(params, 1 - c.LEARNING_RATE * c.WEIGHT_DECAY)
    torch._foreach_lerp_(ms, grads, 1 - c.BETA1)
    torch._foreach_mul_(vs, c.BETA2)
    torch._foreach_addcmul_(vs, grads, grads, 1 - c.BETA2)
    denominators = torch._foreach_add(torch._foreach_sqrt(vs), c.ADAM_EPSILON)
    torch._foreach_addcdiv_(params, ms, denominators, -c.LEARNING_RATE)
    return ()


def global_norm(*grads: Tensor) -> Sequence[Tensor]:
    return (torch.linalg.vector_norm(torch.stack(torch._foreach_norm(grads)), keepdim=True),)
