"""Complex tensors as two real ones, which is how the primitives take them."""

from __future__ import annotations

from collections.abc import Callable, Sequence

from opweld._frontend.value import Value


def parts_of(z: Value) -> tuple[Value, Value]:
    """The real and imaginary part of a complex tensor."""
    dtype = z.dtype.type(0).real.dtype
    if z.known is not None:
        return z.builder.constant(z.known.real), z.builder.constant(z.known.imag)
    real, imaginary = (
        z.builder.composite(name, z, dtype=dtype, shape=z.shape) for name in ("CReal", "CImag")
    )
    return real, imaginary


def complex_of(real: Value, imaginary: Value) -> Value:
    real, imaginary = real.builder.align(real, imaginary)
    dtype = f"complex{16 * real.dtype.itemsize}"
    return real.builder.composite("Complex", real, imaginary, dtype=dtype, shape=real.shape)


def on_parts(function: Callable[..., Value], *operands: Value) -> Value:
    """Applies a function that moves elements or is linear, to operands that may be complex."""
    if all(x.dtype.kind != "c" for x in operands):
        return function(*operands)
    pairs = [parts_of(x) if x.dtype.kind == "c" else (x, x) for x in operands]
    return complex_of(*(function(*parts) for parts in zip(*pairs, strict=True)))


def product_of_parts(
    times: Callable[[Value, Value], Value], a: Sequence[Value], b: Sequence[Value]
) -> tuple[Value, Value]:
    """(p + qi)(r + si), for any product `times` of real tensors."""
    (p, q), (r, s) = a, b
    return times(p, r) - times(q, s), times(p, s) + times(q, r)
