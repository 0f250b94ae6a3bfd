"""Times networks in plain JAX through `opweld.jax.jit`, beside `jax.jit`."""

import argparse
import pickle
import sys
import time
from collections.abc import Callable, Iterator
from functools import partial
from typing import Any

import jax
import numpy as np

from benchmarks.harness import options as shared_options
from benchmarks.harness import report
from benchmarks.harness.arrays import Array
from benchmarks.harness.interleaved import FirstRun, time_workers
from benchmarks.harness.results import OPWELD, Result, collect
from benchmarks.harness.timing import Call, Sample, time_burst
from benchmarks.harness.worker import Settings, workers_for
from benchmarks.jax_models import ConvNet, Model, Transformer, steps

MODELS: dict[str, Model] = {
    "transformer-tiny": Transformer(2, 16, 32, 2, 2, 100),
    "transformer-small": Transformer(8, 64, 128, 4, 2, 1000),
    "transformer-scan": Transformer(8, 128, 128, 4, 4, 2000, is_scanned=True),
    "transformer-medium": Transformer(4, 256, 256, 8, 4, 8000),
    "convnet-tiny": ConvNet(8, 32, (8, 16)),
    "convnet-nhwc": ConvNet(32, 32, (32, 64, 128)),
    "convnet-nchw": ConvNet(32, 32, (32, 64, 128), "NCHW"),
    "convnet-separable": ConvNet(16, 64, (32, 64, 128), is_separable=True),
}
STEPS = "forward", "gradient", "adam"

_XLA = "xla"
_XLA_OPTIONS = {"xla_cpu_prefer_vector_width": 512}
# A value near 0 may fall on the other side of a ReLU, which moves a gradient by more than rounding.
_TOLERANCE = 5e-3


class Entrant:
    """Runs in a worker. XLA goes first, and leaves its results for the comparison."""

    def __init__(self, name: str, settings: Settings) -> None:
        jax.config.update("jax_platforms", "cpu")  # type: ignore[no-untyped-call]
        self._name, self._expected = name, settings.scratch / "expected.pickle"
        self._jit: Callable[..., Any] = partial(jax.jit, compiler_options=_XLA_OPTIONS)
        if name == OPWELD:
            from opweld.jax import jit

            self._jit = partial(jit, threads=settings.options.threads)

    def prepare(self, model: str, step: str) -> FirstRun:
        function, arguments = steps(MODELS[model])[step]
        jitted = self._jit(function)
        # All results of a call become ready together.
        self._call: Call = lambda: jax.tree.leaves(jitted(*arguments))[0].block_until_ready()
        start = time.perf_counter()
        self._call()
        seconds = time.perf_counter() - start
        results = [np.asarray(x) for x in jax.tree.leaves(jitted(*arguments))]
        if self._name == _XLA:
            self._expected.write_bytes(pickle.dumps(results))
        return FirstRun(seconds, _mismatch(results, pickle.loads(self._expected.read_bytes())))

    def measure(self) -> Sample:
        return time_burst(self._call, min_calls=3)


def _mismatch(results: list[Array], expected: list[Array]) -> str | None:
    for k, (got, want) in enumerate(zip(results, expected, strict=True)):
        if not np.linalg.norm(got - want) <= _TOLERANCE * np.linalg.norm(want) + 1e-6:
            return f"leaf {k} differs from that of jax.jit"
    return None


def create(name: str, settings: Settings) -> Entrant:
    return Entrant(name, settings)


def run(options: argparse.Namespace) -> Iterator[Result]:
    with workers_for("benchmarks.jax_steps", [_XLA, OPWELD], options) as workers:
        for model in options.only:
            for step in options.steps:
                yield time_workers(f"{model} {step}", workers, options.rounds, model, step)


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--only", nargs="+", choices=MODELS, default=list(MODELS))
    parser.add_argument("--steps", nargs="+", choices=STEPS, default=STEPS)
    options = shared_options.parse(parser, rounds=7)
    results = collect(run(options), options)
    tables = report.times(results, "ms"), report.first_results(results), report.means(results)
    return report.conclude(results, *tables)


if __name__ == "__main__":
    sys.exit(main())
