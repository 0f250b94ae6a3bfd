"""Updates of inputs: a write to a part touches only that part, and none spoils a saved value."""

from __future__ import annotations

import operator

import torch
from torch._dispatch.python import enable_python_dispatcher
from torch.fx import Graph, GraphModule, Node

from opweld.torch._dataflow import WRITES_PART, makes_new_memory, storages
from opweld.torch._decompositions import Decomposer, leaves, op_name, tensors_in, traced
from opweld.torch._rewrites import insert
from opweld.torch._sizes import is_dense, plain, strides_of

aten = torch.ops.aten

_IN_PLACE = {
    aten.index_put.default: aten.index_put_.default,
    aten.index_copy.default: aten.index_copy_.default,
    aten.index_add.default: aten.index_add_.default,
    aten.scatter.src: aten.scatter_.src,
    aten.scatter.value: aten.scatter_.value,
    aten.scatter_add.default: aten.scatter_add_.default,
}
_WRITTEN_VIEW = {
    aten.slice_scatter.default: aten.slice.Tensor,
    aten.select_scatter.default: aten.select.int,
}
# What they write does not depend on what was there, unless `index_put` accumulates.
_REPLACING = {*_IN_PLACE, *_WRITTEN_VIEW} - {aten.index_add.default, aten.scatter_add.default}


def _aliases(node: Node) -> set[Node]:
    """The nodes that may share its memory. The output is among them if it returns one."""
    found, queue = {node}, [node]
    while queue:
        for user in queue.pop().users:
            is_size = user.op != "output" and not tensors_in(traced(user))
            is_update = user.target is aten.copy_.default and not user.users
            if user not in found and not (is_size or is_update or makes_new_memory(user)):
                found.add(user)
                queue.append(user)
    return found


def _can_write_in_place(changed: Node, update: Node, position: dict[Node, int]) -> bool:
    target, *operands = changed.all_input_nodes
    if target is not update.args[0] or target.op != "placeholder" or update.users:
        return False
    old = _aliases(target)
    readers = {user for alias in old for user in alias.users} - {changed, update}
    return (
        changed.args.count(target) == 1
        and old.isdisjoint(operands)
        and all(position[reader] < position[changed] for reader in readers)
        and all(alias.op != "output" for alias in _aliases(changed))
        and strides_of(traced(changed)) == strides_of(traced(target))
        and plain(traced(changed).storage_offset()) == plain(traced(target).storage_offset())
    )


def _ends_groups(node: Node, decomposer: Decomposer) -> bool:
    if node.op != "call_function" or node.target is operator.getitem:
        return node.op == "output"
    if node.target is aten.copy_.default:
        return node.all_input_nodes[0].op != "placeholder"
    return not isinstance(traced(node), torch.SymInt) and isinstance(decomposer.find(node), str)


def _joins_group(changed: Node, update: Node, decomposer: Decomposer) -> bool:
    """Moves `update` into the group of `changed`, if nothing after that group reads its value."""
    end = changed
    while not _ends_groups(end, decomposer):
        end = end.next
    readers = {user for alias in _aliases(changed) for user in alias.users} - {update}
    if end is changed or not all(reader < end for reader in readers):
        return False
    if end < update:
        end.prepend(update)
    return True


def _replaces(node: Node) -> bool:
    accumulates = node.target is aten.index_put.default and any(
        [*node.args[3:], *node.kwargs.values()]
    )
    return node.target in _REPLACING and not accumulates


def _is_repeatable(changed: Node, update: Node) -> bool:
    """Whether its group gives the same results if it is run again, after the update.

    It does if the old value only goes into the writes, as what they leave alone.
    """
    old = _aliases(changed.all_input_nodes[0])
    readers = {user for alias in old for user in alias.users if tensors_in(traced(user))}
    readers -= {*old, changed, update}

    def is_written_back(node: Node) -> bool:
        is_whole = node.target is aten.copy.default
        is_inner = _replaces(node) and node.users.keys() <= {*readers, changed}
        return (is_whole or is_inner) and old.isdisjoint(leaves((node.args[1:], node.kwargs)))

    return _replaces(changed) and all(map(is_written_back, readers))


def write_in_place(graph: Graph, decomposer: Decomposer) -> None:
    """AOTAutograd traces a write to a key-value cache as a changed copy, which it copies back.

    opweld makes that write in place if both are in one group. Otherwise it is left to PyTorch.
    """
    position = {node: k for k, node in enumerate(graph.nodes)}
    updates = graph.find_nodes(op="call_function", target=aten.copy_.default)
    # The last comes first, as one that is left to PyTorch ends the group before it.
    for update in sorted(updates, key=lambda x: -position[x.all_input_nodes[-1]]):
        changed = update.all_input_nodes[-1]
        if changed.target not in _IN_PLACE and changed.target not in _WRITTEN_VIEW:
            continue
        if not _can_write_in_place(changed, update, position):
            continue
        can_stay = is_dense(traced(changed)) and _is_repeatable(changed, update)
        if can_stay and _joins_group(changed, update, decomposer):
            update.meta[WRITES_PART] = True
            continue
        graph.erase_node(update)
        if changed.target in _IN_PLACE:
            changed.target = _IN_PLACE[changed.target]
            continue
        target, part, *place = changed.args
        view_op, label = _WRITTEN_VIEW[changed.target], op_name(changed.target)
        with traced(target).fake_mode, enable_python_dispatcher():
            value = view_op(*traced((target, *place)))
        view = insert(changed, view_op, (target, *place), value, label)
        write = insert(changed, aten.copy_.default, (view, part), value, label)
        position[view] = position[write] = position[changed]
        changed.target, changed.args = aten.alias.default, (target,)
        changed.meta["val"] = traced(target)


def _updates(module: GraphModule) -> list[Node]:
    return list(module.graph.find_nodes(op="call_function", target=aten.copy_.default))


def save_old_values(forward: GraphModule, backward: GraphModule, result_count: int) -> None:
    """The min-cut partitioner may save an input to recompute from, although it is then updated.

    A copy is saved instead, unless the backward pass needs the input itself, to update it too.
    """
    updates = _updates(forward)
    spoiled = storages([x.args[0] for x in updates])
    spoiled -= storages([x.args[0] for x in _updates(backward)])
    output = forward.graph.output_node()
    returned = leaves(output.args)
    for k, saved in enumerate(returned[result_count:], result_count):
        if spoiled & storages(saved) and saved < updates[0]:
            with traced(saved).fake_mode, enable_python_dispatcher():
                value = traced(saved).clone()
            returned[k] = insert(updates[0], aten.clone.default, [saved], value, "aten.clone")
            output.args = (tuple(returned),)
    if spoiled:
        forward.recompile()
