"""What a row of the table of ONNX's ops is, and what it is told."""

from __future__ import annotations

import dataclasses
from collections.abc import Callable, Sequence
from typing import Protocol, TypeAlias

import onnx

from opweld._errors import UnsupportedError
from opweld._frontend import Builder, Shape, Value
from opweld._frontend.dtypes import DType
from opweld.onnx._history import History


@dataclasses.dataclass(frozen=True)
class Node:
    builder: Builder
    proto: onnx.NodeProto
    opset: int
    """The version of its domain that the model imports."""
    history: History

    def wants(self, output: int) -> bool:
        """Whether the model names this optional output."""
        return output < len(self.proto.output) and self.proto.output[output] != ""


class UnsupportedWithShapesError(UnsupportedError):
    """Gives the types of the refused node's outputs, so that later nodes can be checked too."""

    def __init__(self, message: str, dtype: DType, shapes: Sequence[Shape]) -> None:
        super().__init__(message)
        self.dtype, self.shapes = dtype, shapes


class Subgraph(Protocol):
    """An attribute that is a graph. Each call adds its nodes once more."""

    @property
    def proto(self) -> onnx.GraphProto: ...

    def __call__(self, *inputs: Value) -> list[Value]: ...

    def unrolled(self, count: int) -> Subgraph:
        """To be called `count` times. It refuses a count that would make too many nodes."""
        ...


# `def row(node, x, optional=None, *, attribute=default)`. An input that is left out is None. A text
# is a str, a list a list, a tensor a NumPy array, and a graph a `Subgraph`. A node with an input or
# attribute that its row does not take is refused, and so is an output that its row does not give.
Row: TypeAlias = Callable[..., Value | Sequence[Value | None]]
# By the op's name, after its domain and a dot unless that is ONNX's own.
Rows: TypeAlias = dict[str, Row]
