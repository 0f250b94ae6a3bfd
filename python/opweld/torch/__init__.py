"""The backend of `torch.compile(model, backend="opweld")`."""

# First, as it refuses a release of PyTorch in which the other imports might fail.
from opweld.torch import _releases  # noqa: F401
from opweld.torch._backend import backend
from opweld.torch._report import Report

__all__ = ["Report", "backend"]
