"""A graph with run-time sizes gives the bits of the same graph with those sizes fixed."""

from functools import partial

import pytest
from harness import Graph, assert_same_bits, check, random_inputs, run
from models import add_transposed, row_and_column_sums, scaled_rows, softmax, sum_and_max

MODELS = {
    "map": scaled_rows,
    "transpose": add_transposed,
    "row": softmax,
    "strip": partial(softmax, axes=[0]),
    "split": partial(sum_and_max, axes=[0, 1]),
    "row_column": row_and_column_sums,
}


@pytest.mark.parametrize("n, m", [(0, 5), (5, 0), (1, 1), (1, 300), (300, 2), (67, 4099)])
@pytest.mark.parametrize("schedule", MODELS)
def test_same_bits_as_fixed_sizes(schedule, n, m):
    general, fixed = MODELS[schedule](["n", "m"]), MODELS[schedule]([n, m])
    inputs = random_inputs(fixed)
    assert_same_bits(check(general, inputs, [schedule]), run(fixed, inputs))


@pytest.mark.parametrize("schedule", MODELS)
def test_a_last_axis_of_one(schedule):
    general, fixed = MODELS[schedule](["n", "m"]), MODELS[schedule]([300, 1])
    inputs = random_inputs(fixed)
    assert_same_bits(check(general, inputs, [schedule]), run(fixed, inputs))


@pytest.mark.parametrize("n", [0, 1, 65, 1000])
def test_column_sums_of_any_number_of_rows(n):
    general, fixed = sum_and_max(["n", 2049], [0]), sum_and_max([n, 2049], [0])
    inputs = random_inputs(fixed)
    assert_same_bits(check(general, inputs, ["column"]), run(fixed, inputs))


@pytest.mark.parametrize("n", [0, 2, 10])
def test_reshape_that_is_checked_at_run_time(n):
    g = Graph()
    y = (g.input(["n", 6]) + g.input([6])).reshape(-1, 4) * g.input([4])
    check(g.output(y, y.sum(1)), random_inputs(g, n=n))


@pytest.mark.parametrize("n, m", [(0, 3), (1, 1), (7, 33)])
def test_sizes_that_change_places_in_a_reshape(n, m):
    g = Graph()
    y = (g.input(["n", "m"]) + g.input(["m"])).reshape("m", "n") * g.input(["n"])
    check(g.output(y, y.sum(0)), random_inputs(g, n=n, m=m))
