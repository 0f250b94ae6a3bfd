"""Random ops run as in eager: each one once, in the program's order, and in its own pass.

PyTorch's passes take a draw for a pure function. They drop one whose result is unused, which shifts
all later numbers. They also merge equal ones, move one between the forward and the backward pass,
and draw again to save memory.
"""

from __future__ import annotations

import contextlib
from collections.abc import Callable, Iterator
from typing import Any
from unittest import mock

import torch
from torch._functorch import compile_utils, partitioners
from torch.fx import Graph, Node
from torch.utils._mode_utils import no_dispatch

from opweld.torch._decompositions import traced

aten = torch.ops.aten

# An argument with one of these names turns an op's randomness off if it is zero or false.
_SWITCHES = ("dropout_p", "train", "training")
# The key under which AOTAutograd notes a node's pass.
_PASS = "partitioner_tag"


def is_draw(node: Node) -> bool:
    op: Any = node.target
    if torch.Tag.nondeterministic_seeded not in getattr(op, "tags", ()):
        return False
    declared = op._schema.arguments
    arguments = {x.name: x.default_value for x in declared} | dict(node.kwargs)
    arguments.update(zip((x.name for x in declared), node.args, strict=False))
    return all(arguments.get(name) != 0 for name in _SWITCHES)


def _is_backward(node: Node) -> bool:
    return node.meta.get(_PASS) in ("is_backward", "must_be_in_backward")


def _is_cut_for_backward(graph: Graph) -> bool:
    """The partitioner copies all that it can into each pass, and then drops what is dead there."""
    inputs = graph.find_nodes(op="placeholder")
    return graph.owning_module is None and any(x.name.startswith("tangents") for x in inputs)


def never_dead() -> contextlib.AbstractContextManager[Any]:
    is_impure = Node.is_impure

    def has_effect(node: Node, *args: Any, **kwargs: Any) -> bool:
        if is_draw(node):
            return _is_backward(node) or not _is_cut_for_backward(node.graph)
        return is_impure(node, *args, **kwargs)

    return mock.patch.object(Node, "is_impure", has_effect)


def _drawn_in_forward(joint: Graph) -> Iterator[Node]:
    """Without those of a checkpoint, which the partitioner repeats from the generator's state."""
    for node in filter(is_draw, joint.nodes):
        if not _is_backward(node) and not partitioners.must_recompute(node):
            results = [node] if isinstance(traced(node), torch.Tensor) else node.users
            yield from (x for x in results if isinstance(traced(x), torch.Tensor))


@contextlib.contextmanager
def kept_in_their_pass(joint: Graph) -> Iterator[None]:
    """To be held around the partitioner. It leaves out each saved value that has no use."""
    # The ops of a custom function's `backward` have no tag, but come after all of the forward pass.
    forward = [x for x in joint.nodes if x.meta.get(_PASS) == "is_forward"]
    draws: list[Any] = list(filter(is_draw, joint.nodes))
    for node in draws:
        if _is_backward(node) or (forward and forward[-1] < node):
            node.meta[_PASS] = "must_be_in_backward"
    choose: Callable[..., list[Node]] = partitioners.choose_saved_values_set

    def choose_with_draws(graph: Graph, *args: Any, **kwargs: Any) -> list[Node]:
        return list(dict.fromkeys([*choose(graph, *args, **kwargs), *_drawn_in_forward(graph)]))

    # Equal calls of any op outside this list are merged.
    distinct = [*compile_utils.rand_ops, *(node.target.overloadpacket for node in draws)]
    with (
        mock.patch.object(partitioners, "choose_saved_values_set", choose_with_draws),
        mock.patch.object(compile_utils, "rand_ops", distinct),
    ):
        yield


def dropout_scale(probability: float, like: torch.Tensor) -> float:
    """On the CPU, eager divides its mask in the tensor's own type."""
    if not like.is_cpu:
        return 1 / (1 - probability)
    with no_dispatch():
        return (torch.ones((), dtype=like.dtype, device="cpu") / (1 - probability)).item()


def scale_gradients_as_dropout(joint: Graph) -> None:
    for node in joint.find_nodes(op="call_function", target=aten.native_dropout.default):
        probability = node.args[1]
        if is_draw(node) and isinstance(probability, float) and probability < 1:
            for user in [user for part in node.users for user in part.users]:
                if user.target is aten.native_dropout_backward.default:
                    user.update_arg(2, dropout_scale(probability, traced(user)))
