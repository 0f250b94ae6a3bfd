"""Runs graphs through the `opweld` command and compares the results.

    g = Graph()
    x = g.input(["rows", 33])
    g.output(x - x.max(1, keep=True))
    check(g, random_inputs(g, rows=5), ["row"])

A graph is a `Graph`, or text in any form that `opweld` reads.

OPWELD         the command; by default build/bin/opweld
OPWELD_TARGET  what to compile for; by default cpu
OPWELD_PEER    a target on which each run must give the same bits; for a GPU, by default cpu
"""

import json
import os
import platform
import re
import subprocess
import tempfile
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import NamedTuple

import ml_dtypes
import numpy as np
from graph import Graph
from reference import is_float, widen

ROOT = Path(__file__).resolve().parents[2]
OPWELD = os.environ.get("OPWELD", str(ROOT / "build/bin/opweld"))
TARGET = os.environ.get("OPWELD_TARGET", "cpu")
PEER = os.environ.get("OPWELD_PEER", "" if TARGET == "cpu" else "cpu")
TARGETS = [TARGET, PEER] if PEER else [TARGET]
os.environ["OPWELD_CACHE"] = "off"

# The lowest instruction set of this machine.
BASELINE = "armv8-a" if platform.machine() == "aarch64" else "x86-64-v3"

# The flags that must not change a bit.
VARIANTS = [["--no-fuse"]]
if TARGET == "cpu":
    VARIANTS += [["--threads", "5"], ["--threads", "1", "--arch", BASELINE]]

# Two units in the last place of the 16-bit types, which round once. The others add up errors.
TOLERANCES = {"float16": 2**-9, "bfloat16": 2**-6, "float32": 4e-6, "float64": 1e-13}


class Results(NamedTuple):
    outputs: list
    updated: dict  # By the input's position.

    def named(self):
        outputs = {f"output {k}": array for k, array in enumerate(self.outputs)}
        return outputs | {f"input {k}": array for k, array in self.updated.items()}


def opweld(command, graph, *arguments):
    """The command's standard output."""
    text = graph.fused_form() if isinstance(graph, Graph) else graph
    line = [OPWELD, command, "--target", TARGET, "-", *map(str, arguments)]
    done = subprocess.run(line, input=text, capture_output=True, text=True, timeout=300)
    assert done.returncode == 0, f"{' '.join(line)}: status {done.returncode}\n{done.stderr}"
    return done.stdout


def _load(folder, prefix):
    arrays = {int(p.stem.removeprefix(prefix)): np.load(p) for p in folder.glob(f"{prefix}*.npy")}
    return {
        k: array.view(ml_dtypes.bfloat16) if array.dtype.kind == "V" else array
        for k, array in sorted(arrays.items())
    }


def run_alone(graph, inputs, *flags):
    with tempfile.TemporaryDirectory(prefix="opweld-test-") as name:
        folder = Path(name)
        paths = [folder / f"{k}.npy" for k in range(len(inputs))]
        for path, array in zip(paths, inputs, strict=True):
            np.save(path, array)
        opweld("run", graph, *paths, "-o", folder, *flags)
        return Results(list(_load(folder, "output_").values()), _load(folder, "input_"))


def _cause(failure):
    """Its message, without the command and the folder of the files."""
    return failure and re.sub(r"opweld-test-\w+", "", str(failure).partition("\n")[2])


def run(graph, inputs, *flags):
    """Also runs on `PEER`, unless a flag is for one target. If one fails, both must."""
    if not PEER or {"--target", "--arch", "--threads"} & set(flags):
        return run_alone(graph, inputs, *flags)
    with ThreadPoolExecutor() as pool:
        own = pool.submit(run_alone, graph, inputs, *flags)
        peer = pool.submit(run_alone, graph, inputs, *flags, "--target", PEER)
    if _cause(own.exception()) != _cause(peer.exception()):
        # No AssertionError, which a test may be waiting for.
        raise RuntimeError(f"on {TARGET}: {own.exception()}\non {PEER}: {peer.exception()}")
    results = own.result()
    assert_same_bits(peer.result(), results, f"on {PEER}")
    return results


def explain(graph, *flags):
    return json.loads(opweld("explain", graph, "--json", *flags))


def schedules(graph, *flags):
    return [kernel["schedule"] for kernel in explain(graph, *flags)["kernels"]]


def cut_reasons(graph):
    return {cut["reason"] for kernel in explain(graph)["kernels"] for cut in kernel["cuts"]}


def random_array(random, shape, dtype):
    """Floats are standard normal, and integers cover their whole range."""
    if is_float(dtype):
        drawn = np.float64 if dtype == "float64" else np.float32
        return random.standard_normal(shape, drawn).astype(dtype)
    if dtype == "bool":
        return random.random(shape) < 0.5
    return random.integers(np.iinfo(dtype).min, np.iinfo(dtype).max, shape, dtype, endpoint=True)


def random_inputs(graph, seed=0, **symbols):
    random = np.random.default_rng(seed)
    return [random_array(random, x.sizes(symbols), x.dtype) for x in graph.inputs]


def assert_close(actual, expected, tolerance=None, name=""):
    """Floats may be off by `tolerance` times their own magnitude plus the array's mean one.

    The second term allows for sums that cancel. Other types must be equal.
    """
    assert actual.shape == expected.shape, f"{name}: shape {actual.shape}, not {expected.shape}"
    if not is_float(actual.dtype):
        np.testing.assert_array_equal(actual, expected, name)
        return
    if tolerance is None:
        tolerance = TOLERANCES[actual.dtype.name]
    expected = expected.astype(np.float64)
    finite = np.abs(expected[np.isfinite(expected)])
    typical = finite.mean() if finite.size else 0
    np.testing.assert_allclose(
        widen(actual), expected, tolerance, tolerance * typical, err_msg=name
    )


def _bits(array):
    if array.dtype.kind == "c":
        array = np.stack([array.real, array.imag])
    if is_float(array.dtype):
        array = np.where(array != array, np.array(np.nan, array.dtype), array)
    return array.view(f"u{array.itemsize}")


def assert_same_bits(actual, expected, name=""):
    """Takes arrays or `Results`. All NaNs count as one."""
    if isinstance(actual, Results):
        assert actual.named().keys() == expected.named().keys(), name
        for key, array in expected.named().items():
            assert_same_bits(actual.named()[key], array, f"{key} {name}")
        return
    assert (actual.dtype, actual.shape) == (expected.dtype, expected.shape), name
    if actual.tobytes() != expected.tobytes():
        np.testing.assert_array_equal(_bits(actual), _bits(expected), name)


def run_variants(graph, inputs):
    """Runs the graph plainly and with each of `VARIANTS`, which must all give the same bits."""
    with ThreadPoolExecutor() as pool:
        results, *others = pool.map(lambda flags: run(graph, inputs, *flags), [[], *VARIANTS])
    for flags, other in zip(VARIANTS, others, strict=True):
        assert_same_bits(other, results, f"with {' '.join(flags)}")
    return results


def check(graph, inputs, kernels=None, *, expected=None, updated=None, tolerance=None):
    """Compares every variant with `expected` and `updated`, or else with `graph.evaluate`.

    `kernels` lists the schedules that the CPU's cost model should choose.
    """
    if kernels is not None and TARGET == "cpu":
        chosen = schedules(graph)
        assert chosen == kernels, f"the kernels are {chosen}, not {kernels}"
    results = run_variants(graph, inputs)
    wanted = Results(*graph.evaluate(inputs) if expected is None else (expected, updated or {}))
    assert results.named().keys() == wanted.named().keys()
    for name, array in wanted.named().items():
        assert_close(results.named()[name], array, tolerance, name)
    return results
