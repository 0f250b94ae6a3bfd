"""Adapters that give every framework the same interface to the harness."""

import importlib
from abc import ABC, abstractmethod
from collections.abc import Sequence
from typing import Any, Generic, TypeVar

from benchmarks.harness.arrays import Array
from benchmarks.harness.worker import Settings
from benchmarks.kernels.catalog import Workload

DESCRIPTION_FILE = "description.json"

Operand = TypeVar("Operand")

_CLASSES = {
    "eager": ("pytorch", "Eager"),
    "inductor": ("pytorch", "Inductor"),
    "xla": ("xla", "Xla"),
    "ort": ("ort", "OnnxRuntime"),
    "opweld": ("weld", "Opweld"),
}


class Contestant(ABC, Generic[Operand]):
    """Holds one compiled workload at a time and runs it on operands of its own kind."""

    def __init__(self, settings: Settings) -> None:
        self.device: str = settings.options.device
        self.threads: int = settings.options.threads
        self.scratch = settings.scratch

    def supports(self, workload: Workload) -> bool:
        return True

    @abstractmethod
    def compile(self, workload: Workload) -> None:
        """Makes `workload` the current one. The work may be left to the first `run`."""

    @abstractmethod
    def upload(self, array: Array) -> Operand:
        """Copies an input to where, and into the form in which, the contestant wants it."""

    @abstractmethod
    def download(self, value: Operand) -> Array:
        """Returns an output or an updated input as a NumPy array, keeping its layout."""

    @abstractmethod
    def run(self, operands: list[Operand]) -> Sequence[Operand]:
        """Returns the new outputs, which others may follow; updates `operands` in place.

        On the CPU the work is complete on return. On a GPU it may be merely queued.
        """

    def flush(self) -> None:
        """Makes sure that the work of every earlier `run` has reached the GPU's queues."""


def create(name: str, settings: Settings) -> Contestant[Any]:
    """Imports only that contestant's framework."""
    module, class_name = _CLASSES[name]
    kind = getattr(importlib.import_module(f"{__name__}.{module}"), class_name)
    contestant: Contestant[Any] = kind(settings)
    return contestant
