"""What a row of the table of ops is, and what it is given.

A row's function takes an `Op`, then the operands as `Value`s, then the attributes as keywords:

    def _transpose(op: Op, x: Value, *, permutation: list[int]) -> Value:
        return x.transpose(permutation)

    ROWS = {"stablehlo.transpose": Row(_transpose, by_parts=True)}

It returns one `Value` or a list of them, which the walk checks against the declared types. An
optional attribute needs a default. One that the function does not name is refused, unless it is
among the row's `hints`. To refuse anything else, raise `UnsupportedError` with the cause alone.

An attribute is an int, float, bool, str (an enum too, as in "LT"), list or dict; an array if it has
dense elements; or a namespace with the specification's fields, if it holds dimension numbers.
"""

from __future__ import annotations

import dataclasses
import functools
import inspect
from collections.abc import Callable, Collection, Sequence
from typing import TYPE_CHECKING, Any

from opweld._frontend import Builder
from opweld._frontend.dtypes import DType
from opweld.jax._program import Tensor

if TYPE_CHECKING:
    from opweld.jax._region import Region


@dataclasses.dataclass(frozen=True)
class Op:
    builder: Builder
    types: Sequence[Tensor]
    """As its results are declared."""
    regions: Sequence[Region]
    function: Callable[[str], Region]
    """The body of one of the module's functions."""

    @property
    def dtype(self) -> DType:
        """That of the first result."""
        return self.types[0].dtype


@dataclasses.dataclass(frozen=True)
class Row:
    build: Callable[..., Any]
    note: str = ""
    """For the reference: what is refused, or what a user would not expect."""
    hints: Collection[str] = ()
    """Attributes that do not change the result."""
    by_parts: bool = False
    """The op moves elements or is linear. With a complex result, `build` runs once on the real
    parts of the complex operands and once on their imaginary parts, and sees only real types."""
    is_elementwise: bool = False
    """`build` broadcasts its operands, so it can run a region of scalars on whole tensors."""
    passes: Collection[str] = ()
    """Attributes that `build` takes in its `**attrs`."""

    @functools.cached_property
    def attrs(self) -> frozenset[str]:
        parameters = inspect.signature(self.build).parameters.values()
        return frozenset([*self.passes, *(x.name for x in parameters if x.kind == x.KEYWORD_ONLY)])
