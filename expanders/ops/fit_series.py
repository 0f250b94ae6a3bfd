"""Prints Series.h, the Chebyshev series of SpecialFunctions.cpp. Needs mpmath.

python3 fit_series.py | clang-format-22 --assume-filename=S.h > Series.h
"""

from collections.abc import Callable

from mpmath import mp, mpf

mp.prec = 200
NODES = 96
CENTRE = 4

HEADER = f"""\
// Chebyshev series in t = (x − {CENTRE})/(x + {CENTRE}), which covers all x ≥ 0.
// Written by fit_series.py.

#ifndef OPWELD_EXPANDERS_OPS_SERIES_H
#define OPWELD_EXPANDERS_OPS_SERIES_H

namespace opweld::expanders {{

constexpr double kSeriesCentre = {CENTRE};
"""
FOOTER = """\
} // namespace opweld::expanders

#endif // OPWELD_EXPANDERS_OPS_SERIES_H"""


def series(function: Callable[[mpf], mpf]) -> list[mpf]:
    """The coefficients that count in float64, from the values at the Chebyshev nodes."""
    angles = [mp.pi * (k + mpf(1) / 2) / NODES for k in range(NODES)]
    values = [function(CENTRE * (1 + mp.cos(a)) / (1 - mp.cos(a))) for a in angles]
    terms = [
        mp.fdot(values, [mp.cos(n * a) for a in angles]) * (2 if n else 1) / NODES
        for n in range(NODES)
    ]
    while abs(terms[-1]) < abs(terms[0]) * 2**-55:
        terms.pop()
    return terms


def show(name: str, formula: str, function: Callable[[mpf], mpf]) -> None:
    terms = ", ".join(repr(float(term)) for term in series(function))
    print(f"/// {formula}\nconstexpr double {name}[] = {{{terms}}};\n")


if __name__ == "__main__":
    print(HEADER)
    show(
        "kErfcSeries", "(1 + 2x)·e^(x²)·erfc x", lambda x: (1 + 2 * x) * mp.exp(x * x) * mp.erfc(x)
    )
    show(
        "kBesselI0Series",
        "√(x + 1/4)·e^−x·I₀(x)",
        lambda x: mp.sqrt(x + 0.25) * mp.exp(-x) * mp.besseli(0, x),
    )
    print(FOOTER)
