"""opweld, called in the allocating form `module(*arrays)` like the peers."""

from collections.abc import Sequence
from typing import Any

import numpy as np

import opweld
from benchmarks.harness.arrays import Array, aligned_copy
from benchmarks.harness.worker import Settings
from benchmarks.kernels import avx2
from benchmarks.kernels.catalog import Workload
from benchmarks.kernels.contestants import DESCRIPTION_FILE, Contestant


class Opweld(Contestant[Any]):
    """Operands are NumPy arrays on the CPU and PyTorch tensors, through DLPack, on a GPU."""

    def __init__(self, settings: Settings) -> None:
        super().__init__(settings)
        self._arch = avx2.LEVEL if settings.options.avx2 else None

    def compile(self, workload: Workload) -> None:
        description = self.scratch / DESCRIPTION_FILE
        self._module = opweld.compile(description, self.device, self.threads, arch=self._arch)

    def upload(self, array: Array) -> object:
        if self.device == "cpu":
            return aligned_copy(array)
        from benchmarks.kernels.contestants.pytorch import to_tensor

        return to_tensor(array, self.device)

    def download(self, value: object) -> Array:
        if isinstance(value, np.ndarray):
            return value
        from torch.utils.dlpack import from_dlpack

        from benchmarks.kernels.contestants.pytorch import to_array

        return to_array(from_dlpack(value))

    def run(self, operands: list[Any]) -> Sequence[Any]:
        return self._module(*operands)
