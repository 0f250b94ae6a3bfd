#!/usr/bin/env python3
"""Times basic graphs against a plain copy over inner sizes from 1 to 2^20, to find cliffs."""

import argparse
import itertools
import json
import statistics
import subprocess
import tempfile
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

BYTES = 64 << 20
WIDTHS = {"float32": 4, "bfloat16": 2}
SIZES = (1, 2, 3, 4, 7, 9, 16, 17, 33, 49, 65, 128, 197, 768, 1001, 4096, 30522, 262145, 1 << 20)


@dataclass(frozen=True)
class Kind:
    """One op. A shape is a word: r stands for the rows, n for the inner size, and 1 for itself."""

    op: str
    inputs: tuple[str, ...]
    outputs: tuple[str, ...]
    attrs: tuple[tuple[str, Any], ...] = ()


def summing(axes: list[int], result: str) -> Kind:
    return Kind("ReduceSum", ("rn",), (result,), (("axis", axes), ("keep_dims", True)))


NORM = (("begin_norm_axis", 1), ("begin_params_axis", 1), ("epsilon", 1e-5))
KINDS = {
    "softmax": Kind("Softmax", ("rn",), ("rn",), (("axis", [1]),)),
    "layernorm": Kind("LayerNorm", ("rn", "n", "n"), ("rn", "r1", "r1"), NORM),
    "row_sum": summing([1], "r1"),
    "column_sum": summing([0], "1n"),
    "full_sum": summing([0, 1], "11"),
    "row_broadcast": Kind("Add", ("rn", "r1"), ("rn",)),
    "column_broadcast": Kind("Add", ("rn", "1n"), ("rn",)),
    "transpose": Kind("Transpose", ("rn",), ("nr",), (("perm", [1, 0]),)),
    "transpose_back": Kind("Transpose", ("nr",), ("rn",), (("perm", [1, 0]),)),
}


@dataclass(frozen=True)
class Point:
    kind: str
    dtype: str
    inner: int
    fixed: bool

    @property
    def sizes(self) -> dict[str, int]:
        """As many rows as make all operands and results `BYTES` together."""
        kind = KINDS[self.kind]
        shapes = kind.inputs + kind.outputs
        elements = [("r" in shape, self.inner if "n" in shape else 1) for shape in shapes]
        each_row = sum(count for has_rows, count in elements if has_rows)
        once = sum(count for has_rows, count in elements if not has_rows)
        return {"r": (BYTES // WIDTHS[self.dtype] - once) // each_row, "n": self.inner, "1": 1}

    def tensor(self, name: str, shape: str) -> dict[str, Any]:
        sizes = [self.sizes[axis] if self.fixed or axis == "1" else -1 for axis in shape]
        tensor: dict[str, Any] = {"tensor_name": name, "data_type": self.dtype, "shape": sizes}
        return tensor if self.fixed else tensor | {"symbolic_shape": list(shape)}

    def write(self, path: Path) -> list[str]:
        """Writes the graph, and returns the arguments that time it."""
        kind = KINDS[self.kind]
        inputs = [[self.tensor(f"x{k}", shape)] for k, shape in enumerate(kind.inputs)]
        outputs = [self.tensor(f"y{k}", shape) for k, shape in enumerate(kind.outputs)]
        tensors = {"input_desc": inputs, "output_desc": outputs}
        attrs = [{"name": name, "value": value} for name, value in kind.attrs]
        op = {"name": kind.op, "attr": attrs} | tensors
        path.write_text(json.dumps({"op": self.kind, "op_desc": [op]} | tensors))
        symbols = ",".join(str(self.sizes[axis]) for axis in kind.inputs[0])
        return [str(path)] if self.fixed else [str(path), "--sizes", symbols]


def measure(opweld: str, point: Point, runs: int) -> float:
    with tempfile.TemporaryDirectory() as folder:
        command = [opweld, "bench", "--json", *point.write(Path(folder, "graph.json"))]
        reports = [json.loads(subprocess.check_output(command)) for _ in range(runs)]
    return float(statistics.median(r["seconds"] / r["copy_seconds"] for r in reports))


def summarise(ratios: dict[Point, float], dtype: str) -> str:
    points = [point for point in ratios if point.dtype == dtype]
    worst = max(points, key=ratios.__getitem__)
    mean, run_time, fixed = (
        statistics.geometric_mean(ratios[point] for point in points if point.fixed in chosen)
        for chosen in ((True, False), (False,), (True,))
    )
    return (
        f"{dtype}: geometric mean {mean:.2f}, at worst {ratios[worst]:.2f} ({worst.kind}, "
        f"{worst.inner}); run-time sizes take {run_time / fixed:.2f} times as long as fixed ones"
    )


def sweep(opweld: str, kinds: Sequence[str], dtype: str, sizes: Sequence[int], runs: int) -> None:
    print(f"\n{dtype}, time ÷ copy with fixed / run-time sizes\n")
    print("| Inner size |", " | ".join(kinds), "|\n| ---: |" + " ---: |" * len(kinds))
    ratios: dict[Point, float] = {}
    for inner in sizes:
        row = [Point(kind, dtype, inner, fixed) for kind in kinds for fixed in (True, False)]
        ratios |= {point: measure(opweld, point, runs) for point in row}
        cells = (
            f"{ratios[a]:.1f} / {ratios[b]:.1f}" for a, b in itertools.pairwise(row) if a.fixed
        )
        print(f"| {inner} |", " | ".join(cells), "|", flush=True)
    print("\n" + summarise(ratios, dtype))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--opweld", default="build/bin/opweld")
    parser.add_argument("--kinds", nargs="+", choices=KINDS, default=list(KINDS))
    parser.add_argument("--dtypes", nargs="+", choices=WIDTHS, default=list(WIDTHS))
    parser.add_argument("--sizes", nargs="+", type=int, default=SIZES)
    parser.add_argument("--runs", type=int, default=1, help="each figure is the median of so many")
    options = parser.parse_args()
    for dtype in options.dtypes:
        sweep(options.opweld, options.kinds, dtype, options.sizes, options.runs)


if __name__ == "__main__":
    main()
