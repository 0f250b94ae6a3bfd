"""Times inference and training of pretrained models in eager PyTorch, Inductor and opweld."""

import argparse
import itertools
import sys
from collections.abc import Iterator

from benchmarks.checkpoints import zoo
from benchmarks.harness import options as shared_options
from benchmarks.harness import report
from benchmarks.harness.interleaved import time_workers
from benchmarks.harness.results import OPWELD, Result, collect
from benchmarks.harness.worker import workers_for

PEERS = ("eager", "inductor")


def run(options: argparse.Namespace) -> Iterator[Result]:
    names = [*options.peers, OPWELD]
    for model, task in itertools.product(options.only, options.tasks):
        rounds = options.rounds * (1 if task == "training" else 3)
        # With malloc as it comes, the peak memory is what a user would see.
        with workers_for(
            "benchmarks.checkpoints.roles", names, options, keep_heap=False
        ) as workers:
            result = time_workers(f"{model} {task}", workers, rounds, model, task)
            for worker in workers:
                if worker.name in result.timings:
                    result.facts[f"{worker.name}, peak MB"] = worker.request("peak_bytes") / 1e6
            yield result


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    zoo.add_options(parser)
    options = shared_options.parse(parser, rounds=6, peers=PEERS)
    results = collect(run(options), options)
    tables = report.times(results, "ms"), report.first_results(results), report.means(results)
    return report.conclude(results, *tables)


if __name__ == "__main__":
    sys.exit(main())
