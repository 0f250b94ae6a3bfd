"""Times basic graphs against a plain copy over inner sizes from 1 to 2^20, to find cliffs."""

import argparse
import json
import statistics
import tempfile
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from benchmarks.harness import command
from benchmarks.harness.report import table
from opweld import Graph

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

    def shape(self, word: str) -> list[int | str]:
        return [self.sizes[axis] if self.fixed or axis == "1" else axis for axis in word]

    def write(self, path: Path) -> list[str]:
        """Writes the graph, and returns the arguments that time it."""
        kind, graph = KINDS[self.kind], Graph(self.kind)
        inputs = [
            graph.input(f"x{k}", self.shape(x), self.dtype) for k, x in enumerate(kind.inputs)
        ]
        outputs = graph.op(kind.op, *inputs, **dict(kind.attrs))
        graph.output(*(outputs if len(kind.outputs) > 1 else [outputs]))
        path.write_text(json.dumps(graph.to_dict()))
        symbols = ",".join(str(self.sizes[axis]) for axis in kind.inputs[0])
        return [str(path)] if self.fixed else [str(path), "--sizes", symbols]


def measure(opweld: Path, point: Point, runs: int) -> float:
    with tempfile.TemporaryDirectory() as folder:
        arguments = point.write(Path(folder, "graph.json"))
        reports = [command.ask(opweld, "bench", *arguments) for _ in range(runs)]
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


def sweep(opweld: Path, kinds: Sequence[str], dtype: str, sizes: Sequence[int], runs: int) -> None:
    rows = [["Inner size", *kinds]]
    ratios: dict[Point, float] = {}
    for inner in sizes:
        pairs = [[Point(kind, dtype, inner, fixed) for fixed in (True, False)] for kind in kinds]
        ratios |= {point: measure(opweld, point, runs) for pair in pairs for point in pair}
        rows.append([str(inner), *(f"{ratios[a]:.1f} / {ratios[b]:.1f}" for a, b in pairs)])
    title = f"{dtype}, time ÷ copy with fixed / run-time sizes:"
    print(
        title, table(rows, labels=0), summarise(ratios, dtype), sep="\n\n", end="\n\n", flush=True
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    command.add_option(parser)
    parser.add_argument("--kinds", nargs="+", choices=KINDS, default=list(KINDS))
    parser.add_argument("--dtypes", nargs="+", choices=WIDTHS, default=list(WIDTHS))
    parser.add_argument("--sizes", nargs="+", type=int, default=SIZES)
    parser.add_argument("--runs", type=int, default=1, help="each figure is the median of so many")
    options = parser.parse_args()
    for dtype in options.dtypes:
        sweep(options.opweld, options.kinds, dtype, options.sizes, options.runs)


if __name__ == "__main__":
    main()
