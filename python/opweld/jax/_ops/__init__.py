"""The table of ops. Each module here adds its `ROWS`, which `_row.py` explains."""

from __future__ import annotations

import dataclasses
import importlib
import pkgutil
from collections.abc import Sized

from opweld._errors import UnsupportedError
from opweld.jax._program import Operation
from opweld.jax._row import Row

ROWS: dict[str, Row] = {
    name: row
    for module in pkgutil.iter_modules(__path__)
    for name, row in getattr(
        importlib.import_module(f".{module.name}", __name__), "ROWS", {}
    ).items()
}

_CUSTOM_CALL_HINTS = {
    *("call_target_name", "api_version", "has_side_effect", "indices_of_shape_operands"),
    *("operand_layouts", "result_layouts", "output_operand_aliases"),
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


def normalised(operation: Operation) -> Operation:
    """Undoes two ways in which JAX hides what an op is."""
    attrs = operation.attrs
    # Portable artifacts hold a CHLO op as a composite, whose decomposition would be slower.
    is_chlo = operation.name == "stablehlo.composite" and attrs["name"].startswith("chlo.")
    if is_chlo and attrs["name"] in ROWS and attrs.get("version") == 1:
        settings = attrs.get("composite_attributes", {})
        return dataclasses.replace(operation, name=attrs["name"], attrs=settings)
    # A slice's limits may depend on data though its sizes do not: they are the starts plus those.
    if operation.name == "stablehlo.real_dynamic_slice":
        x, starts, limits, strides = operation.operands
        if (add := limits.source) and add.name == "stablehlo.add" and starts in add.operands:
            operands = [x, starts, add.operands[1 - add.operands.index(starts)], strides]
            return dataclasses.replace(operation, operands=operands, attrs={"has_sizes": True})
    return operation


def row_of(operation: Operation) -> Row:
    name = row_name(operation)
    if name not in ROWS:
        raise UnsupportedError(_why_missing(name))
    row = ROWS[name]
    for attr, value in operation.attrs.items():
        is_hint = "@" in name and (
            attr in _CUSTOM_CALL_HINTS or isinstance(value, Sized) and not len(value)
        )
        if not (attr in row.attrs or attr in row.hints or is_hint):
            raise UnsupportedError(f"the attribute {attr} is unknown")
    return row


def _why_missing(name: str) -> str:
    reasons = (reason for reason, words in _REASONS.items() if any(x in name for x in words))
    return next(reasons, "opweld does not have this op")
