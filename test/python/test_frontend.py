"""The values that the front doors build with: folding must give what a kernel gives."""

import numpy as np
import pytest

import opweld
from opweld._frontend import Builder, Refusals


def run(builder, values, *arrays):
    graph = builder.finish([(f"y{k}", x) for k, x in enumerate(values)])
    return opweld.compile(graph)(*arrays)


def assert_folds_as_it_runs(steps, *arrays):
    builder = Builder("m")
    folded = steps(*map(builder.constant, arrays))
    computed = steps(*(builder.input("x", x.dtype, x.shape) for x in arrays))
    assert all(x.known is not None for x in folded)
    for value, result in zip(folded, run(builder, computed, *arrays), strict=True):
        np.testing.assert_array_equal(value.known, result, strict=True)


ARITHMETIC = ["add", "sub", "mul", "div", "eq", "ne", "lt", "le", "gt", "ge"]
OF_INTEGERS = ARITHMETIC + ["floor_div", "mod", "floor_mod", "min", "max"]


@pytest.mark.parametrize("dtype", ["int8", "uint8", "int32", "int64", "uint64"])
def test_integers_fold_as_they_run(dtype):
    limits = np.iinfo(dtype)
    numbers = np.array([0, 1, -1, 2, -3, 7]).astype(dtype)
    x = np.concatenate([numbers, np.array([limits.min, limits.max], dtype)])

    def steps(a, b):
        unary = [a.map(kind) for kind in ("neg", "abs", "sign")]
        casts = [a.to(other) for other in ("bool", "int16", "uint32", "float32")]
        totals = [a.reduce(kind, [0]) for kind in ("sum", "prod", "max", "min")]
        return [a.map(kind, b) for kind in OF_INTEGERS] + unary + casts + totals

    assert_folds_as_it_runs(steps, x, x[:, None])


def test_floats_and_moves_fold_as_they_run():
    x = np.array([[0, -0.5, 2.5], [0.1, -7, 3e9]], np.float32)

    def steps(a, b):
        first = a.builder.constant([2, 0])
        moves = [a.transpose([1, 0]), a.flip(1), a.take(1, first), a.narrow(1, 0, 2, 2)]
        joined = a.builder.concat([a, a], -1).reshape([-1, 4]).unsqueeze(0)
        return [a.map(kind, b) for kind in ARITHMETIC] + moves + [joined, a.to("int64")]

    assert_folds_as_it_runs(steps, x, x[0])


def test_formulas_of_sizes_give_what_their_numbers_give():
    builder = Builder("m")
    x = builder.input("x", "float32", [builder.symbol("rows"), builder.symbol("columns")])
    rows, columns = x.shape
    a = builder.constant([rows, columns - 4, 3, -rows], "int64")
    values = [a.map(kind, a.unsqueeze(1)) for kind in OF_INTEGERS]
    assert all(value.known is not None for value in values)
    module = opweld.compile(builder.finish([("y", value) for value in values]))
    for m, n in (0, 0), (1, 4), (3, 7), (5, 2):
        b = builder.constant([m, n - 4, 3, -m], "int64")
        for kind, result in zip(OF_INTEGERS, module(np.ones((m, n), "f4")), strict=True):
            np.testing.assert_array_equal(result, b.map(kind, b.unsqueeze(1)).known, kind)


def test_shape_arithmetic_stays_a_size():
    builder = Builder("m")
    x = builder.input("x", "float32", [builder.symbol("batch"), builder.symbol("length"), 12])
    shape = builder.constant(x.shape, "int64")
    target = builder.concat([shape.narrow(0, 0, 2), builder.constant([-1, 4])], 0)
    assert target.map("eq", -1).array("a test").tolist() == [False, False, True, False]
    y = x.reshape(target.sizes("the shape"))
    assert y.shape == (*x.shape[:2], 3, 4)
    with pytest.raises(opweld.UnsupportedError, match="the shape depends on data"):
        x.to("int64").sizes("the shape")


def test_moves_with_run_time_sizes():
    builder = Builder("m")
    x = builder.input("x", "float32", [builder.symbol("rows"), 4])
    fill = builder.input("fill", "float32", [])
    places = builder.constant([[3, 9]])
    values = [
        x.pad([1, -1], [0, 2], fill),
        x.pad([0, 1], [2, -3], -np.inf),
        x.gather(1, places),
        x.flip(0).update(fill.broadcast_to([1, 2]), [0, 1], [1, 2]),
        x.reduce("sum", [0, 1], keeps_axes=False) + builder.parameter("w", np.ones(2, "f4")),
    ]
    a = np.arange(12, dtype="f4").reshape(3, 4)
    updated = a[::-1].copy()
    updated[0, 1::2] = 7
    expected = [
        np.pad(a[:, 1:], [(1, 0), (0, 2)], constant_values=7),
        np.pad(a[:, :1], [(0, 2), (1, 0)], constant_values=-np.inf),
        a[:, [3, 3]] * [1, 0],
        updated,
        [67, 67],
    ]
    for result, wanted in zip(run(builder, values, a, np.array(7, "f4")), expected, strict=True):
        np.testing.assert_array_equal(result, wanted)


def test_refusals_come_together():
    refusals = Refusals("m")
    refusals.raise_any()
    refusals.add("a (Det)", "no such op")
    with pytest.raises(opweld.UnsupportedError, match=r"^m: a \(Det\): no such op$"):
        refusals.raise_any()
    refusals.add("b (Det)", "no such op")
    with pytest.raises(opweld.UnsupportedError, match=r"(?s)2 parts.*at a \(Det\).*at b \(Det\)"):
        refusals.raise_any()
