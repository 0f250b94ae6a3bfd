"""A mean and a variance over the leading axes are merged from those of blocks of rows."""

import numpy as np
import pytest
from harness import Graph, assert_close, assert_same_bits, explain, random_inputs, run, run_variants


def moments(shape, rows):
    g = Graph()
    x = g.input(shape)
    axes = range(len(shape) - 1)
    mean = x.sum(*axes, keep=True) / rows
    return g.output(mean, ((centred := x - mean) * centred).sum(*axes))


@pytest.mark.parametrize("rows", [127, 129, 1024, 1151, 5003])
def test_a_large_mean_does_not_spoil_the_variance(rows):
    graph = moments([rows, 37], rows)
    x = np.linspace(10000, 10001, rows * 37, dtype=np.float32).reshape(rows, 37)
    results = run_variants(graph, [x])
    assert_close(results.outputs[0], x.mean(0, np.float64, keepdims=True))
    centred = x.astype(np.float64) - results.outputs[0]
    assert_close(results.outputs[1], (centred**2).sum(0), 1e-6)


@pytest.mark.parametrize(
    "shape", [[3, 1100, 37], [1, 1, 5], [2, 50, 5], [3, 50, 1], [1, 300, 1030]]
)
def test_run_time_sizes_give_the_bits_of_fixed_ones(shape):
    rows = shape[0] * shape[1]
    fixed = moments(shape, rows)
    inputs = random_inputs(fixed)
    assert_same_bits(run(moments(["n", "m", "c"], rows), inputs), run(fixed, inputs))


def test_a_column_alone_has_the_bits_that_it_has_among_many():
    wide = moments([1100, 1030], 1100)
    [x] = random_inputs(wide)
    alone = run(moments([1100, 1], 1100), [x[:, 7:8]]).outputs
    for one, many in zip(alone, run(wide, [x]).outputs, strict=True):
        assert_same_bits(one, many[..., 7:8])


def test_one_block_is_one_kernel():
    assert len(explain(moments([100, 512], 100))["kernels"]) == 1


def test_the_operand_is_read_once():
    report = explain(moments([32, 56, 56, 64], 32 * 56 * 56))
    assert report["bytes_moved"] < 1.1 * report["bytes_minimum"]


def test_no_rows_give_no_squares():
    results = run(moments(["n", 1100, 5], 1), [np.zeros([0, 1100, 5], np.float32)])
    assert not any(output.any() for output in results.outputs)
