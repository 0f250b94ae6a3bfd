"""Runs the `opweld` command."""

import argparse
import json
import os
import subprocess
import time
from pathlib import Path
from typing import Any, NamedTuple

_UNCACHED = os.environ | {"OPWELD_CACHE": "off"}


def add_option(parser: argparse.ArgumentParser) -> None:
    built = Path(__file__).parents[2] / "build/bin/opweld"
    parser.add_argument("--opweld", default=built, metavar="PATH", help="default: that in build/")


def ask(opweld: Path, *arguments: str | Path) -> dict[str, Any]:
    """The answer to a command that takes `--json`."""
    return dict(json.loads(subprocess.check_output([opweld, *arguments, "--json"], env=_UNCACHED)))


class Usage(NamedTuple):
    cpu_seconds: float
    wall_seconds: float
    peak_megabytes: float


def compile_cold(opweld: Path, graph: Path, target: str, module: Path) -> Usage:
    """Compiles without the cache."""
    command = [str(opweld), "compile", str(graph), "--target", target, "-o", str(module)]
    start = time.perf_counter()
    child = subprocess.Popen(command, env=_UNCACHED)
    _, status, usage = os.wait4(child.pid, 0)
    wall_seconds = time.perf_counter() - start
    child.returncode = os.waitstatus_to_exitcode(status)
    if child.returncode != 0:
        raise subprocess.CalledProcessError(child.returncode, command)
    return Usage(usage.ru_utime + usage.ru_stime, wall_seconds, usage.ru_maxrss * 1024 / 1e6)
