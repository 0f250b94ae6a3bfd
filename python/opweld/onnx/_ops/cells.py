"""One step of an RNN, a GRU or an LSTM."""

from __future__ import annotations

import dataclasses
import functools
from collections.abc import Callable, Iterator, Sequence
from typing import Any, TypeAlias

from opweld._errors import Error
from opweld._frontend import Size, Value
from opweld.onnx._node import Node
from opweld.onnx._ops import activations as standalone
from opweld.onnx._ops.products import multiply

Activation: TypeAlias = Callable[[Value], Value]
# The hidden state, and for an LSTM that of the cell.
States: TypeAlias = list[Value]


def _affine(node: Node, x: Value, *, alpha: float = 1.0, beta: float = 0.0) -> Value:
    return x * alpha + beta


def _scaled_tanh(node: Node, x: Value, *, alpha: float = 1.0, beta: float = 1.0) -> Value:
    return (x * beta).map("tanh") * alpha


def _thresholded_relu(node: Node, x: Value, *, alpha: float = 1.0) -> Value:
    """Unlike the op of that name, it keeps an element that equals alpha."""
    return (x < alpha).where(0, x)


_FUNCTIONS: dict[str, Callable[..., Any]] = {
    **standalone.ROWS,
    "Affine": _affine,
    "ScaledTanh": _scaled_tanh,
    "Tanh": lambda node, x: x.map("tanh"),
    "ThresholdedRelu": _thresholded_relu,
}
_PARAMETERS: dict[str, tuple[str, ...]] = {
    **dict.fromkeys(["Relu", "Tanh", "Sigmoid", "Softsign", "Softplus"], ()),
    **dict.fromkeys(["LeakyRelu", "ThresholdedRelu", "Elu"], ("alpha",)),
    **dict.fromkeys(["Affine", "ScaledTanh", "HardSigmoid"], ("alpha", "beta")),
}


def activations_named(
    node: Node, names: Sequence[str], alphas: Sequence[float], betas: Sequence[float]
) -> Iterator[Activation]:
    """Each takes the next alpha and beta only if it has a use for them."""
    left = {"alpha": list(alphas), "beta": list(betas)}
    spellings = {name.lower(): name for name in _PARAMETERS}
    for given in names:
        if (name := spellings.get(given.lower())) is None:
            raise Error(f"{given!r} is no activation")
        parameters = {key: left[key].pop(0) for key in _PARAMETERS[name] if left[key]}
        yield functools.partial(_FUNCTIONS[name], node, **parameters)


@dataclasses.dataclass(frozen=True)
class Cell:
    """One direction of a layer. The gates lie side by side along the last axis."""

    size: Size
    recurrence: Value
    """[size, gates·size]."""
    bias: Value
    """Of the recurrence."""
    peepholes: Value | None
    functions: Sequence[Activation]
    clip: float | None

    def gates(self, x: Value, first: int, count: int = 1) -> Value:
        return x.narrow(-1, first * self.size, count * self.size)

    def recur(self, h: Value, first: int, count: int) -> Value:
        """What the hidden state adds to some gates."""
        weights, bias = (self.gates(x, first, count) for x in (self.recurrence, self.bias))
        return multiply(h, weights) + bias

    def activate(self, function: int, x: Value) -> Value:
        if self.clip is not None:
            x = x.map("max", -self.clip).map("min", self.clip)
        return self.functions[function](x)


@dataclasses.dataclass(frozen=True)
class Kind:
    gates: int
    activations: Sequence[str]
    """By default, for one direction."""
    step: Callable[[Cell, Value, States], States]
    """From the input's share of the gates and the old states to the new ones."""


def rnn_step(cell: Cell, x: Value, states: States) -> States:
    return [cell.activate(0, x + cell.recur(states[0], 0, 1))]


def gru_step(is_reset_last: bool, cell: Cell, x: Value, states: States) -> States:
    """The gates are z, r and h."""
    (h,) = states
    recurred = cell.recur(h, 0, 3 if is_reset_last else 2)
    z, r = (cell.activate(0, cell.gates(x, k) + cell.gates(recurred, k)) for k in (0, 1))
    kept = r * cell.gates(recurred, 2) if is_reset_last else cell.recur(r * h, 2, 1)
    return [(1 - z) * cell.activate(1, cell.gates(x, 2) + kept) + z * h]


def lstm_step(is_coupled: bool, cell: Cell, x: Value, states: States) -> States:
    """The gates are i, o, f and c."""
    h, c = states
    recurred = x + cell.recur(h, 0, 4)

    def gate(k: int, seen: Value) -> Value:
        total = cell.gates(recurred, k)
        if cell.peepholes is not None:
            total += cell.gates(cell.peepholes, k) * seen
        return cell.activate(0, total)

    i = gate(0, c)
    c = (1 - i if is_coupled else gate(2, c)) * c + i * cell.activate(1, cell.gates(recurred, 3))
    # As in the runtimes, clip bounds the gates and not the cell.
    return [gate(1, c) * cell.functions[2](c), c]
