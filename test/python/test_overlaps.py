"""Written arguments that share memory with others, or with themselves."""

import functools

import numpy as np
import pytest
import torch
from graphs import adder, centrer, graph_of
from numpy.lib.stride_tricks import as_strided
from numpy.testing import assert_array_equal

import opweld

each_target = pytest.mark.parametrize("target", ["cpu", "cuda-sim"])


@functools.cache
def updater(target="cpu"):
    """Updates a and b, and only reads c."""

    def step(a, b, c):
        return a.assign(a + c), b.assign(b * 2), a - b

    return opweld.compile(graph_of(step, a=["n"], b=["n"], c=["n"]), target)


def ramp(size=32):
    return np.arange(size, dtype=np.float32)


OVERLAPPING = {
    "the same": lambda x: (x[:8], x[:8]),
    "the same steps": lambda x: (x[:16:2], x[:16:2]),
    "one element": lambda x: (x[:24:3], x[21:29]),
    "reversed": lambda x: (x[14:6:-1], x[:8]),
    "another byte order": lambda x: (x[:8], x[4:12].view(">f4")),
    "half an element": lambda x: (x[:16:2], x.view("u1")[2:66].view("f4")[::2]),
    "tensors": lambda x: (torch.from_numpy(x)[:16:2], torch.from_numpy(x)[:32:4]),
    "two libraries": lambda x: (x[:16:2], torch.from_numpy(x)[:8]),
}


@each_target
@pytest.mark.parametrize("case", OVERLAPPING)
def test_an_overlap_is_refused_before_anything_is_written(target, case):
    x, others = ramp(), [ramp(8), ramp(8), ramp(8)]
    p, q = OVERLAPPING[case](x)
    for inputs, out in [
        ((p, q, others[0]), None),
        ((q, others[0], p), None),
        ((others[0], p, q), None),
        ((*others[:2], p), [None, None, q]),
        ((q, *others[:2]), [None, None, p]),
    ]:
        with pytest.raises(opweld.Error, match=r"put \d.* is written, so it may not overlap"):
            updater(target)(*inputs, out=out)
    assert_array_equal(x, ramp())
    assert_array_equal(others, [ramp(8)] * 3)


@each_target
@pytest.mark.parametrize("wrap", [np.asarray, torch.from_numpy])
def test_arguments_may_interleave(target, wrap):
    x = ramp()
    a, b, c, y = (wrap(x)[k::4] for k in range(4))
    updater(target)(a, b, c, out=[None, None, y])
    a, b, c, _ = ramp().reshape(8, 4).T
    assert_array_equal(x.reshape(8, 4).T[:3], [a + c, b * 2, c])


def test_arguments_that_are_only_read_may_overlap():
    x, y = ramp(16).reshape(4, 4), np.empty((4, 4), np.float32)
    adder()(x.T, x[::-1], out=[y])
    assert_array_equal(y, x.T + x[::-1])


def test_a_target_is_refused_exactly_if_two_of_its_elements_meet():
    random, x = np.random.default_rng(0), ramp(12).reshape(3, 4)
    for strides in random.integers(-13, 14, (200, 2)) * 2:
        target = as_strided(ramp(128)[64:], x.shape, strides)
        offsets = np.sort(strides @ np.indices(x.shape).reshape(2, -1))
        if np.diff(offsets).min() >= x.itemsize:
            assert_array_equal(adder()(x, x, out=[target])[0], x + x)
        else:
            with pytest.raises(opweld.Error, match="its elements overlap"):
                adder()(x, x, out=[target])


def test_only_the_used_part_of_a_workspace_counts():
    memory = torch.zeros(4096)
    x = memory[2048:2688:2].view(8, 40)
    centrer()(x, workspace=memory)
    with pytest.raises(opweld.Error, match="the workspace is written, so it may not overlap"):
        centrer()(x, workspace=memory[2048:])
