"""JAX definitions. Each returns the new outputs, then the new values of the updated inputs."""

import functools
import operator
from collections.abc import Sequence

import jax
import jax.numpy as jnp
from jax import Array, lax

from benchmarks.kernels import catalog as c
from benchmarks.kernels.peers.common import ADAM_STEP_SIZE, split


def _moments(x: Array, axes: tuple[int, ...]) -> tuple[Array, Array]:
    """Mean and variance in one pass, as Flax's normalisation layers compute them."""
    mean = x.mean(axes, keepdims=True)
    return mean, jnp.maximum(0.0, jnp.square(x).mean(axes, keepdims=True) - jnp.square(mean))


def _layernorm(x: Array, gamma: Array, beta: Array) -> Array:
    mean, variance = _moments(x, (-1,))
    return (x - mean) * lax.rsqrt(variance + c.NORM_EPSILON) * gamma + beta


def add_layernorm(x: Array, residual: Array, gamma: Array, beta: Array) -> Sequence[Array]:
    return (_layernorm(x + residual, gamma, beta),)


def layernorm_grad(
    x: Array, dy: Array, variance: Array, mean: Array, gamma: Array
) -> Sequence[Array]:
    inv_std = lax.rsqrt(variance + c.NORM_EPSILON)
    normalised = (x - mean) * inv_std
    scaled = dy * gamma
    projection = (scaled * normalised).mean(-1, keepdims=True)
    dx = inv_std * (scaled - scaled.mean(-1, keepdims=True) - normalised * projection)
    return dx, (dy * normalised).sum((0, 1)), dy.sum((0, 1))


def masked_softmax(scores: Array, mask: Array) -> Sequence[Array]:
    return (jax.nn.softmax(scores * c.ATTENTION_SCALE + mask),)


def softmax_xent(logits: Array, labels: Array) -> Sequence[Array]:
    loss = -(labels * jax.nn.log_softmax(logits)).sum(-1)
    return loss, jax.nn.softmax(logits) - labels


def bias_gelu(x: Array, bias: Array) -> Sequence[Array]:
    return (jax.nn.gelu(x + bias, approximate=True),)


def gelu_bias_grad(dy: Array, x: Array) -> Sequence[Array]:
    _, pullback = jax.vjp(functools.partial(jax.nn.gelu, approximate=True), x)
    (dx,) = pullback(dy)
    return dx, dx.sum(0)


def _batchnorm_relu(axes: tuple[int, ...], x: Array, *parameters: Array) -> Sequence[Array]:
    scale, bias, moving_mean, moving_variance = parameters
    mean, variance = _moments(x, axes)
    inv_std = lax.rsqrt(variance + c.NORM_EPSILON)
    y = (x - mean) * (inv_std * scale.reshape(mean.shape)) + bias.reshape(mean.shape)
    count = x.size // scale.size
    unbiased = variance.ravel() * (count / (count - 1))
    return (
        jax.nn.relu(y),
        mean.ravel(),
        inv_std.ravel(),
        (1 - c.MOMENTUM) * moving_mean + c.MOMENTUM * mean.ravel(),
        (1 - c.MOMENTUM) * moving_variance + c.MOMENTUM * unbiased,
    )


def batchnorm_relu_nchw(x: Array, *parameters: Array) -> Sequence[Array]:
    return _batchnorm_relu((0, 2, 3), x, *parameters)


def batchnorm_relu_nhwc(x: Array, *parameters: Array) -> Sequence[Array]:
    return _batchnorm_relu((0, 1, 2), x, *parameters)


def batchnorm_grad(dy: Array, x: Array, *per_channel: Array) -> Sequence[Array]:
    scale, mean, inv_std = (vector.reshape(-1, 1, 1) for vector in per_channel)
    count = x.size // scale.size
    normalised = (x - mean) * inv_std
    dbias = dy.sum((0, 2, 3), keepdims=True)
    dscale = (dy * normalised).sum((0, 2, 3), keepdims=True)
    dx = (scale * inv_std) * (dy - dbias / count - normalised * (dscale / count))
    return dx, dscale.ravel(), dbias.ravel()


def addn(*terms: Array) -> Sequence[Array]:
    return (functools.reduce(operator.add, terms),)


def _adam_moments(m: Array, v: Array, grad: Array) -> tuple[Array, Array]:
    return c.BETA1 * m + (1 - c.BETA1) * grad, c.BETA2 * v + (1 - c.BETA2) * jnp.square(grad)


def adam(param: Array, m: Array, v: Array, grad: Array) -> Sequence[Array]:
    m, v = _adam_moments(m, v, grad)
    return param - ADAM_STEP_SIZE * m / (jnp.sqrt(v) + c.ADAM_EPSILON), m, v


def adamw_many(*state: Array) -> Sequence[Array]:
    params, ms, vs, grads = split(state, 4)
    for i, grad in enumerate(grads):
        ms[i], vs[i] = _adam_moments(ms[i], vs[i], grad)
        update = ms[i] / (jnp.sqrt(vs[i]) + c.ADAM_EPSILON) + c.WEIGHT_DECAY * params[i]
        params[i] -= c.LEARNING_RATE * update
    return (*params, *ms, *vs)


def global_norm(*grads: Array) -> Sequence[Array]:
    return (jnp.sqrt(sum(jnp.square(grad).sum() for grad in grads)).reshape(1),)


def rmsnorm_bf16(x: Array, gamma: Array) -> Sequence[Array]:
    wide = x.astype(jnp.float32)
    inv_rms = lax.rsqrt(jnp.square(wide).mean(-1, keepdims=True) + c.NORM_EPSILON)
    return ((wide * inv_rms * gamma).astype(x.dtype),)


def swiglu_bf16(gate: Array, up: Array) -> Sequence[Array]:
    return ((jax.nn.silu(gate.astype(jnp.float32)) * up).astype(up.dtype),)


def group_layernorm(*tensors: Array) -> Sequence[Array]:
    return [_layernorm(*group) for group in zip(*split(tensors, 3), strict=True)]


def transpose_add(a: Array, b: Array) -> Sequence[Array]:
    return (a.T + b,)


def tiny(a: Array, b: Array) -> Sequence[Array]:
    return (jax.nn.relu(a + b),)
