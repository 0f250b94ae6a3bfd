"""The floor: how long the machine takes merely to move a workload's bytes."""

import ctypes
import itertools
import statistics
from functools import partial
from pathlib import Path

import numpy as np

from benchmarks.harness import timing
from benchmarks.harness.arrays import aligned_empty
from benchmarks.harness.interleaved import FirstRun
from benchmarks.harness.native import load_c
from benchmarks.harness.worker import Settings
from benchmarks.kernels import avx2
from benchmarks.kernels.catalog import Traffic, Workload

_WAYS = (1, 2, 4)
_STORES = (0, 1, 2)  # plain, non-temporal, memcpy
_PREFETCH_BYTES = (0, 1024, 4096)
_TRIAL_SECONDS = 0.004
_FINALISTS = 4


class _Plan(ctypes.Structure):
    _fields_ = (
        ("buffers", ctypes.c_void_p * 3),
        ("bytes", ctypes.c_int64 * 3),
        ("threads", ctypes.c_int64),
        ("ways", ctypes.c_int64),
        ("stores", ctypes.c_int64),
        ("prefetch_bytes", ctypes.c_int64),
    )


class CpuFloor:
    """Runs stream.c on the workload's mix of reads, writes and updates, in its fastest form."""

    def __init__(self, settings: Settings) -> None:
        source = Path(__file__).with_name("stream.c")
        level = [f"-march={avx2.LEVEL}"] if settings.options.avx2 else []
        self._stream_time = load_c(source, settings.scratch, "-O3", "-pthread", *level).stream_time
        self._stream_time.argtypes = [ctypes.POINTER(_Plan), ctypes.c_int64, ctypes.c_void_p]
        self._threads = settings.options.threads

    def prepare(self, workload: Workload) -> FirstRun:
        plans = self._candidates(workload.traffic)
        self._pass_seconds = max(min(self._time(plans[0], 4)), 1e-6)
        passes = self._passes(_TRIAL_SECONDS)
        # Ranking by the fastest pass keeps a disturbed trial from eliminating the best plan.
        plans.sort(key=lambda plan: min(self._time(plan, passes)))
        self._plans = plans[:_FINALISTS]
        return FirstRun()

    def measure(self) -> timing.Sample:
        passes = self._passes(timing.BURST_SECONDS / _FINALISTS)
        medians = [statistics.median(self._time(plan, passes)) for plan in self._plans]
        return timing.Sample(min(medians))

    def _candidates(self, traffic: Traffic) -> list[_Plan]:
        sizes = (traffic.read, traffic.written, traffic.updated)
        self._buffers = [aligned_empty((size,), np.uint8) for size in sizes]
        # What is stored is the XOR of what was read. Equal bytes would make that zero, which
        # some machines store faster than a workload's results.
        for buffer in self._buffers:
            buffer[:] = np.frombuffer(np.random.default_rng(0).bytes(buffer.size), np.uint8)
        addresses = tuple(buffer.ctypes.data for buffer in self._buffers)
        return [
            _Plan(addresses, sizes, self._threads, *variant)
            for variant in itertools.product(_WAYS, _STORES, _PREFETCH_BYTES)
        ]

    def _passes(self, seconds: float) -> int:
        return max(3, round(seconds / self._pass_seconds))

    def _time(self, plan: _Plan, passes: int) -> list[float]:
        """The duration of each pass but the first, which fills the caches."""
        seconds = (ctypes.c_double * passes)()
        self._stream_time(plan, passes, seconds)
        return list(seconds)[1:]


class CudaFloor:
    """A device-to-device copy that moves as many bytes as the workload."""

    def prepare(self, workload: Workload) -> FirstRun:
        import torch

        from benchmarks.kernels import cuda_timing

        half = workload.traffic.moved // 2
        buffer = partial(torch.ones, half, dtype=torch.uint8, device="cuda")
        copies = range(cuda_timing.rotation(2 * half))
        self._calls = [partial(buffer().copy_, buffer()) for _ in copies]
        return FirstRun()

    def measure(self) -> timing.Sample:
        from benchmarks.kernels import cuda_timing

        return cuda_timing.time_burst(self._calls, lambda: None)
