"""Remembers which node made each value, for what one node alone does not show."""

from __future__ import annotations

import dataclasses
from collections.abc import Callable, Iterator, Sequence

from opweld._frontend import Value


@dataclasses.dataclass(frozen=True)
class Step:
    op: str
    inputs: Sequence[Value | None]
    redo: Callable[..., Value]
    """The same output of the same node, from other inputs."""

    @property
    def operands(self) -> list[Value]:
        return [x for x in self.inputs if x is not None]


class History:
    def __init__(self) -> None:
        self._steps: dict[Value, Step] = {}
        self.inputs: dict[Value, str] = {}
        """The model's, with their names."""

    def add(self, value: Value, step: Step) -> None:
        # A node that hands a value on, such as Identity, has not made it.
        if not any(value is x for x in step.inputs) and value not in self.inputs:
            self._steps.setdefault(value, step)

    def step_of(self, value: Value) -> Step | None:
        return self._steps.get(value)

    def operands_of(self, value: Value, op: str) -> list[Value]:
        """None unless a node of this op made it."""
        step = self._steps.get(value)
        return step.operands if step is not None and step.op == op else []

    def unknown_ancestors(self, value: Value) -> Iterator[Value]:
        """It, and all that goes into it, up to where the elements are known."""
        seen, pending = set(), [value]
        while pending:
            if (x := pending.pop()) not in seen and x.known is None:
                seen.add(x)
                yield x
                pending += step.operands if (step := self._steps.get(x)) else []
