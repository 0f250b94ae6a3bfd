"""Calls on the arrays of PyTorch and JAX, and on anything else with DLPack."""

import subprocess
import sys
from pathlib import Path

import jax
import jax.numpy as jnp
import numpy as np
import pytest
import torch
from graphs import adder, stepper
from numpy.testing import assert_array_equal
from torch.testing import assert_close

import opweld

TYPES = ["bool", "uint8", "int32", "float16", "bfloat16", "float32", "complex64"]


def ramp(rows=4, columns=6, dtype=torch.float32):
    return (torch.arange(rows * columns) % 50).reshape(rows, columns).to(dtype)


class Versioned:
    """Has nothing but DLPack."""

    def __init__(self, array):
        self.array = array

    def __dlpack__(self, **keywords):
        return self.array.__dlpack__(**keywords)


class Unversioned(Versioned):
    def __dlpack__(self, stream=None):
        return self.array.__dlpack__()


@pytest.mark.parametrize("dtype", TYPES)
def test_tensors_give_tensors(dtype):
    x = ramp(dtype=getattr(torch, dtype))
    for a in (x, x.T.contiguous().T):
        (y,) = adder(dtype)(a, x)
        assert type(y) is torch.Tensor and y.data_ptr() % 64 == 0
        assert_close(y, x + x, rtol=0, atol=0)


@pytest.mark.parametrize("dtype", TYPES)
def test_jax_arrays_give_jax_arrays(dtype):
    x = jnp.arange(24).reshape(4, 6).astype(dtype)
    (y,) = adder(dtype)(x, x)
    assert isinstance(y, jax.Array)
    assert_array_equal(y, x + x, strict=True)


def test_the_first_argument_decides_the_kind():
    kinds = {np.ndarray: ramp().numpy(), torch.Tensor: ramp(), jax.Array: jnp.asarray(ramp())}
    for kind, first in kinds.items():
        for second in kinds.values():
            (y,) = adder()(first, second)
            assert isinstance(y, kind)
            assert_array_equal(y, 2 * ramp())


def test_empty_tensors_pass():
    for x in (ramp(0), jnp.zeros((0, 6))):
        assert adder()(x, x)[0].shape == (0, 6)


@pytest.mark.parametrize("wrap", [lambda x: x, Versioned, Unversioned])
@pytest.mark.parametrize("columns", [slice(0, 12), slice(1, 12, 2)])
def test_an_update_reaches_the_callers_memory(wrap, columns):
    whole, expected = ramp(5, 12), ramp(5, 12)
    w = wrap(whole[1:, columns])
    assert stepper()(w, torch.ones_like(whole[1:, columns]), torch.ones(1))[0] is w
    expected[1:, columns] -= 1
    assert_close(whole, expected)


def test_a_result_outlives_its_module():
    module = opweld.load(bytes(adder()))
    x = ramp(300, 300)
    y, z = module(x, x)[0], module(jnp.asarray(x), x)[0]
    del module
    adder()(-x, x)
    assert_array_equal(y, 2 * x)
    assert_array_equal(z, 2 * x)


def test_what_cannot_change_is_no_target():
    frozen = ramp().numpy()
    frozen.flags.writeable = False
    for w in (Versioned(frozen), jnp.asarray(frozen)):
        assert_array_equal(adder()(ramp(), w)[0], 2 * frozen)
        with pytest.raises(opweld.Error, match="updated in place, but is read-only"):
            stepper()(w, ramp(), 1.0)


def test_a_pending_conjugation_or_negation_counts():
    z = (ramp() * (1 + 2j)).conj()
    assert_close(adder("complex64")(z, z)[0], 2 * z)
    for x in (z.imag, z.imag[1:2, 1:2]):
        assert_close(adder()(x, x)[0], 2 * x)


def test_a_gradient_is_not_lost_in_silence():
    w = torch.nn.Parameter(ramp())
    with pytest.raises(opweld.Error, match="requires a gradient"):
        adder()(w, ramp())
    with torch.no_grad():
        stepper()(w, ramp(), torch.ones(1))
        stepper()(w, ramp(), 1)
    assert_close(w.detach(), -ramp())


@pytest.mark.parametrize(
    "tensor", [ramp().to("meta"), ramp().to_sparse(), ramp(dtype=torch.float8_e5m2)], ids=range(3)
)
def test_a_tensor_without_usable_memory_is_refused(tensor):
    with pytest.raises(opweld.Error, match=r"input 1 \(b\)"):
        adder()(ramp(), tensor)


def test_a_launch_on_addresses_can_use_pytorchs_threads():
    x, y = ramp(1000, 1000), torch.empty(1000, 1000)
    module = adder()._loaded
    binding = module.bind_symbols(x.shape)
    assert opweld._native.has_openmp() and module.bind_symbols(x.shape) is binding
    for threads in (0, 1, 3):
        binding.launch([x.data_ptr()] * 2, [y.zero_().data_ptr()], threads, openmp=True)
        assert_close(y, 2 * x)
    with pytest.raises(opweld.Error, match="one address for each"):
        binding.launch([x.data_ptr()], [y.data_ptr()])


@pytest.mark.parametrize("order", ["opweld, torch, triton, jax", "triton, jax, torch, opweld"])
def test_each_library_keeps_its_own_llvm(order):
    script = f"""
import gc, sys
gc.disable()  # It would take a quarter of the time.
sys.path.insert(0, {str(Path(__file__).parent)!r})
import {order}
import graphs
from triton._C.libtriton import llvm
llvm.init_targets()
x = torch.ones(2, 3)
y = jax.jit(lambda y: y * 3)(jax.numpy.asarray(graphs.adder()(x, x)[0]))
assert graphs.stepper()(x, y, 1.0)[1] == 36
"""
    subprocess.run([sys.executable, "-c", script], check=True)


@pytest.mark.parametrize("step", [1, 2], ids=["in place", "through a copy"])
@pytest.mark.parametrize("as_output", [False, True])
def test_autograd_notices_that_a_saved_tensor_was_overwritten(step, as_output):
    x, weight = torch.ones(4 * step)[::step], torch.ones(4, requires_grad=True)
    loss = (weight * x).sum()
    g = opweld.Graph()
    given = g.input("x", [4])
    if as_output:
        g.output(given * 2)
        opweld.compile(g)(torch.ones(4), out=[x])
    else:
        g.output(g.Assign(given, given * 2))
        opweld.compile(g)(x)
    with pytest.raises(RuntimeError, match="modified by an inplace operation"):
        loss.backward()
