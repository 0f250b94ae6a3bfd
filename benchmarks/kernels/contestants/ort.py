"""ONNX Runtime's CPU provider, with inputs and preallocated outputs bound once."""

from collections.abc import Sequence

import onnxruntime

from benchmarks.harness.arrays import Array, aligned_copy, aligned_empty
from benchmarks.kernels.catalog import Workload
from benchmarks.kernels.contestants import Contestant
from benchmarks.kernels.data import DTYPES
from benchmarks.kernels.peers import onnx_graphs


class OnnxRuntime(Contestant[Array]):
    def supports(self, workload: Workload) -> bool:
        return self.device == "cpu" and hasattr(onnx_graphs, workload.name)

    def compile(self, workload: Workload) -> None:
        graph = onnx_graphs.Graph()
        names = getattr(onnx_graphs, workload.name)(graph, *(t.name for t in workload.inputs))
        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads = self.threads
        self._runtime = onnxruntime.InferenceSession(
            graph.model(workload, names).SerializeToString(), options, ["CPUExecutionProvider"]
        )
        self._inputs = workload.inputs
        self._bound: list[Array] | None = None
        self._binding = self._runtime.io_binding()
        self._outputs = [aligned_empty(t.shape, DTYPES[t.dtype]) for t in workload.outputs]
        for name, tensor, array in zip(names, workload.outputs, self._outputs, strict=True):
            self._binding.bind_output(name, *_location(tensor.dtype, array))

    def upload(self, array: Array) -> Array:
        return aligned_copy(array)

    def download(self, value: Array) -> Array:
        return value

    def run(self, operands: list[Array]) -> Sequence[Array]:
        if operands is not self._bound:
            for tensor, array in zip(self._inputs, operands, strict=True):
                self._binding.bind_input(tensor.name, *_location(tensor.dtype, array))
            self._bound = operands
        self._runtime.run_with_iobinding(self._binding)
        return self._outputs


def _location(dtype: str, array: Array) -> tuple[str, int, int, tuple[int, ...], int]:
    return "cpu", 0, onnx_graphs.ELEMENT_TYPES[dtype], array.shape, array.ctypes.data
