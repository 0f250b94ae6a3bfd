"""Splits ops of which opweld can run a part.

Those are foreach ops, dropout, and ops on the GPU with a scalar on the CPU.
"""

from __future__ import annotations

import operator
from collections.abc import Callable, Sequence
from typing import Any

import torch
from torch._dispatch.python import enable_python_dispatcher
from torch.fx import Graph, Node
from torch.fx.node import map_arg

from opweld.torch import _elementwise, _table
from opweld.torch._decompositions import FOREACH_PART, Decomposer, Decomposition, op_name, traced
from opweld.torch._draws import dropout_scale
from opweld.torch._dropout import draw_mask
from opweld.torch._sizes import is_dense, shape_of, strides_of
from opweld.torch._value import widened

aten = torch.ops.aten

# On a node that the program did not have: its name in the report.
LABEL = "opweld_label"

_WRITES = {aten.slice_scatter.default, aten.select_scatter.default}

# The foreach ops that are not named after the op for one tensor.
_FOREACH_PARTS: dict[str, Callable[..., Any]] = {
    "maximum": aten.clamp_min,
    "minimum": aten.clamp_max,
    "norm": aten.linalg_vector_norm,
    "addcmul": lambda x, a, b, value=1: aten.addcmul(x, a, b, value=value),
    "addcdiv": lambda x, a, b, value=1: aten.addcdiv(x, a, b, value=value),
}


def insert(
    before: Node, op: Callable[..., Any], args: Sequence[Any], value: object, label: str
) -> Node:
    with before.graph.inserting_before(before):
        node = before.graph.call_function(op, tuple(args))
    node.meta.update({"val": value, LABEL: label})
    return node


def _is_unpacked(node: Node) -> bool:
    return all(user.target is operator.getitem for user in node.users)


def _replace_parts(node: Node, parts: Sequence[Node]) -> None:
    for user in list(node.users):
        user.replace_all_uses_with(parts[user.args[1]])  # type: ignore[index]
        node.graph.erase_node(user)
    node.graph.erase_node(node)


def send_scalar(scalar: torch.Tensor, device: torch.device) -> torch.Tensor:
    """Unlike a copy, this does not wait for the device."""
    return torch.full((), scalar.item(), dtype=scalar.dtype, device=device)


def _is_host_scalar(operand: Node) -> bool:
    value = traced(operand)
    return isinstance(value, torch.Tensor) and value.is_cpu and value.dim() == 0


def _beside(result: torch.Tensor, operands: Any) -> Any:
    """The operands, with a fake tensor on the result's GPU for each scalar on the CPU."""

    def moved(operand: Node) -> Any:
        if not (result.is_cuda and _is_host_scalar(operand)):
            return operand
        with traced(operand).fake_mode:
            return torch.empty((), dtype=traced(operand).dtype, device=result.device)

    return map_arg(operands, moved)


def _round_gpu_scalars(graph: Graph) -> None:
    """On a GPU, only a scalar from the CPU escapes the rounding to a 16-bit result's type."""
    for node in list(graph.nodes):
        result = traced(node)
        if not _table.is_in(_elementwise.WITH_PRECISE_SCALARS, node.target) or not result.is_cuda:
            continue
        for operand in node.all_input_nodes if widened(result.dtype) != result.dtype else ():
            x = traced(operand)
            if isinstance(x, torch.Tensor) and x.is_cuda and x.dtype != result.dtype:
                with result.fake_mode:
                    value = torch.empty_like(x, dtype=result.dtype)
                cast = insert(node, aten._to_copy.default, [operand], value, "aten._to_copy")
                cast.kwargs = {"dtype": result.dtype}
                node.replace_input_with(operand, cast)


def _send_scalars(graph: Graph, decomposer: Decomposer) -> None:
    """Dynamo passes a float that varies, such as a learning rate, as a tensor on the CPU."""
    sent: dict[tuple[Node, torch.device], Node] = {}
    for node in list(graph.nodes):
        result, scalars = traced(node), list(filter(_is_host_scalar, node.all_input_nodes))
        if not (scalars and isinstance(result, torch.Tensor) and result.is_cuda):
            continue
        is_elementwise = torch.Tag.pointwise in getattr(node.target, "tags", ())
        if not (is_elementwise and _table.is_mapped(node.target)) and FOREACH_PART not in node.meta:
            continue
        args, kwargs = _beside(result, (node.args, node.kwargs))
        if isinstance(decomposer.find_call(node.target, args, kwargs, result), Decomposition):
            for scalar in scalars:
                if (key := (scalar, result.device)) not in sent:
                    sent[key] = insert(node, send_scalar, key, _beside(result, scalar), "aten.to")
                node.replace_input_with(scalar, sent[key])


def _split_foreach(node: Node, decomposer: Decomposer) -> None:
    label = op_name(node.target)
    name = label.removeprefix("aten._foreach_")
    op = _FOREACH_PARTS.get(name) or getattr(aten, name, None)
    results = traced(node)
    if op is None or not isinstance(results, list | tuple) or not _is_unpacked(node):
        return
    calls = [[x[k] if isinstance(x, list) else x for x in node.args] for k in range(len(results))]
    pairs = list(zip(calls, results, strict=True))
    found = (decomposer.find_call(op, _beside(y, x), node.kwargs, y) for x, y in pairs)
    if all(isinstance(x, Decomposition) for x in found):
        parts = [insert(node, op, args, result, label) for args, result in pairs]
        for part in parts:
            part.kwargs = node.kwargs
            part.meta[FOREACH_PART] = True
        _replace_parts(node, parts)


def _split_dropout(node: Node, decomposer: Decomposer) -> None:
    """The mask is drawn as eager draws it on the CPU, so a seed gives the same one."""
    x, probability, is_training = node.args
    result, mask = traced(node)
    if not isinstance(probability, float) or not 0 < probability < 1 or is_training is False:
        return
    scale = dropout_scale(probability, result)
    apply_mask = aten.native_dropout_backward.default
    found = decomposer.find_call(apply_mask, (x, mask, scale), {}, result)
    if mask.is_cpu and is_dense(mask) and _is_unpacked(node) and isinstance(found, Decomposition):
        geometry = shape_of(mask), strides_of(mask)
        drawn = insert(node, draw_mask, (*geometry, 1 - probability), mask, "aten.bernoulli")
        applied = insert(node, apply_mask, (x, drawn, scale), result, "aten.native_dropout")
        _replace_parts(node, [applied, drawn])


def _pack_source(node: Node) -> None:
    """The source of a write to a slice is traced with the slice's strides, which nothing needs."""
    value = traced(node)
    writes = _WRITES | {aten.copy_.default}
    is_source = all(user.target in writes and user.args[0] is not node for user in node.users)
    if is_source and value.layout == torch.strided:
        with value.fake_mode, enable_python_dispatcher():
            node.meta["val"] = torch.empty_like(value)


def _drop_unused(graph: Graph) -> None:
    """An unused dropout still draws its mask, but needs no operand."""
    for node in reversed(graph.nodes):
        if not node.users and (_table.is_mapped(node.target) or node.target is operator.getitem):
            graph.erase_node(node)


def split_ops(graph: Graph, decomposer: Decomposer) -> None:
    for node in list(graph.nodes):
        if node.target is aten.native_dropout.default:
            _split_dropout(node, decomposer)
        elif node.target in _WRITES or node.target is aten.copy.default:
            _pack_source(node)
        elif op_name(node.target).startswith("aten._foreach_"):
            _split_foreach(node, decomposer)
    _drop_unused(graph)
    _round_gpu_scalars(graph)
    _send_scalars(graph, decomposer)
