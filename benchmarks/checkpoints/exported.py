"""Measures how far exported checkpoints are from a float64 run, and has GPT-2 generate text."""

import argparse
import runpy
import sys
from pathlib import Path
from typing import Any
from unittest import mock

import torch
import transformers

import opweld.torch
from benchmarks.checkpoints import zoo

MODELS = zoo.MODELS | {
    "vit": ("google/vit-base-patch16-224", "AutoModelForImageClassification"),
    "t5": ("google-t5/t5-small", "AutoModelForSeq2SeqLM"),
    "whisper": ("openai/whisper-tiny", "AutoModelForSpeechSeq2Seq"),
}
# A module may be this many times as far from float64 as eager is.
_ERROR_LIMIT = 2
_EXAMPLE = Path(__file__).resolve().parents[2] / "examples/generate.py"
_PROMPT, _TOKENS = "The history of the printing press begins", 64


def _inputs(name: str) -> zoo.Batch:
    torch.manual_seed(0)
    if name in ("resnet", "vit"):
        return {"pixel_values": torch.randn(1, 3, 224, 224)}
    tokens, answer = torch.randint(1000, 20000, (2, 32)), torch.randint(1000, 20000, (2, 8))
    if name == "whisper":
        return {"input_features": torch.randn(1, 80, 3000), "decoder_input_ids": answer[:1]}
    mask = (torch.arange(32) < torch.tensor([[32], [20]])).long()
    text = {"input_ids": tokens, "attention_mask": mask}
    return text | {"decoder_input_ids": answer} if name == "t5" else text


def _generates_as_eager(model: Any, path: str) -> bool:  # noqa: ANN401
    prompt = transformers.AutoTokenizer.from_pretrained(path)(_PROMPT)["input_ids"]
    settings = {"max_new_tokens": _TOKENS, "do_sample": False, "eos_token_id": None}
    expected = model.generate(torch.tensor([prompt]), **settings)[0, len(prompt) :]
    example = runpy.run_path(str(_EXAMPLE))
    steps = example["generate"](example["export"](model), [prompt], _TOKENS)
    count = sum(int(x[0]) == y for x, y in zip(steps, expected.tolist(), strict=True))
    print(f"{path}: {count} of {_TOKENS} greedy tokens are eager's", flush=True)
    return bool(count == _TOKENS)


def check(name: str) -> bool:
    """Distances are those of the logits, Euclidean and relative."""
    path, kind = MODELS[name]
    model, inputs = getattr(transformers, kind).from_pretrained(path), _inputs(name)
    results = opweld.torch.export(model, inputs)(*inputs.values())[0], model(**inputs).logits
    is_right = name != "gpt2" or _generates_as_eager(model, path)
    wide = {key: x.double() if x.is_floating_point() else x for key, x in inputs.items()}
    # A call of `float()` would give the reference eager's own float32 errors.
    with mock.patch.object(torch.Tensor, "float", torch.Tensor.double):
        exact = model.double()(**wide).logits
    ours, eager = (float((x - exact).norm() / exact.norm()) for x in results)
    print(f"{path}: opweld {ours:.2e}, eager {eager:.2e}, ratio {ours / eager:.2f}", flush=True)
    return is_right and ours <= _ERROR_LIMIT * eager


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--only", nargs="+", choices=MODELS, default=list(MODELS))
    options = parser.parse_args()
    transformers.logging.set_verbosity_error()
    transformers.logging.disable_progress_bar()
    torch.set_grad_enabled(False)
    passed = [check(name) for name in options.only]
    return int(not all(passed))


if __name__ == "__main__":
    sys.exit(main())
