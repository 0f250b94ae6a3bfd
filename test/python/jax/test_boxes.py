"""Gather and scatter."""

import functools

import jax
import jax.numpy as jnp
import numpy as np
import pytest
from cases import check_exported, random_cases
from jax import lax
from programs import assert_same, check, report, sample

import opweld
import opweld.jax


def random_boxes(rng):
    """The operand's shape, indices, the sizes of a box, and the five lists of axes."""
    shape = rng.integers(1, 6, rng.integers(1, 5))
    roles = rng.choice(["batch", "dropped", "kept"], len(shape), p=[0.2, 0.3, 0.5])
    batch, dropped, kept = (np.flatnonzero(roles == x) for x in ("batch", "dropped", "kept"))
    sizes = np.where(roles == "kept", rng.integers(1, shape + 1), 1)
    indexed = rng.permutation([k for k in (*dropped, *kept) if rng.random() < 0.7]).astype(int)
    outer = np.array([*shape[batch], *rng.integers(1, 4, rng.integers(3))], int)
    places = rng.permutation(len(outer))
    indices = rng.integers(-1, 5, (*outer[np.argsort(places)], len(indexed)))
    windows = np.sort(rng.permutation(len(outer) + len(kept))[: len(kept)])
    axes = [tuple(x.tolist()) for x in (windows, dropped, indexed, batch, places[: len(batch)])]
    return shape, indices.astype(rng.choice(["i1", "i8", "u4"])), sizes.tolist(), axes


def gather_of(sizes, axes):
    numbers = lax.GatherDimensionNumbers(*axes)
    return functools.partial(
        lax.gather, dimension_numbers=numbers, slice_sizes=sizes, mode="promise_in_bounds"
    )


def random_gather(rng, dtype):
    shape, indices, sizes, axes = random_boxes(rng)
    return gather_of(sizes, axes), [sample(dtype, *shape), indices]


def test_gathers_with_any_attributes():
    check(*random_cases(random_gather, [np.float32, np.complex64, bool, np.uint8], 6))


def random_scatter(rng, dtype):
    shape, indices, sizes, axes = random_boxes(rng)
    if indices.size == 0:
        # XLA then drops all updates but one.
        return random_scatter(rng, dtype)
    x = sample(dtype, *shape)
    updates = sample(dtype, *jax.eval_shape(gather_of(sizes, axes), x, indices).shape, seed=1)
    # XLA drops a window that is partly out of range.
    for k, axis in enumerate(axes[2]):
        if sizes[axis] > 1:
            indices[..., k] %= int(shape[axis]) - sizes[axis] + 1
    kinds = [lax.scatter, lax.scatter_add, lax.scatter_sub, lax.scatter_mul, lax.scatter_min]
    scatter = rng.choice(kinds if dtype is not bool else [lax.scatter, lax.scatter_max])
    numbers = lax.ScatterDimensionNumbers(*axes)
    return functools.partial(scatter, dimension_numbers=numbers), [x, indices, updates]


def test_scatters_with_any_attributes():
    check(*random_cases(random_scatter, [np.float32, np.int16, np.complex64, bool], 5), ulps=16)


def test_few_rows_of_a_table_are_merged_apart_from_it():
    def f(table, ids, rows):
        return table.at[ids].add(rows), table.at[ids].min(rows)

    table, rows = sample(np.float32, 500, 32), sample(np.float32, 6, 32)
    module = check(f, table, np.int32([7, 0, 500, 7, -501, 499]), rows, ulps=2)
    assert report(module)["workspace_bytes"] < table.nbytes


def test_what_lies_inside_of_a_window_counts():
    numbers = lax.ScatterDimensionNumbers((1, 2), (), (0, 1))
    f = opweld.jax.jit(lambda x, i: lax.scatter_add(x, i, jnp.ones((3, 2, 2), x.dtype), numbers))
    y = f(np.zeros((3, 3), np.int32), np.int32([[-1, -1], [1, 2], [2**31 - 1, 0]]))
    assert y.tolist() == [[1, 0, 0], [0, 0, 1], [0, 0, 1]]


def test_several_operands_meet_their_updates_in_order():
    text = """func.func @main(%x: tensor<3xi32>, %i: tensor<4xui64>, %u: tensor<4xi32>)
        -> (tensor<3xi32>, tensor<3xi32>) {
      %0:2 = "stablehlo.scatter"(%x, %x, %i, %u, %u) ({
      ^bb0(%a: tensor<i32>, %b: tensor<i32>, %c: tensor<i32>, %d: tensor<i32>):
        %1 = stablehlo.subtract %c, %a : tensor<i32>
        stablehlo.return %1, %a : tensor<i32>, tensor<i32>
      }) {scatter_dimension_numbers = #stablehlo.scatter<inserted_window_dims = [0],
            scatter_dims_to_operand_dims = [0], index_vector_dim = 1>}
        : (tensor<3xi32>, tensor<3xi32>, tensor<4xui64>, tensor<4xi32>, tensor<4xi32>)
        -> (tensor<3xi32>, tensor<3xi32>)
      return %0#0, %0#1 : tensor<3xi32>, tensor<3xi32>
    }"""
    inputs = np.int32([1, 2, 3]), np.uint64([2, 0, 2, 2**64 - 1]), np.int32([10, 20, 40, 80])
    assert_same(opweld.jax.compile(text)(*inputs), [np.int32([19, 2, 33]), np.int32([1, 2, 7])])


def test_a_call_fails_if_too_many_updates_of_an_unknown_body_meet():
    f = opweld.jax.jit(lambda x, indices: x.at[indices].apply(lambda y: 2 * y + 1))
    x = np.zeros(4, np.int32)
    assert f(x, np.arange(40) % 4).tolist() == [1023] * 4
    with pytest.raises(opweld.Error, match="over 32 updates meet in one element"):
        f(x, np.zeros(40, np.int32))


def test_one_update_in_each_row_joins_its_neighbours():
    def f(x, labels):
        return jax.grad(lambda y: jnp.take_along_axis(jnp.sin(y), labels, 1).sum())(x)

    module = check(f, sample(np.float32, 3, 20), np.int32([[4], [-1], [20]]), ulps=4)
    assert len(report(module)["kernels"]) == 1


def test_a_box_at_a_fixed_place_joins_its_neighbours():
    def f(u):
        return u.at[1:-1, 2:].set(u[2:, :-2] * 2).at[0].set(1).at[:, -1].set(u[:, 0])

    assert len(report(check(f, sample(np.float32, 9, 20)))["kernels"]) == 1
    check(lambda u: f(u).at[9].set(3), sample(np.complex64, 9, 4))


def test_run_time_sizes():
    def f(table, ids):
        rows = table[ids]
        return rows, table.at[ids].add(rows), table.T[:, ids[0]], table.at[ids, ids].max(1.0)

    calls = [
        (sample(np.float32, rows, width), np.arange(2 * n, dtype=np.int32).reshape(2, n) % 3)
        for rows, width, n in [(3, 4, 1), (6, 3, 5)]
    ]
    check_exported(f, ["v, d", "_, n"], calls, ulps=4)
