"""Ops that a file defines, against NumPy and against the built-in that they copy."""

import json
import subprocess

import numpy as np
import pytest
from harness import OPWELD, ROOT, assert_close, opweld, run, schedules

OPS = ["--ops", ROOT / "examples/own_ops/ops.mlir"]
MORE = ["--ops", ROOT / "test/compiler/import/Inputs/ops.mlir"]


def single_op(name, inputs, outputs, **attrs):
    """A tensor is a pair of its shape and its type."""

    def entries(tensors):
        return [{"shape": shape, "data_type": dtype} for shape, dtype in tensors]

    listed = [{"name": key, "value": value} for key, value in attrs.items()]
    return json.dumps(
        {
            "name": name,
            "attr": listed,
            "input_desc": entries(inputs),
            "output_desc": entries(outputs),
        }
    )


def normal(*shapes, dtype="float32"):
    random = np.random.default_rng(0)
    return [random.standard_normal(shape).astype(dtype) for shape in shapes]


def gated_norm(x, z, gamma):
    gated = x * z.astype("float64") / (1 + np.exp(-1.702 * z.astype("float64")))
    return gated / np.sqrt((gated**2).mean(-1, keepdims=True) + 1e-6) * gamma


@pytest.mark.parametrize(
    ("declared", "shape", "dtype"),
    [
        ([33], [33], "float32"),
        ([2, 3, 40], [2, 3, 40], "float16"),
        ([-1, -1, 40], [2, 3, 40], "float32"),
    ],
)
def test_one_definition_serves_many_shapes_in_one_kernel(declared, shape, dtype):
    rows = (declared, dtype)
    text = single_op("GatedNorm", [rows, rows, (shape[-1:], dtype)], [rows])
    inputs = normal(shape, shape, shape[-1:], dtype=dtype)
    assert_close(run(text, inputs, *OPS).outputs[0], gated_norm(*inputs))
    assert len(schedules(text, *OPS)) == 1


@pytest.mark.parametrize(("attrs", "beta"), [({}, 1), ({"beta": 3}, 3)])
def test_an_attr_overrides_its_default(attrs, beta):
    text = single_op("Swish", [([4, 5], "float32")], [([4, 5], "float32")], **attrs)
    (x,) = normal([4, 5])
    assert_close(run(text, [x], *OPS).outputs[0], x / (1 + np.exp(-beta * x)))


def test_an_expansion_runs_without_the_definitions():
    text = (ROOT / "examples/own_ops/gated_norm.json").read_text()
    done = subprocess.run(
        [OPWELD, "expand", "-", *OPS], input=text, capture_output=True, text=True, check=True
    )
    inputs = normal([8, 128, 768], [8, 128, 768], [768], dtype="float16")
    assert_close(run(done.stdout, inputs).outputs[0], gated_norm(*inputs))


def test_a_copy_of_a_built_in_becomes_the_same_code():
    def code(name, *flags):
        rows = ([64, 300], "float32")
        return opweld("compile", single_op(name, [rows], [rows]), "--emit", "asm", *flags)

    assert code("RowSoftmax", *MORE) == code("Softmax")


def test_a_definition_in_linalg_takes_a_size_as_an_attr():
    text = single_op("HeadSums", [([-1, 9], "int32")], [([-1], "int32")], count=4)
    x = np.arange(27, dtype="int32").reshape(3, 9)
    np.testing.assert_array_equal(run(text, [x], *MORE).outputs[0], x[:, :4].sum(1))


def test_a_definition_updates_an_input():
    vector = ([6], "float32")
    x, dx = normal([6], [6])
    results = run(single_op("Descend", [vector, vector], [vector], rate=0.5), [x, dx], *MORE)
    assert_close(results.updated[0], x - 0.5 * dx)
    assert_close(results.outputs[0], 0.5 * dx)


def test_a_gk_graph_calls_a_definition_on_run_time_sizes():
    text = """!t = tensor<?x8xf32, #gk.sizes<s0>>
    func.func @f(%x: !t, %gamma: tensor<8xf32>) -> !t {
      %y = gk.composite "GatedNorm"(%x, %x, %gamma) : (!t, !t, tensor<8xf32>) -> !t
      return %y : !t
    }"""
    x, gamma = normal([3, 8], [8])
    assert_close(run(text, [x, gamma], *OPS).outputs[0], gated_norm(x, x, gamma))


def test_the_cache_tells_a_changed_definition(tmp_path, monkeypatch):
    monkeypatch.setenv("OPWELD_CACHE", str(tmp_path / "cache"))
    text = single_op("Swish", [([5], "float32")], [([5], "float32")])
    (x,) = normal([5])
    for beta in ["1.0", "2.0"]:
        (tmp_path / "ops.mlir").write_text(
            OPS[1].read_text().replace("attr = 1.0", f"attr = {beta}")
        )
        (y,) = run(text, [x], "--ops", tmp_path / "ops.mlir").outputs
        assert_close(y, x / (1 + np.exp(-float(beta) * x)))


@pytest.mark.parametrize("dtype", ["float64", "float32", "float16", "int32", "uint8"])
def test_one_definition_serves_each_type_that_it_lists(dtype):
    tensor = ([2, 5], dtype)
    x = (np.arange(10).reshape(2, 5) * 0.7).astype(dtype)
    (y,) = run(single_op("CapTwice", [tensor], [tensor], cap=9), [x], *MORE).outputs
    np.testing.assert_array_equal(y, np.minimum(x * 2, 9), strict=True)


@pytest.mark.parametrize("dtype", ["float64", "float32"])
def test_each_type_gets_its_own_nearest_constant(dtype):
    (x,) = normal([50], dtype=dtype)
    (y,) = run(single_op("Tenth", [([50], dtype)], [([50], dtype)]), [x], *MORE).outputs
    np.testing.assert_array_equal(y, x * np.array(0.1, dtype), strict=True)


@pytest.mark.parametrize("attrs", [{}, {"weights": [1, -0.25, 3]}, {"weights": 4}])
def test_a_list_attr_is_a_vector_of_any_length(attrs):
    weights = np.atleast_1d(attrs.get("weights", [0.5, 2]))
    rows = ([4, len(weights)], "float32")
    (x,) = normal(rows[0])
    assert_close(
        run(single_op("Weigh", [rows], [rows], **attrs), [x], *MORE).outputs[0], x * weights
    )


@pytest.mark.parametrize("axes", [[0], [-1], [0, 2]])
def test_a_list_attr_is_passed_on_to_a_composite(axes):
    (x,) = normal([3, 4, 5])
    wanted = np.sqrt((x**2).sum(tuple(axes), keepdims=True))
    text = single_op("Norm", [([-1, 4, 5], "float32")], [([-1] * 3, "float32")], axes=axes)
    assert_close(run(text, [x], *MORE).outputs[0], wanted)


@pytest.mark.parametrize(
    ("name", "dtype", "attrs", "message"),
    [
        ("CapTwice", "int64", {}, "is int64, but must be float16 or bfloat16 or float32 or"),
        ("CapTwice", "int32", {"cap": 2.5}, "the attr cap is 2.500000e+00, but must fit int32"),
        ("CapTwice", "uint8", {"cap": -1}, "but must fit uint8"),
        ("Weigh", "float32", {"weights": [1, 2, 3]}, "weights has shape [3], but the definition"),
        ("Weigh", "float32", {"weights": ["a"]}, "must be a number or a list of numbers"),
    ],
)
def test_a_use_that_fits_no_definition_is_refused(name, dtype, attrs, message):
    text = single_op(name, [([4, 2], dtype)], [([4, 2], dtype)], **attrs)
    with pytest.raises(AssertionError) as error:
        opweld("check", text, *MORE)
    assert message in str(error.value)
