"""The backend of `torch.compile(model, backend="opweld")`."""

from opweld.torch._backend import backend
from opweld.torch._report import Report

__all__ = ["Report", "backend"]
