"""From a model and its examples to an `ExportedProgram`."""

from __future__ import annotations

import types
import warnings
from collections.abc import Callable, Mapping
from typing import Any

import numpy as np
import torch
from torch._dynamo.exc import UserError, UserErrorType
from torch.export import ExportedProgram
from torch.fx.experimental import _config as shapes_config
from torch.fx.experimental.symbolic_shapes import GuardOnDataDependentSymNode
from torch.utils import _pytree as pytree

import opweld
from opweld.torch._export._places import place_of_error


def _named_forward(function: types.FunctionType) -> types.FunctionType:
    """The tracer notes the source lines only of code with that name."""
    code = function.__code__.replace(co_name="forward")
    copy = types.FunctionType(
        code, function.__globals__, None, function.__defaults__, function.__closure__
    )
    copy.__kwdefaults__ = function.__kwdefaults__
    vars(copy).update(vars(function))
    return copy


def as_module(model: Callable[..., Any]) -> torch.nn.Module:
    if isinstance(model, torch._dynamo.OptimizedModule):
        return model._orig_mod
    if isinstance(model, torch.nn.Module):
        return model
    if not callable(model):
        raise opweld.Error(
            f"the model is of type {type(model).__name__}, expected a torch.nn.Module, a function "
            "or an ExportedProgram"
        )
    if isinstance(model, types.FunctionType):
        model = _named_forward(model)
    module = torch.nn.Module()
    module.forward = model
    return module


def _examples(given: object, keywords: Mapping[str, Any] | None) -> Any:
    """Each tensor is an object of its own, since the tracer takes one given twice for one input."""
    if isinstance(given, Mapping) and keywords is None:
        given, keywords = (), given
    if given is None and keywords is not None:
        given = ()
    if not isinstance(given, tuple):
        raise opweld.Error(
            f"example_inputs is of type {type(given).__name__}, expected a tuple of the model's "
            "arguments or a dict of its keyword arguments"
        )
    seen: set[int] = set()

    def own(x: Any) -> Any:
        x = torch.tensor(x) if isinstance(x, np.ndarray) else x
        if isinstance(x, torch.Tensor):
            memory = x.untyped_storage()._cdata if x.layout == torch.strided else id(x)
            x = x.detach().clone() if memory in seen else x
            seen.add(memory)
        return x

    return pytree.tree_map(own, (given, dict(keywords or {})))


def trace(
    model: torch.nn.Module, given: object, keywords: Mapping[str, Any] | None, dynamic_shapes: Any
) -> ExportedProgram:
    args, kwargs = _examples(given, keywords)

    def run() -> ExportedProgram:
        try:
            with torch.no_grad(), warnings.catch_warnings():
                # A recurrent layer only keeps a second list of its parameters there.
                warnings.filterwarnings(
                    "ignore", r"The tensor attributes (\S*_flat_weights\S* )+were"
                )
                return torch.export.export(
                    model, args, kwargs, dynamic_shapes=dynamic_shapes, strict=False
                )
        except GuardOnDataDependentSymNode as error:
            raise opweld.UnsupportedError(
                f"the model cannot be exported: {place_of_error(model, error)}, Python code "
                "decides by the contents of a tensor; use torch.where or torch.cond"
            ) from error

    try:
        return run()
    except UserError as error:
        if error.error_type != UserErrorType.CONSTRAINT_VIOLATION:
            raise
        # PyTorch fixes a size that is 1 in the example, or excludes values for the sake of strides.
        try:
            with shapes_config.patch(backed_size_oblivious=True):  # type: ignore[attr-defined]
                return run()
        except UserError:
            raise error from None
