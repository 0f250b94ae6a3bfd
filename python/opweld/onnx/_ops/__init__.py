"""The rows of all families of ops."""

import functools
import importlib
from collections.abc import Iterator

from opweld.onnx._node import Row, Rows

# Importing all takes as long as translating a small model, so the usual ones come first.
_FAMILIES = (
    *("elementwise", "activations", "views", "products", "convolutions", "pools", "norms"),
    *("constants", "softmax", "reductions", "slices", "indexing", "resizing", "attention"),
    *("quantization", "integer_products", "control", "einsum", "recurrences", "sampling"),
    *("ort_layers", "ort_attention", "ort_quantization"),
    *("losses", "fourier", "determinant", "optimizers", "gguf"),
)


def _families() -> Iterator[Rows]:
    return (importlib.import_module(f"{__name__}.{family}").ROWS for family in _FAMILIES)


@functools.lru_cache(maxsize=1024)
def row_of(op: str) -> Row | None:
    return next((rows[op] for rows in _families() if op in rows), None)


def all_rows() -> Rows:
    return {op: row for rows in _families() for op, row in rows.items()}
