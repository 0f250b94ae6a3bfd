"""Many seeded cases as one program, and one program for many sizes."""

import os

import jax
import numpy as np
from jax import export
from programs import QUICK, assert_same

import opweld.jax


def random_cases(make, dtypes, count):
    """For `check`. `make(rng, dtype)` is a function and its inputs. `OPWELD_SEED` varies them."""
    rng = np.random.default_rng(int(os.environ.get("OPWELD_SEED", 0)))
    with jax.enable_x64():
        functions, inputs = zip(*(make(rng, dtype) for dtype in dtypes * count), strict=True)
    return lambda *given: [f(*x) for f, x in zip(functions, given, strict=True)], *inputs


def check_exported(function, shapes, calls, ulps=0):
    """`shapes` names the run-time sizes of each input, as for `export.symbolic_args_specs`."""
    jitted = jax.jit(function, compiler_options=QUICK)
    types = export.symbolic_args_specs(calls[0], tuple(shapes))
    module = opweld.jax.compile(export.export(jax.jit(function))(*types))
    for inputs in calls:
        assert_same(module(*inputs), jitted(*inputs), ulps)
