"""`Backend` compiles for the values of shapes and axes, and for no other data."""

import numpy as np
import pytest
from models import node, parsed, random

import opweld
from opweld.onnx import Backend, _backend


def test_a_module_is_kept_for_each_shape(monkeypatch):
    modules = []

    def compile_and_note(*arguments, **options):
        modules.append(opweld.compile(*arguments, **options))
        return modules[-1]

    monkeypatch.setattr(_backend, "compile", compile_and_note)
    model = parsed("""g (float[n] x, int64[2] shape, int64[1] index) => (y) {
      rows = Reshape(x, shape)  y = Gather(rows, index)
    }""")
    prepared, x = Backend.prepare(model), random(6)
    for shape, index in [([2, 3], 0), ([3, 2], 1), ([2, 3], 1)]:
        inputs = {"index": np.int64([index]), "x": x, "shape": np.int64(shape)}
        np.testing.assert_array_equal(prepared.run(inputs)["y"], x.reshape(shape)[[index]])
    assert [[x.name for x in module.inputs] for module in modules] == [["x", "index"]] * 2
    with pytest.raises(opweld.Error, match=r"'shape' is int64\[1\], expected int64\[2\]"):
        prepared.run([x, np.int64([6]), np.int64([0])])


@pytest.mark.parametrize(
    "body",
    [
        "y = Range(f, f, f)",
        "most = ReduceMax(lengths)  y = ConstantOfShape(most)",
        "c = Less(k, k)  y = If(c) <then_branch = a () => (f) {}, else_branch = b () => (f) {}>",
    ],
)
def test_other_data_is_refused(body):
    model = parsed(f"g (float f, int64[3] lengths, int64 k) => (y) {{ {body} }}")
    assert not Backend.is_compatible(model)
    with pytest.raises(opweld.UnsupportedError, match="depends on data"):
        Backend.prepare(model)


def test_a_node_runs_on_scalars():
    [y] = Backend.run_node(node("Mul", ["x", "x"], ["y"]), [np.float32(3), np.float32(3)])
    assert (y.shape, y.dtype, y) == ((), np.float32, 9)
    unsqueeze = node("Unsqueeze", ["x"], ["y"], axes=[0])
    assert Backend.run_node(unsqueeze, [np.int8(1)], opset_version=11).y.shape == (1,)


def test_the_only_device_is_the_cpu():
    model = parsed("g (float[2] x) => (y) { y = Neg(x) }")
    assert Backend.supports_device("CPU") and not Backend.is_compatible(model, "CUDA")
    np.testing.assert_array_equal(Backend.run_model(model, random(2))[0], -random(2))
