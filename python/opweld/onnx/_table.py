"""Finds how an op is built, or why it is not."""

from __future__ import annotations

import functools
import inspect
from collections.abc import Sequence

import onnx
from onnx.defs import OpSchema

from opweld._errors import Error, UnsupportedError
from opweld._frontend import Value
from opweld.onnx import _schemas
from opweld.onnx._node import Row
from opweld.onnx._ops import ROWS
from opweld.onnx._scope import Entry, Refused

_RANDOM = "Bernoulli Multinomial RandomNormal RandomNormalLike RandomUniform RandomUniformLike"
_OUT_OF_SCOPE = {
    "opweld draws no random numbers": _RANDOM,
    "the size of its result depends on data": "Compress ImageDecoder NonMaxSuppression NonZero Unique",
    "opweld has no strings": "RegexFullMatch StringConcat StringNormalizer StringSplit",
    "opweld has no optionals": "Optional OptionalGetElement OptionalHasElement",
    "opweld has no sequences": "ConcatFromSequence SequenceAt SequenceConstruct SequenceEmpty "
    "SequenceErase SequenceInsert SequenceLength SequenceMap SplitToSequence",
}
REASONS = {op: reason for reason, ops in _OUT_OF_SCOPE.items() for op in ops.split()}


def find(domain: str, op: str, opset: int) -> tuple[Row | None, OpSchema | None]:
    """Without a row, the schema has a body. Without a schema, the op is not ONNX's own."""
    name = f"{domain}.{op}" if domain else op
    if name in REASONS:
        raise UnsupportedError(REASONS[name])
    row, schema = ROWS.get(name), _schemas.find(domain, op, opset)
    if schema is not None and schema.since_version > _schemas.NEWEST_OPSET:
        row = None
    if row is None and not _schemas.has_body(schema):
        raise UnsupportedError(f"opweld does not have the op {name}")
    return row, schema


_signature_of = functools.cache(inspect.signature)


def check_signature(row: Row, node: onnx.NodeProto) -> None:
    """That the row takes all that the node has, and needs no more."""
    _, *parameters = _signature_of(row).parameters.values()
    kinds = {x.kind for x in parameters}
    inputs = [x for x in parameters if x.kind in (x.POSITIONAL_ONLY, x.POSITIONAL_OR_KEYWORD)]
    keywords = {x.name: x for x in parameters if x.kind == x.KEYWORD_ONLY}
    given = [x.name for x in node.attribute]
    for name in given:
        if name not in keywords and inspect.Parameter.VAR_KEYWORD not in kinds:
            raise UnsupportedError(f"opweld does not take its attribute {name}")
    for k, name in enumerate(node.input):
        if name and k >= len(inputs) and inspect.Parameter.VAR_POSITIONAL not in kinds:
            raise UnsupportedError(f"opweld does not take its input {k}")
    for k, x in enumerate(inputs):
        if x.default is x.empty and not any(node.input[k : k + 1]):
            raise Error(f"its input {k} is missing")
    for x in keywords.values():
        if x.default is x.empty and x.name not in given:
            raise Error(f"the attribute {x.name} is missing")


def check_refused_inputs(node: onnx.NodeProto, inputs: Sequence[Entry]) -> None:
    """Finds what would be refused even if these inputs could be built."""
    for x in inputs:
        if isinstance(x, Refused) and x.flaw:
            raise UnsupportedError(x.flaw)
    deciding = {"If": inputs[:1], "Loop": inputs[:2]}.get(node.op_type, [])
    if any(map(_is_data, deciding)):
        raise UnsupportedError("the condition depends on data")


def _is_data(x: Entry) -> bool:
    return x.known is None if isinstance(x, Value) else x is not None and x.is_data


def gives_data(node: onnx.NodeProto, inputs: Sequence[Entry]) -> bool:
    if node.op_type in ("Shape", "Size"):
        return False
    return node.op_type in _RANDOM.split() or any(map(_is_data, inputs))
