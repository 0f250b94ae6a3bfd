"""A tensor that a loop fills row by row, as `lax.scan` does with its stacked results.

A chain of n updates would go over the whole tensor n times. So the rows are only noted here, and
are joined once, when something needs the tensor. A loop that reads them back, as the gradient of a
scan does, gets the rows themselves.
"""

from __future__ import annotations

from collections.abc import Mapping, Sequence

from opweld._frontend import Size, Value
from opweld._frontend.complex_numbers import on_parts


class Stack(Value):
    def __init__(self, base: Value, axis: int, rows: Mapping[int, Value]) -> None:
        super().__init__(base.builder, base.dtype, base.shape, lambda: self._joined().number)
        self._base, self._axis, self._rows = base, axis, rows
        self._place = base.builder.place

    @staticmethod
    def written(x: Value, row: Value, corner: Sequence[Size | Value]) -> Stack | None:
        """x with `row` at `corner`. None unless that is a whole row at a fixed place."""
        if (found := _row_of(x, corner, row.shape)) is None:
            return None
        axis, index = found
        # Once a tensor is in the graph, joining its rows again would cost more than one update.
        if isinstance(x, Stack) and x._axis == axis and callable(x._number):
            return Stack(x._base, axis, {**x._rows, index: row})
        return Stack(x, axis, {index: row})

    def row_at(self, corner: Sequence[Size | Value], shape: Sequence[Size]) -> Value | None:
        """The slice, if it is one row."""
        found = _row_of(self, corner, shape)
        if found is None or found[0] != self._axis:
            return None
        return self._rows.get(found[1]) or self._unwritten(found[1], 1)

    def _unwritten(self, start: int, count: Size) -> Value:
        return on_parts(lambda x: x.narrow(self._axis, start, count), self._base)

    def _joined(self) -> Value:
        with self.builder.at(*self._place):
            if len(self._rows) == 1:
                [(index, row)] = self._rows.items()
                corner = [index if axis == self._axis else 0 for axis in range(self.rank)]
                return on_parts(lambda x, y: x.update(y, corner), self._base, row)
            parts, end = [], 0
            for index, row in sorted(self._rows.items()):
                parts += [self._unwritten(end, index - end), row] if index > end else [row]
                end = index + 1
            parts.append(self._unwritten(end, self.shape[self._axis] - end))
            return self.builder.concat(parts, self._axis)


def _row_of(
    x: Value, corner: Sequence[Size | Value], shape: Sequence[Size]
) -> tuple[int, int] | None:
    """The axis and index of a box that is one element along that axis, and whole on the others."""
    cut = [axis for axis, size in enumerate(shape) if size != x.shape[axis]]
    if len(cut) == 1 and shape[cut[0]] == 1 and isinstance(index := corner[cut[0]], int):
        return cut[0], index
    return None
