"""Checks a node against what ONNX's specification declares, and finds an op's function body."""

from __future__ import annotations

import functools
from collections.abc import Mapping, Sequence
from typing import Any, TypeAlias

import onnx

from opweld._errors import Error, UnsupportedError
from opweld._frontend import Value
from opweld._frontend.dtypes import DType
from opweld.onnx._tensors import code_of

# An `onnx.defs.OpSchema`, whose stubs lack much of what it has.
Schema: TypeAlias = Any

NEWEST_OPSET = 29
"""The last whose changes the rows know of."""
# Before it, ops broadcast by other rules.
_OLDEST_OPSET = 7
_VARIADIC = onnx.defs.OpSchema.FormalParameterOption.Variadic
_SINGLE = onnx.defs.OpSchema.FormalParameterOption.Single


def domain_of(name: str) -> str:
    return "" if name == "ai.onnx" else name


def opsets_of(owner: onnx.ModelProto | onnx.FunctionProto) -> dict[str, int]:
    return {domain_of(x.domain): x.version for x in owner.opset_import}


def check_opset(opsets: Mapping[str, int]) -> None:
    version, newest = opsets.get("", _OLDEST_OPSET), onnx.defs.onnx_opset_version()
    if version < _OLDEST_OPSET:
        raise UnsupportedError(f"it imports opset {version}: update it with onnx.version_converter")
    if version > newest:
        raise UnsupportedError(f"it imports opset {version}, but the onnx package ends at {newest}")


@functools.lru_cache(maxsize=1024)
def find(domain: str, op: str, opset: int) -> Schema | None:
    try:
        return onnx.defs.get_schema(op, opset, domain)
    except (onnx.defs.SchemaError, TypeError):
        return None


def has_body(schema: Schema | None) -> bool:
    return schema is not None and (schema.has_function or schema.has_context_dependent_function)


def check_form(schema: Schema, node: onnx.NodeProto) -> None:
    """The counts of its inputs and outputs, and its attributes."""
    for role, count, least, most in [
        ("inputs", len(node.input), schema.min_input, schema.max_input),
        ("outputs", len(node.output), schema.min_output, schema.max_output),
    ]:
        if not least <= count <= most:
            bound = f"at least {least}" if count < least else f"at most {most}"
            raise Error(f"it has {count} {role}, expected {least if least == most else bound}")
    declared, given = schema.attributes, {x.name: x.type for x in node.attribute}
    for name, attribute in declared.items():
        if name not in given and attribute.required:
            raise Error(f"the attribute {name} is missing")
        if name in given and given[name] != int(attribute.type):
            found = onnx.AttributeProto.AttributeType.Name(given[name])
            raise Error(
                f"the attribute {name} has the type {found}, expected {attribute.type.name}"
            )
    for name in given.keys() - declared.keys():
        raise UnsupportedError(f"it has no attribute {name} in the opset that the model imports")


@functools.cache
def _type_name(dtype: DType) -> str:
    return f"tensor({onnx.TensorProto.DataType.Name(code_of(dtype)).lower()})"


def check_types(schema: Schema, inputs: Sequence[Value | None]) -> None:
    formals = schema.inputs
    bound: dict[str, tuple[str, DType]] = {}
    for k, x in enumerate(inputs):
        formal = formals[min(k, len(formals) - 1)]
        name = f"{formal.name} {k}" if formal.option == _VARIADIC else formal.name
        if x is None:
            if formal.option == _SINGLE or (formal.option == _VARIADIC and formal.is_homogeneous):
                raise Error(f"its input {name} is missing")
            continue
        if _type_name(x.dtype) not in formal.types:
            raise Error(f"its input {name} cannot have the type {x.dtype}")
        other, dtype = bound.setdefault(formal.type_str, (name, x.dtype))
        if formal.is_homogeneous and dtype != x.dtype:
            raise Error(f"its input {name} has the type {x.dtype}, but {other} has {dtype}")


def body_of(
    schema: Schema, opset: int, node: onnx.NodeProto, inputs: Sequence[Value | None]
) -> onnx.FunctionProto:
    """With the schema's defaults for its attributes."""

    def newest(versions: Sequence[int]) -> int:
        return max((version for version in versions if version <= opset), default=min(versions))

    def type_of(x: Value | None) -> onnx.TypeProto:
        if x is None:
            return onnx.TypeProto()
        shape = [n if isinstance(n, int) else repr(n) for n in x.shape]
        return onnx.helper.make_tensor_type_proto(code_of(x.dtype), shape)

    if schema.has_function:
        data = schema.get_function_with_opset_version(newest(schema.function_opset_versions))
    else:
        version = newest(schema.context_dependent_function_opset_versions)
        types = [type_of(x).SerializeToString() for x in inputs]
        try:
            data = schema.get_context_dependent_function_with_opset_version(
                version, node.SerializeToString(), types
            )
        except (RuntimeError, onnx.shape_inference.InferenceError) as error:
            raise UnsupportedError(f"ONNX has no formula for these operands: {error}") from None
    body: onnx.FunctionProto = onnx.FunctionProto.FromString(data)
    if not body.node:
        raise UnsupportedError("ONNX has no formula for these operands")
    defaults = [x.default_value for x in schema.attributes.values()]
    body.attribute_proto.extend(x for x in defaults if x.name)
    return body
