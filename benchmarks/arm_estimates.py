"""Estimates with llvm-mca how near Arm's products and windows come to the peak rate.

For each kernel it takes the innermost loop with the most multiply-adds. llvm-mca takes all data to
be in the first cache, so the figures are upper bounds.
"""

import argparse
import os
import re
import subprocess
import tempfile
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path

import numpy as np

import opweld

COMMAND = os.environ.get("OPWELD", str(Path(__file__).resolve().parents[1] / "build/bin/opweld"))
# The vector multiply-adds that each core can start in a cycle.
CORES = {"neoverse-n1": 2, "neoverse-v1": 4, "neoverse-v2": 4}
ITERATIONS = 200


def product(g: opweld.Graph, rows: int, *, is_held: bool, dtype: str = "float32") -> opweld.Tensor:
    shape = (1024, 1024)
    w = g.parameter("w", np.ones(shape, dtype)) if is_held else g.input("w", shape, dtype)
    return g.input("x", [rows, 1024], dtype) @ w


def convolution(
    g: opweld.Graph, layout: str, side: int, channels: int, groups: int
) -> opweld.Tensor:
    def shape(first: int, depth: int, side: int) -> list[int]:
        return [first, side, side, depth] if layout == "NHWC" else [first, depth, side, side]

    x = g.input("x", shape(1, channels, 56))
    w = g.parameter("w", np.ones(shape(channels, channels // groups, side), np.float32))
    y: opweld.Tensor = g.op("Conv2D", x, w, pad_list=[side // 2] * 4, groups=groups, format=layout)
    return y


CASES: dict[str, Callable[[opweld.Graph], opweld.Tensor]] = {
    "product": partial(product, rows=1024, is_held=False),
    "product, float64": partial(product, rows=1024, is_held=False, dtype="float64"),
    "product, held weights": partial(product, rows=1024, is_held=True),
    "product, held weights, 4 rows": partial(product, rows=4, is_held=True),
    "product, held weights, 1 row": partial(product, rows=1, is_held=True),
    "3×3 convolution, NHWC": partial(convolution, layout="NHWC", side=3, channels=128, groups=1),
    "3×3 convolution, NCHW": partial(convolution, layout="NCHW", side=3, channels=128, groups=1),
    "3×3 in groups of 4, NCHW": partial(convolution, layout="NCHW", side=3, channels=64, groups=16),
    "3×3 depthwise, NHWC": partial(convolution, layout="NHWC", side=3, channels=64, groups=64),
    "7×7 depthwise, NHWC": partial(convolution, layout="NHWC", side=7, channels=64, groups=64),
    "7×7 depthwise, NCHW": partial(convolution, layout="NCHW", side=7, channels=64, groups=64),
}


def assembly(case: Callable[[opweld.Graph], opweld.Tensor]) -> str:
    graph = opweld.Graph()
    graph.output(case(graph))
    with tempfile.NamedTemporaryFile(suffix=".weld") as file:
        opweld.compile(graph, arch="armv8-a").save(file.name)
        flags = ["--arch", "armv8-a", "--emit", "asm"]
        return subprocess.check_output([COMMAND, "compile", file.name, *flags], text=True)


def innermost_loops(text: str) -> Iterator[list[str]]:
    """The instructions of each loop that is one block."""
    for label, block in re.findall(r"^(\.LBB\w+):.*\n((?:\t.*\n)*)", text, re.MULTILINE):
        lines = [line for line in block.splitlines() if not line.startswith("\t.")]
        for end, line in enumerate(lines):
            if line.split()[-1] == label:
                yield lines[: end + 1]


def multiply_adds(loop: list[str]) -> int:
    return sum(line.split()[0] == "fmla" for line in loop)


def hottest_loop(case: Callable[[opweld.Graph], opweld.Tensor]) -> list[str]:
    return max(innermost_loops(assembly(case)), key=multiply_adds)


def spills(loop: list[str]) -> int:
    return sum("[sp" in line for line in loop)


def cycles(loop: list[str], core: str) -> float:
    command = ["llvm-mca-22", "-mtriple=aarch64", f"-mcpu={core}", f"-iterations={ITERATIONS}"]
    report = subprocess.check_output(command, input="\n".join(loop), text=True)
    return int(re.findall(r"Total Cycles: +(\d+)", report)[0]) / ITERATIONS


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--only", default="", help="the cases with this in their names")
    parser.add_argument("--loops", action="store_true", help="also print the loops")
    options = parser.parse_args()
    print(f"{'':30} multiply-adds  instructions  spills", *CORES, sep="  ")
    for name, case in CASES.items():
        if options.only not in name:
            continue
        loop = hottest_loop(case)
        count = multiply_adds(loop)
        shares = [f"{count / units / cycles(loop, core):11.0%}" for core, units in CORES.items()]
        print(f"{name:30} {count:13}  {len(loop):12}  {spills(loop):6}", *shares, sep="  ")
        if options.loops:
            print(*loop, sep="\n")


if __name__ == "__main__":
    main()
