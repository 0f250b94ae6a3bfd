"""Every way in which the CPU runs a product has the bits of the one order of sums."""

import ml_dtypes
import numpy as np
import pytest
from numpy.lib.stride_tricks import sliding_window_view
from products import assert_same_bits, compiled, normal, ordered_product, schedules


def flipped(x):
    return x.transpose(*range(x.ndim - 2), x.ndim - 1, x.ndim - 2)


def check(build, arrays, expected, open_axes=None):
    module = compiled(build, arrays, open_axes, threads=3)
    assert_same_bits(module(*arrays)[0], expected)
    return module


@pytest.mark.parametrize("flips", ["", "a", "b", "ab"])
@pytest.mark.parametrize(
    "m, k, n",
    [
        (1, 700, 333),
        (3, 4200, 70),
        (6, 65, 5000),
        (8, 300, 1100),
        (13, 1030, 40),
        (64, 520, 200),
        (197, 31, 197),
        (600, 1100, 9),
        (2000, 17, 1),
        (20, 4400, 24),
    ],
)
def test_a_product_of_any_shape_follows_the_order(m, k, n, flips):
    a, b = normal(m, k), normal(k, n)
    arrays = [x.T.copy() if name in flips else x for name, x in {"a": a, "b": b}.items()]

    def build(g, a, b):
        return (a.T if "a" in flips else a) @ (b.T if "b" in flips else b)

    check(build, arrays, ordered_product(a, b))


@pytest.mark.parametrize("m, k, n", [(16, 70_001, 7), (3, 60_000, 9), (1, 1_100_000, 1)])
def test_threads_share_a_long_sum_as_a_tree(m, k, n):
    a, b = normal(k, m), normal(k, n) + 1
    for open_axes in {}, {k: "depth"}:
        module = check(lambda g, a, b: a.T @ b, [a, b], ordered_product(a.T, b), open_axes)
        assert schedules(module) == ["split_contraction"]
    assert_same_bits(module(a[:0], b[:0])[0], np.zeros([m, n], "float32"))


@pytest.mark.parametrize("sizes", [(70, 4, 5, 3), (9, 16, 16, 16), (300, 1, 270, 1), (5, 1, 9, 70)])
def test_small_batches(sizes):
    batch, m, k, n = sizes
    a, b = normal(batch, m, k), normal(batch, n, k) + 1
    check(lambda g, a, b: a @ flipped(b), [a, b], ordered_product(a, flipped(b)))


@pytest.mark.parametrize("is_flipped", [False, True])
def test_one_module_serves_any_sizes(is_flipped):
    def build(g, x, w):
        return x @ (w.T if is_flipped else w)

    def weights(k, n):
        return normal(n, k) if is_flipped else normal(k, n)

    module = compiled(build, [normal(2, 3), weights(3, 4)], {2: "m", 3: "k", 4: "n"}, threads=3)
    for m in 1, 2, 4, 5, 64, 65, 130:
        for k, n in (1, 1), (300, 75), (4100, 9):
            x, w = normal(m, k), weights(k, n)
            assert_same_bits(module(x, w)[0], ordered_product(x, w.T if is_flipped else w))
        assert_same_bits(module(normal(m, 0), weights(0, 20))[0], np.zeros([m, 20], "float32"))
    assert module(normal(0, 300), weights(300, 75))[0].shape == (0, 75)


def test_appended_zeros_change_no_bit():
    a, b = normal(5, 4096), normal(4096, 20)
    a[0], b[:, 0] = -1e-30, 1e-30  # Their sum underflows to −0 before it is added to +0.
    module = compiled(lambda g, a, b: a @ b, [a, b], {4096: "depth"})
    for zeros in 1, 256, 70_000:
        longer = np.pad(a, [(0, 0), (0, zeros)]), np.pad(b, [(0, zeros), (0, 0)])
        assert_same_bits(module(*longer)[0], module(a, b)[0])


@pytest.mark.parametrize("dtype", [np.float16, ml_dtypes.bfloat16])
@pytest.mark.parametrize("m, k", [(1, 640), (3, 333), (40, 640), (100, 333)])
def test_narrow_floats(m, k, dtype):
    x, w = normal(m, k, dtype=dtype), normal(75, k, dtype=dtype)
    expected = ordered_product(x, w.T).astype(dtype)
    check(lambda g, x, w: x @ w.T, [x, w], expected)
    check(lambda g, x, w: x @ w, [x, w.T.copy()], expected)


@pytest.mark.parametrize("dtype", ["float32", "float16", "int8"])
@pytest.mark.parametrize("m, k", [(1, 1280), (1, 1301), (2, 1792), (2, 4400), (5, 1040)])
def test_long_lines_are_transposed_in_registers(m, k, dtype):
    n = 2**21 // (k * np.dtype(dtype).itemsize) + 3
    x, w = normal(m, k), (normal(n, k) * 20).astype(dtype)
    some = np.r_[:20, n - 20 : n]
    for open_axes in {}, {m: "rows"}:
        module = compiled(lambda g, x, w: x @ w.astype("float32").T, [x, w], open_axes)
        assert_same_bits(module(x, w)[0][:, some], ordered_product(x, w[some].T))


@pytest.mark.parametrize("m, n", [(1, 45), (1, 7), (4, 7), (50, 45)])
@pytest.mark.parametrize("group, groups", [(32, 83), (24, 29), (6, 43), (512, 1)])
@pytest.mark.parametrize("form", ["int8", "uint8", "stacked", "shifted", "halves"])
def test_quantised_weights_are_never_stored_wide(m, n, group, groups, form):
    k = group * groups
    x, scales = normal(m, k), normal(n, groups, 1, dtype="float16")
    count = group if "int8" in form else group // 2
    stored = np.random.default_rng(k).integers(0, 256, [n, groups, count], "uint8")
    stored = stored.view("int8") if form == "int8" else stored

    def weights(q, scales, stack, constant):
        if form == "shifted":
            q = q[..., None] >> constant(np.array([0, 4], "uint8")) & 15
        elif "int8" not in form:
            q = stack([q & 15, q >> 4], 3 if form == "stacked" else 2)
        centred = q.reshape(n, groups, group).astype("float32") - 8
        return (centred * scales.astype("float32")).reshape(n, k)

    def build(g, x, q, scales):
        return x @ weights(q, scales, lambda qs, axis: g.Stack(*qs, axis=axis), g.constant).T

    expected = ordered_product(x, weights(stored, scales, np.stack, np.asarray).T)
    module = check(build, [x, stored, scales], expected)
    assert len(schedules(module)) == 1


@pytest.mark.parametrize("dtype", ["float32", "int8"])
def test_a_gathered_row_that_is_out_of_range_is_zeros(dtype):
    def build(g, table, ids, w):
        return table[ids] @ w.astype("float32").T

    table, w = normal(10, 1100), (normal(2048, 1100) * 20).astype(dtype)
    module = compiled(build, [table, np.array([3]), w])
    assert_same_bits(module(table, np.array([3]), w)[0], ordered_product(table[3:4], w.T))
    assert_same_bits(module(table, np.array([99]), w)[0], np.zeros([1, 2048], "float32"))


@pytest.mark.parametrize("layout", ["NHWC", "NCHW"])
@pytest.mark.parametrize(
    "channels, filters, window, stride, pad",
    [(3, 24, 7, 2, 3), (40, 56, 3, 1, 1), (300, 20, 1, 1, 0), (16, 5, 3, 2, 0)],
)
def test_convolutions_add_in_one_order_in_any_layout(
    layout, channels, filters, window, stride, pad
):
    x, w = normal(2, channels, 13, 22), normal(filters, channels, window, window)
    w[1, 0, 0, 0] = np.inf  # Padding is multiplied like any other zero.
    padded = np.pad(x, [(0, 0), (0, 0), (pad, pad), (pad, pad)])
    windows = sliding_window_view(padded, w.shape[2:], (2, 3))[:, :, ::stride, ::stride]
    windows = np.moveaxis(windows, 1, -1)
    columns = np.moveaxis(w, 1, -1).reshape(filters, -1).T
    if layout == "NHWC":
        x, w = (np.moveaxis(t, 1, -1).copy() for t in (x, w))
    with np.errstate(invalid="ignore"):
        y = ordered_product(windows.reshape(-1, w[0].size), columns)
    y = y.reshape(*windows.shape[:3], filters)

    def build(g, x, w):
        return g.Conv2D(x, w, stride=[stride], pad_list=[pad] * 4, format=layout)

    for open_axes in {}, {2: "batch", 13: "height", 22: "width"}:
        check(build, [x, w], y if layout == "NHWC" else np.moveaxis(y, -1, 1), open_axes)
