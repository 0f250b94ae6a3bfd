"""Finds the arguments of a call that share memory, element by element.

The runtime compares only the buffers that the kernels get, and those may be copies.
"""

from __future__ import annotations

from collections.abc import Iterable
from typing import Any, NamedTuple, TypeAlias

import numpy as np

from opweld._errors import Error

# Only its address, shape and strides are read, so the memory may be a GPU's.
Footprint: TypeAlias = np.ndarray[Any, Any]

# The exact answer can take exponential time. Strides that need more steps count as overlapping.
_MAX_WORK = 1_000_000


class Argument(NamedTuple):
    label: str
    footprint: Footprint
    is_written: bool


def _share_memory(a: Footprint, b: Footprint) -> bool:
    return np.may_share_memory(a, b, max_work=_MAX_WORK)  # type: ignore[arg-type]


def overlaps_itself(x: Footprint) -> bool:
    """Only the difference of two indices counts, so both may be 0 up to where they first differ."""
    if x.flags.forc:
        return False
    parts = (x[(0,) * axis] for axis in range(x.ndim))
    return any(_share_memory(part[:1], part[1:]) for part in parts)


def _bounds(x: Footprint) -> tuple[int, int]:
    """The first byte, and the one after the last."""
    reaches = [(size - 1) * stride for size, stride in zip(x.shape, x.strides, strict=True)]
    start = x.ctypes.data + sum(reach for reach in reaches if reach < 0)
    return start, start + sum(map(abs, reaches)) + x.itemsize


def refuse_overlaps(arguments: Iterable[Argument]) -> None:
    """Sweeps upwards through memory, so only arguments whose bounds meet are compared."""
    placed = [(_bounds(x.footprint), x) for x in arguments if x.footprint.size]
    reaching: list[tuple[int, Argument]] = []
    for (start, end), argument in sorted(placed, key=lambda pair: pair[0]):
        reaching = [(other_end, other) for other_end, other in reaching if other_end > start]
        for _, earlier in reaching:
            written, other = (argument, earlier) if argument.is_written else (earlier, argument)
            if written.is_written and _share_memory(written.footprint, other.footprint):
                raise Error(f"{written.label} is written, so it may not overlap {other.label}")
        reaching.append((end, argument))
