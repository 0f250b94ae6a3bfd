"""From a model and its examples to an `ExportedProgram`."""

from __future__ import annotations

import contextlib
import dataclasses
import re
import sys
import types
from collections.abc import Callable, Iterator, Mapping
from typing import Any
from unittest import mock

import numpy as np
import sympy
import torch
from torch._dynamo.exc import UserError, UserErrorType
from torch._subclasses.fake_tensor import DataDependentOutputException, DynamicOutputShapeException
from torch.export import ExportedProgram, _trace
from torch.fx.experimental import _config as shapes_config
from torch.fx.experimental.symbolic_shapes import (
    ConstraintViolationError,
    GuardOnDataDependentSymNode,
)
from torch.utils import _pytree as pytree

import opweld
from opweld.torch._export._places import is_models_code, place_of_error
from opweld.torch._export._slices import slicing_without_guards

_UNCERTAIN_GUARD = re.compile("Not all values of .* satisfy the generated guard|solving the guards")


@dataclasses.dataclass(frozen=True)
class Trace:
    program: ExportedProgram
    model: torch.nn.Module | None = None
    """What it was traced from, if that is at hand."""
    replaced: frozenset[str] = frozenset()
    """The buffers and attributes to which a call assigns another tensor."""
    assigned: frozenset[str] = frozenset()
    """The other attributes that a call sets to a tensor or to another number."""
    branches: tuple[sympy.Basic, ...] = ()
    """What the model's code has found to hold of its sizes."""


def _named_forward(function: types.FunctionType) -> types.FunctionType:
    """The tracer notes the source lines only of code with that name."""
    code = function.__code__.replace(co_name="forward")
    copy = types.FunctionType(
        code, function.__globals__, None, function.__defaults__, function.__closure__
    )
    copy.__kwdefaults__ = function.__kwdefaults__
    vars(copy).update(vars(function))
    return copy


def _as_module(model: Callable[..., Any]) -> torch.nn.Module:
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


def _arguments(given: object, keywords: Mapping[str, Any] | None) -> Any:
    if isinstance(given, Mapping) and keywords is None:
        return (), dict(given)
    if given is None and keywords is not None:
        given = ()
    if not isinstance(given, tuple):
        raise opweld.Error(
            f"example_inputs is of type {type(given).__name__}, expected a tuple of the model's "
            "arguments or a dict of its keyword arguments"
        )
    return given, dict(keywords or {})


def _separate(examples: Any) -> Any:
    """The tracer would take a tensor that is given twice for one input, and keep odd strides."""
    seen: set[int] = set()

    def own(x: Any) -> Any:
        x = torch.tensor(x) if isinstance(x, np.ndarray) else x
        if isinstance(x, torch.Tensor):
            if x.layout != torch.strided:
                raise opweld.UnsupportedError(f"an example has the layout {x.layout}")
            if x.untyped_storage()._cdata in seen or not x.is_contiguous():
                x = x.detach().clone(memory_format=torch.contiguous_format)
            seen.add(x.untyped_storage()._cdata)
        return x

    return pytree.tree_map(own, examples)


@contextlib.contextmanager
def _leaving_guards_to_calls() -> Iterator[None]:
    """PyTorch refuses a `Dim` if a guard might fail within its range. Here each call checks that.

    A cache would otherwise need ranges in which no prompt can fill it.
    """
    solve = _trace.produce_guards_and_solve_constraints  # type: ignore[attr-defined]

    def solve_leniently(*args: Any, **kwargs: Any) -> None:
        try:
            solve(*args, **kwargs)
        except ConstraintViolationError as error:
            faults = re.findall(r"^ +- (.*)", str(error), re.M)
            if not faults or not all(map(_UNCERTAIN_GUARD.match, faults)):
                raise

    with mock.patch.object(_trace, "produce_guards_and_solve_constraints", solve_leniently):
        yield


@contextlib.contextmanager
def _noting_branches(branches: dict[sympy.Basic, None]) -> Iterator[None]:
    """PyTorch makes no guard of an answer that follows from all sizes being at least 2."""
    decide = torch.SymBool.__bool__

    def note(condition: Any) -> bool:
        answer = decide(condition)
        if is_models_code(sys._getframe(1).f_code.co_filename):
            branches[condition.node.expr if answer else sympy.Not(condition.node.expr)] = None
        return answer

    with mock.patch.object(torch.SymBool, "__bool__", note):
        yield


@contextlib.contextmanager
def keeping_attributes(model: torch.nn.Module) -> Iterator[None]:
    """Undoes what a call assigns to the attributes of the model and its layers."""
    saved = [(vars(x), dict(vars(x))) for x in model.modules()]
    try:
        yield
    finally:
        for attributes, old in saved:
            attributes.clear()
            attributes.update(old)


@contextlib.contextmanager
def _noting_replaced(
    model: torch.nn.Module, replaced: set[str], assigned: set[str]
) -> Iterator[None]:
    """The tracer drops an assignment to a buffer or an attribute, such as `self.n = self.n + 1`."""
    before: dict[str, Any] = {}
    # A recurrent layer makes a new list of its parameters, which the tracer would take for state.
    recurrent = [(x, dict(vars(x))) for x in model.modules() if isinstance(x, torch.nn.RNNBase)]

    def state() -> dict[str, Any]:
        return {
            f"{path}.{name}" if path else name: x
            for path, module in model.named_modules()
            for name, x in (vars(module) | module._buffers).items()
            if isinstance(x, torch.Tensor | torch.SymInt | int | float)
        }

    def compare(*_: object) -> None:
        for layer, attributes in recurrent:
            vars(layer).update(attributes)
        after = state()
        for name in before.keys() | after.keys():
            if after.get(name) is not before.get(name):
                (replaced if isinstance(before.get(name), torch.Tensor) else assigned).add(name)

    with (
        model.register_forward_pre_hook(lambda *_: before.update(state())),
        model.register_forward_hook(compare),
    ):
        yield


def trace(
    function: Callable[..., Any],
    given: object,
    keywords: Mapping[str, Any] | None,
    dynamic_shapes: Any,
) -> Trace:
    model = _as_module(function)
    args, kwargs = _arguments(given, keywords)
    if isinstance(dynamic_shapes, torch.export.ShapesCollection):
        # It knows the tensors by identity.
        collection: Any = dynamic_shapes
        dynamic_shapes = collection.dynamic_shapes(model, args, kwargs)
    args, kwargs = _separate((args, kwargs))

    def run() -> Trace:
        replaced: set[str] = set()
        assigned: set[str] = set()
        branches: dict[sympy.Basic, None] = {}
        with (
            _noting_replaced(model, replaced, assigned),
            _leaving_guards_to_calls(),
            _noting_branches(branches),
            slicing_without_guards(),
            torch.no_grad(),
        ):
            program = torch.export.export(
                model, args, kwargs, dynamic_shapes=dynamic_shapes, strict=False
            )
        return Trace(program, model, frozenset(replaced), frozenset(assigned), tuple(branches))

    try:
        return run()
    except GuardOnDataDependentSymNode as error:
        raise opweld.UnsupportedError(
            f"the model cannot be exported: {place_of_error(model, error)}, Python code decides by "
            "the contents of a tensor; use torch.where, torch.cond or torch._check"
        ) from error
    except (DataDependentOutputException, DynamicOutputShapeException) as error:
        raise opweld.UnsupportedError(
            f"the model cannot be exported: PyTorch cannot trace {error.func} "
            f"{place_of_error(model, error)}, which depends on the contents of a tensor"
        ) from error
    except UserError as error:
        if error.error_type != UserErrorType.CONSTRAINT_VIOLATION:
            raise
        # Without this setting, PyTorch fixes a size that is 0 or 1 in the examples.
        with (
            shapes_config.patch(backed_size_oblivious=True),  # type: ignore[attr-defined]
            contextlib.suppress(UserError, GuardOnDataDependentSymNode),
        ):
            return run()
        raise
