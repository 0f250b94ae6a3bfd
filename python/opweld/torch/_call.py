"""What a row of the op table is given."""

from __future__ import annotations

import dataclasses
from collections.abc import Callable, Sequence
from typing import Any, TypeAlias

import torch

from opweld.torch._builder import Builder, Operand, Value
from opweld.torch._sizes import Shape, shape_of


@dataclasses.dataclass(frozen=True)
class Call:
    """One use of an ATen op. The row's results are cast and reshaped to those that were traced."""

    builder: Builder
    traced: Sequence[Any]
    """The positional arguments, as fake tensors and numbers."""
    results: Sequence[torch.Tensor]

    @property
    def dtype(self) -> torch.dtype:
        return self.results[0].dtype

    @property
    def shape(self) -> Shape:
        return shape_of(self.results[0])

    def cast(self, operand: Operand) -> Value:
        return self.builder.cast(operand, self.dtype)


# It takes a `Call` and then the op's own arguments, with a `Value` for each tensor.
Row: TypeAlias = Callable[..., Value | Sequence[Value]]
# The keys are overloads, or packets that stand for all of theirs.
Rows: TypeAlias = dict[Any, Row]
