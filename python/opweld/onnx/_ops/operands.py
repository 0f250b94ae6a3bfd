"""Checks operands, and reads those that give axes and counts, as older opsets' attributes do."""

from __future__ import annotations

from collections.abc import Sequence

from opweld._errors import Error, UnsupportedError
from opweld._frontend import Size, Value


def only_size(x: Value, role: str) -> Size:
    sizes = x.sizes(role)
    if len(sizes) != 1:
        raise Error(f"{role} has {len(sizes)} elements, expected 1")
    return sizes[0]


def fixed(size: Size, role: str) -> int:
    if not isinstance(size, int):
        raise UnsupportedError(f"{role} depends on a run-time size")
    return size


def integers(x: Value | None, role: str, otherwise: Sequence[int] | None = None) -> list[int]:
    return list(otherwise or ()) if x is None else [fixed(n, role) for n in x.sizes(role)]


def distinct_axes(x: Value, axes: Sequence[int]) -> list[int]:
    counted = [x.axis(axis) for axis in axes]
    if len(set(counted)) < len(counted):
        raise Error(f"the axes {list(axes)} name one twice")
    return counted


def shaped(name: str, x: Value, *shape: Size) -> Value:
    """`x`, which must have this shape. Each call checks what depends on run-time sizes."""
    message = f"{name} is {x}, expected the shape {list(shape)}"
    if x.rank != len(shape):
        raise Error(message)
    for size, expected in zip(x.shape, shape, strict=True):
        x.builder.require_equal(size, expected, message)
    return x.reshape(shape)
