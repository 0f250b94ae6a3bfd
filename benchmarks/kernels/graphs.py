"""Each workload in opweld's composite ops. As a program, writes their JSON descriptions."""

import argparse
import json
from collections.abc import Sequence
from pathlib import Path

from benchmarks.kernels import catalog as c
from benchmarks.kernels.peers.common import split
from opweld import Graph, Tensor


def _over_last_axis(x: Tensor) -> dict[str, float]:
    axis = x.ndim - 1
    return {"begin_norm_axis": axis, "begin_params_axis": axis, "epsilon": c.NORM_EPSILON}


def add_layernorm(g: Graph, x: Tensor, residual: Tensor, *parameters: Tensor) -> Sequence[Tensor]:
    return [g.LayerNorm(x + residual, *parameters, **_over_last_axis(x))[0]]


def layernorm_grad(g: Graph, x: Tensor, *others: Tensor) -> Sequence[Tensor]:
    return list(g.LayerNormGrad(x, *others, **_over_last_axis(x)))


def masked_softmax(g: Graph, scores: Tensor, mask: Tensor) -> Sequence[Tensor]:
    return [g.Softmax(scores * c.ATTENTION_SCALE + mask, axis=-1)]


def softmax_xent(g: Graph, logits: Tensor, labels: Tensor) -> Sequence[Tensor]:
    return list(g.SoftmaxCrossEntropyWithLogits(logits, labels))


def bias_gelu(g: Graph, x: Tensor, bias: Tensor) -> Sequence[Tensor]:
    return [g.GeLU(g.BiasAdd(x, bias, data_format="NCHW"))]


def gelu_bias_grad(g: Graph, dy: Tensor, x: Tensor) -> Sequence[Tensor]:
    # GeLUGrad never reads its third input, the forward result, so x stands in for it.
    dx = g.GeLUGrad(dy, x, x)
    return [dx, g.BiasAddGrad(dx, data_format="NCHW")]


def _batchnorm_relu(g: Graph, layout: str, inputs: Sequence[Tensor]) -> Sequence[Tensor]:
    y, _, _, mean, inv_std = g.BatchNorm(
        *inputs, is_training=True, momentum=c.MOMENTUM, epsilon=c.NORM_EPSILON, data_format=layout
    )
    return [g.ReLU(y), mean, inv_std]


def batchnorm_relu_nchw(g: Graph, *inputs: Tensor) -> Sequence[Tensor]:
    return _batchnorm_relu(g, "NCHW", inputs)


def batchnorm_relu_nhwc(g: Graph, *inputs: Tensor) -> Sequence[Tensor]:
    return _batchnorm_relu(g, "NHWC", inputs)


def batchnorm_grad(g: Graph, *inputs: Tensor) -> Sequence[Tensor]:
    attrs = {"is_training": True, "epsilon": c.NORM_EPSILON, "data_format": "NCHW"}
    return list(g.BatchNormGrad(*inputs, **attrs))


def addn(g: Graph, *terms: Tensor) -> Sequence[Tensor]:
    return [g.AddN(*terms)]


def _optimizer(
    g: Graph, kind: str, scalars: Sequence[float], state: Sequence[Tensor]
) -> Sequence[Tensor]:
    """One op for each parameter. The graph's outputs are placeholders that need no memory."""
    return [
        g.op(kind, *updated, *scalars, grad, fake_output=True)[0]
        for *updated, grad in zip(*split(state, 4), strict=True)
    ]


def adam(g: Graph, *state: Tensor) -> Sequence[Tensor]:
    powers = [c.BETA1**c.ADAM_STEP, c.BETA2**c.ADAM_STEP]
    scalars = [*powers, c.LEARNING_RATE, c.BETA1, c.BETA2, c.ADAM_EPSILON]
    return _optimizer(g, "Adam", scalars, state)


def adamw_many(g: Graph, *state: Tensor) -> Sequence[Tensor]:
    scalars = [c.LEARNING_RATE, c.BETA1, c.BETA2, c.ADAM_EPSILON, c.WEIGHT_DECAY]
    return _optimizer(g, "AdamWeightDecay", scalars, state)


def global_norm(g: Graph, *grads: Tensor) -> Sequence[Tensor]:
    sums = [g.ReduceSum(g.Square(x), axis=list(range(x.ndim)), out_shape=[1]) for x in grads]
    return [g.Sqrt(g.AddN(*sums))]


def rmsnorm_bf16(g: Graph, x: Tensor, gamma: Tensor) -> Sequence[Tensor]:
    return [g.RmsNorm(x, gamma, epsilon=c.NORM_EPSILON)[0]]


def swiglu_bf16(g: Graph, gate: Tensor, up: Tensor) -> Sequence[Tensor]:
    return [g.SiLU(gate) * up]


def group_layernorm(g: Graph, *inputs: Tensor) -> Sequence[Tensor]:
    shapes = [[width] for width in c.GROUP_WIDTHS]
    return list(g.GroupLayerNorm(*inputs, normalized_shapes=shapes, epsilon=c.NORM_EPSILON))


def transpose_add(g: Graph, a: Tensor, b: Tensor) -> Sequence[Tensor]:
    return [a.T + b]


def tiny(g: Graph, a: Tensor, b: Tensor) -> Sequence[Tensor]:
    return [g.ReLU(a + b)]


def describe(workload: c.Workload) -> str:
    """The workload's JSON description, from the function of its name."""
    graph = Graph(workload.case)
    inputs = [graph.input(x.name, x.shape, x.dtype) for x in workload.inputs]
    graph.output(*globals()[workload.name](graph, *inputs))
    return json.dumps(graph.to_dict())


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    folder = parser.parse_args().folder
    folder.mkdir(parents=True, exist_ok=True)
    for workload in c.all_workloads():
        (folder / f"{workload.case}.json").write_text(describe(workload))


if __name__ == "__main__":
    main()
