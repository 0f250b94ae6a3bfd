"""The promises of docs/reference/numerics.md that the other files do not already check."""

import numpy as np
import pytest
from harness import Graph, assert_same_bits, check, random_inputs, run, run_variants
from models import softmax, sum_and_max


def only_output(graph, *inputs):
    return run_variants(graph, inputs).outputs[0]


@pytest.mark.parametrize("shape", [[17], [4097], [70001], [130, 35]])
@pytest.mark.parametrize("model", [softmax, sum_and_max])
def test_a_row_alone_has_the_bits_that_it_has_in_a_batch(model, shape):
    batch = model([9, *shape], [1])
    (x,) = random_inputs(batch)
    together = run(batch, [x]).outputs
    alone = run(model([1, *shape], [1]), [x[5:6]]).outputs
    for one, many in zip(alone, together, strict=True):
        assert_same_bits(one, many[5:6])


def test_a_product_is_rounded_before_it_is_added():
    g = Graph()
    x = g.input([1])
    assert only_output(g.output(x * x - (1 + 2**-11)), np.float32([1 + 2**-12])) == 0


@pytest.mark.parametrize("dtype, large", [("float16", 2048), ("bfloat16", 256)])
def test_each_op_rounds_to_its_type_but_a_sum_only_once(dtype, large):
    g = Graph()
    x = g.input([3], dtype)
    g.output(x + 1 + 1, x.sum())
    added, total = run_variants(g, [np.array([large, 1, 1], dtype)]).outputs
    assert (added[0], total[0]) == (large, large + 2)


@pytest.mark.parametrize("payload", [0x7FFFFFFF, 0xFFFFFFFF, 0x7F800001])
def test_no_nan_is_rounded_to_a_bfloat16_number(payload):
    g = Graph()
    wide, narrow, one = g.input([37]), g.input([37], "bfloat16"), g.input([37], "bfloat16")
    g.output(wide.cast("bfloat16"), (wide + one.cast("float32")).cast("bfloat16"))
    g.output(narrow * one + one, narrow.map("Exp") / one, narrow.map("Maximum", one) + one)
    g.output(narrow.max() * one, (wide.sum() * one.cast("float32")).cast("bfloat16"))
    nans = np.full(37, payload, np.uint32).view(np.float32)
    short_nans = np.full(37, payload >> 16 | 1, np.uint16).view("bfloat16")
    for output in run_variants(g, [nans, short_nans, np.ones(37, "bfloat16")]).outputs:
        assert np.isnan(output.astype(np.float32)).all()


def test_subnormals_are_kept():
    g = Graph()
    assert only_output(g.output(g.input([1]) * 0.5), np.float32([2**-140])) == 2**-141


@pytest.mark.parametrize("shape, axis", [([2_000_003], 0), ([500_001, 3], 0)])
def test_a_long_sum_does_not_drift(shape, axis):
    g = Graph()
    check(g.output(g.input(shape).sum(axis)), [np.full(shape, 0.1, np.float32)])


def test_variance_survives_a_large_mean():
    g = Graph()
    operands = [g.input([4, 1000]), g.input([1000]), g.input([1000])]
    results = [([4, 1000], "float32"), ([4, 1], "float32"), ([4, 1], "float32")]
    attrs = {"begin_norm_axis": 1, "begin_params_axis": 1, "epsilon": 0.0}
    g.output(g.call("LayerNorm", operands, results, **attrs)[2])
    x, gamma, beta = random_inputs(g)
    x += 4096
    variance = x.astype(np.float64).var(1, keepdims=True)
    check(g, [x, gamma, beta], expected=[variance])


@pytest.mark.parametrize("axis", [0, 1])
def test_extremes_pass_nan_on_and_order_the_zeros(axis):
    x = np.full((3, 100), -0.0, np.float32)
    x[1, 70], x[2, 99] = 0, np.nan
    x = x if axis else x.T.copy()
    g = Graph()
    tensor = g.input(x.shape)
    g.output(tensor.max(axis), tensor.reduce("ReduceMin", axis))
    largest, smallest = run_variants(g, [x]).outputs
    assert_same_bits(largest, np.float32([-0.0, 0, np.nan]))
    assert_same_bits(smallest, np.float32([-0.0, -0.0, np.nan]))


def test_casts_saturate_and_integer_division_never_traps():
    g = Graph()
    g.output(g.input([4]).cast("int8"), g.input([3], "int32") / g.input([3], "int32"))
    inputs = [np.float32([np.nan, 1e9, -np.inf, -1.9]), np.int32([7, -7, -(2**31)])]
    expected = [np.int8([0, 127, -128, -1]), np.int32([0, -3, -(2**31)])]
    check(g, [*inputs, np.int32([0, 2, -1])], expected=expected)


@pytest.mark.parametrize("dtype", ["float16", "bfloat16", "float32", "float64"])
def test_folded_constants_have_the_bits_of_a_kernel(dtype):
    def formula(a, b):
        return [(a / b + a * b).map("Sqrt") - b, a.cast("bfloat16"), b.cast("float16")]

    folded, computed = Graph(), Graph()
    values = [np.array([value], dtype) for value in (1.1, 0.37)]
    folded.output(*formula(*(folded.constant(float(v[0]), dtype) for v in values)))
    computed.output(*formula(computed.input([1], dtype), computed.input([1], dtype)))
    assert_same_bits(run(folded, []), run(computed, values))
