import itertools

import jax.numpy as jnp
import numpy as np
import pytest
from jax import lax
from programs import assert_same, check, sample

import opweld.jax


def test_every_kind_of_triangular_system():
    def f(a, b):
        names = ["left_side", "lower", "transpose_a"]
        kinds = [dict(zip(names, x, strict=True)) for x in itertools.product([0, 1], repeat=3)]
        kinds += [{"transpose_a": 1, "conjugate_a": 1}, {"unit_diagonal": 1}]
        return [
            lax.linalg.triangular_solve(a, b, **{k: bool(x) for k, x in y.items()}) for y in kinds
        ]

    a = sample(np.complex64, 2, 3, 3) + 4 * np.eye(3, dtype=np.float32)
    check(f, a, sample(np.complex64, 2, 3, 3, seed=1), ulps=16)


@pytest.mark.parametrize(("dtype", "order"), [(np.float64, 7), (np.complex64, 4)])
def test_cholesky_is_nan_unless_positive_definite(dtype, order):
    root = sample(dtype, 2, order, order)
    a = root @ root.conj().mT + np.eye(order, dtype=dtype)
    a[1, 2, 2] = -1
    check(jnp.linalg.cholesky, a, ulps=64)


def test_cholesky_of_the_upper_triangle():
    module = opweld.jax.compile("""
    func.func @main(%a: tensor<3x3xcomplex<f32>>) -> tensor<3x3xcomplex<f32>> {
      %0 = stablehlo.cholesky %a, lower = false : tensor<3x3xcomplex<f32>>
      return %0 : tensor<3x3xcomplex<f32>>
    }""")
    u = np.triu(sample(np.complex64, 3, 3), 1) + 2 * np.eye(3, dtype=np.float32)
    assert_same(module(np.triu(u.conj().T @ u)), [u], ulps=8)


@pytest.mark.parametrize("shape", [(2, 3, 2), (2, 1, 69)])
def test_fourier_transforms(shape):
    def f(z):
        inverses = [jnp.fft.irfft2(z, (shape[1], n)) for n in (shape[2], shape[2] + 1)]
        return jnp.fft.fft(z), jnp.fft.ifftn(z), jnp.fft.rfft2(z.real), inverses

    check(f, sample(np.complex64, *shape), ulps=16)
