"""Formats results as Markdown tables."""

import statistics
from collections.abc import Callable, Iterable, Iterator, Sequence

from benchmarks.harness.results import BEST_PEER, FLOOR, NOT_PEERS, OURS, Result, Timing

_UNITS = {"s": 1, "ms": 1e3, "µs": 1e6}
_PAGE_FAULT_LIMIT = 16


def number(value: float | None, scale: float = 1.0) -> str:
    if value is None:
        return "-"
    value *= scale
    return f"{value:.{0 if value >= 100 or value == int(value) else 1 if value >= 10 else 2}f}"


def table(rows: Sequence[Sequence[str]], labels: int = 1) -> str:
    """The first row is the header. All but the first `labels` columns are numbers."""
    widths = [max(3, *map(len, column)) for column in zip(*rows, strict=True)]
    rule = ["-" * w if i < labels else "-" * (w - 1) + ":" for i, w in enumerate(widths)]
    lines = []
    for row in (rows[0], rule, *rows[1:]):
        cells = (
            x.ljust(widths[i]) if i < labels else x.rjust(widths[i]) for i, x in enumerate(row)
        )
        lines.append(f"| {' | '.join(cells)} |")
    return "\n".join(lines)


def times(results: Sequence[Result], unit: str) -> str:
    names = _contestants(results)
    facts = list(dict.fromkeys(key for result in results for key in result.facts))
    ours = _ours(results)
    rows = [["Case", *names, *(f"{BEST_PEER} ÷ {name}" for name in ours), "Spread, %", *facts]]
    for r in results:
        cells = ["FAIL" if x in r.failures else number(r.seconds(x), _UNITS[unit]) for x in names]
        spread = max((timing.spread for timing in r.timings.values()), default=0)
        cells += [*(number(r.ratio(BEST_PEER, name)) for name in ours), f"{100 * spread:.0f}"]
        rows.append([r.case, *cells, *(number(r.facts.get(key)) for key in facts)])
    return f"Median time of one call, in {unit}:\n\n{table(rows)}"


def figures(
    title: str, results: Sequence[Result], figure: Callable[[Timing], float | None], unit: str
) -> str:
    """Another figure of each timing."""
    names = [name for name in _contestants(results) if name != FLOOR]
    rows = [["Case", *names]]
    for r in results:
        values = (figure(r.timings[name]) if name in r.timings else None for name in names)
        rows.append([r.case, *(number(value, _UNITS[unit]) for value in values)])
    return f"{title}, in {unit}:\n\n{table(rows)}"


def first_results(results: Sequence[Result]) -> str:
    return figures("Time to the first result", results, lambda x: x.first_seconds, "s")


def means(results: Sequence[Result]) -> str:
    peers = [name for name in _contestants(results) if name not in NOT_PEERS]
    peers += [BEST_PEER] if len(peers) > 1 else []
    pairs = [pair for x in _ours(results) for pair in (*((y, x) for y in peers), (x, FLOOR))]
    rows = [["Ratio of times", "Geometric mean", "Least", "Cases"]]
    for top, bottom in pairs:
        if ratios := [ratio for r in results if (ratio := r.ratio(top, bottom))]:
            cells = map(number, (statistics.geometric_mean(ratios), min(ratios)))
            rows.append([f"{top} ÷ {bottom}", *cells, f"{len(ratios)} of {len(results)}"])
    return table(rows)


def conclude(results: Sequence[Result], *sections: str) -> int:
    """Prints the report. The exit status is 1 if a contestant failed or gave a wrong result."""
    print(*filter(None, [*sections, "\n".join(_warnings(results))]), sep="\n\n")
    return int(any(result.failures for result in results))


def _contestants(results: Iterable[Result]) -> list[str]:
    return list(dict.fromkeys(name for r in results for name in (*r.timings, *r.failures)))


def _ours(results: Iterable[Result]) -> list[str]:
    return [name for name in OURS if name in _contestants(results)]


def _warnings(results: Iterable[Result]) -> Iterator[str]:
    for r in results:
        for name, reason in r.failures.items():
            yield f"FAIL {name} on {r.case}: {reason.strip().splitlines()[-1]}"
        for name, timing in r.timings.items():
            if (faults := timing.page_faults_per_call) > _PAGE_FAULT_LIMIT:
                yield f"note: {name} on {r.case} takes {faults:.0f} page faults a call"
