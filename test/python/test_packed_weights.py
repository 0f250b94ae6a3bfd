"""Weights that are packed once give the bits of weights that are passed at each call."""

import ml_dtypes
import numpy as np
import pytest
from products import assert_same_bits, compiled, normal, ordered_product, schedules

import opweld


def with_weights(build, arrays, weights, open_axes=None, **options):
    def on_parameters(g, *inputs):
        return build(g, *inputs, *(g.parameter(f"w{k}", w) for k, w in enumerate(weights)))

    return compiled(on_parameters, arrays, open_axes, threads=3, **options)


def check(build, arrays, weights, open_axes=None, **options):
    module = with_weights(build, arrays, weights, open_axes, **options)
    expected = compiled(build, arrays + weights)(*arrays, *weights)
    for actual, wanted in zip(module(*arrays), expected, strict=True):
        assert_same_bits(actual, wanted)
    return module


@pytest.mark.parametrize("k, n", [(700, 333), (31, 16), (4400, 24), (130, 9), (260, 1), (64, 608)])
@pytest.mark.parametrize("is_flipped", [False, True])
def test_any_number_of_rows_follows_the_order(k, n, is_flipped):
    x, w = normal(300, k), normal(k, n)
    expected = ordered_product(x[:20], w), compiled(lambda g, x, w: x @ w, [x, w])(x, w)[0]
    assert_same_bits(expected[1][:20], expected[0])
    stored = w.T.copy() if is_flipped else w
    module = with_weights(lambda g, x, w: x @ (w.T if is_flipped else w), [x], [stored], {300: "m"})
    for m in *range(16), 49, 144, 145, 300:
        assert_same_bits(module(x[:m])[0], expected[1][:m])


@pytest.mark.parametrize("dtype", ["float32", "float64", "float16", ml_dtypes.bfloat16, "int32"])
@pytest.mark.parametrize("m", [1, 6, 7, 32, 197])
def test_types(m, dtype):
    x, w = ((normal(rows, 270) * 4).astype(dtype) for rows in (m, 88))
    check(lambda g, x, w: x @ w.T, [x], [w])


@pytest.mark.parametrize("m", [1, 5, 70])
def test_weights_on_the_left(m):
    check(lambda g, x, w: w @ x, [normal(300, m)], [normal(100, 300)])


@pytest.mark.parametrize("m", [1, 50])
@pytest.mark.parametrize("group", [32, 6])
@pytest.mark.parametrize("bits", [8, 4])
def test_quantised_weights_stay_narrow(m, group, bits):
    n, groups = 45, 43

    def build(g, x, q, scales):
        if bits == 4:
            q = q[..., None] >> g.constant(np.array([0, 4], "uint8")) & 15
        centred = q.reshape(n, groups, group).astype("float32") - 8
        return x @ (centred * scales.astype("float32")).reshape(n, -1).T

    q = np.random.default_rng(0).integers(0, 256, [n, groups, group * bits // 8], "uint8")
    module = check(build, [normal(m, group * groups)], [q, normal(n, groups, 1, dtype="float16")])
    assert len(schedules(module)) == 1


@pytest.mark.parametrize("m", [1, 20])
@pytest.mark.parametrize("width", [16, 40, 64])
def test_columns_that_are_heads_or_slices(m, width):
    def build(g, x, w):
        heads = (x @ w.T).reshape(m, 3, width).transpose(1, 0, 2)
        return heads * 2, x @ w[8 : 8 + 2 * width].T, (x @ w.T)[:, 5:30] + 1

    check(build, [normal(m, 100)], [normal(3 * width, 100)])


@pytest.mark.parametrize("fuse", [True, False])
def test_one_table_serves_an_embedding_and_products_both_ways(fuse):
    def build(g, ids, table):
        logits = table[ids] @ table.T
        return logits, logits @ table

    check(build, [np.array([0, 1000, 17, 1001, 999])], [normal(1001, 48)], fuse=fuse)


@pytest.mark.parametrize("m", [1, 9])
def test_a_matrix_for_each_batch(m):
    check(lambda g, x, w: x @ w, [normal(3, m, 70)], [normal(3, 70, 40)])


def test_stages_read_panels():
    def build(g, x, up, down):
        return g.ReLU(x @ up.T) @ down.T

    module = check(build, [normal(1000, 48)], [normal(200, 48), normal(48, 200)])
    assert schedules(module) == ["stages"]


@pytest.mark.parametrize("channels, filters, groups", [(3, 24, 1), (32, 64, 2), (24, 24, 24)])
@pytest.mark.parametrize("layout", ["NCHW", "NHWC"])
def test_convolutions(channels, filters, groups, layout):
    x, w = normal(2, channels, 13, 22), normal(filters, channels // groups, 3, 3)
    if layout == "NHWC":
        x, w = (np.moveaxis(t, 1, -1).copy() for t in (x, w))
    check(lambda g, x, w: g.Conv2D(x, w, pad_list=[1] * 4, groups=groups, format=layout), [x], [w])


def test_every_instruction_set_compiles_the_same_panels():
    g = opweld.Graph()
    g.output(g.input("x", ["m", 300]) @ g.parameter("w", normal(100, 300)).T)
    module = opweld.compile(g, arch=["x86-64-v3", "x86-64-v4", "armv8-a"], cache=False)
    x = normal(21, 300)
    assert_same_bits(module(x)[0], ordered_product(x, normal(100, 300).T))
