"""What the simulator's counts say of a case, and the limits that they must keep."""

import tempfile
from collections import defaultdict
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from benchmarks.cliffs.cases import Case, Problem
from benchmarks.harness import command

MULTIPROCESSORS = 132
MAX_TRAFFIC = 1.25
MAX_GROWTH = 1.25
# Halfway between linear and quadratic work, for sizes that are 4 times apart.
MAX_WORK_GROWTH = 2
# A launch with less than this share of the bytes and of the instructions, such as one that adds up
# partial sums, may leave multiprocessors idle. It still counts towards the chain.
MINOR_SHARE = 0.05
# Rough latencies, in dependent instructions.
WAIT = 100
BARRIER = 10

Step = dict[str, Any]


def _instructions(step: Step) -> int:
    return int(step["instructions_per_thread"] * step["blocks"] * step["threads_per_block"])


def _bytes(step: Step) -> int:
    return int(step["bytes_read"] + step["bytes_written"])


def _work_per_thread(step: Step) -> float:
    return _instructions(step) / max(int(step["working_blocks"] * step["threads_per_block"]), 1)


def _chain(step: Step) -> int:
    chain = step["chain"]
    return int(chain["instructions"] + WAIT * chain["waits"] + BARRIER * chain["barriers"])


@dataclass(frozen=True)
class Counts:
    """One problem's, over all its launches."""

    minimum: int
    needed: int
    moved: int
    instructions: int
    # The fewest blocks with work in any launch that is not minor.
    blocks: int
    # The longest chain of each launch, and the mean work of a thread beside it, both added up.
    chain: int
    work_per_thread: float
    caveats: list[str]

    @staticmethod
    def of(problem: Problem, opweld: Path) -> "Counts":
        sizes = ["--sizes", ",".join(map(str, problem.sizes))] if problem.sizes else []
        with tempfile.TemporaryDirectory() as folder:
            (graph := Path(folder, "graph.json")).write_text(problem.description)
            report = command.ask(opweld, "explain", graph, "--target", "cuda-sim", *sizes)
        if "not_counted" in report:
            raise RuntimeError(report["not_counted"])
        steps = [step for kernel in report["kernels"] for step in kernel["steps"]]
        launches: dict[int, list[Step]] = defaultdict(list)
        for step in steps:
            launches[step["launch"]].append(step)
        longest = [max(launch, key=_chain) for launch in launches.values()]
        major = [
            launch
            for launch in launches.values()
            for measure in (_bytes, _instructions)
            if sum(map(measure, launch)) >= MINOR_SHARE * sum(map(measure, steps))
        ]
        return Counts(
            minimum=report["bytes_minimum"],
            needed=report["bytes_minimum"] + problem.bytes_read_again,
            moved=report["counted"]["bytes_moved"],
            instructions=sum(map(_instructions, steps)),
            blocks=min(sum(x["working_blocks"] for x in launch) for launch in major),
            chain=sum(map(_chain, longest)),
            work_per_thread=sum(map(_work_per_thread, longest)),
            caveats=[f"{x['name']}: {x['caveat']}" for x in steps if "caveat" in x],
        )


@dataclass(frozen=True)
class Figures:
    counts: Counts
    # How much faster the chain grows than a thread's work, and all work than the bytes needed. A
    # search that grows with the square would pass the first test alone.
    chain_growth: float
    work_growth: float
    caveats: list[str]

    @staticmethod
    def of(case: Case, opweld: Path) -> "Figures":
        counts = {n: Counts.of(case.problem(n), opweld) for n in (case.size, case.other_size)}
        small, large = (counts[size] for size in sorted(counts))
        thread_growth = max(large.work_per_thread / small.work_per_thread, 1)
        return Figures(
            counts[case.size],
            chain_growth=large.chain / small.chain / thread_growth,
            work_growth=large.instructions / small.instructions / (large.needed / small.needed),
            caveats=sorted({*small.caveats, *large.caveats}),
        )

    @property
    def traffic(self) -> float:
        return self.counts.moved / self.counts.needed

    def faults(self) -> list[str]:
        blocks, chain, work = self.counts.blocks, self.chain_growth, self.work_growth
        limits = {
            f"it moves {self.traffic:.2f} times the bytes it needs": self.traffic > MAX_TRAFFIC,
            f"it has a launch of {blocks} blocks": blocks < MULTIPROCESSORS,
            f"its chain grows {chain:.2f} times as fast as a thread's work": chain > MAX_GROWTH,
            f"its work grows {work:.2f} times as fast as its bytes": work > MAX_WORK_GROWTH,
        }
        return [*self.caveats, *(fault for fault, is_broken in limits.items() if is_broken)]
