"""The GPU's selections, sorts, scatters and updates give the CPU's bits in each of their forms."""

import functools
import json

import ml_dtypes
import numpy as np
import pytest

import opweld

DTYPES = {
    "i1": np.bool_,
    "i8": np.int8,
    "ui16": np.uint16,
    "i32": np.int32,
    "i64": np.int64,
    "ui64": np.uint64,
    "f16": np.float16,
    "bf16": ml_dtypes.bfloat16,
    "f32": np.float32,
    "f64": np.float64,
}


def tensor(element, *shape):
    """A size may be a symbol such as "s0"."""
    symbols = ", ".join(size for size in shape if isinstance(size, str))
    sizes = "".join("?x" if isinstance(size, str) else f"{size}x" for size in shape)
    return f"tensor<{sizes}{element}" + (f", #gk.sizes<{symbols}>>" if symbols else ">")


def top_k(element, rows, length, k):
    """The second argument only gives k."""
    x, y = tensor(element, rows, length), tensor("i64", rows, k)
    return f"""func.func @f(%x: {x}, %k: {tensor("i8", k)}) -> {y} {{
      %y = gk.top_k %x : {x} to {y}
      return %y : {y} }}"""


def indexed(kind, element, outer, length, columns, rows, moves_rows, use="alone"):
    """A scatter of that kind or an update, along the middle of three axes, and its `use`."""
    x, y = tensor(element, outer, length, columns), tensor(element, outer, rows, columns)
    given = tensor("i64", outer, length, 1 if moves_rows else columns)
    whole = tensor("i64", outer, length, columns)
    op = f"gk.scatter {kind} %x at %i along 1 : ({x}, {whole})"
    if kind == "update":
        op = f"""gk.update %old with %x from <0, 0, 0> along [0, 1, 2] by [1, 1, 1]
          at %i on 1 below <{rows}> : ({y}, {x}, {whole})"""
    results, returned = {
        "alone": (y, f"%y : {y}"),
        "added": (f"{y}, {y}", f"%z, %y : {y}, {y}"),
        "in place": (f"{y} {{gk.updates = 2}}", f"%z : {y}"),
    }[use]
    addition = "" if use == "alone" else f"%z = gk.map add %old, %y : {y}"
    return f"""func.func @f(%x: {x}, %given: {given}, %old: {y}) -> ({results}) {{
      %i = gk.broadcast %given : {given} to {whole}
      %y = {op} -> {y}
      {addition}
      return {returned} }}"""


@functools.cache
def modules(text):
    return [opweld.compile(text, target, cache=False) for target in ("cuda-sim", "cpu")]


def assert_same_bits(text, inputs, case):
    def outputs_and_inputs(module):
        own = [x.copy() for x in inputs]
        return [*module(*own), *own]

    for pair in zip(*map(outputs_and_inputs, modules(text)), strict=True):
        bits = [np.where(y != y, 1, y.view(f"u{y.itemsize}")) for y in pair]
        np.testing.assert_array_equal(*bits, str(case))


def assert_one_kernel(text):
    assert len(json.loads(modules(text)[0].explain("json"))["kernels"]) == 1


def draw(random, element, shape):
    dtype = np.dtype(DTYPES[element])
    if element == "i1":
        return random.random(shape) < 0.1
    if dtype.kind in "iu":
        return random.integers(np.iinfo(dtype).min, np.iinfo(dtype).max, shape, dtype, True)
    return random.standard_normal(shape).astype(dtype)


def rows_to_rank(element, rows, length):
    """In turn: with ties and the type's extremes, ascending, and all equal to its lowest."""
    random = np.random.default_rng(length)
    dtype = np.dtype(DTYPES[element])
    if "f" in element:
        extremes = np.array([-np.inf, np.inf, 0.0, -0.0, np.nan, -np.nan]).astype(dtype)
    else:
        limits = [0, 1] if element == "i1" else [np.iinfo(dtype).min, np.iinfo(dtype).max]
        extremes = np.array(limits, dtype)
    pool = np.append(draw(random, element, length // 2 + 1), extremes)
    x = random.choice(pool, (rows, length))
    x[1::3] = np.sort(x[1::3].astype("f8") if "f" in element else x[1::3])
    x[2::3] = extremes[0]
    return x


def check_top_k(text, element, rows, length, k):
    assert_same_bits(text, [rows_to_rank(element, rows, length), np.zeros(k, "i1")], (length, k))


PICKED = [(0, 5, 2), (3, 5, 0), (70, 1, 1), (70, 9, 9), (9, 33, 32), (9, 256, 8)]
SELECTED = [
    (3, 257, 1),
    (3, 300, 75),
    (3, 2049, 257),
    (3, 4096, 50),
    (3, 4097, 50),
    (3, 21000, 512),
]
SORTED = [(300, 33, 33), (3, 256, 33), (3, 300, 76), (1, 2048, 513), (3, 4097, 1025)]


@pytest.mark.parametrize("element", ["f32", "i64"])
def test_top_k_of_run_time_sizes_around_each_threshold(element):
    for sizes in PICKED + SELECTED + SORTED:
        check_top_k(top_k(element, "s0", "s1", "s2"), element, *sizes)


@pytest.mark.parametrize(
    "element, rows, length, k",
    [
        ("f64", 70, 3, 2),
        ("bf16", 9, 500, 10),
        ("f16", 3, 5000, 40),
        ("ui64", 3, 513, 100),
        ("i32", 1, 90000, 50),
        ("f32", 3, 30000, 600),
        ("i8", 256, 4097, 1025),
        ("i1", 5, 100, 100),
        ("ui16", 1, 4096, 4096),
        ("i8", 2, 33 * 1024, 33 * 1024),
    ],
)
def test_top_k_of_fixed_sizes(element, rows, length, k):
    check_top_k(top_k(element, rows, length, k), element, rows, length, k)


@pytest.mark.parametrize(
    "element, rows, length, k",
    [
        ("f32", 70, 256, 8),
        ("bf16", 3, 5000, 40),
        ("f32", 1, 21000, 50),
        ("i64", 3, 300, 76),
        ("f16", 2, 4097, 4097),
    ],
)
def test_a_top_k_kernel_gives_the_values_too(element, rows, length, k):
    g = opweld.Graph()
    g.output(*g.TopK(g.input("x", [rows, length], np.dtype(DTYPES[element]).name), k=k))
    text = json.dumps(g.to_dict())
    assert_one_kernel(text)
    assert_same_bits(text, [rows_to_rank(element, rows, length)], (length, k))


def check_indexed(text, kind, element, outer, counts, columns, rows, moves_rows):
    """Each line has rows that `counts` elements reach. The first count is of those out of range."""
    random = np.random.default_rng(sum(counts))
    indices = np.empty((outer, sum(counts), 1 if moves_rows else columns), "i8")
    for a, b in np.ndindex(indices.shape[::2]):
        targets = np.append(random.permutation(max(rows - 1, 0))[: len(counts) - 2], rows - 1)
        outside = random.choice([-1, rows, 2**32, -(2**63)], counts[0])
        indices[a, :, b] = random.permutation(np.append(outside, np.repeat(targets, counts[1:])))
    x = draw(random, element, (outer, sum(counts), columns))
    if kind == "prod":
        x = (1 + x / 64).astype(x.dtype) if "f" in element else x | 1
    if kind in ("max", "min") and "f" in element:
        x = np.where(x * (1 if kind == "max" else -1) > 0, np.copysign(0, x - 1), x).astype(x.dtype)
        x.flat[:: x.size // 3 + 1] = np.nan
    old = draw(random, element, (outer, rows, columns))
    assert_same_bits(text, [x, indices, old], (counts, columns, rows))


BLOCKS = [3, 1, 63, 64, 65, 128, 129, 7]
NODES = [70, 1023, 1024, 1025, 2, 2049]


@pytest.mark.parametrize(
    "kind, moves_rows", [("sum", True), ("sum", False), ("max", False), ("update", True)]
)
def test_indices_of_run_time_sizes_around_each_threshold(kind, moves_rows):
    text = indexed(kind, "f32", "s0", "s1", "s2", "s3", moves_rows)
    for outer, counts, columns, rows in [
        (2, [0, 0], 3, 4),
        (2, [40, 0], 3, 0),
        (2, [0, 40], 0, 1),
        (3, [2, 20, 10], 5, 6),
        (3, [2, 20, 11], 8, 6),
        (2, BLOCKS, 5, 9),
        (150, [1, 30, 9], 2, 7),
        (1, [0, 4096], 1, 1),
        (1, NODES[:-1], 2, 5),
        (2, BLOCKS, 2, 8192),
        (2, NODES, 1, 256),
        (1, NODES, 2, 257),
        (1, [0] + [1] * 4500, 1, 8193),
        (1, [4500, 2, 3], 1, 65537),
        (1, [5, 16385, 17000], 1, 2),
    ]:
        check_indexed(text, kind, "f32", outer, counts, columns, rows, moves_rows)


@pytest.mark.parametrize(
    "kind, element, counts, columns, moves_rows",
    [
        ("sum", "f16", BLOCKS, 19, True),
        ("sum", "bf16", BLOCKS, 2, False),
        ("sum", "f64", NODES, 1, False),
        ("sum", "f64", [3, 1025, 70], 2, False),
        ("sum", "i8", BLOCKS, 16, True),
        ("sum", "i64", NODES, 2, False),
        ("prod", "f32", BLOCKS, 4, True),
        ("prod", "ui16", [1, 9, 3], 3, False),
        ("prod", "i32", BLOCKS, 1, False),
        ("max", "f16", BLOCKS, 1, False),
        ("max", "i1", BLOCKS, 9, True),
        ("min", "f64", BLOCKS, 3, True),
        ("min", "ui64", BLOCKS, 2, False),
        ("update", "bf16", [1, 9, 3], 24, True),
        ("update", "i1", BLOCKS, 3, False),
    ],
)
def test_indices_of_fixed_sizes(kind, element, counts, columns, moves_rows):
    text = indexed(kind, element, 2, sum(counts), columns, 11, moves_rows)
    check_indexed(text, kind, element, 2, counts, columns, 11, moves_rows)


@pytest.mark.parametrize(
    "kind, element, counts, columns, rows, moves_rows, use",
    [
        ("sum", "f32", [2, 20, 10], 5, 6, True, "added"),
        ("sum", "f16", BLOCKS, 19, 11, True, "added"),
        ("sum", "bf16", BLOCKS, 2, 11, False, "added"),
        ("sum", "f32", NODES, 1, 30000, False, "added"),
        ("sum", "i8", NODES, 2, 11, False, "added"),
        ("max", "f16", BLOCKS, 1, 11, False, "added"),
        ("sum", "f32", BLOCKS, 7, 11, True, "in place"),
        ("sum", "f32", BLOCKS, 2, 11, False, "in place"),
        ("sum", "f32", BLOCKS, 1, 8192, False, "in place"),
    ],
)
def test_a_scatter_takes_the_ops_after_it(kind, element, counts, columns, rows, moves_rows, use):
    text = indexed(kind, element, 2, sum(counts), columns, rows, moves_rows, use)
    if use == "added" or moves_rows:
        assert_one_kernel(text)
    check_indexed(text, kind, element, 2, counts, columns, rows, moves_rows)


def test_a_row_too_long_for_32_bit_positions_is_refused():
    with pytest.raises(opweld.Error, match=r"fewer than 2\^32 elements"):
        opweld.compile(top_k("i8", 1, 2**32, 1), "cuda-sim", cache=False)
    module, _ = modules(top_k("f32", "s0", "s1", "s2"))
    with pytest.raises(opweld.Error, match=r"fewer than 2\^32 elements"):
        module(np.zeros((0, 2**32), "f4"), np.zeros(1, "i1"))


def counted(text):
    report = json.loads(opweld.compile(text, "cuda-sim", cache=False).explain("json"))
    (kernel,) = report["kernels"]
    return report["counted"]["bytes_moved"], kernel["steps"]


@pytest.mark.parametrize("rows, length, k", [(16384, 256, 8), (1, 150000, 50), (64, 150000, 50)])
def test_a_selection_reads_its_rows_once_on_the_whole_device(rows, length, k):
    moved, steps = counted(top_k("f32", rows, length, k))
    assert moved <= 1.25 * rows * (4 * length + 8 * k)
    assert steps[0]["working_blocks"] >= 132


def test_equal_indices_make_no_long_chain():
    def longest_chain(length):
        x, y = tensor("f32", length, 768), tensor("f32", 1000, 768)
        at = tensor("i64", length, 768)
        moved, steps = counted(f"""func.func @f(%x: {x}) -> {y} {{
          %seven = gk.constant dense<7> : tensor<1x1xi64>
          %i = gk.broadcast %seven : tensor<1x1xi64> to {at}
          %y = gk.scatter sum %x at %i along 0 : ({x}, {at}) -> {y}
          return %y : {y} }}""")
        assert 1 <= moved / (4 * 768 * length) <= 1.25
        assert max(step["working_blocks"] for step in steps if "blocks" in step["name"]) >= 132
        return max(step["chain"]["instructions"] for step in steps)

    assert longest_chain(32768) <= 1.25 * longest_chain(16384)
