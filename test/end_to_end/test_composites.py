"""Composite ops against their textbook formulas in float64, in both forms of a description."""

import numpy as np
import pytest
from harness import Graph, assert_same_bits, check, run
from reference import widen

pytestmark = pytest.mark.parametrize("dtype", ["float32", "float16"])


@pytest.fixture
def draw(dtype):
    """Makes float64 arrays of values that `dtype` holds exactly."""
    random = np.random.default_rng(0)

    def make(*shape, low=-2, high=2):
        return widen(random.uniform(low, high, shape).astype(dtype))

    return make


@pytest.fixture
def expect(dtype):
    """Checks one op. `kernels` lists its schedules, and `wide` the outputs that are float32."""

    def check_op(name, inputs, outputs, kernels, updated=None, format=None, wide=(), **attrs):
        def format_of(array):
            return format if format and array.ndim == 4 else "DefaultFormat"

        g = Graph()
        operands = [g.input(x.shape, dtype, format_of(x)) for x in inputs]
        types = ["float32" if k in wide else dtype for k in range(len(outputs))]
        declared = [(y.shape, type, format_of(y)) for y, type in zip(outputs, types, strict=True)]
        g.output(*g.call(name, operands, declared, **attrs))
        arrays = [x.astype(dtype) for x in inputs]
        results = check(g.single_op_form(), arrays, kernels, expected=outputs, updated=updated)
        assert_same_bits(run(g, arrays), results)

    return check_op


def gelu(x):
    return x / 2 * (1 + np.tanh(np.sqrt(2 / np.pi) * (x + 0.044715 * x**3)))


def softmax(x, axis):
    return np.exp(x) / np.exp(x).sum(axis, keepdims=True)


def standardise(x, axes, epsilon):
    """Also takes complex numbers, for `gradient`."""
    centred = x - x.mean(axes, keepdims=True)
    return centred / np.sqrt((centred**2).mean(axes, keepdims=True) + epsilon)


def gradient(function, x, dy):
    """Of Σ dy·function(x), by a complex step: no hand-derived formula, and no cancellation."""
    steps = np.eye(x.size).reshape(-1, *x.shape) * 1e-30j
    return np.array([(function(x + step) * dy).sum().imag * 1e30 for step in steps]).reshape(
        x.shape
    )


def balanced(draw, shape, axis):
    """Values whose mean along `axis` (of even size) is 1/2, and whose variance is exactly 1."""
    ranks = np.argsort(np.argsort(draw(*shape), axis), axis)
    return np.where(ranks % 2, 1.5, -0.5)


@pytest.mark.parametrize(
    "name, formula",
    [
        ("GeLU", gelu),
        ("SiLU", lambda x: x / (1 + np.exp(-x))),
        ("ReLU", lambda x: np.maximum(x, 0)),
        ("Square", np.square),
    ],
)
def test_activation(draw, expect, name, formula):
    x = draw(7, 45, low=-8, high=8)
    expect(name, [x], [formula(x)], ["map"])


def test_gelu_grad(draw, expect):
    dy, x = draw(7, 45), draw(7, 45, low=-8, high=8)
    expect("GeLUGrad", [dy, x], [gradient(gelu, x, dy)], ["map"])


def test_add_n(draw, expect):
    terms = [draw(3, 19) for _ in range(5)]
    expect("AddN", terms, [sum(terms)], ["map"])


@pytest.mark.parametrize("axis, schedule", [([-1], "row"), ([1], "strip"), ([0, 2], "row")])
def test_softmax(draw, expect, axis, schedule):
    x = draw(3, 10, 37) + 100
    x = widen(x.astype(np.float16))
    expect("Softmax", [x], [softmax(x, tuple(axis))], [schedule], axis=axis)


def test_softmax_cross_entropy(draw, expect):
    logits, labels = draw(9, 101, low=-20, high=20), draw(9, 101, low=0, high=0.02)
    p = softmax(logits, 1)
    outputs = [-(labels * np.log(p)).sum(1), p - labels]
    expect("SoftmaxCrossEntropyWithLogits", [logits, labels], outputs, ["row"])


def test_layer_norm(draw, expect):
    x, gamma, beta = draw(3, 5, 37), draw(37), draw(37)
    y = standardise(x, (1, 2), 1e-3) * gamma + beta
    outputs = [y, x.mean((1, 2), keepdims=True), x.var((1, 2), keepdims=True)]
    attrs = {"begin_norm_axis": 1, "begin_params_axis": 2, "epsilon": 1e-3}
    expect("LayerNorm", [x, gamma, beta], outputs, ["row"], **attrs)


def test_layer_norm_grad(draw, expect):
    x, dy, gamma = balanced(draw, (9, 38), 1), draw(9, 38), draw(38)
    dx = gradient(lambda x: standardise(x, 1, 0.25) * gamma, x, dy)
    inputs = [x, dy, x.var(1, keepdims=True), x.mean(1, keepdims=True), gamma]
    outputs = [dx, (dy * standardise(x, 1, 0.25)).sum(0), dy.sum(0)]
    attrs = {"begin_norm_axis": 1, "begin_params_axis": 1, "epsilon": 0.25}
    expect("LayerNormGrad", inputs, outputs, ["row_column"], **attrs)


def test_group_layer_norm(draw, expect):
    widths = [5, 16, 70]
    xs, gammas, betas = ([draw(*rows, n) for n in widths] for rows in ([6], [], []))
    ys = [standardise(x, 1, 1e-5) * g + b for x, g, b in zip(xs, gammas, betas, strict=True)]
    shapes = [[n] for n in widths]
    expect("GroupLayerNorm", xs + gammas + betas, ys, ["row"] * 3, normalized_shapes=shapes)


def test_rms_norm(draw, expect):
    x, gamma = draw(7, 45), draw(45)
    r = 1 / np.sqrt((x**2).mean(1, keepdims=True) + 1e-6)
    expect("RmsNorm", [x, gamma], [x * r * gamma, r], ["row"], wide=[1])


class Layout:
    """An image of 6 channels."""

    def __init__(self, format):
        self.format = format
        is_last = format == "NHWC"
        self.shape = (2, 3, 7, 6) if is_last else (2, 6, 3, 7)
        self.axes = (0, 1, 2) if is_last else (0, 2, 3)
        self.vector = (6,) if is_last else (6, 1, 1)
        self.kernels = ["strip" if is_last else "row"]

    def spread(self, vector):
        return vector.reshape(self.vector)


@pytest.fixture(params=["DefaultFormat", "NCHW", "NHWC"])
def image(request):
    return Layout(request.param)


def test_bias_add_and_its_gradient(draw, expect, image):
    x, bias = draw(*image.shape), draw(6)
    expect("BiasAdd", [x, bias], [x + image.spread(bias)], ["map"], format=image.format)
    expect("BiasAddGrad", [x], [x.sum(image.axes)], image.kernels, format=image.format)


def test_batch_norm(draw, expect, image):
    x, gamma, beta, mean = draw(*image.shape), draw(6), draw(6), draw(6)
    variance = draw(6, low=0.5)
    inputs = [x, gamma, beta, mean, variance]
    attrs = {"format": image.format, "momentum": 0.25, "epsilon": 1e-3}

    y = standardise(x, image.axes, 1e-3) * image.spread(gamma) + image.spread(beta)
    running = {
        3: 0.75 * mean + 0.25 * x.mean(image.axes),
        4: 0.75 * variance + 0.25 * x.var(image.axes, ddof=1),
    }
    outputs = [y, *running.values(), x.mean(image.axes), (x.var(image.axes) + 1e-3) ** -0.5]
    expect("BatchNorm", inputs, outputs, image.kernels, running, is_training=True, **attrs)

    scale = image.spread(gamma / np.sqrt(variance + 1e-3))
    y = (x - image.spread(mean)) * scale + image.spread(beta)
    expect("BatchNorm", inputs, [y], ["map"], is_training=False, **attrs)


def test_batch_norm_grad(draw, expect, image):
    x, dy, gamma = balanced(draw, image.shape, 0), draw(*image.shape), draw(6)
    dx = gradient(lambda x: standardise(x, image.axes, 3) * image.spread(gamma), x, dy)
    sums = [(dy * standardise(x, image.axes, 3)).sum(image.axes), dy.sum(image.axes)]
    attrs = {"format": image.format, "epsilon": 3.0}
    half, one = np.full(6, 0.5), np.ones(6)

    inputs = [dy, x, gamma, half, half]  # The last is 1/√(1 + 3).
    expect("BatchNormGrad", inputs, [dx, *sums], image.kernels, is_training=True, **attrs)
    inputs, dx = [dy, x, gamma, half, one], dy * image.spread(gamma) / 2
    expect("BatchNormGrad", inputs, [dx, *sums], image.kernels, is_training=False, **attrs)


class Step:
    """The state of an Adam step, and its new moments."""

    def __init__(self, draw):
        self.state = [draw(5, 37), draw(5, 37), draw(5, 37, low=0.1)]
        self.g = draw(5, 37)
        self.b1, self.b2, self.rate, self.epsilon, self.decay = (
            draw(1, low=0.1, high=0.9) for _ in range(5)
        )

    def moments(self, weight1, weight2):
        _, m, v = self.state
        return self.b1 * m + weight1 * self.g, self.b2 * v + weight2 * self.g**2

    def moved(self, m, v, decay):
        w = self.state[0]
        return w - self.rate * (m / (np.sqrt(v) + self.epsilon) + decay * w)


@pytest.mark.parametrize("nesterov", [False, True])
def test_adam(draw, expect, nesterov):
    s = Step(draw)
    power1, power2 = draw(2, 1, low=0.1, high=0.9)
    m, v = s.moments(1 - s.b1, 1 - s.b2)
    direction = s.b1 * m + (1 - s.b1) * s.g if nesterov else m
    new = [s.moved(direction * np.sqrt(1 - power2) / (1 - power1), v, 0), m, v]
    inputs = [*s.state, power1, power2, s.rate, s.b1, s.b2, s.epsilon, s.g]
    expect("Adam", inputs, new, ["map"], dict(enumerate(new)), use_nesterov=nesterov)


def test_adam_weight_decay(draw, expect):
    s = Step(draw)
    m, v = s.moments(1 - s.b1, 1 - s.b2)
    new = [s.moved(m, v, s.decay), m, v]
    inputs = [*s.state, s.rate, s.b1, s.b2, s.epsilon, s.decay, s.g]
    expect("AdamWeightDecay", inputs, new, ["map"], dict(enumerate(new)))


@pytest.mark.parametrize("name", ["FusedAdam", "FusedAdamWeightDecay"])
def test_fused_adam(draw, expect, name):
    s = Step(draw)
    weight1, weight2 = draw(2, 1, low=0.1, high=0.9)
    decay = [] if name == "FusedAdam" else [s.decay]
    m, v = s.moments(weight1, weight2)
    w = s.moved(m, v, sum(decay))
    inputs = [s.b1, weight1, s.b2, weight2, s.epsilon, s.rate, *s.state, s.g, *decay]
    expect(name, inputs, [w], ["map"], {6: w, 7: m, 8: v})
