"""Reductions across short rows and transposes of short sides take loops of their own, which a
run-time size chooses among. All must give the bits of the one order."""

import numpy as np
import pytest
import sum_order
from harness import BASELINE, Graph, assert_same_bits, random_inputs, run

# By the loops that they take.
SUMS = [
    ([8, 1, 1], (1,)),  # Slabs
    ([333, 20, 3], (1,)),
    ([41, 130, 17], (1,)),
    ([1, 70001, 1], (1,)),  # Blocks of a single column, and of a few
    ([1, 66001, 3], (1,)),
    ([2, 2111, 8], (1,)),
    ([2, 211, 17], (1,)),  # Loads that read on into the next row
    ([1, 16, 4101], (1,)),  # Few rows
    ([130, 37, 1], (0, 2)),  # Short runs
    ([65, 300, 9], (0, 2)),
    ([1100, 3, 16], (0, 2)),
]


def with_sizes(shapes, is_fixed):
    """The shapes to declare, and the values of their symbols."""
    names = [[f"n{k}_{axis}" for axis in range(len(shape))] for k, shape in enumerate(shapes)]
    values = dict(zip(sum(names, []), sum(shapes, []), strict=True))
    return (shapes, {}) if is_fixed else (names, values)


def summed(x, axes):
    total = sum_order.reduce(x.astype(np.float32), axes).astype(x.dtype)
    return total.reshape([1 if axis in axes else size for axis, size in enumerate(x.shape)])


@pytest.mark.parametrize("is_fixed, is_centred", [(True, False), (True, True), (False, False)])
def test_sums_keep_their_order(is_fixed, is_centred):
    shapes, sizes = with_sizes([shape for shape, _ in SUMS], is_fixed)
    g = Graph()
    for shape, (_, axes) in zip(shapes, SUMS, strict=True):
        x = g.input(shape)
        total = x.sum(*axes, keep=True)
        g.output(total, *([x - total] if is_centred else []))
    inputs = random_inputs(g, **sizes)
    outputs = iter(run(g, inputs, "--threads", "3").outputs)
    for x, (_, axes) in zip(inputs, SUMS, strict=True):
        assert_same_bits(next(outputs), summed(x, axes), f"of {x.shape}")
        if is_centred:
            assert_same_bits(next(outputs), x - summed(x, axes), f"of {x.shape}")


def test_narrow_columns_that_end_with_their_tensor():
    g = Graph()
    g.output(g.input([9001, 17], "int8").max(0), g.input([9001, 11], "bfloat16").max(0))
    inputs = random_inputs(g)
    for x, largest in zip(inputs, run(g, inputs, "--threads", "3").outputs, strict=True):
        assert_same_bits(largest, x.max(0))


def check_transposes(shapes, dtype, is_fixed, *flags):
    declared, sizes = with_sizes(shapes, is_fixed)
    g = Graph()
    g.output(*(g.input(shape, dtype).transpose(1, 0) for shape in declared))
    inputs = random_inputs(g, **sizes)
    for x, y in zip(inputs, run(g, inputs, *flags).outputs, strict=True):
        assert_same_bits(y, x.T, f"of {x.shape}")


@pytest.mark.parametrize("dtype, sides", [("float32", [1, 3]), ("bfloat16", [2, 4, 5])])
def test_a_run_time_side_that_turns_out_short(dtype, sides):
    shapes = [shape for side in sides for shape in ([side, 2503], [2503, side])]
    check_transposes(shapes, dtype, False, "--threads", "3")


def test_streamed_rows_that_start_inside_cache_lines():
    # Together they are large enough to stream.
    check_transposes([[1001, 1500], [4097, 300]], "float32", True, "--arch", BASELINE)
