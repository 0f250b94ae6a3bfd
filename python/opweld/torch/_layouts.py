"""Keeps the images that training saves between convolutions on the CPU in `channels_last`.

A module's convolutions use that layout, but what crosses its border has the traced strides. So
those are changed here. Whatever could tell the difference, such as a view or an output, gets a copy
with eager's strides.
"""

from __future__ import annotations

import operator
from typing import Any

import torch
from torch._dispatch.python import enable_python_dispatcher
from torch.fx import Graph, Node
from torch.fx.node import map_aggregate

from opweld.torch import _table
from opweld.torch._decompositions import tensors_in, traced
from opweld.torch._rewrites import insert
from opweld.torch._sizes import is_packed

aten = torch.ops.aten

# On a node whose real strides may no longer be the traced ones.
MUST_CONFORM = "opweld_must_conform"

_CONVOLUTIONS = (aten.convolution.default, aten.convolution_backward.default)


def _is_row_major(x: torch.Tensor) -> bool:
    return x.layout == torch.strided and is_packed(x.shape, x.stride())


def _is_channels_last(x: torch.Tensor) -> bool:
    order = (0, 2, 3, 1)
    return is_packed([x.size(k) for k in order], [x.stride(k) for k in order])


def _in_channels_last(x: Any) -> Any:
    if not isinstance(x, torch.Tensor) or x.dim() != 4 or _is_channels_last(x):
        return x
    with x.fake_mode, enable_python_dispatcher():  # type: ignore[attr-defined]
        return torch.empty_like(x, memory_format=torch.channels_last)


def _is_convolution(node: Node) -> bool:
    return node.target in _CONVOLUTIONS and traced(node.args[0]).is_cpu


class _Propagation:
    def __init__(self) -> None:
        # For each node with new strides, what was traced for it.
        self._eager: dict[Node, Any] = {}
        self._copies: dict[Node, Node] = {}

    def _change(self, node: Node, value: Any) -> None:
        if any(a is not b for a, b in zip(*map(tensors_in, (value, traced(node))), strict=True)):
            self._eager[node] = traced(node)
        node.meta.update({"val": value, MUST_CONFORM: True})

    def _restored(self, node: Node) -> Node:
        """It comes next to its source, so that the two are not both kept until the end."""
        value = self._eager[node]
        if _table.is_in(_table.VIEWS, node.target):
            source = self._restored(node.all_input_nodes[0])
            return insert(node.next, aten.alias.default, [source], value, "aten.alias")
        if node not in self._copies:
            copy = insert(node.next, aten.clone.default, [node], value, "a change of layout")
            copy.kwargs = {"memory_format": torch.contiguous_format}
            copy.meta[MUST_CONFORM] = True
            self._copies[node] = copy
        return self._copies[node]

    def _restore_operands(self, node: Node) -> None:
        for operand in node.all_input_nodes:
            if operand in self._eager:
                node.replace_input_with(operand, self._restored(operand))

    def _visit_part(self, node: Node) -> None:
        whole = node.all_input_nodes[0]
        if MUST_CONFORM in whole.meta and traced(node) is not None:
            new, index = traced(node.args)
            is_changed = whole in self._eager and new[index] is not self._eager[whole][index]
            self._change(node, new[index] if is_changed else traced(node))

    def visit(self, node: Node) -> None:
        if node.target is operator.getitem:
            self._visit_part(node)
            return
        is_convolution = _is_convolution(node)
        if not is_convolution and self._eager.keys().isdisjoint(node.all_input_nodes):
            return
        takes_any = node.target in (aten.alias.default, aten.detach.default)
        takes_any |= _table.is_mapped(node.target) and not _table.is_in(_table.VIEWS, node.target)
        if takes_any and all(map(_is_row_major, tensors_in(traced(node)))):
            value = map_aggregate(traced(node), _in_channels_last)
            if node.target is aten.convolution_backward.default:
                # The filters' gradient is no image.
                value = (value[0], *traced(node)[1:])
            self._change(node, value)
        elif node.target is not aten.sym_size.int:
            self._restore_operands(node)


def has_convolutions(graph: Graph) -> bool:
    return any(map(_is_convolution, graph.nodes))


def use_channels_last(graph: Graph) -> None:
    """It takes the joint graph of both passes."""
    propagation = _Propagation()
    for node in list(graph.nodes):
        propagation.visit(node)
