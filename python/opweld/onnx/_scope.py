"""What the names in a graph, a subgraph or a function's body stand for."""

from __future__ import annotations

import dataclasses
from collections import ChainMap
from collections.abc import Callable, Iterable, Mapping
from typing import TypeAlias

import onnx

from opweld._errors import Error
from opweld._frontend import Value


@dataclasses.dataclass(frozen=True)
class Cause:
    place: str
    reason: str
    cure: frozenset[str] = frozenset()
    """The model's inputs of a few integers whose values would remove it."""
    is_of_sizes: bool = False
    """Whether those serve as a shape or as axes here."""


@dataclasses.dataclass(frozen=True)
class Refused:
    """Stands for a tensor that was not built. Only causes that reach an output are reported."""

    causes: tuple[Cause, ...]
    is_data: bool = False
    """Whether its elements certainly differ between calls."""
    flaw: str = ""
    """Why any node that reads it is refused, if that is for its type."""


Entry: TypeAlias = Value | Refused | None


def causes_of(entries: Iterable[Entry]) -> tuple[Cause, ...]:
    refused = [x for x in entries if isinstance(x, Refused)]
    if len(refused) == 1:
        return refused[0].causes
    return tuple(dict.fromkeys(cause for x in refused for cause in x.causes))


@dataclasses.dataclass(frozen=True)
class Scope:
    opsets: Mapping[str, int]
    names: ChainMap[str, Entry | Callable[[], Entry]] = dataclasses.field(default_factory=ChainMap)
    """An initializer is a function, so that it is read only if it is used."""
    attributes: Mapping[str, tuple[onnx.AttributeProto, Scope]] = dataclasses.field(
        default_factory=dict
    )
    """Those of the function's call, each with the scope that it was written in."""
    callers: tuple[str, ...] = ()
    """The names of the nodes whose functions or subgraphs this is in, from the outermost."""
    owner: onnx.NodeProto | None = None
    """In the body that ONNX gives for one of its own ops, the node. It answers for the body."""
    repeats: int = 1
    """How often the loops around it run it."""

    def __getitem__(self, name: str) -> Entry:
        if not name:
            return None
        if name not in self.names:
            raise Error(f"nothing defines {name!r}")
        entry = self.names[name]
        return entry() if callable(entry) else entry

    def attributes_of(self, node: onnx.NodeProto) -> dict[str, tuple[onnx.AttributeProto, Scope]]:
        """Follows references to the function's attributes, and leaves out those not set."""
        return {
            x.name: self.attributes[x.ref_attr_name] if x.ref_attr_name else (x, self)
            for x in node.attribute
            if not x.ref_attr_name or x.ref_attr_name in self.attributes
        }
