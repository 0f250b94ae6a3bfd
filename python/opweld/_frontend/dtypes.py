"""Types of elements, which are NumPy's."""

from __future__ import annotations

from typing import Any, TypeAlias

import ml_dtypes
import numpy as np

from opweld._errors import UnsupportedError

DType: TypeAlias = np.dtype[Any]

BOOL, INT32, INT64 = np.dtype("bool"), np.dtype("int32"), np.dtype("int64")
FLOAT16, BFLOAT16 = np.dtype("float16"), np.dtype(ml_dtypes.bfloat16)
FLOAT32, FLOAT64 = np.dtype("float32"), np.dtype("float64")


def is_float(dtype: DType) -> bool:
    return dtype in (FLOAT16, BFLOAT16, FLOAT32, FLOAT64)


def is_integer(dtype: DType) -> bool:
    return dtype.kind in "iu"


def widened(dtype: DType) -> DType:
    """The type that a formula of several steps computes in."""
    return FLOAT32 if dtype in (FLOAT16, BFLOAT16) else dtype


def name_of(dtype: DType) -> str:
    """As the compiler knows it."""
    if not (is_float(dtype) or dtype.kind in "biuc"):
        name = "string" if dtype.kind in "OSU" else dtype.name
        raise UnsupportedError(f"opweld has no tensors of type {name}")
    return dtype.name
