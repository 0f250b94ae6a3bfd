"""Logarithms, powers and roots whose true result is representable, and the sign bits of NaNs."""

import json
import subprocess

import ml_dtypes
import numpy as np
import pytest
from harness import OPWELD, assert_same_bits, run, run_variants
from mlir_text import function

FLOATS = {"f16": np.float16, "bf16": ml_dtypes.bfloat16, "f32": np.float32, "f64": np.float64}
each_float = pytest.mark.parametrize("element", FLOATS)
pytestmark = pytest.mark.filterwarnings("ignore::RuntimeWarning")


def held(element, *columns):
    """The rows of which the type holds every number, as columns of that type."""
    exact = np.array(columns, np.longdouble)
    rounded = exact.astype(np.float64).astype(FLOATS[element])
    return list(rounded[:, (rounded.astype(np.float64) == exact).all(0)])


def powers_of_two(element):
    info = ml_dtypes.finfo(FLOATS[element])
    exponents = np.arange(info.minexp - info.nmant, info.maxexp)
    return exponents, np.ldexp(np.longdouble(1), exponents)


def scaled_powers(element, degree):
    """Whole roots at small and at all other scales, and their powers."""
    random, info = np.random.default_rng(0), ml_dtypes.finfo(FLOATS[element])
    roots = random.integers(1, 2 ** ((info.nmant + 1) / degree), 4000, endpoint=True)
    scales = random.choice(powers_of_two(element)[0], 4000) // degree * (np.arange(4000) % 4 != 0)
    roots = np.ldexp(roots.astype(np.longdouble), scales)
    return held(element, roots, roots**degree)


def gives(element, expected, body, *inputs):
    """In `body`, T is the type of the result, and of each input of the result's dtype."""
    names = [element if x.dtype == expected.dtype else f"i{x.itemsize * 8}" for x in inputs]
    types = [f"{len(expected)}x{name}" for name in names]
    result = f"{len(expected)}x{element}"
    body = body.replace("T", f"tensor<{result}>").replace("U", f"tensor<{types[-1]}>")
    (actual,) = run_variants(function(types, [result], body), inputs).outputs
    assert_same_bits(actual, expected, body)
    return actual


@each_float
@pytest.mark.parametrize("op", ["math.", "gk.map "])
def test_logarithms(element, op):
    n, x = held(element, *powers_of_two(element))
    gives(element, n, f"%r0 = {op}log2 %a0 : T", x)
    n, x = held(element, range(23), [10**k for k in range(23)])
    gives(element, n, f"%r0 = {op}log10 %a0 : T", x)


@each_float
def test_powers_of_a_constant(element):
    n, y = held(element, *powers_of_two(element))
    gives(element, y, "%r0 = math.exp2 %a0 : T", n)
    for base in (-3, 10):
        n, y = held(element, range(34), [np.longdouble(base) ** k for k in range(34)])
        body = f"%c = arith.constant dense<{base}.0> : T\n%r0 = math.powf %c, %a0 : T"
        gives(element, y, body, n)


@each_float
@pytest.mark.parametrize("exponent", [2, 3, 5, 0.5, 0.25])
def test_a_constant_exponent(element, exponent):
    root, power = scaled_powers(element, round(max(exponent, 1 / exponent)))
    x, y = (root, power) if exponent > 1 else (power, root)
    body = f"%c = gk.constant dense<{exponent:f}> : T\n%r0 = gk.map pow %a0, %c : T"
    gives(element, y, body, x)


@each_float
def test_cube_roots(element):
    root, cube = (np.concatenate([x, -x]) for x in scaled_powers(element, 3))
    gives(element, root, "%r0 = math.cbrt %a0 : T", cube)


@each_float
@pytest.mark.parametrize("integer", [np.int16, np.int32, np.int64])
def test_a_whole_power_keeps_its_sign(element, integer):
    top = np.iinfo(integer).max
    exponents = [0, 3, -4, top, top - 1, -top, -top - 1, top // 2 + 2, top // 128 + 2]
    bases = [-1, 1, -0.0, -np.inf] + ([-2, -0.5] if top > 2**20 else [])
    x, n = (axis.ravel() for axis in np.meshgrid(bases, integer(exponents)))
    y = np.abs(x) ** n.astype(float) * np.where(n % 2, np.copysign(1, x), 1)
    dtype = FLOATS[element]
    gives(element, y.astype(dtype), "%r0 = math.fpowi %a0, %a1 : T, U", x.astype(dtype), n)


@pytest.mark.parametrize(("element", "n"), [("f32", 2**29 + 31), ("f64", 2**60 + 127)])
def test_a_whole_exponent_is_not_rounded(element, n):
    x = -np.nextafter(np.ones(1, FLOATS[element]), 2)
    for exponent in (f"arith.constant dense<{n}>", "arith.andi %a1, %a1"):
        body = f"%n = {exponent} : tensor<1xi64>\n"
        body += f"%r0 = math.fpowi %a0, %n : tensor<1x{element}>, tensor<1xi64>"
        text = function([f"1x{element}", "1xi64"], [f"1x{element}"], body)
        (y,) = run(text, [x, np.int64([n])]).outputs
        np.testing.assert_array_max_ulp(y, (x.astype(np.longdouble) ** n).astype(x.dtype), 2)


@each_float
@pytest.mark.parametrize("source", ["f32", "f64"])
def test_a_cast_keeps_the_sign_of_a_nan(element, source):
    x = np.tile([np.nan, -np.nan], 32).astype(FLOATS[source])
    body = f"""%y = gk.map cast %a0 : (tensor<64x{source}>) -> tensor<64x{element}>
        %one = gk.constant dense<1.0> : tensor<64x{element}>
        %r0 = gk.map copysign %one, %y : tensor<64x{element}>"""
    (y,) = run_variants(function([f"64x{source}"], [f"64x{element}"], body), [x]).outputs
    assert y.tolist() == [1, -1] * 32


def single_op(name, x, result):
    given, made = ([{"shape": [len(x)], "data_type": dtype}] for dtype in (x.dtype.name, result))
    return json.dumps({"name": name, "input_desc": [given], "output_desc": made})


def expanded(description, *flags):
    line = [OPWELD, "expand", "-", *flags]
    return subprocess.check_output(line, input=description, text=True)


@pytest.mark.parametrize("dtype", ["float32", "float64"])
def test_the_magnitude_of_a_complex_number(dtype):
    # The squares of these sides need twice the bits that the type has.
    m, n = np.random.default_rng(0).integers(1, 2 ** (np.finfo(dtype).nmant // 2), (2, 3000))
    top = np.finfo(dtype).maxexp
    scale = np.ldexp(1.0, np.resize([0, top - 60, -top - 12, -top // 3 - 20], 3000))
    z = ((m * m - n * n + 2j * m * n) * scale).astype(np.result_type(dtype, 1j))
    description = single_op("CAbs", z, dtype)
    for graph in (description, expanded(description)):
        assert_same_bits(run(graph, [z]).outputs[0], ((m * m + n * n) * scale).astype(dtype))


def own_op(tmp_path, element, x, lines):
    """The arguments of `expanded` for an op that is `lines`, on x and %two of the type T."""
    kind = f"{len(x)}x{element}"
    body = f"%two = gk.constant dense<2.0> : T\n{lines} : T".replace("T", f"tensor<{kind}>")
    (tmp_path / "ops.mlir").write_text(function([kind], [kind], body))
    return single_op("f", x, x.dtype.name), "--ops", tmp_path / "ops.mlir"


@pytest.mark.parametrize("element", ["f32", "f64"])
def test_the_expansion_of_an_own_op_stays_exact(tmp_path, element):
    dtype = FLOATS[element]
    info = np.finfo(dtype)
    twos = np.arange(info.minexp - info.nmant, info.maxexp)
    tens = np.arange(11 if element == "f32" else 23)
    roots = np.arange(-256, 256) if element == "f32" else np.arange(-200_000, 200_000, 37)
    for op, x, y in [
        ("gk.map log2 %a0", np.ldexp(1.0, twos), twos),
        ("gk.map log10 %a0", [0, np.inf, *10.0**tens], [-np.inf, np.inf, *tens]),
        ("gk.map log1p %a0", [0, -1, np.inf], [0, -np.inf, np.inf]),
        ("gk.map pow %two, %a0", twos, np.ldexp(1.0, twos)),
        ("gk.map hypot %a0, %a0", [0, -np.inf], [0, np.inf]),
        ("gk.map copysign %a0, %two", [-0.0, -5], [0, 5]),
        ("math.cbrt %a0", roots**3, roots),
        ("math.round %a0", [-0.25, -2.5, 0.5], [-0.0, -3, 1]),
        ("math.sinh %a0", [-0.0, -np.inf], [-0.0, -np.inf]),
        ("math.atanh %a0", [-0.0, -1, 1], [-0.0, -np.inf, np.inf]),
    ]:
        given = np.array(x, dtype)
        graph = expanded(*own_op(tmp_path, element, given, f"%r0 = {op}"))
        assert_same_bits(run(graph, [given]).outputs[0], np.array(y, dtype))


def test_the_expansion_of_a_power_of_two_stays_exact():
    x = np.arange(-149, 128, dtype=np.float32)
    description = json.loads(single_op("Pow", x, "float32"))
    description["input_desc"].insert(0, [{"shape": [1], "data_type": "float32", "value": 2.0}])
    (y,) = run(expanded(json.dumps(description)), [x]).outputs
    assert_same_bits(y, np.ldexp(np.float32(1), x.astype("i4")))


def test_the_sign_of_a_nan_is_not_expanded(tmp_path, capfd):
    with pytest.raises(subprocess.CalledProcessError):
        expanded(*own_op(tmp_path, "f32", np.ones(2, "f4"), "%r0 = math.copysign %two, %a0"))
    assert "cannot be expanded: copysign reads the sign of a NaN" in capfd.readouterr().err
