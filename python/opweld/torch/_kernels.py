"""Compiles the groups, and launches them on PyTorch's threads or stream."""

from __future__ import annotations

import abc
import dataclasses
import threading
import weakref
from collections.abc import Callable, Iterable, Sequence

import torch

import opweld
from opweld._interrupts import map_in_threads
from opweld._native import Binding, Graph

# Touching fresh pages takes longer than most kernels, so each thread keeps one workspace for all
# modules. A larger one than this goes at once.
_LARGEST_KEPT_WORKSPACE = 64 << 20


class _Kept(threading.local):
    workspace: torch.Tensor | None = None
    size = 0


_kept = _Kept()


def _host_workspace(size: int) -> torch.Tensor:
    if _kept.workspace is not None and size <= _kept.size:
        return _kept.workspace
    _kept.workspace = None
    workspace = torch.empty(size, dtype=torch.uint8, device="cpu")
    if size <= _LARGEST_KEPT_WORKSPACE:
        _kept.workspace, _kept.size = workspace, size
    return workspace


class Kernel(abc.ABC):
    module: opweld.Module

    @abc.abstractmethod
    def _launch(self, binding: Binding, inputs: Sequence[int], outputs: Sequence[int]) -> None: ...

    def launch(self, inputs: Sequence[int], outputs: Sequence[int], symbols: Sequence[int]) -> None:
        """A refusal, as of an updated input that overlaps another, comes before any write."""
        self._launch(self.module._loaded.bind_symbols(symbols), inputs, outputs)


class HostKernel(Kernel):
    """For CPU tensors. It runs on the OpenMP threads that PyTorch's ops use."""

    target = "cpu"

    def __init__(self, graph: Graph, device: torch.device) -> None:
        self.module = opweld.compile(graph, self.target)

    def _launch(self, binding: Binding, inputs: Sequence[int], outputs: Sequence[int]) -> None:
        if not (size := binding.workspace_bytes):
            return binding.launch(inputs, outputs, torch.get_num_threads(), True)
        workspace = _host_workspace(size)
        binding.launch(inputs, outputs, torch.get_num_threads(), True, 0, workspace.data_ptr())


class CudaKernel(Kernel):
    """For one GPU. It is queued on PyTorch's current stream, and never synchronises."""

    target = "cuda"

    def __init__(self, graph: Graph, device: torch.device) -> None:
        self._device = device
        with torch.cuda.device(device):
            # A module is loaded into the thread's context, which the first CUDA call makes current.
            torch.cuda.current_stream(device).query()
            major, minor = torch.cuda.get_device_capability(device)
            arch = None if major >= 8 else f"sm_{major}{minor}"
            self.module = opweld.compile(graph, self.target, arch=arch)

    def _launch(self, binding: Binding, inputs: Sequence[int], outputs: Sequence[int]) -> None:
        with torch.cuda.device(self._device):
            # The allocator gives this memory only to later work on the same stream.
            workspace = torch.empty(binding.workspace_bytes, dtype=torch.uint8, device=self._device)
            stream = torch.cuda.current_stream(self._device).cuda_stream
            binding.launch(inputs, outputs, stream=stream, workspace=workspace.data_ptr())


def load_on_gpu(module: bytes, gpu: int) -> opweld.Module:
    with torch.cuda.device(gpu):
        torch.cuda.current_stream().query()
        return opweld.load(module)


@dataclasses.dataclass(frozen=True)
class Source:
    graph: Graph = dataclasses.field(compare=False)
    text: bytes
    """It tells one graph from another."""
    device: torch.device


KERNEL_TYPES: dict[str, Callable[[Graph, torch.device], Kernel]] = {
    "cpu": HostKernel,
    "cuda": CudaKernel,
}
_compiled: weakref.WeakValueDictionary[Source, Kernel] = weakref.WeakValueDictionary()


def _compile(source: Source) -> Kernel | Exception:
    device = source.device
    try:
        return _compiled.get(source) or KERNEL_TYPES[device.type](source.graph, device)
    except Exception as error:
        return error


def compile_all(sources: Iterable[Source]) -> dict[Source, Kernel | Exception]:
    """Equal sources are compiled once, in this graph or any other, and the rest side by side."""
    distinct = list(dict.fromkeys(sources))
    kernels = dict(zip(distinct, map_in_threads(_compile, distinct), strict=True))
    _compiled.update({key: x for key, x in kernels.items() if not isinstance(x, Exception)})
    return kernels
