"""What a row of the op table is given."""

from __future__ import annotations

import dataclasses
from collections.abc import Callable, Sequence
from typing import Any, TypeAlias

import torch

from opweld.torch._builder import Builder
from opweld.torch._sizes import Shape, shape_of
from opweld.torch._value import Operand, Value


def _truncated_as_on_x86(x: Value, dtype: torch.dtype) -> Value:
    """NaN and whatever is too large give the lowest integer of the register, which then wraps."""
    if dtype == torch.bool:
        return x.to(dtype)
    register = torch.int64 if dtype in (torch.int64, torch.uint8) else torch.int32
    lowest = torch.iinfo(register).min
    fits: Value = x.widen() < -float(lowest)
    return fits.where(x.to(register), lowest).to(dtype)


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

    @property
    def is_cpu(self) -> bool:
        return self.results[0].is_cpu

    def cast(self, operand: Operand) -> Value:
        is_float = isinstance(operand, Value) and operand.dtype.is_floating_point
        if is_float and self.is_cpu and not self.dtype.is_floating_point:
            return _truncated_as_on_x86(operand, self.dtype)
        return self.builder.cast(operand, self.dtype)


# It takes a `Call` and then the op's own arguments, with a `Value` for each tensor.
Row: TypeAlias = Callable[..., Value | Sequence[Value]]
# The keys are overloads, or packets that stand for all of theirs.
Rows: TypeAlias = dict[Any, Row]
