"""ONNX's own ops, as the steps of fused and quantized ones."""

from __future__ import annotations

import dataclasses
from typing import Any

from opweld._frontend import Value
from opweld.onnx._node import Node
from opweld.onnx._ops import activations, convolutions, elementwise, norms, pools, products

_FAMILIES = activations, convolutions, elementwise, norms, pools, products
_ROWS = {name: row for family in _FAMILIES for name, row in family.ROWS.items()}
# The node's own is that of another domain.
_OPSET = 23


def standard(node: Node, op: str, /, *inputs: Value | None, **attrs: Any) -> Value:  # noqa: ANN401
    """The op's first output."""
    results = _ROWS[op](dataclasses.replace(node, opset=_OPSET), *inputs, **attrs)
    first = results if isinstance(results, Value) else results[0]
    assert first is not None
    return first
