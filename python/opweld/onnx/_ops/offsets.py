"""Finds the length of a slice whose start is data, as in `x[i : i + 4]`."""

from __future__ import annotations

import dataclasses

from opweld._frontend import Size, Value, sizes
from opweld._frontend.dtypes import INT64
from opweld.onnx._history import History

_MAX_DEPTH = 12
_VIEWS = ("Flatten", "Reshape", "Squeeze", "Unsqueeze")


@dataclasses.dataclass(frozen=True)
class Offset:
    """An integer that lies `distance` beyond an element of data, or else beyond 0."""

    distance: Size
    base: tuple[Value, int] | None = None


def offsets_of(history: History, x: Value, depth: int = _MAX_DEPTH) -> list[Offset]:
    """For each element. There are none if their number is a run-time size."""
    if x.known is not None:
        return [Offset(size) for size in x.sizes("a bound")]
    count, step = sizes.product(x.shape), history.step_of(x)
    if not isinstance(count, int):
        return []
    own = [Offset(0, (x, k)) for k in range(count)]
    if step is None or depth == 0:
        return own
    first, *others = step.operands
    is_widening = step.op == "Cast" and first.dtype.kind == "i" and x.dtype == INT64
    if step.op in _VIEWS or is_widening:
        return offsets_of(history, first, depth - 1)
    if step.op == "Concat" and x.rank == 1:
        return [y for part in step.operands for y in offsets_of(history, part, depth - 1)]
    if step.op in ("Add", "Sub"):
        data, amount = (
            (others[0], first) if step.op == "Add" and first.is_foldable else (first, others[0])
        )
        if amount.is_foldable and sizes.product(data.shape) == count:
            amounts = (amount if step.op == "Add" else -amount).broadcast_to(x.shape).sizes("")
            found = zip(offsets_of(history, data, depth - 1), amounts, strict=True)
            return [Offset(y.distance + more, y.base) for y, more in found]
    return own
