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


@pytest.mark.parametrize("rows", [1023, 1024, 1025, 1151, 5003])
def test_a_large_mean_does_not_spoil_the_variance(rows):
    graph = moments([rows, 37], rows)
    x = np.linspace(10000, 10001, rows * 37, dtype=np.float32).reshape(rows, 37)
    results = run_variants(graph, [x])
    assert_close(results.outputs[0], x.mean(0, np.float64, keepdims=True))
    centred = x.astype(np.float64) - results.outputs[0]
    assert_close(results.outputs[1], (centred**2).sum(0), 1e-6)


def test_a_run_time_batch_of_many_rows_gives_the_bits_of_a_fixed_one():
    fixed = moments([3, 1100, 37], 3300)
    inputs = random_inputs(fixed)
    assert_same_bits(run(moments(["n", 1100, 37], 3300), inputs), run(fixed, inputs))


@pytest.mark.parametrize("shape", [["n", 4096], [130, 512], [2048, 4096]])
def test_few_or_long_rows_are_not_cut_into_blocks(shape):
    loops = [kernel["loops"] for kernel in explain(moments(shape, 2))["kernels"]]
    assert all(len(sizes) <= 2 for sizes in loops)


def test_the_operand_is_read_once():
    report = explain(moments([32, 56, 56, 64], 32 * 56 * 56))
    assert report["bytes_moved"] < 1.1 * report["bytes_minimum"]


def test_no_rows_give_no_squares():
    results = run(moments(["n", 1100, 5], 1), [np.zeros([0, 1100, 5], np.float32)])
    assert not any(output.any() for output in results.outputs)
