"""A program of release 0.1. Every later package must run it as it stands."""

import json
import pickle
from pathlib import Path

import numpy as np
from numpy.testing import assert_allclose, assert_array_equal

import opweld


def build():
    """The graph of graph.json."""
    g = opweld.Graph("fixture", ops=Path("ops.mlir"))
    x, w = g.input("x", ["rows", 4]), g.input("w", [4], "float32")
    t = g.Cube(x) * np.float32([1, 2, 3, 4])
    m = t.mean(0)
    y = g.Softmax(t - m + w, axis=-1)
    g.output(y, w.assign(w + m), (x * 8).reshape(-1, 8).max(1).astype("int32"))
    return g


def check(module, rows):
    assert module.name == "fixture" and module.size_names == ("rows",)
    assert [(x.name, x.dtype, x.shape, x.role) for x in module.inputs] == [
        ("x", "float32", (None, 4), "read"),
        ("w", "float32", (4,), "updated"),
    ]
    x = np.random.default_rng(0).uniform(-1, 1, (rows, 4)).astype(np.float32)
    w = np.float32([0.5, -1, 0, 2])
    t = x.astype(np.float64) ** 3 * [1, 2, 3, 4]
    powers, new_w = np.exp(t - t.mean(0) + w), w + t.mean(0)
    assert module.output_shapes(x, w) == ((rows, 4), (4,), (rows // 2,))

    out = np.empty_like(x)
    y, alias, peaks = module(x, w, out=[out, None, None])
    assert y is out and alias is w
    assert_allclose(y, powers / powers.sum(1, keepdims=True), atol=1e-6)
    assert_allclose(w, new_w, atol=1e-6)
    assert_array_equal(peaks, (x * 8).reshape(-1, 8).max(1).astype(np.int32))


def refusal(function, *arguments):
    try:
        function(*arguments)
    except opweld.Error as error:
        return error
    raise AssertionError(f"{function} takes {arguments}")


def main():
    saved = opweld.load("cpu.weld", threads=2)
    # Enough rows for several threads.
    check(saved, 100_000)
    for module in (
        opweld.load(Path("cpu.weld").read_bytes(), arch="x86-64-v3"),
        pickle.loads(pickle.dumps(saved)),
        opweld.compile("cpu.weld", fuse=False),
        opweld.compile("cuda.weld", "cuda-sim"),
        opweld.compile("graph.json", ops="ops.mlir", cache=False),
        opweld.compile(build()),
    ):
        check(module, 6)
    assert json.loads(saved.explain("json", sizes={"rows": 10}))["bytes_minimum"] == 372
    gpu = opweld.load("cuda.weld", arch="sm_80")
    assert (gpu.target, gpu.arch, gpu.outputs) == ("cuda", "sm_80", saved.outputs)
    refusal(saved, np.ones((5, 4), np.float32), np.ones(4, np.float32))
    assert isinstance(refusal(opweld.compile, "graph.json"), opweld.UnsupportedError)


if __name__ == "__main__":
    main()
