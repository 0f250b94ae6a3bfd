"""The body of an op or a function, which a row may run or recognise."""

from __future__ import annotations

import dataclasses
from collections.abc import Callable, Sequence
from typing import Any, TypeAlias

import numpy as np

from opweld._frontend import Value
from opweld._frontend.dtypes import BOOL
from opweld._frontend.sizes import broadcast_shapes
from opweld.jax._program import Block, Tensor, Variable

Expression: TypeAlias = int | tuple[Any, ...]
"""An argument's number, or an op's name without its dialect, its attributes and its operands."""

_COMBINERS = {"add": "sum", "multiply": "prod", "maximum": "max", "minimum": "min"}
_COMBINERS_OF_BOOLS = {
    **dict.fromkeys(["add", "or", "maximum"], "max"),
    **dict.fromkeys(["multiply", "and", "minimum"], "min"),
}


@dataclasses.dataclass(frozen=True)
class Region:
    block: Block
    _run: Callable[[Block, Sequence[Any]], list[Any]]

    def run(self, *arguments: Any) -> list[Any]:  # noqa: ANN401
        """Adds its ops to the graph, for arguments of the declared types."""
        return self._run(self.block, arguments)

    def map(self, *tensors: Value) -> list[Value]:
        """Runs a region of scalars on each element of tensors that broadcast to one shape.

        They are cast to the arguments' types, which the specification lets be wider.
        """
        typed = [x.to(dtype) for x, dtype in zip(tensors, self.dtypes, strict=True)]
        shape = broadcast_shapes(*(x.shape for x in tensors))
        return [x.broadcast_to(shape) for x in self.run(*typed)]

    def giving(self, results: Sequence[Variable]) -> Region:
        return Region(self.block.giving(results), self._run)

    def narrowed(self, number: int) -> Region | None:
        """Of a body that combines several tensors, the part for one, unless it reads the others."""
        own = [number, number + len(self.block.results)]
        part = self.giving([self.block.results[number]])
        if not part.arguments_read <= set(own):
            return None
        arguments = [self.block.arguments[k] for k in own]
        return Region(dataclasses.replace(part.block, arguments=arguments), self._run)

    @property
    def arguments_read(self) -> set[int]:
        read = self.block.reads()
        return {k for k, argument in enumerate(self.block.arguments) if argument in read}

    @property
    def dtypes(self) -> list[np.dtype[Any]]:
        """Those of its arguments."""
        return [x.type.dtype for x in self.block.arguments if isinstance(x.type, Tensor)]

    @property
    def combiner(self) -> str | None:
        """What it makes of its two arguments, if that is one plain step.

        That is "sum", "prod", "max" or "min", as for `Value.reduce`, so "max" for the `or` of
        bools; or "first" or "second", if it returns that argument.
        """
        if len(self.block.arguments) != 2 or len(self.block.results) != 1:
            return None
        match self.expression(self.block.results[0]):
            case int(number):
                return ("first", "second")[number]
            case (name, _, 0, 1) | (name, _, 1, 0):
                return (_COMBINERS_OF_BOOLS if self.dtypes[0] == BOOL else _COMBINERS).get(name)
        return None

    def expression(self, variable: Variable, depth: int = 12) -> Expression:
        """How it is computed, as a tree for `match`.

        The attributes of `compare` are its direction, followed by " TOTALORDER" if it has that.
        What comes from outside or lies too deep is ("opaque", the variable).
        """
        if variable in self.block.arguments:
            return self.block.arguments.index(variable)
        op = variable.source
        if op is None or op.blocks or len(op.results) > 1 or depth == 0:
            return "opaque", variable
        name = op.name.partition(".")[2]
        if name == "compare":
            is_total = op.attrs.get("compare_type") == "TOTALORDER"
            attrs = op.attrs["comparison_direction"] + " TOTALORDER" * is_total
        else:
            plain = [x.tobytes() if isinstance(x, np.ndarray) else x for x in op.attrs.values()]
            attrs = (op.results[0].type, *plain)
        return name, attrs, *(self.expression(x, depth - 1) for x in op.operands)
