"""The accuracy of the functions that are formulas, of real and of complex numbers.

OPWELD_SAMPLES sets how many arguments each one gets, and `pytest -s` shows the largest errors.
"""

import os

import ml_dtypes
import numpy as np
import pytest
from formulas.functions import SPECIAL, lgamma
from harness import Graph, assert_same_bits, run
from scipy import special

SAMPLES = int(os.environ.get("OPWELD_SAMPLES", 4000))


def evaluate(calls):
    """The result of each (op, operands), all from one graph."""
    g = Graph()
    for op, operands in calls:
        tensors = [g.input(x.shape, x.dtype.name) for x in operands]
        g.output(g.op(op, tensors, operands[0].shape, operands[0].dtype.name))
    return run(g, [x for _, operands in calls for x in operands]).outputs


def ulps(actual, exact, floor=0):
    """The errors in units of the last place of |exact|, or of `floor` if that is larger."""
    with np.errstate(all="ignore"):
        rounded = exact.astype(actual.dtype)
        magnitude = np.maximum(abs(exact), floor).clip(max=np.finfo(actual.dtype).max / 2)
        errors = abs(actual - exact) / np.spacing(magnitude.astype(actual.real.dtype))
    is_same = (actual == rounded) & np.isinf(rounded) | np.isnan(actual) & np.isnan(rounded)
    return np.where(is_same, 0, np.nan_to_num(errors, nan=np.inf))


def assert_within(bound, errors, op, operands):
    worst = errors.argmax()
    finding = f"{op} of {[x[worst] for x in operands]}: {errors[worst]:.2f} ulp"
    print(finding)
    assert errors[worst] <= bound, finding


class Arguments:
    def __init__(self, dtype):
        self.random, self.info = np.random.default_rng(0), np.finfo(dtype)

    def uniform(self, low, high):
        return self.random.uniform(low, high, SAMPLES)

    def magnitudes(self, low=None, high=None):
        ends = np.log([low or self.info.smallest_subnormal, high or self.info.max], dtype=float)
        return np.exp(self.uniform(*ends))

    def signed(self, x):
        return x * self.random.choice([-1, 1], SAMPLES)

    def mix(self, *kinds):
        return np.choose(self.random.integers(len(kinds), size=SAMPLES), kinds)

    def anywhere(self):
        """Of any magnitude, near ±1, moderate, and where an exponential overflows."""
        near_one = 1 + self.signed(self.magnitudes(self.info.eps / 4, 1))
        edge = np.log(self.info.max) + self.uniform(-2, 2)
        kinds = self.magnitudes(), near_one, self.uniform(0, 1), self.uniform(0, 40), edge
        return self.signed(self.mix(*kinds))


def extended(function):
    return lambda *xs: function(*(x.astype(np.result_type(x, np.longdouble)) for x in xs))


# SciPy has errors of its own, which show in float64.
SCIPY_ULPS = {"float32": 0, "float64": 8}


def digamma(x):
    """SciPy's own reflection loses its digits to the right of a pole."""
    offset = np.where(x == x.round(), np.nan, x - x.round())
    reflected = special.digamma(1 - x) - np.pi / np.tan(np.pi * offset)
    return np.where(x < 0, reflected, special.digamma(x))


def reflection_terms(function):
    """Left of zero, the result is a difference of terms of this size."""
    return lambda x: np.where(x < 0, np.maximum(abs(function(1 - x.astype(float))), 1), 0)


# The reference, the bound in ulp, and the magnitude below which the error is absolute.
REAL_FUNCTIONS = {
    "Tan": (extended(np.tan), 3, None),
    "Sinh": (extended(np.sinh), 3, None),
    "Cosh": (extended(np.cosh), 3, None),
    "Atanh": (extended(np.arctanh), 3, None),
    "Cbrt": (extended(np.cbrt), 0.51, None),
    "Erfinv": (special.erfinv, 4, None),
    "BesselI1e": (special.i1e, 6, None),
    "Lgamma": (lgamma, 6, reflection_terms(lgamma)),
    "Digamma": (digamma, 7, reflection_terms(digamma)),
}


@pytest.mark.parametrize("dtype", ["float32", "float64"])
def test_real_functions(dtype):
    with np.errstate(all="ignore"):
        x = Arguments(dtype).anywhere().astype(dtype)
        results = evaluate([(op, [x]) for op in REAL_FUNCTIONS])
        for y, (op, (exact, bound, floor)) in zip(results, REAL_FUNCTIONS.items(), strict=True):
            wanted = exact(x.astype(np.float64))
            bound += SCIPY_ULPS[dtype] * (wanted.dtype == np.float64)
            assert_within(bound, ulps(y, wanted, floor(x) if floor else 0), op, [x])


@pytest.mark.parametrize("dtype", ["float32", "float64"])
def test_gamma_functions_of_two_arguments(dtype):
    """In float64, the bound is that of SciPy's own errors."""
    draw = Arguments(dtype)
    a = draw.mix(draw.magnitudes(1e-6, 1e4), draw.uniform(0, 20))
    x = draw.mix(draw.magnitudes(1e-6, 30), abs(a + draw.uniform(-5, 5) * a**0.5))
    q = draw.magnitudes(1e-2, 1e6)
    cases = [
        ("Igamma", special.gammainc, [a, x]),
        ("Igammac", special.gammaincc, [a, x]),
        ("Zeta", special.zeta, [1 + draw.magnitudes(1e-3, 12), q]),
        ("Polygamma", special.polygamma, [draw.uniform(1, 13).round(), q]),
    ]
    calls = [(op, [x.astype(dtype) for x in operands]) for op, _, operands in cases]
    for y, (op, operands), (_, f, _) in zip(evaluate(calls), calls, cases, strict=True):
        exact = f(*(x.astype(np.float64) for x in operands))
        if dtype == "float32":
            assert_within(1, ulps(y, exact), op, operands)
        else:
            assert_within(256, ulps(y, exact, 1e-4 * op.startswith("Igamma")), op, operands)


def test_zeros_keep_their_signs_and_exact_results_are_exact():
    zeros = np.float32([0.0, -0.0])
    odd = ["Ceil", "Trunc", "Log1p", "Tan", "Sinh", "Atanh", "Cbrt", "Erfinv", "BesselI1e"]
    cases = [(op, zeros, zeros) for op in odd] + [
        ("Ceil", np.float32([-0.5, 2**23 - 0.5]), np.float32([-0.0, 2**23])),
        ("Ceil", np.int64([2**62 + 1]), np.int64([2**62 + 1])),
        ("Trunc", np.float16([-0.5, 1.5]), np.float16([-0.0, 1])),
        ("Cosh", zeros, np.float32([1, 1])),
        ("Cbrt", np.float64([-27, 2.0**-1074]), np.float64([-3, 2.0**-358])),
        ("Lgamma", np.float32([1, 2]), np.float32([0, 0])),
    ]
    results = evaluate([(op, [x]) for op, x, _ in cases])
    for y, (op, _, wanted) in zip(results, cases, strict=True):
        assert_same_bits(y, wanted, op)


def test_next_after_takes_one_step_in_each_type():
    calls = []
    for dtype in np.float16, ml_dtypes.bfloat16, np.float32, np.float64:
        info = ml_dtypes.finfo(dtype)
        values = np.array([*SPECIAL, info.max, -info.smallest_subnormal, info.tiny], dtype)
        calls.append(("NextAfter", [np.repeat(values, len(values)), np.tile(values, len(values))]))
    for actual, (_, (x, y)) in zip(evaluate(calls), calls, strict=True):
        with np.errstate(all="ignore"):
            assert_same_bits(actual, np.where(x == y, y, np.nextafter(x, y)), x.dtype.name)


def complex_log1p(z):
    """NumPy's own adds 1 first."""
    x, y = z.real, z.imag
    real = np.where(abs(z) < 0.5, np.log1p(x * (x + 2) + y * y) / 2, np.log(np.hypot(1 + x, y)))
    return real + 1j * np.arctan2(y, 1 + x)


def complex_sigmoid(z):
    return np.where(z.real < 0, np.exp(z) / (1 + np.exp(z)), 1 / (1 + np.exp(-z)))


COMPLEX_FUNCTIONS = {
    "Exp": np.exp,
    "Expm1": lambda z: np.where(abs(z.real) < 9, np.expm1(z), np.exp(z) - 1),
    "Log": np.log,
    "Log1p": complex_log1p,
    "Sqrt": np.sqrt,
    "Rsqrt": lambda z: 1 / np.sqrt(z),
    "Sign": lambda z: z / np.where(z == 0, 1, abs(z)),
    "Sigmoid": complex_sigmoid,
    "Sin": np.sin,
    "Cos": np.cos,
    "Tan": np.tan,
    "Sinh": np.sinh,
    "Cosh": np.cosh,
    "Tanh": np.tanh,
    "Asin": np.arcsin,
    "ACos": np.arccos,
    "Atan": np.arctan,
    "Asinh": np.arcsinh,
    "Acosh": np.arccosh,
    "Atanh": np.arctanh,
}


def complex_ulps(actual, exact):
    """Each part's error counts against the magnitude, or against itself if that overflows."""
    magnitude = abs(exact)
    floor = np.where(magnitude < np.finfo(actual.dtype).max, magnitude, 0)
    return np.maximum(ulps(actual.real, exact.real, floor), ulps(actual.imag, exact.imag, floor))


@pytest.mark.parametrize("dtype", ["complex64", "complex128"])
def test_complex_functions(dtype):
    """Many arguments lie on an axis, where the sign of a zero chooses the side of a cut."""
    draw = Arguments(dtype)
    z = np.empty(SAMPLES, dtype)
    with np.errstate(all="ignore"):
        for part in z.real, z.imag:
            part[:] = draw.mix(draw.signed(0.0), *(draw.anywhere() for _ in range(5)))
        z = z[z != 0]
        results = evaluate([(op, [z]) for op in COMPLEX_FUNCTIONS])
        for y, (op, f) in zip(results, COMPLEX_FUNCTIONS.items(), strict=True):
            assert_within(6, complex_ulps(y, extended(f)(z)), op, [z])


def test_complex_powers():
    draw = Arguments("float32")
    z, w = ((draw.uniform(-8, 8) + 1j * draw.uniform(-8, 8)).astype("complex64") for _ in "zw")
    z[:4], w[:4] = [0, 0, np.inf, 1 + 1j], [0, 2 + 1j, 0, 2]
    g = Graph()
    base = g.input(z.shape, "complex64")
    g.output(base.map("Pow", g.input(w.shape, "complex64")))
    g.output(g.op("Pow", [base, g.constant(-2.0)], z.shape, "complex64"))
    general, whole = run(g, [z, w]).outputs
    assert_within(1, complex_ulps(general, extended(np.power)(z, w)), "Pow", [z, w])
    assert_within(1, complex_ulps(whole[3:], z[3:].astype(complex) ** -2), "Pow", [z[3:]])
    assert whole[3] == -0.5j
