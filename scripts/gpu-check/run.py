#!/usr/bin/env python3
"""Tests and times opweld on this machine's GPU, within a time limit.

Exit status 0: all passed. 1: something failed. 3: nothing failed, but not every part has finished.
"""

import argparse
import contextlib
import importlib.util
import json
import os
import random
import re
import shlex
import shutil
import signal
import statistics
import subprocess
import sys
import sysconfig
import tarfile
import tempfile
import time
import zipfile
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from enum import Enum
from importlib.machinery import EXTENSION_SUFFIXES
from pathlib import Path
from typing import Any, NamedTuple

HERE = Path(__file__).resolve().parent
SHARED = HERE / "shared"
TESTS = HERE / "test/end_to_end"
# A process reports only at its end, and a fault in one kernel fails the rest of its cases.
BATCH_FILES = 40
WORKLOAD_BATCHES = 32
# In any one tensor of a conformance case.
MAX_ELEMENTS = {"cuda": 2**24, "cuda-sim": 2**18}
# The large workloads' time over a device copy's, in the geometric mean.
MAX_OVER_COPY = 1.15

Command = Sequence[str | int | Path]


class Verdict(Enum):
    PASSED = "passed"
    FAILED = "FAILED"
    CUT_SHORT = "cut short"
    NOT_RUN = "not run"


class Outcome(NamedTuple):
    verdict: Verdict
    summary: str


class Finished(NamedTuple):
    status: int | None  # None if time ran out.
    output: str


@dataclass
class Job:
    options: argparse.Namespace
    scratch: Path
    opweld: Path
    deadline: float = 0

    def run(self, *command: str | int | Path) -> Finished:
        left = self.deadline - time.monotonic()
        if left <= 0:
            return Finished(None, "")
        packages = [str(self.opweld.parents[2]), str(HERE), str(TESTS)]
        packages.append(os.environ.get("PYTHONPATH", ""))
        environment = os.environ | {
            "OPWELD": str(self.opweld),
            "OPWELD_TARGET": self.options.target,
            "OPWELD_CACHE": "off",
            "OMP_NUM_THREADS": "1",
            "PYTHONPATH": os.pathsep.join(filter(None, packages)),
            "PYTHONDONTWRITEBYTECODE": "1",
            "TMPDIR": str(self.scratch),
        }
        with subprocess.Popen(
            [str(word) for word in command],
            env=environment,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            text=True,
            errors="replace",
            start_new_session=True,
        ) as process:
            try:
                output = process.communicate(timeout=left)[0]
                return Finished(process.returncode, output)
            except BaseException as error:
                with contextlib.suppress(ProcessLookupError):
                    os.killpg(process.pid, signal.SIGKILL)
                if not isinstance(error, subprocess.TimeoutExpired):
                    raise
                return Finished(None, process.communicate()[0])

    def run_all(self, commands: Sequence[Command]) -> list[Finished]:
        with ThreadPoolExecutor(self.options.jobs) as pool:
            return list(pool.map(lambda command: self.run(*command), commands))

    def bench(self, graph: Path) -> Finished:
        return self.run(self.opweld, "bench", graph, "--target", self.options.target, "--json")


def unpack_opweld(scratch: Path) -> Path:
    """The command in the wheel, which serves whatever Python the package is for."""
    with zipfile.ZipFile(next(HERE.glob("*.whl"))) as wheel:
        wheel.extractall(scratch / "site")
    program = scratch / "site/opweld/bin/opweld"
    program.chmod(0o755)
    shutil.copy(HERE / "libshuffled-tasks.so", scratch / "site/opweld/lib")
    return program


def lacking_package(job: Job) -> Outcome | None:
    """Compiles the package's extension, if the wheel's is for another Python."""
    package, sources = job.opweld.parents[1], job.scratch / "extension"
    if (package / f"_native{EXTENSION_SUFFIXES[0]}").exists():
        return None
    import numpy

    sources.mkdir(exist_ok=True)
    subprocess.run(["tar", "-C", sources, "-xzf", HERE / "extension.tar.gz"], check=True)
    folders = [sources, sources / "include", sources / "ext/robin_map/include"]
    folders += [Path(sysconfig.get_path("include")), Path(numpy.get_include())]
    compiler = ["c++", "-std=c++20", "-O2", "-DNDEBUG", "-fPIC", "-fvisibility=hidden"]
    compiler += ["-fno-strict-aliasing", *(f"-I{folder}" for folder in folders)]
    files = [*sources.glob("python/native/*.cpp"), sources / "src/nb_combined.cpp"]
    with ThreadPoolExecutor(job.options.jobs) as pool:
        steps = list(pool.map(lambda x: job.run(*compiler, "-c", x, "-o", f"{x}.o"), files))
    apart = sources / "python/native/CompilerFunctions.cpp"
    parts = {"_compiler": [apart, files[-1]], "_native": [x for x in files if x != apart]}
    for name, own in parts.items():
        linked = [
            *(f"{file}.o" for file in own),
            *package.glob("lib/libopweld*"),
            "-Wl,-rpath,$ORIGIN/lib",
        ]
        output = package / f"{name}{EXTENSION_SUFFIXES[0]}"
        steps.append(job.run(*compiler, "-shared", *map(str, linked), "-o", output))
    if all(step.status == 0 for step in steps):
        return None
    print(*(step.output for step in steps if step.status), sep="")
    version = f"python{sys.version_info.major}.{sys.version_info.minor}"
    return Outcome(
        Verdict.NOT_RUN, f"no extension for this Python; make gpu-check PYTHON={version}"
    )


def lacking(*modules: str) -> Outcome | None:
    missing = [name for name in modules if importlib.util.find_spec(name) is None]
    return Outcome(Verdict.NOT_RUN, f"Python lacks {', '.join(missing)}") if missing else None


def verdict_of(passed: int, failed: int, is_complete: bool = True) -> Verdict:
    if failed or not passed:
        return Verdict.FAILED if failed else Verdict.NOT_RUN
    return Verdict.PASSED if is_complete else Verdict.CUT_SHORT


def outcome_of(passed: int, failed: int, runs: Sequence[Finished]) -> Outcome:
    """A run that ends with an error has failed, even if none of its cases has."""
    for status, output in runs:
        if status or (status is None and output):
            print(output.strip())
    failed = failed or sum(bool(run.status) for run in runs)
    is_complete = all(run.status is not None for run in runs)
    summary = f"{passed} passed, {failed} failed" + ("" if is_complete else " before time ran out")
    return Outcome(verdict_of(passed, failed, is_complete), summary)


def time_workloads(job: Job) -> Outcome:
    graphs = sorted(HERE.glob("workloads/*.json"), key=lambda p: ("large" not in p.stem, p))
    if job.options.target == "cuda-sim":
        graphs = [graph for graph in graphs if "large" not in graph.stem]
    results, failed = {}, 0
    print(f"{'workload':<28}{'us':>11}{'unfused us':>12}{'copy us':>11}{'x copy':>9}")
    for graph in graphs:
        status, output = job.bench(graph)
        if status == 0:
            result = results[graph.stem] = json.loads(output)
            fused, unfused, copy = (result[f"{k}seconds"] * 1e6 for k in ("", "unfused_", "copy_"))
            print(f"{graph.stem:<28}{fused:11.1f}{unfused:12.1f}{copy:11.1f}{fused / copy:9.2f}")
        elif status is not None:
            failed += 1
            print(f"{graph.stem}: {output.strip()}")
    if job.options.out:
        (job.options.out / "bench.json").write_text(json.dumps(results, indent=2))
    summary = f"{len(results)} of {len(graphs)} timed, {failed} failed"
    if large := [r["seconds"] / r["copy_seconds"] for k, r in results.items() if "large" in k]:
        summary += (
            f"; {len(large)} large ones take {statistics.geometric_mean(large):.3f} x the copy"
        )
    return Outcome(verdict_of(len(results), failed, len(results) == len(graphs)), summary)


def missed_speeds(results: Sequence[dict[str, Any]]) -> list[str]:
    def ratios(other: str) -> dict[str, float]:
        large = {x["case"]: x["timings"] for x in results if x["case"].endswith("-large")}
        return {
            case: timings["opweld"]["seconds"] / timings[other]["seconds"]
            for case, timings in large.items()
            if {"opweld", other} <= timings.keys()
        }

    misses = [f"{case} takes {x:.2f} x Inductor" for case, x in ratios("inductor").items() if x > 1]
    mean = statistics.geometric_mean(ratios("floor").values() or [1])
    return misses + [f"the large ones take {mean:.3f} x the copy"] * (mean > MAX_OVER_COPY)


def compare_with_peers(job: Job) -> Outcome:
    """A rehearsal compares on the CPU, as the peers have no simulator."""
    if outcome := lacking("numpy", "ml_dtypes", "torch") or lacking_package(job):
        return outcome
    report = (job.options.out or job.scratch) / "compare.json"
    report.unlink(missing_ok=True)
    flags = ["--device=cuda", "--size=large", "--rounds=3", "--peers", "eager", "inductor"]
    if job.options.target == "cuda-sim":
        flags += ["--device=cpu", "--size=small", "--peers=eager", "--only", "bias_gelu"]
    flags += shlex.split(job.options.compare)
    status, output = job.run(sys.executable, "-m", "benchmarks.kernels", *flags, "--json", report)
    print(output)
    results = json.loads(report.read_text())["results"] if report.exists() else []
    failed = sum(bool(result["failures"]) for result in results)
    summary = f"{len(results)} compared, {failed} failed"
    summary += " before time ran out" if status is None else ""
    if misses := missed_speeds(results):
        summary += "; " + "; ".join(misses)
    return Outcome(verdict_of(len(results), failed or status or len(misses), status == 0), summary)


def run_package_tests(job: Job) -> Outcome:
    outcome = lacking("numpy", "torch") or lacking_package(job)
    return outcome or run_pytest(job, HERE / "test/python/test_gpu.py")


def run_backend_tests(job: Job) -> Outcome:
    """Those that need a GPU skip themselves without one, which must not count as passing."""
    if outcome := lacking("numpy", "torch") or lacking_package(job):
        return outcome
    probe = "import sys, torch; sys.exit(not torch.cuda.is_available())"
    if job.options.target == "cuda" and job.run(sys.executable, "-c", probe).status:
        return Outcome(Verdict.NOT_RUN, "PyTorch sees no GPU")
    return run_pytest(job, HERE / "test/python/torch/test_cuda.py")


def run_tests(job: Job) -> Outcome:
    """Their harness compares each run with the CPU's. Random graphs are a part of their own."""
    outcome = lacking("numpy", "scipy") or lacking_package(job)
    return outcome or run_pytest(job, TESTS, f"--ignore={TESTS / 'test_random_graphs.py'}")


def run_pytest(job: Job, tests: Path, *more: str) -> Outcome:
    if outcome := lacking("numpy", "ml_dtypes", "pytest"):
        return outcome
    flags = ["-v", "--tb=short", "--color=no", "-p", "no:cacheprovider", "-c", os.devnull, *more]
    if importlib.util.find_spec("xdist"):
        # Each worker on a single file would import PyTorch, for little to do.
        flags += ["-n", str(job.options.jobs if tests.is_dir() else 0)]
    status, output = job.run(sys.executable, "-m", "pytest", *flags, tests)
    lines = output.splitlines()
    passed = sum("PASSED" in line for line in lines)
    failures = [line for line in lines if re.search(r"\b(FAILED|ERROR)\b", line)]
    if status is None:
        for failure in failures:
            print(failure)
        summary = f"{passed} passed and {len(failures)} failed before time ran out"
        return Outcome(verdict_of(passed, len(failures), is_complete=False), summary)
    if status != 0:
        print(*(line for line in lines if line and "PASSED" not in line), sep="\n")
    return Outcome(verdict_of(passed, status), lines[-1].strip("= "))


def compare_bits(job: Job, program: str, batches: Sequence[Command]) -> Outcome:
    """Each batch is the arguments for one process, which starts CUDA once for all its cases."""
    if outcome := lacking("numpy", "ml_dtypes") or lacking_package(job):
        return outcome
    command = sys.executable, TESTS / program, "--target", job.options.target
    runs = job.run_all([(*command, *batch) for batch in batches])
    counts = [re.search(r"^(\d+) of (\d+) .* same bits", x.output, re.MULTILINE) for x in runs]
    passed, total = (sum(int(count[k]) for count in counts if count) for k in (1, 2))
    return outcome_of(passed, total - passed, runs)


def check_workloads(job: Job) -> Outcome:
    parts = max(job.options.jobs, WORKLOAD_BATCHES)
    return compare_bits(job, "workloads.py", [("--part", k, parts) for k in range(parts)])


def check_conformance(job: Job) -> Outcome:
    suite = job.scratch / "suite"
    if (SHARED / "cases").exists():
        shutil.copytree(SHARED / "cases", suite)
    if (SHARED / "corpus/akg.tar.xz").exists():
        with tarfile.open(SHARED / "corpus/akg.tar.xz") as archive:
            archive.extraction_filter = getattr(tarfile, "data_filter", None)
            archive.extractall(suite)
    files = sorted(file for file in suite.rglob("*") if file.suffix in (".info", ".json"))
    if not files:
        return Outcome(Verdict.NOT_RUN, "the conformance suite was not packed")
    # Whatever part there is time for is then a fair sample.
    random.Random(0).shuffle(files)
    for number, file in enumerate(files):
        folder = (
            job.scratch / "batches" / str(number // BATCH_FILES) / file.parent.relative_to(suite)
        )
        folder.mkdir(parents=True, exist_ok=True)
        for part in filter(Path.exists, [file, file.with_suffix(".inputs.npz")]):
            part.rename(folder / part.name)
    limit = f"--max-elements={MAX_ELEMENTS[job.options.target]}"
    batches = [(folder, limit) for folder in (job.scratch / "batches").iterdir()]
    verdict, summary = compare_bits(job, "descriptions.py", batches)
    return Outcome(verdict, f"{summary}, of {len(files)} files")


def check_random_graphs(job: Job) -> Outcome:
    if outcome := lacking("numpy", "ml_dtypes") or lacking_package(job):
        return outcome
    folder = Path(tempfile.mkdtemp(prefix="random-graphs-", dir=job.options.out or job.scratch))

    def command(k: int) -> Command:
        first, end = (job.options.seeds * n // job.options.jobs for n in (k, k + 1))
        flags = ["--quick", "--targets", job.options.target, f"--seeds={first}:{end}"]
        return [sys.executable, "-m", "random_graphs", *flags, "--out", folder / str(k)]

    runs = job.run_all([command(k) for k in range(job.options.jobs)])
    words = [word for log in folder.glob("*/*.log") for word in log.read_text().split()]
    return outcome_of(words.count("passed"), words.count("failed"), runs)


# Each part with its share of the time. What one leaves goes to those after it.
PARTS: dict[str, tuple[Callable[[Job], Outcome], int]] = {
    "python": (run_package_tests, 2),
    "torch": (run_backend_tests, 3),
    "workloads": (check_workloads, 2),
    "conformance": (check_conformance, 4),
    "compare": (compare_with_peers, 11),
    "bench": (time_workloads, 2),
    "random": (check_random_graphs, 3),
    "tests": (run_tests, 6),
}


def parse_options() -> argparse.Namespace:
    parser = argparse.ArgumentParser(description=__doc__)
    add = parser.add_argument
    add("--target", choices=["cuda", "cuda-sim"], default="cuda", help="cuda-sim rehearses")
    add("--seconds", type=float, default=570, help="the limit for all parts together")
    add("--only", choices=PARTS, nargs="+", default=list(PARTS), help="the parts to run")
    add("--jobs", type=int, default=len(os.sched_getaffinity(0)), help="tests to run at once")
    add("--seeds", type=int, default=2000, metavar="N", help="how many random graphs")
    add("--compare", default="", metavar="FLAGS", help="further flags for benchmarks.kernels")
    add("--out", type=Path, help="a folder for the timings and the failing random graphs")
    options = parser.parse_args()
    if options.jobs < 1 or options.seeds < 1:
        parser.error("--jobs and --seeds must be positive")
    if not any(HERE.glob("*.whl")):
        parser.error("run the copy that `make gpu-check` puts in out/gpu-check")
    return options


def run_parts(job: Job, end: float) -> dict[str, Outcome]:
    outcomes = {}
    names = [name for name in PARTS if name in job.options.only]
    for number, name in enumerate(names):
        print(f"== {name}", flush=True)
        part, share = PARTS[name]
        now = time.monotonic()
        job.deadline = now + (end - now) * share / sum(PARTS[n][1] for n in names[number:])
        outcomes[name] = part(job)
    return outcomes


def main() -> int:
    options = parse_options()
    end = time.monotonic() + options.seconds
    if options.out:
        options.out.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(prefix="opweld-gpu-check-") as name:
        job = Job(options, Path(name), unpack_opweld(Path(name)), end)
        status, output = job.bench(HERE / "examples/masked_softmax.json")
        if status != 0:
            print(output.strip() or "time ran out in the first launch", file=sys.stderr)
            return 1
        print(f"On {json.loads(output)['device']}")
        outcomes = run_parts(job, end)
    print("== summary")
    for name, (verdict, summary) in outcomes.items():
        print(f"{name:<12} {verdict.value:<10} {summary}")
    verdicts = {outcome.verdict for outcome in outcomes.values()}
    return 1 if Verdict.FAILED in verdicts else 0 if verdicts == {Verdict.PASSED} else 3


if __name__ == "__main__":
    sys.exit(main())
