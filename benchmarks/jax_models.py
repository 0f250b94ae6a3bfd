"""Two networks in plain JAX, and the steps that one takes with them."""

import dataclasses
import functools
from collections.abc import Callable
from typing import Any, Protocol, TypeAlias

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array, lax

Tree: TypeAlias = Any


class Model(Protocol):
    def weights(self, rng: np.random.Generator) -> Tree: ...
    def batch(self, rng: np.random.Generator) -> tuple[Array, Array]: ...
    def forward(self, weights: Tree, inputs: Array) -> Array: ...


def _dense(rng: np.random.Generator, *shape: int) -> Array:
    """The last axis is that of the results."""
    return jnp.asarray(rng.normal(0, np.prod(shape[:-1]) ** -0.5, shape), jnp.float32)


def _scale_and_shift(rng: np.random.Generator, width: int) -> tuple[Array, Array]:
    scale, shift = jnp.asarray(rng.normal(0, 0.1, (2, width)), jnp.float32)
    return 1 + scale, shift


def _normalize(x: Array, axes: tuple[int, ...], scale: Array, shift: Array) -> Array:
    centred = x - x.mean(axes, keepdims=True)
    return centred * lax.rsqrt(x.var(axes, keepdims=True) + 1e-5) * scale + shift


@dataclasses.dataclass(frozen=True)
class Transformer:
    """As GPT-2, with its embedding tied to the last product."""

    batch_size: int
    length: int
    width: int
    heads: int
    layers: int
    vocabulary: int
    is_scanned: bool = False

    def weights(self, rng: np.random.Generator) -> Tree:
        def linear(inputs: int, outputs: int) -> tuple[Array, Array]:
            return _dense(rng, inputs, outputs), _scale_and_shift(rng, outputs)[1]

        d = self.width
        blocks = [
            {
                "norms": [_scale_and_shift(rng, d), _scale_and_shift(rng, d)],
                "qkv": linear(d, 3 * d),
                "out": linear(d, d),
                "up": linear(d, 4 * d),
                "down": linear(4 * d, d),
            }
            for _ in range(self.layers)
        ]
        return {
            "tokens": _dense(rng, d, self.vocabulary).T,
            "positions": _dense(rng, self.length, d),
            "blocks": jax.tree.map(lambda *x: jnp.stack(x), *blocks) if self.is_scanned else blocks,
            "norm": _scale_and_shift(rng, d),
        }

    def batch(self, rng: np.random.Generator) -> tuple[Array, Array]:
        text = jnp.asarray(rng.integers(self.vocabulary, size=(self.batch_size, self.length + 1)))
        return text[:, :-1], text[:, 1:]

    def _block(self, x: Array, weights: Tree) -> Array:
        def linear(name: str, y: Array) -> Array:
            matrix, bias = weights[name]
            return jnp.add(y @ matrix, bias)

        qkv = linear("qkv", _normalize(x, (-1,), *weights["norms"][0]))
        q, k, v = (y.reshape(*x.shape[:2], self.heads, -1) for y in jnp.split(qkv, 3, -1))
        scores = jnp.einsum("bqhd,bkhd->bhqk", q, k) * q.shape[-1] ** -0.5
        scores = jnp.where(jnp.tri(self.length, dtype=bool), scores, -1e30)
        attended = jnp.einsum("bhqk,bkhd->bqhd", jax.nn.softmax(scores), v)
        x += linear("out", attended.reshape(x.shape))
        hidden = linear("up", _normalize(x, (-1,), *weights["norms"][1]))
        return x + linear("down", jax.nn.gelu(hidden))

    def forward(self, weights: Tree, inputs: Array) -> Array:
        x = weights["tokens"][inputs] + weights["positions"]
        if self.is_scanned:
            x, _ = lax.scan(lambda y, block: (self._block(y, block), None), x, weights["blocks"])
        else:
            x = functools.reduce(self._block, weights["blocks"], x)
        return jnp.dot(_normalize(x, (-1,), *weights["norm"]), weights["tokens"].T)


@dataclasses.dataclass(frozen=True)
class ConvNet:
    """A stem with max pooling, a residual block for each width, and average pooling."""

    batch_size: int
    side: int
    widths: tuple[int, ...]
    layout: str = "NHWC"
    is_separable: bool = False
    classes: int = 10

    def _arranged(self, batch: int, side: int, channels: int) -> tuple[int, ...]:
        return tuple({"N": batch, "C": channels}.get(axis, side) for axis in self.layout)

    def weights(self, rng: np.random.Generator) -> Tree:
        def layer(taps: int, inputs: int, outputs: int) -> Tree:
            filters = _dense(rng, taps, taps, inputs, outputs)
            filters = filters if self.layout == "NHWC" else filters.transpose(3, 2, 0, 1)
            return filters, _scale_and_shift(rng, outputs)

        def block(a: int, b: int) -> Tree:
            if self.is_separable:
                return layer(3, 1, a), layer(1, a, b), layer(1, a, b)
            return layer(3, a, b), layer(3, b, b), layer(1, a, b)

        return {
            "stem": layer(3, 3, self.widths[0]),
            "blocks": list(map(block, (self.widths[0], *self.widths), self.widths)),
            "head": _dense(rng, self.widths[-1], self.classes),
        }

    def batch(self, rng: np.random.Generator) -> tuple[Array, Array]:
        images = rng.normal(size=self._arranged(self.batch_size, self.side, 3))
        labels = rng.integers(self.classes, size=self.batch_size)
        return jnp.asarray(images, jnp.float32), jnp.asarray(labels)

    def _layer(self, x: Array, weights: Tree, stride: int = 1) -> Array:
        filters, norm = weights
        order, channel = "HWIO" if self.layout == "NHWC" else "OIHW", self.layout.index("C")
        y = lax.conv_general_dilated(
            x,
            filters,
            (stride, stride),
            "SAME",
            dimension_numbers=(self.layout, order, self.layout),
            feature_group_count=x.shape[channel] // filters.shape[order.index("I")],
        )
        others = tuple(axis for axis in range(4) if axis != channel)
        return _normalize(y, others, *(z.reshape(self._arranged(1, 1, -1)) for z in norm))

    def forward(self, weights: Tree, inputs: Array) -> Array:
        halving = self._arranged(1, 2, 1)
        x = jax.nn.relu(self._layer(inputs, weights["stem"]))
        x = lax.reduce_window(x, -np.inf, lax.max, self._arranged(1, 3, 1), halving, "SAME")
        for k, (first, second, shortcut) in enumerate(weights["blocks"]):
            stride = 2 if k else 1
            y = self._layer(jax.nn.relu(self._layer(x, first, stride)), second)
            x = jax.nn.relu(y + self._layer(x, shortcut, stride))
        x = lax.reduce_window(x, 0.0, lax.add, halving, halving, "VALID") / 4
        return jnp.dot(x.mean([self.layout.index(axis) for axis in "HW"]), weights["head"])


def steps(model: Model) -> dict[str, tuple[Callable[..., Tree], tuple[Tree, ...]]]:
    """Each function with its seeded arguments."""

    def loss(weights: Tree, inputs: Array, labels: Array) -> Array:
        likelihoods = jax.nn.log_softmax(model.forward(weights, inputs))
        return -jnp.take_along_axis(likelihoods, labels[..., None], -1).mean()

    def adam(weights: Tree, first: Tree, second: Tree, *batch: Array) -> Tree:
        value, gradient = jax.value_and_grad(loss)(weights, *batch)
        first = jax.tree.map(lambda m, g: 0.9 * m + 0.1 * g, first, gradient)
        second = jax.tree.map(lambda v, g: 0.999 * v + 0.001 * g * g, second, gradient)
        moved = jax.tree.map(lambda w, m, v: w - 1e-3 * m / (v**0.5 + 1e-8), weights, first, second)
        return value, moved, first, second

    rng = np.random.default_rng(0)
    weights, batch = model.weights(rng), model.batch(rng)
    moments = (
        jax.tree.map(functools.partial(jnp.full_like, fill_value=1e-4), weights) for _ in "mv"
    )
    return {
        "forward": (model.forward, (weights, batch[0])),
        "gradient": (jax.value_and_grad(loss), (weights, *batch)),
        "adam": (adam, (weights, *moments, *batch)),
    }
