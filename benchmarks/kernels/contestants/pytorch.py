"""PyTorch, eagerly and through `torch.compile`, and its float64 run as the reference."""

from collections.abc import Callable, Sequence
from typing import Any

import ml_dtypes
import numpy as np
import torch

from benchmarks.harness.arrays import Array
from benchmarks.harness.worker import Settings
from benchmarks.kernels.catalog import Workload
from benchmarks.kernels.contestants import Contestant
from benchmarks.kernels.peers import torch_native, torch_traceable

# Faster than the defaults on the CPU: fused multiply-add, and tanh computed from exp.
_OPTIONS: dict[str, Any] = {
    "cpp.enable_floating_point_contract_flag": "fast",
    "cpp.use_decompose_tanh": True,
}


def to_tensor(array: Array, device: str) -> torch.Tensor:
    if array.dtype == ml_dtypes.bfloat16:
        return torch.tensor(array.view(np.int16), device=device).view(torch.bfloat16)
    return torch.tensor(array, device=device)


def to_array(tensor: torch.Tensor) -> Array:
    if tensor.dtype == torch.bfloat16:
        return np.asarray(tensor.cpu().view(torch.int16).numpy().view(ml_dtypes.bfloat16))
    return tensor.cpu().numpy()


def reference_results(workload: Workload, inputs: Sequence[Array]) -> list[Array]:
    """The outputs, then the updated inputs, computed in float64 and stored as float32."""
    operands = [to_tensor(array, "cpu").double() for array in inputs]
    outputs = getattr(torch_native, workload.name)(*operands)
    results = [*outputs, *(operands[i] for i in workload.updated_indices)]
    return [to_array(result.float()) for result in results]


def _insist_on_vector_code() -> None:
    """Keeps Inductor from silently generating scalar code, which is up to 30 times slower.

    It does that when its trial library fails to load. Without the trial, that is an error.
    """
    from torch._inductor import config, cpu_vec_isa

    config.cpp.vec_isa_ok = True
    if not cpu_vec_isa.pick_vec_isa():
        raise RuntimeError("Inductor finds no vector instruction set")


class Eager(Contestant[torch.Tensor]):
    _function: Callable[..., Sequence[torch.Tensor]]

    def __init__(self, settings: Settings) -> None:
        super().__init__(settings)
        torch.set_num_threads(self.threads)
        torch.set_grad_enabled(False)

    def compile(self, workload: Workload) -> None:
        self._function = getattr(torch_native, workload.name)

    def upload(self, array: Array) -> torch.Tensor:
        return to_tensor(array, self.device)

    def download(self, value: torch.Tensor) -> Array:
        return to_array(value)

    def run(self, operands: list[torch.Tensor]) -> Sequence[torch.Tensor]:
        return self._function(*operands)


class Inductor(Eager):
    def __init__(self, settings: Settings) -> None:
        super().__init__(settings)
        if self.device == "cpu":
            _insist_on_vector_code()

    def compile(self, workload: Workload) -> None:
        torch.compiler.reset()
        native = getattr(torch_native, workload.name)
        function = getattr(torch_traceable, workload.name, native)
        self._function = torch.compile(function, fullgraph=True, dynamic=False, options=_OPTIONS)
