"""Times one burst of calls on a GPU."""

import math
from collections.abc import Callable, Sequence

import torch

from benchmarks.harness.timing import Call, Sample, without_collector

_L2_MULTIPLE = 4
_MAX_ROTATION = 128
_MIN_CALLS = 64


def rotation(working_set: int) -> int:
    """How many copies of the operands it takes for none to be found again in the L2 cache."""
    cache_bytes: int = torch.cuda.get_device_properties(0).L2_cache_size
    return min(_MAX_ROTATION, max(2, math.ceil(_L2_MULTIPLE * cache_bytes / working_set)))


def time_burst(calls: Sequence[Call], flush: Callable[[], None]) -> Sample:
    """The mean of a back-to-back burst. Each of `calls` has its own copy of the operands.

    Contestants launch on streams of their own, which an event on another stream does not wait
    for, so the whole device is drained before each of the two events is recorded.
    """
    start, end = (torch.Event("cuda", enable_timing=True) for _ in range(2))
    repeats = math.ceil(_MIN_CALLS / len(calls))
    # Keeping each call's outputs until its next turn makes the output buffers rotate too.
    outputs: list[object] = [None] * len(calls)

    def burst() -> None:
        for _ in range(repeats):
            for turn, call in enumerate(calls):
                outputs[turn] = None
                outputs[turn] = call()
        flush()
        torch.cuda.synchronize()

    with without_collector():
        burst()
        start.record()
        start.synchronize()
        burst()
        end.record()
        end.synchronize()
    return Sample(start.elapsed_time(end) / 1e3 / (repeats * len(calls)))
