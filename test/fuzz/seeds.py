"""Writes the fuzzers' first inputs, made from the examples and the tests.

Usage: python test/fuzz/seeds.py OPWELD FOLDER
"""

import importlib
import itertools
import json
import re
import subprocess
import sys
from pathlib import Path

import ml_dtypes
import numpy as np

ROOT = Path(__file__).resolve().parents[2]
MAX_BYTES = 8192


def descriptions_in_files():
    for path in sorted([*ROOT.glob("examples/**/*.json"), *ROOT.glob("test/**/*.json")]):
        yield path.read_bytes()
    for path in sorted(ROOT.glob("test/**/*.test")):
        text = path.read_text(errors="replace")
        for start in re.finditer(r"^\{", text, re.MULTILINE):
            try:
                yield json.dumps(json.JSONDecoder().raw_decode(text, start.start())[0]).encode()
            except (ValueError, RecursionError):
                continue


def descriptions_of_ops():
    """The first end-to-end case of each op. Every other one has run-time sizes, if it can."""
    sys.path.insert(0, str(ROOT / "test/end_to_end"))
    cases = {}
    for name in ("formulas", "indices", "moves", "contraction_ops"):
        for test in vars(importlib.import_module(f"test_{name}")).values():
            for mark in getattr(test, "pytestmark", ()):
                for case in mark.args[1] if mark.args[:1] == ("case",) else ():
                    cases.setdefault(case.op, case)
    for k, case in enumerate(cases.values()):
        is_formula = hasattr(case, "prepare")
        yield (case.prepare()[0].single_op_form() if is_formula else case.describe(k % 2)).encode()


def descriptions():
    softmax = (ROOT / "examples/softmax.json").read_text()
    yield from (softmax.encode(encoding) for encoding in ("utf-8-sig", "utf-16"))
    yield from descriptions_in_files()
    yield from descriptions_of_ops()


def arrays(folder):
    types = ["?", "u1", "<i2", ">i4", ">f2", ml_dtypes.bfloat16, "<f4", ">f8", ">c8", "<c16"]
    shapes = [(), (0, 3), (5,), (2, 3, 2)]
    for k, (dtype, shape) in enumerate(itertools.product(types, shapes)):
        array = np.ones(shape, dtype, order="CF"[k // 4 % 2])
        with (folder / f"seed-{k}").open("wb") as file:
            np.lib.format.write_array(file, array, version=(1 + k % 3, 0))


def modules(opweld, folder):
    sources = [*ROOT.glob("test/tools/Inputs/*.json"), *ROOT.glob("examples/softmax*")]
    for source, target in itertools.product(sources, ("cpu", "cuda")):
        output = folder / f"seed-{source.stem}-{target}"
        subprocess.run([opweld, "compile", source, "--target", target, "-o", output], check=True)
    for path in ROOT.glob("test/compatibility/*/*.weld"):
        (folder / f"seed-{path.parent.name}-{path.stem}").write_bytes(path.read_bytes())


def main(opweld, folder):
    for reader in ("json", "npy", "weld"):
        (folder / reader).mkdir(parents=True, exist_ok=True)
    for k, text in enumerate(descriptions()):
        if len(text) <= MAX_BYTES:
            (folder / f"json/seed-{k}").write_bytes(text)
    arrays(folder / "npy")
    modules(opweld, folder / "weld")


if __name__ == "__main__":
    sys.exit(main(sys.argv[1], Path(sys.argv[2])) if len(sys.argv) == 3 else __doc__)
