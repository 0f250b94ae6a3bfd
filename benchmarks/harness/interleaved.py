"""Interleaved timing: contestants take turns, so that a change in load meets them all alike."""

import statistics
import time
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass
from functools import partial

from benchmarks.harness.results import Result, Timing
from benchmarks.harness.timing import Call, Sample, time_burst
from benchmarks.harness.worker import Worker, WorkerError

# A thread pool spins for a while after its last call.
_PAUSE_SECONDS = 0.03


@dataclass(frozen=True)
class FirstRun:
    """The time from the definition to the first result, and what was wrong with that result."""

    seconds: float | None = None
    mismatch: str | None = None


def time_workers(case: str, workers: Iterable[Worker], rounds: int, *arguments: object) -> Result:
    """Times each worker whose first result is right.

    A role's `prepare(*arguments)` returns a `FirstRun`, or None if it cannot take part. Its
    `measure()` is one turn, and returns a `Sample`.
    """
    result = Result(case)
    turns: dict[str, Callable[[], Sample]] = {}
    first_seconds = {}
    for worker in workers:
        try:
            first: FirstRun | None = worker.request("prepare", *arguments)
        except WorkerError as error:
            result.failures[worker.name] = str(error)
            continue
        if first and first.mismatch:
            result.failures[worker.name] = f"wrong result: {first.mismatch}"
        elif first:
            turns[worker.name] = partial(worker.request, "measure")
            first_seconds[worker.name] = first.seconds
    _take_turns(result, turns, rounds, first_seconds)
    return result


def time_in_process(
    case: str, calls: Mapping[str, Call], rounds: int, mismatches: Mapping[str, str | None]
) -> Result:
    """Times each call that has no mismatch, with a pause for the last one's threads to sleep."""

    def turn(call: Call) -> Sample:
        time.sleep(_PAUSE_SECONDS)
        return time_burst(call)

    result = Result(case, failures={k: f"wrong result: {x}" for k, x in mismatches.items() if x})
    turns = {name: partial(turn, x) for name, x in calls.items() if name not in result.failures}
    _take_turns(result, turns, rounds, {})
    return result


def _take_turns(
    result: Result,
    turns: Mapping[str, Callable[[], Sample]],
    rounds: int,
    first_seconds: Mapping[str, float | None],
) -> None:
    samples: dict[str, list[Sample]] = {name: [] for name in turns}
    for _ in range(rounds):
        for name in list(samples):
            try:
                samples[name].append(turns[name]())
            except WorkerError as error:
                result.failures[name] = str(error)
                del samples[name]
    for name, taken in samples.items():
        result.timings[name] = _summarise(taken, first_seconds.get(name))


def _summarise(samples: Sequence[Sample], first_seconds: float | None) -> Timing:
    rounds = [sample.seconds for sample in samples]
    low, median, high = statistics.quantiles(rounds, method="inclusive")
    faults = statistics.median(sample.page_faults_per_call for sample in samples)
    return Timing(median, (high - low) / median, rounds, faults, first_seconds)
