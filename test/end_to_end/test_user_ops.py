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
