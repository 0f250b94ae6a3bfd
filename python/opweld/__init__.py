"""Compiles graphs of tensor ops into fused kernels, and calls them on arrays."""

from opweld import _native
from opweld._errors import Error, UnsupportedError
from opweld._graph import Graph
from opweld._module import Module, TensorInfo, compile, load
from opweld._op_list import list_ops
from opweld._tensor import Tensor

__all__ = [
    "Error",
    "Graph",
    "Module",
    "Tensor",
    "TensorInfo",
    "UnsupportedError",
    "compile",
    "list_ops",
    "load",
]
__version__: str = _native.version
