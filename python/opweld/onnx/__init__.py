"""Compiles ONNX models. `opweld.compile` takes their files."""

try:
    import onnx as _onnx  # noqa: F401
except ImportError as error:
    raise ImportError("ONNX models need the onnx package: pip install opweld[onnx]") from error

from opweld.onnx._backend import Backend

__all__ = ["Backend"]
