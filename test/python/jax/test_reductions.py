"""Reductions and sorts, whose regions are recognised or else run."""

import jax.numpy as jnp
import numpy as np
import pytest
from jax import lax
from programs import assert_same, check, check_text, report, sample

import opweld.jax

TIES = np.array([[1, np.nan, 3, -np.nan, 3], [-0.0, 0, -np.inf, -1, -1], [-np.inf] * 5], np.float32)


def test_plain_bodies_with_any_initial_value():
    def f(x, z, init):
        def both(a, b):
            return a[0] + b[0], lax.max(a[1], b[1])

        return (
            [g(x, axes) for g in (jnp.sum, jnp.prod, jnp.max, jnp.all) for axes in (1, (0, 2))],
            lax.reduce(x, init, lax.min, [2, 0]),
            lax.reduce((x, x), (np.int32(0), init), both, [1]),
            [z.sum(0), z.prod(1), z.max(), z[:0].prod(0), x[:0].sum(0)],
        )

    check(f, sample(np.int32, 3, 4, 5), sample(np.complex64, 3, 7), np.int32(-5), ulps=8)


def test_any_other_body_keeps_the_order_of_the_elements():
    def compose(f, g):
        return f[0] * g[0], jnp.where(True, f[1] * g[0] + g[1], 0)

    def f(a, b):
        unit = np.uint32(1), np.uint32(0)
        chains = [lax.reduce((a[:n], b[:n]), unit, compose, [0]) for n in (1, 2, 7, 22)]
        return chains, lax.reduce(a, np.uint32(0), lax.bitwise_xor, [0, 1])

    check(f, sample(np.uint32, 22, 3) | 1, sample(np.uint32, 22, 3, seed=1))


def test_argmax_finds_the_first_nan_or_extreme():
    def f(*inputs):
        return [g(x, axis) for x in inputs for g in (jnp.argmax, jnp.argmin) for axis in (0, 1)]

    check(f, TIES, sample(bool, 4, 6), sample(np.uint8, 4, 6) // 100)


def test_argmax_is_one_kernel():
    module = check(lambda x: jnp.argmax(x, 1), sample(np.float32, 64, 1000))
    assert len(report(module)["kernels"]) == 1


def test_sorts_are_stable_for_any_number_of_keys():
    def f(x, i, flags, z):
        return (
            [jnp.argsort(x, axis, descending=down) for axis in (0, 1) for down in (False, True)],
            [lax.sort((flags, i, x), num_keys=n) for n in (1, 2, 3)],
            [jnp.sort(x), jnp.sort(z, 0), lax.top_k(x, 4), lax.top_k(i, 2, axis=0)],
            lax.approx_min_k(z.real, 2),
        )

    z = sample(np.complex64, 3, 5)
    check(f, TIES, sample(np.int8, 3, 5) // 100, sample(bool, 3, 5), z.real.round() + 1j * z.imag)


@pytest.mark.parametrize(
    ("comparison", "key"),
    [
        ("%c = stablehlo.compare GT, %a, %b", lambda x: -x),
        ("%c = stablehlo.compare GT, %b, %a", lambda x: x),
        ("%d = stablehlo.subtract %b, %a : !s\n %c = stablehlo.compare LT, %d, %o", lambda x: -x),
    ],
)
def test_other_comparators(comparison, key):
    module = opweld.jax.compile(f"""
    !v = tensor<?xi32>
    !s = tensor<i32>
    func.func @main(%x: !v, %y: !v) -> !v {{
      %o = stablehlo.constant dense<0> : !s
      %0:2 = "stablehlo.sort"(%x, %y) ({{
      ^bb0(%a: !s, %b: !s, %p: !s, %q: !s):
        {comparison} : (!s, !s) -> tensor<i1>
        stablehlo.return %c : tensor<i1>
      }}) : (!v, !v) -> (!v, !v)
      return %0#1 : !v
    }}""")
    x, y = sample(np.int32, 40) >> 29, np.arange(40, dtype=np.int32)
    assert_same(module(x, y), [y[np.argsort(key(x), kind="stable")]])


@pytest.mark.parametrize(("shape", "axis"), [((4, 3, 5), 1), ((6, 3), 1), ((3, 7), 0)])
def test_batch_norms(shape, axis):
    settings = f"{{epsilon = 0.01 : f32, feature_index = {axis} : i64}}"
    text = f"""
    !x = tensor<{"x".join(map(str, shape))}xf32>
    !c = tensor<3xf32>
    func.func @main(%x: !x, %dy: !x, %g: !c, %b: !c) -> (!x, !c, !c, !x, !x, !c, !c) {{
      %y, %m, %v = "stablehlo.batch_norm_training"(%x, %g, %b) {settings}
        : (!x, !c, !c) -> (!x, !c, !c)
      %z = "stablehlo.batch_norm_inference"(%dy, %g, %b, %m, %v) {settings}
        : (!x, !c, !c, !c, !c) -> !x
      %dx, %dg, %db = "stablehlo.batch_norm_grad"(%x, %g, %m, %v, %dy) {settings}
        : (!x, !c, !c, !c, !x) -> (!x, !c, !c)
      return %y, %m, %v, %z, %dx, %dg, %db : !x, !c, !c, !x, !x, !c, !c
    }}"""
    shapes = [shape, shape, [3], [3]]
    check_text(text, *(sample(np.float32, *x, seed=k) for k, x in enumerate(shapes)), ulps=16)
