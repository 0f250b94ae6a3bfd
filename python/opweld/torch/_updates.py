"""Ops in place keep eager's meaning when AOTAutograd makes them functional."""

from __future__ import annotations

import contextlib
import functools
from collections.abc import Callable, Sequence
from typing import Any
from unittest import mock

import torch
from torch._subclasses.fake_tensor import FakeTensor
from torch._subclasses.functional_tensor import FunctionalTensor, FunctionalTensorMode
from torch.fx import GraphModule, Node
from torch.fx.node import map_arg

from opweld.torch._recipes import tensors_in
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


def _examples(nest: Any) -> list[torch.Tensor]:
    return tensors_in(map_arg(nest, lambda node: node.meta.get("example_value")))


def _share(arguments: Any, k: int) -> Any:
    """The arguments of a foreach op for its tensor `k` alone."""
    return [x[k : k + 1] if isinstance(x, list | tuple) else x for x in arguments]


def _reads_what_it_wrote(node: Node) -> bool:
    written: set[int] = set()
    for k in range(len(_examples(node.args[0]))):
        used = _examples(_share([*node.args, *node.kwargs.values()], k))
        memory = [x.untyped_storage()._cdata for x in used if x.layout == torch.strided]
        if not written.isdisjoint(memory):
            return True
        written.update(memory[:1])
    return False


def _one_by_one(op: Callable[..., Any], *args: Any, **kwargs: Any) -> Any:
    for k in range(len(args[0])):
        op(*_share(args, k), **dict(zip(kwargs, _share(kwargs.values(), k), strict=True)))
    return args[0]


def _multiply_by_rounded(op: Callable[..., Any], tensors: Any, factors: Any) -> Any:
    """Unlike every other product, this one rounds a number to a 16-bit type first on the CPU."""
    factors = factors if isinstance(factors, list | tuple) else [factors] * len(tensors)
    for x, factor in zip(tensors, factors, strict=True):
        is_rounded = x.is_cpu and x.dtype.itemsize == 2 and x.is_floating_point()
        op([x], x.new_full((), factor) if is_rounded else factor)
    return tensors


def order_foreach_updates(module: torch.nn.Module) -> None:
    """Eager goes through the lists in order, but a traced foreach op reads all before it writes."""
    for part in module.modules():
        if not isinstance(part, GraphModule):
            continue
        for node in part.graph.nodes:
            name = getattr(node.target, "__name__", "").partition(".")[0]
            if not (name.startswith("_foreach_") and name.endswith("_") and node.args):
                continue
            is_by_number = name == "_foreach_mul_" and not _examples(node.args[1:])
            if is_by_number and any(
                x.is_cpu and x.dtype.itemsize == 2 for x in _examples(node.args)
            ):
                replacement: Callable[..., Any] = _multiply_by_rounded
            elif _reads_what_it_wrote(node):
                replacement = _one_by_one
            else:
                continue
            node.target = functools.wraps(replacement)(functools.partial(replacement, node.target))
        part.recompile()
