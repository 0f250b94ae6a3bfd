"""Normalisation over the last axes and over channels."""

import numpy as np
from harness import Results
from shaped_case import HD, NZ

from formulas.case import F16, F32, PLAIN, SHAPE_OF_TILES, Case, In, X, given, pull_back, sample

EPSILON = 0.01


def standardize(x, axes):
    return (x - x.mean(axes, keepdims=True)) / np.sqrt(x.var(axes, keepdims=True) + EPSILON)


def layer_norm(x, gamma, beta):
    statistics = [f(x, -1, keepdims=True) for f in (np.mean, np.var)]
    return [standardize(x, -1) * gamma + beta, *statistics]


def batch_norm(x, gamma, beta):
    """Channels are on axis 1."""
    last = np.moveaxis(x, 1, -1)
    return np.moveaxis(standardize(last, tuple(range(x.ndim - 1))) * gamma + beta, -1, 1)


def by_channel(x):
    return np.moveaxis(x, 1, 0).reshape(x.shape[1], -1)


def batch_statistics(x):
    return by_channel(x).mean(1), (by_channel(x).var(1) + EPSILON) ** -0.5


def batch_norm_training(x, gamma, beta, mean, variance):
    mean = 0.75 * mean + 0.25 * by_channel(x).mean(1)
    variance = 0.75 * variance + 0.25 * by_channel(x).var(
        1, ddof=min(1, by_channel(x).shape[1] - 1)
    )
    outputs = [batch_norm(x, gamma, beta), mean, variance, *batch_statistics(x)]
    return Results(outputs, {3: mean, 4: variance})


LAST_AXIS = {"begin_norm_axis": -1, "begin_params_axis": -1, "epsilon": EPSILON}
TRAINING = {"is_training": True, "epsilon": EPSILON}


def layer_norm_grad_case(x):
    _, mean, variance = layer_norm(x, 1, 0)
    return Case(
        "LayerNormGrad",
        [given(x), x.shape, given(variance), given(mean), x.shape[-1:]],
        lambda x, dy, v, m, g: pull_back(lambda *a: layer_norm(*a)[0], dy, x, g, 0 * g),
        **LAST_AXIS,
    )


def batch_norm_grad_case(x, format=PLAIN):
    vectors = [In(x.shape[1:2], format=format), *(given(v, format) for v in batch_statistics(x))]
    return Case(
        "BatchNormGrad",
        [In(x.shape, format=format), given(x, format), *vectors],
        lambda dy, x, gamma, *_: pull_back(batch_norm, dy, x, gamma, 0 * gamma),
        **TRAINING,
    )


def group_layer_norm_case(batch):
    return Case(
        "GroupLayerNorm",
        [(batch, 5), (batch, 2, 9), (5,), (2, 9), (5,), (2, 9)],
        lambda x, y, g, h, b, c: [standardize(x, 1) * g + b, standardize(y, (1, 2)) * h + c],
        normalized_shapes=[[5], [2, 9]],
        epsilon=EPSILON,
    )


def layer_norms():
    def rms_norm(x, gamma):
        r = (np.mean(x**2, -1, keepdims=True) + EPSILON) ** -0.5
        return [x * r * gamma, r]

    x = sample(2, 3, 5)
    yield Case("LayerNorm", [X, (37,), (37,)], layer_norm, **LAST_AXIS)
    tiled = [In(SHAPE_OF_TILES, format=NZ), (48,), (48,)]
    yield Case("LayerNorm", tiled, layer_norm, out=[("float32", NZ), F32], **LAST_AXIS)
    yield layer_norm_grad_case(x)
    halves = [In(X, "float16"), In((37,), "float16")]
    yield Case("RmsNorm", halves, rms_norm, out=[F16, F32], epsilon=EPSILON)
    yield Case(
        "RmsNormGrad",
        [x.shape, given(x), given(rms_norm(x, 1)[1]), (5,)],
        lambda dy, x, r, gamma: pull_back(lambda *a: rms_norm(*a)[0], dy, x, gamma),
    )
    yield group_layer_norm_case(3)


def group_norm_case(batch):
    def group_norm(x, gamma, beta):
        groups = x.reshape(batch, 2, -1)
        y = standardize(groups, 2).reshape(x.shape) * gamma[:, None] + beta[:, None]
        return [y, groups.mean(2), (groups.var(2) + EPSILON) ** -0.5]

    return Case("GroupNorm", [(batch, 6, 5), (6,), (6,)], group_norm, num_groups=2, eps=EPSILON)


def group_norms():
    def lrn(x, before, after, bias=1, alpha=1, beta=0.5):
        windows = [x[:, max(c - before, 0) : c + after + 1] for c in range(x.shape[1])]
        return x / (bias + alpha * np.stack([(w**2).sum(1) for w in windows], 1)) ** beta

    yield group_norm_case(3)
    yield Case("LRN", [(2, 9, 2, 3)], lambda x: lrn(x, 5, 5))
    for beta in 0.75, 0.6:
        attrs = {"bias": 2, "alpha": 0.3, "beta": beta}
        yield Case("LRN", [(2, 5, 3)], lambda x, a=attrs: lrn(x, 1, 2, **a), size=4, **attrs)


def channels():
    def inference(x, gamma, beta, mean, variance):
        return (x - mean) / np.sqrt(variance + EPSILON) * gamma + beta

    def from_sums(x, gamma, dy, mean, r, dgamma, dbeta):
        dgamma, dbeta = dgamma / 3, dbeta / 3
        dx = gamma * r * (dy - (dbeta + (x - mean) * r * dgamma) / x[..., 0].size)
        return Results([dx, dgamma, dbeta], {5: dgamma, 6: dbeta})

    for format, count in (PLAIN, 3), (HD, 32):
        image, vector = In((2, count, 3, 2), format=format), In((count,), format=format)
        yield Case(
            "BatchNorm", [image, *[vector] * 4], batch_norm_training, momentum=0.25, **TRAINING
        )
        yield batch_norm_grad_case(sample(*image.shape), format)
        yield Case("BiasAdd", [image, vector], lambda x, b: x + b[:, None, None])
        yield Case("BiasAddGrad", [image], lambda dy: by_channel(dy).sum(1))
    nhwc, variance = In((2, 3, 4, 5), format="NHWC"), In((5,), between=(0.5, 2))
    frozen = {"is_training": False, "epsilon": EPSILON}
    yield Case("BatchNorm", [nhwc, (5,), (5,), (5,), variance], inference, **frozen)
    yield Case(
        "BatchNormGrad",
        [nhwc, nhwc, (5,), (5,), variance],
        lambda dy, x, g, m, v: pull_back(lambda *a: inference(*a, m, v), dy, x, g, 0 * g),
        out=[("float32", "NHWC"), F32],
        **frozen,
    )
    tiled = In(SHAPE_OF_TILES, format=NZ)
    yield Case("BiasAdd", [tiled, (48,)], np.add)
    yield Case("BiasAddGrad", [tiled], lambda dy: dy.sum((0, 1)), out=[F32])
    x = sample(2, 3, 4)
    yield Case(
        "SpatialBNGradient",
        [given(x), (3,), x.shape, *map(given, batch_statistics(x))],
        lambda x, gamma, dy, *_: pull_back(batch_norm, dy, x, gamma, 0 * gamma),
    )
    operands = [x.shape, (4,), x.shape, *[(4,)] * 4]
    yield Case("SpatialBNGradient", operands, from_sums, order="NHWC", num_batches=3)
