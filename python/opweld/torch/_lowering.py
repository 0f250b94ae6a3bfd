"""Builds the `gk` graph of a group, and says what to call it with."""

from __future__ import annotations

import collections
import dataclasses
import functools
import operator
from collections.abc import Set
from typing import Any

import sympy
import torch
from torch.fx import Node

from opweld.torch._builder import Builder
from opweld.torch._dataflow import WRITES_PART, Dataflow, makes_new_memory
from opweld.torch._decompositions import leaves, op_name, traced
from opweld.torch._kernels import Source
from opweld.torch._partition import Group, device_of
from opweld.torch._sizes import (
    Shape,
    Size,
    is_dense,
    is_packed,
    memory_order,
    plain,
    product,
    shape_of,
    strides_of,
)
from opweld.torch._value import Value

_TYPICAL_SIZE = 256


@dataclasses.dataclass(frozen=True)
class Address:
    root: Node
    offset: Size
    """In bytes."""


@dataclasses.dataclass
class Lowered:
    group: Group
    source: Source
    arguments: list[Address | sympy.Basic | None]
    """An expression stands for a scalar tensor of its value, and None for a size."""
    symbols: list[sympy.Symbol]
    outputs: list[Node]
    """The tensors to allocate."""
    donors: dict[Node, Node]
    """For each other result, the dead operand whose memory it takes."""
    can_fail: bool
    """One more output, a bool, then tells that PyTorch would raise an error."""


def offset_in(root: torch.Tensor, view: torch.Tensor) -> Size:
    """In elements."""
    return plain(plain(view.storage_offset()) - plain(root.storage_offset()))


def _layout(tensor: torch.Tensor) -> tuple[Shape, Shape]:
    shape = shape_of(tensor)
    return shape, tuple(s for n, s in zip(shape, strides_of(tensor), strict=True) if n != 1)


def _count(node: Node) -> Size:
    return product(shape_of(traced(node)))


def _tensor_operands(step: Node) -> list[Node]:
    nodes = [x for x in leaves((step.args, step.kwargs)) if isinstance(x, Node)]
    return [node for node in nodes if isinstance(traced(node), torch.Tensor)]


def _find_donors(
    flow: Dataflow, group: Group, results: list[Node], dying: Set[Node]
) -> dict[Node, Node]:
    """Pairs results with dead operands that they can overwrite element for element.

    That spares an allocation and finds the memory in cache. A poor pairing is still correct, as the
    compiler then stores the result elsewhere and copies it.
    """
    sources: dict[Node, dict[Node, None]] = {}
    unfit: set[Node] = set()
    for step in group:
        first = leaves(traced(step))[0]
        sources[step] = {}
        for operand in _tensor_operands(step):
            root, value = flow.root(operand), traced(operand)
            reaching = sources.get(flow.maker(root), {root: None})
            is_whole = _count(operand) == _count(root) and is_dense(value)
            if flow.decompositions[step].moves_elements or not is_whole:
                unfit.update(reaching)
            elif first is not None and _layout(value) == _layout(first):
                sources[step] |= reaching
            elif first is not None and product(shape_of(first)) == _count(operand):
                unfit.update(reaching)

    def can_give(root: Node, result: Node) -> bool:
        if root not in dying or root in unfit or _count(root) != _count(result):
            return False
        is_own = flow.maker(root) in flow.decompositions or makes_new_memory(root)
        fits = traced(root).dtype == traced(result).dtype and is_dense(traced(root))
        return is_own and fits and flow.leave_no_alias(flow.readers[root])

    donors: dict[Node, Node] = {}
    for result in results:
        for root in sources[flow.maker(result)]:
            if can_give(root, result):
                donors[result] = root
                unfit.add(root)
                break
    return donors


def _stencil_operands(flow: Dataflow, group: Group) -> set[Node]:
    """The tensors that are read through shifted views which overlap, as `u[1:]` and `u[:-1]` do."""
    views: dict[Node, set[tuple[Size, Size]]] = collections.defaultdict(set)
    for operand in (x for step in group for x in _tensor_operands(step)):
        root = flow.root(operand)
        if 0 not in strides_of(traced(operand)):
            views[root].add((offset_in(traced(root), traced(operand)), _count(operand)))

    def overlap(root: Node) -> bool:
        excess = sympy.sympify(sum(count for _, count in views[root]) - _count(root))
        return bool(excess.subs(dict.fromkeys(excess.free_symbols, _TYPICAL_SIZE)) > 0)

    shifted = [root for root in views if len({offset for offset, _ in views[root]}) > 1]
    return {root for root in shifted if is_dense(traced(root)) and overlap(root)}


class _Writer:
    def __init__(self, flow: Dataflow, group: Group, whole: Set[Node]) -> None:
        self.builder = Builder()
        self._flow = flow
        self._values: dict[Node, Any] = {}
        self._members = set(group)
        # Views of these are written as ops. Only within one argument does the compiler order a load
        # before a store, or know that two loads share their memory traffic.
        self._whole = whole
        self._arguments: dict[tuple[object, ...], Value] = {}

    def load(self, node: Node) -> Value:
        """Reads a tensor or a view of one in place."""
        root, tensor = self._flow.root(node), traced(node)
        order, shape, strides = memory_order(tensor), shape_of(tensor), strides_of(tensor)
        stored = tuple(1 if s == 0 and n != 0 else n for n, s in zip(shape, strides, strict=True))
        sizes = [1 if stored[k] == 1 else tensor.size(k) for k in order]
        if is_packed(sizes, [tensor.stride(k) for k in order]):
            strides = ()
        address = Address(root, offset_in(traced(root), tensor) * tensor.element_size())
        key = address, stored, order, strides
        if key not in self._arguments:
            self._arguments[key] = self.builder.argument(
                address, tensor.dtype, stored, order, strides
            )
        return self._arguments[key].expand(shape)

    def value(self, node: Node) -> Value:
        if node not in self._values:
            root = self._flow.root(node)
            is_made_here = self._flow.maker(root) in self._members
            if not is_made_here and (node is root or root not in self._whole):
                self._values[node] = self.load(node)
            elif node.target is operator.getitem:
                whole = node.all_input_nodes[0]
                if whole not in self._values:
                    self.write(whole)
                self._values[node] = self._values[whole][node.args[1]]
            else:
                self.write(node)
        value: Value = self._values[node]
        return value

    def write(self, step: Node) -> None:
        operands = [self.value(operand) for operand in _tensor_operands(step)]
        self.builder.origin = op_name(step.target).removeprefix("aten.")
        made = self._flow.decompositions[step].write(self.builder, operands, traced(step))
        self._values[step] = made[0] if isinstance(traced(step), torch.Tensor) else made

    def stored(self, node: Node, target: Node | None) -> tuple[Value, Value | None]:
        """The node's value as it lies in memory, and the argument that it overwrites."""
        value = self.value(node).reorder(memory_order(traced(node)))
        if target is None:
            return value, None
        argument = self.load(target)
        flat = value.permute(value.order).reshape(argument.in_order(argument.shape))
        return flat, argument


def lower(flow: Dataflow, group: Group, dying: Set[Node]) -> Lowered:
    """`dying` are the operands that nothing reads after the group."""
    members = set(group)
    updates = {step: step.all_input_nodes[0] for step in group if flow.is_update(step)}
    results = [
        root
        for step in group
        if step not in updates
        for root in flow.results(step)
        if not members.issuperset(flow.readers[root])
    ]
    can_fail = any(flow.decompositions[step].can_fail for step in group)
    donors = {} if can_fail else _find_donors(flow, group, results, dying)
    whole = {*updates.values(), *donors.values(), *_stencil_operands(flow, group)}
    writer = _Writer(flow, group, whole)
    for step in group:
        writer.write(step)

    builder = writer.builder
    outputs = [root for root in results if root not in donors]
    returned = [writer.stored(root, None) for root in outputs]
    if can_fail:
        returned.append((functools.reduce(operator.or_, builder.faults), None))
        if any(WRITES_PART in step.meta for step in updates):
            builder.fail_on_faults()
    returned += [writer.stored(node, target) for node, target in (donors | updates).items()]
    graph, symbols = builder.finish(returned)
    source = Source(graph, graph.source, device_of(group[0]))
    return Lowered(group, source, builder.sources, symbols, outputs, donors, can_fail)
