"""Makes one module of a whole PyTorch model, with its weights."""

from __future__ import annotations

import contextlib
import gc
from collections.abc import Callable, Iterator, Mapping
from typing import Any

import torch
from torch.export import ExportedProgram

import opweld
from opweld import _sources
from opweld._float_mode import in_default_float_mode
from opweld._module import thread_count
from opweld.torch._export._caches import caches_as_trees, check_caches
from opweld.torch._export._progress import Progress
from opweld.torch._export._trace import Trace, trace
from opweld.torch._export._translation import translate

_OBJECTS_BETWEEN_COLLECTIONS = 200_000


@contextlib.contextmanager
def _collecting_seldom() -> Iterator[None]:
    """Tracing makes many objects that last, which Python's collector would keep visiting."""
    threshold = gc.get_threshold()[0]
    is_frequent = 0 < threshold < _OBJECTS_BETWEEN_COLLECTIONS
    try:
        if is_frequent:
            gc.set_threshold(_OBJECTS_BETWEEN_COLLECTIONS)
        yield
    finally:
        if is_frequent:
            gc.set_threshold(threshold)


def _check_options(threads: int | None = None, ops: object = None, **options: Any) -> None:
    """A slip should not show only after the tracing."""
    thread_count(threads)
    _sources.options(**options)


@in_default_float_mode
def export(
    model: Callable[..., Any] | ExportedProgram,
    example_inputs: tuple[Any, ...] | Mapping[str, Any] | None = None,
    dynamic_shapes: Any = None,
    *,
    kwargs: Mapping[str, Any] | None = None,
    **compile_options: Any,
) -> opweld.Module:
    """Compiles a model and a snapshot of its weights into a module that runs without PyTorch.

    model: a `torch.nn.Module`, a function, or an `ExportedProgram`, which needs no examples.
    example_inputs: a tuple of positional arguments, or a dict of keyword arguments.
    dynamic_shapes: the sizes that a call decides, as for `torch.export.export`.
    kwargs: keyword arguments beside a tuple of positional ones.
    compile_options: those of `opweld.compile`.

    The module's inputs and outputs are the model's own, flattened and in order. An
    `opweld.UnsupportedError` lists every op that cannot be part of it.
    """
    _check_options(**compile_options)
    with Progress() as progress, caches_as_trees(), _collecting_seldom():
        if isinstance(model, ExportedProgram):
            if any(x is not None for x in (example_inputs, dynamic_shapes, kwargs)):
                raise opweld.Error("an ExportedProgram has its own examples and dynamic shapes")
            traced = Trace(model)
        else:
            check_caches((example_inputs, kwargs))
            progress.begin("tracing")
            traced = trace(model, example_inputs, kwargs, dynamic_shapes)
        with torch.no_grad():
            graph = translate(traced, progress)
        progress.begin("compiling")
        return opweld.compile(graph, **compile_options)
