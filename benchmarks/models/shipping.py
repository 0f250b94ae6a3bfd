"""Measures the export of a model, and a process that loads it and runs it, beside ONNX Runtime."""

import argparse
import json
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import numpy as np
import torch

import opweld.torch
from benchmarks.harness import options as shared_options
from benchmarks.harness import report
from benchmarks.models.zoo import MODELS

_MB = 1e-6


def _first_result(file: Path, inputs: Path, options: argparse.Namespace) -> dict[str, float]:
    """The medians over fresh processes. The file is in the page cache."""
    command = [sys.executable, "-m", "benchmarks.models.first_result", file, inputs]
    runs = [
        json.loads(subprocess.check_output([*map(str, command), str(options.threads)]))
        for _ in range(options.rounds)
    ]
    return {key: statistics.median(run[key] for run in runs) for key in runs[0]}


def measure(name: str, folder: Path, options: argparse.Namespace) -> dict[str, float]:
    model, inputs = MODELS[name].build()
    start = time.perf_counter()
    program = torch.export.export(model, inputs)
    traced = time.perf_counter()
    module = opweld.torch.export(program, cache=False)
    figures = {"Tracing, s": traced - start, "The rest, s": time.perf_counter() - traced}
    module.save(folder / "model.weld")
    np.savez(folder / "inputs.npz", *(x.numpy() for x in inputs))
    ours = _first_result(folder / "model.weld", folder / "inputs.npz", options)
    figures |= {
        "First result, ms": ours["seconds"] * 1e3,
        "Weights, MB": sum(x.nbytes for x in (*model.parameters(), *model.buffers())) * _MB,
        "Workspace, MB": ours["workspace"] * _MB,
        "Peak, MB": ours["peak"] * _MB,
    }
    if "ort" in options.peers:
        torch.onnx.export(program, (), folder / "model.onnx", verbose=False)
        theirs = _first_result(folder / "model.onnx", folder / "inputs.npz", options)
        figures |= {"ort, ms": theirs["seconds"] * 1e3, "ort, MB": theirs["peak"] * _MB}
    return figures


def main() -> None:
    # ONNX Runtime has no bfloat16 products on a CPU.
    names = [name for name, model in MODELS.items() if model.dtype == torch.float32]
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--only", nargs="+", choices=names, default=names)
    options = shared_options.parse(parser, rounds=3, peers=["ort"])
    torch.set_grad_enabled(False)
    results = {}
    for name in options.only:
        with tempfile.TemporaryDirectory() as folder:
            results[name] = measure(name, Path(folder), options)
        if options.json:
            options.json.write_text(json.dumps(results, indent=1) + "\n")
    rows = [[name, *map(report.number, figures.values())] for name, figures in results.items()]
    print(report.table([["Model", *results[options.only[0]]], *rows]))


if __name__ == "__main__":
    main()
