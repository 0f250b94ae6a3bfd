"""Einsum, as matrix products of two operands at a time."""

from __future__ import annotations

import dataclasses
import re
from collections.abc import Collection

from opweld._errors import Error
from opweld._frontend import Value
from opweld._frontend.contraction import contract
from opweld._frontend.dtypes import is_float
from opweld.onnx._node import Node, Rows

_TERM = re.compile(r"([a-zA-Z]*)(\.\.\.)?([a-zA-Z]*)")


@dataclasses.dataclass(frozen=True)
class _Term:
    x: Value
    labels: list[str]
    """One for each axis. Those of an ellipsis are numbers, counted from its end."""

    def without(self, axes: Collection[int]) -> _Term:
        """Those axes are summed."""
        labels = [label for k, label in enumerate(self.labels) if k not in axes]
        summed = self.x.squeeze(*axes) if self._are_ones(axes) else None
        return _Term(summed or self.x.widen().reduce("sum", axes, keeps_axes=False), labels)

    def _are_ones(self, axes: Collection[int]) -> bool:
        return all(self.x.shape[axis] == 1 for axis in axes)

    def keeping(self, labels: Collection[str]) -> _Term:
        return self.without([k for k, label in enumerate(self.labels) if label not in labels])

    def diagonal(self) -> _Term:
        """In which no label comes twice."""
        repeated = next((x for x in self.labels if self.labels.count(x) > 1), None)
        if repeated is None:
            return self
        first, second = [k for k, label in enumerate(self.labels) if label == repeated][:2]
        others = [k for k in range(self.x.rank) if k not in (first, second)]
        size, builder = self.x.shape[first], self.x.builder
        builder.require_equal(size, self.x.shape[second], f"the axes {repeated} differ in size")
        square = self.x.transpose([*others, first, second])
        taken = square.reshape([*square.shape[:-2], size * size]).take(
            -1, builder.iota(size) * (size + 1)
        )
        return _Term(taken, [*(self.labels[k] for k in others), repeated]).diagonal()


def _labels(term: str, ellipsis_rank: int) -> list[str]:
    if not (match := _TERM.fullmatch(term)):
        raise Error(f"the equation has the term {term!r}")
    numbers = map(str, range(ellipsis_rank if match[2] else 0, 0, -1))
    return [*match[1], *numbers, *match[3]]


def _product(a: _Term, b: _Term, needed: set[str]) -> _Term:
    # An axis of size 1 broadcasts, which is as if it were not there.
    a = a.without([k for k, x in enumerate(a.labels) if a.x.shape[k] == 1 and x in b.labels])
    b = b.without([k for k, x in enumerate(b.labels) if b.x.shape[k] == 1 and x in a.labels])
    a, b = a.keeping({*needed, *b.labels}), b.keeping({*needed, *a.labels})
    if a.x.dtype != b.x.dtype:
        a, b = _Term(a.x.widen(), a.labels), _Term(b.x.widen(), b.labels)
    shared = [x for x in a.labels if x in b.labels]
    batch, depth = [x for x in shared if x in needed], [x for x in shared if x not in needed]
    pairs = ([(a.labels.index(x), b.labels.index(x)) for x in group] for group in (batch, depth))
    free = [x for term in (a, b) for x in term.labels if x not in shared]
    return _Term(contract(a.x, b.x, *pairs), [*batch, *free])


def _einsum(node: Node, *operands: Value, equation: str) -> Value:
    """The operands are multiplied from left to right."""
    left, arrow, right = equation.replace(" ", "").partition("->")
    written = left.split(",")
    if len(written) != len(operands):
        raise Error(f"the equation has {len(written)} terms for {len(operands)} inputs")
    dtype, terms = operands[0].dtype, []
    for x, term in zip(operands, written, strict=True):
        labels = _labels(term, x.rank - len(term.replace("...", "")))
        if len(labels) != x.rank:
            raise Error(f"the term {term!r} does not fit {x}")
        # Narrow integers wrap around alike in a wider type.
        is_narrow = not is_float(dtype) and dtype.itemsize < 4
        terms.append(_Term(x.to("int32") if is_narrow else x, labels).diagonal())
    if not arrow:
        right = "..." + "".join(sorted(x for x in left if x.isalpha() and left.count(x) == 1))
    known = {label for term in terms for label in term.labels}
    output = _labels(right, sum(label.isdigit() for label in known))
    if len(set(output)) < len(output) or not known.issuperset(output):
        raise Error(f"the output {right!r} repeats a label, or has one that no input has")
    total, *rest = terms
    for k, factor in enumerate(rest):
        total = _product(total, factor, {*output, *(x for y in rest[k + 1 :] for x in y.labels)})
    total = total.keeping(output)
    return total.x.transpose(map(total.labels.index, output)).to(dtype)


ROWS: Rows = {"Einsum": _einsum}
