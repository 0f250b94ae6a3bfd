"""Elementary and special functions at special values. test_functions.py has their accuracy."""

import ctypes
from ctypes.util import find_library

import numpy as np
from scipy import special

from formulas.case import F32, Case, In, X

SPECIAL = [0.0, -0.0, np.inf, -np.inf, np.nan, 1, -1, 2, -2, 0.5, -0.5, 0.3, -0.7, 2.5, -3.6, 9.25]
EDGES = In((len(SPECIAL),), values=SPECIAL)


def lgamma(x):
    """C's own, since SciPy's loses its digits near the zeros, and overflows for a subnormal."""
    prototype = ctypes.CFUNCTYPE(ctypes.c_longdouble, ctypes.c_longdouble)
    return np.vectorize(prototype(("lgammal", ctypes.CDLL(find_library("m")))))(x)


REAL_FUNCTIONS = {
    "Ceil": np.ceil,
    "Trunc": np.trunc,
    "Log1p": np.log1p,
    "Log2": np.log2,
    "Log10": np.log10,
    "Tan": np.tan,
    "Sinh": np.sinh,
    "Cosh": np.cosh,
    "Atanh": np.arctanh,
    "Cbrt": np.cbrt,
    "Lgamma": lgamma,
    "Digamma": special.digamma,
    "Erfinv": special.erfinv,
    "BesselI1e": special.i1e,
}


def column(*values, dtype="float32"):
    return In((len(values), 1), dtype, values=values)


def real_functions():
    for name, f in REAL_FUNCTIONS.items():
        yield Case(name, [EDGES], f)
    yield Case(
        "NextAfter",
        [column(*SPECIAL), EDGES],
        lambda x, y: np.nextafter(x.astype("float32"), y.astype("float32")),
    )
    off_poles = In((6,), values=[0.75, 1, 2.5, 30, np.inf, -3.3])
    yield Case(
        "Polygamma", [column(0, 1, 2, dtype="int32"), off_poles], special.polygamma, out=[F32]
    )
    yield Case(
        "Zeta",
        [column(0.5, 1, 2, 2.5, 3), In((7,), values=[0, -1, -1.3, 0.75, 1, 7, 50])],
        special.zeta,
    )
    for name, f in ("Igamma", special.gammainc), ("Igammac", special.gammaincc):
        yield Case(name, [column(*SPECIAL), EDGES], f)


def complex_functions():
    z = In(X, "complex64")
    yield Case("Conj", [z], np.conj)
    yield Case("Angle", [z], np.angle, out=[F32])
    yield Case("Tan", [z], np.tan)
