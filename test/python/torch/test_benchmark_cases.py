"""The cases of `benchmarks.products`, at small sizes. Nothing is timed."""

import pytest

import opweld
from benchmarks.products import chains, matrices, speed, windows

# These keep their large sizes, and have the forms of other kinds.
LARGE = {"peak", "read", "causal"}


def small(size, step=1):
    return step * max(2, min(size, 12) // step)


def one_of_each_form():
    cases = [case for family in (matrices, windows, chains) for case in family.cases(small)]
    return list({(x.kind, x.form[:3]): x for x in cases if x.kind not in LARGE}.values())


@pytest.mark.parametrize("case", one_of_each_form(), ids=lambda case: case.name)
def test_the_graph_and_each_way_of_pytorch_compute_the_same(case):
    tensors = [x.tensor() for x in case.inputs]
    expected = speed.right_result(case, tensors)
    (found,) = opweld.compile(case.graph(run_time_sizes=True))(*tensors)
    for result in found, *(way() for way in case.ways(*tensors).values()):
        assert speed.mismatch(result, expected) is None
