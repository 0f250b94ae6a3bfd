"""The sizes at which a GPU's teams, tiles, forms and grids change. Sums keep the model's bits."""

import numpy as np
import pytest
import sum_order
from harness import (
    TARGET,
    Graph,
    assert_same_bits,
    check,
    explain,
    random_array,
    random_inputs,
    run,
    schedules,
)
from models import add_transposed

on_gpu = pytest.mark.skipif(TARGET == "cpu", reason="test_sum_order.py has the CPU's borders")


def total(x, axes):
    return np.expand_dims(sum_order.reduce(x, axes), axes)


def centre(x, axes):
    """Three sweeps, each of which needs `x`, and a result for each row too."""
    shifted = x - x.max(*axes, keep=True)
    sums = shifted.sum(*axes, keep=True)
    return x - sums, sums


def centred(x, axes):
    sums = total(x - x.max(tuple(axes), keepdims=True), axes)
    return x - sums, sums


def sum_both_ways(x, _):
    shifted = x - x.max(-1, keep=True)
    return shifted.sum(-2, keep=True), shifted.sum(-1, keep=True)


def summed_both_ways(x, _):
    shifted = x - x.max(-1, keepdims=True)
    return total(shifted, [x.ndim - 2]), total(shifted, [x.ndim - 1])


def compare(build, model, shapes, axes, dtype, fixed):
    """One graph takes all `shapes`. Returns its schedules."""
    g, outputs = Graph(), []
    for number, shape in enumerate(shapes):
        sizes = shape if fixed else [f"n{number}_{k}" for k in range(len(shape))]
        outputs += build(g.input(sizes, dtype), axes)
    inputs = [random_array(np.random.default_rng(0), shape, dtype) / 16 for shape in shapes]
    expected = [(x.shape, y) for x in inputs for y in model(x, axes)]
    found = run(g.output(*outputs), inputs).outputs
    for actual, (shape, wanted) in zip(found, expected, strict=True):
        assert_same_bits(actual, wanted, str(shape))
    return schedules(g)


@on_gpu
@pytest.mark.parametrize(
    "lengths, dtype",
    [
        ([3, 16, 33, 256, 520, 2052, 8192, 8193], "float32"),
        ([7, 129, 4100, 16385], "float16"),
        ([2, 300, 4097], "float64"),
    ],
)
def test_rows_of_each_team_size(lengths, dtype):
    shapes = [[11, length] for length in lengths]
    assert set(compare(centre, centred, shapes, [1], dtype, fixed=True)) == {"row"}


@on_gpu
@pytest.mark.parametrize(
    "shapes",
    [[[300, 8], [40, 9]], [[40, 64], [40, 65]], [[3, 8192], [3, 8193]], [[3, 60001]]],
)
def test_rows_on_both_sides_of_each_form(shapes):
    """60,001 floats are more than shared memory keeps."""
    compare(centre, centred, shapes, [1], "float32", fixed=False)


@on_gpu
@pytest.mark.parametrize("fixed", [True, False])
def test_runs_that_take_one_round_or_several(fixed):
    shapes = [[8, 3, 784], [70, 3, 49], [5, 2, 4100]]
    compare(centre, centred, shapes, [0, 2], "float32", fixed)


@on_gpu
@pytest.mark.parametrize(
    "shape, axes, dtype",
    [
        ([2, 17 * 4096 + 5], [1], "float64"),
        ([70, 2, 1000], [0, 2], "float32"),
        ([1100, 2, 9], [0, 2], "float16"),
    ],
)
def test_a_few_long_rows_of_run_time_sizes_are_taken_in_parts(shape, axes, dtype):
    assert compare(centre, centred, [shape], axes, dtype, fixed=False) == ["row"]


@on_gpu
def test_more_sums_than_shared_memory_takes_become_several_kernels():
    g = Graph()
    x = g.input([70, 300], "float64")
    [values] = random_inputs(g.output(*((x * k).sum(0, keep=True) for k in range(2, 12))))
    for k, found in enumerate(run(g, [values]).outputs, start=2):
        assert_same_bits(found, total(values * k, [0]))


@on_gpu
@pytest.mark.parametrize("fixed", [True, False])
def test_tiles_of_each_height(fixed):
    shapes = [[2, 2100], [19, 300], [130, 40], [1100, 7]]
    compare(centre, centred, shapes, [0], "float32", fixed)


@on_gpu
@pytest.mark.parametrize(
    "shape, fixed", [([2, 4500, 3], True), ([9000, 70], True), ([70, 8200], False)]
)
def test_row_and_column_sums_in_one_kernel(shape, fixed):
    assert compare(sum_both_ways, summed_both_ways, [shape], [], "float32", fixed) == ["row_column"]


@pytest.mark.parametrize("dtype", ["int8", "float16", "float64"])
def test_tiles_of_each_width(dtype):
    g = add_transposed([200, 136], dtype)
    check(g, random_inputs(g))


def test_more_arguments_than_one_grid_takes():
    g = Graph()
    g.output(*(g.input([k + 2]) * 3 for k in range(300)))
    assert explain(g)["launches"] == (1 if TARGET == "cpu" else 3)
    inputs = random_inputs(g)
    for actual, x in zip(run(g, inputs).outputs, inputs, strict=True):
        assert_same_bits(actual, x * np.float32(3))
