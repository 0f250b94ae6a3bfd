"""The scatter ops, against loops that write one update after another."""

import itertools

import numpy as np
import pytest
from harness import Graph, opweld, random_array
from many_cases import Cases
from reference import is_float

RANDOM = np.random.default_rng(0)
MERGES = {
    "Update": lambda old, new: new,
    "Add": np.add,
    "Sub": np.subtract,
    "Mul": np.multiply,
    "Max": np.maximum,
    "Min": np.minimum,
}
each_kind_of_size = pytest.mark.parametrize("has_run_time_sizes", [False, True])


@np.errstate(over="ignore")
def scattered(merge, x, coordinates, updates):
    y = x.astype(np.float64 if is_float(x.dtype) else x.dtype)
    for k in np.ndindex(coordinates.shape[:-1]):
        place = tuple(coordinates[k])
        if all(0 <= index < size for index, size in zip(place, x.shape, strict=False)):
            y[place] = MERGES[merge](y[place], updates[k])
    return y.astype(x.dtype)


def operands_of_slices(dtype, shape, count, depth):
    """Some coordinates repeat, and some are out of range on one axis only."""
    coordinates = RANDOM.integers(-1, np.add(shape[:depth], 1), (*count, depth), "int32")
    updates = random_array(RANDOM, (*count, *shape[depth:]), dtype)
    return random_array(RANDOM, shape, dtype), coordinates, np.asarray(updates)


@each_kind_of_size
def test_slices(has_run_time_sizes):
    cases = Cases(has_run_time_sizes)
    types = ["bool", "float32", "uint16", "float16", "bool", "uint64", "bfloat16", "bool", "int8"]
    layouts = [([9, 37], [2, 12], 1), ([3, 10], [50], 2), ([2, 9, 3], [30], 2), ([3], [], 1)]
    merges = ["Update", *MERGES, "Mul", "Add"]
    for merge, dtype, layout in zip(merges, types, itertools.cycle(layouts)):
        operands = operands_of_slices(dtype, *layout)
        cases.add(f"TensorScatter{merge}", operands, [scattered(merge, *operands)], True)
    for dtype in "float16", "bool":
        x, *operands = operands_of_slices(dtype, [5, 4, 3], [40], 2)
        expected = scattered("Add", np.zeros_like(x), *operands)
        cases.add("ScatterNd", operands, [expected], True, shape=x.shape)
    cases.check()


@each_kind_of_size
def test_elements(has_run_time_sizes):
    cases = Cases(has_run_time_sizes)
    types = ["float32", "bool", "bfloat16", "uint32", "int64", "float64"]
    merges = ["Update", "Update", "Add", "Mul", "Max", "Min"]
    for merge, dtype, axis in zip(merges, types, itertools.cycle([-1, 0, 1])):
        x, shape = random_array(RANDOM, [4, 10, 19], dtype), [3, 9, 17]
        shape[axis] = 23
        indices = RANDOM.integers(-1, x.shape[axis] + 1, shape)
        updates, coordinates = random_array(RANDOM, shape, dtype), np.indices(shape)
        coordinates[axis] = indices
        expected = scattered(merge, x, np.moveaxis(coordinates, 0, -1), updates)
        attrs = {"axis": axis, "reduction": "none" if merge == "Update" else merge.lower()}
        cases.add("TensorScatterElements", [x, indices, updates], [expected], True, **attrs)
    cases.check()


def test_untouched_elements_keep_their_bits():
    cases = Cases()
    x = np.array([-0.0, 0.0, np.inf, -np.inf, np.nan, 1e-45], "float32")
    for merge, count in zip(MERGES, itertools.cycle([0, 2])):
        operands = [x, np.full([count, 1], 6), np.ones(count, "float32")]
        cases.add(f"TensorScatter{merge}", operands, [x])
    cases.check()


@pytest.mark.parametrize(
    ("op", "indices", "dtype", "message"),
    [
        ("TensorScatterMax", [5, 1], "int32", r"\(updates\) is int32, but must be float32"),
        ("TensorScatterUpdate", [5, 3], "float32", "must lie between 1 and the rank"),
        ("TensorScatterUpdate", [4, 1], "float32", "a slice for each index"),
        ("TensorScatterElements", [5, 3], "float32", "does not fit into"),
    ],
)
def test_refusals(op, indices, dtype, message):
    g = Graph()
    operands = [g.input([4, 2]), g.input(indices, "int32"), g.input([5, 3], dtype)]
    g.output(g.op(op, operands, [4, 2], "float32"))
    with pytest.raises(AssertionError, match=message):
        opweld("explain", g)
