#!/usr/bin/env python3
"""Times the large graphs in a folder of descriptions against a plain copy and unfused."""

import argparse
import json
import math
import statistics
import subprocess
from collections.abc import Iterator
from pathlib import Path
from typing import Any

Report = dict[str, Any]

ELEMENTS = range(1 << 20, (1 << 24) + 1)
FAR_FROM_COPY = 3
SLOWER_FUSED = 1.15
REPEATS = 4


def tensor_sizes(node: object) -> Iterator[int]:
    if isinstance(node, dict) and "data_type" in node and isinstance(node.get("shape"), list):
        yield math.prod(node["shape"])
    elif isinstance(node, dict | list):
        for child in node.values() if isinstance(node, dict) else node:
            yield from tensor_sizes(child)


def report(opweld: str, command: str, graph: Path) -> Report:
    answer: Report = json.loads(subprocess.check_output([opweld, command, "--json", graph]))
    return answer


def large_graphs(opweld: str, folder: Path) -> Iterator[Path]:
    for graph in sorted(path for path in folder.rglob("*") if path.suffix in (".json", ".info")):
        if max(tensor_sizes(json.loads(graph.read_bytes())), default=0) in ELEMENTS:
            kernels = report(opweld, "explain", graph)["kernels"]
            if all(kernel["schedule"] != "contraction" for kernel in kernels):
                yield graph


def is_slower_fused(times: Report) -> bool:
    return bool(times["seconds"] > SLOWER_FUSED * times["unfused_seconds"])


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--opweld", default="build/bin/opweld")
    options = parser.parse_args()

    ratios = []
    slower = []
    for graph in large_graphs(options.opweld, options.folder):
        times = report(options.opweld, "bench", graph)
        ratios.append(times["seconds"] / times["copy_seconds"])
        print(f"{ratios[-1]:6.2f}  {graph}", flush=True)
        repeats = (report(options.opweld, "bench", graph) for _ in range(REPEATS))
        if is_slower_fused(times) and all(map(is_slower_fused, repeats)):
            slower.append(graph)

    near = sum(ratio <= FAR_FROM_COPY for ratio in ratios) / len(ratios)
    print(
        f"\n{len(ratios)} graphs take {statistics.geometric_mean(ratios):.2f} times the copy in the"
        f" geometric mean, and {near:.1%} at most {FAR_FROM_COPY} times."
    )
    print(
        f"Slower fused than unfused, {REPEATS + 1} times in a row: {len(slower)}", *slower, sep="\n"
    )


if __name__ == "__main__":
    main()
