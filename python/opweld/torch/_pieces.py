"""Cuts a long group into pieces, between which tensors are freed.

A launch holds its operands to its end, and its results from its start. A backward pass in one piece
would therefore hold all saved activations together with all gradients.
"""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence, Set

from torch.fx import Node

from opweld.torch._dataflow import WRITES_PART, Dataflow

# A piece may hold this share of the graph's saved activations too long, or else this many bytes.
_SHARE_HELD, _BYTES_HELD = 1 / 32, 1 << 20


def _is_callers(root: Node) -> bool:
    """AOTAutograd gives up what it passes to a backward graph, but for the function's inputs."""
    return root.op == "placeholder" and root.name.startswith(("arg", "primals"))


def cut(
    flow: Dataflow, steps: Sequence[Node], done: Set[Node], size: Callable[[Node], int]
) -> Iterator[tuple[Node, ...]]:
    """A piece ends before a product, whose operands go through memory anyway."""
    saved = [x for x in flow.graph.find_nodes(op="placeholder") if not _is_callers(x)]
    allowed = max(_BYTES_HELD, _SHARE_HELD * sum(map(size, saved)))
    ran: set[Node] = set()
    piece: dict[Node, None] = {}
    dead = made = 0
    # A part of an input is written in place only within one piece.
    written = {step.all_input_nodes[-1] for step in steps if WRITES_PART in step.meta}

    def is_needed(root: Node) -> bool:
        return any(x not in ran and x not in done for x in reversed(flow.readers[root]))

    for step in steps:
        is_due = min(dead, made) > allowed and flow.decompositions[step].is_product
        if is_due and written.isdisjoint(piece):
            yield tuple(piece)
            piece, dead, made = {}, 0, 0
        piece[step] = None
        ran.add(step)
        if not flow.is_update(step):
            made += sum(map(size, filter(is_needed, flow.results(step))))
        for root in flow.reads[step]:
            if not (_is_callers(root) or is_needed(root)):
                if flow.maker(root) in piece:
                    made -= size(root)
                else:
                    dead += size(root)
    yield tuple(piece)
