"""Makes PyTorch trace a program as eager runs it.

On the way to a backend, Dynamo and AOTAutograd replace some ops by formulas of their own, and guess
each result's strides. Where that changes a result, the backend is too late to mend it. So those
parts of PyTorch are set aside while it traces for opweld, and only then.
"""

from __future__ import annotations

import contextlib
import functools
import itertools
import threading
from collections.abc import Callable, Iterator
from typing import Any
from unittest import mock

import torch
from torch._C import DispatchKey
from torch._dynamo.convert_frame import compile_lock
from torch._dynamo.symbolic_convert import InstructionTranslator
from torch._dynamo.variables import TensorVariable, TorchInGraphFunctionVariable
from torch._subclasses.fake_tensor import FakeTensorMode

from opweld.torch import _draws, _updates
from opweld.torch._formulas import FORMULAS
from opweld.torch._releases import backends_inside
from opweld.torch._strides import with_eager_strides

aten = torch.ops.aten

_FORMULA_KEYS = DispatchKey.Autograd, DispatchKey.CompositeImplicitAutograd

# Dynamo splits these, so that the number in the argument named may be a tensor. Each part then
# rounds and may overflow, as the square of a float16 gradient does in `addcmul_`.
_SPLIT_METHODS = {"add_": "alpha", "addcmul_": "value", "addcdiv_": "value"}
_SPLIT_FUNCTIONS: dict[Any, str] = {torch.addcdiv: "value", torch._foreach_lerp_: "weight"}


class _ThisThread(threading.local):
    is_tracing = False
    is_inside_op = False


_thread = _ThisThread()


@contextlib.contextmanager
def _formula(op: Any, formula: Callable[..., Any] | None) -> Iterator[None]:
    kernels = {key: x for key, x in op.py_kernels.items() if key not in _FORMULA_KEYS}
    if formula:
        # Only a composite may be taken apart below autograd too.
        keys = _FORMULA_KEYS if op._can_decompose() else [DispatchKey.Autograd]
        kernels |= dict.fromkeys(keys, formula)
    with mock.patch.multiple(op, py_kernels=kernels, _dispatch_cache={}):
        yield


def _unless_constant(split: Callable[..., Any], name: str) -> Callable[..., Any]:
    """Dynamo keeps a call whole if its handler gives None."""

    @functools.wraps(split)
    def handler(*args: Any, **kwargs: Any) -> Any:
        number = kwargs.get(name, args[-1])
        return None if number.is_python_constant() else split(*args, **kwargs)

    return handler


def _keeping_whole(call_method: Callable[..., Any]) -> Callable[..., Any]:
    def call(tensor: Any, tx: Any, name: str, args: Any, kwargs: Any) -> Any:
        number = kwargs.get(_SPLIT_METHODS.get(name))
        if number is None or not number.is_python_constant():
            return call_method(tensor, tx, name, args, kwargs)
        op = TorchInGraphFunctionVariable(getattr(aten, name))
        return op.call_function(tx, [tensor, *args], kwargs)

    return call


def _correcting_strides(dispatch: Callable[..., Any]) -> Callable[..., Any]:
    def corrected(mode: Any, op: Any, types: Any, args: Any = (), kwargs: Any = None) -> Any:
        # What an op's model does inside goes into a cache that all backends share.
        if _thread.is_inside_op or not _thread.is_tracing:
            return dispatch(mode, op, types, args, kwargs)
        _thread.is_inside_op = True
        try:
            return with_eager_strides(op, args, kwargs, dispatch(mode, op, types, args, kwargs))
        finally:
            _thread.is_inside_op = False

    return corrected


def _changes() -> Iterator[contextlib.AbstractContextManager[Any]]:
    yield mock.patch.object(_thread, "is_tracing", True)
    yield mock.patch.object(
        FakeTensorMode, "dispatch", _correcting_strides(FakeTensorMode.dispatch)
    )
    yield _draws.never_dead()
    yield _updates.keep_layouts()
    yield from itertools.starmap(_formula, FORMULAS.items())
    yield mock.patch.object(
        TensorVariable, "call_method", _keeping_whole(TensorVariable.call_method)
    )
    handlers = TorchInGraphFunctionVariable._get_handlers()
    whole = {f: _unless_constant(handlers[f], name) for f, name in _SPLIT_FUNCTIONS.items()}
    yield mock.patch.dict(handlers, whole)


@contextlib.contextmanager
def like_eager() -> Iterator[None]:
    # The lock keeps Dynamo from tracing for another backend meanwhile.
    with compile_lock, contextlib.ExitStack() as stack:
        for change in () if _thread.is_tracing else _changes():
            stack.enter_context(change)
        yield


def trace_like_eager_for(backend: Callable[..., Any]) -> None:
    """Dynamo has no hook for a backend before it traces, so its translator is wrapped."""
    run = InstructionTranslator.run

    @functools.wraps(run)
    def translate(translator: InstructionTranslator) -> None:
        is_ours = backend in backends_inside(translator.output.compiler_fn)
        with like_eager() if is_ours else contextlib.nullcontext():
            run(translator)

    InstructionTranslator.run = translate  # type: ignore[method-assign, assignment]
