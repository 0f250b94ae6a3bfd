"""Activations, arithmetic, copies and masks."""

from dataclasses import replace

import numpy as np
from scipy import special
from shaped_case import NZ

from formulas.case import (
    F32,
    ONE,
    PLAIN,
    POSITIVE,
    RATE,
    UNIT,
    WIDE,
    Case,
    In,
    X,
    given,
    pull_back,
    sample,
    slope,
)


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


def elu(x, alpha=1):
    return np.where(x > 0, x, alpha * np.expm1(x))


def prelu(x, weight):
    return np.maximum(x, 0) + weight * np.minimum(x, 0)


def gelu(x):
    return x * special.ndtr(x)


def mish(x):
    return x * np.tanh(softplus(x))


def rectifiers():
    x = In((14,), values=[np.nan, np.inf, -100, -7, -1, -0.5, -1e-3, 0, 0.25, 0.5, 1, 3, 6, 25])
    scale, alpha = 1.0507009873554805, 1.6732632423543772
    yield Case("ReLU6", [x], lambda x: x.clip(0, 6))
    yield Case("LeakyReLU", [x], lambda x: prelu(x, 1.5), negative_slope=1.5)
    yield Case("Elu", [x], lambda x: elu(x, 2), alpha=2)
    yield Case("SeLU", [x], lambda x: scale * elu(x, alpha))
    yield Case("CeLU", [x], lambda x: 3 * elu(x / 3), alpha=3)
    yield Case("Mish", [x], mish)
    yield Case("GeluExt", [x], gelu)
    yield Case("GeluExt", [x], ACTIVATIONS["GeLU"], approximate="tanh")
    yield Case("HSigmoid", [x], lambda x: (0.2 * x + 0.6).clip(0, 1), alpha=0.2, beta=0.6)
    yield Case("HShrink", [x], lambda x: x * (abs(x) > 0.5))
    yield Case("SoftShrink", [x], lambda x: np.sign(x) * (abs(x) - 1).clip(0), lambd=1)
    yield Case("Threshold", [x], lambda x: np.where(x <= 1, -4, x), threshold=1, value=-4)
    yield Case("PReLU", [(2, 3, 3), (3,)], lambda x, w: prelu(x, w[:, None]))
    yield Case("PReLU", [(2, 3, 3), (2, 1, 3)], prelu)

    for name, f, attrs in [
        ("ReLU6Grad", lambda x: x.clip(0, 6), {}),
        ("SoftShrinkGrad", lambda x: x - x.clip(-2, 2), {"lambd": 2}),
        ("HSigmoidGrad", lambda x: (0.2 * x + 0.6).clip(0, 1), {"alpha": 0.2, "beta": 0.6}),
        ("GeluGradExt", gelu, {}),
        ("MishGradExt", mish, {}),
    ]:
        yield Case(name, [X, WIDE], lambda dy, x, f=f: dy * slope(f, x), **attrs)
    points = sample(*X)
    for name, f in ("EluGrad", elu), ("SeluGrad", lambda x: scale * elu(x, alpha)):
        yield Case(name, [X, given(f(points))], lambda dy, y, f=f: dy * slope(f, points))
    yield Case(
        "PReLUGrad",
        [(2, 3, 4), (2, 3, 4), (3,)],
        lambda dy, *a: pull_back(lambda x, w: prelu(x, w[:, None]), dy, *a),
    )


def masks():
    yield Case(
        "MaskedFill",
        [In(X, values=[np.nan, 1, 2]), In((37,), "bool"), In(ONE, values=-np.inf)],
        lambda x, mask, value: np.where(mask, value, x),
    )
    yield Case("Tril", [In((2, 4, 5), "int64")], lambda x: np.tril(x, -1), diagonal=-1)
    yield Case("Triu", [In((5, 4), values=[np.inf, np.nan, 1])], np.triu)


def copies():
    large = In((3, 1, 5), "int64")
    yield Case("Identity", [large], lambda x: x)
    yield Case("OnesLike", [large], np.ones_like)
    yield Case("ZerosLike", [In(X, values=np.nan)], np.zeros_like)
    yield Case("ExpandDims", [large], lambda x: x[:, None, :, :, None], axis=[1, -1])
    yield Case("Squeeze", [large], lambda x: x[:, 0])
    yield Case("Squeeze", [(1, 3, 1)], lambda x: x[..., 0], axis=-1)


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
