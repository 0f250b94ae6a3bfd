"""A model's inputs and outputs."""

from __future__ import annotations

import onnx

from opweld._errors import Error, UnsupportedError
from opweld._frontend import Builder, Size, Value
from opweld.onnx._tensors import dtype_of

# What exporters write for a size that has no name. Two of them need not be equal.
_NO_NAMES = ("", "?", "*", "None", "-1")
_CONTAINERS = {
    "sequence_type": "sequences",
    "optional_type": "optionals",
    "map_type": "maps",
    "sparse_tensor_type": "sparse inputs",
    "opaque_type": "opaque values",
}


def inputs_of(graph: onnx.GraphProto) -> list[onnx.ValueInfoProto]:
    """Without the initializers, which old exporters list too."""
    stored = {x.name for x in graph.initializer} | {x.values.name for x in graph.sparse_initializer}
    return [x for x in graph.input if x.name not in stored]


def add_input(builder: Builder, declared: onnx.ValueInfoProto) -> Value:
    """A size's name is only a name, even if it reads as a formula: exporters get those wrong."""
    kind, tensor = declared.type.WhichOneof("value"), declared.type.tensor_type
    if kind is None:
        raise Error("it has no type")
    if kind in _CONTAINERS:
        raise UnsupportedError(f"opweld has no {_CONTAINERS[kind]}")
    dtype = dtype_of(tensor.elem_type)
    if not tensor.HasField("shape"):
        raise UnsupportedError("its rank is not declared")

    def size_of(axis: int, size: onnx.TensorShapeProto.Dimension) -> Size:
        if size.HasField("dim_value") and size.dim_value >= 0:
            return size.dim_value
        is_named = size.dim_param not in _NO_NAMES
        return builder.symbol(str(size.dim_param) if is_named else f"{declared.name}.{axis}")

    shape = [size_of(axis, size) for axis, size in enumerate(tensor.shape.dim)]
    return builder.input(str(declared.name), dtype, shape)


def check_output(declared: onnx.ValueInfoProto, value: Value) -> None:
    """Its declared shape is left aside, since exporters often write that of their example."""
    if kind := _CONTAINERS.get(declared.type.WhichOneof("value") or ""):
        raise UnsupportedError(f"opweld has no {kind}")
    code = declared.type.tensor_type.elem_type
    if code and dtype_of(code) != value.dtype:
        raise Error(f"it has the type {value.dtype}, but is declared as {dtype_of(code)}")
