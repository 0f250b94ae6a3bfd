"""How each contestant compiles a model. The result runs it once and gives its first output."""

from collections.abc import Callable
from pathlib import Path
from typing import Any

import torch

Run = Callable[[], Any]
Inputs = tuple[torch.Tensor, ...]

FROM_ONNX = ("ort", "openvino", "opweld-onnx")


def _arrays(inputs: Inputs) -> list[Any]:
    return [(x.float() if x.is_floating_point() else x).numpy() for x in inputs]


def from_pytorch(name: str, module: torch.nn.Module, inputs: Inputs) -> Run:
    torch.compiler.reset()
    run: Callable[..., Any] = module
    if name == "inductor":
        from torch._inductor import config

        # Folds constants, and packs the weights for MKL and oneDNN.
        config.freezing = True
        run = torch.compile(module, dynamic=False)
    elif name == "opweld":
        run = torch.compile(module, dynamic=False, backend="opweld")
    elif name == "opweld-export":
        import opweld.torch

        run = opweld.torch.export(module, inputs, threads=torch.get_num_threads())
    return lambda: run(*inputs)[0]


def from_onnx(
    name: str, file: Path, inputs: Inputs, dtype: torch.dtype, threads: int
) -> Run | None:
    """The file is in float32. None if the contestant cannot compute it in `dtype`."""
    arrays = _arrays(inputs)
    if name == "openvino":
        import openvino

        settings = {
            "PERFORMANCE_HINT": "LATENCY",
            "INFERENCE_NUM_THREADS": threads,
            "ENABLE_HYPER_THREADING": True,
            "INFERENCE_PRECISION_HINT": "f32" if dtype == torch.float32 else "bf16",
        }
        request = openvino.Core().compile_model(file, "CPU", settings).create_infer_request()
        return lambda: request.infer(arrays, share_inputs=True, share_outputs=True)[0]
    if dtype != torch.float32:
        return None
    if name == "opweld-onnx":
        import opweld

        module = opweld.compile(file, threads=threads)
        return lambda: module(*arrays)[0]
    import onnxruntime

    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = threads
    session = onnxruntime.InferenceSession(file, options, ["CPUExecutionProvider"])
    feed = {input.name: x for input, x in zip(session.get_inputs(), arrays, strict=True)}
    return lambda: session.run(None, feed)[0]
