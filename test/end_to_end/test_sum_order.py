"""Sums have the bits of the model in sum_order.py, whichever sizes are fixed, and with zeros added.

float64 shows the order of the tree, which float32 rounds away.
"""

import numpy as np
import pytest
import sum_order
from harness import TARGET, Graph, assert_same_bits, random_array, run, schedules
from mlir_text import function, generic

ELEMENTS = {"float16": "f16", "float32": "f32", "float64": "f64", "int64": "i64"}


def normal(shape, dtype="float32", seed=0):
    return random_array(np.random.default_rng(seed), shape, dtype)


def with_zeros(x, axis, count, zero=0.0):
    widths = [(0, count if k == axis else 0) for k in range(x.ndim)]
    return np.pad(x, widths, constant_values=zero)


def any_sizes(shape):
    return [f"n{k}" for k in range(len(shape))]


def sums(shape, dtype, *reductions):
    g = Graph()
    x = g.input(shape, dtype)
    return g.output(*(x.sum(*axes, keep=True) for axes in reductions))


def tensor(shape, dtype):
    """A type of the gk dialect. A size may be a symbol such as "s0"."""
    symbols = ", ".join(size for size in shape if isinstance(size, str))
    sizes = "".join("?x" if isinstance(size, str) else f"{size}x" for size in shape)
    return f"{sizes}{ELEMENTS[str(dtype)]}" + (f", #gk.sizes<{symbols}>" if symbols else "")


# By the CPU's schedule. With groups of short rows, long vectors, each border of a chunk or block,
# and three levels.
REDUCTIONS = [
    ("row", [5, 19], [[1]], "float32"),
    ("row", [300, 49], [[1]], "float32"),
    ("row", [40, 128], [[1]], "float32"),
    ("row", [9, 257], [[1]], "float16"),
    ("row", [700, 1001], [[1]], "float32"),
    ("row", [16, 17 * 4096 + 300], [[1]], "float64"),
    ("row", [70, 9, 49], [[0, 2]], "float32"),
    ("row", [3, 131, 35], [[0, 2]], "float32"),
    ("row", [1100, 4, 17], [[0, 2]], "float64"),
    ("row", [1100, 2, 3], [[0, 2]], "float64"),
    ("split", [1100, 8, 3], [[0, 2]], "float64"),
    ("split", [257 * 4096 + 1], [[0]], "float64"),
    ("split", [70, 131, 33], [[0, 2]], "float32"),
    ("split", [130, 5, 289], [[0, 2]], "float64"),
    ("split", [66, 2, 2 * 4096 + 600], [[0, 2]], "float64"),
    ("strip", [3, 65, 37], [[1]], "float32"),
    ("strip", [4, 1100, 16], [[1]], "float64"),
    ("transposed_strip", [40, 70, 1], [[1]], "float32"),
    ("transposed_strip", [64, 1100, 1], [[1]], "float64"),
    ("transposed_strip", [19, 39, 1], [[1]], "float16"),
    ("column", [17 * 1024 + 1, 3], [[0]], "float64"),
    ("column", [1100, 300], [[0]], "float32"),
    ("column", [70001, 1], [[0]], "float32"),
    ("row_column", [1100, 600], [[0], [1]], "float64"),
]


@pytest.mark.parametrize("schedule, shape, reductions, dtype", REDUCTIONS)
def test_each_schedule_has_the_bits_of_the_model(schedule, shape, reductions, dtype):
    x = normal(shape, dtype)
    fixed = sums(shape, dtype, *reductions)
    assert TARGET != "cpu" or schedules(fixed) == [schedule]
    for graph in fixed, sums(any_sizes(shape), dtype, *reductions):
        for axes, found in zip(reductions, run(graph, [x]).outputs, strict=True):
            assert_same_bits(found, sum_order.reduce(x, axes).reshape(found.shape))


@pytest.mark.parametrize(
    "shape, axis",
    [([40, 600], 1), ([40, 513], 1), ([40, 768], 1), ([3, 5000], 1), ([200, 40], 0), ([90, 1], 0)],
)
def test_a_sum_in_a_later_sweep_has_the_bits_of_the_model(shape, axis):
    x = normal(shape)
    centred = x - x.max(axis, keepdims=True)
    total = np.expand_dims(sum_order.reduce(centred, [axis]), axis)
    for sizes in shape, any_sizes(shape):
        g = Graph()
        y = g.input(sizes)
        y = y - y.max(axis, keep=True)
        assert_same_bits(run(g.output(y / y.sum(axis, keep=True)), [x]).outputs[0], centred / total)


@pytest.mark.parametrize(
    "shape, axes, axis, counts",
    [
        ([6, 21], [1], 1, [12, 240, 4100]),
        ([3, 4000], [1], 1, [97, 16 * 4096]),
        ([2, 15 * 4096 + 9], [1], 1, [2 * 4096]),
        ([60, 5], [0], 0, [5, 1000]),
        ([1000, 5], [0], 0, [25, 16 * 1024]),
        ([60, 3, 21], [0, 2], 0, [5, 1000]),
        ([130, 2, 21], [0, 2], 2, [12, 4100]),
    ],
)
def test_appended_zeros_do_not_change_a_sum(shape, axes, axis, counts):
    x = normal(shape, "float64")
    # The first result is a sum of nothing but -0.
    x[tuple(slice(None) if k in axes else 0 for k in range(x.ndim))] = -0.0
    [expected] = run(sums(shape, "float64", axes), [x]).outputs
    assert_same_bits(expected.ravel()[:1], np.zeros(1))
    padded = [with_zeros(x, axis, count, zero) for count in counts for zero in (0.0, -0.0)]
    g = Graph()
    g.output(*(g.input(y.shape, "float64").sum(*axes, keep=True) for y in padded))
    for found in run(g, padded).outputs:
        assert_same_bits(found, expected)


@pytest.mark.parametrize(
    "shape, axes",
    [
        ([300, 1], [0]),
        ([5000, 1], [0]),
        ([7, 300, 1], [1]),
        ([70, 1, 45], [0, 2]),
        ([300, 1], [0, 1]),
        ([300, 1], [1]),
        ([1, 300], [0]),
    ],
)
def test_a_size_fixed_at_one_gives_the_bits_of_a_run_time_one(shape, axes):
    x = normal(shape)
    x.flat[0] = -0.0
    fixed, general = sums(shape, "float32", axes), sums(any_sizes(shape), "float32", axes)
    assert_same_bits(run(fixed, [x]), run(general, [x]))


@pytest.mark.parametrize("shape", [[300, 5, 1], [70, 1, 1]])
def test_runs_of_one_element_are_added_as_a_column(shape):
    x = normal(shape)
    for sizes in shape, any_sizes(shape):
        [found] = run(sums(sizes, "float32", [0, 2]), [x]).outputs
        assert_same_bits(found.ravel(), sum_order.reduce(x[:, :, 0], [0]))


def test_a_reduced_last_axis_of_one_is_added_alike_fixed_or_not():
    x = normal([300, 5, 1])
    fixed, other = (sums(shape, "float32", [0, 2]) for shape in ([300, 5, 1], [300, 5, "n"]))
    assert_same_bits(run(fixed, [x]), run(other, [x]))


@pytest.mark.parametrize("rows, columns", [(300, 1), (1, 1), (1, 5)])
def test_the_gradient_of_a_broadcast_does_not_depend_on_which_ones_are_fixed(rows, columns):
    def gradients(whole, part):
        g = Graph()
        operands = [g.input(whole), g.input(part), g.input(whole)]
        return g.output(*g.call("MaximumGrad", operands, [(whole, "float32"), (part, "float32")]))

    dz = normal([rows, columns])
    dz.flat[0] = -0.0
    inputs = [np.zeros_like(dz), np.ones([1, columns], np.float32), dz]
    expected = run(gradients([rows, columns], [1, columns]), inputs)
    parts = [[1, "m"], *([[1, 1]] if columns == 1 else []), *([["n", "m"]] if rows == 1 else [])]
    for part in parts:
        assert_same_bits(run(gradients(["n", "m"], part), inputs), expected)


def product(m, k, n, dtype="float32"):
    g = Graph()
    return g.output(g.op("MatMul", [g.input([m, k], dtype), g.input([k, n], dtype)], [m, n], dtype))


def test_a_lone_product_gives_the_bits_of_a_run_time_depth():
    a = np.float32([[-0.0], [-1e-30], [1 + 2**-12], [np.inf]])
    b = np.float32([[1, 1e-30, 1 + 2**-12, 0]])
    fixed = run(product(4, 1, 4), [a, b])
    assert_same_bits(fixed.outputs[0][:2, 1], np.float32([0, 0]))
    assert_same_bits(run(product(4, "k", 4), [a, b]), fixed)


@pytest.mark.parametrize("m, k, n", [(2, 17 * 4096 + 300, 3), (16, 4096 + 300, 17)])
def test_a_contraction_has_the_bits_of_the_model(m, k, n):
    a, b = (normal(shape, "float16").astype(np.float32) for shape in ([m, k], [k, n]))
    expected = sum_order.contraction(a.T[:, :, None] * b[:, None, :])
    for depth in k, "k":
        assert_same_bits(run(product(m, depth, n), [a, b]).outputs[0], expected)


def linalg_matmul(m, k, n):
    body = "%p = arith.mulf %x0, %x1 : f32\n%y0 = arith.addf %x2, %p : f32"
    inputs = [(f"{m}x{k}xf32", "i, K"), (f"{k}x{n}xf32", "K, j")]
    return generic("i j K", inputs, [(f"{m}x{n}xf32", "i, j")], body)


def linalg_fma_sum(m, k, n):
    inputs = [(f"{m}x{k}x{n}xf32", "i, K, L")] * 2
    return generic("i K L", inputs, [(f"{m}xf32", "i")], "%y0 = math.fma %x0, %x1, %x2 : f32")


def tosa_matmul(m, k, n):
    a, b, c = f"1x{m}x{k}xf32", f"1x{k}x{n}xf32", f"1x{m}x{n}xf32"
    body = f"""%z = "tosa.const"() <{{values = dense<0.0> : tensor<1xf32>}}> : () -> tensor<1xf32>
      %r0 = tosa.matmul %a0, %a1, %z, %z
        : (tensor<{a}>, tensor<{b}>, tensor<1xf32>, tensor<1xf32>) -> tensor<{c}>"""
    return function([a, b], [c], body)


@pytest.mark.parametrize(
    "model, sizes, shapes",
    [
        (linalg_matmul, (1, 90, 20), [[1, 90], [90, 20], [1, 20]]),
        (linalg_matmul, (20, 90, 1), [[20, 90], [90, 1], [20, 1]]),
        (linalg_fma_sum, (20, 90, 1), [[20, 90, 1], [20, 90, 1], [20]]),
        (linalg_fma_sum, (20, 1, 1), [[20, 1, 1], [20, 1, 1], [20]]),
        (tosa_matmul, (1, 90, 20), [[1, 1, 90], [1, 90, 20]]),
    ],
)
def test_an_imported_sum_does_not_depend_on_which_ones_are_fixed(model, sizes, shapes):
    inputs = [normal(shape, seed=k) for k, shape in enumerate(shapes)]
    assert_same_bits(run(model(*sizes), inputs), run(model("?", "?", "?"), inputs))


@pytest.mark.parametrize("n", [3, 5])
def test_a_power_of_a_size_does_not_depend_on_whether_that_is_fixed(n):
    def power(size):
        x = tensor([size, 500], "float32")
        body = f"""%n = gk.size <{size}> : tensor<i64>
          %f = gk.map cast %n : (tensor<i64>) -> tensor<f32>
          %e = gk.broadcast %f : tensor<f32> to tensor<{x}>
          %r0 = gk.map pow %a0, %e : tensor<{x}>"""
        return function([x], [x], body)

    x = normal([n, 500])
    assert_same_bits(run(power("s0"), [x]), run(power(n), [x]))


@pytest.mark.parametrize(
    "shape, dtype", [([17 * 1024 + 70], "float64"), ([1100, 19], "float64"), ([203], "float16")]
)
def test_a_scan_has_the_bits_of_the_model_with_or_without_appended_zeros(shape, dtype):
    forms = ["", "exclusive", "reverse", "exclusive reverse"]
    x = normal(shape, dtype)
    for length, y in (len(x), x), ("s0", with_zeros(x, 0, 1000, -0.0)):
        t = tensor([length, *shape[1:]], dtype)
        lines = [f"%r{k} = gk.scan %a0 along 0 {f} : tensor<{t}>" for k, f in enumerate(forms)]
        outputs = run(function([t], [t] * 4, "\n".join(lines)), [y]).outputs
        for form, found in zip(forms, outputs, strict=True):
            expected = sum_order.scan(x, "exclusive" in form, "reverse" in form)
            assert_same_bits(found[: len(x)], expected, form)


@pytest.mark.parametrize("columns", [[], [19]])
def test_a_segment_sum_has_the_bits_of_the_model(columns):
    x = normal([18000, *columns], "float64")
    begins, ends = np.int64([[3, 5, 7, 100, 11], [67, 70, 1032, 103, 17900]])
    expected = np.array([sum_order.segment_sum(x[b:e]) for b, e in zip(begins, ends, strict=True)])
    for length in len(x), "s0":
        t, bounds, r = tensor([length, *columns], x.dtype), "5xi64", tensor([5, *columns], x.dtype)
        body = f"""%r0 = gk.segment_sum %a0 from %a1 to %a2 along 0
          : (tensor<{t}>, tensor<{bounds}>, tensor<{bounds}>) -> tensor<{r}>"""
        [found] = run(function([t, bounds, bounds], [r], body), [x, begins, ends]).outputs
        assert_same_bits(found, expected)


@pytest.mark.parametrize(
    "columns, index_columns, dtype",
    [(1, 1, "float64"), (3, 3, "float32"), (37, 1, "float64"), (19, 1, "float16")],
)
def test_a_scatter_has_the_bits_of_the_model(columns, index_columns, dtype):
    counts = [0, 5, 64, 65, 1024, 16 * 1024, 1100]
    targets = np.repeat(np.arange(len(counts)), counts)
    random = np.random.default_rng(0)
    indices = np.stack([random.permutation(targets) for _ in range(index_columns)], axis=1)
    x = normal([len(targets), columns], dtype)
    expected = sum_order.scatter(x, np.broadcast_to(indices, x.shape), len(counts))
    for length in len(x), "s0":
        t, r = tensor([length, columns], dtype), tensor(expected.shape, dtype)
        given, whole = tensor([length, index_columns], "int64"), tensor([length, columns], "int64")
        body = f"""%i = gk.broadcast %a1 : tensor<{given}> to tensor<{whole}>
          %r0 = gk.scatter sum %a0 at %i along 0 : (tensor<{t}>, tensor<{whole}>) -> tensor<{r}>"""
        assert_same_bits(run(function([t, given], [r], body), [x, indices]).outputs[0], expected)
