"""Checks and times layers and optimizer steps in opweld and its peers."""

import argparse
import platform
import sys
from collections.abc import Iterator, Sequence

from benchmarks.harness import options as shared_options
from benchmarks.harness import report
from benchmarks.harness.interleaved import time_workers
from benchmarks.harness.results import FLOOR, OPWELD, Result, collect
from benchmarks.harness.worker import REFERENCE, workers_for
from benchmarks.kernels import avx2, catalog, summary

PEERS = ("eager", "inductor", "xla", "ort")


def select(only: Sequence[str] | None, size: str | None) -> list[catalog.Workload]:
    """The overhead probe always runs first, and so absorbs each compiler's one-time start-up."""
    workloads = catalog.all_workloads()
    probe = next(w for w in workloads if w.name == catalog.OVERHEAD_PROBE)
    chosen = [w for w in workloads if (not only or w.name in only) and size in (None, w.size)]
    return [probe, *(w for w in chosen if w is not probe)]


def run(options: argparse.Namespace) -> Iterator[Result]:
    names = [REFERENCE, FLOOR, *options.peers, OPWELD]
    with workers_for("benchmarks.kernels.roles", names, options) as (reference, *workers):
        for workload in select(options.only, options.size):
            reference.request("prepare", workload)
            result = time_workers(workload.case, workers, options.rounds, workload)
            result.facts["MB moved"] = workload.traffic.moved / 1e6
            yield result


def main() -> int:
    names = sorted({workload.name for workload in catalog.all_workloads()})
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--only", nargs="+", choices=names, metavar="NAME", help=", ".join(names))
    parser.add_argument("--size", choices=catalog.SIZES, help="default: both")
    parser.add_argument("--device", choices=["cpu", "cuda"], default="cpu")
    parser.add_argument(
        "--avx2", action="store_true", help="hold all but ONNX Runtime to AVX2, without AVX-512"
    )
    options = shared_options.parse(parser, rounds=7, peers=PEERS)
    if options.avx2:
        if options.device != "cpu" or platform.machine() != "x86_64":
            parser.error("--avx2 needs --device cpu on x86-64")
        avx2.hold_peers()
    results = collect(run(options), options)
    compiles = report.figures("Cold compile time", results, lambda x: x.compile_seconds, "ms")
    tables = report.times(results, "µs"), compiles, summary.headline([results])
    return report.conclude(results, *tables)


if __name__ == "__main__":
    sys.exit(main())
