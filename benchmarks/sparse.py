"""Times CSRMV on 10 million non-zeros, beside SciPy, which uses one thread."""

import argparse
import sys

import numpy as np
from scipy.sparse import csr_array

import opweld
from benchmarks.harness import options as shared_options
from benchmarks.harness import report
from benchmarks.harness.interleaved import time_in_process
from benchmarks.harness.results import OPWELD, Result, collect


def measure(size: int, options: argparse.Namespace) -> Result:
    random, stored = np.random.default_rng(0), options.stored
    offsets = np.r_[0, np.sort(random.integers(0, stored, size - 1)), stored].astype(np.int32)
    columns = random.integers(0, size, stored, np.int32)
    values, x = (random.standard_normal(shape, np.float32) for shape in [(stored,), (size, 1)])
    matrix = csr_array((values, columns, offsets), (size, size))
    matrix.sort_indices()
    arrays = [matrix.indptr, matrix.indices, matrix.data, x]

    graph = opweld.Graph()
    inputs = [graph.input(f"x{k}", array.shape, array.dtype) for k, array in enumerate(arrays)]
    graph.output(graph.CSRMV(*inputs))
    module = opweld.compile(graph, threads=options.threads)
    expected = matrix @ x
    error = np.linalg.norm(module(*arrays)[0] - expected) / np.linalg.norm(expected)
    mismatch = None if error < 1e-4 else f"off by {error:.1e}"
    calls = {"scipy": lambda: matrix @ x, OPWELD: lambda: module(*arrays)}
    return time_in_process(f"{size} × {size}", calls, options.rounds, {OPWELD: mismatch})


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--sizes", nargs="+", type=int, default=[10**4, 10**6])
    parser.add_argument("--stored", type=int, default=10**7, help="the number of non-zeros")
    options = shared_options.parse(parser, rounds=5)
    results = collect((measure(size, options) for size in options.sizes), options)
    return report.conclude(results, report.times(results, "ms"))


if __name__ == "__main__":
    sys.exit(main())
