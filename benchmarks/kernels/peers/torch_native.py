"""PyTorch definitions that use the best native operator. They also serve as the reference.

Each function takes the workload's inputs, updates the assigned ones in place and returns
the new outputs.
"""

import functools
import math
from collections.abc import Sequence

import torch
import torch.nn.functional as F
from torch import Tensor

from benchmarks.kernels import catalog as c
from benchmarks.kernels.peers import torch_traceable
from benchmarks.kernels.peers.common import split

aten = torch.ops.aten

# A step count at which both bias corrections are 1: AdamWeightDecay has none.
_LATE_STEP = 1_000_000


def add_layernorm(x: Tensor, residual: Tensor, gamma: Tensor, beta: Tensor) -> Sequence[Tensor]:
    return (F.layer_norm(x + residual, gamma.shape, gamma, beta, c.NORM_EPSILON),)


def layernorm_grad(
    x: Tensor, dy: Tensor, variance: Tensor, mean: Tensor, gamma: Tensor
) -> Sequence[Tensor]:
    inv_std = torch.rsqrt(variance + c.NORM_EPSILON)
    # The bias argument only supplies a shape.
    gradients: Sequence[Tensor] = aten.native_layer_norm_backward.default(
        dy, x, gamma.shape, mean, inv_std, gamma, gamma, [True] * 3
    )
    return gradients


def masked_softmax(scores: Tensor, mask: Tensor) -> Sequence[Tensor]:
    logits = torch.add(mask, scores, alpha=c.ATTENTION_SCALE)
    return (torch.softmax(logits, -1, out=logits),)


def softmax_xent(logits: Tensor, labels: Tensor) -> Sequence[Tensor]:
    log_probabilities = torch.log_softmax(logits, -1)
    loss = -torch.linalg.vecdot(labels, log_probabilities)
    return loss, torch.softmax(logits, -1).sub_(labels)


def bias_gelu(x: Tensor, bias: Tensor) -> Sequence[Tensor]:
    return (aten.gelu_.default(x + bias, approximate="tanh"),)


def gelu_bias_grad(dy: Tensor, x: Tensor) -> Sequence[Tensor]:
    dx = aten.gelu_backward.default(dy, x, approximate="tanh")
    return dx, dx.sum(0)


def batchnorm_relu_nchw(x: Tensor, *parameters: Tensor) -> Sequence[Tensor]:
    scale, bias, moving_mean, moving_variance = parameters
    y, mean, inv_std = torch.native_batch_norm(
        x, scale, bias, moving_mean, moving_variance, True, c.MOMENTUM, c.NORM_EPSILON
    )
    return y.relu_(), mean, inv_std


def batchnorm_relu_nhwc(x: Tensor, *parameters: Tensor) -> Sequence[Tensor]:
    y, mean, inv_std = batchnorm_relu_nchw(x.permute(0, 3, 1, 2), *parameters)
    return y.permute(0, 2, 3, 1), mean, inv_std


def batchnorm_grad(
    dy: Tensor, x: Tensor, scale: Tensor, mean: Tensor, inv_std: Tensor
) -> Sequence[Tensor]:
    gradients: Sequence[Tensor] = aten.native_batch_norm_backward.default(
        dy, x, scale, None, None, mean, inv_std, True, c.NORM_EPSILON, [True] * 3
    )
    return gradients


def addn(first: Tensor, second: Tensor, *others: Tensor) -> Sequence[Tensor]:
    total = first + second
    for other in others:
        total += other
    return (total,)


@functools.cache
def _step_tensor(step: int, device: torch.device) -> Tensor:
    return torch.tensor(float(step), device=device)


def adam(param: Tensor, m: Tensor, v: Tensor, grad: Tensor) -> Sequence[Tensor]:
    # PyTorch adds epsilon after the bias correction and MindSpore before it.
    epsilon = c.ADAM_EPSILON / math.sqrt(1 - c.BETA2**c.ADAM_STEP)
    torch._fused_adam_(
        [param],
        [grad],
        [m],
        [v],
        [],
        [_step_tensor(c.ADAM_STEP, param.device)],
        lr=c.LEARNING_RATE,
        beta1=c.BETA1,
        beta2=c.BETA2,
        weight_decay=0.0,
        eps=epsilon,
        amsgrad=False,
        maximize=False,
    )
    return ()


def adamw_many(*state: Tensor) -> Sequence[Tensor]:
    params, ms, vs, grads = split(state, 4)
    torch._fused_adamw_(
        params,
        grads,
        ms,
        vs,
        [],
        [_step_tensor(_LATE_STEP, params[0].device)] * len(params),
        lr=c.LEARNING_RATE,
        beta1=c.BETA1,
        beta2=c.BETA2,
        weight_decay=c.WEIGHT_DECAY,
        eps=c.ADAM_EPSILON,
        amsgrad=False,
        maximize=False,
    )
    return ()


def global_norm(*grads: Tensor) -> Sequence[Tensor]:
    if grads[0].is_cuda:
        return torch_traceable.global_norm(*grads)
    # On the CPU, BLAS is faster than the foreach operator.
    vectors = [grad.view(-1) for grad in grads]
    return (torch.stack([torch.dot(v, v) for v in vectors]).sum(0, keepdim=True).sqrt(),)


def rmsnorm_bf16(x: Tensor, gamma: Tensor) -> Sequence[Tensor]:
    return (F.rms_norm(x, gamma.shape, gamma, c.NORM_EPSILON),)


def swiglu_bf16(gate: Tensor, up: Tensor) -> Sequence[Tensor]:
    return (F.silu(gate).mul_(up),)


def group_layernorm(*tensors: Tensor) -> Sequence[Tensor]:
    return [
        F.layer_norm(x, gamma.shape, gamma, beta, c.NORM_EPSILON)
        for x, gamma, beta in zip(*split(tensors, 3), strict=True)
    ]


def transpose_add(a: Tensor, b: Tensor) -> Sequence[Tensor]:
    # The first operand decides the layout of the result, which must be row-major.
    return (b + a.t(),)


def tiny(a: Tensor, b: Tensor) -> Sequence[Tensor]:
    return (torch.relu(a + b),)
