#!/usr/bin/env python3
"""Runs clang-tidy on the given C++ files, several times as fast as one run for each.

Most of a run goes into loading MLIR's headers, so files with the same flags are joined and checked
as one. Joining can make names clash, so the files that draw a message are joined once more,
without the others. The rest are checked alone, and only those results count.
"""

import bisect
import itertools
import json
import os
import re
import shlex
import subprocess
import sys
from collections import defaultdict
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

TIDY = ["clang-tidy-22", "--quiet"]
BUILD = Path("build").resolve()
MAX_FILES_IN_BATCH = 24
ROUNDS = 2
MESSAGE = re.compile(r"^(.+?):(\d+):\d+: (?:error|warning): .*\[(.+)\]$", re.MULTILINE)

Flags = tuple[str, ...]


def flags_by_file() -> dict[Path, Flags]:
    flags = {}
    for entry in json.loads((BUILD / "compile_commands.json").read_text()):
        words = shlex.split(entry["command"])
        flags[Path(entry["file"]).resolve()] = tuple(words[1 : words.index("-o")])
    return flags


def suspects(number: int, flags: Flags, files: list[Path]) -> list[Path]:
    """The files that are not shown to be clean by checking them as one."""
    if not flags or len(files) == 1:
        return files
    texts = [file.read_text() + "\n" for file in files]
    joined = BUILD / "tidy" / f"{number}.cpp"
    joined.parent.mkdir(exist_ok=True)
    joined.write_text("".join(texts))
    options = ["--config-file=.clang-tidy", "--checks=-readability-duplicate-include"]
    run = subprocess.run(
        [*TIDY, *options, joined, "--", *flags, "-ferror-limit=0"], capture_output=True, text=True
    )
    if run.returncode == 0:
        return []
    # Each file compiles alone, so a header that does not is the echo of a clash.
    places = [
        (name, line)
        for name, line, check in MESSAGE.findall(run.stdout)
        if Path(name) == joined or check != "clang-diagnostic-error"
    ]
    if not places or any(Path(name) != joined for name, _ in places):
        return files
    last_lines = list(itertools.accumulate(text.count("\n") for text in texts))
    return sorted({files[bisect.bisect_left(last_lines, int(line))] for _, line in places})


def is_clean(file: Path) -> bool:
    return subprocess.run([*TIDY, "-p", BUILD, file]).returncode == 0


def batches(files: list[Path], flags: dict[Path, Flags]) -> list[tuple[Flags, list[Path]]]:
    """LLVM's and MLIR's namespaces share names, so a file that opens LLVM's joins only its like."""
    alike: dict[tuple[Flags, bool], list[Path]] = defaultdict(list)
    for file in files:
        alike[flags.get(file, ()), "using namespace llvm;" in file.read_text()].append(file)
    return [
        (shared, members[first : first + MAX_FILES_IN_BATCH])
        for (shared, _), members in alike.items()
        for first in range(0, len(members), MAX_FILES_IN_BATCH)
    ]


def main() -> int:
    flags = flags_by_file()
    left = [Path(name).resolve() for name in sys.argv[1:]]
    with ThreadPoolExecutor(len(os.sched_getaffinity(0))) as pool:
        for _ in range(ROUNDS):
            runs = [pool.submit(suspects, k, *x) for k, x in enumerate(batches(left, flags))]
            left = [file for run in runs for file in run.result()]
        print(f"clang-tidy: {len(sys.argv) - 1} files, {len(left)} of them alone", flush=True)
        return 0 if all(list(pool.map(is_clean, left))) else 1


if __name__ == "__main__":
    sys.exit(main())
