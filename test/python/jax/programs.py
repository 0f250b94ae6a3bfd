"""Makes StableHLO with JAX or from text, and compares opweld's results with XLA's."""

import json

import jax
import jax.numpy as jnp
import ml_dtypes
import numpy as np
from jax.extend import backend

import opweld.jax

# XLA then compiles several times as fast.
QUICK = {"xla_backend_optimization_level": 0}


def sample(dtype, *shape, seed=0):
    rng = np.random.default_rng([seed, *shape])
    if jnp.issubdtype(dtype, jnp.integer):
        info = np.iinfo(dtype)
        return rng.integers(info.min, info.max, shape, dtype, endpoint=True)
    x = rng.standard_normal(shape)
    if jnp.issubdtype(dtype, jnp.complexfloating):
        x = x + 1j * rng.standard_normal(shape)
    return np.asarray(x > 0 if dtype is bool else x, dtype)


def assert_same(results, expected, ulps=0):
    """Without `ulps`, zeros must have the same sign. With them, of the result's largest element."""
    expected = jax.tree.leaves_with_path(expected)
    assert len(results) == len(expected)
    for got, (path, want) in zip(results, expected, strict=True):
        want, where = np.asarray(want), jax.tree_util.keystr(path)
        assert (got.dtype, got.shape) == (want.dtype, want.shape), where
        if want.dtype.kind in "biu":
            np.testing.assert_array_equal(got, want, where)
            continue
        bound = ulps * float(ml_dtypes.finfo(want.dtype).eps)
        got, want = got.astype(np.complex128), want.astype(np.complex128)
        largest = np.abs(want[np.isfinite(want)]).max(initial=0)
        np.testing.assert_allclose(got, want, 0, bound * largest, err_msg=where)
        if not ulps:
            signs = (np.signbit(x.real[want == 0]) for x in (got, want))
            np.testing.assert_array_equal(*signs, where)


def check(function, *inputs, ulps=0):
    """Returns the module."""
    with jax.enable_x64():
        lowered = jax.jit(function).lower(*inputs)
        module = opweld.jax.compile(lowered)
        assert_same(module(*jax.tree.leaves(inputs)), lowered.compile(QUICK)(*inputs), ulps)
    return module


def check_text(text, *inputs, ulps=0):
    """For the ops that JAX does not write."""
    client = backend.get_backend("cpu")
    with jax.enable_x64():
        program = client.compile_and_load(text, client.devices()[:1])
        expected = program.execute([jax.device_put(x) for x in inputs])
    assert_same(opweld.jax.compile(text)(*inputs), expected, ulps)


def report(module):
    return json.loads(module.explain("json"))
