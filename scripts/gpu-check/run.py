#!/usr/bin/env python3
"""Tests and times opweld on this machine's GPU, within a time limit.

Exit status 0: nothing failed. 1: something failed. 3: nothing failed, but a part could not run.
"""

import argparse
import contextlib
import importlib.util
import json
import os
import random
import re
import shlex
import signal
import statistics
import subprocess
import sys
import sysconfig
import tarfile
import tempfile
import time
import zipfile
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from enum import Enum
from importlib.machinery import EXTENSION_SUFFIXES
from pathlib import Path
from typing import NamedTuple

HERE = Path(__file__).resolve().parent
SHARED = HERE / "shared"
# check.py reports only at its end, so it gets few files at a time.
BATCH_FILES = 12
SIMULATED_ELEMENTS = 2**18


class Verdict(Enum):
    PASSED = "passed"
    FAILED = "FAILED"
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
        packages = [str(self.opweld.parents[2]), str(HERE), os.environ.get("PYTHONPATH")]
        environment = os.environ | {
            "OPWELD": str(self.opweld),
            "OPWELD_TARGET": self.options.target,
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

    def bench(self, graph: Path) -> Finished:
        return self.run(self.opweld, "bench", graph, "--target", self.options.target, "--json")


def unpack_opweld(scratch: Path) -> Path:
    """The command in the wheel, which serves whatever Python the package is for."""
    with zipfile.ZipFile(next(HERE.glob("*.whl"))) as wheel:
        wheel.extractall(scratch / "site")
    program = scratch / "site/opweld/bin/opweld"
    program.chmod(0o755)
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
        linked = [*(f"{file}.o" for file in own), *package.glob("lib/*"), "-Wl,-rpath,$ORIGIN/lib"]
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


def verdict_of(passed: int, failed: int) -> Verdict:
    return Verdict.FAILED if failed else Verdict.PASSED if passed else Verdict.NOT_RUN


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
    return Outcome(verdict_of(len(results), failed), summary)


def compare_with_peers(job: Job) -> Outcome:
    """A rehearsal compares on the CPU, as the peers have no simulator."""
    if outcome := lacking("numpy", "ml_dtypes", "torch") or lacking_package(job):
        return outcome
    report = (job.options.out or job.scratch) / "compare.json"
    report.unlink(missing_ok=True)
    flags = ["--device=cuda", "--size=large", "--peers=inductor", "--rounds=3"]
    if job.options.target == "cuda-sim":
        flags += ["--device=cpu", "--size=small", "--peers=eager", "--only", "bias_gelu"]
    flags += shlex.split(job.options.compare)
    status, output = job.run(sys.executable, "-m", "benchmarks.kernels", *flags, "--json", report)
    print(output)
    results = json.loads(report.read_text())["results"] if report.exists() else []
    failed = sum(bool(result["failures"]) for result in results)
    summary = f"{len(results)} compared, {failed} failed"
    summary += " before time ran out" if status is None else ""
    return Outcome(verdict_of(len(results), failed or status or 0), summary)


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
    return run_pytest(job, HERE / "test/end_to_end")


def run_pytest(job: Job, tests: Path) -> Outcome:
    if outcome := lacking("numpy", "ml_dtypes", "pytest"):
        return outcome
    flags = ["-v", "--tb=short", "--color=no", "-p", "no:cacheprovider", "-c", os.devnull]
    if importlib.util.find_spec("xdist"):
        # Each worker on a single file would import PyTorch, for little to do.
        flags += ["-n", str(job.options.jobs if tests.is_dir() else 0)]
    status, output = job.run(sys.executable, "-m", "pytest", *flags, tests)
    lines = output.splitlines()
    passed = sum("PASSED" in line for line in lines)
    failures = [line for line in lines if re.search(r"\b(FAILED|ERROR)\b", line)]
    if status is None:
        print(*failures, sep="\n")
        summary = f"{passed} passed and {len(failures)} failed before time ran out"
        return Outcome(verdict_of(passed, len(failures)), summary)
    if status != 0:
        print(*(line for line in lines if line and "PASSED" not in line), sep="\n")
    return Outcome(verdict_of(passed, status), lines[-1].strip("= "))


def descriptions(job: Job) -> list[Path]:
    """Shuffled, so that whatever part there is time for is a fair sample."""
    corpus = job.scratch / "corpus"
    if not corpus.exists() and (SHARED / "corpus/akg.tar.xz").exists():
        with tarfile.open(SHARED / "corpus/akg.tar.xz") as archive:
            archive.extraction_filter = getattr(tarfile, "data_filter", None)
            archive.extractall(corpus)
    found = [*SHARED.glob("cases/**/*"), *corpus.glob("**/*")]
    files = sorted(file for file in found if file.suffix in (".info", ".json"))
    random.Random(0).shuffle(files)
    return files[job.options.skip :]


def judge_batch(job: Job, files: list[Path], flags: list[str]) -> tuple[int, int] | None:
    """How many of the files that the CPU supports pass and fail. None if time ran out."""
    status, output = job.run(job.opweld, "check", *files)
    supported = [file for file in files if f"{file}: supported" in output]
    if status is None or not supported:
        return None if status is None else (0, 0)
    checker = [sys.executable, SHARED / "conformance/check.py", "--opweld", job.opweld]
    status, output = job.run(*map(str, checker), "--target", job.options.target, *flags, *supported)
    if status is None:
        return None
    counts = re.search(r"^(\d+) passed, (\d+) failed", output, re.MULTILINE)
    if not counts or int(counts[2]):
        print(output.replace(f"{job.scratch}/", ""))
    return (int(counts[1]), int(counts[2])) if counts else (0, len(supported))


def judge(job: Job, other_flags: str, max_elements: int) -> Outcome:
    if not (SHARED / "conformance/check.py").exists():
        return Outcome(Verdict.NOT_RUN, "the conformance suite was not packed")
    if outcome := lacking("numpy", "scipy", "ml_dtypes"):
        return outcome
    files = descriptions(job)
    batches = [files[i : i + BATCH_FILES] for i in range(0, len(files), BATCH_FILES)]
    flags = [f"--same-bits-with={other_flags}", f"--max-elements={max_elements}"]
    with ThreadPoolExecutor(job.options.jobs) as pool:
        counts = list(pool.map(lambda batch: judge_batch(job, batch, flags), batches))
    passed, failed = (sum(count[k] for count in counts if count) for k in (0, 1))
    summary = f"{passed} passed, {failed} failed"
    if None in counts:
        done = counts.index(None) * BATCH_FILES
        summary += f"; time ran out with {len(files) - done} files to look at"
        summary += f" (go on with --skip {job.options.skip + done})"
    return Outcome(verdict_of(passed, failed), summary)


def compare_with_simulator(job: Job) -> Outcome:
    return judge(job, "--target cuda-sim", min(job.options.max_elements, SIMULATED_ELEMENTS))


def check_conformance(job: Job) -> Outcome:
    return judge(job, "--no-fuse", job.options.max_elements)


# Each part with its share of the time. What one leaves goes to those after it.
PARTS = {
    "bench": (time_workloads, 4),
    "python": (run_package_tests, 3),
    "torch": (run_backend_tests, 4),
    "compare": (compare_with_peers, 8),
    "tests": (run_tests, 4),
    "simulator": (compare_with_simulator, 1),
    "conformance": (check_conformance, 6),
}


def parse_options() -> argparse.Namespace:
    parser = argparse.ArgumentParser(description=__doc__)
    add = parser.add_argument
    add("--target", choices=["cuda", "cuda-sim"], default="cuda", help="cuda-sim rehearses")
    add("--seconds", type=float, default=460, help="the limit for all parts together")
    add("--only", choices=PARTS, nargs="+", default=list(PARTS), help="the parts to run")
    add("--jobs", type=int, default=len(os.sched_getaffinity(0)), help="tests to run at once")
    add("--max-elements", type=int, default=SIMULATED_ELEMENTS, help="skip larger tensors")
    add("--skip", type=int, default=0, help="conformance files that an earlier run looked at")
    add("--compare", default="", metavar="FLAGS", help="further flags for benchmarks.kernels")
    add("--out", type=Path, help="a folder to write bench.json and compare.json to")
    options = parser.parse_args()
    if options.jobs < 1 or options.skip < 0:
        parser.error("--jobs must be positive, and --skip not negative")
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
        print(f"{name:<12} {verdict.value:<8} {summary}")
    verdicts = {outcome.verdict for outcome in outcomes.values()}
    return 1 if Verdict.FAILED in verdicts else 3 if Verdict.NOT_RUN in verdicts else 0


if __name__ == "__main__":
    sys.exit(main())
