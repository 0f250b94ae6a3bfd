"""Checks and times inference of whole models in opweld and its peers."""

import argparse
import sys
from collections.abc import Iterator
from pathlib import Path

from benchmarks.harness import options as shared_options
from benchmarks.harness import report
from benchmarks.harness.interleaved import time_workers
from benchmarks.harness.results import FLOOR, OURS, Result, collect
from benchmarks.harness.worker import REFERENCE, workers_for
from benchmarks.models.zoo import MODELS

PEERS = ("eager", "inductor", "ort", "openvino")


def run(options: argparse.Namespace) -> Iterator[Result]:
    """Each model starts from new processes, so that none holds the last one's memory."""
    names = [REFERENCE, FLOOR, *options.peers, *OURS]
    for model in options.only:
        with workers_for("benchmarks.models.roles", names, options) as (reference, *workers):
            reference.request("prepare", model)
            reference.close()
            yield time_workers(model, workers, options.rounds, model)


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--only", nargs="+", choices=MODELS, default=list(MODELS))
    parser.add_argument("--keep", type=Path, help="a folder for the ONNX files and the references")
    options = shared_options.parse(parser, rounds=7, peers=PEERS)
    results = collect(run(options), options)
    tables = report.times(results, "ms"), report.first_results(results), report.means(results)
    return report.conclude(results, *tables)


if __name__ == "__main__":
    sys.exit(main())
