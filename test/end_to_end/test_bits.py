"""Bit casts and bit counts, against NumPy's views and Python's integers."""

import itertools

import numpy as np
import pytest
from harness import Graph, assert_same_bits, check, opweld, random_array, run
from many_cases import Cases
from reference import FLOATS, INTEGERS

RANDOM = np.random.default_rng(0)


def patterns(dtype):
    """Every sign, exponent and kind of NaN; for 16 bits, all there are."""
    size = np.dtype(dtype).itemsize
    tops = np.arange(2 ** min(8 * size, 16), dtype=f"u{size}") << max(8 * size - 16, 0)
    return np.concatenate([tops, tops[-19:] | 1, tops[-4000::99] | 1]).view(dtype)


def assert_same_bytes(outputs, expected):
    for actual, wanted in zip(outputs, expected, strict=True):
        assert actual.tobytes() == wanted.tobytes(), f"{wanted.dtype} {wanted.shape}"


def test_a_bitcast_keeps_every_pattern():
    cases, expected = Cases(), []
    for source, target in itertools.permutations([*FLOATS, "int16", "uint32", "int64"], 2):
        if np.dtype(source).itemsize == np.dtype(target).itemsize:
            expected.append(patterns(source).view(target))
            cases.add("Bitcast", [patterns(source)], expected[-1:], dst_type=target)
    assert_same_bytes(cases.check(), expected)


@pytest.mark.parametrize("dtype", ["float16", "bfloat16"])
def test_moves_beside_a_bitcast_keep_signalling_nans(dtype):
    bits = patterns("uint16")[2**15 - 1100 : 2**15]
    count, order = len(bits), RANDOM.permutation(len(bits))
    g = Graph()
    x, at = g.input([count], dtype), g.input([count], "int64")
    made = g.op("Bitcast", [g.input([count], "uint16")], [count], dtype, dst_type=dtype)
    joined = g.op("Concat", [x, made], [2 * count], dtype, axis=0)
    for y in joined, g.op("Gather", [x, at], [count], dtype, axis=0):
        g.output(g.op("Bitcast", [y], y.shape, "uint16", dst_type="uint16"))
    for flags in [], ["--no-fuse"]:
        outputs = run(g, [bits.view(dtype), order, bits], *flags).outputs
        assert_same_bytes(outputs, [np.tile(bits, 2), bits[order]])


def test_a_folded_bitcast_keeps_signalling_nans():
    cases, expected = Cases(), []
    for dtype in FLOATS:
        bits = np.array([np.inf], dtype).view(f"u{np.dtype(dtype).itemsize}") + 1
        expected.append(bits.view(dtype))
        constant = cases.graph.constant(bits, bits.dtype.name)
        cases.add("Bitcast", [constant], expected[-1:], dst_type=dtype)
    assert_same_bytes(cases.check(), expected)


def test_a_bitcast_between_widths_is_little_endian():
    cases, expected = Cases(has_run_time_sizes=True), []
    pairs = [("float64", "int8"), ("float32", "float16"), ("int64", "float32"), ("int16", "uint8")]
    for wide, narrow in pairs:
        whole = random_array(RANDOM, [37, 3 * np.dtype(wide).itemsize], "uint8").view(wide)
        pieces = whole[..., None].view(narrow)
        cases.add("Bitcast", [whole], [pieces], dst_type=narrow)
        cases.add("Bitcast", [pieces], [whole], dst_type=wide)
        expected += [pieces, whole]
    assert_same_bytes(cases.check(), expected)


def test_bits_are_counted():
    cases = Cases()
    for dtype in INTEGERS:
        width = np.iinfo(dtype).bits
        bits = [n for k in range(width) for n in (2**k, 2**k - 1, 2**width - 2**k)]
        bits += random_array(RANDOM, [20], f"uint{width}").tolist()
        x = cases.input(np.array(bits, f"uint{width}").view(dtype))
        ones = np.array([n.bit_count() for n in bits], "uint8" if "u" in dtype else dtype)
        cases.add("PopulationCount", [x], [ones])
        zeros = np.array([width - n.bit_length() for n in bits], dtype)
        cases.add("CountLeadingZeros", [x], [zeros])
    cases.check()


@pytest.mark.parametrize(
    ("op", "dtype", "attrs", "message"),
    [
        ("Bitcast", "int8", {"dst_type": "int32"}, "needs a last axis of 4 to fill 32 bits"),
        ("Bitcast", "bool", {"dst_type": "int8"}, "integers and floats, not bool to int8"),
        ("Bitcast", "int32", {"dst_type": "word"}, "which is no type"),
        ("PopulationCount", "float32", {}, "x is float32, but must hold integers"),
    ],
)
def test_refusals(op, dtype, attrs, message):
    g = Graph()
    g.output(g.op(op, [g.input([3], dtype)], [3], "int32", **attrs))
    with pytest.raises(AssertionError, match=message):
        opweld("explain", g)


def test_bfloat16_arithmetic_rounds_ties_to_even_in_every_lane():
    x = patterns("bfloat16")
    # 1.5 makes a tie of every other number, and the rest land on either side of one.
    y = np.resize(np.array([1.5, 1.5, 1.0078125, -1.9921875, 1.5], "bfloat16"), len(x))
    g = Graph()
    g.output(g.input(x.shape, "bfloat16") * g.input(y.shape, "bfloat16"))
    with np.errstate(all="ignore"):
        assert_same_bits(run(g, [x, y]).outputs[0], x * y)


def test_bfloat16_lanes_stay_in_place_whatever_else_a_kernel_reads_or_writes():
    """Where all are bfloat16, AVX2 computes with the even and the odd lanes apart."""
    x, y = (random_array(RANDOM, [83], "bfloat16") for _ in range(2))
    wide = random_array(RANDOM, [83], "float32")
    formulas = [
        lambda a, b, _: [a * b + a, (a - b).map("Maximum", b)],
        lambda a, b, _: [a * b, a.cast("float32") + 1],
        lambda a, b, c: [(a.cast("float32") * c).cast("bfloat16") + b],
        lambda a, b, _: [a * b, (a * b).sum()],
        lambda a, b, _: [a * b, (a + b).map("Less", b)],
    ]
    for formula in formulas:
        g = Graph()
        g.output(*formula(g.input([83], "bfloat16"), g.input([83], "bfloat16"), g.input([83])))
        check(g, [x, y, wide])
