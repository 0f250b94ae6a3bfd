"""Times one burst of calls."""

import gc
import resource
import statistics
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass

BURST_SECONDS = 0.06

_WARM_UP_SECONDS = 0.02

Call = Callable[[], object]


@dataclass(frozen=True)
class Sample:
    seconds: float
    page_faults_per_call: float = 0.0


@contextmanager
def without_collector() -> Iterator[None]:
    gc.disable()
    try:
        yield
    finally:
        gc.enable()


def seconds_of(call: Call) -> float:
    """The outputs are freed inside the timing, so the next call can reuse them."""
    start = time.perf_counter()
    call()
    return time.perf_counter() - start


def time_burst(call: Call, seconds: float = BURST_SECONDS, min_calls: int = 1) -> Sample:
    """The median call of a burst that follows a warm-up."""
    with without_collector():
        _call_for(call, _WARM_UP_SECONDS, 1)
        faults = _page_faults()
        durations = _call_for(call, seconds, min_calls)
        faults = _page_faults() - faults
    return Sample(statistics.median(durations), faults / len(durations))


def _call_for(call: Call, seconds: float, min_calls: int) -> list[float]:
    durations: list[float] = []
    deadline = time.perf_counter() + seconds
    while len(durations) < min_calls or time.perf_counter() < deadline:
        durations.append(seconds_of(call))
    return durations


def _page_faults() -> int:
    return resource.getrusage(resource.RUSAGE_SELF).ru_minflt
