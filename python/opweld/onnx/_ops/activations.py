"""Activations. Shrink and ThresholdedRelu come from their bodies."""

from __future__ import annotations

from opweld._frontend import Value
from opweld.onnx._node import Node, Row, Rows
from opweld.onnx._ops.elementwise import unary


def _with_alpha(composite: str, default: float) -> Row:
    return lambda node, x, *, alpha=default: node.builder.composite(composite, x, alpha=alpha)


def _selu(
    node: Node, x: Value, *, alpha: float = 1.6732631921768188, gamma: float = 1.0507010221481323
) -> Value:
    return node.builder.composite("SeLU", x, alpha=alpha, scale=gamma)


def _hard_sigmoid(node: Node, x: Value, *, alpha: float = 0.2, beta: float = 0.5) -> Value:
    return node.builder.composite("HSigmoid", x, alpha=alpha, beta=beta)


def _gelu(node: Node, x: Value, *, approximate: str = "none") -> Value:
    return node.builder.composite("GeluExt", x, approximate=approximate)


def _prelu(node: Node, x: Value, slope: Value) -> Value:
    return node.builder.composite("PReLU", x, slope.broadcast_to(x.shape))


def _swish(node: Node, x: Value, *, alpha: float = 1.0) -> Value:
    if alpha == 1:
        return node.builder.composite("SiLU", x)
    return (x.widen() * node.builder.composite("Sigmoid", x.widen() * alpha)).to(x.dtype)


ROWS: Rows = {
    **{op: unary(op) for op in ("Mish", "Relu", "Sigmoid", "Softplus", "Softsign")},
    "Celu": _with_alpha("CeLU", 1.0),
    "Elu": _with_alpha("Elu", 1.0),
    "Gelu": _gelu,
    "HardSigmoid": _hard_sigmoid,
    "HardSwish": unary("HSwish"),
    "LeakyRelu": _with_alpha("LeakyReLU", 0.01),
    "PRelu": _prelu,
    "Selu": _selu,
    "Swish": _swish,
}
