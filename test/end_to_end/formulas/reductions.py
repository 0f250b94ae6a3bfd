"""Losses, softmaxes and statistics."""

from dataclasses import replace

import numpy as np
from scipy import special
from shaped_case import NZ

from formulas.case import (
    F32,
    I32,
    ONE,
    POSITIVE,
    SHAPE_OF_TILES,
    UNIT,
    WIDE,
    Case,
    In,
    X,
    pull_back,
    slope,
)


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


def nll_loss(logits, labels, weight=None, reduction="mean", ignored=-100):
    is_label = labels[..., None] == np.arange(logits.shape[1])
    weights = is_label * (labels != ignored)[..., None] * (1 if weight is None else weight)
    loss = -(weights * np.moveaxis(logits, 1, -1)).sum(-1)
    reduced = {"none": loss, "sum": loss.sum(), "mean": loss.sum() / weights.sum()}
    return [reduced[reduction], weights.sum()]


def class_losses():
    logits, weight = (3, 4, 2), In((4,), between=(0.5, 2))
    labels = In((3, 2), "int64", values=[3, 0, -100, 1, 1, 2])
    yield Case("NLLLoss", [logits, labels, weight], nll_loss)
    yield Case(
        "NLLLoss",
        [logits, replace(labels, values=[3, 0, 1]), weight],
        lambda *a: nll_loss(*a, "none", 0),
        reduction="none",
        ignore_index=0,
    )
    rows = In((3,), "int32", values=[2, 0, 3])
    yield Case("NLLLoss", [(3, 4), rows], lambda *a: nll_loss(*a, None, "sum"), reduction="sum")
    yield Case("NLLLoss", [(3, 3), rows], lambda *a: [np.nan, np.nan])
    yield Case(
        "NLLLossGrad",
        [logits, ONE, labels, In((4,), values=[1, 2, 3, 4]), In(ONE, values=12)],
        lambda x, dy, t, w, _: pull_back(lambda x: nll_loss(x, t, w)[0], dy, x),
    )

    def cross_entropy(x, t):
        return nll_loss(special.log_softmax(x, 1), t)[0]

    name = "SparseSoftmaxCrossEntropyWithLogits"
    yield Case(name, [X, rows], cross_entropy)
    yield Case(name, [(3, 3), rows], lambda *a: np.nan)
    yield Case(
        name, [X, rows], lambda x, t: pull_back(lambda x: cross_entropy(x, t), 1, x), is_grad=True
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
    inf = np.inf
    rows = In((5, 2), values=[1, 2, 500, 501, -inf, -inf, inf, 3, np.nan, inf])
    yield Case("LogSumExp", [rows], lambda x: np.logaddexp(*x.T), axis=1)
    yield Case("LogSumExp", [(3, 0)], lambda x: np.full((3, 1), -inf), axis=1, keep_dims=True)
    yield Case(
        "L2Normalize",
        [In((3, 2), values=[3, 4, 0, 0, 1e-3, 0])],
        lambda x: x / np.linalg.norm(x, axis=1, keepdims=True).clip(0.01),
        axis=1,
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
