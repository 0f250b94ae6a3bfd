"""RNN, GRU and LSTM, with a step for each element of the sequence."""

from __future__ import annotations

import dataclasses
import functools
from collections.abc import Callable, Sequence
from typing import Any

from opweld._errors import Error, UnsupportedError
from opweld._frontend import Size, Value
from opweld.onnx._node import Node, Rows, UnsupportedWithShapesError
from opweld.onnx._ops.cells import (
    Activation,
    Cell,
    Kind,
    States,
    activations_named,
    gru_step,
    lstm_step,
    rnn_step,
)
from opweld.onnx._ops.operands import shaped
from opweld.onnx._ops.products import multiply

_MAX_STEPS = 2048
# Whether each direction goes backwards.
_DIRECTIONS = {"forward": [False], "reverse": [True], "bidirectional": [False, True]}


def _at(x: Value, index: int) -> Value:
    return x.narrow(0, index, 1).squeeze(0)


def _stacked(parts: Sequence[Value], axis: int) -> Value:
    return parts[0].builder.concat([x.unsqueeze(axis) for x in parts], axis)


def _unrolled(
    step: Callable[[Value, States], States],
    inputs: Value,
    states: States,
    times: Sequence[int],
    lengths: Value | None,
) -> tuple[list[Value], States]:
    """The hidden state at each time, and the last states. Past its length a sequence rests."""
    outputs = {}
    for t in times:
        new = step(_at(inputs, t), states)
        outputs[t] = new[0]
        if lengths is not None:
            outputs[t] = (lengths > t).where(new[0], 0)
            new = [(lengths > t).where(x, old) for x, old in zip(new, states, strict=True)]
        states = new
    if lengths is not None:
        states = [(lengths > 0).where(x, 0) for x in states]
    return [outputs[t] for t in sorted(times)], states


def _shaped(name: str, x: Value, *shape: Size) -> Value:
    return shaped(name, x, *shape).widen()


@dataclasses.dataclass(frozen=True)
class _Layer:
    """The attributes that the three ops share."""

    activations: Sequence[str] = ()
    activation_alpha: Sequence[float] = ()
    activation_beta: Sequence[float] = ()
    clip: float | None = None
    direction: str = "forward"
    hidden_size: int | None = None
    layout: int = 0

    @classmethod
    def of(cls, attributes: dict[str, Any]) -> _Layer:
        for name in attributes.keys() - {field.name for field in dataclasses.fields(cls)}:
            raise UnsupportedError(f"opweld does not take its attribute {name}")
        return cls(**attributes)

    def _time_first(self, x: Value) -> Value:
        if x.rank != 3:
            raise Error(f"{x} should have rank 3")
        return x.transpose([1, 0, 2]) if self.layout else x

    def _functions(self, node: Node, usual: Sequence[str], count: int) -> list[list[Activation]]:
        names = self.activations or [*usual] * count
        if len(names) < len(usual) * count:
            raise Error(f"it needs {len(usual) * count} activations, not {len(names)}")
        functions = activations_named(node, names, self.activation_alpha, self.activation_beta)
        return [[next(functions) for _ in usual] for _ in range(count)]

    def run(
        self,
        node: Node,
        kind: Kind,
        inputs: tuple[Value, Value, Value, Value | None, Value | None],
        initial: Sequence[Value | None],
        peepholes: Value | None = None,
    ) -> list[Value]:
        x, w, r, bias, lengths = inputs
        if self.direction not in _DIRECTIONS or self.layout not in (0, 1):
            raise Error(f"direction is {self.direction!r}, and layout is {self.layout}")
        backwards, wide = _DIRECTIONS[self.direction], self._time_first(x).widen()
        (steps, batch, features), count = wide.shape, len(backwards)
        size = self.hidden_size or r.shape[r.axis(-1)]
        if not isinstance(steps, int) or not 0 < steps <= _MAX_STEPS:
            state = (batch, count, size) if self.layout else (count, batch, size)
            sequence = (batch, steps, count, size) if self.layout else (steps, *state)
            raise UnsupportedWithShapesError(
                f"its steps are unrolled, so the length of its sequence must be fixed, at 1 to "
                f"{_MAX_STEPS}",
                x.dtype,
                [sequence, *[state] * len(initial)],
            )

        width, zero = kind.gates * size, node.builder.cast(0, wide.dtype)
        w, r = _shaped("W", w, count, width, features), _shaped("R", r, count, width, size)
        bias = _shaped("B", bias or zero.broadcast_to([count, 2 * width]), count, 2 * width)
        peepholes = peepholes and _shaped("P", peepholes, count, 3 * size)
        starts = [
            _shaped("a state", self._time_first(given), count, batch, size)
            if given is not None
            else zero.broadcast_to([count, batch, size])
            for given in initial
        ]
        if lengths is not None:
            lengths = _shaped("sequence_lens", lengths, batch).unsqueeze(1)
            node.builder.forbid((lengths < 0) | (lengths > steps), "a length is out of range")

        sequences, ends = [], []
        for k, functions in enumerate(self._functions(node, kind.activations, count)):
            own, recurrent = (_at(bias, k).narrow(0, start, width) for start in (0, width))
            recurrence, seen = _at(r, k).transpose([1, 0]), peepholes and _at(peepholes, k)
            outputs, last = _unrolled(
                functools.partial(
                    kind.step, Cell(size, recurrence, recurrent, seen, functions, self.clip)
                ),
                multiply(wide, _at(w, k).transpose([1, 0])) + own,
                [_at(start, k) for start in starts],
                range(steps)[:: -1 if backwards[k] else 1],
                lengths,
            )
            sequences.append(_stacked(outputs, self.layout))
            ends.append(last)
        states = [_stacked(both, self.layout) for both in zip(*ends, strict=True)]
        return [y.to(x.dtype) for y in (_stacked(sequences, 1 + self.layout), *states)]


def _rnn(
    node: Node,
    x: Value,
    w: Value,
    r: Value,
    bias: Value | None = None,
    lengths: Value | None = None,
    h: Value | None = None,
    **attributes: Any,  # noqa: ANN401
) -> list[Value]:
    """A sequence of a fixed length."""
    kind = Kind(1, ["Tanh"], rnn_step)
    return _Layer.of(attributes).run(node, kind, (x, w, r, bias, lengths), [h])


def _gru(
    node: Node,
    x: Value,
    w: Value,
    r: Value,
    bias: Value | None = None,
    lengths: Value | None = None,
    h: Value | None = None,
    *,
    linear_before_reset: int = 0,
    **attributes: Any,  # noqa: ANN401
) -> list[Value]:
    """A sequence of a fixed length."""
    kind = Kind(3, ["Sigmoid", "Tanh"], functools.partial(gru_step, bool(linear_before_reset)))
    return _Layer.of(attributes).run(node, kind, (x, w, r, bias, lengths), [h])


def _lstm(
    node: Node,
    x: Value,
    w: Value,
    r: Value,
    bias: Value | None = None,
    lengths: Value | None = None,
    h: Value | None = None,
    c: Value | None = None,
    peepholes: Value | None = None,
    *,
    input_forget: int = 0,
    **attributes: Any,  # noqa: ANN401
) -> list[Value]:
    """A sequence of a fixed length."""
    kind = Kind(4, ["Sigmoid", "Tanh", "Tanh"], functools.partial(lstm_step, bool(input_forget)))
    return _Layer.of(attributes).run(node, kind, (x, w, r, bias, lengths), [h, c], peepholes)


ROWS: Rows = {"GRU": _gru, "LSTM": _lstm, "RNN": _rnn}
