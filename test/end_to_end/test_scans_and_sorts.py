"""Running products and extremes, and sorting, against NumPy."""

import itertools

import numpy as np
import pytest
from harness import TARGET, random_array
from many_cases import Cases
from reference import is_float

RANDOM = np.random.default_rng(0)
SOME_TYPES = ["float32", "bfloat16", "float64", "int8", "uint64", "bool"]


def with_ties(shape, dtype):
    """Floats have both zeros, both infinities, and NaNs of both signs too."""
    pool = random_array(RANDOM, [shape[-1] // 2 + 3], dtype)
    if is_float(dtype):
        pool = np.append(pool, np.array([0.0, -0.0, np.inf, -np.inf, np.nan, -np.nan], dtype))
    return RANDOM.choice(pool, shape)


def running(function, identity, x, axis, exclusive, reverse):
    lines = np.moveaxis(x.astype(np.float64) if is_float(x.dtype) else x, axis, 0)
    lines = lines[::-1] if reverse else lines
    totals = function.accumulate(lines, dtype=lines.dtype)
    if exclusive:
        totals = np.concatenate([np.full_like(totals[:1], identity), totals[:-1]])
    return np.moveaxis(totals[::-1] if reverse else totals, 0, axis).astype(x.dtype)


def ways_to_scan():
    for axis, exclusive, reverse in [(0, False, True), (1, True, False), (1, False, False)]:
        yield {"axis": axis, "exclusive": exclusive, "reverse": reverse}


def test_running_products():
    cases = Cases(has_run_time_sizes=True)
    for dtype, attrs in zip(["float32", "float16", "uint16"], ways_to_scan(), strict=True):
        x = random_array(RANDOM, [70, 150], dtype)
        x = (1 + x / 8).astype(dtype) if is_float(dtype) else x | 1
        cases.add("CumProd", [x], [running(np.multiply, 1, x, **attrs)], True, **attrs)
    # The factors after the zero would overflow by themselves.
    x = np.array([0.0, *[1e30] * 199], "float32")
    cases.add("CumProd", [x], [np.zeros_like(x)], axis=0)
    cases.check()


@np.errstate(invalid="ignore")
def test_running_log_sums_do_not_overflow():
    cases = Cases(has_run_time_sizes=True)
    for dtype, attrs in zip(["float32", "float64", "float16"], ways_to_scan(), strict=True):
        x = random_array(RANDOM, [20, 150], dtype) + np.linspace(-2000, 2000, 150, dtype=dtype)
        x[1, :3], x[2, 70:72], x[3, 100] = -np.inf, np.inf, np.nan
        expected = running(np.logaddexp, -np.inf, x, **attrs)
        cases.add("CumulativeLogsumexp", [x], [expected], True, **attrs)
    cases.check()


@np.errstate(invalid="ignore")
def test_running_extremes_take_the_last_position():
    cases = Cases(has_run_time_sizes=True)
    ways = itertools.cycle([("Cummax", 0), ("Cummin", 1), ("Cummax", 1), ("Cummin", 0)])
    for dtype, (op, axis) in zip(SOME_TYPES, ways, strict=False):
        x = with_ties([19, 150], dtype)
        best = (np.maximum if op == "Cummax" else np.minimum).accumulate(x, axis)
        places = np.where((x == best) | (x != x), np.indices(x.shape)[axis], 0)
        cases.add(op, [x], [best, np.maximum.accumulate(places, axis)], True, axis=axis)
    cases.check()


def sorted_with_indices(x, axis=-1, descending=False):
    _, ranks = np.unique(x.astype(np.float64) if is_float(x.dtype) else x, return_inverse=True)
    order = np.argsort(ranks.reshape(x.shape) * (-1 if descending else 1), axis, "stable")
    return [np.take_along_axis(x, order, axis), order.astype("int32")]


@pytest.mark.parametrize("has_run_time_sizes", [False, True])
def test_sorts_are_stable(has_run_time_sizes):
    cases = Cases(has_run_time_sizes)
    shapes = [(3, 700), (33, 5), (2, 64), (2, 9, 4), (2, 129), (40, 0)]
    for dtype, shape in zip(SOME_TYPES[:: -1 if has_run_time_sizes else 1], shapes, strict=True):
        attrs = {"axis": int(np.argmax(shape)), "descending": len(cases.inputs) % 3 == 1}
        x = with_ties(shape, dtype)
        cases.add("Sort", [x], sorted_with_indices(x, **attrs), **attrs)
    x = with_ties([2, 1500], "float16")
    for k in 40, 600:
        expected = [y[:, :k] for y in sorted_with_indices(x, descending=True)]
        cases.add("TopK", [x], expected, k=k)
    cases.check()


@pytest.mark.skipif(TARGET != "cpu", reason="the simulator is too slow")
def test_a_row_of_a_million():
    cases = Cases(has_run_time_sizes=True)
    x = RANDOM.standard_normal(1_000_003, "float32")
    order = np.argsort(x, stable=True)
    cases.add("Sort", [x], [x[order], order.astype("int32")])
    cases.add(
        "CumulativeLogsumexp",
        [x],
        [np.logaddexp.accumulate(x, dtype="f8").astype("f4")],
        True,
        axis=0,
    )
    cases.check("--target", "cpu")
