"""Builds a residual LayerNorm with `opweld.Graph`, and calls it on batches of several sizes."""

import tempfile
from pathlib import Path

import numpy as np

import opweld

WIDTH = 768
EPSILON = 1e-5


def build() -> opweld.Graph:
    graph = opweld.Graph("add_layernorm")
    x = graph.input("x", ["rows", WIDTH])
    residual = graph.input("residual", ["rows", WIDTH])
    gamma = graph.input("gamma", [WIDTH])
    beta = graph.input("beta", [WIDTH])
    y, _mean, _variance = graph.LayerNorm(
        x + residual, gamma, beta, begin_norm_axis=1, begin_params_axis=1, epsilon=EPSILON
    )
    graph.output(y)
    return graph


def main() -> None:
    module = opweld.compile(build())
    print(module, module.explain(), sep="\n")

    # A saved module loads without a compile.
    with tempfile.TemporaryDirectory() as folder:
        module.save(Path(folder, "add_layernorm.weld"))
        module = opweld.load(Path(folder, "add_layernorm.weld"))

    random = np.random.default_rng(0)
    gamma, beta = random.standard_normal((2, WIDTH), np.float32)
    for rows in (1, 100, 2048):
        x, residual = random.standard_normal((2, rows, WIDTH), np.float32)
        (y,) = module(x, residual, gamma, beta)

        total = x.astype(np.float64) + residual
        centred = total - total.mean(axis=1, keepdims=True)
        expected = centred / np.sqrt(total.var(axis=1, keepdims=True) + EPSILON) * gamma + beta
        np.testing.assert_allclose(y, expected, atol=1e-5)
        print(f"{rows} rows: within {np.abs(y - expected).max():.1e} of NumPy's float64 result")


if __name__ == "__main__":
    main()
