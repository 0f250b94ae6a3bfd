"""Gathers opweld's ops into groups, each of which becomes one module.

PyTorch's ops keep their order. opweld's wait until one of those needs them, so that chains grow as
long as they can. CapabilityBasedPartitioner would instead merge all that has no path in between,
which takes quadratic time and keeps the tensors of distant layers alive together.
"""

from __future__ import annotations

import collections
import heapq
from collections.abc import Iterable
from typing import TypeAlias

import torch
from torch.fx import Node

from opweld.torch._dataflow import WRITES_PART, Dataflow, has_effects
from opweld.torch._decompositions import tensors_in, traced
from opweld.torch._pieces import cut
from opweld.torch._sizes import typical_bytes

Group: TypeAlias = tuple[Node, ...]

# Beyond this many waiting ops, all run before PyTorch's next. That bounds the time to partition.
_MAX_WAITING = 256
# Ops stop waiting once they alone keep this many times the size of their results alive.
_MAX_PINNED = 3


def device_of(node: Node) -> torch.device:
    return tensors_in(traced(node))[0].device


class _Partitioner:
    def __init__(self, flow: Dataflow) -> None:
        self._flow = flow
        self._done: set[Node] = set(flow.graph.find_nodes(op="placeholder"))
        self._waiting: dict[Node, None] = {}
        self._bytes: dict[Node, int] = {}
        # The positions that no op may be moved ahead of, the nearest last.
        self._barriers = [
            flow.position[step]
            for step in reversed(flow.steps)
            if step not in flow.decompositions and (step.op == "output" or has_effects(step))
        ]
        self.schedule: list[Node | Group] = []

    def visit(self, step: Node) -> None:
        if step in self._flow.decompositions:
            if step not in self._done:
                self._waiting[step] = None
            return
        is_barrier = self._flow.position[step] == self._barriers[-1]
        if is_barrier or len(self._waiting) > _MAX_WAITING:
            self._run(self._waiting)
        elif self._waiting:
            needed = set(self._flow.waits_for(step))
            due = [x for x in self._chains() if needed & x or not self._gains_by_waiting(x)]
            self._run(set().union(*due))
        if is_barrier:
            self._barriers.pop()
        self.schedule.append(step)
        self._done.add(step)

    def _size(self, node: Node) -> int:
        if node not in self._bytes:
            self._bytes[node] = typical_bytes(traced(node))
        return self._bytes[node]

    def _chains(self) -> list[set[Node]]:
        """The connected sets of waiting ops."""
        chains: dict[Node, set[Node]] = {}
        for step in self._waiting:
            chain = chains[step] = {step}
            for other in self._flow.waits_for(step):
                if other in chains and chains[other] is not chain:
                    small, chain = sorted([chain, chains[other]], key=len)
                    chain |= small
                    chains.update(dict.fromkeys(small, chain))
        return list({id(chain): chain for chain in chains.values()}.values())

    def _gains_by_waiting(self, chain: set[Node]) -> bool:
        flow = self._flow

        def later_readers(root: Node) -> list[Node]:
            return [x for x in flow.readers[root] if x not in chain and x not in self._done]

        results = [root for step in chain for root in flow.results(step) if later_readers(root)]
        if not any(x in flow.decompositions for root in results for x in later_readers(root)):
            return False
        operands = {root for step in chain for root in flow.reads[step]}
        pinned = [
            root
            for root in operands
            if flow.maker(root) not in chain
            and root.op != "placeholder"
            and not later_readers(root)
        ]
        return sum(map(self._size, pinned)) <= _MAX_PINNED * sum(map(self._size, results))

    def _ends_chain(self, step: Node) -> bool:
        """Whether running it early costs no memory: it shrinks, updates or gives an output."""
        flow = self._flow
        is_output = any(x.op == "output" for root in flow.results(step) for x in flow.readers[root])
        shrinks = self._size(step) < max(map(self._size, flow.reads[step]), default=0)
        return is_output or shrinks or flow.is_update(step)

    def _followers(self, members: set[Node]) -> set[Node]:
        """Later ops that are best run while the group's results are at hand."""
        flow = self._flow
        ready: dict[Node, None] = {}
        queue: list[tuple[int, Node]] = []

        def offer_readers(step: Node) -> None:
            for root in flow.results(step):
                for reader in flow.readers[root]:
                    if reader in flow.decompositions and flow.position[reader] < self._barriers[-1]:
                        heapq.heappush(queue, (flow.position[reader], reader))

        def is_there(step: Node) -> bool:
            return step in self._done or step in members or step in ready

        for member in members:
            offer_readers(member)
        while queue:
            _, step = heapq.heappop(queue)
            if not is_there(step) and all(map(is_there, flow.waits_for(step))):
                ready[step] = None
                offer_readers(step)
        kept: set[Node] = set()
        for step in reversed(ready):
            if step in kept or self._ends_chain(step):
                kept.update([step], ready.keys() & flow.waits_for(step))
        return kept

    def _run(self, steps: Iterable[Node]) -> None:
        flow, members = self._flow, set(steps)
        members |= self._followers(members)
        # An op that fails is run again by PyTorch, and must then find its operands unchanged.
        can_fail = any(flow.decompositions[step].can_fail for step in members)
        groups: dict[tuple[bool, str], list[Node]] = collections.defaultdict(list)
        for step in sorted(members, key=flow.position.__getitem__):
            is_later = can_fail and flow.is_update(step) and WRITES_PART not in step.meta
            groups[is_later, str(device_of(step))].append(step)
            self._waiting.pop(step, None)
        for key in sorted(groups):
            self.schedule += cut(flow, groups[key], self._done, self._size)
            self._done.update(groups[key])


def partition(flow: Dataflow) -> list[Node | Group]:
    """PyTorch's ops and opweld's groups in the order to run them, and last the output."""
    partitioner = _Partitioner(flow)
    for step in flow.steps:
        partitioner.visit(step)
    return partitioner.schedule
