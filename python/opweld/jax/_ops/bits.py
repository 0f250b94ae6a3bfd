"""Ops on the bits of numbers."""

from __future__ import annotations

import ml_dtypes
import numpy as np
from numpy.typing import DTypeLike

from opweld._errors import UnsupportedError
from opweld._frontend import Value
from opweld._frontend.dtypes import BOOL, is_float
from opweld.jax._row import Op, Row


def _width(x: Value) -> int:
    return 8 * x.dtype.itemsize


def _as(x: Value, dtype: DTypeLike) -> Value:
    """The same bits in a type of the same width."""
    return x.builder.primitive("map", x, dtype=dtype, kind="bitcast")


def total_order(x: Value) -> Value:
    """Integers that compare as floats do in the order -NaN < -inf < -0 < +0 < inf < NaN."""
    if not is_float(x.dtype):
        return x
    bits = _as(x, f"int{_width(x)}")
    return (bits < 0).where(bits ^ np.iinfo(bits.dtype).max, bits)


def _bitcast_convert(op: Op, x: Value) -> Value:
    if x.dtype == op.dtype:
        return x
    if x.dtype.kind == "c":
        # The verifier allows only the other complex type here.
        raise UnsupportedError("it does not change the width of complex numbers")
    if x.dtype == BOOL:
        places = op.builder.iota(x.shape[-1]).to("uint64")
        packed = x.to("uint64").map("shift_left", places).reduce("sum", [-1], keeps_axes=False)
        return _as(packed.to(f"uint{8 * op.dtype.itemsize}"), op.dtype)
    if op.dtype == BOOL:
        bits = _as(x, f"uint{_width(x)}").unsqueeze(-1)
        return (bits.map("shift_right", op.builder.iota(_width(x)).to(bits.dtype)) & 1).to(BOOL)
    if x.dtype.itemsize == op.dtype.itemsize:
        return _as(x, op.dtype)
    y = op.builder.composite("Bitcast", x, dst_type=op.dtype.name)
    return y.reshape(x.shape[:-1]) if x.dtype.itemsize < op.dtype.itemsize else y


def _shift_right(sign: str) -> Row:
    def build(op: Op, x: Value, count: Value) -> Value:
        dtype = f"{sign}{_width(x)}"
        return x.to(dtype).map("shift_right", count.to(dtype)).to(op.dtype)

    return Row(build, is_elementwise=True)


def _count(name: str) -> Row:
    return Row(
        lambda op, x: op.builder.composite(name, x, dtype=x.dtype, shape=x.shape),
        is_elementwise=True,
    )


def _multiply_high(op: Op, x: Value, y: Value) -> Value:
    """The upper half of the whole product."""
    width, is_signed = _width(x), x.dtype.kind == "i"
    if width < 64:
        wide = f"{x.dtype.kind}{width // 4}"
        return (x.to(wide) * y.to(wide)).map("shift_right", width).to(op.dtype)

    def halves(z: Value) -> tuple[Value, Value]:
        return z.to("uint64").map("shift_right", 32), z.to("uint64") & 0xFFFFFFFF

    (a, b), (c, d) = halves(x), halves(y)
    carry, middle = halves(a * d + halves(b * d)[0])
    high = (a * c + carry + halves(b * c + middle)[0]).to(op.dtype)
    return high - (x < 0).where(y, 0) - (y < 0).where(x, 0) if is_signed else high


def _reduce_precision(op: Op, x: Value, *, exponent_bits: int, mantissa_bits: int) -> Value:
    """Rounds the mantissa to nearest even. What the exponent cannot hold is infinite or zero."""
    info, rounded = ml_dtypes.finfo(x.dtype), x  # type: ignore[no-untyped-call]
    if (dropped := info.nmant - mantissa_bits) > 0:
        bits = _as(x, f"uint{_width(x)}")
        bits += (bits.map("shift_right", dropped) & 1) + (2 ** (dropped - 1) - 1)
        rounded = _as(bits.map("shift_right", dropped).map("shift_left", dropped), x.dtype)
    if exponent_bits < info.nexp:
        largest, size = 2 ** (exponent_bits - 1) - 1, rounded.map("abs")
        flushed = (size < 2.0 ** (1 - largest)).where(0, size)
        rounded = (size >= 2.0 ** (largest + 1)).where(np.inf, flushed).map("copysign", x)
    return x if rounded is x else x.map("is_nan").where(x, rounded)


def _logic(kind: str) -> Row:
    return Row(lambda op, *operands: op.builder.map(kind, *operands), is_elementwise=True)


ROWS = {
    **{f"stablehlo.{kind}": _logic(kind) for kind in ("and", "or", "xor", "not", "shift_left")},
    "stablehlo.shift_right_arithmetic": _shift_right("int"),
    "stablehlo.shift_right_logical": _shift_right("uint"),
    "stablehlo.popcnt": _count("PopulationCount"),
    "stablehlo.count_leading_zeros": _count("CountLeadingZeros"),
    "stablehlo.bitcast_convert": Row(
        _bitcast_convert, "Not between the two complex types.", is_elementwise=True
    ),
    "stablehlo.reduce_precision": Row(_reduce_precision, is_elementwise=True),
    "chlo.mulhi": Row(_multiply_high, is_elementwise=True),
}
