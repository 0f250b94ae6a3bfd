"""A StableHLO module as plain data, which outlives its MLIR context and is quick to walk again."""

from __future__ import annotations

import dataclasses
from collections.abc import Mapping, Sequence
from typing import Any

from opweld._frontend.dtypes import DType


@dataclasses.dataclass(frozen=True)
class Tensor:
    dtype: DType
    shape: tuple[int | None, ...]
    """None stands for a size that a call decides."""


@dataclasses.dataclass(frozen=True)
class Foreign:
    """A type that opweld lacks."""

    name: str


@dataclasses.dataclass(eq=False)
class Variable:
    """An SSA value."""

    type: Tensor | Foreign | tuple[Any, ...]
    source: Operation | None = None
    """None for a block's argument."""


@dataclasses.dataclass(eq=False)
class Operation:
    name: str
    operands: list[Variable]
    results: list[Variable]
    attrs: dict[str, Any]
    blocks: list[Block]
    scope: str
    """What the producer calls it, such as "encoder/dot_general". It may be empty."""
    place: str
    """A file and line. It may be empty."""

    def reads(self) -> set[Variable]:
        return set(self.operands).union(*(block.reads() for block in self.blocks))


@dataclasses.dataclass(eq=False)
class Block:
    arguments: list[Variable]
    operations: list[Operation]
    results: list[Variable]

    def reads(self) -> set[Variable]:
        """All that its ops and their regions use."""
        return {x for operation in self.operations for x in operation.reads()} | {*self.results}

    def giving(self, results: Sequence[Variable]) -> Block:
        """With other results, and only the ops that those need."""
        needed, kept = set(results), []
        for operation in reversed(self.operations):
            if not needed.isdisjoint(operation.results):
                kept.append(operation)
                needed |= operation.reads()
        return Block(self.arguments, kept[::-1], list(results))


@dataclasses.dataclass
class Program:
    name: str
    functions: Mapping[str, Block]
    main: Block
    input_names: list[str]
    output_names: list[str]
    size_names: dict[Variable, str] = dataclasses.field(default_factory=dict)
    """What JAX calls the run-time sizes that it passes to its functions."""
