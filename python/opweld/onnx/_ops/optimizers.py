"""One step of an optimizer, for any number of tensors. The op table's own update in place."""

from __future__ import annotations

from collections.abc import Callable, Sequence

from opweld._errors import Error
from opweld._frontend import Value
from opweld._frontend.dtypes import FLOAT64
from opweld.onnx._node import Node, Rows


def _each(
    step: Callable[..., Sequence[Value]], tensors: Sequence[Value], kinds: int, decay: float
) -> list[Value]:
    """The tensors are all weights, then all gradients, then each kind of state."""
    count, rest = divmod(len(tensors), kinds)
    if rest:
        raise Error(f"it has {len(tensors)} tensors, expected {kinds} for each weight")
    groups = [tensors[k::count] for k in range(count)]
    results = [step(x, gradient + x * decay, *state) for x, gradient, *state in groups]
    return [y for kind in zip(*results, strict=True) for y in kind]


def _momentum(
    node: Node,
    rate: Value,
    time: Value,
    *tensors: Value,
    alpha: float,
    beta: float,
    mode: str,
    norm_coefficient: float,
) -> list[Value]:
    if mode not in ("standard", "nesterov"):
        raise Error(f"the mode is {mode!r}, expected standard or nesterov")

    def step(x: Value, g: Value, v: Value) -> list[Value]:
        v = alpha * v + (time > 0).where(beta * g, g)
        return [x - rate.to(x.dtype) * (g + alpha * v if mode == "nesterov" else v), v]

    return _each(step, tensors, 3, norm_coefficient)


def _adagrad(
    node: Node,
    rate: Value,
    time: Value,
    *tensors: Value,
    decay_factor: float = 0.0,
    epsilon: float = 1e-6,
    norm_coefficient: float = 0.0,
) -> list[Value]:
    rate = rate / (1 + time.to(rate.dtype) * decay_factor)

    def step(x: Value, g: Value, h: Value) -> list[Value]:
        h = h + g * g
        return [x - rate.to(x.dtype) * g / (h.map("sqrt") + epsilon), h]

    return _each(step, tensors, 3, norm_coefficient)


def _adam(
    node: Node,
    rate: Value,
    time: Value,
    *tensors: Value,
    alpha: float = 0.9,
    beta: float = 0.999,
    epsilon: float = 1e-6,
    norm_coefficient: float = 0.0,
    norm_coefficient_post: float = 0.0,
) -> list[Value]:
    first, second = (1 - node.builder.map("pow", x, time.to(FLOAT64)) for x in (alpha, beta))
    rate = rate.to(FLOAT64) * (time > 0).where(second.map("sqrt") / first, 1)

    def step(x: Value, g: Value, v: Value, h: Value) -> list[Value]:
        v, h = alpha * v + (1 - alpha) * g, beta * h + (1 - beta) * g * g
        x = x - rate.to(x.dtype) * v / (h.map("sqrt") + epsilon)
        return [(1 - norm_coefficient_post) * x, v, h]

    return _each(step, tensors, 4, norm_coefficient)


_STEPS: Rows = {"Adagrad": _adagrad, "Adam": _adam, "Momentum": _momentum}
ROWS: Rows = {f"ai.onnx.preview.training.{op}": row for op, row in _STEPS.items()}
