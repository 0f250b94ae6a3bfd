"""Times steps of scientific codes through torch.compile, beside eager and Inductor."""

import argparse
import sys
from collections.abc import Callable
from functools import partial

import torch
from torch import Tensor

from benchmarks.harness import options as shared_options
from benchmarks.harness import report
from benchmarks.harness.interleaved import time_in_process
from benchmarks.harness.results import OPWELD, Result, collect


def heat_by_slices(u: Tensor) -> Tensor:
    middle = u[1:-1, 1:-1]
    return middle + 0.1 * (u[2:, 1:-1] + u[:-2, 1:-1] + u[1:-1, 2:] + u[1:-1, :-2] - 4 * middle)


def heat_by_rolls(u: Tensor) -> Tensor:
    around = sum(u.roll(shift, axis) for axis in range(u.ndim) for shift in (-1, 1))
    return u + 0.1 * (around - 2 * u.ndim * u)


def red_black(u: Tensor) -> Tensor:
    for row, column in ((1, 1), (2, 2), (1, 2), (2, 1)):
        rows, columns = slice(row, -1, 2), slice(column, -1, 2)
        vertical = u[row - 1 : -2 : 2, columns] + u[row + 1 :: 2, columns]
        horizontal = u[rows, column - 1 : -2 : 2] + u[rows, column + 1 :: 2]
        u[rows, columns] = 0.25 * (vertical + horizontal)
    return u


def boundary(u: Tensor) -> Tensor:
    u[0], u[-1] = u[1], u[-2]
    u[:, 0], u[:, -1] = u[:, 1], u[:, -2]
    return u


def streaming(f: Tensor) -> Tensor:
    """Lattice Boltzmann: each of nine populations relaxes and moves one cell its own way."""
    moves = [(dy, dx) for dy in (-1, 0, 1) for dx in (-1, 0, 1)]
    relaxed = 0.4 * f + 0.6 * f.mean(0)
    return torch.stack([relaxed[k].roll(move, (0, 1)) for k, move in enumerate(moves)])


def cases(side: int) -> list[tuple[Callable[[Tensor], Tensor], tuple[int, ...]]]:
    plane, edge = (side, side), round(side ** (2 / 3))
    flat = [(step, plane) for step in (heat_by_slices, heat_by_rolls, red_black, boundary)]
    return [*flat, (heat_by_rolls, (edge,) * 3), (streaming, (9, side // 3, side // 3))]


def measure(step: Callable[[Tensor], Tensor], shape: tuple[int, ...], rounds: int) -> Result:
    torch.compiler.reset()
    start = torch.randn(shape)
    compiled = {x: torch.compile(step, backend=x, dynamic=False) for x in ("inductor", OPWELD)}
    expected = step(start.clone())
    mismatches = {
        name: "it differs from eager's"
        for name, form in compiled.items()
        if not torch.allclose(form(start.clone()), expected, atol=1e-5)
    }
    calls = {
        name: partial(form, start.clone()) for name, form in {"eager": step, **compiled}.items()
    }
    case = f"{step.__name__} {'×'.join(map(str, shape))}"
    return time_in_process(case, calls, rounds, mismatches)


def main() -> int:
    names = list(dict.fromkeys(step.__name__ for step, _ in cases(0)))
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--only", nargs="+", choices=names, default=names)
    parser.add_argument("--side", type=int, default=2048)
    options = shared_options.parse(parser, rounds=5)
    torch.set_num_threads(options.threads)
    chosen = (case for case in cases(options.side) if case[0].__name__ in options.only)
    results = collect((measure(*case, options.rounds) for case in chosen), options)
    return report.conclude(results, report.times(results, "ms"), report.means(results))


if __name__ == "__main__":
    sys.exit(main())
