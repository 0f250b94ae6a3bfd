"""The graphs that several test files call."""

import functools
import platform

import opweld

# The instruction sets of this machine's family, the lowest first.
LEVELS = ["armv8-a"] if platform.machine() == "aarch64" else ["x86-64-v3", "x86-64-v4"]


def graph_of(function, dtype="float32", **shapes):
    graph = opweld.Graph()
    results = function(*(graph.input(name, shape, dtype) for name, shape in shapes.items()))
    graph.output(*(results if isinstance(results, tuple) else [results]))
    return graph


@functools.cache
def adder(dtype="float32", target="cpu"):
    return opweld.compile(graph_of(lambda a, b: a + b, dtype, a=["m", "n"], b=["m", "n"]), target)


@functools.cache
def stepper(target="cpu"):
    """w -= rate * g. Returns w, and the sum of g."""

    def step(w, g, rate):
        return w.assign(w - rate * g), g.sum()

    return opweld.compile(graph_of(step, w=["m", "n"], g=["m", "n"], rate=[1]), target)


@functools.cache
def centrer(target="cpu"):
    """Unfused, so that it needs a workspace."""
    graph = graph_of(lambda x: (x - x.max(1, keepdims=True)) * 2, x=["m", 40])
    return opweld.compile(graph, target, fuse=False)
