"""Accesses that go by whole registers must stay inside their tensors, and store only their own."""

import ctypes
import mmap

import numpy as np
import pytest
from numpy.testing import assert_array_equal

import opweld

VIEWS = [
    lambda x: x[:, ::2],
    lambda x: x[:, 2::3],
    lambda x: x[:, ::-1],
    lambda x: x[:, ::-4],
    lambda x: x[:, 3::11],
    lambda x: x.reshape(-1, 2)[:, ::-1],
    lambda x: x.reshape(-1, 4)[:, 2:],
]


def between_guards(array, at_end):
    """A copy that starts or ends where a page cannot be touched."""
    page = mmap.PAGESIZE
    size = -(-array.nbytes // page) * page
    memory = np.frombuffer(mmap.mmap(-1, size + 2 * page), np.uint8)
    for guard in 0, page + size:
        address = ctypes.c_void_p(memory.ctypes.data + guard)
        assert ctypes.CDLL(None).mprotect(address, page, 0) == 0
    start = page + (size - array.nbytes) * at_end
    copy = memory[start : start + array.nbytes].view(array.dtype).reshape(array.shape)
    copy[...] = array
    return copy


def distinct(shape, dtype):
    return (np.arange(np.prod(shape)) % 251).astype(dtype).reshape(shape)


@pytest.mark.parametrize("dtype", ["uint8", "float16", "float32", "float64"])
def test_loads(dtype):
    g = opweld.Graph()
    x = g.input("x", [3, 180], dtype)
    g.output(*(view(x) for view in VIEWS))
    module, array = opweld.compile(g), distinct([3, 180], dtype)
    for at_end in False, True:
        for result, view in zip(module(between_guards(array, at_end)), VIEWS, strict=True):
            assert_array_equal(result, view(array))


@pytest.mark.parametrize("dtype", ["int16", "float32"])
def test_run_time_lengths(dtype):
    steps = 2, 3, -1, -2
    g = opweld.Graph()
    x = g.input("x", ["n"], dtype)
    g.output(*(x[::step] for step in steps))
    module = opweld.compile(g)
    for length in range(1, 100):
        array = distinct([length], dtype)
        for at_end in False, True:
            for result, step in zip(module(between_guards(array, at_end)), steps, strict=True):
                assert_array_equal(result, array[::step])


@pytest.mark.parametrize("dtype", ["uint8", "float32"])
def test_stores(dtype):
    parts = np.s_[:, ::2], np.s_[:, 2::3], np.s_[1:, ::-1], np.s_[:, ::-5]
    array = distinct([3, 105], dtype)
    values = [array[part] + 1 for part in parts]
    g = opweld.Graph()
    targets = [g.input(f"x{k}", array.shape, dtype) for k in range(len(parts))]
    for k, (target, part) in enumerate(zip(targets, parts, strict=True)):
        target[part] = g.input(f"v{k}", values[k].shape, dtype)
    g.output(*targets)
    module = opweld.compile(g)
    for at_end in False, True:
        results = module(*(between_guards(array, at_end) for _ in parts), *values)
        for result, part in zip(results, parts, strict=True):
            expected = array.copy()
            expected[part] += 1
            assert_array_equal(result, expected)


@pytest.mark.parametrize("dtype", ["uint8", "float16", "float64"])
def test_stacks(dtype):
    g = opweld.Graph()
    planes = [g.input(f"x{k}", ["n", 1], dtype) for k in range(3)]
    g.output(g.Concat(*planes[:2], axis=1), g.Concat(*planes, axis=1))
    module = opweld.compile(g)
    for length in 1, 15, 16, 43, 4099:
        arrays = [distinct([length, 1], dtype) + k for k in range(3)]
        out = [between_guards(np.zeros([length, k], dtype), at_end=True) for k in (2, 3)]
        module(*arrays, out=out)
        assert_array_equal(out[0], np.hstack(arrays[:2]))
        assert_array_equal(out[1], np.hstack(arrays))
