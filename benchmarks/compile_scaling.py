"""Measures how the time and peak memory of `opweld compile` grow with a graph's size.

Exits with 1 if ten times the ops take over 12 times the CPU time or memory, or if a graph takes
over 15 s of CPU time or 500 MB. Those two limits grow in step with a graph of over 10,000 ops.
"""

from __future__ import annotations

import argparse
import json
import multiprocessing
import random
import sys
import tempfile
from collections.abc import Callable
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path
from statistics import fmean
from typing import TYPE_CHECKING

from benchmarks.harness import command
from benchmarks.harness.command import Usage
from benchmarks.harness.report import table

if TYPE_CHECKING:
    from opweld import Tensor

MAX_GROWTH = 12
LIMITED_OPS = 10_000
MAX_SECONDS = 15
MAX_MEGABYTES = 500
UNARY = ["Abs", "Neg", "Sqrt", "Tanh", "Exp", "Floor"]
BINARY = ["Add", "Mul", "Sub", "Maximum"]


class Description:
    """Ops are drawn at random, as equal kernels would be compiled only once."""

    def __init__(self) -> None:
        from opweld import Graph

        self.random = random.Random(0)
        self.graph = Graph()
        self.input_count = self.op_count = 0

    def input(self, *shape: int | None) -> Tensor:
        self.input_count += 1
        return self.graph.input(f"x{self.input_count}", shape)

    def op(self, name: str, *operands: Tensor | float, **attrs: int) -> Tensor:
        self.op_count += 1
        result: Tensor = getattr(self.graph, name)(*operands, **attrs)
        return result

    def unary(self, x: Tensor) -> Tensor:
        return self.op(self.random.choice(UNARY), x)

    def binary(self, x: Tensor, y: Tensor | float) -> Tensor:
        return self.op(self.random.choice(BINARY), x, y)

    def text(self, outputs: list[Tensor]) -> str:
        self.graph.output(*outputs)
        return json.dumps(self.graph.to_dict())


def chain(graph: Description, ops: int) -> list[Tensor]:
    x = graph.input(64, 256)
    for _ in range(ops):
        x = graph.unary(x)
    return [x]


def ladder(graph: Description, ops: int) -> list[Tensor]:
    x = graph.input(64, 256)
    while graph.op_count < ops:
        x = graph.binary(*(graph.op(name, x) for name in graph.random.sample(UNARY, 2)))
    return [x]


def fan(graph: Description, ops: int) -> list[Tensor]:
    return [graph.unary(graph.input(1 + k % 97, 256)) for k in range(ops)]


def fan_from_one_input(graph: Description, ops: int) -> list[Tensor]:
    x = graph.input(64, 256)
    return [graph.binary(x, k + 2.5) for k in range(ops)]


def fan_of_constants(graph: Description, ops: int) -> list[Tensor]:
    return [graph.binary(graph.input(1 + k % 97, 256), k + 2.5) for k in range(ops)]


def fan_of_run_time_sizes(graph: Description, ops: int) -> list[Tensor]:
    return [graph.unary(graph.input(None)) for _ in range(ops)]


def fan_of_updates(graph: Description, ops: int) -> list[Tensor]:
    step = graph.input(1)
    weights = [graph.input(1 + k % 97, 256) for k in range(ops // 2)]
    return [graph.op("Assign", weight, graph.op("Add", weight, step)) for weight in weights]


def chain_of_softmaxes(graph: Description, ops: int) -> list[Tensor]:
    x = graph.input(64, 256)
    while graph.op_count < ops:
        x = graph.op("Softmax", x, axis=-1) if graph.op_count % 20 == 0 else graph.unary(x)
    return [x]


Shape = Callable[[Description, int], list["Tensor"]]
SHAPES: list[Shape] = [
    chain,
    ladder,
    fan,
    fan_from_one_input,
    fan_of_constants,
    fan_of_run_time_sizes,
    fan_of_updates,
    chain_of_softmaxes,
]


def write(shape: Shape, ops: int, path: Path) -> None:
    graph = Description()
    path.write_text(graph.text(shape(graph, ops)))


def write_apart(shape: Shape, ops: int, path: Path) -> None:
    """A process passes its peak memory on to those that it starts, so this one must stay small."""
    with ProcessPoolExecutor(1, multiprocessing.get_context("fork")) as pool:
        pool.submit(write, shape, ops, path).result()


def mean_of(usages: list[Usage]) -> Usage:
    return Usage(*map(fmean, zip(*usages, strict=True)))


def measure(
    opweld: Path, target: str, small: Path, large: Path, rounds: int
) -> tuple[Usage, Usage]:
    """Ten small runs surround each large one, so that a busy machine slows both alike."""
    usages: dict[Path, list[Usage]] = {small: [], large: []}
    for path in ([small] * 5 + [large] + [small] * 5) * rounds:
        usages[path].append(command.compile_cold(opweld, path, target, path.with_suffix(".weld")))
    return mean_of(usages[small]), mean_of(usages[large])


def misses(small: Usage, large: Usage, ops: int) -> list[str]:
    """The limits that the larger graph, which has `ops`, goes beyond."""
    scale = max(1, ops / LIMITED_OPS)
    figures = {
        "CPU seconds": (large.cpu_seconds, MAX_SECONDS * scale),
        "MB": (large.peak_megabytes, MAX_MEGABYTES * scale),
        "times the CPU time": (large.cpu_seconds / small.cpu_seconds, MAX_GROWTH),
        "times the memory": (large.peak_megabytes / small.peak_megabytes, MAX_GROWTH),
    }
    return [
        f"{figure:.1f} {unit}, over {limit:g}"
        for unit, (figure, limit) in figures.items()
        if figure > limit
    ]


def main() -> int:
    shapes = {shape.__name__: shape for shape in SHAPES}
    parser = argparse.ArgumentParser(description=__doc__)
    command.add_option(parser)
    parser.add_argument("--target", nargs="+", default=["cpu", "cuda"])
    parser.add_argument("--shape", nargs="+", choices=shapes, default=list(shapes))
    parser.add_argument("--ops", type=int, default=1000, help="of the smaller graph")
    parser.add_argument("--rounds", type=int, default=2)
    given = parser.parse_args()

    counts = given.ops, 10 * given.ops
    rows = [["Graph", "Target"]]
    rows[0] += [f"{n:,} ops, {unit}" for n in counts for unit in ("CPU s", "wall s", "MB")]
    failures: list[str] = []
    with tempfile.TemporaryDirectory() as folder:
        for name in given.shape:
            paths = [Path(folder, f"{count}.json") for count in counts]
            for count, path in zip(counts, paths, strict=True):
                write_apart(shapes[name], count, path)
            for target in given.target:
                small, large = measure(given.opweld, target, paths[0], paths[1], given.rounds)
                label = name.replace("_", " ").capitalize()
                rows.append([label, target])
                for cpu, wall, megabytes in small, large:
                    rows[-1] += [f"{cpu:.2f}", f"{wall:.2f}", f"{megabytes:.0f}"]
                failures += [f"{label} for {target}: {x}" for x in misses(small, large, counts[1])]
    print(table(rows, labels=2), *failures, sep="\n")
    return 1 if failures else 0


if __name__ == "__main__":
    sys.exit(main())
