"""A case for each arithmetic composite, with its formula in NumPy.

Formulas take logical float64 arrays. Gradients are central differences of the forward formula, so
they share no algebra with the expanders.
"""

import zlib
from dataclasses import dataclass, replace

import numpy as np
from graph import Graph
from harness import Results, random_array
from scipy import special
from shaped_case import HD, NZ, stored

PLAIN = "DefaultFormat"


@dataclass
class In:
    """An input: standard normal, uniform within `between`, or `values` in turn."""

    shape: tuple
    dtype: str = "float32"
    format: str = PLAIN
    between: tuple = None
    values: object = None

    def draw(self, random):
        if self.values is not None:
            return np.resize(self.values, self.shape).astype(self.dtype)
        if self.between:
            return random.uniform(*self.between, self.shape).astype(self.dtype)
        if self.dtype.startswith("complex"):
            return (random.standard_normal((*self.shape, 2)) @ [1, 1j]).astype(self.dtype)
        return random_array(random, self.shape, self.dtype)


def store(array, format):
    """A vector in NC1HWC0 is one value for each channel."""
    if format == HD and array.ndim == 1:
        array = array.reshape(1, -1, 1, 1)
    return stored(np.atleast_1d(array), format).array


class Case:
    """`formula` gives one array, a list, or `Results`. Outputs are like input 0, or as in `out`."""

    def __init__(self, op, inputs, formula, /, out=(), **attrs):
        self.op, self.formula, self.attrs = op, formula, attrs
        self.inputs = [x if isinstance(x, In) else In(x) for x in inputs]
        first = self.inputs[0]
        self.out = [*out] or [(first.dtype, first.format)]

    def prepare(self):
        """The single op's graph, its inputs, and the `Results` to expect."""
        random = np.random.default_rng(zlib.crc32(self.op.encode()))
        logical = [x.draw(random) for x in self.inputs]
        wide = [x if x.dtype.kind in "iubc" else x.astype(np.float64) for x in logical]
        with np.errstate(all="ignore"):
            wanted = self.formula(*wide)
        if not isinstance(wanted, Results):
            wanted = Results(wanted if isinstance(wanted, list) else [wanted], {})
        kinds = self.out + self.out[-1:] * (len(wanted.outputs) - len(self.out))
        arrays = [store(array, x.format) for array, x in zip(logical, self.inputs, strict=True)]
        outputs = [store(y, kind[1]) for y, kind in zip(wanted.outputs, kinds, strict=True)]
        updated = {k: store(y, self.inputs[k].format) for k, y in wanted.updated.items()}
        g = Graph()
        pairs = zip(arrays, self.inputs, strict=True)
        operands = [g.input(array.shape, x.dtype, x.format) for array, x in pairs]
        results = [(y.shape, *kind) for y, kind in zip(outputs, kinds, strict=True)]
        g.output(*g.call(self.op, operands, results, **self.attrs))
        return g, arrays, Results(outputs, updated)


def slope(f, x):
    return (f(x + 1e-6) - f(x - 1e-6)) / 2e-6


def pull_back(f, dy, *arguments):
    """The gradient of Σ dy·f for each argument."""

    def gradient(k):
        def moved(step):
            return np.sum(dy * f(*arguments[:k], arguments[k] + step, *arguments[k + 1 :]))

        size = arguments[k].size
        units = (np.eye(1, size, n).reshape(arguments[k].shape) for n in range(size))
        rates = [slope(lambda t, unit=unit: moved(t * unit), 0) for unit in units]
        return np.reshape(rates, arguments[k].shape)

    return [gradient(k) for k in range(len(arguments))]


X, ONE = (3, 37), (1,)
F32, F16, I32 = ("float32", PLAIN), ("float16", PLAIN), ("int32", PLAIN)
WIDE = In(X, between=(-9, 9))
UNIT = In(X, between=(0, 1))
POSITIVE = In(X, between=(0.1, 3))
RATE = In(ONE, between=(0.1, 0.9))
SHAPE_OF_TILES = (2, 32, 48)


def softplus(x):
    return np.logaddexp(0, x)


ACTIVATIONS = {
    "GeLU": lambda x: x / 2 * (1 + np.tanh(np.sqrt(2 / np.pi) * (x + 0.044715 * x**3))),
    "FastGeLU": lambda x: x * special.expit(1.702 * x),
    "SiLU": lambda x: x * special.expit(x),
    "Softplus": softplus,
    "HSigmoid": lambda x: np.interp(x, [-3, 3], [0, 1]),
    "HSwish": lambda x: x * np.interp(x, [-3, 3], [0, 1]),
}


def pointwise():
    for name, f in ACTIVATIONS.items():
        yield Case(name, [WIDE], f)
        yield Case(name + "Grad", [X, WIDE], lambda dy, x, f=f: dy * slope(f, x))
    corners = In((4,), values=[-3, 3])
    yield Case("HSigmoidGrad", [(4,), corners], lambda dy, x: 0 * dy)
    yield Case("HSwishGrad", [(4,), corners], lambda dy, x: dy * (x > 0))
    yield Case("Sigmoid", [In(X, values=[-200, -20, 0, 1, 200])], special.expit)
    yield Case("Softsign", [X], lambda x: x / (1 + abs(x)))
    yield Case("ReLU", [In(X, "int32")], lambda x: x * (x > 0))
    infinite = In(X, values=[np.inf, 1, 2])
    yield Case("ReluGrad", [infinite, X], lambda dy, y: np.where(y > 0, dy, 0))
    for name, forward, inverse, y in [
        ("SigmoidGrad", special.expit, special.logit, UNIT),
        ("TanhGrad", np.tanh, np.arctanh, UNIT),
        ("SqrtGrad", np.sqrt, np.square, POSITIVE),
        ("RsqrtGrad", lambda x: x**-0.5, lambda y: y**-2, POSITIVE),
    ]:
        yield Case(name, [y, X], lambda y, dy, f=forward, g=inverse: dy * slope(f, g(y)))
    yield Case("AddN", [In(X, "float16")] * 3, lambda *terms: sum(terms))
    yield Case("Square", [In((2, 16, 32), "float16", NZ)], np.square)
    yield Case("FusedMulAdd", [(3, 1), ONE, X], lambda x, y, z: x * y + z)
    yield Case("SquaredDifference", [(3, 1), (37,)], lambda x, y: (x - y) ** 2)
    yield Case(
        "ClipByNormNoDivSum",
        [POSITIVE, In(ONE, values=1.5), ONE, RATE],
        lambda x, threshold, _, floor: np.maximum(x ** np.where(x > threshold, 0.5, 1), floor),
    )
    for name, f in [("MaximumGrad", np.maximum), ("MinimumGrad", np.minimum)]:
        yield Case(
            name, [(3, 1, 4), (5, 1), (3, 5, 4)], lambda x, y, dz, f=f: pull_back(f, dz, x, y)
        )
        yield Case(name, [In(X, values=1)] * 2 + [X], lambda x, y, dz: [dz, 0 * dz])
    yield Case(
        "GkDropout",
        [In(X, "float16"), In(X, values=[0.75, 0.7501, 0.1, 0.9])],
        lambda x, u: [x * (u <= 0.75) / 0.75, 1.0 * (u <= 0.75)],
        keep_prob=0.75,
    )
    yield Case(
        "DropoutGrad", [X, In(X, values=[0, 1, 1])], lambda dy, k: dy * k / 0.8, keep_prob=0.8
    )
    for dtype in "float32", "float64":
        yield Case("Erfc", [replace(WIDE, dtype=dtype)], special.erfc)
        yield Case("BesselI0e", [replace(WIDE, dtype=dtype)], special.i0e)


def copies():
    large = In((3, 1, 5), "int64")
    yield Case("Identity", [large], lambda x: x)
    yield Case("OnesLike", [large], np.ones_like)
    yield Case("ZerosLike", [In(X, values=np.nan)], np.zeros_like)
    yield Case("ExpandDims", [large], lambda x: x[:, None, :, :, None], axis=[1, -1])
    yield Case("Squeeze", [large], lambda x: x[:, 0])
    yield Case("Squeeze", [(1, 3, 1)], lambda x: x[..., 0], axis=-1)


def logistic_loss(x, t, w=1, p=1):
    return -w * (p * t * special.log_expit(x) + (1 - t) * special.log_expit(-x))


def losses():
    yield Case("SigmoidCrossEntropyWithLogits", [WIDE, UNIT], logistic_loss)
    yield Case(
        "SigmoidCrossEntropyWithLogitsGrad",
        [WIDE, UNIT, X],
        lambda x, t, dy: dy * slope(lambda z: logistic_loss(z, t), x),
    )
    weights = [POSITIVE, replace(POSITIVE, shape=(37,))]
    yield Case("BCEWithLogitsLoss", [WIDE, UNIT], lambda *a: logistic_loss(*a).mean())
    yield Case("BCEWithLogitsLoss", [WIDE, UNIT, *weights], logistic_loss, reduction="none")
    yield Case(
        "BCEWithLogitsLoss",
        [WIDE, UNIT, weights[1]],
        lambda *a: logistic_loss(*a).sum(),
        reduction="sum",
    )
    yield Case(
        "SoftmaxCrossEntropyWithLogits",
        [X, UNIT],
        lambda x, t: [-(t * special.log_softmax(x, 1)).sum(1), special.softmax(x, 1) - t],
    )


def softmaxes():
    def through_softmax(dy, y, axis):
        """For any y that sums to 1, softmax(ln y) is y."""
        return pull_back(lambda x: special.softmax(x, axis), dy, np.log(y))[0]

    y = In((3, 4), values=[0.1, 0.2, 0.3, 0.4])
    yield Case("Softmax", [(3, 4, 5)], lambda x: special.softmax(x, (0, 2)), axis=[0, -1])
    yield Case("LogSoftmax", [X], lambda x: special.log_softmax(x, 0), axis=0)
    yield Case(
        "LogSoftmaxGrad",
        [replace(y, values=np.log(y.values)), (3, 4)],
        lambda y, dy: pull_back(lambda x: special.log_softmax(x, 1), dy, y),
        axis=1,
    )
    yield Case("SoftmaxBackward", [(3, 4), y], lambda dy, y: through_softmax(dy, y, 1))
    yield Case(
        "SoftmaxGradExt", [(3, 4), y, ONE], lambda dy, y, s: s * through_softmax(dy, y, 1), axis=1
    )
    tiled = In(SHAPE_OF_TILES, format=NZ)
    for axis in 0, 1, 2:
        yield Case("Softmax", [tiled], lambda x, k=axis: special.softmax(x, k), axis=axis)
    yield Case(
        "SoftmaxGradExt",
        [tiled, tiled, ONE],
        lambda dy, y, s: s * (y * dy - y * np.einsum("bij,bij->bi", dy, y)[..., None]),
        axis=-1,
    )


def statistics():
    yield Case("ReduceMean", [(3, 4, 5)], lambda x: x.mean((0, 2)), axis=[0, 2], keep_dims=False)
    yield Case("ReduceMean", [In((5000,), "float16", values=60)], np.mean, axis=[], keep_dims=True)
    yield Case("SquareSumV1", [X], lambda x: np.linalg.norm(x, axis=1) ** 2, axis=1)
    for axis in 0, 1, 2:
        yield Case(
            "SquareSumV1",
            [In(SHAPE_OF_TILES, format=NZ)],
            lambda x, k=axis: np.linalg.norm(x, axis=k, keepdims=True) ** 2,
            out=[F32],
            axis=axis,
        )
    yield Case("SquareSumAll", [X, X], lambda x, y: [np.vdot(x, x), np.vdot(y, y)])
    yield Case("L2Loss", [X], lambda x: np.vdot(x, x) / 2)
    yield Case("EqualCount", [In(X, "int32", between=(0, 3))] * 2, lambda x, y: np.sum(x == y))
    for odd, status in (1, 0), (np.nan, 1), (-np.inf, 1):
        x = In((70,), "float16", values=[0] * 69 + [odd])
        yield Case("FloatStatus", [x], lambda x, status=status: np.array(status), out=[F32])
    yield Case(
        "ClipByNorm",
        [In(X, "float16"), In(ONE, "float16", values=1.5)],
        lambda x, c: x * np.minimum(1, c / np.linalg.norm(x, axis=0)),
        out=[F32],
        axis=0,
    )
    ties = In(X, values=[*np.resize([1, 5, -2, 5, -2], 100), np.nan, 7, np.nan])
    yield Case("Argmax", [ties], lambda x: x.argmax(-1), out=[I32])
    yield Case("Argmin", [ties], lambda x: x.argmin(0), out=[I32], axis=0)
    yield Case("ArgMaxWithValue", [ties], lambda x: [x.argmax(0), x.max(0)], out=[I32, F32])
    yield Case(
        "ArgMinWithValue",
        [ties],
        lambda x: [x.argmin(1, keepdims=True), x.min(1, keepdims=True)],
        out=[I32, F32],
        axis=1,
        keep_dims=True,
    )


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


def given(array, format=PLAIN):
    return In(array.shape, format=format, values=array)


def sample(*shape):
    return np.random.default_rng(0).standard_normal(shape, np.float32).astype(np.float64)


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


def optimizers():
    def adam(w, m, v, g, lr, epsilon, b1, c1, b2, c2, decay=0):
        m, v = b1 * m + c1 * g, b2 * v + c2 * g * g
        return [w * (1 - lr * decay) - lr * m / (v**0.5 + epsilon), m, v]

    def stores(outputs, first, state):
        return Results(outputs, dict(enumerate(state, first)))

    def corrected(w, m, v, p1, p2, lr, b1, b2, epsilon, g):
        state = adam(w, m, v, g, lr * (1 - p2) ** 0.5 / (1 - p1), epsilon, b1, 1 - b1, b2, 1 - b2)
        return stores(state, 0, state)

    def decayed(w, m, v, lr, b1, b2, epsilon, decay, g):
        state = adam(w, m, v, g, lr, epsilon, b1, 1 - b1, b2, 1 - b2, decay)
        return stores(state, 0, state)

    def fused(b1, c1, b2, c2, epsilon, lr, w, m, v, g, decay=0):
        state = adam(w, m, v, g, lr, epsilon, b1, c1, b2, c2, decay)
        return stores(state[:1], 6, state)

    def pure(g, v, m, w, lr, b1, c1, b2, c2, decay, epsilon):
        return adam(w, m, v, g, lr, epsilon, b1, c1, b2, c2, decay)[::-1]

    def momentum(w, a, lr, g, mu, looks_ahead):
        a = mu * a + g
        w = w - lr * (g + mu * a if looks_ahead else a)
        return stores([w], 0, [w, a])

    def lamb(g, v, m, w, b1, c1, b2, c2, epsilon, t, flag, decay):
        _, m, v = adam(w, m, v, g, 0, epsilon, b1, c1, b2, c2)
        update = m / (1 - b1**t) / ((v / (1 - b2**t)) ** 0.5 + epsilon) + flag * decay * w
        return stores([update, v, m], 1, [v, m])

    def lamb_step(w_norm, norm, lr, update, w):
        w = w - (w_norm / norm if norm else 1) * lr * update
        return stores([w], 4, [w])

    state = [X, X, POSITIVE]
    yield Case("Adam", [*state, *[RATE] * 6, X], corrected)
    yield Case("AdamWeightDecay", [*state, *[RATE] * 5, X], decayed)
    yield Case("FusedAdam", [*[RATE] * 6, *state, X], fused)
    yield Case("FusedAdamWeightDecay", [*[RATE] * 6, *state, X, RATE], fused)
    yield Case("AdamApplyOneWithDecay", [X, POSITIVE, X, X, *[RATE] * 7], pure)
    for flag in False, True:
        yield Case(
            "ApplyMomentum",
            [X, X, RATE, X, RATE],
            lambda *a, f=flag: momentum(*a, f),
            use_nesterov=flag,
        )
    scalars = [*[RATE] * 5, In(ONE, values=3), In(ONE, values=1), RATE]
    yield Case("LambApplyOptimizerAssign", [X, POSITIVE, X, X, *scalars], lamb)
    for norm in RATE, In(ONE, values=0):
        yield Case("LambApplyWeightAssign", [RATE, norm, RATE, X, X], lamb_step)
    yield Case(
        "AssignAdd", [In(X, "int32"), In(ONE, "int32")], lambda x, d: stores([x + d], 0, [x + d])
    )


def complex_numbers():
    z, row = In(X, "complex64"), In((37,), "complex64")
    for name, f in {
        "CAdd": np.add,
        "CSub": np.subtract,
        "CMul": np.multiply,
        "CDiv": np.divide,
    }.items():
        for inputs in [z, row], [z, X], [X, row]:
            yield Case(name, inputs, f, out=[("complex64", PLAIN)])
    yield Case("CRealDiv", [In(X, "complex128")] * 2, np.divide)
    huge = In((3,), "complex64", values=[3e30 + 4e30j, -1e30j, 2e29 - 1e30j])
    yield Case("CDiv", [In((3,), "complex64", values=1e30 + 2e30j), huge], np.divide)
    for x in z, huge, In((2,), "complex64", values=[0, complex(np.nan, np.inf)]):
        yield Case("CAbs", [x], np.abs, out=[F32])


FAMILIES = [
    pointwise,
    copies,
    losses,
    softmaxes,
    statistics,
    layer_norms,
    channels,
    optimizers,
    complex_numbers,
]
CASES = [case for family in FAMILIES for case in family()]
