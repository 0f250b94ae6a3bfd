"""The workloads: their shapes, their input distributions and their constants."""

import math
from collections.abc import Callable
from dataclasses import dataclass
from typing import Literal

Shape = tuple[int, ...]
Fill = Literal["normal", "gain", "weight", "positive", "mask", "one_hot"]

SIZES = ("small", "large")
OVERHEAD_PROBE = "tiny"

NORM_EPSILON = 1e-5
ATTENTION_SCALE = 0.125
MOMENTUM = 0.1
LEARNING_RATE = 1e-3
BETA1 = 0.9
BETA2 = 0.999
ADAM_EPSILON = 1e-6
ADAM_STEP = 100
WEIGHT_DECAY = 0.01
GROUP_WIDTHS = (128, 256, 384, 512, 768, 1024, 1536, 2048)

_ITEM_BYTES = {"float32": 4, "bfloat16": 2}


@dataclass(frozen=True)
class Tensor:
    """A graph input or output. `updated` marks an input that is assigned in place."""

    name: str
    shape: Shape
    fill: Fill = "normal"
    dtype: str = "float32"
    updated: bool = False

    @property
    def nbytes(self) -> int:
        return math.prod(self.shape) * _ITEM_BYTES[self.dtype]


@dataclass(frozen=True)
class Traffic:
    """Bytes that are only read, only written, and read then overwritten."""

    read: int
    written: int
    updated: int

    @property
    def working_set(self) -> int:
        return self.read + self.written + self.updated

    @property
    def moved(self) -> int:
        return self.working_set + self.updated


@dataclass(frozen=True)
class Workload:
    """One graph at one size. `outputs` lists only the results that need new memory."""

    name: str
    size: str
    inputs: tuple[Tensor, ...]
    outputs: tuple[Tensor, ...]

    @property
    def case(self) -> str:
        return f"{self.name}-{self.size}"

    @property
    def updated_indices(self) -> tuple[int, ...]:
        return tuple(i for i, tensor in enumerate(self.inputs) if tensor.updated)

    @property
    def traffic(self) -> Traffic:
        return Traffic(
            read=sum(t.nbytes for t in self.inputs if not t.updated),
            written=sum(t.nbytes for t in self.outputs),
            updated=sum(t.nbytes for t in self.inputs if t.updated),
        )


Signature = tuple[list[Tensor], list[Tensor]]


def _add_layernorm(*shape: int) -> Signature:
    width = shape[-1:]
    inputs = [Tensor("x", shape), Tensor("residual", shape)]
    inputs += [Tensor("gamma", width, "gain"), Tensor("beta", width)]
    return inputs, [Tensor("y", shape)]


def _layernorm_grad(*shape: int) -> Signature:
    rows, width = (*shape[:-1], 1), shape[-1:]
    inputs = [Tensor("x", shape), Tensor("dy", shape), Tensor("variance", rows, "gain")]
    inputs += [Tensor("mean", rows, "weight"), Tensor("gamma", width, "gain")]
    return inputs, [Tensor("dx", shape), Tensor("dgamma", width), Tensor("dbeta", width)]


def _masked_softmax(batch: int, heads: int, length: int) -> Signature:
    shape = (batch, heads, length, length)
    inputs = [Tensor("scores", shape), Tensor("mask", (batch, 1, 1, length), "mask")]
    return inputs, [Tensor("probabilities", shape)]


def _softmax_xent(*shape: int) -> Signature:
    inputs = [Tensor("logits", shape), Tensor("labels", shape, "one_hot")]
    return inputs, [Tensor("loss", shape[:1]), Tensor("dlogits", shape)]


def _bias_gelu(*shape: int) -> Signature:
    return [Tensor("x", shape), Tensor("bias", shape[-1:])], [Tensor("y", shape)]


def _gelu_bias_grad(*shape: int) -> Signature:
    inputs = [Tensor("dy", shape), Tensor("x", shape)]
    return inputs, [Tensor("dx", shape), Tensor("dbias", shape[-1:])]


def _batchnorm_relu(shape: Shape, channels: Shape) -> Signature:
    inputs = [
        Tensor("x", shape),
        Tensor("scale", channels, "gain"),
        Tensor("bias", channels),
        Tensor("moving_mean", channels, "weight", updated=True),
        Tensor("moving_variance", channels, "gain", updated=True),
    ]
    return inputs, [Tensor("y", shape), Tensor("mean", channels), Tensor("inv_std", channels)]


def _batchnorm_relu_nchw(*shape: int) -> Signature:
    return _batchnorm_relu(shape, shape[1:2])


def _batchnorm_relu_nhwc(*shape: int) -> Signature:
    return _batchnorm_relu(shape, shape[3:])


def _batchnorm_grad(*shape: int) -> Signature:
    channels = shape[1:2]
    inputs = [Tensor("dy", shape), Tensor("x", shape), Tensor("scale", channels, "gain")]
    inputs += [Tensor("mean", channels, "weight"), Tensor("inv_std", channels, "gain")]
    return inputs, [Tensor("dx", shape), Tensor("dscale", channels), Tensor("dbias", channels)]


def _addn(*shape: int) -> Signature:
    return [Tensor(f"x{i}", shape) for i in range(8)], [Tensor("sum", shape)]


def _optimizer_state(shapes: list[Shape]) -> list[Tensor]:
    """All parameters, then all first moments, all second moments and all gradients."""
    roles: list[tuple[str, Fill]] = [
        ("param", "weight"),
        ("m", "normal"),
        ("v", "positive"),
        ("grad", "normal"),
    ]
    return [
        Tensor(f"{role}{i}", shape, fill, updated=role != "grad")
        for role, fill in roles
        for i, shape in enumerate(shapes)
    ]


def _encoder_parameters(hidden: int, layers: int) -> list[Shape]:
    """The 16 parameter shapes of a BERT encoder layer, repeated for each layer."""
    vector = (hidden,)
    attention: list[Shape] = [(hidden, hidden), vector]
    feed_forward: list[Shape] = [(4 * hidden, hidden), (4 * hidden,), (hidden, 4 * hidden), vector]
    return (attention * 4 + feed_forward + [vector] * 4) * layers


def _adam(*shape: int) -> Signature:
    return _optimizer_state([shape]), []


def _adamw_many(hidden: int, layers: int) -> Signature:
    return _optimizer_state(_encoder_parameters(hidden, layers)), []


def _global_norm(hidden: int, layers: int) -> Signature:
    shapes = _encoder_parameters(hidden, layers)
    return [Tensor(f"grad{i}", shape) for i, shape in enumerate(shapes)], [Tensor("norm", (1,))]


def _rmsnorm_bf16(*shape: int) -> Signature:
    inputs = [Tensor("x", shape, dtype="bfloat16"), Tensor("gamma", shape[-1:], "gain", "bfloat16")]
    return inputs, [Tensor("y", shape, dtype="bfloat16")]


def _swiglu_bf16(*shape: int) -> Signature:
    gate, up, y = (Tensor(name, shape, dtype="bfloat16") for name in ("gate", "up", "y"))
    return [gate, up], [y]


def _group_layernorm(rows: int) -> Signature:
    groups = list(enumerate(GROUP_WIDTHS))
    inputs = [Tensor(f"x{i}", (rows, width)) for i, width in groups]
    inputs += [Tensor(f"gamma{i}", (width,), "gain") for i, width in groups]
    inputs += [Tensor(f"beta{i}", (width,)) for i, width in groups]
    return inputs, [Tensor(f"y{i}", (rows, width)) for i, width in groups]


def _transpose_add(rows: int, columns: int) -> Signature:
    inputs = [Tensor("a", (columns, rows)), Tensor("b", (rows, columns))]
    return inputs, [Tensor("y", (rows, columns))]


def _tiny(*shape: int) -> Signature:
    return [Tensor("a", shape), Tensor("b", shape)], [Tensor("y", shape)]


# name: (signature, arguments for "small", arguments for "large")
_TABLE: dict[str, tuple[Callable[..., Signature], *tuple[Shape, ...]]] = {
    "add_layernorm": (_add_layernorm, (1, 512, 768), (32, 512, 1024)),
    "layernorm_grad": (_layernorm_grad, (1, 512, 768), (32, 512, 1024)),
    "masked_softmax": (_masked_softmax, (4, 12, 128), (8, 12, 512)),
    "softmax_xent": (_softmax_xent, (16, 30522), (640, 30522)),
    "bias_gelu": (_bias_gelu, (256, 3072), (8192, 3072)),
    "gelu_bias_grad": (_gelu_bias_grad, (128, 3072), (8192, 3072)),
    "batchnorm_relu_nchw": (_batchnorm_relu_nchw, (8, 128, 28, 28), (32, 256, 56, 56)),
    "batchnorm_relu_nhwc": (_batchnorm_relu_nhwc, (8, 28, 28, 128), (32, 56, 56, 256)),
    "batchnorm_grad": (_batchnorm_grad, (8, 256, 14, 14), (32, 256, 56, 56)),
    "addn": (_addn, (128, 1024), (8192, 1024)),
    "adam": (_adam, (512, 768), (30522, 768)),
    "adamw_many": (_adamw_many, (128, 2), (512, 4)),
    "global_norm": (_global_norm, (256, 2), (1024, 4)),
    "rmsnorm_bf16": (_rmsnorm_bf16, (1, 256, 4096), (4, 4096, 4096)),
    "swiglu_bf16": (_swiglu_bf16, (64, 11008), (4096, 11008)),
    "group_layernorm": (_group_layernorm, (128,), (4096,)),
    "transpose_add": (_transpose_add, (512, 768), (30522, 768)),
    OVERHEAD_PROBE: (_tiny, (16,)),
}


def leading_size(name: str) -> int:
    """The first of a large workload's sizes, such as its batch."""
    _, *sizes = _TABLE[name]
    return sizes[-1][0]


def resized(name: str, leading: int) -> Workload:
    """The large workload with another `leading_size`."""
    signature, *sizes = _TABLE[name]
    inputs, outputs = signature(leading, *sizes[-1][1:])
    return Workload(name, "large", tuple(inputs), tuple(outputs))


def all_workloads() -> list[Workload]:
    """Every workload, the small ones first."""
    workloads = []
    for name, (signature, *arguments) in _TABLE.items():
        for size, args in zip(SIZES, arguments, strict=False):
            inputs, outputs = signature(*args)
            workloads.append(Workload(name, size, tuple(inputs), tuple(outputs)))
    return sorted(workloads, key=lambda workload: SIZES.index(workload.size))
