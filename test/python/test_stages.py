"""Products and row reductions that share blocks of rows have the bits of separate kernels."""

import ml_dtypes
import numpy as np
import pytest
from products import assert_same_bits, compiled, normal, report, schedules

LOWEST = np.finfo("float32").min


def check(build, arrays, open_axes=None, kernels=("stages",)):
    module = compiled(build, arrays, open_axes, threads=3)
    assert schedules(module) == list(kernels)
    results = module(*arrays)
    for actual, expected in zip(results, compiled(build, arrays, fuse=False)(*arrays), strict=True):
        assert_same_bits(actual, expected)
    return module


def attention(masked=lambda g, scores: scores):
    def build(g, q, k, v, *mask):
        scores = q @ k.transpose(*range(k.ndim - 2), k.ndim - 1, k.ndim - 2) * 0.25
        return g.Softmax(masked(g, scores, *mask), axis=-1) @ v

    return build


def heads(queries, keys, width=24, dtype="float32"):
    shapes = [(4, queries, width), (4, keys, width), (4, keys, width)]
    return [(normal(*shape) + k / 4).astype(dtype) for k, shape in enumerate(shapes)]


@pytest.mark.parametrize("queries, keys", [(1, 700), (3, 50), (197, 197), (300, 1100), (70, 5000)])
def test_attention_is_one_kernel_without_a_workspace(queries, keys):
    q, k, v = arrays = heads(queries, keys)
    module = check(attention(), arrays)
    assert (report(module)["launches"], report(module)["workspace_bytes"]) == (1, 0)
    weights = np.exp(q.astype("float64") @ k.swapaxes(1, 2) / 4)
    expected = weights / weights.sum(-1, keepdims=True) @ v
    np.testing.assert_allclose(module(*arrays)[0], expected, 1e-4, 1e-5)


def test_attention_of_any_length_has_the_bits_of_fixed_ones():
    module = check(attention(), heads(33, 77), {33: "queries", 77: "keys"})
    for queries, keys in (1, 1), (1, 300), (4, 17), (60, 2), (250, 600), (2, 0):
        arrays = heads(queries, keys)
        assert_same_bits(module(*arrays)[0], compiled(attention(), arrays)(*arrays)[0])


@pytest.mark.parametrize("dtype", [np.float16, ml_dtypes.bfloat16, np.float64])
def test_attention_in_other_types(dtype):
    check(attention(), heads(100, 130, dtype=dtype))


def test_grouped_heads_with_a_bias():
    q, k, v = normal(2, 2, 3, 50, 16), normal(2, 2, 1, 90, 16), normal(2, 2, 1, 90, 20)
    check(attention(lambda g, scores, bias: scores + bias), [q, k, v, normal(2, 3, 50, 90)])


MASKINGS = {
    "select": (lambda g, s, seen: g.Select(seen, s, -np.inf), lambda seen: seen),
    "capped": (lambda g, s, seen: g.Select(seen, g.Tanh(s), LOWEST), lambda seen: seen),
    "infinite": (lambda g, s, mask: s + mask, lambda seen: np.where(seen, 0, -np.inf)),
    "lowest": (lambda g, s, mask: s + mask, lambda seen: np.where(seen, 0, LOWEST)),
    # Too small to hide every score.
    "finite": (lambda g, s, mask: s + mask, lambda seen: np.where(seen, 0, -60.0)),
}


@pytest.mark.parametrize("masking", MASKINGS)
def test_skipping_masked_tiles_changes_no_bit(masking):
    masked, as_data = MASKINGS[masking]
    length = 600
    rows, columns = np.indices([length, length])
    causal = rows >= columns
    patterns = [causal, causal & (rows < columns + 100), columns < 130, causal & (rows % 97 > 0)]
    masks = [
        as_data(seen).astype("float32" if as_data(seen).dtype.kind == "f" else "bool")
        for seen in [*patterns, rows < 0]
    ]
    arrays = [*heads(length, length), masks[0]]
    fused, apart = (
        check(attention(masked), arrays),
        compiled(attention(masked), arrays, fuse=False),
    )
    q, k, v = hostile = heads(length, length)
    k[0, 590, 3], k[1, 300, 0], k[2, 400], q[2, 20] = np.nan, np.inf, 3e19, 3e19
    v[3, 599, 5], v[3, 520, 7] = np.inf, np.nan
    for mask in masks:
        for operands in arrays[:3], hostile:
            assert_same_bits(fused(*operands, mask)[0], apart(*operands, mask)[0])


def mlp(g, x, up, down):
    return x + g.GeLU(x @ up.T) @ down.T


def test_an_mlp():
    check(mlp, [normal(1000, 40), normal(300, 40), normal(40, 300)])


def test_a_gated_mlp():
    def build(g, x, gate, up, down):
        return g.SiLU(x @ gate.T) * (x @ up.T) @ down.T

    check(build, [normal(1000, 40), normal(300, 40), normal(300, 40) + 1, normal(40, 300)])


@pytest.mark.parametrize("groups", [1, 5])
def test_a_linear_layer_with_its_norm(groups):
    def build(g, x, w, gamma):
        y = (x @ w.T).reshape(-1, groups, 200 // groups)
        mean = y.mean(2, keepdims=True)
        return gamma * (y - mean) * g.Rsqrt(((y - mean) ** 2).mean(2, keepdims=True)), mean

    check(build, [normal(900, 64), normal(200, 64), normal(groups, 200 // groups)])


def test_a_linear_layer_with_cross_entropy():
    def build(g, x, w, labels):
        return -g.GatherD(g.LogSoftmax(x @ w.T, axis=-1), labels, dim=1)

    labels = np.random.default_rng(0).integers(-5, 3005, [400, 1])
    module = check(build, [normal(400, 32), normal(3000, 32), labels])
    assert report(module)["workspace_bytes"] == 0


def test_an_update_in_place_waits_for_all_stages():
    def build(g, q, k, v):
        return k.assign(attention()(g, q, k, v))

    arrays = heads(200, 200)
    expected = compiled(attention(), arrays)(*arrays)[0]
    compiled(build, arrays, threads=3)(*arrays)
    assert_same_bits(arrays[1], expected)


@pytest.mark.parametrize(
    "build, shapes, open_axes, reason",
    [
        (mlp, [(1, 900), (3000, 900), (900, 3000)], {}, "on one thread"),
        (mlp, [(32, 900), (3000, 900), (900, 3000)], {}, "as stages, they would take an estimated"),
        (mlp, [(7, 900), (3000, 900), (900, 3000)], {7: "rows"}, "on one thread"),
        (lambda g, a, b: a @ (a @ b), [(300, 300), (300, 300)], {}, "needs other rows"),
    ],
)
def test_explain_says_why_stages_are_declined(build, shapes, open_axes, reason):
    assert reason in compiled(build, [normal(*shape) for shape in shapes], open_axes).explain()
