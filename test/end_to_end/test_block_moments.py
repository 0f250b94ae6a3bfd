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


@pytest.mark.parametrize("rows", [2, 127, 128, 129, 1024, 5003])
def test_a_large_mean_does_not_spoil_the_variance(rows):
    graph = moments([rows, 37], rows)
    x = random_inputs(graph)[0] + 1000
    results = run_variants(graph, [x])
    assert_close(results.outputs[0], x.mean(0, np.float64, keepdims=True))
    assert_close(results.outputs[1], x.var(0, np.float64) * rows, 1e-4)
    assert_same_bits(run(moments(["n", 37], rows), [x]), results)


def test_the_operand_is_read_once():
    report = explain(moments([32, 56, 56, 64], 32 * 56 * 56))
    assert report["bytes_moved"] < 1.1 * report["bytes_minimum"]


def test_no_rows_give_no_squares():
    results = run(moments(["n", 5], 1), [np.zeros([0, 5], np.float32)])
    assert not any(output.any() for output in results.outputs)
