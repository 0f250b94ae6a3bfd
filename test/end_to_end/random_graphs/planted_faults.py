"""Shows that the random graphs catch faults: plants each in a copy of one source file, links a
compiler library with that in a folder of its own, and runs seeds until one fails.

The sources and the build folder, which must be up to date, stay as they are.
"""

import argparse
import json
import os
import re
import shlex
import subprocess
import sys
import tempfile
from pathlib import Path

from . import ROOT

LIBRARY = "libopweld_compiler.so.0"

# Each has a file, some text in it, and what takes its place.
FAULTS = {
    "fuser-merges-different-reductions": (
        "ir/kernel/Schedule.cpp",
        "if (common && (common->reduced != axes.reduced || common->run != axes.run))",
        "if (false)",
    ),
    "fuser-uses-an-unfinished-reduction": (
        "ir/kernel/Schedule.cpp",
        "if (isLate[store.value] && setOf(store.layout) != kept)",
        "if (false)",
    ),
    "update-overwrites-unread-elements": (
        "passes/memory/PlaceResults.cpp",
        "(isElsewhere || load->index != stored)",
        "isElsewhere",
    ),
    "workspace-slot-freed-early": (
        "passes/memory/PlanWorkspace.cpp",
        "busy.begin()->first < firstLaunch",
        "busy.begin()->first <= firstLaunch",
    ),
    "split-combines-another-rows-blocks": (
        "codegen/cpu/RowLoops.cpp",
        "loadPartials(row * blocks + block",
        "loadPartials(row + block",
    ),
    "column-sweep-passes-the-last-row": (
        "codegen/cpu/ColumnLoops.cpp",
        "min(first + height, rows.end)",
        "first + height",
    ),
    # This one changes no result, so only a guard page shows it.
    "last-vector-is-loaded-whole": (
        "codegen/cpu/Memory.cpp",
        "Value Pointer::loadVector(Value mask) const {\n  if (!mask)",
        "Value Pointer::loadVector(Value mask) const {\n  if (!mask || element.isF32())",
    ),
    "gpu-reduction-skips-a-warp": (
        "codegen/cuda/Reductions.cpp",
        "gather(number, item, kBlockThreads / 2, 0)",
        "gather(number, item, kBlockThreads / 4, 0)",
    ),
}


def planted_source(name):
    path, sound, faulty = FAULTS[name]
    text = (ROOT / path).read_text()
    if text.count(sound) != 1:
        raise ValueError(f"{name}: {path} must have this text exactly once: {sound}")
    return text.replace(sound, faulty)


def _with_output(words, output):
    """The command without its own output, nor a file of dependencies."""
    line = shlex.join(word for word in words if "--dependency-file" not in word and word != "-MD")
    return [*shlex.split(re.sub(r" -(o|MT|MF) \S+", "", line)), "-o", output]


def build_library(name, build, folder):
    original, source = str(ROOT / FAULTS[name][0]), folder / "Planted.cpp"
    source.write_text(planted_source(name))
    commands = json.loads((build / "compile_commands.json").read_text())
    words = shlex.split(next(x["command"] for x in commands if x["file"] == original))
    words[words.index(original)] = str(source)
    subprocess.run([*_with_output(words, folder / "Planted.o"), "-w"], cwd=build, check=True)

    ask = ["ninja", "-t", "commands", "-s", f"lib/{LIBRARY}"]
    link = subprocess.run(ask, cwd=build, check=True, capture_output=True, text=True).stdout
    linker, *words = shlex.split(max(link.split("&&"), key=len))
    # An object comes before the archive member that has the same symbols.
    command = [linker, folder / "Planted.o", *_with_output(words, folder / LIBRARY)]
    subprocess.run(command, cwd=build, check=True)


def is_caught(name, arguments):
    with tempfile.TemporaryDirectory(prefix="opweld-fault-") as folder:
        build_library(name, arguments.build, Path(folder))
        print(f"== {name}", flush=True)
        target = "cuda-sim" if "/cuda/" in FAULTS[name][0] else "cpu"
        command = [sys.executable, "-m", __package__, "--seeds", arguments.seeds]
        command += ["--most-failures=1", "--targets", target, "--out", arguments.out / name]
        paths = os.pathsep.join(map(str, [Path(__file__).parents[1], arguments.build / "python"]))
        environment = os.environ | {"LD_LIBRARY_PATH": folder, "PYTHONPATH": paths}
        environment["OPWELD"] = str(arguments.build / "bin/opweld")
        done = subprocess.run(command, env=environment, stdout=subprocess.PIPE, text=True)
    print(done.stdout, flush=True)
    return done.stdout.endswith("and 1 failed\n")


def main():
    parser = argparse.ArgumentParser("python -m random_graphs.planted_faults", description=__doc__)
    parser.add_argument("faults", nargs="*", default=list(FAULTS), help="by default all")
    parser.add_argument("--seeds", default="0:1000", metavar="FIRST:END")
    parser.add_argument("--build", type=lambda x: Path(x).resolve(), default=ROOT / "build")
    parser.add_argument("--out", type=Path, default=ROOT / "out/planted-faults", metavar="FOLDER")
    arguments = parser.parse_args()
    if unknown := set(arguments.faults) - set(FAULTS):
        parser.error(f"found {', '.join(unknown)}, expected some of {', '.join(FAULTS)}")
    missed = [name for name in arguments.faults if not is_caught(name, arguments)]
    print(f"caught {len(arguments.faults) - len(missed)} of {len(arguments.faults)}", *missed)
    return 1 if missed else 0


if __name__ == "__main__":
    sys.exit(main())
