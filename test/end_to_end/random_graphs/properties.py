"""What must hold for every graph. A process of its own checks it, as a fault may be a crash."""

import dataclasses
import functools
import math
import multiprocessing
import random
import signal
from concurrent.futures import ProcessPoolExecutor
from concurrent.futures.process import BrokenProcessPool
from typing import NamedTuple

import numpy as np
from harness import BASELINE, assert_same_bits

import opweld

from .case import BATCH, BYSTANDER, names_in
from .launch import READ, Failure, Place, Program, compile_for, libc

# The simulator takes about a second for this many.
MAX_SIMULATED_ELEMENTS = 1 << 20
# Multiply-adds. A tile computes its spare results too, so few results count as more.
MAX_SIMULATED_WORK = 1 << 21
LEAST_SIMULATED_RESULTS = 128
SECONDS_UNTIL_HANG = 600


class Verdict(NamedTuple):
    target: str
    promise: str
    message: str

    def __str__(self):
        return f"{self.target}, {self.promise}: {self.message}"


@functools.cache
def best_level():
    """Unlike "native", it has neither this CPU's tuning nor its further features."""
    return compile_for({"input_desc": [], "op_desc": [], "output_desc": []}, "cpu").arch


def _expect_same(found, expected):
    for name, array in expected.items():
        try:
            assert_same_bits(found[name], array)
        except AssertionError:
            differs = np.flatnonzero(found[name].astype(float) != array.astype(float))[:1]
            raise Failure(f"{name} has other bits, first at element {differs}") from None


def _check_row_alone(case, module, arrays, results, compile_alike):
    rows = case.sizes[BATCH]
    row = (rows - 1) * (case.seed % 3) // 2
    alone = dataclasses.replace(case, sizes=case.sizes | {BATCH: 1})
    if BATCH in case.fixed:
        module = compile_alike(alone.description())
    inputs = [
        x.take([row], entry["shape"].index(BATCH)) if BATCH in entry["shape"] else x
        for x, entry in zip(arrays, case.inputs, strict=True)
    ]
    found = Program(module, inputs).run(Place.END)
    expected = {name: y.reshape(rows, y.size // rows)[row] for name, y in results.items()}
    _expect_same({name: y.ravel() for name, y in found.items()}, expected)


def _check_parameters(case, program, results, compile_alike):
    """The first input is the likeliest to stay one, as a model's data does."""
    chance = random.Random(case.seed).random
    held = [
        k
        for k, tensor in enumerate(program.inputs)
        if tensor.role == READ and chance() < (0.8 if k else 0.2)
    ]
    sizes = {name for k in held for size in case.inputs[k]["shape"] for name in names_in(size)}
    fixed = dataclasses.replace(case, fixed=sorted(sizes | set(case.fixed)))
    graph = fixed.replay({case.inputs[k]["name"]: program.arrays[k] for k in held}).graph
    passed = [k for k in range(len(case.inputs)) if k not in held]
    holder = Program(compile_alike(graph), [program.arrays[k] for k in passed])
    names = {f"input {new}": f"input {old}" for new, old in enumerate(passed)}
    runs = [holder.run(Place.END)]
    if program.target == "cpu":
        runs += [holder.run_shuffled(place, case.seed) for place in (Place.END, Place.START)]
    for found in runs:
        _expect_same({names.get(name, name): y for name, y in found.items()}, results)


def _has_products(case):
    return any("MatMul" in step["op"] or "Conv" in step["op"] for step in case.steps)


def _cpu_archs(seed):
    """The one to compile for, and then those to compare it with."""
    if best_level() == BASELINE:
        return [BASELINE if seed % 4 == 0 else "native"]
    return ["native" if seed % 4 else best_level(), BASELINE][:: 1 if seed % 3 else -1]


def _can_simulate(case, arrays):
    shapes = {name: case.values(x.shape) for name, x in case.replay().tensors.items()}
    work = 0
    for step in case.steps:
        if "MatMul" in step["op"] or "Conv" in step["op"]:
            a, b, y = (shapes[name] for name in [*step["operands"][:2], *step["results"]])
            is_turned = step["attrs"].get("transpose_a", False)
            depth = math.prod(b[1:]) if "Conv" in step["op"] else a[-1 - is_turned]
            work += depth * max(math.prod(y), LEAST_SIMULATED_RESULTS)
    return work <= MAX_SIMULATED_WORK and max(x.size for x in arrays) <= MAX_SIMULATED_ELEMENTS


def _results_on(target, description, arrays):
    return Program(compile_for(description, target), arrays).run(Place.END)


def compare_with_cpu(case, target):
    """As `check`, but with only that promise, and for graphs of any size."""
    description, arrays = case.description(), case.arrays()
    # First, so that the shrinker does not take a case with unfit inputs for the GPU's fault.
    yield "the CPU runs it"
    expected = _results_on("cpu", description, arrays)
    yield "it compiles and runs"
    results = _results_on(target, description, arrays)
    yield "it has the CPU's bits"
    _expect_same(results, expected)


def check(case, target):
    """Yields the name of each promise before it tests that, and raises if it is broken.

    Compiling and simulating take most of the time, so some promises are left to some seeds.
    """
    description, arrays = case.description(), case.arrays()
    if target == "cuda-sim" and not _can_simulate(case, arrays):
        return
    arch, *other_archs = _cpu_archs(case.seed) if target == "cpu" else [None]
    compile_alike = functools.partial(compile_for, target=target, arch=arch)

    yield "it compiles"
    module = compile_alike(description)
    program = Program(module, arrays)
    results = functools.cache(lambda: program.run(Place.END))
    if target == "cpu":
        yield "it stays in its buffers"
        results()
        yield "ops agree with float64, and fused with unfused"
        program.check_ops()
    else:
        yield "it has the CPU's bits"
        _expect_same(results(), _results_on("cpu", description, arrays))
    if target == "cpu" or case.seed % 3 == 0:
        yield "any threads and addresses give the same bits"
        _expect_same(program.run(Place.SKEWED, threads=3 + case.seed % 14), results())
    if target == "cpu":
        _expect_same(program.run(Place.START, threads=2), results())
        yield "tasks give the same bits in any pieces and order"
        for place in Place.END, Place.START:
            _expect_same(program.run_shuffled(place, case.seed), results())
    for other_arch in other_archs:
        yield "any instruction set gives the same bits"
        other = Program(compile_for(description, target, arch=other_arch), arrays)
        _expect_same(other.run(Place.SKEWED, threads=5), results())
        for place in Place.END, Place.START:
            _expect_same(other.run_shuffled(place, case.seed), results())
    # On the CPU, `check_ops` ran each op alone too, but with no guards and no workspace.
    if case.seed % (17 if target == "cpu" else 4) == 0:
        yield "--no-fuse gives the same bits"
        unfused = Program(compile_alike(description, fuse=False), arrays)
        for place in Place.END, Place.START:
            _expect_same(unfused.run(place), results())
    if set(case.sizes) - {*case.fixed, BYSTANDER} and (target == "cpu" or case.seed % 3 == 1):
        yield "fixed sizes give the bits of run-time ones"
        fixed = dataclasses.replace(case, fixed=list(case.sizes))
        _expect_same(Program(compile_alike(fixed.description()), arrays).run(Place.END), results())
    if case.seed % 5 == 2 or (target == "cpu" and _has_products(case)):
        yield "parameters give the bits of inputs"
        _check_parameters(case, program, results(), compile_alike)
    if BATCH in case.sizes:
        yield "a row alone has its bits in a batch"
        _check_row_alone(case, module, arrays, results(), compile_alike)


_promise = multiprocessing.RawArray("c", 100)


def _end_with_parent():
    pr_set_pdeathsig = 1
    libc.prctl(pr_set_pdeathsig, signal.SIGKILL)


def _judge(promises, case, target):
    signal.alarm(SECONDS_UNTIL_HANG)
    try:
        for promise in promises(case, target):
            _promise.value = promise.encode()
    except (Failure, opweld.Error) as failure:
        return str(failure)
    finally:
        signal.alarm(0)
    return None


class Judge:
    """Keeps one worker, and replaces it when it dies."""

    def __init__(self, promises=check):
        self.promises, self.pool = promises, None

    def __enter__(self):
        return self

    def __exit__(self, *_):
        if self.pool:
            self.pool.shutdown()

    def __call__(self, case, targets):
        """The first promise that `case` breaks, or None."""
        for target in targets:
            context = multiprocessing.get_context("fork")
            self.pool = self.pool or ProcessPoolExecutor(1, context, _end_with_parent)
            _promise.value = b"it is a graph"
            try:
                message = self.pool.submit(_judge, self.promises, case, target).result()
            except BrokenProcessPool:
                self.pool, message = None, "the process crashed or hung"
            if message:
                return Verdict(target, _promise.value.decode(), message)
        return None
