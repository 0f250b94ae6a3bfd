"""Checks a range of seeds, or files that an earlier run saved.

Each seed's verdict is added to a log, so the same command goes on where it was stopped. There is
one log for each build of opweld and of this generator.
"""

import argparse
import hashlib
import sys
import time
from pathlib import Path

from . import ROOT
from .case import Case
from .generator import MAX_STEPS, generate
from .properties import BASELINE, Judge, best_level, check, compare_with_cpu
from .shrinker import shrink


def _seeds(text):
    return range(*map(int, text.split(":")))


def _log_name(arguments):
    maps = Path("/proc/self/maps").read_text().splitlines()
    libraries = {Path(line.split(maxsplit=5)[-1]) for line in maps if "/libopweld_" in line}
    digest = hashlib.sha256()
    for path in sorted(libraries) + sorted(Path(__file__).parent.glob("*.py")):
        digest.update(path.read_bytes())
    kind = f"{arguments.steps}-steps{'-products' * arguments.products}{'-quick' * arguments.quick}"
    return f"{'+'.join(arguments.targets)}-{kind}-{best_level()}-{digest.hexdigest()[:12]}.log"


def run_seeds(arguments, judge):
    """Whether all seeds pass. Those that failed before are tried again."""
    arguments.out.mkdir(parents=True, exist_ok=True)
    log = arguments.out / _log_name(arguments)
    lines = log.read_text().splitlines() if log.exists() else []
    passed = {int(line.split()[0]) for line in lines if line.endswith(" passed")}
    start, failures = time.monotonic(), 0
    pending = [seed for seed in arguments.seeds if seed not in passed]
    print(f"{len(arguments.seeds) - len(pending)} seeds have passed before, by {log}", flush=True)
    for count, seed in enumerate(pending, 1):
        case = generate(seed, arguments.steps, arguments.products)
        if verdict := judge(case, arguments.targets):
            print(f"seed {seed}: {verdict}", flush=True)
            case, verdict = shrink(case, verdict, judge)
            case.save(path := arguments.out / f"seed_{seed}.json", str(verdict))
            print(f"  shrunk to {len(case.steps)} ops in {path}: {verdict}", flush=True)
            failures += 1
        else:
            passed.add(seed)
        with log.open("a") as file:
            file.write(f"{seed} {'failed' if verdict else 'passed'}\n")
        if failures == arguments.most_failures:
            break
        if count % 100 == 0:
            print(f"seed {seed}: {(time.monotonic() - start) / count:.2f} s each", flush=True)
    total = len(passed.intersection(arguments.seeds))
    print(f"{total} of {len(arguments.seeds)} seeds passed, and {failures} failed")
    return failures == 0


def run_files(arguments, judge):
    verdicts = {path: judge(Case.load(path), arguments.targets) for path in arguments.files}
    for path, verdict in verdicts.items():
        print(f"{path}: {verdict or 'passed'}")
    return not any(verdicts.values())


def main():
    parser = argparse.ArgumentParser("python -m random_graphs", description=__doc__)
    parser.add_argument("files", nargs="*", type=Path, help="check these in place of seeds")
    parser.add_argument("--seeds", type=_seeds, default=range(10_000), metavar="FIRST:END")
    parser.add_argument("--steps", type=int, default=MAX_STEPS, help="more give larger graphs")
    parser.add_argument("--products", action="store_true", help="start each graph with a product")
    parser.add_argument("--targets", nargs="+", metavar="TARGET", help="cpu and cuda-sim")
    parser.add_argument("--quick", action="store_true", help="only compare bits with the CPU's")
    parser.add_argument("--most-failures", type=int, default=10, metavar="N", help="then stop")
    parser.add_argument("--out", type=Path, default=ROOT / "out/random-graphs", metavar="FOLDER")
    arguments = parser.parse_args()
    arguments.targets = arguments.targets or ["cpu"] * (not arguments.quick) + ["cuda-sim"]
    if arguments.steps < 2:
        parser.error(f"--steps is {arguments.steps}, expected at least 2")
    if "cpu" in arguments.targets and best_level() == BASELINE:
        print("this CPU has no AVX-512, so instruction sets are not compared")
    with Judge(compare_with_cpu if arguments.quick else check) as judge:
        return 0 if (run_files if arguments.files else run_seeds)(arguments, judge) else 1


sys.exit(main())
