"""Finds the nodes that a graph's outputs need, in an order in which they can run."""

from __future__ import annotations

import graphlib
from collections.abc import Iterable, Iterator, Sequence

import onnx

from opweld._errors import Error


def name_of(node: onnx.NodeProto) -> str:
    """That of its first output, if it has none."""
    return str(node.name or next((name for name in node.output if name), ""))


def subgraphs_of(node: onnx.NodeProto) -> list[onnx.GraphProto]:
    return [x.g for x in node.attribute if x.HasField("g")]


def reads_of(node: onnx.NodeProto) -> Iterator[str]:
    """Its inputs, and what its subgraphs take from around them."""
    yield from filter(None, node.input)
    for graph in subgraphs_of(node):
        own = {x.name for x in (*graph.input, *graph.initializer)}
        own.update(x.values.name for x in graph.sparse_initializer)
        own.update(name for inner in graph.node for name in inner.output)
        reads = [name for inner in graph.node for name in reads_of(inner)]
        yield from (name for name in (*reads, *(x.name for x in graph.output)) if name not in own)


def live_nodes(nodes: Sequence[onnx.NodeProto], outputs: Iterable[str]) -> list[onnx.NodeProto]:
    """In the file's order, if that is one."""
    nodes = list(nodes)
    writers: dict[str, int] = {}
    for k, node in enumerate(nodes):
        for name in filter(None, node.output):
            if name in writers:
                first = name_of(nodes[writers[name]])
                raise Error(f"{name!r} is an output of both {first!r} and {name_of(node)!r}")
            writers[name] = k
    needs: dict[int, list[int]] = {}
    pending = [writers[name] for name in outputs if name in writers]
    while pending:
        if (k := pending.pop()) not in needs:
            needs[k] = [writers[name] for name in reads_of(nodes[k]) if name in writers]
            pending += needs[k]
    if all(earlier < k for k in needs for earlier in needs[k]):
        return [nodes[k] for k in sorted(needs)]
    try:
        return [nodes[k] for k in graphlib.TopologicalSorter(needs).static_order()]
    except graphlib.CycleError as error:
        cycle = " → ".join(repr(name_of(nodes[k])) for k in error.args[1])
        raise Error(f"the nodes form a cycle: {cycle}") from None
