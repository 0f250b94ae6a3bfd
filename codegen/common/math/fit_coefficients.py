"""Fits the polynomials of the math functions, and prints Coefficients.h. Needs mpmath.

python3 fit_coefficients.py | clang-format-22 --assume-filename=C.h > Coefficients.h
"""

from collections.abc import Callable
from dataclasses import dataclass

from mpmath import mp, mpf

mp.prec = 300
GRID_POINTS = 800
PRECISION = {"F32": 24, "F64": 53}


@dataclass(frozen=True)
class Fit:
    """P(x) approximates `target`, and `weight` turns its error into that of the whole formula."""

    target: Callable[[mpf], mpf]
    weight: Callable[[mpf], mpf]
    low: float
    high: float


def alternating_peaks(errors: list[mpf], count: int) -> list[int]:
    """The indices of `count` peaks of alternating sign, the largest of all among them."""
    peaks = [0]
    for i, error in enumerate(errors):
        if (error > 0) != (errors[peaks[-1]] > 0):
            peaks.append(i)
        elif abs(error) > abs(errors[peaks[-1]]):
            peaks[-1] = i
    while len(peaks) > count:
        peaks.pop(0 if abs(errors[peaks[0]]) < abs(errors[peaks[-1]]) else -1)
    return peaks


def remez(fit: Fit, terms: int, precision: int) -> tuple[list[float], float]:
    """The minimax coefficients, rounded to `precision` bits, and the error that they leave."""
    middle, radius = (fit.low + fit.high) / 2, (fit.high - fit.low) / 2
    grid = [middle - radius * mp.cospi(mpf(i + 0.5) / GRID_POINTS) for i in range(GRID_POINTS)]
    points = [(x, fit.target(x), abs(fit.weight(x))) for x in grid]

    def errors_of(coefficients: list[mpf]) -> list[mpf]:
        return [(mp.polyval(coefficients[::-1], x) - y) * w for x, y, w in points]

    peaks = [i * (GRID_POINTS - 1) // terms for i in range(terms + 1)]
    while True:
        nodes = [points[i] for i in peaks]
        rows = [[x**k for k in range(terms)] + [(-1) ** i / w] for i, (x, _, w) in enumerate(nodes)]
        *coefficients, level = mp.lu_solve(rows, [y for _, y, _ in nodes])
        errors = errors_of(coefficients)
        if max(map(abs, errors)) < abs(level) * 1.001:
            break
        peaks = alternating_peaks(errors, terms + 1)
    with mp.workprec(precision):
        rounded = [+c for c in coefficients]
    return [float(c) for c in rounded], float(max(map(abs, errors_of(rounded))))


def tail(f: Callable[[mpf], mpf], head: list[mpf], low: float, high: float) -> Fit:
    """f(x) = head(x) + x^n P(x), where the head has n coefficients."""
    n = len(head)
    return Fit(
        lambda x: (f(x) - mp.polyval(head[::-1], x)) / x**n, lambda x: x**n / f(x), low, high
    )


def odd_tail(f: Callable[[mpf], mpf], head: list[mpf], high: float) -> Fit:
    """f(x) = x (head(x²) + x^2n P(x²))."""
    return tail(lambda z: f(mp.sqrt(z)) / mp.sqrt(z), head, 0, high**2)


def erf_fit(high: float, precision: int) -> Fit:
    """The floor under the weight keeps erfc(high) below half an ulp of 1, so erf reaches 1."""
    floor = mpf(2) ** (2 - precision)
    return Fit(
        lambda x: mp.log(mp.erfc(x)) / x + 1,
        lambda x: x * (mp.erfc(x) + floor) / mp.erf(x),
        0,
        high,
    )


def log_ratio(s: mpf) -> mpf:
    return 2 * mp.atanh(s)


def both(fit: Fit, single: int, double: int) -> dict[str, tuple[Fit, int]]:
    return {"F32": (fit, single), "F64": (fit, double)}


SERIES: list[tuple[str, str, dict[str, tuple[Fit, int]]]] = [
    (
        "Exp",
        "e^r = 1 + r + r²P(r) for |r| ≤ ln 2",
        {"F64": (tail(mp.exp, [1, 1], -0.694, 0.694), 12)},
    ),
    (
        "Exp2",
        "2^r = 1 + rP(r) for |r| ≤ ½",
        both(tail(lambda r: 2**r, [1], -0.5, 0.5), 5, 11),
    ),
    (
        "ExpTail",
        "e^r = 1 + r + r²/2 + r³P(r) for |r| ≤ ln 2",
        {"F64": (tail(mp.exp, [1, 1, 0.5], -0.694, 0.694), 12)},
    ),
    (
        "Expm1",
        "e^r − 1 = r + r²P(r) for |r| ≤ ln(2)/2",
        both(tail(mp.expm1, [0, 1], -0.347, 0.347), 5, 11),
    ),
    (
        "Log1p",
        "ln(1 + f) = f + f²P(f) for √½ ≤ 1 + f ≤ √2",
        {"F32": (tail(mp.log1p, [0, 1], -0.2929, 0.4143), 8)},
    ),
    (
        "LogRatio",
        "ln((1 + s)/(1 − s)) = 2s + s³P(s²) for |s| ≤ 3 − √8",
        both(odd_tail(log_ratio, [2], 0.1716), 3, 7),
    ),
    (
        "LogRatioTail",
        "ln((1 + s)/(1 − s)) = 2s + ⅔s³ + s⁵P(s²) for |s| ≤ 3 − √8",
        {"F64": (odd_tail(log_ratio, [2, mpf(2) / 3], 0.1716), 8)},
    ),
    (
        "Erf",
        "ln(1 − erf x) = xP(x) − x for 0 ≤ x ≤ 4 in f32, and up to 6 in f64",
        {"F32": (erf_fit(4, 24), 8), "F64": (erf_fit(6, 53), 23)},
    ),
    ("Sin", "sin r = r + r³P(r²) for |r| ≤ 0.8", both(odd_tail(mp.sin, [1], 0.8), 3, 6)),
    (
        "Cos",
        "cos r = 1 + r²P(r²) for |r| ≤ 0.8",
        both(tail(lambda z: mp.cos(mp.sqrt(z)), [1], 0, 0.64), 4, 7),
    ),
    ("Asin", "asin s = s + s³P(s²) for |s| ≤ ½", both(odd_tail(mp.asin, [1], 0.5), 5, 12)),
    ("Atan", "atan t = t + t³P(t²) for |t| ≤ 1", both(odd_tail(mp.atan, [1], 1), 8, 20)),
]


def print_series(name: str, formula: str, fits: dict[str, tuple[Fit, int]]) -> None:
    results = {kind: remez(fit, terms, PRECISION[kind]) for kind, (fit, terms) in fits.items()}
    errors = ", ".join(f"{error:.1e} in {kind.lower()}" for kind, (_, error) in results.items())
    print(f"/// {formula}.\n/// Relative error: {errors}.")
    for kind, (coefficients, _) in results.items():
        digits = ", ".join(c.hex().replace("0000000p", "p") for c in coefficients)
        print(f"inline constexpr std::array k{name}{kind} = {{{digits}}};")
    members = ", ".join(f"k{name}{kind}" if kind in fits else "{}" for kind in PRECISION)
    print(f"inline constexpr Series k{name} = {{{members}}};\n")


def print_two_over_pi(count: int) -> None:
    with mp.workprec(32 * count + 64):
        words = [int(mp.ldexp(2 / mp.pi, 32 * i)) % 2**32 for i in range(count)]
    digits = ", ".join(f"0x{word:08x}" for word in words)
    print("/// 2/π in base 2³², starting with its integer part.")
    print(f"inline constexpr std::array<uint32_t, {count}> kTwoOverPi = {{{digits}}};\n")


def main() -> None:
    guard = "OPWELD_CODEGEN_COMMON_MATH_COEFFICIENTS_H"
    print("// Printed by fit_coefficients.py. Change that script, not this file.\n")
    print(f"#ifndef {guard}\n#define {guard}\n")
    print('#include "codegen/common/math/Series.h"\n\n#include <array>\n#include <cstdint>\n')
    print("namespace opweld::codegen {\n")
    for series in SERIES:
        print_series(*series)
    print_two_over_pi(38)
    print(f"}} // namespace opweld::codegen\n\n#endif // {guard}")


if __name__ == "__main__":
    main()
