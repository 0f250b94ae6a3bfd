"""Compares opweld with ONNX Runtime on the published ONNX files of a sentence embedder.

The other variants are made from the float file by ONNX Runtime's own optimizers and quantizers.
"""

import argparse
import logging
import sys
import tempfile
from collections.abc import Callable
from pathlib import Path
from typing import Any

import huggingface_hub
import numpy as np
import onnx
import onnxruntime
import tokenizers
from numpy.typing import NDArray
from onnxruntime.quantization import quantize_dynamic
from onnxruntime.quantization.matmul_bnb4_quantizer import MatMulBnb4Quantizer
from onnxruntime.quantization.matmul_nbits_quantizer import MatMulNBitsQuantizer
from onnxruntime.transformers import optimizer

import opweld

_REPOSITORY = "Xenova/all-MiniLM-L6-v2"
_TEXTS = [
    "A man is eating food.",
    "The history of the printing press begins long before the first book was set in type.",
    "Two dogs run across a field of snow, and one of them has a stick in its mouth. " * 12,
    "Hello",
]
_BATCHES = [_TEXTS[:1], _TEXTS[3:], _TEXTS[:2], _TEXTS]
_FLOAT_LIMIT = 1e-5
# Where activations are rounded to few bits, a last digit changes some of them by a whole step. So
# the two runtimes may differ by as much as the file differs from the float model.
_ROUNDING_OPS = {"DynamicQuantizeLinear", "DynamicQuantizeMatMul", "QuantizeLinear"}

Inputs = dict[str, NDArray[Any]]


def _session(path: Path, level: str = "DISABLE_ALL", saved_as: Path | None = None) -> Any:  # noqa: ANN401
    options = onnxruntime.SessionOptions()
    options.graph_optimization_level = getattr(onnxruntime.GraphOptimizationLevel, f"ORT_{level}")
    options.optimized_model_filepath, options.log_severity_level = str(saved_as or ""), 3
    return onnxruntime.InferenceSession(path, options)


def _fused(source: Path, target: Path, is_float16: bool = False) -> None:
    model = optimizer.optimize_model(str(source), "bert", opt_level=0)
    if is_float16:
        model.convert_float_to_float16(keep_io_types=True)
    model.save_model_to_file(str(target))


def _fused_int8(source: Path, target: Path) -> None:
    _fused(source, target)
    quantize_dynamic(target, target, extra_options={"DefaultTensorType": onnx.TensorProto.FLOAT})
    _session(target, "ENABLE_EXTENDED", target)


def _in_blocks(quantizer: Any, target: Path) -> None:  # noqa: ANN401
    quantizer.process()
    quantizer.model.save_model_to_file(str(target))


_VARIANTS: dict[str, Callable[[Path, Path], object]] = {
    "extended": lambda source, target: _session(source, "ENABLE_EXTENDED", target),
    "fused": _fused,
    "fused_fp16": lambda source, target: _fused(source, target, is_float16=True),
    "fused_int8": _fused_int8,
    "q4": lambda source, target: _in_blocks(
        MatMulNBitsQuantizer(onnx.load(source), block_size=32), target
    ),
    "bnb4": lambda source, target: _in_blocks(
        MatMulBnb4Quantizer(onnx.load(source), 1, 64), target
    ),
}


def _encoded(tokenizer: Any, texts: list[str]) -> Inputs:  # noqa: ANN401
    rows = tokenizer.encode_batch(texts)
    fields = {"input_ids": "ids", "attention_mask": "attention_mask", "token_type_ids": "type_ids"}
    return {name: np.array([getattr(x, field) for x in rows]) for name, field in fields.items()}


def _embeddings(run: Callable[[Inputs], Any], batches: list[Inputs]) -> NDArray[Any]:
    """The mean over each sentence's tokens, with a length of 1."""
    sums = [(run(x)[0] * x["attention_mask"][..., None]).sum(1, np.float64) for x in batches]
    joined: NDArray[Any] = np.concatenate(sums)
    joined /= np.linalg.norm(joined, axis=1, keepdims=True)
    return joined


def _by_onnxruntime(path: Path, batches: list[Inputs]) -> NDArray[Any]:
    session = _session(path)
    return _embeddings(lambda inputs: session.run(None, inputs), batches)


def check(path: Path, batches: list[Inputs], unquantized: NDArray[Any]) -> bool:
    """One module serves all batches. A sentence's distance is the largest in its embedding."""
    try:
        module = opweld.compile(path)
    except opweld.UnsupportedError as error:
        print(f"{path.name}: refused\n{error}", flush=True)
        return path.name != "model.onnx"
    ours = _embeddings(lambda inputs: module(*(inputs[x.name] for x in module.inputs)), batches)
    theirs = _by_onnxruntime(path, batches)
    distances, loss = np.abs(ours - theirs).max(1), np.abs(theirs - unquantized).max()
    sizes = module.weight_bytes / 1e6, path.stat().st_size / 1e6
    print(
        f"{path.name}: {distances.min():.1e} to {distances.max():.1e} from ONNX Runtime, which is "
        f"{loss:.1e} from the float model; {sizes[0]:.1f} MB of weights in {sizes[1]:.1f} of file",
        flush=True,
    )
    graph = onnx.load(path).graph
    is_rounded = any(x.op_type in _ROUNDING_OPS for x in graph.node) or any(
        x.data_type == onnx.TensorProto.FLOAT16 for x in graph.initializer
    )
    return bool(distances.max() <= (2 * loss if is_rounded else _FLOAT_LIMIT))


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--variants", nargs="*", choices=_VARIANTS, default=list(_VARIANTS))
    options = parser.parse_args()
    logging.disable(logging.WARNING)
    wanted = ["onnx/*.onnx", "tokenizer.json"]
    folder = Path(huggingface_hub.snapshot_download(_REPOSITORY, allow_patterns=wanted))
    tokenizer = tokenizers.Tokenizer.from_file(str(folder / "tokenizer.json"))
    tokenizer.enable_padding()
    tokenizer.enable_truncation(512)
    batches = [_encoded(tokenizer, texts) for texts in _BATCHES]
    source, paths = folder / "onnx/model.onnx", sorted(folder.glob("onnx/*.onnx"))
    unquantized = _by_onnxruntime(source, batches)
    with tempfile.TemporaryDirectory() as scratch:
        for name in options.variants:
            paths.append(Path(scratch, f"{name}.onnx"))
            _VARIANTS[name](source, paths[-1])
        passed = [check(path, batches, unquantized) for path in paths]
    return int(not all(passed))


if __name__ == "__main__":
    sys.exit(main())
