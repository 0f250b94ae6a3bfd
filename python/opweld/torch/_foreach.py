"""Foreach updates in Dynamo's graph that are traced otherwise than eager runs them.

Eager goes through the lists in order, but a traced foreach op reads everything before it writes.
"""

from __future__ import annotations

import contextlib
import functools
from collections.abc import Callable, Iterator, Sequence
from typing import Any

import torch
from torch.fx import GraphModule, Node
from torch.fx.node import map_arg

from opweld.torch._decompositions import tensors_in
from opweld.torch._value import widened


def _operands(args: Sequence[Any], kwargs: dict[str, Any]) -> list[Any]:
    """The list that is updated comes first."""
    return [*args, *(kwargs[name] for name in sorted(kwargs, key=lambda name: name != "self"))]


def _share(operand: Any, k: int) -> Any:
    """What belongs to tensor `k` alone. A vector has a factor for each tensor."""
    is_vector = isinstance(operand, torch.Tensor) and operand.dim() == 1
    return operand[k : k + 1] if is_vector or isinstance(operand, list | tuple) else operand


def _reads_what_it_wrote(operands: Sequence[Any]) -> bool:
    written: set[int] = set()
    for k in range(len(operands[0])):
        used = tensors_in([x[k] if isinstance(x, list | tuple) else x for x in operands])
        memory = [x.untyped_storage()._cdata for x in used if x.layout == torch.strided]
        if not written.isdisjoint(memory):
            return True
        written.update(memory[:1])
    return False


def _one_by_one(op: Callable[..., Any], /, *args: Any, **kwargs: Any) -> Any:
    tensors = _operands(args, kwargs)[0]
    for k in range(len(tensors)):
        op(*(_share(x, k) for x in args), **{name: _share(x, k) for name, x in kwargs.items()})
    return tensors


def _rounds_factor(x: torch.Tensor) -> bool:
    """Unlike every other product, `_foreach_mul_` rounds a number to a 16-bit type on the CPU."""
    return x.is_cpu and widened(x.dtype) != x.dtype


def _multiply_by_rounded(op: Callable[..., Any], /, *args: Any, **kwargs: Any) -> Any:
    tensors, factors = _operands(args, kwargs)
    factors = factors if isinstance(factors, list | tuple) else [factors] * len(tensors)
    for x, factor in zip(tensors, factors, strict=True):
        op(
            [x],
            (torch.ones((), dtype=torch.float64) * factor).to(x) if _rounds_factor(x) else factor,
        )
    return tensors


def _replacement(node: Node) -> Callable[..., Any] | None:
    name = getattr(node.target, "__name__", "").partition(".")[0]
    if not (name.startswith("_foreach_") and name.endswith("_")):
        return None
    operands = map_arg(_operands(node.args, node.kwargs), lambda x: x.meta.get("example_value"))
    is_by_number = name == "_foreach_mul_" and not tensors_in(operands[1:])
    if is_by_number and any(map(_rounds_factor, tensors_in(operands))):
        return _multiply_by_rounded
    return _one_by_one if _reads_what_it_wrote(operands) else None


@contextlib.contextmanager
def updating_in_order(module: torch.nn.Module) -> Iterator[None]:
    """Afterwards the graph is the user's again, in case PyTorch has to run it."""
    parts = [x for x in module.modules() if isinstance(x, GraphModule)]
    found = {node: _replacement(node) for part in parts for node in part.graph.nodes}
    replaced = {node: (node.target, function) for node, function in found.items() if function}

    def retarget(targets: dict[Node, Any]) -> None:
        for node, target in targets.items():
            node.target = target
        for part in parts if targets else ():
            part.recompile()

    retarget({x: functools.wraps(f)(functools.partial(f, op)) for x, (op, f) in replaced.items()})
    try:
        yield
    finally:
        retarget({node: op for node, (op, _) in replaced.items()})
