"""Times one module with run-time sizes and a cache in place, beside a fixed export of each case."""

import argparse
import json
import runpy
import statistics
from functools import partial
from pathlib import Path

import torch
import transformers

import opweld.torch
from benchmarks.harness import options as shared_options
from benchmarks.harness import report
from benchmarks.harness.timing import time_burst
from benchmarks.models.zoo import SMOLLM

_EXAMPLE = Path(__file__).resolve().parents[2] / "examples/generate.py"
_CAPACITY = 1024
_TURN_SECONDS = 0.2
# The batch, the new tokens, and the tokens that the cache already holds.
CASES = {"prefill-256": (1, 256, 0), "decode-256": (1, 1, 256), "decode-4x256": (4, 1, 256)}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--only", nargs="+", choices=CASES, default=list(CASES))
    parser.add_argument("--layers", type=int, default=SMOLLM["num_hidden_layers"])
    options = shared_options.parse(parser, rounds=5)
    torch.manual_seed(0)
    config = transformers.LlamaConfig(**SMOLLM | {"num_hidden_layers": options.layers})
    model, example = transformers.LlamaForCausalLM(config), runpy.run_path(str(_EXAMPLE))
    general = example["export"](model, threads=options.threads)

    results = {}
    for name in options.only:
        batch, count, past = CASES[name]
        heads = config.num_key_value_heads
        cache = torch.randn(options.layers, 2, batch, heads, _CAPACITY, config.head_dim)
        starts, last = torch.full([batch], past), torch.full([batch], count - 1)
        inputs = torch.randint(config.vocab_size, [batch, count]), starts, last, cache, past + count
        decoder = example["Decoder"](model).eval()
        modules = opweld.torch.export(decoder, inputs, threads=options.threads), general
        if not torch.equal(*(module(*inputs)[0] for module in modules)):
            raise SystemExit(f"{name}: the two modules give different logits")
        turns = [
            [time_burst(partial(module, *inputs), _TURN_SECONDS).seconds for module in modules]
            for _ in range(options.rounds)
        ]
        results[name] = [statistics.median(times) for times in zip(*turns, strict=True)]
    if options.json:
        options.json.write_text(json.dumps(results, indent=1) + "\n")
    rows = [
        [name, report.number(fixed, 1e3), report.number(free, 1e3), report.number(free / fixed)]
        for name, (fixed, free) in results.items()
    ]
    print(report.table([["Case", "Fixed, ms", "Run-time sizes, ms", "Ratio"], *rows]))


if __name__ == "__main__":
    main()
