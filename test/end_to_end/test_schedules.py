"""Each schedule against NumPy, at sizes that leave partial vectors, blocks and tiles."""

import numpy as np
import pytest
from harness import Graph, check, explain, random_inputs
from models import add_transposed, row_and_column_sums, scaled_rows, softmax, sum_and_max
from reference import FLOATS, INTEGERS


def check_randomly(graph, *kernels):
    return check(graph, random_inputs(graph), list(kernels))


@pytest.mark.parametrize("shape", [[1, 1], [3, 15], [7, 16], [5, 17], [7001, 3], [3, 5, 4099]])
def test_map(shape):
    check_randomly(scaled_rows(shape), "map")


@pytest.mark.parametrize("shape", [[64, 64], [127, 257], [129, 255], [300, 33], [37, 5, 131]])
def test_transpose(shape):
    check_randomly(add_transposed(shape), "transpose")


@pytest.mark.parametrize("dtype", ["int8", "bfloat16", "float32", "float64"])
def test_transpose_of_rows_that_share_cache_sets(dtype):
    g = Graph()
    check_randomly(g.output(g.input([300, 2048], dtype).transpose(1, 0)), "transpose")


def test_transpose_with_results_in_both_layouts():
    g = Graph()
    y = g.input([131, 259]) * 2
    check_randomly(g.output(y, y.transpose(1, 0)), "transpose")


# A vector has 16 lanes, and a block 4096 elements.
@pytest.mark.parametrize("length", [2, 15, 16, 17, 1023, 4095, 4096, 4097, 8209])
def test_row(length):
    check_randomly(softmax([5, length]), "row")


# A block holds one piece of each of 64 runs.
@pytest.mark.parametrize("runs, length", [(255, 7), (256, 16), (257, 9), (86, 33), (3, 4097)])
def test_row_with_reduced_axes_on_both_sides(runs, length):
    check_randomly(softmax([runs, 5, length], (0, 2)), "row")


@pytest.mark.parametrize(
    "shape, axes",
    [([100003], [0]), ([2, 16 * 4096], [1]), ([2, 16 * 4096 + 1], [1]), ([1031, 2, 49], [0, 2])],
)
def test_split(shape, axes):
    check_randomly(sum_and_max(shape, axes), "split")


# A block has 64 rows.
@pytest.mark.parametrize("shape", [[2, 3], [63, 17], [64, 64], [65, 131], [3, 129, 67]])
def test_strip(shape):
    check_randomly(softmax(shape, [-2]), "strip")


# Up to 128 columns stay in registers, and a task has 4096.
@pytest.mark.parametrize(
    "shape", [[20001, 3], [4096, 128], [4097, 129], [191, 4099], [2, 9001, 17]]
)
def test_column(shape):
    check_randomly(sum_and_max(shape, [-2]), "column")


@pytest.mark.parametrize("shape", [[63, 47], [64, 256], [65, 1001], [257, 4099], [3, 130, 77]])
def test_row_column(shape):
    check_randomly(row_and_column_sums(shape), "row_column")


def every_schedule(dtype, combine, reduction):
    """Independent parts whose sizes suit a different schedule each."""
    g = Graph()
    x, y = g.input([67, 131], dtype), g.input([131, 67], dtype)
    g.output(x.map(combine, y.transpose(1, 0)))
    g.output(g.input([5, 37], dtype).map(combine, g.input([37], dtype)))
    for shape, axis in ([9, 45], 1), ([9, 45], 0):
        x = g.input(shape, dtype)
        g.output(x.map(combine, x.reduce(reduction, axis, keep=True)))
    g.output(g.input([300001], dtype).reduce(reduction))
    g.output(g.input([60001, 19], dtype).reduce(reduction, 0))
    x = g.input([131, 275], dtype)
    return g.output(x.reduce(reduction, 0), x.reduce(reduction, 1))


@pytest.mark.parametrize("dtype", [*FLOATS, *INTEGERS, "bool"])
def test_every_type_in_every_schedule(dtype):
    ops = ("NotEqual", "ReduceAny") if dtype == "bool" else ("Add", "ReduceSum")
    g = every_schedule(dtype, *ops)
    inputs = random_inputs(g)
    if dtype == "bool":  # About half of the results should be true.
        random = np.random.default_rng(0)
        inputs = [random.random(x.shape) < 1 / x.shape[0] for x in inputs]
    check(g, inputs, ["transpose", "map", "row", "strip", "split", "column", "row_column"])


@pytest.mark.parametrize("dtype", ["float16", "float64", "int8", "uint64"])
def test_lanes_past_the_end_do_not_reach_a_result(dtype):
    g = Graph()
    x = g.input([3, 19], dtype)
    for axis in 0, 1:
        g.output(x.reduce("ReduceMin", axis), x.reduce("ReduceProd", axis))
        g.output((x - 5).max(axis), (x + 1).sum(axis))
    check(g, [(np.arange(57) % 7 // 6 + 1).astype(dtype).reshape(3, 19)])


@pytest.mark.parametrize("source, dtype", [("int32", "bfloat16"), ("float32", "int8")])
def test_a_narrowed_rest_of_one_lane_leaves_the_next_row_alone(source, dtype):
    # Strips go down the rows for one vector after another, so a stray byte would stay.
    g = Graph()
    x = g.input([300, 4, 17], source)
    check_randomly(g.output((x - x.max(1, keep=True)).cast(dtype)), "strip")


@pytest.mark.parametrize("schedule", ["map", "row"])
def test_reshape_without_common_factors(schedule):
    g = Graph()
    x, rows, columns = g.input([6, 20]), g.input([6, 1]), g.input([30])
    y = (x + rows).reshape(4, 30) * columns
    check_randomly(g.output(y if schedule == "map" else y.sum(1)), schedule)


def test_transposes_around_a_reshape_without_common_factors():
    g = Graph()
    x = g.input([35, 18]).transpose(1, 0).reshape(30, 21).transpose(1, 0)
    check_randomly(g.output(x + 1), "map")


def test_a_square_plus_its_own_transpose():
    g = Graph()
    x = g.input([70, 70])
    check_randomly(g.output(x + x.transpose(1, 0)), "transpose")


def test_dense_constants():
    g = Graph()
    x = g.input([5, 19])
    table = g.constant(np.arange(95).reshape(19, 5) / 8)
    counts = g.constant(np.arange(19) - 2**62, "int64")
    g.output(x * g.constant(np.linspace(-1, 1, 19)) + table.transpose(1, 0), (counts + 1).max())
    check(g, random_inputs(g))


def test_outputs_that_are_inputs_views_or_repeated():
    g = Graph()
    x = g.input([3, 7])
    y = x + 1
    g.output(x, x.reshape(21), y, y, y.reshape(7, 3), y.broadcast(2, 3, 7))
    check(g, random_inputs(g))


def streamed_map():
    g = Graph()
    y = g.input([1501, 1]) + g.input([2803])
    return g.output(y, y.cast("float16"), y.cast("float64"), y.map("Less", 0))


def streamed_column():
    g = Graph()
    y = g.input([4301, 1001]) * 2
    return g.output(y, y.sum(0))


@pytest.mark.parametrize(
    "schedule, graph",
    [
        ("map", streamed_map()),
        ("transpose", add_transposed([1703, 1701])),
        ("row", softmax([4301, 1001])),
        ("row", softmax(["n", "m"])),
        ("strip", softmax([17, 250001], [0])),
        ("column", streamed_column()),
        ("row_column", row_and_column_sums([4301, 1001])),
    ],
)
def test_streaming_stores_to_unaligned_rows(schedule, graph):
    sizes = ["--sizes", "4301,1001"] if "n" in graph.inputs[0].shape else []
    assert explain(graph, *sizes)["bytes_moved"] > 32 << 20
    check(graph, random_inputs(graph, n=4301, m=1001), [schedule])
