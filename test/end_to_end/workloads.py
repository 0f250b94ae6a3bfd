"""Compares a GPU's bits with the CPU's on the cases of `benchmarks.cliffs`.

They are large enough for the kernels' largest forms, and take minutes in the simulator.
"""

import argparse
import sys

import numpy as np
from harness import random_array
from random_graphs.properties import Judge, compare_with_cpu

import opweld
from benchmarks.cliffs.cases import all_cases


class Workload:
    def __init__(self, case):
        self.problem = case.problem(case.size)

    def description(self):
        return self.problem.description

    def arrays(self):
        random, sizes = np.random.default_rng(0), iter(self.problem.sizes)

        def draw(tensor):
            shape = [next(sizes) if size is None else size for size in tensor.shape]
            if tensor.dtype == "int64":
                return random.integers(0, 1024, shape)
            # Some inputs are variances, whose root would otherwise be NaN.
            return np.abs(random_array(random, shape, tensor.dtype))

        return [draw(tensor) for tensor in opweld.compile(self.description()).inputs]


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--target", default="cuda-sim", choices=["cuda-sim", "cuda"])
    parser.add_argument(
        "--part", type=int, nargs=2, default=[0, 1], metavar=("K", "N"), help="every Nth from K on"
    )
    arguments = parser.parse_args()
    (first, step), passed = arguments.part, 0
    cases = all_cases()[first::step]
    for case in cases:
        # A kernel's fault would end its CUDA context, so each case has a process of its own.
        with Judge(compare_with_cpu) as judge:
            if verdict := judge(Workload(case), [arguments.target]):
                print(f"{case.name}: {verdict}", flush=True)
            else:
                passed += 1
    print(f"{passed} of {len(cases)} workloads have the same bits")
    return int(passed != len(cases))


if __name__ == "__main__":
    sys.exit(main())
