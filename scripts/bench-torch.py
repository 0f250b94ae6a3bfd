#!/usr/bin/env python3
"""Runs Hugging Face models in eager PyTorch, with Inductor and with opweld.

    bench-torch.py speed      the first call with empty caches, then time and peak memory
    bench-torch.py accuracy   the distance from a float64 run, and the share of ops in opweld

Both cover inference, and a training step with AdamW.
It needs torch and transformers, and downloads the models.
"""

import argparse
import contextlib
import copy
import itertools
import json
import os
import re
import signal
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any
from unittest import mock

MODELS = {
    "bert": ("google-bert/bert-base-uncased", "AutoModelForMaskedLM"),
    "gpt2": ("openai-community/gpt2", "AutoModelForCausalLM"),
    "resnet": ("microsoft/resnet-50", "AutoModelForImageClassification"),
}
BACKENDS = ["eager", "inductor", "opweld"]
TASKS = ["inference", "training"]
# The ops that are meant to stay with PyTorch. All others count against opweld's share.
LIBRARY_OPS = re.compile(r"mm$|convolution|attention|bernoulli")
# What the backend adds to a graph does not count for it.
ADDED_OPS = re.compile(r"^(?!aten\.|prims\.)")


def load(name: str, options: argparse.Namespace) -> tuple[Any, dict[str, Any], Any]:
    """The model, a batch and its labels."""
    import torch
    import transformers

    path, kind = MODELS[name]
    model = getattr(transformers, kind).from_pretrained(path)
    torch.manual_seed(0)
    if name == "resnet":
        # The first call would set this, and so make Dynamo trace again.
        model.config.problem_type = "single_label_classification"
        images = torch.randn(options.images, 3, 224, 224)
        return model, {"pixel_values": images}, torch.randint(1000, (options.images,))
    tokens = torch.randint(1000, 20000, (options.sequences, options.length))
    return model, {"input_ids": tokens, "attention_mask": torch.ones_like(tokens)}, tokens


def make_step(
    name: str, task: str, backend: str, options: argparse.Namespace
) -> Callable[[], None]:
    import torch

    def compiled(function: Callable[..., Any]) -> Callable[..., Any]:
        return function if backend == "eager" else torch.compile(function, backend=backend)

    model, batch, labels = load(name, options)
    forward = compiled(model.train(task == "training"))
    optimizer = torch.optim.AdamW(model.parameters(), lr=1e-5)
    update = compiled(optimizer.step)

    def infer() -> None:
        with torch.no_grad(), torch.autocast("cpu", enabled=options.autocast):
            forward(**batch)

    def train() -> None:
        with torch.autocast("cpu", enabled=options.autocast):
            loss = forward(**batch, labels=labels).loss
        loss.backward()
        update()
        optimizer.zero_grad()

    return train if task == "training" else infer


def peak_bytes(step: Callable[[], None]) -> int:
    """The most memory that the process has resident during a step."""
    Path("/proc/self/clear_refs").write_text("5")
    step()
    return int(Path("/proc/self/status").read_text().split("VmHWM:")[1].split()[0]) * 1024


def serve(options: argparse.Namespace) -> None:
    """Answers each line of input with a measurement of one step."""
    step = make_step(options.models[0], options.tasks[0], options.backends[0], options)
    print(0, flush=True)
    for request in sys.stdin:
        start = time.perf_counter()
        if request.strip() == "memory":
            print(peak_bytes(step), flush=True)
        else:
            step()
            print(time.perf_counter() - start, flush=True)


@contextlib.contextmanager
def worker(
    name: str, task: str, backend: str, **environment: str
) -> Iterator[Callable[..., float]]:
    """A process that is stopped between requests, so that its idle threads take no time."""
    command = [sys.executable, *sys.argv, "--serve"]
    command += ["--models", name, "--tasks", task, "--backends", backend]
    pipe = subprocess.PIPE
    with subprocess.Popen(command, stdin=pipe, stdout=pipe, env=os.environ | environment) as child:
        requests, answers = child.stdin, child.stdout
        assert requests and answers

        def ask(request: str = "time") -> float:
            child.send_signal(signal.SIGCONT)
            requests.write(f"{request}\n".encode())
            requests.flush()
            answer = float(answers.readline())
            child.send_signal(signal.SIGSTOP)
            return answer

        try:
            answers.readline()
            yield ask
        finally:
            child.kill()


def caches(folder: str, backend: str) -> dict[str, str]:
    """The environment for empty caches. opweld also gets no way to a C++ compiler."""
    names = ["TMPDIR", "TORCHINDUCTOR_CACHE_DIR", "OPWELD_CACHE"]
    return dict.fromkeys(names + (["PATH", "CXX"] if backend == "opweld" else []), folder)


def speed(name: str, task: str, options: argparse.Namespace) -> dict[str, Any]:
    """The backends take turns, so that a change in the machine's load meets all alike."""
    with contextlib.ExitStack() as stack:
        workers, first = {}, {}
        for backend in options.backends:
            folder = stack.enter_context(tempfile.TemporaryDirectory())
            ask = stack.enter_context(worker(name, task, backend, **caches(folder, backend)))
            workers[backend], first[backend] = ask, round(ask(), 1)
            ask()
        rounds = options.rounds * (1 if task == "training" else 3)
        orders = itertools.cycle(itertools.permutations(workers))
        turns = [{x: workers[x]() * 1e3 for x in next(orders)} for _ in range(rounds)]
        return {
            "first_call_s": first,
            "ms": {x: round(statistics.median(turn[x] for turn in turns)) for x in workers},
            "least_ms": {x: round(min(turn[x] for turn in turns)) for x in workers},
            "peak_mb": {x: round(ask("memory") / 1e6) for x, ask in workers.items()},
        }


def accuracy(name: str, task: str, options: argparse.Namespace) -> dict[str, Any]:
    """Distances are Euclidean and relative. Every run draws the same dropout masks."""
    import torch

    import opweld.torch

    model, batch, labels = load(name, options)
    report = opweld.torch.Report()
    settings: dict[str, Any] = {"report": report}

    def run(dtype: torch.dtype, is_compiled: bool = False) -> dict[str, torch.Tensor]:
        own = copy.deepcopy(model).to(dtype).train(task == "training")
        inputs = {key: x.to(dtype) if x.is_floating_point() else x for key, x in batch.items()}
        call = own
        if is_compiled:
            call = torch.compile(own, backend="opweld", options=settings)
        torch.manual_seed(0)
        is_mixed = options.autocast and dtype == torch.float32
        with torch.set_grad_enabled(task == "training"), torch.autocast("cpu", enabled=is_mixed):
            result = call(**inputs, labels=labels)
        if task == "inference":
            return {"logits": result.logits}
        result.loss.backward()
        gradients = torch.cat([x.grad.flatten() for x in own.parameters()])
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
    measures = {"speed": speed, "accuracy": accuracy}
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("measure", choices=measures)
    parser.add_argument("--models", nargs="+", choices=MODELS, default=list(MODELS))
    parser.add_argument("--tasks", nargs="+", choices=TASKS, default=TASKS)
    parser.add_argument("--backends", nargs="+", choices=BACKENDS, default=BACKENDS)
    parser.add_argument("--sequences", type=int, default=4, help="in a batch of text")
    parser.add_argument("--length", type=int, default=128, help="of a sequence")
    parser.add_argument("--images", type=int, default=8, help="in a batch")
    parser.add_argument("--rounds", type=int, default=6, help="training steps that are timed")
    parser.add_argument("--autocast", action="store_true", help="to bfloat16")
    parser.add_argument("--serve", action="store_true", help=argparse.SUPPRESS)
    options = parser.parse_args()
    os.environ |= {"TRANSFORMERS_VERBOSITY": "error", "HF_HUB_DISABLE_PROGRESS_BARS": "1"}
    if options.serve:
        serve(options)
        return

    times = []
    for name in options.models:
        for task in options.tasks:
            figures = measures[options.measure](name, task, options)
            print(f"{name} {task}: {json.dumps(figures)}", flush=True)
            times += [figures["ms"]] if "ms" in figures else []
    for other in options.backends if times and "opweld" in options.backends else ():
        if other != "opweld":
            mean = statistics.geometric_mean(x[other] / x["opweld"] for x in times)
            print(f"opweld has {mean:.2f} times the speed of {other}, in the geometric mean")


if __name__ == "__main__":
    main()
