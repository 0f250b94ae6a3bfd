"""A StableHLO module as plain data, which outlives its MLIR context and is quick to walk again."""

from __future__ import annotations

import dataclasses
from collections.abc import Iterator, Mapping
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
    """A file, line and column. It may be empty."""


@dataclasses.dataclass(eq=False)
class Block:
    arguments: list[Variable]
    operations: list[Operation]
    results: list[Variable]

    def walk(self) -> Iterator[Operation]:
        for operation in self.operations:
            yield operation
            for block in operation.blocks:
                yield from block.walk()


@dataclasses.dataclass
class Program:
    name: str
    functions: Mapping[str, Block]
    main: Block
    input_names: list[str]
    output_names: list[str]
