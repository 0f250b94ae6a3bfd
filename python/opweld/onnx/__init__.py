"""Compiles ONNX models. `opweld.compile` takes their files."""

from opweld._errors import MissingPackageError

try:
    import onnx as _onnx  # noqa: F401
except ImportError as error:
    raise MissingPackageError(
        f"ONNX is read with onnx: pip install opweld[onnx] ({error})"
    ) from error

from opweld.onnx._backend import Backend

__all__ = ["Backend"]
