"""Graphs built in Python, against NumPy on the same expressions."""

import copy
import json
import pickle
import traceback

import numpy as np
import pytest
from graphs import graph_of
from numpy.testing import assert_allclose, assert_array_equal

import opweld


def bits(a, b):
    return a & b, 8 | b, a ^ -3, ~a, a << 2, 1 << b, a >> b, 200 >> b, (a > 0) & b


EXPRESSIONS = {
    "arithmetic": lambda x, y: (x + y, 2 - x, x * 0.5, 3 / y, x / y, -x, abs(x), y**2, 2**x),
    "floors": lambda x, y: (x // y, x % y, 7 // y, 7 % y),
    "comparisons": lambda x, y: (x < y, x <= 0, 1 > x, x >= y, x == y, x != y),  # noqa: SIM300
    "logic": lambda x, y: ((x < 0) & (y > 1), (x < 0) | (y > 1), (x < 0) ^ (y > 1), ~(x < 0)),
    "arrays": lambda x, y: (np.float32([1, 2, 3, 4]) * x, y + np.float32(2)),
    "complex": lambda x, y: (x * (1 + 2j) + y, abs(x + 1j), x * np.complex64([1j, 1, 2j, 3])),
    "reductions": lambda x, y: (x.sum(), x.sum(1), x.mean((0, -1)), x.max(0, keepdims=True)),
    "scalars": lambda x, y: (y.min(0), y.mean(), y.sum().sum(), y[1], y.sum() + 1, x.sum(())),
    "views": lambda x, y: (x.T, x.transpose(1, 0, 2), x.reshape(-1, 4), x.reshape((2, -1))),
    "slices": lambda x, y: (x[1], x[-1, :, 1:3], x[..., ::-2], x[:, None, -2:], x[..., 0]),
    "extremes": lambda x, y: (y[0][...], y[0][None], y[0][()], y[-(10**30) : 10**30]),
    "products": lambda x, y: (x @ x.transpose(0, 2, 1), x[0].T @ x[1]),
    "casts": lambda x, y: (x.astype(np.int32) * 3, x.astype("float16") + 1.5),
    "bits": lambda x, y: bits((x * 9).astype("int8"), (y * 5).astype("uint8")),
    "division": lambda x, y: (x.astype("int32") / 2, 3 / (y.astype("int64") + 1)),
}


@pytest.mark.parametrize("rows", [3, "rows"])
@pytest.mark.parametrize("function", EXPRESSIONS.values(), ids=EXPRESSIONS)
def test_operators_mean_what_they_do_in_numpy(function, rows):
    random = np.random.default_rng(0)
    x, y = 3 * random.standard_normal((2, 3, 4), "f4"), random.random(4, "f4") + 0.5
    results = opweld.compile(graph_of(function, x=[2, rows, 4], y=[4]))(x, y)
    for result, expected in zip(results, function(x, y), strict=True):
        assert_allclose(result, np.asarray(expected), rtol=1e-5, atol=1e-5, strict=True)


def test_run_time_sizes_keep_their_names():
    g = opweld.Graph()
    x, y = g.input("x", ["batch", "length", 6]), g.input("y", [None, 6])
    flat = x.reshape(-1, 6)
    both = g.Concat(flat, y, axis=0)
    assert (flat.shape, y.shape) == (("batch * length", 6), ("y.shape[0]", 6))
    assert both.shape == ("batch * length + y.shape[0]", 6)
    back = (flat + 1).reshape(x.shape)
    assert back.shape == x.shape
    g.output(back, x.sum(axis=(0, 1)).broadcast_to(both.shape) + both)
    a, b = np.ones((2, 5, 6), "f4"), np.zeros((3, 6), "f4")
    first, second = opweld.compile(g)(a, b)
    assert_array_equal(first, a + 1)
    assert_array_equal(second[:, 0], [11] * 10 + [10] * 3)


def test_named_ops_infer_their_outputs():
    g = opweld.Graph()
    x, i = g.input("x", ["n", 32], "bfloat16"), g.input("i", ["k"], "int32")
    row = g.input("row", [32], "bfloat16")
    tiled = g.TransData(x[:, :16].T @ x, src_format="DefaultFormat", dst_format="FRACTAL_NZ")
    cases = [
        (g.RmsNorm(x, row), [("bfloat16", "n", 32), ("float32", "n", 1)]),
        (g.TopK(x, 3), [("bfloat16", "n", 3), ("int32", "n", 3)]),
        (g.Split(x, axis=1, output_num=2), [("bfloat16", "n", 16)] * 2),
        (g.AddN(x, x, x), [("bfloat16", "n", 32)]),
        (g.Select(x > 0, 1, x), [("bfloat16", "n", 32)]),
        (g.ReduceSum(x, axis=0, out_dtype="float32"), [("float32", 32)]),
        (g.Sqrt(i), [("float64", "k")]),
        (x[i], [("bfloat16", "k", 32)]),
        (g.OneHot(i, 1.0, 0.0, depth=5), [("float32", "k", 5)]),
        (g.Complex(i.astype("float32"), 1), [("complex64", "k")]),
        (g.CReal(x.astype("complex128")), [("float64", "n", 32)]),
        (g.op("Softmax", g.Exp(tiled)), [("bfloat16", 2, 1, 16, 16)]),
    ]
    for results, expected in cases:
        tensors = results if isinstance(results, tuple) else (results,)
        assert [(y.dtype, *y.shape) for y in tensors] == expected
        g.output(*tensors)
    inferred = [dtype for _, expected in cases for dtype, *_ in expected]
    assert [y.dtype for y in opweld.compile(g).outputs] == inferred


def test_later_ops_read_what_was_assigned():
    g = opweld.Graph()
    x, count = g.input("x", ["n"]), g.input("count", [], "int64")
    old = x * 1
    x[...] = x + 1
    count.assign(count + 1)
    g.output(old, x * 2)
    x.assign(0.5)
    array, steps = np.float32([1, 2]), np.array(7)
    assert_array_equal(opweld.compile(g)(array, steps), [[1, 2], [4, 6]])
    assert_array_equal(array, [0.5, 0.5])
    assert steps == 8


def test_numbers_keep_their_precision_where_an_op_allows_it():
    g = opweld.Graph()
    w, a, gradient = (g.input(name, [4], "float16") for name in "wag")
    g.ApplyMomentum(w, a, 1e-9, gradient, 0.9)
    assert g.to_dict()["op_desc"][0]["input_desc"][2][0]["data_type"] == "float32"


@pytest.mark.parametrize("dtype", ["int32", "uint64"])
def test_a_float_beside_wide_integers_is_not_rounded_to_float32(dtype):
    def function(x):
        return x * 0.1, x + 1e40, 0.1 / x, x > 16777216.9999, x < 16777217.5, x + 1

    g = opweld.Graph()
    g.output(*function(g.input("x", [2], dtype)))
    x = np.array([3, 16777217], dtype)
    for result, expected in zip(opweld.compile(g)(x), function(x), strict=True):
        assert_array_equal(result, expected, strict=True)


def test_integers_are_compared_exactly():
    def function(a, b, c):
        return a < b, b <= a, a == b, b != a, b > a, c < 3.0000001, c == 3.0000001

    arrays = (
        np.int64([2**63 - 1, -1, 2**53 + 1, 5]),
        np.uint64([2**63, 2**64 - 1, 2**53, 5]),
        np.int8([2, 3, 4]),
    )
    g = opweld.Graph()
    g.output(*function(*(g.input(x.dtype.name, x.shape, x.dtype) for x in arrays)))
    for result, expected in zip(opweld.compile(g)(*arrays), function(*arrays), strict=True):
        assert_array_equal(result, expected, strict=True)


def test_a_result_that_equals_its_operand_is_a_copy():
    g = opweld.Graph()
    x = g.input("x", [2])
    g.output(+x, x.sum(()))
    x.assign(0)
    assert_array_equal(opweld.compile(g)(np.float32([1, 2])), [[1, 2], [1, 2]])


def test_explain_refuses_sizes_that_are_no_integers():
    module = opweld.compile(graph_of(lambda x: (x + 1,), x=["n"]))
    for sizes in (5, {"n": 1.5}, [1.5], [2**64]):
        with pytest.raises(opweld.Error, match="expected a sequence of 64-bit integers"):
            module.explain(sizes=sizes)


def test_a_users_op_is_a_method():
    g = opweld.Graph(
        ops="""func.func @twice(%x: tensor<4xf32>) -> tensor<4xf32> {
          %y = gk.map add %x, %x : tensor<4xf32>
          return %y : tensor<4xf32>
        }"""
    )
    y = g.twice(g.input("x", [4]))
    assert (y.dtype, y.shape) == ("float32", (4,))
    g.output(y + 1)
    module = opweld.compile(g)
    assert_array_equal(module(np.float32([1, 2, 3, 4]))[0], [3, 5, 7, 9])
    assert "twice" in opweld.load(bytes(module)).explain()


SLIPS = {
    r"^Add: the shapes \[.*, 4\] and \[3\] do not": lambda g, x: x + g.constant([1.0, 2, 3]),
    "^Softmax: axis holds 2": lambda g, x: g.Softmax(x, axis=2),
    "^ReduceSum: there is no attr .keepdims.; it has axis, keep_dims": lambda g, x: g.ReduceSum(
        x, axis=0, keepdims=True
    ),
    "^LayerNorm: it takes 3 inputs": lambda g, x: g.LayerNorm(x),
    "^Neg: it takes 1 input": lambda g, x: g.Neg(),
    "^GatherDGrad: the attr shape is missing": lambda g, x: g.GatherDGrad(
        x.astype("int32"), x, dim=0
    ),
    "did you mean Softmax": lambda g, x: g.Sofmax(x),
    "^Cast: the attr dst_type is missing": lambda g, x: g.Cast(x),
    "no tensor of the graph has a size called 'm'": lambda g, x: x.reshape("m", 4),
    "is defined twice": lambda g, x: g.input("x", [1]),
    "unknown data_type": lambda g, x: g.input("y", [1], "float8"),
    "a size is an integer or a name": lambda g, x: g.input("y", [1.5]),
    "belongs to another graph": lambda g, x: x + opweld.Graph().input("x", [1]),
    "300 does not fit in uint8": lambda g, x: x.astype("uint8") + 300,
    "300 does not fit in int8": lambda g, x: x.astype("int8").assign(300),
    "-1.5 does not fit in uint8": lambda g, x: g.constant([-1.5, 2], "uint8"),
    "an operand is float32, but must be bool or integer": lambda g, x: x & x,
    "no truth value": lambda g, x: x if x > 0 else -x,
    "expected integers, slices": lambda g, x: x[1.5],
    "found dict": lambda g, x: x + {},
}


@pytest.mark.parametrize("message", SLIPS)
def test_a_slip_is_an_error_at_its_line_and_the_graph_goes_on(message):
    g = opweld.Graph()
    x = g.input("x", ["n", 4])
    doubled = x * 2
    with pytest.raises(opweld.Error, match=message) as caught:
        SLIPS[message](g, x)
    assert "<lambda>" in [frame.name for frame in traceback.extract_tb(caught.tb)]
    g.output(doubled + x)
    array = np.ones((5, 4), "f4")
    assert_array_equal(opweld.compile(copy.deepcopy(g))(array)[0], 3 * array)


def test_a_graph_has_only_the_ops_that_exist_as_attributes():
    g = opweld.Graph()
    assert hasattr(g, "Softmax") and hasattr(g, "Add")
    assert not any(hasattr(g, name) for name in ("Sofmax", "shape", "_x", "Add\0", "\ud800", ""))


def test_names_stay_text():
    g = opweld.Graph('a "graph" (1)')
    names = ['x"\\ü', "Add.2", "s0"]
    x, y, z = (g.input(name, ["s1", "s0"]) for name in names)
    g.output((x + y + z).T)
    assert (x + y).T.shape == ("s0", "s1")
    assert [x.name for x in opweld.compile(g).inputs] == names


def test_a_graph_compiles_to_the_module_of_its_description():
    g = opweld.Graph()
    x, row = g.input("x", ["n", 32], "float16"), g.input("row", [32], "float16")
    g.output(*g.RmsNorm(x[1:] * 0.1, row), g.Softmax(x).reshape(-1))
    module = opweld.compile(g)
    assert json.loads(module._loaded.source) == g.to_dict()
    assert bytes(opweld.compile(module._loaded.source)) == bytes(module)


def test_a_copy_goes_on_where_a_graph_with_refused_steps_stands():
    g = opweld.Graph()
    with pytest.raises(opweld.Error):
        g.input("wrong", ["m"], "float8")
    flat = g.input("x", ["n", "m"]).reshape(-1)
    with pytest.raises(opweld.Error):
        g.Concat(flat, flat, axis=0, out_dtype="complex64")
    other, copied = pickle.loads(pickle.dumps((g, flat)))
    other.output((copied + 1).reshape(copied.shape))
    assert_array_equal(opweld.compile(other)(np.zeros((2, 3), "f4"))[0], np.ones(6))


def test_the_steps_of_a_shallow_copy_are_its_own():
    g = opweld.Graph()
    x = g.input("x", [2])
    copy.copy(g).constant(np.float32([5, 5]))
    g.output(-x)
    for graph in (g, copy.deepcopy(g)):
        assert_array_equal(opweld.compile(graph)(np.ones(2, "f4"))[0], [-1, -1])


@pytest.mark.parametrize(("dtype", "digits"), [("bfloat16", 8), ("float16", 11)])
def test_a_constant_is_rounded_once(dtype, digits):
    tie = 1 + 2.0**-digits
    g = opweld.Graph()
    g.output(g.constant([tie, tie + 2**-40, -tie + 2**-40, 1e300, 1e-300, -np.nan], dtype))
    expected = [1, 2 * tie - 1, -1, np.inf, 0, np.nan]
    assert_array_equal(opweld.compile(g.to_dict())()[0].astype("f8"), expected)
