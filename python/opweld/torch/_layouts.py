"""Keeps the images between convolutions on the CPU in `channels_last`.

oneDNN reads and writes that layout directly, and converts any other one at each call. Whatever
could tell the difference, such as a view or an output, gets a copy with eager's strides.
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

# With the number of leading arguments that are images or filters.
_CONVOLUTIONS: dict[Any, int] = {aten.convolution.default: 2, aten.convolution_backward.default: 3}
_KEEP_LAYOUT = {
    aten.alias,
    aten.detach,
    aten.avg_pool2d,
    aten.avg_pool2d_backward,
    aten._adaptive_avg_pool2d,
    aten._adaptive_avg_pool2d_backward,
    aten.max_pool2d_with_indices_backward,
}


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


def _gains(node: Node) -> bool:
    images = traced(node.args[: _CONVOLUTIONS[node.target]])
    return (
        all(x.is_cpu and x.dim() == 4 and x.dtype != torch.float64 for x in images)
        and all(x.layout == torch.strided and x.dtype.is_floating_point for x in images)
        and not all(_is_channels_last(x) and _is_row_major(x) for x in images[-2:])
    )


class _Propagation:
    def __init__(self) -> None:
        # For each node with new strides, what was traced for it.
        self._eager: dict[Node, Any] = {}
        self._copies: dict[Node, Node] = {}

    def _copy(self, node: Node, before: Node, value: Any, layout: torch.memory_format) -> Node:
        if node not in self._copies:
            copy = insert(before, aten.clone.default, [node], value, "a change of layout")
            copy.kwargs = {"memory_format": layout}
            copy.meta[MUST_CONFORM] = True
            self._copies[node] = copy
        return self._copies[node]

    def _change(self, node: Node, value: Any) -> None:
        if any(a is not b for a, b in zip(*map(tensors_in, (value, traced(node))), strict=True)):
            self._eager[node] = traced(node)
        node.meta.update({"val": value, MUST_CONFORM: True})

    def _restored(self, node: Node) -> Node:
        """It comes next to its source, so that the two are not both kept until the end."""
        value = self._eager[node]
        if not _table.is_in(_table.VIEWS, node.target):
            return self._copy(node, node.next, value, torch.contiguous_format)
        source = self._restored(node.all_input_nodes[0])
        return insert(node.next, aten.alias.default, [source], value, "aten.alias")

    def _restore_operands(self, node: Node) -> None:
        for operand in node.all_input_nodes:
            if operand in self._eager:
                node.replace_input_with(operand, self._restored(operand))

    def _convert_operands(self, node: Node) -> None:
        for k, operand in enumerate(node.args[: _CONVOLUTIONS[node.target]]):
            assert isinstance(operand, Node)
            value = _in_channels_last(traced(operand))
            if value is not traced(operand):
                node.update_arg(k, self._copy(operand, node, value, torch.channels_last))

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
        is_convolution = node.target in _CONVOLUTIONS and _gains(node)
        if not is_convolution and self._eager.keys().isdisjoint(node.all_input_nodes):
            return
        takes_any = is_convolution or _table.is_in(_KEEP_LAYOUT, node.target)
        takes_any |= _table.is_mapped(node.target) and not _table.is_in(_table.VIEWS, node.target)
        if takes_any and all(map(_is_row_major, tensors_in(traced(node)))):
            if is_convolution:
                self._convert_operands(node)
            self._change(node, map_aggregate(traced(node), _in_channels_last))
        elif node.target is not aten.sym_size.int:
            self._restore_operands(node)


def has_convolutions(graph: Graph) -> bool:
    is_enabled = torch._C._has_mkldnn and bool(torch.backends.mkldnn.enabled)
    return is_enabled and any(node.target in _CONVOLUTIONS for node in graph.nodes)


def use_channels_last(graph: Graph) -> None:
    """For training it takes the joint graph, so that the saved images stay in that layout."""
    propagation = _Propagation()
    for node in list(graph.nodes):
        propagation.visit(node)
