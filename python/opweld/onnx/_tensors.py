"""ONNX's types and stored tensors, as NumPy's."""

from __future__ import annotations

import math
from typing import Any

import numpy as np
import onnx
from numpy.typing import NDArray
from onnx import TensorProto, numpy_helper

from opweld._errors import Error, UnsupportedError
from opweld._frontend import Builder, Value, folding
from opweld._frontend.dtypes import BOOL, DType
from opweld.onnx._files import Model

# The types whose elements share bytes.
_BITS = {"int4": 4, "uint4": 4, "float4_e2m1fn": 4, "int2": 2, "uint2": 2}
_BITS |= {"float6_e2m3fn": 6, "float6_e3m2fn": 6}


def dtype_of(code: int) -> DType:
    """Of a `TensorProto.DataType`, as in an attribute such as Cast's `to`."""
    if code == TensorProto.STRING:
        raise UnsupportedError("opweld has no strings")
    try:
        return np.dtype(onnx.helper.tensor_dtype_to_np_dtype(code))
    except KeyError:
        raise Error(f"{code} is no type of element") from None


def code_of(dtype: DType) -> int:
    return int(onnx.helper.np_dtype_to_tensor_dtype(dtype))


def array_of(
    tensor: TensorProto | onnx.SparseTensorProto, model: Model, data: memoryview | None = None
) -> NDArray[Any]:
    """`data` stands for the tensor's `raw_data`."""
    if min(tensor.dims, default=0) < 0:
        raise Error(f"its shape {list(tensor.dims)} has a negative size")
    try:
        if isinstance(tensor, onnx.SparseTensorProto):
            return _densified(tensor, model)
        dtype = dtype_of(tensor.data_type)
        if tensor.data_location == TensorProto.EXTERNAL:
            data = _external(tensor, model)
        elif data is None and tensor.HasField("raw_data"):
            data = memoryview(tensor.raw_data)
        array = numpy_helper.to_array(tensor) if data is None else _decoded(tensor, data)
        # Any byte but 0 is true, and kernels count on 1.
        return array.view(np.uint8) != 0 if dtype == BOOL else array
    except (ValueError, MemoryError) as error:
        raise Error(f"its elements cannot be read: {error}") from None


def value_of(builder: Builder, name: str, array: NDArray[Any]) -> Value:
    """A parameter, unless it is a number or may be a shape, which must fold."""
    is_shape = folding.holds_formulas(array.dtype) and array.size <= folding.MAX_ELEMENTS
    if is_shape or array.size <= 1:
        return builder.constant(array)
    return builder.parameter(name, array)


def _byte_count(tensor: TensorProto) -> int:
    dtype = dtype_of(tensor.data_type)
    return -(-math.prod(tensor.dims) * _BITS.get(dtype.name, 8 * dtype.itemsize) // 8)


def _decoded(tensor: TensorProto, data: memoryview) -> NDArray[Any]:
    dtype, shape = dtype_of(tensor.data_type), list(tensor.dims)
    if len(data) != _byte_count(tensor):
        raise Error(f"it has {len(data)} bytes, but {dtype}{shape} takes {_byte_count(tensor)}")
    if dtype.name in _BITS:
        packed = TensorProto(data_type=tensor.data_type, dims=shape, raw_data=bytes(data))
        return numpy_helper.to_array(packed)
    return np.frombuffer(data, dtype).reshape(shape)


def _external(tensor: TensorProto, model: Model) -> memoryview:
    entries = {entry.key: str(entry.value) for entry in tensor.external_data}
    location = entries.get("location", "")
    file = model.external_file(location)
    offset, length = int(entries.get("offset", 0)), int(entries.get("length", _byte_count(tensor)))
    if offset < 0 or length < 0 or offset + length > len(file):
        raise Error(
            f"its data is {length} bytes from offset {offset} in {location!r}, "
            f"but that file has {len(file)}"
        )
    return file[offset : offset + length]


def _densified(tensor: onnx.SparseTensorProto, model: Model) -> NDArray[Any]:
    values, indices = array_of(tensor.values, model), array_of(tensor.indices, model)
    dense = np.zeros(tuple(tensor.dims), values.dtype)
    if indices.dtype.kind != "i" or indices.ndim not in (1, 2) or values.shape != indices.shape[:1]:
        raise Error("its indices are not one integer, or one row of integers, for each value")
    places = indices.T if indices.ndim == 2 else np.unravel_index(indices, dense.shape)
    dense.flat[np.ravel_multi_index(tuple(places), dense.shape)] = values
    return dense
