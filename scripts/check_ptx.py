#!/usr/bin/env python3
"""Compiles graphs to PTX and assembles that with ptxas, which needs no GPU.

With --fast, each graph must also be free of spills and local memory, and must move its data with
128-bit instructions. With --uncontracted, which is for graphs of only multiplies and adds, nvdisasm
must find no fused multiply-add in it. The exit status is 1 if any graph fails.
"""

import argparse
import json
import re
import statistics
import subprocess
import sys
import tempfile
import time
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import NamedTuple

SUFFIXES = {".info", ".json", ".mlir"}
WIDE = r"\.global[.\w]*\.(v4\.[bfsu]32|v2\.[bfsu]64)\b"
MULTIPLY_ADD = r"\b(FFMA|DFMA|HFMA)\S* \w+, (.*?) ;"
# ptxas also spells a 16-bit product a * b - 0, a sum a * 1 + c, and a constant -0 * 0 + c.
ONE_OPERATION = r", -RZ$|^\S+, 1, 1, \S+$|^-RZ, RZ,"


class Outcome(NamedTuple):
    faults: list[str]
    seconds: float = 0
    registers: int = 0
    unsupported: bool = False


def narrow_accesses(path: Path, ptx: str, opweld: str) -> list[str]:
    """Rows that are no multiple of four elements are exempt, and so are the stores of a graph that
    writes little, such as one partial result for each 64 rows."""
    report = subprocess.check_output([opweld, "explain", path, "--target", "cuda", "--json"])
    kernels = json.loads(report)["kernels"]
    length = max(kernels, key=lambda kernel: kernel["bytes_read"])["loops"][-1]
    if length.isdigit() and int(length) % 4 != 0:
        return []
    read, written = (sum(k[key] for k in kernels) for key in ("bytes_read", "bytes_written"))
    wanted = {"load": "ld"} | ({"store": "st"} if written * 32 > read else {})
    return [f"no 128-bit {name}" for name, op in wanted.items() if not re.search(op + WIDE, ptx)]


def fused_multiply_adds(cubin: Path) -> list[str]:
    code = subprocess.check_output(["nvdisasm", "--print-code", cubin], text=True)
    found = re.findall(MULTIPLY_ADD, code)
    fused = Counter(name for name, operands in found if not re.search(ONE_OPERATION, operands))
    return [f"{count} {name}" for name, count in fused.items()]


def check(path: Path, arch: str, options: argparse.Namespace) -> Outcome:
    command = [options.opweld, "compile", path, "--target", "cuda", "--arch", arch, "--emit", "ptx"]
    start = time.perf_counter()
    compiled = subprocess.run(command, capture_output=True, text=True, check=False)
    seconds = time.perf_counter() - start
    if compiled.returncode != 0:
        on_cpu = [options.opweld, "explain", path]
        refused = subprocess.run(on_cpu, capture_output=True, check=False).returncode == 1
        if refused and compiled.returncode == 1 and not options.fast:
            return Outcome([], unsupported=True)
        return Outcome([f"status {compiled.returncode}: {compiled.stderr.strip()}"])
    with tempfile.TemporaryDirectory() as folder:
        source, cubin = Path(folder, "graph.ptx"), Path(folder, "graph.cubin")
        source.write_text(compiled.stdout)
        line = ["ptxas", "-v", f"-arch={arch}", str(source), "-o", str(cubin)]
        assembled = subprocess.run(line, capture_output=True, text=True, check=False)
        if assembled.returncode != 0:
            return Outcome([assembled.stderr.strip()])
        faults = fused_multiply_adds(cubin) if options.uncontracted else []
    if options.fast:
        faults += re.findall(r"\b[1-9]\d* bytes (?:stack frame|spill \w+)", assembled.stderr)
        faults += narrow_accesses(path, compiled.stdout, options.opweld)
    registers = map(int, re.findall(r"Used (\d+) registers", assembled.stderr))
    return Outcome(faults, seconds, max(registers, default=0))


def graphs_in(paths: list[Path]) -> list[Path]:
    found = (sorted(path.rglob("*")) if path.is_dir() else [path] for path in paths)
    return [file for files in found for file in files if file.suffix in SUFFIXES]


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("paths", nargs="+", type=Path, help="graphs, or folders of them")
    parser.add_argument("--opweld", default=Path(__file__).parents[1] / "build/bin/opweld")
    parser.add_argument("--arch", action="append", help="default: sm_80 and sm_90")
    parser.add_argument("--fast", action="store_true", help="check spills and access widths too")
    parser.add_argument("--uncontracted", action="store_true", help="allow no fused multiply-add")
    parser.add_argument("--jobs", type=int, default=1)
    options = parser.parse_args()

    jobs = [(p, a) for p in graphs_in(options.paths) for a in options.arch or ["sm_80", "sm_90"]]
    with ThreadPoolExecutor(options.jobs) as pool:
        outcomes = list(pool.map(lambda job: check(job[0], job[1], options), jobs))
    for (path, arch), outcome in zip(jobs, outcomes, strict=True):
        for fault in outcome.faults:
            print(f"{path} ({arch}): {fault}")
    passed = [outcome for outcome in outcomes if not outcome.faults and not outcome.unsupported]
    failed = sum(bool(outcome.faults) for outcome in outcomes)
    print(f"{len(passed)} passed, {failed} failed, {len(jobs) - len(passed) - failed} unsupported")
    if passed:
        median = 1000 * statistics.median(outcome.seconds for outcome in passed)
        most = max(outcome.registers for outcome in passed)
        print(f"median compile to PTX {median:.1f} ms, at most {most} registers")
    return 1 if failed or not passed else 0


if __name__ == "__main__":
    sys.exit(main())
