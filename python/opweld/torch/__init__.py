"""The backend of `torch.compile(model, backend="opweld")`, and `export` for whole models."""

# First, as it refuses a release of PyTorch in which the other imports might fail.
from opweld.torch import _releases  # noqa: F401
from opweld.torch._backend import backend
from opweld.torch._export import export
from opweld.torch._report import Report

__all__ = ["Report", "backend", "export"]
