#!/usr/bin/env python3
"""Runs `opweld bench` on each graph several times, and prints the medians as a Markdown table."""

import argparse
import json
import statistics
import subprocess
from pathlib import Path

Report = dict[str, float]


def bench(opweld: str, graph: Path) -> Report:
    report: Report = json.loads(subprocess.check_output([opweld, "bench", graph, "--json"]))
    report["ratio"] = report["seconds"] / report["copy_seconds"]
    return report


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("graphs", nargs="+", type=Path)
    parser.add_argument("--opweld", default="build/bin/opweld")
    parser.add_argument("--runs", type=int, default=3)
    options = parser.parse_args()
    runs = [[bench(options.opweld, graph) for graph in options.graphs] for _ in range(options.runs)]

    print("| Graph | MB | Time, ms | ÷ copy | Unfused, ms | Compile, ms |")
    print("| --- | ---: | ---: | ---: | ---: | ---: |")
    for graph, *reports in zip(options.graphs, *runs, strict=True):
        moved, seconds, ratio, unfused, compiling = (
            statistics.median(report[key] for report in reports)
            for key in ("bytes_minimum", "seconds", "ratio", "unfused_seconds", "compile_seconds")
        )
        print(
            f"| `{graph.stem}` | {moved / 1e6:.0f} | {seconds * 1e3:.1f} | {ratio:.2f} "
            f"| {unfused * 1e3:.0f} | {compiling * 1e3:.0f} |"
        )
    means = (statistics.geometric_mean(report["ratio"] for report in run) for run in runs)
    print("\nGeometric mean of time ÷ copy in each run:", ", ".join(f"{m:.2f}" for m in means))
    compiles = (report["compile_seconds"] for run in runs for report in run)
    print(f"Median cold compile: {statistics.median(compiles) * 1e3:.1f} ms")


if __name__ == "__main__":
    main()
