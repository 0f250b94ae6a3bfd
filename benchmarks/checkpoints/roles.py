"""What runs inside a worker process: steps of one model with one backend."""

import argparse
import os
from collections.abc import Callable
from pathlib import Path
from typing import Any

import torch

from benchmarks.checkpoints import zoo
from benchmarks.harness.interleaved import FirstRun
from benchmarks.harness.results import OPWELD
from benchmarks.harness.timing import Call, Sample, seconds_of
from benchmarks.harness.worker import Settings


def make_step(name: str, task: str, backend: str, options: argparse.Namespace) -> Call:
    """A training step includes a compiled AdamW."""

    def compiled(function: Callable[..., Any]) -> Callable[..., Any]:
        return function if backend == "eager" else torch.compile(function, backend=backend)

    model, batch, labels = zoo.load(name, options)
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


class Entrant:
    def __init__(self, backend: str, settings: Settings) -> None:
        self._backend, self._options = backend, settings.options

    def prepare(self, name: str, task: str) -> FirstRun:
        self._step = make_step(name, task, self._backend, self._options)
        first = FirstRun(seconds_of(self._step))
        self._step()
        return first

    def measure(self) -> Sample:
        return Sample(seconds_of(self._step))

    def peak_bytes(self) -> int:
        """The most memory that the process has resident during a step."""
        Path("/proc/self/clear_refs").write_text("5")
        self._step()
        return int(Path("/proc/self/status").read_text().split("VmHWM:")[1].split()[0]) * 1024


def create(name: str, settings: Settings) -> Entrant:
    if name == OPWELD:
        # An empty cache, as Inductor has, and no way to a C++ compiler.
        os.environ |= dict.fromkeys(["OPWELD_CACHE", "PATH", "CXX"], str(settings.scratch / name))
    return Entrant(name, settings)
