#!/usr/bin/env python3
"""Times a 1024^3 MatMul beside PyTorch, and CSRMV on 10 million non-zeros beside SciPy.

It needs torch and scipy. The contestants take turns, and each figure is the median of the rounds.
"""

import argparse
import json
import os
import statistics
import subprocess
import tempfile
import time
from collections.abc import Callable
from importlib import import_module
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

ROUNDS = 5
CALLS = 9


class Contest(NamedTuple):
    op: str
    attrs: dict[str, Any]
    inputs: list[NDArray[Any]]
    peer_name: str
    peer: Callable[[], Any]


def matmul(random: np.random.Generator, threads: int) -> Contest:
    torch = import_module("torch")
    torch.set_num_threads(threads)
    a, b = (random.standard_normal((1024, 1024), np.float32) for _ in range(2))
    left, right, result = torch.from_numpy(a), torch.from_numpy(b), torch.empty(1024, 1024)
    return Contest("MatMul", {}, [a, b], "torch", lambda: torch.matmul(left, right, out=result))


def csrmv(random: np.random.Generator, size: int) -> Contest:
    stored = 10_000_000
    offsets = np.r_[0, np.sort(random.integers(0, stored, size - 1)), stored].astype(np.int32)
    columns = random.integers(0, size, stored, np.int32)
    values, x = (random.standard_normal(shape, np.float32) for shape in [(stored,), (size, 1)])
    matrix = import_module("scipy.sparse").csr_array((values, columns, offsets), (size, size))
    matrix.sort_indices()
    inputs = [matrix.indptr, matrix.indices, matrix.data, x]
    return Contest("CSRMV", {"dense_shape": [size, size]}, inputs, "scipy", lambda: matrix @ x)


def write_files(contest: Contest, folder: Path) -> list[Path]:
    """The description, then its inputs."""

    def tensor(array: NDArray[Any]) -> dict[str, Any]:
        return {"shape": array.shape, "data_type": array.dtype.name}

    description = {
        "name": contest.op,
        "attr": [{"name": name, "value": value} for name, value in contest.attrs.items()],
        "input_desc": [[tensor(array)] for array in contest.inputs],
        "output_desc": [tensor(np.asarray(contest.peer()))],
    }
    paths = [folder / "op.json", *(folder / f"{k}.npy" for k in range(len(contest.inputs)))]
    paths[0].write_text(json.dumps(description))
    for path, array in zip(paths[1:], contest.inputs, strict=True):
        np.save(path, array)
    return paths


def seconds_of(call: Callable[[], Any]) -> float:
    start = time.perf_counter()
    call()
    return time.perf_counter() - start


def race(contest: Contest, opweld: str, threads: int) -> None:
    ours, theirs = [], []
    with tempfile.TemporaryDirectory() as folder:
        files = write_files(contest, Path(folder))
        for _ in range(ROUNDS):
            theirs.append(statistics.median(seconds_of(contest.peer) for _ in range(CALLS)))
            time.sleep(0.3)  # The peer's threads spin for a while.
            report = subprocess.check_output(
                [opweld, "bench", *files, "--json", "--threads", str(threads)]
            )
            ours.append(json.loads(report)["seconds"])
    own, other = statistics.median(ours), statistics.median(theirs)
    print(
        f"{contest.op} {contest.attrs or ''}: opweld {own * 1e3:.1f} ms, "
        f"{contest.peer_name} {other * 1e3:.1f} ms, {other / own:.2f} times its speed"
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--opweld", default="build/bin/opweld")
    parser.add_argument("--threads", type=int, default=len(os.sched_getaffinity(0)))
    options = parser.parse_args()
    random = np.random.default_rng(0)
    for contest in matmul(random, options.threads), csrmv(random, 10**4), csrmv(random, 10**6):
        race(contest, options.opweld, options.threads)


if __name__ == "__main__":
    main()
