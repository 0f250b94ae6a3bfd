"""Keeps the GPU's kernels within the limits of `benchmarks.cliffs`."""

import json
import os

import pytest

from benchmarks.cliffs.cases import Case, Problem, all_cases
from benchmarks.cliffs.figures import Figures
from opweld import Graph

OPWELD = os.environ.get("OPWELD", "build/bin/opweld")
# docs/internals/gpu-counts.md says why this moves too many bytes.
BEYOND_A_LIMIT = {"layernorm_long_rows"}
CASES = [case for case in all_cases() if case.name not in BEYOND_A_LIMIT]


@pytest.mark.parametrize("case", CASES, ids=lambda case: case.name)
def test_a_case_keeps_its_limits(case):
    assert Figures.of(case, OPWELD).faults() == []


def test_too_many_bytes_and_too_few_blocks_are_found():
    def reads_twice(length):
        g = Graph()
        x = g.input("x", [length, 1024])
        g.output(x - x.max(0, keepdims=True) + (x - x.max()).sum())
        return Problem(json.dumps(g.to_dict()))

    faults = Figures.of(Case("twice", reads_twice, 16, 4), OPWELD).faults()
    assert any("blocks" in fault for fault in faults)
    faults = Figures.of(Case("twice", reads_twice, 1 << 15, 1 << 14), OPWELD).faults()
    assert any("times the bytes" in fault for fault in faults)
