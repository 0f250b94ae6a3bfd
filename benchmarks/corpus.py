"""Measures opweld on a folder of descriptions.

speed     the large graphs, against a plain copy and unfused
compile   the wall time of `opweld compile` without the cache, on a sample
"""

import argparse
import json
import math
import os
import random
import statistics
import tempfile
from collections.abc import Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from itertools import compress
from pathlib import Path
from typing import Any

from benchmarks.harness import command
from benchmarks.harness.report import number, table
from benchmarks.harness.timing import seconds_of

ELEMENTS = range(1 << 20, (1 << 24) + 1)
PRODUCTS = ("contraction", "split_contraction", "stages")
FAR_FROM_COPY = 3
SLOWER_FUSED = 1.15
REPEATS = 4
COMPILED_FILES = 400


def tensor_sizes(node: object) -> Iterator[int]:
    if isinstance(node, dict) and "data_type" in node and isinstance(node.get("shape"), list):
        yield math.prod(node["shape"])
    elif isinstance(node, dict | list):
        for child in node.values() if isinstance(node, dict) else node:
            yield from tensor_sizes(child)


def is_large_without_product(opweld: Path, graph: Path) -> bool:
    if max(tensor_sizes(json.loads(graph.read_bytes())), default=0) not in ELEMENTS:
        return False
    kernels = command.ask(opweld, "explain", graph)["kernels"]
    return all(kernel["schedule"] not in PRODUCTS for kernel in kernels)


def large_graphs(opweld: Path, graphs: Sequence[Path]) -> list[Path]:
    """Chosen on all cores, before anything is timed."""
    with ThreadPoolExecutor(os.cpu_count()) as pool:
        return list(compress(graphs, pool.map(partial(is_large_without_product, opweld), graphs)))


def is_slower_fused(times: dict[str, Any]) -> bool:
    return bool(times["seconds"] > SLOWER_FUSED * times["unfused_seconds"])


def measure_speed(opweld: Path, graphs: Sequence[Path]) -> None:
    ratios = {}
    slower = []
    for graph in large_graphs(opweld, graphs):
        times = command.ask(opweld, "bench", graph)
        ratios[graph] = times["seconds"] / times["copy_seconds"]
        print(f"{ratios[graph]:6.2f}  {graph}", flush=True)
        repeats = (command.ask(opweld, "bench", graph) for _ in range(REPEATS))
        if is_slower_fused(times) and all(map(is_slower_fused, repeats)):
            slower.append(graph)
    if not ratios:
        raise SystemExit("No graph is large and without a product, so none was timed")

    near = sum(ratio <= FAR_FROM_COPY for ratio in ratios.values()) / len(ratios)
    mean = statistics.geometric_mean(ratios.values())
    worst = max(ratios, key=ratios.__getitem__)
    print(
        f"\n{len(ratios)} graphs take {mean:.2f} times the copy in the geometric mean,"
        f" and {near:.1%} at most {FAR_FROM_COPY} times."
    )
    print(f"The worst takes {ratios[worst]:.2f} times the copy: {worst}")
    print(
        f"Slower fused than unfused, {REPEATS + 1} times in a row: {len(slower)}", *slower, sep="\n"
    )


def measure_compiles(opweld: Path, graphs: Sequence[Path]) -> None:
    sample = random.Random(0).sample(graphs, min(len(graphs), COMPILED_FILES))
    rows = [["Target", "Median, ms", "95th percentile, ms"]]
    with tempfile.TemporaryDirectory() as folder:
        module = Path(folder, "module.weld")
        for target in "cpu", "cuda":
            compiles = (partial(command.compile_cold, opweld, x, target, module) for x in sample)
            times = sorted(map(seconds_of, compiles))
            figures = statistics.median(times), times[len(times) * 95 // 100]
            rows.append([target, *(number(seconds, 1e3) for seconds in figures)])
    print(table(rows))


def main() -> None:
    measures = {"speed": measure_speed, "compile": measure_compiles}
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("measure", choices=measures)
    parser.add_argument("folder", type=Path)
    command.add_option(parser)
    options = parser.parse_args()
    graphs = sorted(x for x in options.folder.rglob("*") if x.suffix in (".json", ".info"))
    if not graphs:
        parser.error(f"there is no .json or .info file in {options.folder}")
    measures[options.measure](options.opweld, graphs)


if __name__ == "__main__":
    main()
