"""Who makes and who reads each tensor of a traced graph.

Views and sizes are no steps. A view is its *root*, the tensor that owns the memory, with other
sizes, strides and offset; a size is an expression over the symbols. The inputs give those, and
PyTorch's ops whose sizes depend on data, such as indexing by a mask.
"""

from __future__ import annotations

import collections
import operator

import torch
from torch.fx import Graph, Node

from opweld.torch import _table
from opweld.torch._decompositions import Decomposer, Decomposition, tensors_in, traced
from opweld.torch._sizes import SYMBOLIC, symbols_in

aten = torch.ops.aten

# On the `copy_` that stores a tensor of which one op has replaced a part. It belongs in that op's
# group, even one that may fail and be run again.
WRITES_PART = "opweld_writes_part"


def find_symbols(graph: Graph) -> dict[str, tuple[Node, str]]:
    """For each symbol's name, its first node and what to append to that in Python for the value."""
    found: dict[str, tuple[Node, str]] = {}
    for node in graph.nodes:
        value = traced(node)
        places = {"": value}
        if isinstance(value, torch.Tensor) and value.layout == torch.strided:
            places = {f".size({k})": size for k, size in enumerate(value.shape)}
            places |= {f".stride({k})": stride for k, stride in enumerate(value.stride())}
            places[".storage_offset()"] = value.storage_offset()
        for suffix, number in places.items():
            if isinstance(number, SYMBOLIC) and number.node.expr.is_Symbol:
                found.setdefault(number.node.expr.name, (node, suffix))
    return found


def storages(nest: object) -> set[int]:
    dense = [x for x in tensors_in(traced(nest)) if x.layout == torch.strided]
    return {x.untyped_storage()._cdata for x in dense}


def gives_tensors(node: Node) -> bool:
    """For some ops, such as a checkpoint's random ones, only the parts have a traced value."""
    parts = (user for user in node.users if user.target is operator.getitem)
    return bool(tensors_in(traced(node))) or any(map(gives_tensors, parts))


def makes_new_memory(node: Node) -> bool:
    """Whether a PyTorch op's results are known to share no memory with anything else."""
    if node.target is operator.getitem:
        whole = node.all_input_nodes[0]
        return sum(user.args == node.args for user in whole.users) == 1 and makes_new_memory(whole)
    op = node.target
    if not isinstance(op, torch._ops.OpOverload) or op.namespace != "aten":
        return False
    if op._schema.is_mutable or any(result.alias_info for result in op._schema.returns):
        return False
    # Ops such as _unsafe_view alias their operand without saying so.
    return storages(node).isdisjoint(storages(node.all_input_nodes))


def has_effects(node: Node) -> bool:
    """Whether no other op may move past it."""
    if isinstance(node.target, torch._ops.OpOverload) and node.target.namespace == "aten":
        return bool(node.target._schema.is_mutable)
    return node.op == "call_function" and node.is_impure(impure_random=False)


class Dataflow:
    def __init__(self, graph: Graph, decomposer: Decomposer) -> None:
        self.graph = graph
        self.symbols = find_symbols(graph)
        self.givers = {name: x for name, (x, _) in self.symbols.items() if x.op != "placeholder"}
        """For each symbol that depends on data, the step after which it has a value."""
        self.position = {node: k for k, node in enumerate(graph.nodes)}
        self.sizes: set[Node] = set()
        self.roots: dict[Node, Node] = {}
        """Of the views."""
        self.decompositions: dict[Node, Decomposition] = {}
        """Of the views, and of the ops that opweld runs."""
        self.parts: dict[Node, Node] = {}
        """For a `getitem` of such an op, the op."""
        self.reasons: dict[Node, str] = {}
        """Why PyTorch runs an op."""
        self.steps: list[Node] = []
        """The ops that either of them runs, and then the output."""
        self.reads: dict[Node, list[Node]] = {}
        self.readers: dict[Node, list[Node]] = collections.defaultdict(list)

        for node in graph.nodes:
            if node.op != "placeholder" and self._classify(node, decomposer):
                self.steps.append(node)
                operands = [x for x in node.all_input_nodes if x not in self.sizes]
                self.reads[node] = list(dict.fromkeys(map(self.root, operands)))
                for root in self.reads[node]:
                    self.readers[root].append(node)
        for node in graph.find_nodes(op="call_function", target=aten.copy_.default):
            self._take(node, self._find_update(node, decomposer))

    def _take(self, node: Node, found: Decomposition | str) -> None:
        if isinstance(found, str):
            self.reasons[node] = found
        else:
            self.decompositions[node] = found

    def _is_known(self, size: Node) -> bool:
        """Two sizes that depend on data may share a symbol only by an assertion that is to come."""
        names = symbols_in(traced(size))
        is_checked = names.isdisjoint(self.givers) or all(
            x in self.sizes or x in self.parts or x in self.roots or x in self.decompositions
            for x in size.all_input_nodes
        )
        return is_checked and names <= self.symbols.keys()

    def _classify(self, node: Node, decomposer: Decomposer) -> bool:
        """Returns whether it is a step."""
        if node.op != "call_function":
            return True
        value, sources = traced(node), node.all_input_nodes
        if node in self.givers.values():
            if gives_tensors(node) and node.target is not operator.getitem:
                self.reasons[node] = "its size depends on the contents of a tensor"
            return True
        if isinstance(value, torch.SymInt) and self._is_known(node):
            self.sizes.add(node)
            return False
        if node.target is operator.getitem:
            if sources[0] in self.roots:
                self.roots[node] = self.roots[sources[0]]
            elif sources[0] in self.decompositions:
                self.parts[node] = sources[0]
            return node not in self.roots and node not in self.parts
        if node.target is aten.copy_.default:
            return True  # It is judged once all readers of its target are known.
        found = decomposer.find(node)
        if isinstance(found, Decomposition) and not isinstance(value, torch.Tensor):
            parts = [
                user.target is operator.getitem and tensors_in(traced(user)) for user in node.users
            ]
            found = found if all(parts) else "its results are used as a list"
        if isinstance(found, Decomposition) or gives_tensors(node):
            self._take(node, found)
        if node in self.decompositions and _table.is_in(_table.VIEWS, node.target):
            self.roots[node] = self.root(sources[0])
        return node not in self.roots

    def _find_update(self, node: Node, decomposer: Decomposer) -> Decomposition | str:
        """AOTAutograd ends a graph with a `copy_` for each input that the program changed."""
        target = node.all_input_nodes[0]
        if target.op != "placeholder":
            return "it writes to part of a tensor"
        others = [x for x in self.readers[target] if x is not node and x.op != "output"]
        is_last = all(self.position[x] < self.position[node] for x in others)
        if not is_last or any(x.op != "output" for x in node.users):
            return "the tensor is read again after the update"
        if not self.leave_no_alias([x for x in others if x.target is not aten.copy_.default]):
            return "another tensor may share the memory that it updates"
        return decomposer.find_call(aten.copy.default, node.args[:2], {}, traced(target))

    def root(self, node: Node) -> Node:
        return self.roots.get(node, node)

    def maker(self, root: Node) -> Node:
        return self.parts.get(root, root)

    def results(self, step: Node) -> list[Node]:
        """The roots that an op of opweld's makes."""
        return [step] if isinstance(traced(step), torch.Tensor) else list(step.users)

    def is_update(self, step: Node) -> bool:
        return step.target is aten.copy_.default and step in self.decompositions

    def leave_no_alias(self, readers: list[Node]) -> bool:
        """Whether no result of these steps points into the memory that they read."""
        return all(reader in self.decompositions or makes_new_memory(reader) for reader in readers)

    def waits_for(self, step: Node) -> list[Node]:
        """The steps and inputs that must come before `step`, or share its group."""
        makers = [self.maker(root) for root in self.reads[step]]
        if self.givers:
            names = symbols_in(traced([step, *step.all_input_nodes])) & self.givers.keys()
            makers += [self.givers[name] for name in names if self.givers[name] is not step]
        if self.is_update(step):
            readers = self.readers[step.all_input_nodes[0]]
            makers += [x for x in readers if self.position[x] < self.position[step]]
        return makers
