"""Times products, convolutions and chains of them in opweld and in PyTorch's libraries."""

import argparse
import ctypes
import sys
import tempfile
from functools import partial
from pathlib import Path

import torch

from benchmarks.harness import command, report
from benchmarks.harness import options as shared_options
from benchmarks.harness.peak import Peak
from benchmarks.harness.results import collect
from benchmarks.products import chains, compile_time, matrices, speed, windows
from benchmarks.products.case import Case, Sizes

_M_TRIM_THRESHOLD, _M_MMAP_MAX = -1, -4


def cases(seed: int) -> list[Case]:
    return [case for family in (matrices, windows, chains) for case in family.cases(Sizes(seed))]


def _keep_freed_memory() -> None:
    """Otherwise each large result or temporary of PyTorch would pay for its page faults."""
    libc = ctypes.CDLL(None)
    libc.mallopt(_M_MMAP_MAX, 0)
    libc.mallopt(_M_TRIM_THRESHOLD, -1)


def main() -> int:
    kinds = list(dict.fromkeys(case.kind for case in cases(0)))
    parser = argparse.ArgumentParser(description=__doc__)
    add = parser.add_argument
    add("--only", nargs="+", choices=kinds, default=kinds, metavar="KIND", help=" ".join(kinds))
    add("--match", default="", metavar="TEXT", help="only the cases with this in their name")
    add("--seed", type=int, default=0, help=Sizes.__doc__)
    add("--run-time-sizes", action="store_true", help="leave rows, batch and length open too")
    add("--compile-time", action="store_true", help="time cold compiles in place of calls")
    command.add_option(parser)
    options = shared_options.parse(parser, rounds=3)
    chosen = [x for x in cases(options.seed) if x.kind in options.only and options.match in x.name]
    if not chosen:
        parser.error(f"--match: no case of these kinds has {options.match!r} in its name")
    torch.set_num_threads(options.threads)
    _keep_freed_memory()
    shared = {"rounds": options.rounds, "run_time_sizes": options.run_time_sizes}
    with tempfile.TemporaryDirectory() as folder:
        if options.compile_time:
            measure = partial(compile_time.measure, command=options.opweld, scratch=Path(folder))
        else:
            measure = partial(speed.measure, peak=Peak(Path(folder), options.threads))
        results = collect((measure(case, **shared) for case in chosen), options)
    return report.conclude(results, report.times(results, "ms"), report.means(results))


if __name__ == "__main__":
    sys.exit(main())
