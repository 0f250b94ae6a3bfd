"""The options of every comparison with peers."""

import argparse
import os
from collections.abc import Sequence
from pathlib import Path


def parse(
    parser: argparse.ArgumentParser, rounds: int, peers: Sequence[str] = ()
) -> argparse.Namespace:
    """Also confines this process, and those that it starts, to `--threads` CPUs."""
    cpus = sorted(os.sched_getaffinity(0))
    add = parser.add_argument
    if peers:
        add("--peers", nargs="*", choices=peers, default=list(peers), help="default: all")
    add("--threads", type=int, default=len(cpus), help="default: every available CPU")
    add("--rounds", type=int, default=rounds, help="turns each; default: %(default)s")
    add("--json", type=Path, metavar="FILE", help="also write the results here")
    options = parser.parse_args()
    if not 1 <= options.threads <= len(cpus):
        parser.error(f"--threads must be between 1 and {len(cpus)}")
    if options.rounds < 2:
        parser.error("--rounds must be at least 2")
    if options.json and not options.json.parent.is_dir():
        parser.error(f"--json: there is no folder {options.json.parent}")
    os.sched_setaffinity(0, cpus[: options.threads])
    return options
