"""Ops in place keep eager's meaning when AOTAutograd makes them functional."""

from __future__ import annotations

import contextlib
from collections.abc import Sequence
from typing import Any
from unittest import mock

import torch
from torch._subclasses.fake_tensor import FakeTensor
from torch._subclasses.functional_tensor import FunctionalTensor, FunctionalTensorMode

from opweld.torch._sizes import is_dense, is_packed, memory_order, strides_of

aten = torch.ops.aten


def _current_value(x: FunctionalTensor) -> torch.Tensor:
    torch._functionalize_sync(x.elem)
    return torch._from_functional_tensor(x.elem)


def _writes_first_operand(op: Any, args: Sequence[Any]) -> bool:
    if not isinstance(op, torch._ops.OpOverload) or op.namespace != "aten":
        return False
    x = args[0] if args else None
    if not isinstance(x, FunctionalTensor) or x.layout != torch.strided or x.dim() < 2:
        return False
    alias = op._schema.arguments[0].alias_info
    return bool(alias and alias.is_write) and torch.Tag.inplace_view not in op.tags


def _restore_layout(x: FunctionalTensor, old: torch.Tensor) -> None:
    new = _current_value(x)
    layout = strides_of if is_dense(old) else memory_order
    if isinstance(new, FakeTensor) and layout(new) != layout(old):
        restored = aten.copy.default(aten.empty_like.default(old), new)
        torch._functionalize_replace(x.elem, restored)
        torch._functionalize_commit_update(x.elem)
        torch._functionalize_sync(x.elem)


def keep_layouts() -> contextlib.AbstractContextManager[Any]:
    """`x.cumsum_(0)` is traced as `x = x.cumsum(0)`, whose result has strides of its own."""
    functionalize = FunctionalTensorMode.__torch_dispatch__

    def dispatch(mode: Any, op: Any, types: Any, args: Any = (), kwargs: Any = None) -> Any:
        def run(op: Any, *args: Any, **kwargs: Any) -> Any:
            return functionalize(mode, op, types, args, kwargs)

        if not _writes_first_operand(op, args):
            return functionalize(mode, op, types, args, kwargs)
        x, old = args[0], _current_value(args[0])
        if op.overloadpacket is aten.bernoulli_ and not is_packed(x.shape, x.stride()):
            # Eager draws in the order of memory, and the functional form row by row.
            def in_memory_order(y: Any) -> Any:
                return run(aten.permute.default, run(aten.expand.default, y, x.shape), order)

            order = memory_order(x)
            args = [in_memory_order(y) if isinstance(y, torch.Tensor) else y for y in args]
        run(op, *args, **kwargs or {})
        _restore_layout(x, old)
        return x

    return mock.patch.object(FunctionalTensorMode, "__torch_dispatch__", dispatch)
