import functools
from operator import add, ge, gt, le, lt, mul, xor

import jax
import jax.numpy as jnp
import numpy as np
import pytest
from cases import check_exported, random_cases
from jax import lax
from jax._src.lax.windowed_reductions import _select_and_scatter
from numpy.lib.stride_tricks import sliding_window_view
from programs import check, report, sample

import opweld.jax

CUMULATIVE = lax.cumsum, lax.cumprod, lax.cummax, lax.cummin


def random_windows(rng):
    rank = rng.integers(1, 4)
    return rng.integers(3, 8, rank), {
        "window_dimensions": rng.integers(1, 5, rank).tolist(),
        "window_strides": rng.integers(1, 4, rank).tolist(),
        "padding": rng.integers(-1, 4, (rank, 2)).tolist(),
    }


def random_reduction(rng, dtype):
    shape, windows = random_windows(rng)
    for name in "base_dilation", "window_dilation":
        windows[name] = rng.integers(1, 3, len(shape)).tolist()
    bodies = {
        bool: [(lax.bitwise_or, False), (lax.bitwise_xor, False)],
        np.int8: [(lax.mul, 1), (lax.min, 127), (lambda a, b: jnp.where(b != 0, b, a), 0)],
        np.float32: [(lax.add, 0), (lax.max, -np.inf), (lax.max, 0.5)],
        np.complex64: [(lax.add, 0), (lax.mul, 1)],
    }[dtype]
    body, init = bodies[rng.integers(len(bodies))]
    return lambda x: lax.reduce_window(x, dtype(init), body, **windows), [sample(dtype, *shape)]


def test_windows_with_any_attributes_and_body():
    check(*random_cases(random_reduction, [bool, np.int8, np.float32, np.complex64], 4), ulps=16)


@pytest.mark.parametrize(("window", "stride"), [((2, 3), 2), ((1, 45), 1), ((3, 20), 7)])
def test_several_operands_are_combined_in_row_major_order(window, stride):
    def first_largest(a, b):
        return tuple(jnp.where(a[0] >= b[0], p, q) for p, q in zip(a, b, strict=True))

    @opweld.jax.jit
    def f(*operands):
        return lax.reduce_window(operands, (-1, 0), first_largest, window, (1, stride))[1]

    operands = sample(np.int32, 3, 100) % 9, np.arange(300).reshape(3, 100)
    x, y = (
        sliding_window_view(z, window)[:, ::stride].reshape(-1, np.prod(window)) for z in operands
    )
    np.testing.assert_array_equal(f(*operands).ravel(), y[np.arange(len(y)), x.argmax(1)])


def test_padding_holds_the_initial_value():
    f = opweld.jax.jit(lambda x: lax.reduce_window(x, 10, lax.add, (2,), (2,), [(1, 0)]))
    assert f(np.int32([1, 2, 3])).tolist() == [21, 15]


def test_running_reductions():
    def f(x, z):
        return [
            [g(y, axis, reverse) for g, y in [*((g, x) for g in CUMULATIVE), (lax.cumprod, z)]]
            + [lax.cumlogsumexp(x, axis, reverse)]
            for axis, reverse in [(0, False), (1, True)]
        ]

    check(f, sample(np.float32, 3, 37), sample(np.complex64, 3, 37), ulps=16)


@pytest.mark.parametrize("function", [lax.cummax, lax.cumlogsumexp])
def test_a_running_reduction_is_not_quadratic(function):
    x = sample(np.float64, 1 << 20)
    with jax.enable_x64():
        y = opweld.jax.jit(function)(x)
    ufunc = np.maximum if function is lax.cummax else np.logaddexp
    np.testing.assert_allclose(y, ufunc.accumulate(x), 1e-12)


def unpooled(x, source, init, stays, body, window_dimensions, window_strides, padding):
    """By the specification. Where there is padding, XLA takes the taps in another order."""
    y, before = np.full(x.shape, init, x.dtype), np.array(padding)[:, 0]
    for window in np.ndindex(source.shape):
        corner = np.multiply(window, window_strides) - before
        places = (corner + tap for tap in np.ndindex(*window_dimensions))
        inside = [tuple(p) for p in places if ((p >= 0) & (p < x.shape)).all()]
        chosen = functools.reduce(lambda a, b: a if stays(x[a], x[b]) else b, inside)
        y[chosen] = body(y[chosen], source[window])
    return y


@pytest.mark.parametrize("seed", range(8))
def test_select_and_scatter_with_ties_and_any_bodies(seed):
    rng = np.random.default_rng(seed)
    shape, windows = random_windows(rng)
    windows["padding"] = [(rng.integers(n), rng.integers(n)) for n in windows["window_dimensions"]]
    x = sample(np.int32, *shape) % 4
    source = sample(np.int32, *lax.reduce_window_shape_tuple(shape, *windows.values())) % 6
    stays, body, init = [(ge, add, 0), (lt, add, 7), (gt, xor, 0), (le, mul, 1)][seed % 4]

    def f(x, source):
        return _select_and_scatter(x, stays, *windows.values(), source, np.int32(init), body)

    expected = unpooled(x, source, init, stays, body, **windows)
    np.testing.assert_array_equal(opweld.jax.jit(f)(x, source), expected)


def pooling_gradient(x):
    pool = functools.partial(lax.reduce_window, window_strides=(1, 2, 1), padding="SAME")
    return jax.grad(lambda x: jnp.square(pool(x, -np.inf, lax.max, (1, 3, 1))).sum())(x)


def test_the_gradient_of_pooling_is_not_serial():
    module = check(pooling_gradient, sample(np.float32, 2, 9, 16), ulps=1)
    assert "scatter" not in {kernel["schedule"] for kernel in report(module)["kernels"]}


def test_the_gradients_of_average_pooling():
    def pooled(x):
        shapes = [((1, 2, 3), (1, 2, 3)), ((1, 3, 2), (1, 2, 2))]
        sums = [lax.reduce_window(x, 0.0, lax.add, *shape, "SAME") for shape in shapes]
        return sum(jnp.square(y).sum() for y in sums)

    check(jax.grad(pooled), sample(np.float32, 2, 9, 7), ulps=4)


def test_run_time_sizes():
    def f(x):
        pooled = x
        for _ in range(3):
            pooled = lax.reduce_window(pooled, 0.0, lax.add, (1, 3, 1), (1, 2, 1), "SAME")
        return pooled, pooling_gradient(x), lax.cumsum(x, 1), lax.cummax(x, 0, reverse=True)

    calls = [(sample(np.float32, *shape, 2),) for shape in [(1, 5), (3, 28)]]
    check_exported(f, ["b, n, _"], calls, ulps=4)
