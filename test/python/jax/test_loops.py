"""Loops, branches and run-time sizes."""

import jax
import jax.numpy as jnp
import numpy as np
import pytest
from jax import export, lax
from programs import QUICK, assert_same, check, report, sample

import opweld.jax


def recur(w, xs, **options):
    def step(h, x):
        h = jnp.tanh(h * w + x)
        return h, h

    return lax.scan(step, xs[0], xs, **options)[1]


def test_scans_and_their_gradients():
    def f(w, xs):
        gradients = jax.grad(lambda *x: recur(*x).sum(), (0, 1))(w, xs)
        return gradients, recur(w, xs, reverse=True), recur(w, xs, unroll=2), recur(w, xs[:1] * 1j)

    check(f, sample(np.float32, 3), sample(np.float32, 5, 3), ulps=16)


def test_stacked_results_cost_linear_traffic():
    def moved(steps):
        return report(check(recur, w, sample(np.float32, steps, 256), ulps=16))["bytes_moved"]

    w = sample(np.float32, 256) / 4
    assert moved(48) < 5 * moved(12)


def test_loops_may_nest_branch_on_their_counters_and_read_what_they_write():
    def fill(i, x):
        row = lax.fori_loop(0, i, lambda j, y: y + x[j], x[i])
        row = lax.switch(
            i % 4 - 1, [jnp.negative, jnp.abs], lax.cond(i & 1, jnp.flip, jnp.copy, row)
        )
        return lax.dynamic_update_index_in_dim(x, row + x.sum(0, dtype=x.dtype), i, 0)

    def f(x):
        doubled = lax.while_loop(lambda s: s[0] < 9, lambda s: (2 * s[0], s[1] + 1), (1.0, x))
        return lax.fori_loop(1, 5, fill, x), doubled, lax.scan(lambda c, y: (c, y), 0, x[:0])

    check(f, sample(np.int32, 6, 3))


def test_a_constant_in_a_loop_is_one_parameter():
    table = sample(np.float32, 1000)
    module = check(lambda x: lax.fori_loop(0, 3, lambda _, y: y - table, x), table * 2)
    assert module.weight_bytes == table.nbytes


@pytest.mark.parametrize(
    ("steps", "length", "limit"), [(10**9, 1, "over 4,096 steps"), (600, 90, "over 50,000 ops")]
)
def test_a_long_loop_is_refused_before_it_is_built(steps, length, limit):
    def f(x):
        inner = lambda _, y: lax.fori_loop(0, length, lambda _, z: jnp.sin(z), y)  # noqa: E731
        return lax.fori_loop(0, steps, inner, x)

    with pytest.raises(opweld.UnsupportedError, match=limit):
        opweld.jax.compile(jax.jit(f).lower(1.0))


def exported(function, *shapes):
    scope = export.SymbolicScope()
    types = [
        jax.ShapeDtypeStruct(export.symbolic_shape(x, scope=scope), np.float32) for x in shapes
    ]
    return export.export(jax.jit(function))(*types)


def check_sizes(function, module, *shapes):
    inputs = [sample(np.float32, *shape, seed=k) for k, shape in enumerate(shapes)]
    assert_same(module(*inputs), jax.jit(function, compiler_options=QUICK)(*inputs), ulps=16)


def test_symbolic_shapes_become_run_time_sizes():
    def f(x, y):
        n = x.shape[1]
        return (
            jax.nn.softmax(x * y[:, None] + jnp.arange(n), -1).reshape(-1),
            jnp.pad(jnp.concatenate([x, x], 1)[:, 1::2], [(n, 0), (0, 1)]),
            lax.pad(y, 1.0, [(0, 1, 2)]),
            lax.dynamic_update_slice(
                x, lax.dynamic_slice(x, (y.argmin(), 0), (1, n)), (y.argmax(), 0)
            ),
            [x.mean(1), x.argmax(1), jnp.sort(x, 0), lax.top_k(x, n), jnp.tril(x)],
            recur(y, jnp.stack([y, -y, 2 * y])),
            y[:, None] * sample(np.float32, 300),
        )

    module = opweld.jax.compile(exported(f, "batch, n", "batch").mlir_module_serialized)
    assert module.size_names == ("batch", "n")
    check_sizes(f, module, (3, 5), (3,))
    check_sizes(f, module, (1, 1), (1,))
    with pytest.raises(opweld.Error, match="Expected value >= 1 for dimension variable 'n'"):
        module(np.ones((2, 0), np.float32), np.ones(2, np.float32))


def test_sizes_may_be_formulas():
    def f(x, y):
        return x[1:].reshape(-1, 2).sum(1) + y[: x.shape[0] // 2] + jnp.ones(x.shape[0] // 2)

    module = opweld.jax.compile(exported(f, "2 * b + 1", "b + 3"))
    check_sizes(f, module, (7,), (6,))
    for sizes in (8, 6), (7, 7):
        with pytest.raises(opweld.Error):
            module(*(np.ones(n, np.float32) for n in sizes))
