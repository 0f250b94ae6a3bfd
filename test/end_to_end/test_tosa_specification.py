"""Each TOSA op against the specification, on arguments and on constants alike."""

import itertools
from functools import partial
from typing import NamedTuple

import ml_dtypes
import numpy as np
import pytest
import tosa_reference as spec
from harness import TOLERANCES, assert_close, assert_same_bits, random_array, run
from reference import is_float
from tosa_reference import exact

F16, BF16, F32, F64 = FLOATS = [np.dtype(x) for x in ("f2", ml_dtypes.bfloat16, "f4", "f8")]
I8, I16, I32, I64 = SIGNED = [np.dtype(f"i{size}") for size in (1, 2, 4, 8)]
U8, U16, U32, U64 = UNSIGNED = [np.dtype(f"u{size}") for size in (1, 2, 4, 8)]
BOOL = np.dtype(bool)
INTEGERS = SIGNED + UNSIGNED
ALL = [*FLOATS, *INTEGERS, BOOL]
NAN_MODES = ["PROPAGATE", "IGNORE"]


class Case(NamedTuple):
    op: str
    operands: list  # A list among them is a shape.
    formula: object
    result: np.dtype
    attrs: str = ""
    # "bits", "values" (either zero), "ulps", or "sums" (as `assert_close`)
    match: str = "bits"


def element_of(dtype):
    if dtype in (BOOL, BF16):
        return "i1" if dtype == BOOL else "bf16"
    return {"u": "ui"}.get(dtype.kind, dtype.kind) + str(8 * dtype.itemsize)


def type_of(x):
    if isinstance(x, list):
        return f"!tosa.shape<{len(x)}>"
    return f"tensor<{''.join(f'{n}x' for n in x.shape)}{element_of(x.dtype)}>"


def constant(x):
    if isinstance(x, list):
        values = f"dense<{x}> : tensor<{len(x)}xindex>"
        return f"tosa.const_shape {{values = {values}}} : () -> {type_of(x)}"
    values = str(x.tolist()).lower() if x.dtype == BOOL else f'"0x{x.tobytes().hex()}"'
    return f'"tosa.const"() <{{values = dense<{values}> : {type_of(x)}}}> : () -> {type_of(x)}'


def rounded(values, dtype):
    values = np.asarray(values)
    if is_float(dtype):
        return values.astype(F64).astype(dtype)
    if dtype == BOOL:
        return values.astype(BOOL)
    return np.array([int(x) % 2**64 for x in values.flat], U64).astype(dtype).reshape(values.shape)


def forms(operands):
    """The operands, and how many are arguments: all, the first, none, and none with splats."""
    splats = [
        x if isinstance(x, list) else np.full_like(x, x.flat[x.size // 2 - 1]) for x in operands
    ]
    return [(operands, len(operands)), (operands, 1), (operands, 0), (splats, 0)]


def assert_matches(actual, expected, match, name):
    if match == "bits" or not is_float(expected.dtype):
        assert_same_bits(actual, expected, name)
    elif match == "sums":
        assert_close(actual, expected, name=name)
    else:
        tolerance = TOLERANCES[expected.dtype.name] if match == "ulps" else 0
        floor = float(ml_dtypes.finfo(expected.dtype).tiny) * tolerance
        np.testing.assert_allclose(exact(actual), exact(expected), tolerance, floor, err_msg=name)


def follow(cases):
    """Compiles each form of each case into one function, and compares its results."""
    inputs, lines, results = [], [], []
    for case in cases:
        for operands, count in forms(case.operands):
            names = []
            for k, x in enumerate(operands):
                if k < count and not isinstance(x, list):
                    names.append(f"%a{len(inputs)}")
                    inputs.append(x)
                else:
                    names.append(f"%c{len(lines)}")
                    lines.append(f"{names[-1]} = {constant(x)}")
            with np.errstate(all="ignore"):
                expected = rounded(case.formula(*operands), case.result)
            signature = f"({', '.join(map(type_of, operands))}) -> {type_of(expected)}"
            op = f"tosa.{case.op} {', '.join(names)} {{{case.attrs}}} : {signature}"
            lines.append(f"%r{len(results)} = {op}")
            results.append((expected, case.match, op))
    arguments = ", ".join(f"%a{k}: {type_of(x)}" for k, x in enumerate(inputs))
    types = ", ".join(type_of(expected) for expected, *_ in results)
    lines.append(f"return {', '.join(f'%r{k}' for k in range(len(results)))} : {types}")
    text = "\n".join([f"func.func @f({arguments}) -> ({types}) {{", *lines, "}"])
    for actual, result in zip(run(text, inputs).outputs, results, strict=True):
        assert_matches(actual, *result)


def edges(dtype):
    """The values at which a type's ops go wrong."""
    if dtype == BOOL:
        return np.array([True, False])
    if is_float(dtype):
        info = ml_dtypes.finfo(dtype)
        sizes = [0, info.smallest_subnormal, 0.5, 1, 1.5, 2.5, 12, 201, 40000, info.max, np.inf]
        return np.array([*(-float(x) for x in sizes), np.nan, *map(float, sizes)]).astype(dtype)
    low, high = np.iinfo(dtype).min, np.iinfo(dtype).max
    values = [low, low + 1, -3, -1, 0, 1, 2, 100, high // 2 + 1, high - 1, high]
    return np.array([x for x in values if x >= low], dtype)


def pairs(dtype):
    return [edges(dtype)[:, None], edges(dtype)[None, :]]


def drawn(dtype, *shape):
    return random_array(np.random.default_rng(sum(shape)), shape, dtype)


def one(value, dtype):
    return np.array([value], dtype)


def on_exact(function):
    return lambda *operands: function(*map(exact, operands))


def arrays(**attrs):
    return ", ".join(f"{name} = array<i64: {str(x)[1:-1]}>" for name, x in attrs.items())


def functions():
    for (op, function), dtype in itertools.product(spec.FUNCTIONS.items(), FLOATS):
        match = "bits" if op in ("ceil", "floor", "reciprocal") else "ulps"
        yield Case(op, [edges(dtype)], on_exact(function), dtype, match=match)
    for dtype in FLOATS:
        yield Case("pow", pairs(dtype), on_exact(np.power), dtype, match="ulps")


def arithmetic():
    for dtype in [*FLOATS, I8, I32, I64, U8]:
        yield Case("add", pairs(dtype), on_exact(np.add), dtype)
        yield Case("sub", pairs(dtype), on_exact(np.subtract), dtype)
        yield Case("abs", [edges(dtype)], on_exact(np.abs), dtype)
    for dtype in (I32, I64):
        a, b = pairs(dtype)
        yield Case("intdiv", [a[1:], b[b != 0][None]], spec.intdiv, dtype)


def products():
    for dtype in FLOATS:
        yield Case("mul", [*pairs(dtype), one(0, I8)], spec.mul, dtype)
    for dtype, result in [(I8, I32), (I16, I32), (I32, I32), (I64, I64), (U8, I32), (BOOL, BOOL)]:
        yield Case("mul", [*pairs(dtype), one(0, I8)], spec.mul, result)
    for shift in (1, 7, 31, 32, 62, 63):
        yield Case("mul", [*pairs(I32), one(shift, I8)], spec.mul, I32)


def negations():
    def negate(x, x_zero, y_zero):
        return spec.clip(exact(x_zero) - exact(x) + exact(y_zero), x.dtype)

    for dtype, zeros in [(I8, (0, 0)), (I8, (-128, -128)), (I8, (127, 5)), (I16, (0, 0))]:
        yield Case("negate", [edges(dtype), *(one(z, dtype) for z in zeros)], negate, dtype)
    yield Case("negate", [edges(I32), one(0, I32), one(0, I32)], negate, I32)
    for dtype in FLOATS:
        yield Case("negate", [edges(dtype), *[one(0, dtype)] * 2], lambda x, *_: -x, dtype)


def bits():
    binary = {"and": np.bitwise_and, "or": np.bitwise_or, "xor": np.bitwise_xor}
    for prefix, dtype in [("logical", BOOL), *(("bitwise", x) for x in (I8, I32, U16, BOOL))]:
        yield Case(f"{prefix}_not", [edges(dtype)], np.invert, dtype)
        for name, function in binary.items():
            yield Case(f"{prefix}_{name}", pairs(dtype), function, dtype)
    for dtype in (I32, I8):
        yield Case("clz", [edges(dtype)], spec.clz, dtype)


def shifts():
    for dtype in [*SIGNED, U8]:
        operands = [edges(dtype)[:, None], np.arange(8 * dtype.itemsize, dtype=dtype)[None]]
        yield Case("logical_left_shift", operands, on_exact(np.left_shift), dtype)
        yield Case(
            "logical_right_shift", operands, lambda x, n: spec.unsigned(x) >> exact(n), dtype
        )
        for rounds in (True, False):
            formula = partial(spec.arithmetic_right_shift, rounds=rounds)
            attrs = f"round = {rounds}".lower()
            yield Case("arithmetic_right_shift", operands, formula, dtype, attrs)


def comparisons():
    for dtype in [F32, F16, BF16, I32, U8, U64, BOOL]:
        for op in ("equal", "greater", "greater_equal"):
            yield Case(op, pairs(dtype), on_exact(getattr(np, op)), BOOL)
        yield Case("select", [drawn(BOOL, len(edges(dtype)), 1), *pairs(dtype)], np.where, dtype)


def bounds():
    for dtype, mode in itertools.product([F32, BF16, F64, I8, U8, U32], NAN_MODES):
        larger, smaller = partial(spec.apply_max, mode=mode), partial(spec.apply_min, mode=mode)
        yield Case("maximum", pairs(dtype), on_exact(larger), dtype, f"nan_mode = {mode}")
        yield Case("minimum", pairs(dtype), on_exact(smaller), dtype, f"nan_mode = {mode}")
        low, high = {"i": (-2, 99), "u": (16, 2 ** (8 * dtype.itemsize) - 21)}.get(
            dtype.kind, (0.0, 6.0)
        )

        def clamp(x, low=low, high=high, larger=larger, smaller=smaller):
            return smaller(larger(exact(x), low), high)

        name = element_of(dtype)
        attrs = f"min_val = {low} : {name}, max_val = {high} : {name}, nan_mode = {mode}"
        yield Case("clamp", [edges(dtype)], clamp, dtype, attrs)


def casts():
    for source, target in itertools.permutations(ALL, 2):
        yield Case("cast", [edges(source)], partial(spec.cast, dtype=target), target)


def rescales():
    multipliers = {I32: [2**30, 2**31 - 1, 1518500250], I16: [2**14, 2**15 - 1, 23170]}
    for x_zero, y_zero, flags, scale, shifts, mode in [
        (one(-5, I8), one(9, I8), "", I32, [30, 31, 33], "SINGLE_ROUND"),
        (one(0, I32), one(-128, I8), "", I32, [32, 55, 62], "DOUBLE_ROUND"),
        (one(0, I16), one(0, I32), "", I32, [17, 32, 40], "DOUBLE_ROUND"),
        (one(0, I16), one(0, I16), "", I16, [2, 15, 20], "SINGLE_ROUND"),
        (one(-128, I8), one(0, I8), "input", I32, [30], "SINGLE_ROUND"),
        (one(3, I8), one(-56, I8), "output", I32, [29], "SINGLE_ROUND"),
        (one(200, U8), one(0, I16), "input", I16, [8], "SINGLE_ROUND"),
        (one(0, I16), one(32768, U16), "output", I32, [29], "INEXACT_ROUND"),
    ]:
        x = np.concatenate([edges(x_zero.dtype), drawn(x_zero.dtype, 40)])
        factors = [np.array(multipliers[scale][: len(shifts)], scale), np.array(shifts, I8)]
        formula = partial(
            spec.rescale,
            twice=mode == "DOUBLE_ROUND",
            from_unsigned=flags == "input",
            to_unsigned=flags == "output",
        )
        attrs = f"""scale32 = {scale == I32}, per_channel = {len(shifts) > 1},
            input_unsigned = {flags == "input"}, output_unsigned = {flags == "output"}""".lower()
        operands = [np.stack([x] * 3, 1), *factors, x_zero, y_zero]
        yield Case("rescale", operands, formula, y_zero.dtype, f"{attrs}, rounding_mode = {mode}")


def tables():
    for dtype, entries, result in [(I8, 256, I8), (I16, 513, I32)]:
        x = np.concatenate([edges(dtype), drawn(dtype, 40)])
        yield Case("table", [x, drawn(dtype, entries)], spec.table, result)


def triples(dtype):
    values = edges(dtype)
    chosen = values[[0, 10, 11, 12, 15, -1]] if is_float(dtype) else values[[0, 1, -1]]
    return np.array(list(itertools.product(chosen, repeat=3)), dtype)


def extremes():
    for dtype, mode in itertools.product([F32, F16, I8, U8, BOOL], NAN_MODES):
        for axis, x in enumerate([triples(dtype).T.copy(), triples(dtype)]):
            attrs = f"axis = {axis} : i32, nan_mode = {mode}"
            yield Case("argmax", [x], partial(spec.argmax, axis=axis, mode=mode), I32, attrs)
            op, combine = [("reduce_min", spec.apply_min), ("reduce_max", spec.apply_max)][axis]
            formula = partial(spec.fold, partial(combine, mode=mode), axis=axis)
            yield Case(op, [x], formula, dtype, attrs, "values")


def sums():
    def case(op, combine, x, match="bits"):
        return Case(op, [x], partial(spec.fold, combine, axis=1), x.dtype, "axis = 1 : i32", match)

    yield case("reduce_all", np.minimum, triples(BOOL))
    yield case("reduce_any", np.maximum, triples(BOOL))
    for dtype in [F32, F16, BF16, I32, U8]:
        yield case("reduce_sum", np.add, drawn(dtype, 3, 40), "sums")
        yield case("reduce_product", np.multiply, drawn(dtype, 3, 4), "sums")
    yield case("reduce_product", np.multiply, triples(F32), "ulps")
    yield Case("reduce_sum", [edges(F32)[:, None]], lambda x: 0 + x, F32, "axis = 1 : i32")


WINDOWS = [
    {"kernel": [3, 3], "pad": [1, 1, 1, 1], "stride": [1, 1]},
    {"kernel": [2, 3], "pad": [1, 0, 0, 2], "stride": [2, 3]},
    {"kernel": [5, 7], "pad": [0, 0, 0, 0], "stride": [1, 1]},
]


def pools():
    for dtype, window in itertools.product([I8, I16, F32, F16], WINDOWS):
        zeros = [one(z if dtype == I8 else 0, dtype) for z in (-7, 100)]
        attrs = f"{arrays(**window)}, acc_type = {'f32' if is_float(dtype) else 'i32'}"
        operands = [drawn(dtype, 2, 5, 7, 9), *zeros]
        yield Case("avg_pool2d", operands, partial(spec.avg_pool, **window), dtype, attrs, "sums")
    for dtype, window, mode in itertools.product([F32, BF16, I8, U8], WINDOWS[:2], NAN_MODES):
        # Each channel is one value, but for a corner.
        x = np.broadcast_to(edges(dtype), (1, 5, 7, len(edges(dtype)))).copy()
        x[0, 0, 0] = np.roll(x[0, 0, 0], 1)
        formula = partial(spec.max_pool, **window, mode=mode)
        attrs = f"{arrays(**window)}, nan_mode = {mode}"
        yield Case("max_pool2d", [x], formula, dtype, attrs, "values")


def contractions():
    def matmul(a, b, a_zero, b_zero):
        return (exact(a) - exact(a_zero)) @ (exact(b) - exact(b_zero))

    flat = {"pad": [1, 2, 0, 2], "stride": [2, 1], "dilation": [1, 2]}
    deep = {"pad": [0, 1, 1, 1, 0, 0], "stride": [1, 2, 1], "dilation": [2, 1, 1]}
    for dtype, result, biases in [(I8, I32, 6), (F32, F32, 1), (F16, F16, 6), (BF16, BF16, 6)]:
        zeros = [one(z if dtype == I8 else 0, dtype) for z in (-128, 77)]
        for rows in (1, 5):
            operands = [drawn(dtype, 2, rows, 7), drawn(dtype, 2, 7, 3), *zeros]
            yield Case("matmul", operands, matmul, F32 if dtype == BF16 else result, match="sums")
        for op, formula, image, weight, geometry in [
            ("conv2d", spec.conv, (2, 6, 5, 3), (6, 3, 2, 3), flat),
            ("depthwise_conv2d", spec.depthwise_conv, (2, 6, 5, 3), (3, 2, 3, 2), flat),
            ("conv3d", spec.conv, (1, 4, 5, 3, 2), (6, 2, 3, 2, 2), deep),
        ]:
            operands = [drawn(dtype, *image), drawn(dtype, *weight), drawn(result, biases), *zeros]
            attrs = f"{arrays(**geometry)}, acc_type = {'i32' if dtype == I8 else 'f32'}"
            yield Case(op, operands, partial(formula, **geometry), result, attrs, "sums")


def transposed_convolutions():
    for dtype, result, geometry in [
        (F32, F32, {"out_pad": [-1, 2, 0, -1], "stride": [2, 3]}),
        (I8, I32, {"out_pad": [1, -2, -1, 0], "stride": [1, 2]}),
        (F16, F16, {"out_pad": [0, 0, 0, 0], "stride": [4, 1]}),
    ]:
        zeros = [one(z if dtype == I8 else 0, dtype) for z in (-128, 77)]
        operands = [drawn(dtype, 2, 4, 3, 5), drawn(dtype, 6, 3, 2, 5), drawn(result, 6), *zeros]
        attrs = f"{arrays(**geometry)}, acc_type = {'i32' if dtype == I8 else 'f32'}"
        formula = partial(spec.transpose_conv, **geometry)
        yield Case("transpose_conv2d", operands, formula, result, attrs, "sums")


def resizes():
    geometries = [
        ((3, 4), [4, 2, 4, 2], [-1, -1], [1, 1]),
        ((5, 3), [3, 2, 8, 1], [-3, -7], [1, 5]),
        ((7, 4), [1, 2, 6, 9], [1, 0], [-1, 0]),
        ((1, 1), [3, 1, 2, 1], [-1, 0], [1, 1]),
    ]
    modes = ["BILINEAR", "NEAREST_NEIGHBOR"]
    for dtype, (sizes, *shapes), mode in itertools.product([I8, F32, F16], geometries, modes):
        result = I32 if dtype == I8 and mode == "BILINEAR" else dtype
        operands = [drawn(dtype, 2, *sizes, 3), *shapes]
        formula = partial(spec.resize, mode=mode)
        yield Case("resize", operands, formula, result, f"mode = {mode}", "sums")


def moves():
    def pad(x, pads, fill):
        return np.pad(exact(x), np.reshape(pads, (-1, 2)), constant_values=exact(fill)[0])

    for dtype in [F32, BF16, U8, BOOL]:
        x = np.resize(edges(dtype), (2, 3, 5))
        indices = np.array([[2, 0, 0, 1], [1, 1, 2, 0]], I32)
        for op, others, formula, attrs in [
            ("identity", [], np.copy, ""),
            ("reshape", [[5, -1]], np.reshape, ""),
            ("reverse", [], partial(np.flip, axis=1), "axis = 1 : i32"),
            ("transpose", [], lambda x: x.transpose(2, 0, 1), "perms = array<i32: 2, 0, 1>"),
            ("slice", [[1, 0, 2], [1, 3, 2]], lambda x, *_: x[1:, :, 2:4], ""),
            ("tile", [[2, 1, 3]], np.tile, ""),
            ("pad", [[0, 1, 2, 0, 1, 1], edges(dtype)[:1]], pad, ""),
            ("concat", [x[:, 1:].copy()], lambda *parts: np.hstack(parts), "axis = 1 : i32"),
            ("gather", [indices], lambda x, k: np.take_along_axis(x, k[..., None], 1), ""),
            ("scatter", [np.int32([[2], [0]]), x[::-1, 1:2].copy()], spec.scatter, ""),
        ]:
            yield Case(op, [x, *others], formula, dtype, attrs)


FAMILIES = [
    *(functions, arithmetic, products, negations, bits, shifts, comparisons, bounds, casts),
    *(
        rescales,
        tables,
        extremes,
        sums,
        pools,
        contractions,
        transposed_convolutions,
        resizes,
        moves,
    ),
]


@pytest.mark.parametrize("family", FAMILIES)
def test_an_op_follows_the_specification(family):
    follow(family())


def unary_chain(x, *steps):
    """Runs `x` through ops, each given as its text up to the colon and the type of its result."""
    types = [type_of(x), *(type_of(np.empty(x.shape, dtype)) for _, dtype in steps)]
    lines = [
        f"%x{k + 1} = tosa.{op.format(f'%x{k}')} : ({types[k]}) -> {types[k + 1]}"
        for k, (op, _) in enumerate(steps)
    ]
    header = f"func.func @f(%x0: {types[0]}) -> {types[-1]} {{"
    return run("\n".join([header, *lines, f"return %x{len(steps)} : {types[-1]} }}"]), [x])[0][0]


@pytest.mark.parametrize("through", [I8, U8, F16, BOOL])
def test_a_cast_and_its_inverse_do_not_cancel(through):
    x = edges(F32)
    with np.errstate(all="ignore"):
        expected = rounded(spec.cast(x, through), through).astype(F32)
    assert_same_bits(unary_chain(x, ("cast {}", through), ("cast {}", F32)), expected)


def test_clamps_to_disjoint_ranges_both_count():
    clamp = "clamp {{}} {{{{min_val = {} : f32, max_val = {} : f32}}}}"
    y = unary_chain(edges(F32), (clamp.format(0.0, 1.0), F32), (clamp.format(2.0, 3.0), F32))
    assert_same_bits(y, np.where(np.isnan(edges(F32)), np.nan, 2).astype(F32))


def test_a_function_and_its_inverse_do_not_cancel():
    x = np.array([-1, 200], F32)
    assert np.isnan(unary_chain(x, ("log {}", F32), ("exp {}", F32))[0])
    assert unary_chain(x, ("exp {}", F32), ("log {}", F32))[1] == np.inf


@pytest.mark.parametrize("shape", [(2, 4, 8), (1, 1, 2)])
def test_fourier_transforms(shape):
    real, imaginary = drawn(F32, 2, *shape)
    whole, half = type_of(real), type_of(real[..., : shape[2] // 2 + 1])
    results = ", ".join([whole] * 4 + [half] * 2)
    text = f"""func.func @f(%x: {whole}, %y: {whole}) -> ({results}) {{
      %a, %b = tosa.fft2d %x, %y {{inverse = false}} : ({whole}, {whole}) -> ({whole}, {whole})
      %c, %d = tosa.fft2d %x, %y {{inverse = true}} : ({whole}, {whole}) -> ({whole}, {whole})
      %e, %f = tosa.rfft2d %x : ({whole}) -> ({half}, {half})
      return %a, %b, %c, %d, %e, %f : {results} }}"""
    outputs = run(text, [real, imaginary]).outputs
    z = exact(real) + 1j * exact(imaginary)
    expected = [np.fft.fft2(z), np.fft.ifft2(z, norm="forward"), np.fft.rfft2(exact(real))]
    for k, spectrum in enumerate(expected):
        assert_close(outputs[2 * k], spectrum.real)
        assert_close(outputs[2 * k + 1], spectrum.imag)
    assert not outputs[5][:, 0, [0, -1]].any()
