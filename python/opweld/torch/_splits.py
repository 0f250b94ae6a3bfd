"""The ops with a factor, such as `addcmul_`, which Dynamo splits so that the factor may vary.

Each part then rounds and may overflow, as the square of a float16 gradient does. So with a constant
factor the op stays whole, and otherwise 16-bit operands are widened first.
"""

from __future__ import annotations

import contextlib
from collections.abc import Callable, Iterator
from typing import Any
from unittest import mock

import torch
from torch._dynamo.variables import TensorVariable, TorchInGraphFunctionVariable, VariableTracker

from opweld.torch._releases import methods_unsplit


def _add_(x: torch.Tensor, other: torch.Tensor, alpha: Any) -> torch.Tensor:
    alpha = x.new_ones(()).mul(alpha).to(x.dtype) if x.is_cpu else alpha
    return x.copy_(x.float() + other.float() * alpha)


def _addcmul_(x: torch.Tensor, a: torch.Tensor, b: torch.Tensor, value: Any) -> torch.Tensor:
    return x.copy_(x.float().addcmul(a.float() * value, b.float()))


def _addcdiv(x: torch.Tensor, a: torch.Tensor, b: torch.Tensor, value: Any) -> torch.Tensor:
    return x.float().addcdiv(a.float() * value, b.float()).to(x.dtype)


def _addcdiv_(x: torch.Tensor, a: torch.Tensor, b: torch.Tensor, value: Any) -> torch.Tensor:
    return x.copy_(_addcdiv(x, a, b, value))


_WIDENED_METHODS: dict[str, Callable[..., torch.Tensor]] = {
    "add_": _add_,
    "addcmul_": _addcmul_,
    "addcdiv_": _addcdiv_,
}


def _is_constant(kwargs: dict[str, Any]) -> bool:
    return all(kwargs[name].is_python_constant() for name in kwargs.keys() & {"alpha", "value"})


def _widened(tx: Any, formula: Callable[..., Any], tensors: Any, kwargs: Any) -> Any:
    """None unless the factor is the only keyword, and the tensors have one 16-bit type."""
    types = {x.dtype if isinstance(x, TensorVariable) else None for x in tensors}
    if len(kwargs) != 1 or types not in ({torch.float16}, {torch.bfloat16}):
        return None
    return tx.inline_user_function_return(VariableTracker.build(tx, formula), tensors, kwargs)


def undo_splits() -> Iterator[contextlib.AbstractContextManager[Any]]:
    """Dynamo keeps a call whole if its handler gives None."""
    call_method, handlers = TensorVariable.call_method, TorchInGraphFunctionVariable._get_handlers()
    split_addcdiv, split_lerp = handlers[torch.addcdiv], handlers[torch._foreach_lerp_]

    def method(x: Any, tx: Any, name: str, args: Any, kwargs: Any) -> Any:
        if name not in _WIDENED_METHODS:
            return call_method(x, tx, name, args, kwargs)
        if _is_constant(kwargs):
            with methods_unsplit(name):
                return call_method(x, tx, name, args, kwargs)
        widened = _widened(tx, _WIDENED_METHODS[name], [x, *args], kwargs)
        return widened or call_method(x, tx, name, args, kwargs)

    def addcdiv(function: Any, tx: Any, *args: Any, **kwargs: Any) -> Any:
        if _is_constant(kwargs):
            return None
        widened = _widened(tx, _addcdiv, list(args), kwargs)
        return widened or split_addcdiv(function, tx, *args, **kwargs)

    def lerp(function: Any, tx: Any, *args: Any, **kwargs: Any) -> Any:
        is_constant = len(args) == 3 and args[2].is_python_constant()
        return None if is_constant else split_lerp(function, tx, *args, **kwargs)

    yield mock.patch.object(TensorVariable, "call_method", method)
    yield mock.patch.dict(handlers, {torch.addcdiv: addcdiv, torch._foreach_lerp_: lerp})
