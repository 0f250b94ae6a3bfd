"""Compiles StableHLO, which JAX and other frameworks export."""

from opweld._errors import MissingPackageError

try:
    import jax as _jax  # noqa: F401
except ImportError as error:
    raise MissingPackageError(
        f"StableHLO is read with jax: pip install opweld[jax] ({error})"
    ) from error

from opweld.jax._compile import compile, graph_of
from opweld.jax._jit import jit

__all__ = ["compile", "graph_of", "jit"]
