"""Says why a node is refused, and whether the values of some inputs would cure that."""

from __future__ import annotations

from collections.abc import Sequence

import onnx

from opweld._errors import UnsupportedError
from opweld._frontend import Value, folding
from opweld._frontend.dtypes import INT32, INT64
from opweld._frontend.value import DependsOnDataError
from opweld.onnx._history import History
from opweld.onnx._scope import Cause, Entry, Refused
from opweld.onnx._table import RANDOM_OPS

# How many of their first inputs decide what they do.
_CONTROL_OPS = {"If": 1, "Loop": 2}
# The inputs whose elements decide the size of the result.
_SIZE_INPUTS = {
    "ConstantOfShape": slice(0, 1),
    "Range": slice(0, 3),
    "Resize": slice(2, 4),
    **dict.fromkeys(("Expand", "OneHot", "Pad", "Reshape", "Split", "Tile", "TopK"), slice(1, 2)),
}
# What these search or sum is data, such as the lengths in a batch.
_REDUCTIONS = ("Reduce", "Arg", "TopK", "Cum")


def cause_of(error: UnsupportedError, op: str, place: str, history: History) -> Cause:
    if not isinstance(error, DependsOnDataError) or error.value is None:
        return Cause(place, str(error))
    ancestors = list(history.unknown_ancestors(error.value))
    steps = [step for x in ancestors if (step := history.step_of(x))]
    inputs = [x for x in ancestors if x in history.inputs]
    if not inputs and len(steps) == len(ancestors):
        found = "arithmetic on sizes or constants that opweld cannot do while it compiles"
        return Cause(place, str(error).replace("depends on data", f"depends on {found}"))
    if not all(map(_may_be_sizes, inputs)) or any(x.op.startswith(_REDUCTIONS) for x in steps):
        return Cause(place, str(error))
    cure = frozenset(history.inputs[x] for x in inputs)
    return Cause(place, str(error), cure, is_of_sizes=op not in _CONTROL_OPS)


def _may_be_sizes(x: Value) -> bool:
    is_short = all(isinstance(n, int) and n <= folding.MAX_ELEMENTS for n in x.shape)
    return x.dtype in (INT32, INT64) and x.rank <= 1 and is_short


def check_refused_inputs(node: onnx.NodeProto, inputs: Sequence[Entry]) -> None:
    """Finds what would be refused even if these inputs could be built."""
    for x in inputs:
        if isinstance(x, Refused) and x.flaw:
            raise UnsupportedError(x.flaw)
    if any(map(_is_data, inputs[: _CONTROL_OPS.get(node.op_type, 0)])):
        raise UnsupportedError("the condition depends on data")
    if any(map(_is_data, inputs[_SIZE_INPUTS.get(node.op_type, slice(0))])):
        raise UnsupportedError("the size of its result depends on data")


def _is_data(x: Entry) -> bool:
    return x.known is None if isinstance(x, Value) else x is not None and x.is_data


def gives_data(node: onnx.NodeProto, inputs: Sequence[Entry], causes: Sequence[Cause]) -> bool:
    """Of a node that is refused for these causes."""
    if node.op_type in ("Shape", "Size") or all(cause.cure for cause in causes):
        return False
    return node.op_type in RANDOM_OPS or any(map(_is_data, inputs))
