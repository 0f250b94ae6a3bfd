"""Turns a caller's names, types, attrs and arrays into what the compiler's builder takes."""

from __future__ import annotations

import math
import re
from typing import Any

import numpy as np
from numpy.typing import DTypeLike, NDArray

from opweld._errors import Error

_OTHER_NAMES = {"float": "float32", "int": "int32"}


def text(value: object, role: str) -> str:
    """Text crosses into C as UTF-8, which ends at a null character and has no surrogates."""
    if not isinstance(value, str) or re.search("[\0\ud800-\udfff]", value):
        raise Error(f"{role} is {value!r}, expected text")
    return value


def dtype_name(dtype: DTypeLike) -> str:
    """Takes a name, or a type of NumPy, JAX or PyTorch."""
    if isinstance(dtype, str):
        name = text(dtype, "a type").lower()
        return _OTHER_NAMES.get(name, name)
    if type(dtype).__module__ == "torch":
        return str(dtype).removeprefix("torch.")
    try:
        return np.dtype(dtype).name
    except TypeError:
        raise Error(f"{dtype!r} is no type of element") from None


def literal(value: object, role: str, lists_allowed: int = 2) -> Any:  # noqa: ANN401
    """A copy of plain numbers, text and lists. Every NaN becomes the one that JSON can hold."""
    if hasattr(value, "tolist"):
        value = value.tolist()
    if isinstance(value, list | tuple) and lists_allowed:
        return [literal(item, role, lists_allowed - 1) for item in value]
    if isinstance(value, str):
        return text(value, role)
    if isinstance(value, int) and -(2**63) <= value < 2**64:
        return value
    if not isinstance(value, int | float):
        raise Error(f"{role} holds a {type(value).__name__}, expected numbers or text")
    try:
        return math.nan if math.isnan(value) else float(value)
    except OverflowError:
        raise Error(f"{role} is too large for a float64") from None


def _to_bfloat16(wide: NDArray[np.float64]) -> NDArray[np.uint16]:
    """Rounds once, by way of a float32 whose last bit tells that it is inexact."""
    narrow = wide.astype(np.float32)
    is_inexact = abs(narrow - wide) > 0
    bits = (narrow.view(np.uint32) - (abs(narrow) > abs(wide))) | is_inexact
    rounded: NDArray[np.uint16] = ((bits + 0x7FFF + (bits >> 16 & 1)) >> 16).astype(np.uint16)
    return rounded


@np.errstate(all="ignore")
def elements(array: NDArray[Any], dtype: str) -> bytes:
    """The elements of a real array in the type `dtype`. An integer must fit."""
    flat = array.ravel()
    if flat.dtype == np.float32 and dtype == "float32" and not np.isnan(flat).any():
        return flat.tobytes()
    if re.fullmatch("u?int(8|16|32|64)", dtype):
        limits = np.iinfo(dtype)
        for number in (flat.min().item(), flat.max().item()) if flat.size else ():
            if not limits.min - 1 < number < limits.max + 1:
                raise Error(f"a constant: the number {number} does not fit in {dtype}")
        return flat.astype(dtype).tobytes()
    if re.fullmatch("bfloat16|float(16|32|64)", dtype):
        wide = flat.astype(np.float64)
        wide[np.isnan(wide)] = math.nan
        return (_to_bfloat16(wide) if dtype == "bfloat16" else wide.astype(dtype)).tobytes()
    return flat.astype(bool).tobytes()
