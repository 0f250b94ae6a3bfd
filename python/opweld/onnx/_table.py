"""Finds how an op is built, or why it is not."""

from __future__ import annotations

import functools
import inspect

import onnx

from opweld._errors import Error, UnsupportedError
from opweld.onnx import _schemas
from opweld.onnx._node import Row
from opweld.onnx._ops import row_of

RANDOM_OPS = ["Bernoulli", "Multinomial"]
RANDOM_OPS += [f"Random{kind}{like}" for kind in ("Normal", "Uniform") for like in ("", "Like")]
_SEQUENCE_OPS = ["At", "Construct", "Empty", "Erase", "Insert", "Length", "Map"]
_OUT_OF_SCOPE = {
    "opweld draws no random numbers": RANDOM_OPS,
    "the size of its result depends on data": [
        *("Compress", "ImageDecoder", "NonMaxSuppression", "NonZero", "Unique")
    ],
    "opweld has no strings": ["RegexFullMatch", "StringConcat", "StringNormalizer", "StringSplit"],
    "opweld has no optionals": ["Optional", "OptionalGetElement", "OptionalHasElement"],
    "opweld has no sequences": [
        *("ConcatFromSequence", "SplitToSequence", *(f"Sequence{op}" for op in _SEQUENCE_OPS))
    ],
}
REASONS = {op: reason for reason, ops in _OUT_OF_SCOPE.items() for op in ops}


def find(domain: str, op: str, opset: int) -> tuple[Row | None, _schemas.Schema | None]:
    """Without a row, the schema has a body. Without a schema, the op is not ONNX's own."""
    name = f"{domain}.{op}" if domain else op
    if name in REASONS:
        raise UnsupportedError(REASONS[name])
    row, schema = row_of(name), _schemas.find(domain, op, opset)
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
