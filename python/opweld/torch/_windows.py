"""What convolutions and pooling share: numbers for each spatial axis."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

from opweld.torch._sizes import Shape, Size, UnsupportedError
from opweld.torch._value import Value, widened


def per_axis(numbers: Sequence[Size], count: int) -> list[int]:
    """One number stands for all axes."""
    if not all(isinstance(n, int) for n in numbers):
        raise UnsupportedError("its window is known only at run time")
    return list(numbers) * count if len(numbers) == 1 else list(numbers)


def on_both_sides(padding: Sequence[int]) -> list[int]:
    return [amount for amount in padding for _ in range(2)]


def over_windows(op: str, operands: Sequence[Value], shape: Shape, /, **attrs: Any) -> Value:
    """Adds one of opweld's ops on images [N, C, ...], whose layouts the compiler chooses.

    The result is not yet rounded to 16 bits.
    """
    image = operands[0]
    order = tuple(range(image.rank))
    operands = [x.widen().reorder(order) for x in operands]
    return image.builder.composite(op, operands, widened(image.dtype), shape, **attrs)
