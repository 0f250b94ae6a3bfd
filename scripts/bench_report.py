#!/usr/bin/env python3
"""Makes the tables of docs/reference/performance.md, and a chart, from compare.py --json runs."""

import argparse
import json
import math
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path
from statistics import geometric_mean, median
from xml.sax.saxutils import escape

PEERS = {"eager": "PyTorch", "inductor": "Inductor", "xla": "XLA", "ort": "ONNX Runtime"}
SIZES = ("large", "small")
PROBE = "tiny"

Timings = dict[str, dict[str, float]]
Run = dict[tuple[str, str], Timings]
Figure = Callable[[Timings], float]


def read(path: Path) -> Run:
    results = json.loads(path.read_text())["results"]
    return {(result["workload"], result["size"]): result["timings"] for result in results}


def best_peer(timings: Timings) -> str:
    return min((peer for peer in PEERS if peer in timings), key=lambda p: timings[p]["seconds"])


def own_seconds(timings: Timings) -> float:
    return timings["opweld"]["seconds"]


def speedup(timings: Timings) -> float:
    return timings[best_peer(timings)]["seconds"] / own_seconds(timings)


def over_floor(timings: Timings) -> float:
    return own_seconds(timings) / timings["floor"]["seconds"]


def compile_share(timings: Timings) -> float:
    return timings["opweld"]["compile_seconds"] / timings["xla"]["compile_seconds"]


def workloads(run: Run) -> list[str]:
    return [name for name, size in run if size == "small" and name != PROBE]


def middle(runs: Sequence[Run], name: str, size: str, figure: Figure) -> float:
    return median(figure(run[name, size]) for run in runs)


def summary(runs: Sequence[Run]) -> Iterator[str]:
    def means(figure: Figure, sizes: Sequence[str]) -> list[float]:
        keys = [(name, size) for name in workloads(runs[0]) for size in sizes]
        return [geometric_mean(figure(run[key]) for key in keys) for run in runs]

    probes = [run[PROBE, "small"] for run in runs]
    rows = {
        "Best peer ÷ opweld, large": means(speedup, ["large"]),
        "Best peer ÷ opweld, small": means(speedup, ["small"]),
        "opweld ÷ floor, large": means(over_floor, ["large"]),
        "opweld ÷ floor, small": means(over_floor, ["small"]),
        "Cold compile, opweld ÷ XLA": means(compile_share, SIZES),
        "A call on 16 elements, opweld ÷ PyTorch": [
            own_seconds(timings) / timings["eager"]["seconds"] for timings in probes
        ],
    }
    yield "| Figure | Median | The runs |\n| --- | ---: | --- |"
    for label, values in rows.items():
        yield f"| {label} | **{median(values):.2f}** | {', '.join(f'{v:.2f}' for v in values)} |"


def table(runs: Sequence[Run]) -> Iterator[str]:
    ratios = "÷ floor | Best peer ÷ opweld"
    yield f"| Workload | Large, ms | {ratios} | Small, µs | {ratios} |"
    yield "| --- |" + " ---: |" * 6
    for name in workloads(runs[0]):
        cells = [f"`{name}`"]
        for size, unit, digits in ("large", 1e3, 1), ("small", 1e6, 0):
            ranked = sorted((run[name, size] for run in runs), key=speedup)
            peer = PEERS[best_peer(ranked[len(runs) // 2])]
            cells += [
                f"{middle(runs, name, size, own_seconds) * unit:.{digits}f}",
                f"{middle(runs, name, size, over_floor):.2f}",
                f"{middle(runs, name, size, speedup):.2f} ({peer})",
            ]
        yield f"| {' | '.join(cells)} |"


def chart(runs: Sequence[Run]) -> Iterator[str]:
    """A pair of bars for each workload, as long as the best peer's time over opweld's."""
    names = workloads(runs[0])
    ratios = {(n, size): middle(runs, n, size, speedup) for n in names for size in SIZES}
    ticks = math.ceil(max(ratios.values()))
    left, top, span, row = 160, 56, 480, 26
    unit, bottom = span / ticks, top + row * len(names)
    colours = dict(zip(SIZES, ("#1f5fa8", "#e69f00"), strict=True))
    yield (
        f'<svg xmlns="http://www.w3.org/2000/svg" viewBox="0 0 {left + span + 40} {bottom + 30}"'
        ' font-family="sans-serif" font-size="12"><rect width="100%" height="100%" fill="white"/>'
    )
    yield f'<text x="{left}" y="20" font-size="14">Times as fast as the best peer</text>'
    for k, size in enumerate(SIZES):
        yield f'<rect x="{left + 70 * k}" y="32" width="10" height="10" fill="{colours[size]}"/>'
        yield f'<text x="{left + 70 * k + 14}" y="41">{size}</text>'
    for tick in range(ticks + 1):
        x, stroke = left + tick * unit, "#444" if tick == 1 else "#ddd"
        yield f'<path d="M{x:.0f} {top - 4}V{bottom}" stroke="{stroke}"/>'
        yield f'<text x="{x:.0f}" y="{bottom + 16}" text-anchor="middle">{tick}&#215;</text>'
    for number, name in enumerate(sorted(names, key=lambda n: -ratios[n, "large"])):
        y = top + number * row
        yield f'<text x="{left - 8}" y="{y + 14}" text-anchor="end">{escape(name)}</text>'
        for k, size in enumerate(SIZES):
            bar = f'width="{ratios[name, size] * unit:.0f}" height="9" fill="{colours[size]}"'
            yield f'<rect x="{left}" y="{y + 10 * k}" {bar}/>'
    yield "</svg>\n"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("runs", nargs="+", type=Path)
    parser.add_argument("--chart", type=Path, help="where to write the chart, as SVG")
    options = parser.parse_args()
    runs = [read(path) for path in options.runs]
    print(*summary(runs), "", *table(runs), sep="\n")
    if options.chart:
        options.chart.write_text("\n".join(chart(runs)))


if __name__ == "__main__":
    main()
