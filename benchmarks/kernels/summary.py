"""Makes the manual's tables from the `--json` files of several runs."""

import argparse
from collections.abc import Callable, Sequence
from pathlib import Path
from statistics import geometric_mean, median

from benchmarks.harness.report import number, table
from benchmarks.harness.results import BEST_PEER, FLOOR, OPWELD, Result, load, quotient
from benchmarks.kernels.catalog import OVERHEAD_PROBE

PEERS = {"eager": "PyTorch", "inductor": "Inductor", "xla": "XLA", "ort": "ONNX Runtime"}
SIZES = ("large", "small")

Run = Sequence[Result]
Figure = Callable[[Result], float | None]


def own_seconds(result: Result) -> float | None:
    return result.seconds(OPWELD)


def speedup(result: Result) -> float | None:
    return result.ratio(BEST_PEER, OPWELD)


def over_floor(result: Result) -> float | None:
    return result.ratio(OPWELD, FLOOR)


def over_eager(result: Result) -> float | None:
    return result.ratio(OPWELD, "eager")


def compile_share(result: Result) -> float | None:
    ours, theirs = (result.timings.get(name) for name in (OPWELD, "xla"))
    return quotient(ours.compile_seconds, theirs.compile_seconds) if ours and theirs else None


def workloads(runs: Sequence[Run]) -> list[str]:
    names = dict.fromkeys(result.case.partition("-")[0] for run in runs for result in run)
    return [name for name in names if name != OVERHEAD_PROBE]


def results_of(runs: Sequence[Run], name: str, size: str) -> list[Result]:
    return [result for run in runs for result in run if result.case == f"{name}-{size}"]


def middle(runs: Sequence[Run], name: str, size: str, figure: Figure) -> float | None:
    values = list(filter(None, map(figure, results_of(runs, name, size))))
    return median(values) if values else None


def headline(runs: Sequence[Run]) -> str:
    """Each run's geometric mean over the workloads. A figure that no run has is left out."""
    names = workloads(runs)
    figures: dict[str, tuple[Figure, Sequence[str], Sequence[str]]] = {
        "Best peer ÷ opweld, large": (speedup, names, ["large"]),
        "Best peer ÷ opweld, small": (speedup, names, ["small"]),
        "opweld ÷ floor, large": (over_floor, names, ["large"]),
        "opweld ÷ floor, small": (over_floor, names, ["small"]),
        "Cold compile, opweld ÷ XLA": (compile_share, names, SIZES),
        "A call on 16 elements, opweld ÷ PyTorch": (over_eager, [OVERHEAD_PROBE], SIZES),
    }
    rows = [["Figure", "Median", "The runs"]]
    for label, (figure, chosen, sizes) in figures.items():
        cases = {f"{name}-{size}" for name in chosen for size in sizes}
        values = ([x for r in run if r.case in cases and (x := figure(r))] for run in runs)
        if means := [geometric_mean(each) for each in values if each]:
            rows.append([label, f"**{median(means):.2f}**", ", ".join(f"{x:.2f}" for x in means)])
    return table(rows)


def by_workload(runs: Sequence[Run]) -> str:
    ratios = ["÷ floor", "Best peer ÷ opweld"]
    rows = [["Workload", "Large, ms", *ratios, "Small, µs", *ratios]]
    for name in workloads(runs):
        cells = [f"`{name}`"]
        for size, scale in ("large", 1e3), ("small", 1e6):
            ranked = sorted(results_of(runs, name, size), key=lambda r: speedup(r) or 0)
            peer = ranked[len(ranked) // 2].best_peer if ranked else None
            cells += [
                number(middle(runs, name, size, own_seconds), scale),
                number(middle(runs, name, size, over_floor)),
                number(middle(runs, name, size, speedup)) + (f" ({PEERS[peer]})" if peer else ""),
            ]
        rows.append(cells)
    return table(rows)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("runs", nargs="+", type=Path)
    runs = [load(path) for path in parser.parse_args().runs]
    print(headline(runs), by_workload(runs), sep="\n\n")


if __name__ == "__main__":
    main()
