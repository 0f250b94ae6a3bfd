"""Runs small networks in MindSpore on the CPU, with opweld's kernels and without fusion.

    python -m benchmarks.mindspore_networks [FOLDER]

Needs `pip install mindspore`. FOLDER, a new one, keeps the descriptions and kernels. The exit
status is 1 if a result differs, or if a kernel did not come from opweld.
"""

import json
import multiprocessing
import os
import sys
import tempfile
from collections.abc import Callable
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

import opweld.mindspore

STEPS = 5
# Of the largest magnitude in each array.
TOLERANCE = 1e-4

Results = dict[str, list[NDArray[np.float32]]]


def run(name: str, folder: Path, with_opweld: bool) -> Results:
    os.chdir(folder)
    if with_opweld:
        opweld.mindspore.enable()
    else:
        os.environ["MS_DEV_GRAPH_KERNEL_FLAGS"] = "--opt_level=0"
    import mindspore as ms

    ms.set_device("CPU")
    ms.set_context(mode=ms.GRAPH_MODE)
    random = np.random.default_rng(0)
    network, optimizer, shape = NETWORKS[name](ms.nn)
    for parameter in network.trainable_params():
        parameter.set_data(ms.Tensor(random.normal(0, 0.3, parameter.shape), ms.float32))
    x = ms.Tensor(random.normal(size=shape), ms.float32)
    labels = ms.Tensor(np.eye(10)[random.integers(10, size=shape[0])], ms.float32)

    outputs = [network(x).asnumpy()]
    loss = ms.nn.WithLossCell(network, ms.nn.SoftmaxCrossEntropyWithLogits(reduction="mean"))
    step = ms.nn.TrainOneStepCell(loss, optimizer).set_train()
    losses = [step(x, labels).asnumpy() for _ in range(STEPS)]
    state = [parameter.asnumpy() for parameter in step.get_parameters()]
    return {"outputs": outputs, "losses": losses, "weights and optimizer state": state}


Case = tuple[Any, Any, tuple[int, ...]]


def perceptron(nn: Any) -> Case:  # noqa: ANN401
    layers = [nn.Dense(32, 64), nn.LayerNorm([64]), nn.GELU(), nn.Dense(64, 48), nn.Tanh()]
    network = nn.SequentialCell([*layers, nn.Dense(48, 10), nn.LogSoftmax()])
    return network, nn.AdamWeightDecay(network.trainable_params(), weight_decay=0.01), (1024, 32)


def transformer(nn: Any) -> Case:  # noqa: ANN401
    layer = nn.TransformerEncoderLayer(16, 2, 32, dropout=0.0, activation="gelu", batch_first=True)
    network = nn.SequentialCell([layer, nn.Flatten(), nn.Dense(6 * 16, 10)])
    # The gradient of the keys' bias is rounding noise, which a small eps would blow up.
    return network, nn.Adam(network.trainable_params(), eps=1e-3), (4, 6, 16)


def convolutional(nn: Any) -> Case:  # noqa: ANN401
    layers = [nn.Conv2d(3, 8, 3), nn.BatchNorm2d(8), nn.ReLU(), nn.MaxPool2d(2, 2)]
    layers += [nn.Conv2d(8, 8, 3, has_bias=True), nn.Sigmoid(), nn.Flatten(), nn.Dense(128, 10)]
    network = nn.SequentialCell(layers)
    return network, nn.Momentum(network.trainable_params(), 0.01, 0.9), (4, 3, 8, 8)


NETWORKS: dict[str, Callable[[Any], Case]] = {
    make.__name__: make for make in (perceptron, transformer, convolutional)
}


def run_apart(name: str, folder: Path, with_opweld: bool) -> Results:
    """MindSpore's settings and its compile server last as long as the process."""
    with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as pool:
        return pool.submit(run, name, folder, with_opweld).result()


def distance(actual: NDArray[np.float32], expected: NDArray[np.float32]) -> float:
    return float(np.abs(actual - expected).max() / (np.abs(expected).max() or 1))


def compare(name: str, folder: Path) -> bool:
    folder.mkdir(parents=True)
    expected, actual = run_apart(name, folder, False), run_apart(name, folder, True)
    descriptions = list(folder.glob("**/akg_kernel_meta/*.info"))
    ours = sum("compiler" in json.loads(x.with_suffix(".json").read_text()) for x in descriptions)
    print(f"{name}: opweld compiled {ours} of {len(descriptions)} kernels")
    agrees = 0 < ours == len(descriptions)
    for kind, arrays in expected.items():
        worst = np.max([distance(*pair) for pair in zip(actual[kind], arrays, strict=True)])
        print(f"  {kind} differ by {worst:.1e}", flush=True)
        agrees &= bool(worst <= TOLERANCE)
    return agrees


def main() -> int:
    with tempfile.TemporaryDirectory() as temporary:
        folder = Path(sys.argv[1] if sys.argv[1:] else temporary).resolve()
        verdicts = [compare(name, folder / name) for name in NETWORKS]
    return 0 if all(verdicts) else 1


if __name__ == "__main__":
    sys.exit(main())
