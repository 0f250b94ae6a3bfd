"""Measures how the CPU time and peak memory of `opweld compile` grow with a graph's size.

    python scripts/compile_scaling.py [--opweld PATH] [--target cpu cuda] [--shape NAME...]

Exits with 1 if ten times the ops take over 12 times the time or memory, or over 1 GB.
"""

import argparse
import json
import os
import random
import subprocess
import sys
import tempfile
from collections.abc import Callable
from pathlib import Path
from statistics import fmean
from typing import Any

MAX_GROWTH = 12
MAX_MEGABYTES = 1000
UNARY = ["Abs", "Neg", "Sqrt", "Tanh", "Exp", "Floor"]
BINARY = ["Add", "Mul", "Sub", "Maximum"]

Tensor = dict[str, Any]
# CPU seconds and peak megabytes.
Usage = tuple[float, float]


class Description:
    """Ops are drawn at random, as equal kernels would be compiled only once."""

    def __init__(self) -> None:
        self.random = random.Random(0)
        self.inputs: list[Tensor] = []
        self.ops: list[dict[str, Any]] = []

    def input(self, *shape: int) -> Tensor:
        name = f"x{len(self.inputs)}"
        self.inputs.append({"tensor_name": name, "shape": shape, "data_type": "float32"})
        return self.inputs[-1]

    def op(self, name: str, *operands: Tensor, **attrs: int) -> Tensor:
        result = operands[0] | {"tensor_name": f"t{len(self.ops)}"}
        self.ops.append(
            {
                "name": name,
                "attr": [{"name": key, "value": value} for key, value in attrs.items()],
                "input_desc": [[operand] for operand in operands],
                "output_desc": [result],
            }
        )
        return result

    def unary(self, x: Tensor) -> Tensor:
        return self.op(self.random.choice(UNARY), x)

    def binary(self, x: Tensor, y: Tensor) -> Tensor:
        return self.op(self.random.choice(BINARY), x, y)

    def text(self, outputs: list[Tensor]) -> str:
        inputs = [[tensor] for tensor in self.inputs]
        return json.dumps({"input_desc": inputs, "op_desc": self.ops, "output_desc": outputs})


def chain(graph: Description, ops: int) -> list[Tensor]:
    x = graph.input(64, 256)
    for _ in range(ops):
        x = graph.unary(x)
    return [x]


def ladder(graph: Description, ops: int) -> list[Tensor]:
    x = graph.input(64, 256)
    while len(graph.ops) < ops:
        x = graph.binary(*(graph.op(name, x) for name in graph.random.sample(UNARY, 2)))
    return [x]


def fan(graph: Description, ops: int) -> list[Tensor]:
    return [graph.unary(graph.input(1 + k % 97, 256)) for k in range(ops)]


def fan_from_one_input(graph: Description, ops: int) -> list[Tensor]:
    x = graph.input(64, 256)
    factor = {"shape": [1], "data_type": "float32"}
    return [graph.binary(x, factor | {"value": k + 2.5}) for k in range(ops)]


def fan_of_run_time_sizes(graph: Description, ops: int) -> list[Tensor]:
    return [graph.unary(graph.input(-1)) for _ in range(ops)]


def fan_of_updates(graph: Description, ops: int) -> list[Tensor]:
    step = graph.input(1)
    weights = [graph.input(1 + k % 97, 256) for k in range(ops // 2)]
    return [graph.op("Assign", weight, graph.op("Add", weight, step)) for weight in weights]


def chain_of_softmaxes(graph: Description, ops: int) -> list[Tensor]:
    x = graph.input(64, 256)
    while len(graph.ops) < ops:
        x = graph.op("Softmax", x, axis=-1) if len(graph.ops) % 20 == 0 else graph.unary(x)
    return [x]


Shape = Callable[[Description, int], list[Tensor]]
SHAPES: list[Shape] = [
    chain,
    ladder,
    fan,
    fan_from_one_input,
    fan_of_run_time_sizes,
    fan_of_updates,
    chain_of_softmaxes,
]


def write(shape: Shape, ops: int, path: Path) -> None:
    """In a child, since a process passes its own peak memory on to those that it starts."""
    if (child := os.fork()) == 0:
        graph = Description()
        path.write_text(graph.text(shape(graph, ops)))
        os._exit(0)
    os.waitpid(child, 0)


def usage_of(command: list[str]) -> Usage:
    child = subprocess.Popen(command, env=os.environ | {"OPWELD_CACHE": "off"})
    _, status, usage = os.wait4(child.pid, 0)
    child.returncode = os.waitstatus_to_exitcode(status)
    if child.returncode != 0:
        raise subprocess.CalledProcessError(child.returncode, command)
    return usage.ru_utime + usage.ru_stime, usage.ru_maxrss * 1024 / 1e6


def mean_of(usages: list[Usage]) -> Usage:
    return fmean(seconds for seconds, _ in usages), fmean(megabytes for _, megabytes in usages)


def measure(command: list[str], small: Path, large: Path, rounds: int) -> tuple[Usage, Usage]:
    """Ten small runs surround each large one, so that a busy machine slows both alike."""
    usages: dict[Path, list[Usage]] = {small: [], large: []}
    for path in ([small] * 5 + [large] + [small] * 5) * rounds:
        usages[path].append(usage_of([*command, str(path)]))
    return mean_of(usages[small]), mean_of(usages[large])


def main() -> int:
    shapes = {shape.__name__: shape for shape in SHAPES}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--opweld", default="build/bin/opweld")
    parser.add_argument("--target", nargs="+", default=["cpu", "cuda"])
    parser.add_argument("--shape", nargs="+", choices=shapes, default=list(shapes))
    parser.add_argument("--ops", type=int, default=1000, help="of the smaller graph")
    parser.add_argument("--rounds", type=int, default=2)
    given = parser.parse_args()

    counts = given.ops, 10 * given.ops
    print(
        "| Graph | Target | {:,} ops, s | {:,} ops, s | Ratio | MB | MB | Ratio |".format(*counts)
    )
    print("| --- | --- |" + " ---: |" * 6)
    holds = True
    with tempfile.TemporaryDirectory() as folder:
        for name in given.shape:
            paths = [Path(folder, f"{count}.json") for count in counts]
            for count, path in zip(counts, paths, strict=True):
                write(shapes[name], count, path)
            for target in given.target:
                command = [given.opweld, "compile", "--target", target, "-o", f"{folder}/m.weld"]
                small, large = measure(command, paths[0], paths[1], given.rounds)
                time, memory = large[0] / small[0], large[1] / small[1]
                holds &= max(time, memory) <= MAX_GROWTH and large[1] < MAX_MEGABYTES
                print(
                    f"| {name.replace('_', ' ').capitalize()} | {target} "
                    f"| {small[0]:.2f} | {large[0]:.2f} | {time:.1f} "
                    f"| {small[1]:.0f} | {large[1]:.0f} | {memory:.1f} |",
                    flush=True,
                )
    return 0 if holds else 1


if __name__ == "__main__":
    sys.exit(main())
