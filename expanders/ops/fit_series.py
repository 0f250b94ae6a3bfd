"""Prints Series.h, the coefficients of the special functions. Needs mpmath.

python3 fit_series.py | clang-format-22 --assume-filename=S.h > Series.h
"""

from collections.abc import Callable, Iterable

from mpmath import mp, mpf

mp.prec = 200
NODES = 96

HEADER = """\
// The coefficients of the special functions. Written by fit_series.py.

#ifndef OPWELD_EXPANDERS_OPS_SERIES_H
#define OPWELD_EXPANDERS_OPS_SERIES_H

#include "expanders/ops/Chebyshev.h"

namespace opweld::expanders {
"""
FOOTER = """\
} // namespace opweld::expanders

#endif // OPWELD_EXPANDERS_OPS_SERIES_H"""


def show(name: str, formula: str, terms: Iterable[mpf]) -> None:
    numbers = ", ".join(repr(float(term)) for term in terms)
    print(f"/// {formula}\nconstexpr double k{name}[] = {{{numbers}}};")


def fit(
    name: str,
    formula: str,
    function: Callable[[mpf], mpf],
    low: float = 0,
    high: float = mp.inf,
    pole: float = 4,
) -> None:
    """Shows the Chebyshev coefficients that count in float64, from the values at the nodes."""
    scale = 2 / (1 / mpf(low + pole) - 1 / mpf(high + pole))
    offset = scale / (low + pole) - 1
    angles = [mp.pi * (k + mpf(1) / 2) / NODES for k in range(NODES)]
    values = [function(scale / (offset - mp.cos(a)) - pole) for a in angles]
    terms = [
        mp.fdot(values, [mp.cos(n * a) for a in angles]) * (2 if n else 1) / NODES
        for n in range(NODES)
    ]
    while abs(terms[-1]) < abs(terms[0]) * 2**-55:
        terms.pop()
    assert len(terms) < NODES - 8, f"the series of {name} converges too slowly"
    show(f"{name}Terms", f"{formula}, for x from {low} to {'∞' if mp.isinf(high) else high}", terms)
    mapping = f"{pole}, {float(scale)!r}, {float(offset)!r}"
    print(f"constexpr Series k{name}Series = {{{mapping}, k{name}Terms}};\n")


def inverse_erf(x: mpf) -> mpf:
    y = mp.sqrt(-mp.expm1(-x))
    return mp.erfinv(y) / y / mp.sqrt(x + 2)


def temme_terms(count: int) -> list[mpf]:
    """μ(η) solves μμ′ = η(1 + μ), which gives its terms one by one. Then η is divided by it."""
    mu = [mpf(0), mpf(1)]
    for n in range(2, count + 2):
        mixed = mp.fsum(mu[k] * mu[n + 1 - k] for k in range(2, n))
        mu.append(mu[n - 1] / (n + 1) - mixed / 2)
    quotient = [mpf(1)]
    for n in range(1, count + 1):
        quotient.append(-mp.fsum(mu[k + 1] * quotient[n - k] for k in range(1, n + 1)))
    return quotient[1:]


def main() -> None:
    print(HEADER)
    fit("Erfc", "(1 + 2x)·e^(x²)·erfc x", lambda x: (1 + 2 * x) * mp.exp(x * x) * mp.erfc(x))
    fit("Erfinv", "erfinv(y)/(y·√(x + 2)) with y² = 1 − e^−x", inverse_erf, high=37, pole=7)
    fit(
        "BesselI0",
        "√(x + 1/4)·e^−x·I₀(x)",
        lambda x: mp.sqrt(x + 0.25) * mp.exp(-x) * mp.besseli(0, x),
    )
    fit(
        "BesselI1",
        "(x + 3/2)^(3/2)·e^−x·I₁(x)/x",
        lambda x: (x + 1.5) ** 1.5 * mp.exp(-x) * mp.besseli(1, x) / x,
        pole=8,
    )
    fit(
        "LogGamma",
        "(x + 1)·ln Γ(x)/((x − 1)(x − 2))",
        lambda x: (x + 1) * mp.loggamma(x) / ((x - 1) * (x - 2)),
        low=0.5,
        high=9,
        pole=2,
    )
    root = mp.findroot(mp.digamma, 1.5)
    show("DigammaRoot", "The positive zero x₀ of ψ, and the rest of it", [root, root - float(root)])
    fit(
        "Digamma",
        "(x + 1/4)·ψ(x)/(x − x₀)",
        lambda x: (x + 0.25) * mp.digamma(x) / (x - root),
        low=0.5,
        high=8,
        pole=2,
    )
    show("Bernoulli", "B₂, B₄, B₆, ...", (mp.bernoulli(2 * k) for k in range(1, 11)))
    print()
    show("TemmeTerms", "(η/μ − 1)/η in powers of η, where η²/2 = μ − ln(1 + μ)", temme_terms(32))
    print("\n" + FOOTER)


if __name__ == "__main__":
    main()
