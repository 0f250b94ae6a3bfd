"""Loops that few random graphs reach, held to the same promises, between guard pages."""

import pytest
from harness import TARGET
from random_graphs.case import Case
from random_graphs.properties import Judge

pytestmark = pytest.mark.skipif(TARGET != "cpu", reason="these are the CPU's loops")

# This seed compiles for the host's own CPU first.
SEED = 1


@pytest.fixture(scope="module")
def judge():
    with Judge() as judge:
        yield judge


def tensor(name, shape, dtype="float32"):
    return {"name": name, "shape": shape, "dtype": dtype}


def step(result, op, *operands, **attrs):
    return {"op": op, "operands": list(operands), "attrs": attrs, "results": [result]}


@pytest.mark.parametrize("fixed", [["n", "m"], []], ids=["fixed", "run-time"])
@pytest.mark.parametrize("dtype", ["int8", "bfloat16", "float32", "float64"])
@pytest.mark.parametrize("short, long", [(2, 1031), (3, 15), (3, 9001), (4, 600), (7, 331)])
def test_transposes_with_a_short_side(judge, short, long, dtype, fixed):
    inputs = [tensor("x", ["n", "m"], dtype), tensor("y", ["m", "n"], dtype)]
    steps = [step("u", "Transpose", "x", perm=[1, 0]), step("v", "Transpose", "y", perm=[1, 0])]
    case = Case(SEED, {"n": short, "m": long}, fixed, inputs, steps, ["u", "v"])
    assert judge(case, ["cpu"]) is None


@pytest.mark.parametrize("dtype", ["float16", "float32"])
@pytest.mark.parametrize("shape", [[169, 512], [33, 1000], [700, 5]])
def test_a_value_that_is_stored_both_straight_and_turned(judge, shape, dtype):
    steps = [step("y", "Neg", "x"), step("z", "Transpose", "y", perm=[1, 0])]
    case = Case(SEED, inputs=[tensor("x", shape, dtype)], steps=steps, outputs=["y", "z"])
    assert judge(case, ["cpu"]) is None


@pytest.mark.parametrize("dtype", ["bfloat16", "float32"])
@pytest.mark.parametrize("length", [64, 128, 257, 303, 4160])
@pytest.mark.parametrize("axis", [0, 1])
def test_a_long_chain_in_the_longest_vectors(judge, axis, length, dtype):
    steps = [
        step("once", "Tanh", "x"),
        step("bent", "Tanh", "once"),
        step("sums", "ReduceSum", "bent", axis=[axis], keep_dims=True),
        step("y", "Sub", "bent", "sums"),
    ]
    case = Case(SEED, {"n": 70}, [], [tensor("x", ["n", length], dtype)], steps, ["y", "sums"])
    assert judge(case, ["cpu"]) is None


def test_a_group_stores_no_more_rows_than_it_has(judge):
    """No operand lies across these rows, so nothing else keeps their vectors short."""
    inputs = [tensor("rows", [96, 1]), tensor("columns", [1, 128]), tensor("large", ["n"])]
    steps = [
        step("products", "Mul", "rows", "columns"),
        step("top", "ReduceMax", "products", axis=[1], keep_dims=True),
        step("gaps", "Sub", "products", "top"),
        step("sums", "ReduceSum", "gaps", axis=[1], keep_dims=True),
        step("other", "Neg", "large"),
    ]
    assert judge(Case(SEED, {"n": 5}, [], inputs, steps, ["sums", "other"]), ["cpu"]) is None


@pytest.mark.parametrize("narrow, wide", [("float32", "float64"), ("int8", "int64")])
@pytest.mark.parametrize("rows, columns, depth", [(1, 4, 1024), (40, 8, 1024), (2, 48, 39)])
def test_a_wide_sum_of_narrow_transposed_weights(judge, rows, columns, depth, narrow, wide):
    inputs = [tensor("x", [rows, depth], wide), tensor("w", [columns, depth], narrow)]
    steps = [
        step("v", "Cast", "w", dst_type=wide),
        step("y", "MatMul", "x", "v", transpose_b=True),
    ]
    assert judge(Case(SEED, {}, [], inputs, steps, ["y"]), ["cpu"]) is None
