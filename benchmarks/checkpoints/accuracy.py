"""Measures how far eager PyTorch and opweld are from a float64 run, and opweld's share of ops."""

import argparse
import copy
import itertools
import json
import re
from collections.abc import Callable
from typing import Any
from unittest import mock

import torch

import opweld.torch
from benchmarks.checkpoints import zoo

# The ops that are meant to stay with PyTorch. All others count against opweld's share.
LIBRARY_OPS = re.compile(r"mm$|convolution|attention|bernoulli")
# What the backend adds to a graph does not count for it.
ADDED_OPS = re.compile(r"^(?!aten\.|prims\.)")


def accuracy(name: str, task: str, options: argparse.Namespace) -> dict[str, Any]:
    """Distances are Euclidean and relative. Every run draws the same dropout masks."""
    model, batch, labels = zoo.load(name, options)
    report = opweld.torch.Report()
    settings: dict[str, Any] = {"report": report}

    def run(dtype: torch.dtype, is_compiled: bool = False) -> dict[str, torch.Tensor]:
        own = copy.deepcopy(model).to(dtype).train(task == "training")
        inputs = {key: x.to(dtype) if x.is_floating_point() else x for key, x in batch.items()}
        call: Callable[..., Any] = own
        if is_compiled:
            call = torch.compile(own, backend="opweld", options=settings)
        torch.manual_seed(0)
        is_mixed = options.autocast and dtype == torch.float32
        with torch.set_grad_enabled(task == "training"), torch.autocast("cpu", enabled=is_mixed):
            result = call(**inputs, labels=labels)
        if task == "inference":
            return {"logits": result.logits}
        result.loss.backward()
        gradients = torch.cat([x.grad.flatten() for x in own.parameters() if x.grad is not None])
        return {"logits": result.logits.detach(), "gradients": gradients}

    # GPT-2's loss calls `float()`, which would give the reference eager's own float32 errors.
    with mock.patch.object(torch.Tensor, "float", torch.Tensor.double):
        exact = run(torch.float64)
    figures: dict[str, Any] = {key: {} for key in exact}
    for backend in ("eager", "opweld"):
        for key, x in run(torch.float32, backend == "opweld").items():
            figures[key][backend] = float(f"{(x - exact[key]).norm() / exact[key].norm():.3g}")
    fused = sum(n for op, n in report.fused.items() if not ADDED_OPS.search(op))
    kept = {op: n for (op, _), n in report.kept.items() if not LIBRARY_OPS.search(op)}
    torch.compiler.reset()
    return figures | {"share": round(fused / (fused + sum(kept.values())), 3), "kept": kept}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    zoo.add_options(parser)
    options = parser.parse_args()
    for name, task in itertools.product(options.only, options.tasks):
        print(f"{name} {task}: {json.dumps(accuracy(name, task, options))}", flush=True)


if __name__ == "__main__":
    main()
