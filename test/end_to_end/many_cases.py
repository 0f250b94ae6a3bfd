"""Collects many small cases in one graph, as starting the compiler takes longer than each of them.

cases = Cases()
cases.add("Neg", [x], [-x])
cases.check()
"""

import numpy as np
from harness import Graph, assert_close, assert_same_bits, run


class Cases:
    def __init__(self, has_run_time_sizes=False):
        self.graph, self.inputs, self.expected = Graph(), [], []
        self.has_run_time_sizes = has_run_time_sizes
        self.run_time_sizes = set()

    def _shape(self, array):
        """The format has no rank 0."""
        return [f"n{n}" if n in self.run_time_sizes else n for n in array.shape or [1]]

    def input(self, array):
        """With run-time sizes, those above 8 are such."""
        if self.has_run_time_sizes:
            self.run_time_sizes |= {size for size in array.shape if size > 8}
        self.inputs.append(np.ascontiguousarray(array))
        return self.graph.input(self._shape(array), array.dtype.name)

    def add(self, op, operands, results, is_rounded=False, **attrs):
        """Operands are arrays or tensors. Results must have the very bits, unless `is_rounded`."""
        tensors = [self.input(x) if isinstance(x, np.ndarray) else x for x in operands]
        declared = [(self._shape(y), y.dtype.name) for y in results]
        made = self.graph.call(op, tensors, declared, **attrs)
        self.graph.output(*made)
        name = f"{op} of {tensors[0].dtype} {list(tensors[0].shape)} with {attrs}"
        self.expected += [(name, np.atleast_1d(y), is_rounded) for y in results]
        return made

    def check(self, *flags):
        """Returns the outputs."""
        results = run(self.graph, self.inputs, *flags)
        for actual, (name, wanted, is_rounded) in zip(results.outputs, self.expected, strict=True):
            (assert_close if is_rounded else assert_same_bits)(actual, wanted, name=name)
        assert_same_bits(run(self.graph, self.inputs, "--no-fuse", *flags), results, "unfused")
        return results.outputs
