"""Guarded loads, contractions and serial ops, written as IR, against NumPy."""

import numpy as np
import pytest
from harness import check

RANDOM = np.random.default_rng


def floats(*shape):
    return RANDOM(len(shape) + sum(shape)).standard_normal(shape, np.float32)


def wild_indices(limit, *shape):
    """Some are negative, too large, or in range only in their low 32 bits."""
    indices = RANDOM(0).integers(-2, limit + 2, shape)
    indices.flat[::7] += 1 << 32
    return indices


def type_of(array):
    element = {"float32": "f32", "float64": "f32", "int64": "i64"}[array.dtype.name]
    return f"tensor<{'x'.join(map(str, array.shape))}x{element}>"


def check_ir(body, inputs, expected):
    """`body` reads %0, %1, ... of the types !t0, !t1, ..., and defines %y of the type !y."""
    types = "".join(f"!t{k} = {type_of(x)}\n" for k, x in enumerate(inputs))
    arguments = ", ".join(f"%{k}: !t{k}" for k in range(len(inputs)))
    text = f"{types}!y = {type_of(expected)}\nfunc.func @main({arguments}) -> !y {{\n"
    check(f"{text}{body}\nreturn %y : !y\n}}", inputs, expected=[expected])


@pytest.mark.parametrize("before", [3, 4])
def test_pad(before):
    x = floats(9, 40)
    body = f"%y = gk.pad %0 at #gk.sizes<1, {before}> in (2.0 : f32) : !t0 to !y"
    check_ir(body, [x], np.pad(x, [(1, 2), (before, 8 - before)], constant_values=2))


@pytest.mark.parametrize("width", [5, 16])
def test_concat(width):
    x, y = floats(70, width), floats(70, 32)
    check_ir("%y = gk.concat %0, %1 along 1 : (!t0, !t1) -> !y", [x, y], np.hstack([x, y]))


def test_gather_gives_zeros_out_of_range():
    x, rows = floats(11, 24), wild_indices(11, 50, 1)
    body = """%at = gk.broadcast %1 : !t1 to tensor<50x24xi64>
              %y = gk.gather %0 at %at along 0 : (!t0, tensor<50x24xi64>) -> !y"""
    check_ir(body, [x, rows], np.where((rows >= 0) & (rows < 11), x[rows[:, 0] % 11], 0))


@pytest.mark.parametrize("m, k, n", [(70, 300, 131), (64, 16, 64), (3, 513, 40), (40, 5, 2)])
def test_contraction(m, k, n):
    a, b = floats(m, k, 1), floats(k, n)
    space = f"tensor<{m}x{k}x{n}xf32>"
    body = f"""%a = gk.broadcast %0 : !t0 to {space}
               %b = gk.broadcast %1 : !t1 to {space}
               %y = gk.dot %a, %b over [1] : {space} to !y"""
    check_ir(body, [a, b], (a.astype(np.float64) * b).sum(1, keepdims=True))


def test_reversed_scan():
    x = floats(5, 70, 9)
    expected = x[:, ::-1].cumsum(1, np.float64)[:, ::-1]
    check_ir("%y = gk.scan %0 along 1 reverse : !t0", [x], expected)


def test_scatter_drops_what_is_out_of_range():
    x, at = floats(60, 7), wild_indices(9, 60, 7)
    expected = np.stack([np.where(at == row, x, 0).sum(0, np.float64) for row in range(9)])
    check_ir("%y = gk.scatter sum %0 at %1 along 0 : (!t0, !t1) -> !y", [x, at], expected)


def test_segments_are_clamped():
    x, begins, ends = floats(30, 7), np.array([-5, 4, 20, 9]), np.array([3, 1 << 40, 20, 2])
    expected = np.stack([x[:3].sum(0), x[4:].sum(0), 0 * x[0], 0 * x[0]])
    body = "%y = gk.segment_sum %0 from %1 to %2 along 0 : (!t0, !t1, !t2) -> !y"
    check_ir(body, [x, begins, ends], expected)


@pytest.mark.parametrize("length, count", [(5, 5), (100, 12)])
def test_top_k_puts_the_earlier_of_equals_first(length, count):
    x = floats(11, length).round()
    check_ir("%y = gk.top_k %0 : !t0 to !y", [x], np.argsort(-x, 1, "stable")[:, :count])


def test_a_transposed_top_k():
    x = floats(11, 40)
    body = """%best = gk.top_k %0 : !t0 to tensor<11x6xi64>
              %y = gk.transpose %best [1, 0] : tensor<11x6xi64> to !y"""
    check_ir(body, [x], np.argsort(-x, 1, "stable")[:, :6].T)


def test_a_transposed_scatter():
    x, at = floats(60, 37), wild_indices(9, 60, 1)
    expected = np.stack([np.where(at == row, x, 0).sum(0, np.float64) for row in range(9)], 1)
    body = """%at = gk.broadcast %1 : !t1 to tensor<60x37xi64>
              %s = gk.scatter sum %0 at %at along 0 : (!t0, tensor<60x37xi64>) -> tensor<9x37xf32>
              %y = gk.transpose %s [1, 0] : tensor<9x37xf32> to !y"""
    check_ir(body, [x, at], expected)
