"""What runs inside a worker process: the reference, the floor or one contestant."""

import pickle
import statistics
import time
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import torch
from torch.nn.attention import SDPBackend, sdpa_kernel
from torch.utils.flop_counter import FlopCounterMode
from transformers.pytorch_utils import Conv1D

from benchmarks.harness.arrays import aligned_empty
from benchmarks.harness.interleaved import FirstRun
from benchmarks.harness.peak import Peak
from benchmarks.harness.results import FLOOR
from benchmarks.harness.timing import Sample, time_burst
from benchmarks.harness.worker import REFERENCE, Settings
from benchmarks.models import contestants
from benchmarks.models.zoo import MODELS

_TURN_SECONDS = 0.25
# A result may be this many times as far from the reference as eager's is.
_ERROR_LIMIT = 8


@dataclass(frozen=True)
class Facts:
    """`error` is eager's own distance from `expected`, which is computed in the next wider type."""

    inputs: contestants.Inputs
    expected: torch.Tensor
    error: float
    operations: int
    weight_bytes: int


def _distance(result: object, expected: torch.Tensor) -> float:
    return float((torch.as_tensor(result).double() - expected).norm() / expected.norm())


def _folder(settings: Settings) -> Path:
    return Path(settings.options.keep or settings.scratch).absolute()


def _facts(name: str, folder: Path) -> Facts:
    facts: Facts = pickle.loads((folder / f"{name}.pickle").read_bytes())
    return facts


class Reference:
    """Writes what the contestants read, unless an earlier run has kept it."""

    def __init__(self, settings: Settings) -> None:
        self._folder = _folder(settings)

    def prepare(self, name: str) -> None:
        model, folder = MODELS[name], self._folder
        folder.mkdir(parents=True, exist_ok=True)
        if not (folder / f"{name}.pickle").exists():
            wide, inputs = model.build(
                torch.float64 if model.dtype == torch.float32 else torch.float32
            )
            for layer in wide.modules():
                if isinstance(layer, torch.nn.BatchNorm2d):
                    layer.double()
            expected = wide(*inputs)[0].double()
            module, inputs = model.build()
            with sdpa_kernel(SDPBackend.MATH), FlopCounterMode(display=False) as counter:
                module(*inputs)
            kinds = torch.nn.Linear | torch.nn.Conv1d | torch.nn.Conv2d | Conv1D
            weights = sum(x.weight.nbytes for x in module.modules() if isinstance(x, kinds))
            error = _distance(module(*inputs)[0], expected)
            facts = Facts(inputs, expected, error, counter.get_total_flops(), weights)
            (folder / f"{name}.pickle").write_bytes(pickle.dumps(facts))
        if not (folder / f"{name}.onnx").exists():
            torch.onnx.export(*model.build(torch.float32), folder / f"{name}.onnx", verbose=False)


class Floor:
    """The longer of two times: the products at the peak rate, and one read of the weights."""

    def __init__(self, settings: Settings) -> None:
        self._peak = Peak(settings.scratch, settings.options.threads)
        self._folder = _folder(settings)

    def prepare(self, name: str) -> FirstRun:
        self._facts = _facts(name, self._folder)
        self._is_bfloat16 = MODELS[name].dtype == torch.bfloat16
        self._weights = aligned_empty((self._facts.weight_bytes,), np.uint8)
        self._weights.fill(0)
        return FirstRun()

    def measure(self) -> Sample:
        def rate(work: Callable[..., float], *arguments: object) -> float:
            def once() -> float:
                start = time.perf_counter()
                return work(*arguments) / (time.perf_counter() - start)

            return statistics.median(once() for _ in range(5))

        address, size = self._weights.ctypes.data, self._weights.nbytes
        peak = rate(self._peak.multiply, 4_000_000, self._is_bfloat16)
        bandwidth = rate(self._peak.read, address, size)
        return Sample(max(self._facts.operations / peak, size / bandwidth))


class Entrant:
    def __init__(self, name: str, settings: Settings) -> None:
        self._name, self._folder, self._threads = name, _folder(settings), settings.options.threads

    def prepare(self, name: str) -> FirstRun | None:
        model, facts = MODELS[name], _facts(name, self._folder)
        if self._name in contestants.FROM_ONNX:
            start, file = time.perf_counter(), self._folder / f"{name}.onnx"
            run = contestants.from_onnx(self._name, file, facts.inputs, model.dtype, self._threads)
        else:
            module, _ = model.build()
            start = time.perf_counter()
            run = contestants.from_pytorch(self._name, module, facts.inputs)
        if run is None:
            return None
        self._run, result = run, run()
        seconds = time.perf_counter() - start
        error = _distance(result, facts.expected) / facts.error
        mismatch = None if error <= _ERROR_LIMIT else f"{error:.3g} times eager's error"
        return FirstRun(seconds, mismatch)

    def measure(self) -> Sample:
        return time_burst(self._run, _TURN_SECONDS)


def create(name: str, settings: Settings) -> Reference | Floor | Entrant:
    torch.set_num_threads(settings.options.threads)
    torch.set_grad_enabled(False)
    if name == REFERENCE:
        return Reference(settings)
    return Floor(settings) if name == FLOOR else Entrant(name, settings)
