"""Bitwise ops and shifts, against Python's integers."""

import itertools
import json

import numpy as np
import pytest
from harness import Graph, check, opweld, random_inputs, run
from reference import BITWISE, INTEGERS

each_integer = pytest.mark.parametrize("dtype", INTEGERS)


def exact(name, a, b, dtype):
    bits = np.iinfo(dtype).bits
    count = b if 0 <= b < bits else bits
    value = {
        "BitwiseAnd": a & b,
        "BitwiseOr": a | b,
        "BitwiseXor": a ^ b,
        "Invert": ~a,
        "LeftShift": a << count,
        "RightShift": a >> count,
    }[name]
    return np.array(value % 2**bits, f"uint{bits}").view(dtype)


def edges(dtype):
    """x86 takes a count modulo 32 or 64, or from its low byte, so those wrap to a small one."""
    info = np.iinfo(dtype)
    counts = [-info.bits, -1, 0, 1, 4, info.bits - 1, info.bits, info.bits + 1, 65, 257, 2**32 + 1]
    return [n for n in [info.min, *counts, info.max] if info.min <= n <= info.max]


def apply(name, x, y):
    return x.map(name) if name == "Invert" else x.graph.map(name, x, y)


@each_integer
def test_every_pair_of_edge_values(dtype):
    pairs = list(itertools.product(edges(dtype), repeat=2))
    g = Graph()
    x, y = g.input([len(pairs)], dtype), g.input([len(pairs)], dtype)
    g.output(*(apply(name, x, y) for name in BITWISE))
    expected = [np.array([exact(name, *pair, dtype) for pair in pairs]) for name in BITWISE]
    check(g, list(np.array(pairs, dtype).T.copy()), expected=expected)


@each_integer
def test_constant_operands_give_what_inputs_do(dtype):
    values = edges(dtype)
    g = Graph()
    x = g.input([len(values)], dtype)
    expected = []
    for name, count in itertools.product(["LeftShift", "RightShift"], values):
        g.output(x.map(name, count))
        expected.append([exact(name, a, count, dtype) for a in values])
    for name, a, b in itertools.product(BITWISE, values[::6], values[1::3]):
        g.output(apply(name, g.constant(a, dtype), g.constant(b, dtype)))
        expected.append([exact(name, a, b, dtype)])
    for actual, wanted in zip(run(g, [np.array(values, dtype)]).outputs, expected, strict=True):
        np.testing.assert_array_equal(actual, np.array(wanted))


def test_bools_have_one_bit():
    g = Graph()
    x, y = g.input([37], "bool"), g.input([37], "bool")
    g.output(*(apply(name, x, y) for name in BITWISE if "Shift" not in name))
    check(g, random_inputs(g))


def test_mixed_types_meet_in_one_that_holds_both():
    g = Graph()
    x, y = g.input([40], "uint8"), g.input([40], "int8")
    g.output(*(g.op(name, [x, y], [40], "int16") for name in ("BitwiseXor", "LeftShift")))
    a, b = np.arange(216, 256, dtype="uint8"), np.arange(-20, 20, dtype="int8")
    check(g, [a, b], expected=[a ^ b, a << b])


def test_nibbles_unpack_in_one_kernel():
    g = Graph()
    packed = g.input(["rows", 33, 1], "uint8")
    g.output(packed.map("RightShift", g.constant([0, 4], "uint8")).map("BitwiseAnd", 15))
    check(g, random_inputs(g, rows=5), ["interleave"])


@pytest.mark.parametrize(
    ("name", "first", "second", "message"),
    [
        ("BitwiseAnd", "int32", "float16", "an operand is float16, but must be bool or integer"),
        ("LeftShift", "bool", "bool", "an operand is bool, but must be integer"),
        ("BitwiseOr", "uint64", "int8", "no integer type holds both uint64 and int8"),
    ],
)
def test_other_types_are_refused(name, first, second, message):
    g = Graph()
    g.output(g.map(name, g.input([4], first), g.input([4], second)))
    with pytest.raises(AssertionError, match=message):
        opweld("explain", g)


@pytest.mark.parametrize(
    ("name", "dtype", "answer"),
    [*((name, "int16", name) for name in BITWISE), ("BitwiseXor", "bool", "NotEqual")],
)
def test_an_expansion_keeps_the_bits(name, dtype, answer):
    g = Graph()
    x = g.input([3, 20], dtype)
    g.output(apply(name, x, None if name == "Invert" else g.input([20], dtype)))
    text = opweld("expand", g.single_op_form())
    assert [op["name"] for op in json.loads(text)["op_desc"]] == [answer]
    inputs = [np.arange(-9, 51).reshape(3, 20), np.arange(-2, 18)][: len(g.inputs)]
    inputs = [array.astype(dtype) for array in inputs]
    np.testing.assert_array_equal(run(text, inputs).outputs, g.evaluate(inputs)[0])
