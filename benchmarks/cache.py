"""Times `opweld.compile`, from text to loaded module, without the cache and on a hit."""

import argparse
import statistics
import tempfile
from pathlib import Path

import opweld
from benchmarks.harness.report import number, table
from benchmarks.harness.timing import seconds_of
from benchmarks.kernels.catalog import all_workloads
from benchmarks.kernels.graphs import describe

ROUNDS = 15
WORKLOADS = ["tiny", "add_layernorm", "masked_softmax", "global_norm", "adamw_many"]


def median_seconds(text: str, cache: str | bool) -> float:
    times = (seconds_of(lambda: opweld.compile(text, cache=cache)) for _ in range(ROUNDS))
    return statistics.median(times)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("files", nargs="*", type=Path, help=f"default: {', '.join(WORKLOADS)}")
    texts = {file.stem: file.read_text() for file in parser.parse_args().files}
    if not texts:
        small = {w.name: w for w in all_workloads() if w.size == "small"}
        texts = {small[name].case: describe(small[name]) for name in WORKLOADS}
    rows = [["Graph", "Cold, ms", "Hit, ms", "Ratio"]]
    with tempfile.TemporaryDirectory() as folder:
        for name, text in texts.items():
            cold, hit = median_seconds(text, False), median_seconds(text, folder)
            rows.append([name, number(cold, 1e3), number(hit, 1e3), number(cold / hit)])
    print(table(rows))


if __name__ == "__main__":
    main()
