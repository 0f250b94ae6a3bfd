"""The ops of arith and math on tensors, against NumPy."""

import itertools
import math
import operator

import numpy as np
import pytest
from harness import TOLERANCES, run
from mlir_text import DTYPES, function

SPECIAL = [0.0, -0.0, 0.5, -0.5, 1, -1, 2.5, -3.5, 0.49999997, 8, 1e-6, 40, 89, 1000]
SPECIAL += [np.inf, -np.inf, np.nan]


def evaluate(element, inputs, lines):
    """Each line is a result's element type and its op, in which T stands for the inputs' type."""
    size = len(inputs[0])
    body = "\n".join(
        f"%r{k} = "
        + op.replace("T", f"tensor<{size}x{element}>").replace("R", f"tensor<{size}x{result}>")
        for k, (result, op) in enumerate(lines)
    )
    results = [f"{size}x{result}" for result, _ in lines]
    return run(function([f"{size}x{element}"] * len(inputs), results, body), inputs).outputs


def pairs(values, dtype):
    return list(np.array(list(itertools.product(values, values)), dtype).T.copy())


UNARY = {
    "atanh": np.arctanh,
    "cbrt": np.cbrt,
    "ceil": np.ceil,
    "cosh": np.cosh,
    "exp2": np.exp2,
    "log10": np.log10,
    "log2": np.log2,
    "round": lambda x: np.copysign(np.floor(np.abs(x) + 0.5), x),
    "roundeven": np.rint,
    "sinh": np.sinh,
    "tan": np.tan,
    "trunc": np.trunc,
    "erfc": np.vectorize(math.erfc),
}
BINARY = {
    "arith.maxnumf": np.fmax,
    "arith.minimumf": np.minimum,
    "arith.remf": np.fmod,
    "math.atan2": np.arctan2,
    "math.copysign": np.copysign,
}


@pytest.mark.parametrize("element", ["f16", "f32", "f64"])
@np.errstate(all="ignore")
def test_float_functions_keep_their_special_values(element):
    dtype = DTYPES[element]
    a, b = pairs(SPECIAL, dtype)
    lines = [(element, f"math.{name} %a0 : T") for name in UNARY]
    lines += [(element, f"{name} %a0, %a1 : T") for name in BINARY]
    wide = a.astype("float64"), b.astype("float64")
    expected = [f(wide[0]) for f in UNARY.values()] + [f(*wide) for f in BINARY.values()]
    for (_, op), y, wanted in zip(lines, evaluate(element, [a, b], lines), expected, strict=True):
        np.testing.assert_allclose(y, wanted.astype(dtype), TOLERANCES[dtype], 1e-38, err_msg=op)
        if "maxnumf" not in op and "minimumf" not in op:
            zeros = wanted == 0
            np.testing.assert_array_equal(np.signbit(y[zeros]), np.signbit(wanted[zeros]), op)


def test_float_comparisons_tell_ordered_from_unordered():
    a, b = pairs([-1, 0, 2, np.nan], "float32")
    unordered = np.isnan(a) | np.isnan(b)
    holds = {
        "eq": a == b,
        "ne": (a < b) | (a > b),
        "lt": a < b,
        "le": a <= b,
        "gt": a > b,
        "ge": a >= b,
    }
    expected = {f"o{name}": y for name, y in holds.items()}
    expected |= {f"u{name}": y | unordered for name, y in holds.items()}
    expected |= {"ord": ~unordered, "uno": unordered, "true": a.astype(bool) | True}
    lines = [("i1", f"arith.cmpf {name}, %a0, %a1 : T") for name in expected]
    for name, y in zip(expected, evaluate("f32", [a, b], lines), strict=True):
        np.testing.assert_array_equal(y, expected[name], name)


def toward_zero(a, b):
    return abs(a) // abs(b) * (1 if (a < 0) == (b < 0) else -1)


SIGNED = {
    "addi": lambda a, b: a + b,
    "muli": lambda a, b: a * b,
    "andi": lambda a, b: a & b,
    "ori": lambda a, b: a | b,
    "xori": lambda a, b: a ^ b,
    "divsi": toward_zero,
    "remsi": lambda a, b: a - toward_zero(a, b) * b,
    "floordivsi": lambda a, b: a // b,
    "ceildivsi": lambda a, b: -(-a // b),
    "maxsi": max,
    "shrsi": lambda a, b: a >> b,
    "cmpi slt,": lambda a, b: a < b,
}
UNSIGNED = {
    "divui": lambda a, b: a // b,
    "remui": lambda a, b: a % b,
    "ceildivui": lambda a, b: -(-a // b),
    "minui": min,
    "shli": lambda a, b: a << b,
    "shrui": lambda a, b: a >> b,
    "cmpi uge,": lambda a, b: a >= b,
}


@pytest.mark.parametrize("bits", [1, 8, 32, 64])
def test_each_integer_op_reads_signless_bits_in_its_own_way(bits):
    top = 2 ** (bits - 1)
    values = [-1, 0] if bits == 1 else [-top, -7, -2, 0, 1, 3, bits - 1, top - 1]
    element = f"i{bits}"
    ops = SIGNED | UNSIGNED
    lines = [("i1" if "cmpi" in op else element, f"arith.{op} %a0, %a1 : T") for op in ops]
    for op, y in zip(ops, evaluate(element, pairs(values, DTYPES[element]), lines), strict=True):
        for (a, b), actual in zip(itertools.product(values, values), y.tolist(), strict=True):
            is_division = "div" in op or "rem" in op
            if (is_division and b == 0) or (op.startswith("sh") and not 0 <= b < bits):
                continue
            wanted = ops[op](a % 2**bits, b % 2**bits) if op in UNSIGNED else ops[op](a, b)
            assert actual % 2**bits == wanted % 2**bits, f"{op} {a}, {b}"


@pytest.mark.parametrize("bits", [1, 8, 64])
def test_bit_counts_and_the_upper_halves_of_results(bits):
    top = 2 ** (bits - 1)
    values = [-1, 0] if bits == 1 else [-top, -top + 5, -6, -1, 0, 1, 12, top // 3, top - 1]
    element = f"i{bits}"
    ops = {
        "%r0 = math.ctpop %a0": lambda a, _: (a % 2**bits).bit_count(),
        "%r1 = math.ctlz %a0": lambda a, _: bits - (a % 2**bits).bit_length(),
        "%r2 = math.cttz %a0": lambda a, _: (a & -a).bit_length() - 1 if a else bits,
        "%r3, %r4 = arith.mulsi_extended %a0, %a1": operator.mul,
        "%r5, %r6 = arith.mului_extended %a0, %a1": lambda a, b: (a % 2**bits) * (b % 2**bits),
        "%r7, %r8 = arith.addui_extended %a0, %a1": lambda a, b: a % 2**bits + b % 2**bits,
    }
    t, flags = (f"{len(values) ** 2}x{x}" for x in (element, "i1"))
    body = "\n".join(f"{op} : tensor<{t}>" for op in ops) + f", tensor<{flags}>"
    text = function([t, t], [t] * 8 + [flags], body)
    outputs = iter(run(text, pairs(values, DTYPES[element])).outputs)
    for op, formula in ops.items():
        for half in range(op.count("%r")):
            wanted = [formula(a, b) >> half * bits for a, b in itertools.product(values, values)]
            actual = next(outputs).tolist()
            assert [x % 2**bits for x in actual] == [x % 2**bits for x in wanted], op


def test_a_bitcast_keeps_the_bits():
    x = np.float32(SPECIAL)
    lines = [("i32", "arith.bitcast %a0 : T to R")]
    lines += [("f32", f"arith.bitcast %r0 : tensor<{len(x)}xi32> to R")]
    assert [y.tobytes() for y in evaluate("f32", [x], lines)] == [x.tobytes()] * 2


def test_casts_extend_and_wrap_by_their_own_sign():
    a = np.int8([-128, -1, 0, 2, 3])
    lines = [
        ("i32", "extsi"),
        ("i32", "extui"),
        ("f32", "uitofp"),
        ("f16", "sitofp"),
        ("i1", "trunci"),
    ]
    results = evaluate("i8", [a], [(to, f"arith.{op} %a0 : T to R") for to, op in lines])
    for y, wanted in zip(results, [a, a.view("u1"), a.view("u1"), a, a % 2 == 1], strict=True):
        np.testing.assert_array_equal(y, wanted)
    (y,) = evaluate("i1", [np.array([True, False])], [("i32", "arith.extsi %a0 : T to R")])
    assert y.tolist() == [-1, 0]
    (y,) = evaluate("f32", [np.float32([200.7, 3.2])], [("i8", "arith.fptoui %a0 : T to R")])
    assert y.view("u1").tolist() == [200, 3]
