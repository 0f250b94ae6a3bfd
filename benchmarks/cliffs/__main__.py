"""Counts GPU kernels in the simulator. The exit status is 1 if a case breaks a limit."""

import argparse
import sys

from benchmarks.cliffs.cases import all_cases
from benchmarks.cliffs.figures import Figures
from benchmarks.harness import command
from benchmarks.harness.report import number, table

_HEADER = ["Case", "MB needed", "Moved ÷ needed", "÷ minimum", "Blocks", "Chain", "Its growth"]


def main() -> int:
    cases = {case.name: case for case in all_cases()}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--only", nargs="+", choices=cases, metavar="NAME", help=", ".join(cases))
    command.add_option(parser)
    options = parser.parse_args()
    rows, faults = [[*_HEADER, "Instructions ÷ byte", "Their growth"]], []
    for name in options.only or cases:
        figures = Figures.of(cases[name], options.opweld)
        x = figures.counts
        cells = [number(x.needed, 1e-6), f"{figures.traffic:.2f}", f"{x.moved / x.minimum:.2f}"]
        cells += [str(x.blocks), str(x.chain), f"{figures.chain_growth:.2f}"]
        cells += [f"{x.instructions / x.needed:.1f}", f"{figures.work_growth:.2f}"]
        rows.append([f"`{name}`", *cells])
        faults += [f"FAIL {name}: {fault}" for fault in figures.faults()]
    print(table(rows), *faults, sep="\n")
    return int(bool(faults))


if __name__ == "__main__":
    sys.exit(main())
