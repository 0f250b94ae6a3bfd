"""Shortcuts for functions must give the bits of the long way, for every argument."""

import json

import ml_dtypes
import numpy as np
import pytest
from numpy.testing import assert_array_equal

import opweld

ROWS = 8


def bits(array):
    """All NaNs count as one."""
    return np.where(array != array, np.array(np.nan, array.dtype), array).view(f"u{array.itemsize}")


def gelu(rows, dtype):
    """With a second result, and a function that ends in another type."""
    g = opweld.Graph()
    x = g.input("x", [rows, 1 << 16], dtype)
    y = 0.5 * x * (1 + g.Tanh(0.8 * (x + 0.045 * x * x * x)))
    g.output(y, g.Erf(g.Sin(y) * x).astype("float32"))
    return opweld.compile(g)


def kernel_count(module):
    return len(json.loads(module.explain("json"))["kernels"])


@pytest.mark.parametrize("dtype", [np.float16, ml_dtypes.bfloat16])
def test_a_table_has_the_bits_of_the_function(dtype):
    every = np.arange(1 << 16, dtype=np.uint16).view(dtype)[None]
    computed, tabulated = (gelu(rows, np.dtype(dtype).name) for rows in (1, ROWS))
    assert kernel_count(tabulated) > kernel_count(computed)
    for found, expected in zip(tabulated(every.repeat(ROWS, 0)), computed(every), strict=True):
        assert_array_equal(bits(found), bits(expected).repeat(ROWS, 0))


def test_a_constant_whole_exponent_gives_the_bits_of_a_variable_one():
    exponents = [4, 5, 6, 13, 32, -2, -7]
    patterns = np.random.default_rng(0).integers(0, 1 << 32, 1 << 16, np.uint32)
    # Powers of short numbers fall exactly halfway between two floats.
    short = np.arange(-512, 512) / 8
    x = np.concatenate([patterns.view("f4"), short, [-0.0, np.inf, -np.inf]], dtype="f4")
    g = opweld.Graph()
    base = g.input("x", x.shape)
    g.output(*(base**n for n in exponents))
    general = opweld.Graph()
    general.output(general.input("x", x.shape) ** general.input("y", []))
    power = opweld.compile(general)
    for n, found in zip(exponents, opweld.compile(g)(x), strict=True):
        assert_array_equal(bits(found), bits(power(x, np.array(n, "f4"))[0]))
