"""Short rows go in groups. That must give the bits of a row alone, whatever the length."""

import numpy as np
import pytest
import sum_order
from harness import Graph, assert_same_bits, check, random_inputs, run
from models import add_transposed, scaled_rows, softmax, sum_and_max

import opweld

# Either side of each width of a row's slot, of whole vectors, and of the longest grouped row.
LENGTHS = [2, 3, 4, 5, 8, 9, 16, 17, 33, 48, 64, 127, 128, 129]


def centred(shape, dtype="float32"):
    g = Graph()
    x, gain = g.input(shape, dtype), g.input(shape[-1:], dtype)
    total = x.sum(-1, keep=True)
    y = (x - total) * gain
    return g.output(y, total, y.max(-1), x.reduce("ReduceProd", -1))


@pytest.mark.parametrize("length", LENGTHS)
def test_a_row_in_a_group_has_the_bits_of_the_row_alone(length):
    graph = centred([1031, length])
    x, gain = random_inputs(graph)
    x[5] = -0.0
    together = check(graph, [x, gain], ["row"], tolerance=1e-4).outputs
    alone = run(centred([3, length]), [x[4:7], gain]).outputs
    for part, whole in zip(alone, together, strict=True):
        assert_same_bits(part, whole[4:7])


@pytest.mark.parametrize("length", [3, 9, 17, 32, 33, 197, 257, 1025])
@pytest.mark.parametrize(
    "model", [scaled_rows, softmax, add_transposed, lambda shape: sum_and_max(shape, [0])]
)
def test_a_run_time_length_gives_the_bits_of_a_fixed_one(model, length):
    fixed = model([1303, length])
    inputs = random_inputs(fixed)
    assert_same_bits(run(model(["n", "m"]), inputs), check(fixed, inputs))


@pytest.mark.parametrize("dtype", ["float32", "float64"])
def test_every_run_time_length_has_the_order_of_a_row(dtype):
    g = opweld.Graph()
    x, gain = g.input("x", ["rows", "n"], dtype), g.input("gain", ["n"], dtype)
    total = x.sum(-1, keepdims=True)
    y = (x - total) * gain + g.input("bias", ["rows", 1], dtype)
    g.output(y, total, y.max(-1))
    module, random = opweld.compile(g), np.random.default_rng(0)
    for length in *range(1, 50), 64, 100, 128, 256, 257, 272, 273, 529, 1023:
        rows = 4500 // length + 37
        shapes = (rows, length), (length,), (rows, 1)
        x, gain, bias = (random.standard_normal(shape).astype(dtype) for shape in shapes)
        x[5] = -0.0
        total = sum_order.reduce(x, [1])[:, None]
        y = (x - total) * gain + bias
        # Vectors start where the result is aligned, so they then start inside rows of any length.
        shifted = np.empty(y.size + 1, dtype)[1:].reshape(y.shape)
        for out in None, [shifted, None, None]:
            results = module(x, gain, bias, out=out)
            for found, expected in zip(results, [y, total, y.max(-1)], strict=True):
                assert_same_bits(found, expected, f"length {length}")


@pytest.mark.parametrize("dtype", ["bfloat16", "float16", "float64", "int8", "int16", "int64"])
def test_every_width_of_element(dtype):
    g = Graph()
    x, rows, columns = (g.input(shape, dtype) for shape in ([701, 7], [701, 1], [7]))
    g.output(x * columns + rows, x.sum(1), x.max(1))
    g.output(g.input([9001, 5], dtype).sum(0))
    for short, long in (3, 901), (7, 901), (21, 300), (37, 1100):
        g.output(g.input([short, long], dtype).transpose(1, 0))
        g.output(g.input([long, short], dtype).transpose(1, 0))
    check(g, random_inputs(g))


def test_conditions_for_rows_and_for_columns():
    g = Graph()
    x, rows, columns = g.input([501, 11]), g.input([501, 1], "bool"), g.input([11], "bool")
    check(g.output(rows.map("Select", x, columns.map("Select", x * 2, x * 3))), random_inputs(g))


def test_a_mask_that_changes_between_groups():
    g = Graph()
    scores = g.input([3, 4, 50, 49]) + g.input([3, 1, 1, 49])
    e = (scores - scores.max(-1, keep=True)).map("Exp")
    check(g.output(e / e.sum(-1, keep=True)), random_inputs(g), ["row"])


def test_special_values_stay_in_their_row():
    graph = sum_and_max([999, 5], [1])
    [x] = random_inputs(graph)
    x[1, 4], x[3, 0], x[5, 2], x[7, 1] = np.nan, -np.nan, np.inf, -np.inf
    check(graph, [x], ["row"])


def test_small_rows_of_several_runs_take_each_sweep_together():
    g = Graph()
    x = g.input([3, 2, 50, 33])
    e = (x - x.max(1, 3, keep=True)).map("Exp")
    total = e.sum(1, 3, keep=True)
    check(g.output(e / total, total), random_inputs(g), ["row"])
