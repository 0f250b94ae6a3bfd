"""What runs inside a worker process: the reference, the floor or one contestant."""

import gc
import pickle
import time
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

from benchmarks.harness import timing
from benchmarks.harness.arrays import Array
from benchmarks.harness.interleaved import FirstRun
from benchmarks.harness.results import FLOOR
from benchmarks.harness.worker import REFERENCE, Settings
from benchmarks.kernels import contestants, data
from benchmarks.kernels.catalog import Workload
from benchmarks.kernels.floor import CpuFloor, CudaFloor

_INPUTS_FILE = "inputs.pickle"
_EXPECTED_FILE = "expected.pickle"
_MIN_CALLS = 3


def _save(path: Path, arrays: list[Array]) -> None:
    with path.open("wb") as file:
        pickle.dump(arrays, file, protocol=5)


def _load(path: Path) -> list[Array]:
    with path.open("rb") as file:
        return list(pickle.load(file))


class Reference:
    """Writes the inputs, the expected results and the description for the contestants to read."""

    def __init__(self, settings: Settings) -> None:
        self._scratch = settings.scratch

    def prepare(self, workload: Workload) -> None:
        from benchmarks.kernels.contestants.pytorch import reference_results
        from benchmarks.kernels.graphs import describe

        inputs = data.make_inputs(workload)
        _save(self._scratch / _INPUTS_FILE, inputs)
        _save(self._scratch / _EXPECTED_FILE, reference_results(workload, inputs))
        (self._scratch / contestants.DESCRIPTION_FILE).write_text(describe(workload))


class Entrant:
    """Compiles, checks and times one contestant."""

    def __init__(self, name: str, settings: Settings) -> None:
        self._scratch = settings.scratch
        self._contestant = contestants.create(name, settings)
        self._operand_sets: list[list[Any]] = []

    def prepare(self, workload: Workload) -> FirstRun | None:
        contestant = self._contestant
        self._operand_sets = []
        gc.collect()
        if not contestant.supports(workload):
            return None
        self._upload(workload)
        operands = self._operand_sets[0]
        # Map some heap now, so that the first run's page faults do not count as compile time.
        np.ones(2 * workload.traffic.working_set, np.uint8)

        start = time.perf_counter()
        contestant.compile(workload)
        outputs = contestant.run(operands)
        self._drain()
        seconds = time.perf_counter() - start

        updated = [operands[i] for i in workload.updated_indices]
        actual = [contestant.download(x) for x in (*outputs[: len(workload.outputs)], *updated)]
        expected = _load(self._scratch / _EXPECTED_FILE)
        return FirstRun(seconds, data.find_mismatch(workload, actual, expected))

    def measure(self) -> timing.Sample:
        call = partial(self._contestant.run, self._operand_sets[0])
        return timing.time_burst(call, min_calls=_MIN_CALLS)

    def _upload(self, workload: Workload) -> None:
        inputs = _load(self._scratch / _INPUTS_FILE)
        for _ in range(self._copies(workload)):
            self._operand_sets.append([self._contestant.upload(array) for array in inputs])
        self._drain()

    def _copies(self, workload: Workload) -> int:
        return 1

    def _drain(self) -> None:
        """Waits for the work that has been queued."""


class CudaEntrant(Entrant):
    def measure(self) -> timing.Sample:
        from benchmarks.kernels import cuda_timing

        calls = [partial(self._contestant.run, operands) for operands in self._operand_sets]
        return cuda_timing.time_burst(calls, self._contestant.flush)

    def _copies(self, workload: Workload) -> int:
        from benchmarks.kernels import cuda_timing

        return cuda_timing.rotation(workload.traffic.working_set)

    def _drain(self) -> None:
        import torch

        self._contestant.flush()
        torch.cuda.synchronize()


def create(name: str, settings: Settings) -> Reference | CpuFloor | CudaFloor | Entrant:
    if name == REFERENCE:
        return Reference(settings)
    if settings.options.device == "cuda":
        return CudaFloor() if name == FLOOR else CudaEntrant(name, settings)
    return CpuFloor(settings) if name == FLOOR else Entrant(name, settings)
