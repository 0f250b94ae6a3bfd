"""Reproducible input arrays, and the comparison of results with the reference."""

from collections.abc import Sequence
from typing import Any

import ml_dtypes
import numpy as np

from benchmarks.harness.arrays import Array
from benchmarks.kernels.catalog import Tensor, Workload

DTYPES: dict[str, Any] = {"float32": np.float32, "bfloat16": ml_dtypes.bfloat16}

_MASKED = -10000.0
_TOLERANCE = {"float32": 5e-4, "bfloat16": 2e-2}
_CHUNK = 1 << 16


def make_inputs(workload: Workload) -> list[Array]:
    rng = np.random.default_rng(0)
    return [_draw(t, rng).astype(DTYPES[t.dtype], copy=False) for t in workload.inputs]


def _draw(tensor: Tensor, rng: np.random.Generator) -> Array:
    shape = tensor.shape
    match tensor.fill:
        case "normal":
            return rng.standard_normal(shape, np.float32)
        case "weight":
            return 0.02 * rng.standard_normal(shape, np.float32)
        case "gain":
            return 0.5 + rng.random(shape, np.float32)
        case "positive":
            return 0.01 + rng.random(shape, np.float32)
        case "mask":
            length = shape[-1]
            kept = rng.integers(length // 2, length + 1, (*shape[:-1], 1))
            return np.where(np.arange(length) < kept, 0.0, _MASKED)
        case "one_hot":
            labels = rng.integers(0, shape[-1], (*shape[:-1], 1))
            return np.where(np.arange(shape[-1]) == labels, 1.0, 0.0)


def find_mismatch(
    workload: Workload, actual: Sequence[Array], expected: Sequence[Array]
) -> str | None:
    """Describes the first wrong result; both lists hold outputs, then updated inputs."""
    tensors = [*workload.outputs, *(t for t in workload.inputs if t.updated)]
    if len(actual) != len(tensors):
        return f"{len(actual)} results instead of {len(tensors)}"
    for tensor, got, want in zip(tensors, actual, expected, strict=True):
        if got.shape != tensor.shape or got.dtype != DTYPES[tensor.dtype]:
            return f"{tensor.name} is {got.dtype}{list(got.shape)}"
        if not got.flags.c_contiguous:
            return f"{tensor.name} is not row-major"
        error = _scaled_error(got.reshape(-1), want.reshape(-1))
        if not error <= _TOLERANCE[tensor.dtype]:
            return f"{tensor.name} is off by {error:.1e}"
    return None


def _scaled_error(got: Array, want: Array) -> float:
    """The largest |got - want| / (|want| + rms(want)), or NaN if `got` holds one."""
    errors = []
    for start in range(0, got.size, _CHUNK):
        a = got[start : start + _CHUNK].astype(np.float32)
        b = np.asarray(want[start : start + _CHUNK], np.float32)
        rms = np.sqrt(np.mean(b * b)) + np.finfo(np.float32).tiny
        errors.append(np.max(np.abs(a - b) / (np.abs(b) + rms)))
    return float(np.max(errors))
