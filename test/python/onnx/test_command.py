"""The package's command takes ONNX and StableHLO as it takes any other graph."""

import os
import subprocess
import sys
from pathlib import Path

import numpy as np
import onnx.parser
import pytest

import opweld

HEAD = '<ir_version: 8, opset_import: ["": 17]> m '
X = np.arange(-6, 6, dtype="f4").reshape(3, 4)
W = np.arange(32, dtype="f4").reshape(4, 8)


def command(*words, status=0, **options):
    words = [sys.executable, "-P", "-m", "opweld", *words]
    done = subprocess.run(words, capture_output=True, **options)
    assert done.returncode == status, done.stderr.decode()
    return (done.stdout + done.stderr).decode()


@pytest.fixture(autouse=True)
def model(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    model = onnx.parser.parse_model(
        HEAD + "(float[rows, 4] x) => (float[rows, 8] y) { z = MatMul(x, w)  y = Relu(z) }"
    )
    model.graph.initializer.append(onnx.numpy_helper.from_array(W, "w"))
    Path("piped").write_bytes(model.SerializeToString())
    Path("in").mkdir()
    onnx.save(model, "in/m.onnx", save_as_external_data=True, size_threshold=0)
    np.save("x.npy", X)


def test_compile_and_run():
    command("compile", "in/m.onnx", "-o", "m.weld")
    np.testing.assert_array_equal(opweld.load("m.weld")(X)[0], np.maximum(X @ W, 0))
    command("run", "-", "x.npy", "-o", "out", input=Path("piped").read_bytes())
    np.testing.assert_array_equal(np.load("out/output_0.npy"), np.maximum(X @ W, 0))


def test_a_file_beside_the_model_is_not_imported():
    Path("onnx.py").write_text("raise SystemExit(9)")
    assert "MatMul, Relu" in command("explain", "in/m.onnx")


def test_check_counts_a_folder_by_cause():
    text = HEAD + "(float[3] x) => (int64[1, n] y) { [find] y = NonZero(x) }"
    onnx.save(onnx.parser.parse_model(text), "in/sparse.onnx")
    Path("in/cut.onnx").write_bytes(Path("piped").read_bytes()[:-9])
    printed = command("check", "--run", "in", status=1)
    assert "in/m.onnx: verified" in printed
    assert "in/sparse.onnx: node 'find' (NonZero): " in printed
    rows = [line.split() for line in printed.splitlines()]
    assert ["NonZero", "1", "in/sparse.onnx"] in rows
    assert ["(invalid)", "1", "in/cut.onnx"] in rows


def test_the_program_alone_says_what_to_install():
    program = Path(os.environ["OPWELD_BUILD"], "bin/opweld")
    done = subprocess.run([program, "explain", "in/m.onnx"], capture_output=True, text=True)
    assert done.returncode == 1
    assert "pip install 'opweld[onnx]'" in done.stderr


def test_stablehlo_is_known_by_its_ops():
    text = """func.func @main(%x: tensor<3x4xf32>) -> tensor<3x4xf32> {{
      // %y = stablehlo.abs %x
      %y = {} %x : tensor<3x4xf32>
      return %y : tensor<3x4xf32>
    }}"""
    for op in "stablehlo.negate", "arith.negf":
        Path("f.mlir").write_text(text.format(op))
        command("run", "f.mlir", "x.npy", "-o", op)
        np.testing.assert_array_equal(np.load(f"{op}/output_0.npy"), -X)
