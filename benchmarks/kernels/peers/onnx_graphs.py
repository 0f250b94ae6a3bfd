"""ONNX definitions, with ONNX Runtime's own fused operators where those are faster.

Each function adds nodes to a `Graph` and returns the names of the new outputs. Gradient and
optimizer operators and NHWC batch normalisation are not part of ONNX, and its
BatchNormalization does not return the batch statistics, so those workloads have no entry.
"""

import functools
from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, DTypeLike
from onnx import ModelProto, NodeProto, TensorProto, ValueInfoProto, helper, numpy_helper

from benchmarks.kernels import catalog as c
from benchmarks.kernels.peers.common import split

ELEMENT_TYPES = {"float32": TensorProto.FLOAT, "bfloat16": TensorProto.BFLOAT16}

_CONTRIB = "com.microsoft"


class Graph:
    """Collects nodes and constants; values are referred to by name."""

    def __init__(self) -> None:
        self._nodes: list[NodeProto] = []
        self._constants: list[TensorProto] = []

    def op(self, kind: str, *inputs: str, **attributes: Any) -> str:  # noqa: ANN401
        name = f"node{len(self._nodes)}"
        self._nodes.append(helper.make_node(kind, inputs, [name], **attributes))
        return name

    def constant(self, value: ArrayLike, dtype: DTypeLike) -> str:
        name = f"constant{len(self._constants)}"
        self._constants.append(numpy_helper.from_array(np.asarray(value, dtype), name))
        return name

    def model(self, workload: c.Workload, outputs: Sequence[str]) -> ModelProto:
        def declare(name: str, tensor: c.Tensor) -> ValueInfoProto:
            return helper.make_tensor_value_info(name, ELEMENT_TYPES[tensor.dtype], tensor.shape)

        graph = helper.make_graph(
            self._nodes,
            workload.name,
            [declare(tensor.name, tensor) for tensor in workload.inputs],
            [declare(*pair) for pair in zip(outputs, workload.outputs, strict=True)],
            self._constants,
        )
        opsets = [helper.make_opsetid("", 23), helper.make_opsetid(_CONTRIB, 1)]
        return helper.make_model(graph, opset_imports=opsets, ir_version=11)


def add_layernorm(g: Graph, x: str, residual: str, gamma: str, beta: str) -> Sequence[str]:
    inputs = (x, residual, gamma, beta)
    return (g.op("SkipLayerNormalization", *inputs, epsilon=c.NORM_EPSILON, domain=_CONTRIB),)


def masked_softmax(g: Graph, scores: str, mask: str) -> Sequence[str]:
    scaled = g.op("Mul", scores, g.constant(c.ATTENTION_SCALE, np.float32))
    return (g.op("Softmax", g.op("Add", scaled, mask)),)


def softmax_xent(g: Graph, logits: str, labels: str) -> Sequence[str]:
    terms = g.op("Mul", labels, g.op("LogSoftmax", logits))
    loss = g.op("Neg", g.op("ReduceSum", terms, g.constant([1], np.int64), keepdims=0))
    return loss, g.op("Sub", g.op("Softmax", logits), labels)


def bias_gelu(g: Graph, x: str, bias: str) -> Sequence[str]:
    return (g.op("FastGelu", x, bias, domain=_CONTRIB),)


def addn(g: Graph, *terms: str) -> Sequence[str]:
    # A chain of Add nodes is faster than one Sum.
    return (functools.reduce(functools.partial(g.op, "Add"), terms),)


def global_norm(g: Graph, *grads: str) -> Sequence[str]:
    squares = [g.op("ReduceSumSquare", grad, keepdims=0) for grad in grads]
    return (g.op("Reshape", g.op("Sqrt", g.op("Sum", *squares)), g.constant([1], np.int64)),)


def _widen(g: Graph, value: str) -> str:
    """The CPU provider computes in float32 only, so bfloat16 graphs cast at both ends."""
    return g.op("Cast", value, to=TensorProto.FLOAT)


def rmsnorm_bf16(g: Graph, x: str, gamma: str) -> Sequence[str]:
    y = g.op("RMSNormalization", _widen(g, x), _widen(g, gamma), epsilon=c.NORM_EPSILON)
    return (g.op("Cast", y, to=TensorProto.BFLOAT16),)


def swiglu_bf16(g: Graph, gate: str, up: str) -> Sequence[str]:
    silu = g.op("QuickGelu", _widen(g, gate), alpha=1.0, domain=_CONTRIB)
    return (g.op("Cast", g.op("Mul", silu, _widen(g, up)), to=TensorProto.BFLOAT16),)


def group_layernorm(g: Graph, *tensors: str) -> Sequence[str]:
    return [
        g.op("LayerNormalization", *group, epsilon=c.NORM_EPSILON)
        for group in zip(*split(tensors, 3), strict=True)
    ]


def transpose_add(g: Graph, a: str, b: str) -> Sequence[str]:
    return (g.op("Add", g.op("Transpose", a), b),)


def tiny(g: Graph, a: str, b: str) -> Sequence[str]:
    return (g.op("Relu", g.op("Add", a, b)),)
