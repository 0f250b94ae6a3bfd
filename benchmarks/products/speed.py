"""Checks a case, and times it beside PyTorch's fastest way and what else it is held against."""

import json
import math
from collections.abc import Callable, Iterable, Sequence
from functools import partial

import torch

import opweld
from benchmarks.harness.interleaved import time_in_process
from benchmarks.harness.peak import Peak
from benchmarks.harness.results import OPWELD, Result
from benchmarks.harness.timing import Call, seconds_of
from benchmarks.products.case import Case, Ways

LIBRARY = "PyTorch"
_LIMIT, _RUN_TIME, _UNMASKED = "limit", "run-time sizes", "unmasked"
# A way that takes longer at its first call gets no second one to show its speed.
_SLOW_SECONDS = 0.1


def mismatch(found: torch.Tensor, expected: torch.Tensor) -> str | None:
    if found.shape != expected.shape:
        return f"the shape is {list(found.shape)}, not {list(expected.shape)}"
    error = float((found - expected).norm() / expected.norm())
    return (
        None if error < (1e-4 if found.dtype == torch.float32 else 1e-2) else f"off by {error:.1e}"
    )


def _fastest(ways: Ways) -> str:
    def seconds(name: str) -> float:
        first = seconds_of(ways[name])
        return first if first > _SLOW_SECONDS else min(seconds_of(ways[name]) for _ in range(5))

    return min(ways, key=seconds) if len(ways) > 1 else next(iter(ways))


def right_result(case: Case, tensors: Iterable[torch.Tensor]) -> torch.Tensor:
    widened = (x.float() if x.is_floating_point() else x for x in tensors)
    return next(iter(case.ways(*widened).values()))()


def _limit(case: Case, tensors: Sequence[torch.Tensor], peak: Peak) -> Call:
    x, w, *_ = tensors
    if case.limit == "read":
        return partial(peak.read, w.data_ptr(), w.nbytes)
    return partial(peak.multiply, math.ceil(2 * len(x) * w.numel() / peak.multiply(1)))


def measure(case: Case, rounds: int, peak: Peak, run_time_sizes: bool) -> Result:
    build = partial(opweld.compile, threads=torch.get_num_threads())
    tensors = [x.tensor() for x in case.inputs]
    ways, expected, module = case.ways(*tensors), right_result(case, tensors), build(case.graph())
    way = _fastest(ways)
    checked: dict[str, Callable[[], torch.Tensor]] = {
        LIBRARY: ways[way],
        OPWELD: lambda: module(*tensors)[0],
    }
    if run_time_sizes and (general := build(case.graph(run_time_sizes=True))).size_names:
        checked[_RUN_TIME] = lambda: general(*tensors)[0]
    calls: dict[str, Call] = dict(checked)
    if case.limit:
        calls[_LIMIT] = _limit(case, tensors, peak)
    if case.unmasked:
        first = tensors[: len(case.unmasked.inputs)]
        calls[_UNMASKED] = partial(build(case.unmasked.graph()), *first)

    mismatches = {name: mismatch(call(), expected) for name, call in checked.items()}
    result = time_in_process(f"{case.name} ({way})", calls, rounds, mismatches)
    ratios = {
        "Share of the limit": result.ratio(_LIMIT, OPWELD),
        "Masked ÷ unmasked": result.ratio(OPWELD, _UNMASKED),
        "Run-time ÷ fixed": result.ratio(_RUN_TIME, OPWELD),
    }
    for name in (_LIMIT, _RUN_TIME, _UNMASKED):
        result.timings.pop(name, None)
    result.facts["Launches"] = json.loads(module.explain("json"))["launches"]
    result.facts["Workspace, MB"] = module.workspace_bytes(*tensors) / 1e6
    result.facts |= {name: ratio for name, ratio in ratios.items() if ratio}
    return result
