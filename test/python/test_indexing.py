"""Arrays as indices of a graph's tensors, against NumPy."""

import numpy as np
import pytest
from numpy import s_
from numpy.testing import assert_array_equal

import opweld

X = np.arange(60, dtype="f4").reshape(3, 4, 5)


@pytest.mark.parametrize("rows", [200, "rows"])
def test_negative_indices_count_from_the_end_in_every_type(rows):
    x = np.arange(200, dtype="f4")
    arrays = [np.array([0, -1, 127, -128], f"int{bits}") for bits in (8, 16, 32, 64)]
    arrays += [np.array([0, 199], f"uint{bits}") for bits in (8, 16, 32, 64)]
    g = opweld.Graph()
    table = g.input("x", [rows], format="NCHW")
    g.output(*(table[g.input(a.dtype.name, ["n" + a.dtype.kind], a.dtype)] for a in arrays))
    for result, indices in zip(opweld.compile(g)(x, *arrays), arrays, strict=True):
        assert_array_equal(result, x[indices], strict=True)


def keys_with(i):
    return [
        i,
        s_[:, i],
        s_[..., i],
        s_[None, 1:, i, ::-2],
        s_[-1, i],
        s_[0, :, i],
        s_[:, i, ..., 0],
    ]


@pytest.mark.parametrize("shape", [X.shape, ("a", "b", "c")])
def test_an_array_goes_among_basic_indices(shape):
    indices = np.array([[-1, 0], [2, -3]])
    g = opweld.Graph()
    x, given = g.input("x", shape), g.input("i", [2, 2], "int64")
    constants = [*keys_with([-1, 1]), indices, [], s_[:, (0, -4)], range(-2, 1)]
    g.output(*(x[key] for key in [*keys_with(given), *constants, given[0, 0]]))
    keys = [*keys_with(indices), *constants, -1]
    for result, key in zip(opweld.compile(g)(X, indices), keys, strict=True):
        assert_array_equal(result, X[key], strict=True)


def test_an_index_out_of_range():
    g = opweld.Graph()
    fixed, free = g.input("fixed", [3]), g.input("free", ["n"])
    with pytest.raises(opweld.Error, match="the index -4 is outside axis 0"):
        fixed[[0, -4]]
    g.output(fixed[g.input("i", [2], "int32")], free[[0, -4]])
    module, ones, outside = opweld.compile(g), np.ones(4, "f4"), np.int32([3, -4])
    assert_array_equal(module(ones[:3], ones, outside), [[0, 0], [1, 1]])
    with pytest.raises(opweld.Error, match="the index -4, which is outside axis 0"):
        module(ones[:3], ones[:3], outside)


def test_an_index_past_64_bits():
    x = opweld.Graph().input("x", ["n"])
    for key in (np.array([2**64 - 1], "u8"), [2**63 - 1], 2**63 - 1, -(2**70)):
        with pytest.raises(opweld.Error, match=r"the index -?\d+ is outside"):
            x[key]


def test_masks_and_pairs_of_arrays_are_refused():
    x = opweld.Graph().input("x", [2, 2])
    for key in (x > 0, x, [True, False], np.True_, [0.5], ([0, 1], [0, 1])):
        with pytest.raises(opweld.Error, match=r"integers|only one index"):
            x[key]
