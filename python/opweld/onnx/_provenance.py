"""Traces a shape or an axis back to the model's inputs, whose values `Backend` may compile for."""

from __future__ import annotations

from collections.abc import Sequence

from opweld._frontend import Value, folding
from opweld._frontend.dtypes import INT32, INT64
from opweld.onnx._scope import Entry


class Provenance:
    def __init__(self) -> None:
        # For each value that is nothing but such inputs and arithmetic on them, their names.
        self._inputs: dict[Value, frozenset[str]] = {}

    def add_input(self, name: str, value: Value) -> None:
        is_short = all(isinstance(n, int) and n <= folding.MAX_ELEMENTS for n in value.shape)
        if value.dtype in (INT32, INT64) and value.rank <= 1 and is_short:
            self._inputs[value] = frozenset([name])

    def add_node(self, op: str, inputs: Sequence[Entry], outputs: Sequence[Entry]) -> None:
        # What is searched or summed, such as the lengths of a batch, is data.
        if not self._inputs or op.startswith(("Reduce", "Arg", "TopK", "Cum")):
            return
        if sources := self._sources(inputs):
            for x in outputs:
                if isinstance(x, Value) and x.known is None:
                    self._inputs.setdefault(x, sources)

    def cure(self, value: Value, inputs: Sequence[Entry]) -> frozenset[str]:
        """The inputs that would make `value` known, which a row has made of `inputs`."""
        if any(value is x for x in inputs):
            return self._sources([value])
        return self._sources([x for x in inputs if x in self._inputs])

    def _sources(self, entries: Sequence[Entry]) -> frozenset[str]:
        unknown = [x for x in entries if isinstance(x, Value) and x.known is None]
        if not all(x in self._inputs for x in unknown):
            return frozenset()
        return frozenset(name for x in unknown for name in self._inputs[x])
