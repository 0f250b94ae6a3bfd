"""MLIR's types and attributes as Python's values."""

from __future__ import annotations

import math
import re
import types
from typing import Any, cast

import numpy as np
from jaxlib.mlir import ir
from jaxlib.mlir.dialects import stablehlo
from numpy.typing import NDArray

from opweld._errors import Error
from opweld._frontend.dtypes import BFLOAT16, DType
from opweld.jax._program import Foreign, Tensor

_DTYPES: dict[str, DType] = {
    "i1": np.dtype(bool),
    "index": np.dtype("int64"),
    "bf16": BFLOAT16,
    **{f"f{bits}": np.dtype(f"float{bits}") for bits in (16, 32, 64)},
    **{f"i{bits}": np.dtype(f"int{bits}") for bits in (8, 16, 32, 64)},
    **{f"ui{bits}": np.dtype(f"uint{bits}") for bits in (8, 16, 32, 64)},
    **{f"complex<f{bits}>": np.dtype(f"complex{2 * bits}") for bits in (32, 64)},
}
_STRUCTURES = (
    stablehlo.ConvDimensionNumbers,
    stablehlo.DotAlgorithm,
    stablehlo.DotDimensionNumbers,
    stablehlo.GatherDimensionNumbers,
    stablehlo.ResultAccuracyAttr,
    stablehlo.ScatterDimensionNumbers,
)
# Where custom calls had their settings before `backend_config` could be a dictionary.
_CONFIGS = ("mhlo.backend_config", "mhlo.attributes")
_ENUM = re.compile(r"#\w+<\w+ (\w+)>")
_DENSE = re.compile(r"dense(_resource)?<(.*?)> : tensor<((?:\d+x)*)(complex<\w+>|\w+)>")


def read_type(given: ir.Type) -> Tensor | Foreign | tuple[Any, ...]:
    if isinstance(given, ir.TupleType):
        return tuple(read_type(given.get_type(k)) for k in range(given.num_types))
    if not isinstance(given, ir.RankedTensorType):
        return Foreign(str(given))
    if (element := str(given.element_type)) not in _DTYPES:
        return Foreign(element)
    return Tensor(_DTYPES[element], tuple(None if n < 0 else n for n in given.shape))


def read_attributes(op: ir.Operation) -> dict[str, Any]:
    """Those with a dialect's prefix are hints, such as shardings, and are left out."""
    attrs = {}
    for name in op.attributes:
        if "." not in name or name in _CONFIGS:
            try:
                attrs[name] = _read(op.attributes[name], op)
            except TypeError:
                # The bindings cannot even hand over an attribute of complex elements.
                attrs[name] = _from_text(_text_of(op, use_local_scope=True), op)
    for name in _CONFIGS:
        if name in attrs:
            attrs["backend_config"] = attrs.pop(name)
    return attrs


def _read(attr: ir.Attribute, op: ir.Operation) -> Any:  # noqa: ANN401
    if isinstance(attr, ir.StringAttr):
        return attr.value_bytes.decode(errors="backslashreplace")
    if isinstance(attr, ir.BoolAttr | ir.IntegerAttr | ir.FloatAttr | ir.FlatSymbolRefAttr):
        return attr.value
    if isinstance(attr, ir.DenseI64ArrayAttr | ir.DenseBoolArrayAttr):
        return list(attr)
    if isinstance(attr, ir.ArrayAttr):
        return [_read(item, op) for item in attr]
    if isinstance(attr, ir.DictAttr):
        return {attr[k].name: _read(attr[k].attr, op) for k in range(len(attr))}
    if isinstance(attr, ir.DenseElementsAttr):
        try:
            return _kept(np.asarray(memoryview(cast(Any, attr))), attr.is_splat)
        except BufferError:
            return _from_text(str(attr), op)
    for structure in _STRUCTURES:
        if structure.isinstance(attr):
            names = [name for name, x in vars(structure).items() if isinstance(x, property)]
            fields = {name: getattr(structure(attr), name) for name in names}
            plain = {
                k: x if isinstance(x, int | float | list) else str(x) for k, x in fields.items()
            }
            return types.SimpleNamespace(**plain)
    text = str(attr)
    if text.startswith("dense_resource<"):
        return _from_text(text, op)
    return match[1] if (match := _ENUM.fullmatch(text)) else text


def _text_of(op: ir.Operation, use_local_scope: bool) -> str:
    return str(op.get_asm(use_local_scope=use_local_scope, assume_verified=True))


def _kept(view: NDArray[Any], is_splat: bool) -> NDArray[Any]:
    """A copy of elements that MLIR's context owns."""
    return np.broadcast_to(view.flat[0], view.shape) if is_splat and view.size else view.copy()


def _from_text(text: str, op: ir.Operation) -> NDArray[Any] | None:
    """For the types that have no buffer. MLIR prints over 100 elements as their bytes, in hex."""
    match = _DENSE.search(text)
    if match is None or match[4] not in _DTYPES:
        return None
    is_resource, body, sizes, element = match.groups()
    dtype, shape = _DTYPES[element], [int(n) for n in sizes.split("x")[:-1]]
    if is_resource:
        flat = np.frombuffer(_resource(body, op), dtype)
    elif body.startswith('"'):
        flat = np.frombuffer(bytes.fromhex(body[3:-1]), dtype)
    else:
        part = np.empty(0, dtype).real.dtype
        numbers = [_float(word, part) for word in re.findall(r"[^][(), ]+", body)]
        flat = np.array(numbers, part).view(dtype)
    if flat.size == 1 and not is_resource:
        return np.broadcast_to(flat[0], shape)
    if flat.size != math.prod(shape):
        raise Error(f"a constant of the shape {shape} has {flat.size} elements")
    return flat.reshape(shape)


def _float(word: str, dtype: DType) -> NDArray[Any]:
    if word.startswith("0x"):
        return np.array(int(word, 16), f"u{dtype.itemsize}").view(dtype)
    return np.array(float(word), dtype)


def _resource(key: str, op: ir.Operation) -> bytes:
    """Only an op without a parent is printed with its resources. Four bytes give the alignment."""
    text = _text_of(op.clone(ip=False).operation, use_local_scope=False)
    match = re.search(rf'{re.escape(key)}: "0x\w{{8}}(\w*)"', text)
    if match is None:
        raise Error(f"the elements of the constant {key} are not in the module")
    return bytes.fromhex(match[1])
