"""Weights of types that the compiler lacks, such as int4 and float8.

They are held as bytes, and decoded by elementwise ops, which a product runs in its registers.
"""

from __future__ import annotations

import dataclasses
from collections.abc import Sequence
from typing import Any

import ml_dtypes
import numpy as np
from numpy.typing import NDArray

from opweld._errors import UnsupportedError
from opweld._frontend import Value
from opweld._frontend.dtypes import FLOAT32, INT32, DType, is_float

_FLOAT32 = np.finfo(FLOAT32)


def is_narrow(dtype: DType) -> bool:
    return dtype.type.__module__ == ml_dtypes.__name__ and not is_float(dtype)


def _is_integer(dtype: DType) -> bool:
    return "int" in dtype.name


def _limits(dtype: DType) -> Any:  # noqa: ANN401
    describe: Any = ml_dtypes.iinfo if _is_integer(dtype) else ml_dtypes.finfo
    return describe(dtype)


def unpack(packed: Value, bits: int, axis: int = -1, is_high_first: bool = False) -> Value:
    """The unsigned fields of each byte, one after another along `axis`."""
    axis, count = packed.axis(axis), 8 // bits
    if count == 1:
        return packed
    shifts = np.arange(0, 8, bits)[:: -1 if is_high_first else 1]
    shifts = shifts.reshape(count, *[1] * (packed.rank - 1 - axis))
    spread = packed.unsqueeze(axis + 1).map("shift_right", packed.builder.constant(shifts, "uint8"))
    return spread.map("and", 2**bits - 1).reshape(packed.resized(axis, packed.shape[axis] * count))


def unpacked_array(packed: NDArray[Any], bits: int) -> NDArray[Any]:
    """`unpack` while compiling, along the last axis."""
    fields: NDArray[Any] = packed[..., None] >> np.arange(0, 8, bits, dtype=np.uint8) & 2**bits - 1
    return fields.reshape(*packed.shape[:-1], -1)


def _packed_array(codes: NDArray[Any], bits: int, axis: int) -> NDArray[Any]:
    count, lines = 8 // bits, np.moveaxis(codes, axis, 0)
    packed: NDArray[Any] = (
        sum(lines[k::count] << k * bits for k in range(1, count)) + lines[::count]
    )
    return np.moveaxis(packed, 0, axis)


def look_up(codes: Value, table: Sequence[float]) -> Value:
    """table[codes] in float32, by selects. A product could not run a gather in its registers."""
    choices = [codes.builder.constant(x, FLOAT32) for x in table]
    for bit in range((len(table) - 1).bit_length()):
        is_set = (codes & 1 << bit).map("ne", 0)
        choices = list(map(is_set.where, choices[1::2], choices[::2]))
    return choices[0]


def _finite_floats(codes: Value, dtype: DType) -> Value:
    """The fields move to their places in a float32.

    It has no comparisons, since their bools would be as small as the weights, and be stored too.
    """

    def as_float(bits: Value, shift: int) -> Value:
        return bits.builder.composite("Bitcast", bits.map("shift_left", shift), dst_type="float32")

    info, codes = _limits(dtype), codes.to(INT32)
    rebiased = (codes & 2 ** (info.bits - 1) - 1) + (info.minexp - _FLOAT32.minexp << info.nmant)
    normal = as_float(rebiased, _FLOAT32.nmant - info.nmant)
    # A subnormal 0.f × 2ᵉ has been read as 1.f × 2ᵉ⁻¹.
    size = normal.map("min", normal * 2 - float(info.smallest_normal))
    return size.map("copysign", as_float(codes, _FLOAT32.bits - info.bits))


def as_parameter(x: Value | None, name: str) -> Value | None:
    """For scales and zero points, which are few: each element gets a type that the compiler has."""
    if x is None or not is_narrow(x.dtype):
        return x
    wide = np.dtype("int8") if _is_integer(x.dtype) else FLOAT32
    return x.builder.parameter(name, _elements(x).astype(wide))


def _elements(x: Value) -> NDArray[Any]:
    if x.known is None:
        raise UnsupportedError(f"only a weight may have the type {x.dtype.name}")
    return x.known


@dataclasses.dataclass(frozen=True)
class Stored:
    """A quantized tensor as the module holds it."""

    data: Value
    dtype: DType
    bits: int = 8
    axis: int = 0
    """Along which a byte of `data` holds several elements, if they take under 8 bits."""

    @classmethod
    def of(cls, x: Value, name: str, axes: Sequence[int]) -> Stored:
        """Packs a narrow weight along the first of `axes` that fills whole bytes."""
        if not is_narrow(x.dtype):
            return cls(x, x.dtype)
        elements = _elements(x)
        if _is_integer(x.dtype):
            info = _limits(x.dtype)
            codes, bits = (elements.astype(np.int8) - info.min).view(np.uint8), info.bits
        else:
            codes, bits = elements.view(np.uint8), _limits(x.dtype).bits
            is_used = np.bincount(codes.reshape(-1), minlength=1) > 0
            if not np.isfinite(np.flatnonzero(is_used).astype(np.uint8).view(x.dtype)).all():
                return cls(x.builder.parameter(name, elements.astype(FLOAT32)), FLOAT32)
        for axis in axes if bits <= 4 else ():
            if elements.shape[axis] % (8 // bits) == 0:
                packed = x.builder.parameter(name, _packed_array(codes, bits, axis))
                return cls(packed, x.dtype, bits, axis)
        return cls(x.builder.parameter(name, codes), x.dtype)

    def take(self, axis: int, indices: Value) -> Stored:
        """By a vector of indices, and not along the packed axis."""
        return dataclasses.replace(self, data=self.data.take(axis, indices))

    def decoded(self) -> Value:
        """The elements, exactly."""
        codes = unpack(self.data, self.bits, self.axis) if self.bits < 8 else self.data
        if not is_narrow(self.dtype):
            return codes
        if not _is_integer(self.dtype):
            return _finite_floats(codes, self.dtype)
        lowest = _limits(self.dtype).min
        return codes.to(FLOAT32) + lowest if lowest else codes
