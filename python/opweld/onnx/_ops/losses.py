"""The losses of classification."""

from __future__ import annotations

from opweld._errors import Error
from opweld._frontend import Value
from opweld._frontend.dtypes import INT64
from opweld.onnx._node import Node, Rows


def _negative_log_likelihood(
    node: Node,
    x: Value,
    labels: Value,
    weights: Value | None = None,
    *,
    ignore_index: int | None = None,
    reduction: str = "mean",
) -> Value:
    if x.rank < 2:
        raise Error(f"the input {x} has no axis of classes")
    labels = labels.to(INT64)
    is_wrong = (labels < 0) | (labels >= x.shape[1])
    if ignore_index is not None:
        is_wrong &= labels.map("ne", ignore_index)
    node.builder.forbid(is_wrong, "a label is out of range")
    operands = [x, labels] if weights is None else [x, labels, weights.to(x.dtype)]
    loss = node.builder.composite(
        "NLLLoss", *operands, reduction=reduction, ignore_index=ignore_index
    )
    return loss if reduction == "none" else loss.reshape(())


def _softmax_cross_entropy(
    node: Node,
    scores: Value,
    labels: Value,
    weights: Value | None = None,
    *,
    ignore_index: int | None = None,
    reduction: str = "mean",
) -> list[Value]:
    logarithms = node.builder.composite("LogSoftmax", scores.widen(), axis=[1], precise=True)
    loss = _negative_log_likelihood(
        node, logarithms, labels, weights, ignore_index=ignore_index, reduction=reduction
    )
    return [loss.to(scores.dtype), logarithms.to(scores.dtype)]


ROWS: Rows = {
    "NegativeLogLikelihoodLoss": _negative_log_likelihood,
    "SoftmaxCrossEntropyLoss": _softmax_cross_entropy,
}
