"""The sizes at which the GPU's teams, chunks, slots and grids change. They hold on any target."""

import numpy as np
import pytest
from harness import TARGET, Graph, assert_same_bits, check, explain, random_inputs, run
from models import add_transposed, row_and_column_sums, softmax, sum_and_max


def check_fixed_and_general(model, shape, **options):
    fixed, general = model(shape, **options), model(["n", "m"], **options)
    inputs = random_inputs(fixed)
    assert_same_bits(run(general, inputs), check(fixed, inputs))


@pytest.mark.parametrize("dtype", ["float16", "float32", "float64"])
@pytest.mark.parametrize("length", [3, 33, 129, 520, 2052, 8192, 8193, 30522])
def test_rows_around_each_team_size(length, dtype):
    check_fixed_and_general(softmax, [3, length], dtype=dtype)


def test_a_row_with_more_chunks_than_slots():
    check_fixed_and_general(sum_and_max, [2, 65 * 8192 + 4], axes=[1])


@pytest.mark.parametrize("shape", [[16, 40], [17, 8], [1025, 12], [1500, 7], [50001, 4]])
def test_columns_around_each_number_of_slots(shape):
    check_fixed_and_general(softmax, shape, axes=[0])


def test_the_element_type_does_not_change_the_order():
    narrow, wide = Graph(), Graph()
    x = narrow.input([40, 3000], "float16").cast("float32")
    y = wide.input([40, 3000])
    [values] = random_inputs(narrow.output(x.sum(1), x.sum(0)))
    expected = run(wide.output(y.sum(1), y.sum(0)), [values.astype(np.float32)])
    assert_same_bits(run(narrow, [values]), expected)


@pytest.mark.parametrize("shape", [[70001, 24], [3, 9000, 70]])
def test_row_and_column_sums_of_many_rows(shape):
    g = row_and_column_sums(shape)
    check(g, random_inputs(g))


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
