"""From StableHLO to a module."""

from __future__ import annotations

from typing import Any

from opweld import _module, _native
from opweld._float_mode import in_default_float_mode
from opweld.jax._reader import Source, read
from opweld.jax._walk import Walk


@in_default_float_mode
def graph_of(source: Source) -> _native.Graph:
    """What `compile` hands to the compiler."""
    return Walk(read(source)).graph()


def compile(stablehlo: Source, **compile_options: Any) -> _module.Module:  # noqa: ANN401
    """Compiles the function `main`. The options are those of `opweld.compile`.

    stablehlo: text, bytecode, a portable artifact or a serialized `Exported`, as a path, str or
        bytes; or an `ir.Module`, a `jax.stages.Lowered` or a `jax.export.Exported`.
    """
    return _module.compile(graph_of(stablehlo), **compile_options)
