import jax.numpy as jnp
import numpy as np
import pytest
from jax import lax
from programs import assert_same, check, check_text, report, sample


@pytest.mark.parametrize("dtype", [bool, jnp.bfloat16, np.uint64, np.complex64])
def test_views_pads_and_joins(dtype):
    def f(x, fill):
        paddings = [[(1, 2, 0), (0, 0, 2)], [(-1, 1, 1), (2, -3, 3)], [(-5, 4, 0), (0, 0, 0)]]
        return (
            [lax.pad(x, y, widths) for widths in paddings for y in (fill, np.ones((), dtype))],
            lax.pad(x[:0], fill, [(1, 1, 2), (0, 0, 1)]),
            lax.broadcast_in_dim(x[:, :1], (2, 3, 5), (1, 2)),
            lax.reshape(x, (2, 6), (1, 0)),
            jnp.concatenate([x[::-1, 1::2], x[:, :0], x], 1),
        )

    check(f, sample(dtype, 3, 4), sample(dtype))


def test_iotas_of_any_type():
    types = [np.uint8, jnp.bfloat16, np.complex64]
    check(lambda: [lax.broadcasted_iota(t, (2, n), 1) for t in types for n in (3, 300)])


@pytest.mark.parametrize(("dtype", "index"), [(np.float32, np.int8), (np.complex64, np.uint64)])
def test_slices_and_updates_at_starts_from_data_are_clamped(dtype, index):
    def f(x, update, i, j):
        one, far = index(1), index(99)
        corners = [(i, one, one), (far, one, j), (i, one, j), (one, i, j), (one, far, one)]
        slices = [
            lax.dynamic_slice(x, corner, update.shape, allow_negative_indices=False)
            for corner in corners
        ]
        return slices, [
            lax.dynamic_update_slice(x, update, corner, allow_negative_indices=False)
            for corner in corners
        ]

    x, update = sample(dtype, 4, 5, 6), sample(dtype, 2, 3, 2)
    limits = np.iinfo(index)
    module = check(f, x, update, index(1), index(3))
    for i, j in (limits.min, limits.max), (limits.max, limits.min):
        corner = [min(max(i, 0), 2), 1, min(max(j, 0), 4)]
        box = tuple(slice(a, a + n) for a, n in zip(corner, update.shape, strict=True))
        results, updated = module(x, update, index(i), index(j)), x.copy()
        updated[box] = update
        assert_same([results[2], results[7]], [x[box], updated])


def test_an_update_costs_only_what_it_writes():
    def f(x, row, i):
        return lax.dynamic_update_slice(2 * x, row, (i, 0))

    x = sample(np.float32, 256, 64)
    assert report(check(f, x, x[:1], 7))["bytes_moved"] < 2.1 * x.nbytes


def test_broadcast_tuples_and_map():
    text = """
    !v = tensor<3xf32>
    !s = tensor<f32>
    func.func @main(%x: !v, %y: !v) -> tensor<2x3xf32> {
      %pair = stablehlo.tuple %x, %y : tuple<!v, !v>
      %second = stablehlo.get_tuple_element %pair[1] : (tuple<!v, !v>) -> !v
      %0 = "stablehlo.map"(%x, %second) ({
      ^bb0(%a: !s, %b: !s):
        %c = stablehlo.constant dense<0.5> : !s
        %d = stablehlo.multiply %b, %c : !s
        %e = stablehlo.subtract %a, %d : !s
        stablehlo.return %e : !s
      }) {dimensions = array<i64: 0>} : (!v, !v) -> !v
      %1 = stablehlo.broadcast %0, sizes = [2] : (!v) -> tensor<2x3xf32>
      return %1 : tensor<2x3xf32>
    }"""
    check_text(text, sample(np.float32, 3), sample(np.float32, 3, seed=1))
