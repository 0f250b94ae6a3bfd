"""Many kernels that differ only in constants and sizes have one function, and their own results."""

import re

import numpy as np
import pytest
from harness import TARGETS, Graph, assert_same_bits, opweld, random_inputs, run

FORMS = 10


def function_count(graph, target):
    """A GPU's entry has the code of several kernels, as its name tells."""
    code = opweld("compile", graph, "--target", target, "--emit", "llvm")
    names = re.findall(r"^define .*@kernel\d+_[a-z_]+?(?:_and_(\d+))?\(", code, re.MULTILINE)
    return sum(1 + int(others or 0) for others in names)


def test_kernels_load_the_constants_in_which_they_differ():
    g = Graph()
    types = ["float32", "bfloat16", "uint8"]
    for dtype in types:
        for k in range(FORMS):
            x = g.input([17 + k], dtype)
            g.output(g.map("Maximum", x, 3 + k if k or dtype == "uint8" else 0) + (30 + k))
    for k in range(FORMS):
        x = g.input([40])
        g.output((x / (k + 0.3)).cast("float64") - (k + 1) * 1e100)
    assert [function_count(g, target) for target in TARGETS] == [len(types) + 1] * len(TARGETS)
    inputs = random_inputs(g)
    inputs[0][:3] = [-0.0, np.nan, -np.inf]
    for actual, expected in zip(run(g, inputs).outputs, g.evaluate(inputs)[0], strict=True):
        assert_same_bits(actual, expected.astype(actual.dtype))


def test_an_exponent_stays_in_the_code():
    g = Graph()
    for k in range(FORMS):
        g.output(g.map("Pow", g.input([8]), k + 2.25))
    assert function_count(g, "cpu") == FORMS


def test_a_window_keeps_its_sizes_and_constants():
    g = Graph()
    for k in range(FORMS):
        pooled = [([2 + k, 4, 4, 16], "float32", "DefaultFormat")]
        (y,) = g.call("MaxPool", [g.input([2 + k, 6, 6, 16])], pooled, kernel_size=3, format="NHWC")
        g.output(y * (k + 1.5))
    assert function_count(g, "cpu") == FORMS


@pytest.mark.parametrize("length", [3, 200])
def test_rows_of_one_length_share_their_code_however_many_there_are(length):
    g = Graph()
    for k in range(FORMS):
        x = g.input([2 + 7 * k, length])
        g.output(x - x.max(1, keep=True) * (k + 1.5))
    assert function_count(g, "cpu") == 1
    inputs = random_inputs(g)
    for k, (actual, x) in enumerate(zip(run(g, inputs).outputs, inputs, strict=True)):
        np.testing.assert_allclose(actual, x - x.max(1, keepdims=True) * (k + 1.5), atol=1e-5)


def test_like_readers_of_one_tensor_merge_into_kernels_that_share_their_code():
    g = Graph()
    x = g.input([64, 256])
    g.output(*(x * (k + 2.5) if k % 3 else x + (k + 2.5) for k in range(960)))
    assert function_count(g, "cpu") == 2
