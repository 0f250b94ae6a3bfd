"""Rolls, margins and joins run without conditions between their edges, and an update touches only
what it replaces. Both must give what NumPy does, for every size."""

import json
import os
import random

import numpy as np
import pytest
from numpy.testing import assert_array_equal

import opweld

SEEDS = range(*map(int, os.environ.get("OPWELD_SEEDS", "0:6").split(":")))
# The GPU has the same kernel model, but no schedule that cuts loops.
TARGETS = "cpu", os.environ.get("OPWELD_TARGET", "cuda-sim")


def join(parts, axis):
    if isinstance(parts[0], np.ndarray):
        return np.concatenate(parts, axis)
    return parts[0].graph.Concat(*parts, axis=axis)


def along(axis, part):
    return (slice(None),) * axis + (part,)


def roll(x, shift, axis):
    return join([x[along(axis, slice(-shift, None))], x[along(axis, slice(-shift))]], axis)


def pad(x, margins, mode):
    if isinstance(x, np.ndarray):
        return np.pad(x, margins, mode)
    if mode == "constant":
        return x.graph.Pad(x, paddings=margins)
    return x.graph.MirrorPad(x, paddings=margins, mode=mode.upper())


def periodic(u):
    return u + sum(roll(u, shift, axis) for axis in range(u.ndim) for shift in (-1, 1)) * 3


def padded(mode):
    def step(u):
        p = pad(u, [[1, 1], [1, 1]], mode)
        return p[2:, 1:-1] + p[:-2, 1:-1] * 2 + p[1:-1, 2:] * 3 + p[1:-1, :-2] * 4

    return step


def streaming(u):
    return join([roll(roll(u * k, k, 0), -k, 1) for k in (1, -2, 3)], 0)


def red_black(u):
    u[1:-1:2, 1:-1:2] = u[:-2:2, 1:-1:2] + u[2::2, 1:-1:2] + u[1:-1:2, :-2:2] + u[1:-1:2, 2::2]
    u[2::2] += u[1:-1:2]


def boundary(u):
    u[0] = u[1]
    u[:, -1] = -u[:, -2]


def grid(shape, dtype="float32"):
    return np.random.default_rng(0).integers(-9, 9, shape).astype(dtype)


def compiled(step, shape, dtype="float32", target="cpu"):
    g = opweld.Graph()
    result = step(g.input("u", shape, dtype))
    g.output(*([] if result is None else [result]))
    return opweld.compile(g, target)


def check(module, step, u):
    given, expected = u.copy(), u.copy()
    results, result = module(given), step(expected)
    assert_array_equal(given, expected)
    if result is not None:
        assert_array_equal(results[0], result)


def schedules(module):
    return [kernel["schedule"] for kernel in json.loads(module.explain("json"))["kernels"]]


@pytest.mark.parametrize(
    ("step", "shape", "dtype"),
    [
        (periodic, [9001], "float64"),
        (periodic, [67, 301], "float32"),
        (periodic, [17, 20, 51], "int16"),
        (padded("constant"), [150, 130], "float16"),
        (padded("reflect"), [150, 130], "float32"),
        (streaming, [120, 90], "int32"),
    ],
)
def test_a_stencil_is_one_partitioned_kernel(step, shape, dtype):
    module = compiled(step, shape, dtype)
    assert schedules(module) == ["partition"]
    check(module, step, grid(shape, dtype))


@pytest.mark.parametrize("step", [periodic, padded("symmetric")])
def test_run_time_sizes_may_leave_no_interior(step):
    module = compiled(step, ["n", "m"])
    assert schedules(module)[-1] == "partition"
    for shape in (1, 1), (1, 2), (2, 3), (3, 1), (3, 18), (4, 19), (5, 300), (3, 4099):
        check(module, step, grid(shape))


@pytest.mark.parametrize("target", TARGETS)
@pytest.mark.parametrize("step", [red_black, boundary])
def test_an_update_reads_its_target_without_a_copy(step, target):
    module = compiled(step, [37, 71], target=target)
    assert schedules(module) == ["update"] * 2
    check(module, step, grid([37, 71]))


def test_a_result_whose_sizes_are_only_checked_can_go_through_a_copy():
    def step(u):
        moved = join([u[:, 1:], u[:, :1]], 1)
        moved = join([moved[2:], moved[:2]], 0)
        if isinstance(u, np.ndarray):
            u[...] = moved
        else:
            u.assign(moved)

    check(compiled(step, ["n", "m"]), step, grid([5, 19]))


def random_program(rng, shape):
    """Moves whose cuts fall anywhere, and updates from boxes that may or may not overlap theirs."""

    def box(counts, steps):
        spans = [(count - 1) * step + 1 for count, step in zip(counts, steps, strict=True)]
        starts = [rng.randint(0, min(2, n - span)) for n, span in zip(shape, spans, strict=True)]
        return tuple(slice(a, a + n, k) for a, n, k in zip(starts, spans, steps, strict=True))

    def move():
        axis = rng.randrange(len(shape))
        shift = rng.choice([1, -1, 2, rng.randrange(1, shape[axis])])
        if rng.random() < 0.6:
            return lambda x: roll(x, shift, axis)
        mode, amount = rng.choice(["constant", "reflect", "symmetric"]), abs(shift)
        margins = [[amount * (k == axis)] * 2 for k in range(len(shape))]
        part = rng.choice([slice(2 * amount, None), slice(-2 * amount)])
        return lambda x: pad(x, margins, mode)[along(axis, part)]

    steps = [rng.choice([1, 2]) for _ in shape]
    counts = [rng.choice([1, n // k, n // k - 1]) for n, k in zip(shape, steps, strict=True)]
    written, read, other = (box(counts, steps) for _ in range(3))
    first, second, third = move(), move(), move()

    is_moved = rng.random() < 0.3

    def step(u):
        u[written] = u[read] * 2 - (first(u) if is_moved else u)[other]
        return first(u) + second(third(u * 3))

    return step


@pytest.mark.parametrize("seed", SEEDS)
def test_random_programs(seed):
    rng = random.Random(seed)
    shape = rng.choice([[9000], [70, 130], [30, 300], [12, 21, 40], [50, 60, 4]])
    shape = [n + rng.randrange(3) for n in shape]
    step, dtype = random_program(rng, shape), rng.choice(["int8", "float32", "float64"])
    for target in TARGETS:
        check(compiled(step, shape, dtype, target), step, grid(shape, dtype))
