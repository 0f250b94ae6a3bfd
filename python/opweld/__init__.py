"""Compiles graphs of tensor ops into fused kernels, and calls them on arrays."""

from opweld import _native
from opweld._errors import Error, UnsupportedError
from opweld._module import Module, TensorInfo, compile, load

__all__ = ["Error", "Module", "TensorInfo", "UnsupportedError", "compile", "load"]
__version__: str = _native.version
