"""The table of ops. Each module here adds its `ROWS`, which `_row.py` explains."""

from __future__ import annotations

import importlib
import pkgutil

from opweld.jax._program import Operation
from opweld.jax._row import Row

ROWS: dict[str, Row] = {
    name: row
    for module in pkgutil.iter_modules(__path__)
    for name, row in importlib.import_module(f"{__name__}.{module.name}").ROWS.items()
}

# By a word in the op's name.
_REASONS = {
    "opweld makes no random numbers; JAX's default generator, threefry, needs no such op": ["rng"],
    "a module runs on one device": [
        *("all_gather", "all_reduce", "all_to_all", "collective", "reduce_scatter"),
        *("partition_id", "replica", "async_"),
    ],
    "a module cannot call back or talk to its host": [
        *("callback", "infeed", "outfeed", ".send", ".recv", "after_all", "create_token"),
    ],
    "opweld has no quantized types": ["quantize"],
    "sizes cannot depend on data": ["set_dimension_size"],
    "a module cannot call LAPACK or a GPU's libraries": ["@lapack_", "@cu", "@hip"],
}


def row_name(operation: Operation) -> str:
    """Each target of a custom call has its own row."""
    if operation.name == "stablehlo.custom_call":
        return f"{operation.name} @{operation.attrs['call_target_name']}"
    return operation.name


def why_missing(name: str) -> str:
    reasons = (reason for reason, words in _REASONS.items() if any(x in name for x in words))
    return next(reasons, "opweld does not have this op")
