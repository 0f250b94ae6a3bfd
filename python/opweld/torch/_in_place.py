"""Updates of inputs: a write to a part touches only that part, and none spoils a saved value."""

from __future__ import annotations

import torch
from torch._dispatch.python import enable_python_dispatcher
from torch.fx import Graph, GraphModule, Node

from opweld.torch import _table
from opweld.torch._dataflow import makes_new_memory, storages
from opweld.torch._decompositions import leaves, op_name, tensors_in, traced
from opweld.torch._rewrites import LABEL, insert
from opweld.torch._sizes import plain, shape_of, strides_of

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


def _update_inputs(graph: Graph) -> None:
    """AOTAutograd traces a write to a key-value cache as a changed copy, which it copies back."""
    position = {node: k for k, node in enumerate(graph.nodes)}
    for update in graph.find_nodes(op="call_function", target=aten.copy_.default):
        changed = update.all_input_nodes[-1]
        if changed.target not in _IN_PLACE and changed.target not in _WRITTEN_VIEW:
            continue
        if not _can_write_in_place(changed, update, position):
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


def add_rows(
    total: torch.Tensor, rows: torch.Tensor, indices: torch.Tensor, padding: int
) -> torch.Tensor:
    if padding >= 0:
        rows = rows.masked_fill((indices == padding).unsqueeze(-1), 0)
    return total.index_add_(0, indices.flatten(), rows.reshape(indices.numel(), total.size(1)))


def _has_one_reader(node: Node) -> bool:
    while len(node.users) == 1 and _table.is_in(_table.VIEWS, node.target):
        node = node.all_input_nodes[0]
    return len(node.users) == 1 and makes_new_memory(node)


def _add_tied_gradients(graph: Graph) -> None:
    """An embedding's gradient is mostly zeros. If its table has another, it goes into that."""
    for node in graph.find_nodes(op="call_function", target=aten.embedding_dense_backward.default):
        rows, indices, _, padding, is_scaled = node.args
        (total, *others), value = node.users, traced(node)
        is_sum = not others and total.target is aten.add.Tensor and not total.kwargs
        if not is_sum or is_scaled or not value.is_cpu or len(total.all_input_nodes) != 2:
            continue
        (other,) = set(total.all_input_nodes) - {node}
        if not isinstance(traced(other), torch.Tensor):
            continue
        forms = {(x.dtype, shape_of(x), strides_of(x)) for x in traced((node, other, total))}
        if len(forms) == 1 and value.element_size() >= 4 and _has_one_reader(other):
            total.target, total.args = add_rows, (other, rows, indices, padding)
            total.meta[LABEL] = op_name(node.target)
            graph.erase_node(node)


def write_in_place(graph: Graph) -> None:
    _update_inputs(graph)
    _add_tied_gradients(graph)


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
