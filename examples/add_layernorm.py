"""Runs add_layernorm with `opweld run` on random arrays, and compares the result with NumPy's.

Usage: python examples/add_layernorm.py OPWELD GRAPH_OR_MODULE FOLDER
"""

import subprocess
import sys
from pathlib import Path

import numpy as np

ROWS, WIDTH = 2048, 768
EPSILON = 1e-5
TOLERANCE = 1e-5


def main(opweld: str, graph: str, folder: Path) -> int:
    random = np.random.default_rng(0)
    x, residual = random.standard_normal((2, ROWS, WIDTH), np.float32)
    gamma, beta = random.standard_normal((2, WIDTH), np.float32)

    folder.mkdir(parents=True, exist_ok=True)
    inputs = {"x": x, "residual": residual, "gamma": gamma, "beta": beta}
    for name, array in inputs.items():
        np.save(folder / name, array)
    command = [opweld, "run", graph, *(f"{folder / name}.npy" for name in inputs)]
    command += ["-o", str(folder)]
    print(*command, flush=True)
    subprocess.run(command, check=True)

    total = x.astype(np.float64) + residual
    centred = total - total.mean(axis=1, keepdims=True)
    expected = centred / np.sqrt(total.var(axis=1, keepdims=True) + EPSILON) * gamma + beta
    difference = np.abs(np.load(folder / "output_0.npy") - expected).max()
    print(f"{folder / 'output_0.npy'} is within {difference:.1e} of NumPy's float64 result")
    return 0 if difference <= TOLERANCE else 1


if __name__ == "__main__":
    if len(sys.argv) != 4:
        sys.exit(__doc__)
    sys.exit(main(sys.argv[1], sys.argv[2], Path(sys.argv[3])))
