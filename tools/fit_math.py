"""Fits the polynomials of src/kernels/simd/math.h, and prints their coefficients, the lowest power first."""

import math
from collections.abc import Callable

import numpy as np
from numpy.typing import NDArray

Array = NDArray[np.float64]


def points(low: float, high: float) -> Array:
    """Crowded towards the ends, where the error of a polynomial swings fastest."""
    count = 2000
    fractions: Array = (1 - np.cos(np.pi * (np.arange(count) + 0.5) / count)) / 2
    return low + (high - low) * fractions


def each(function: Callable[[float], float], x: Array) -> Array:
    return np.array([function(item) for item in x])


def fit(name: str, x: Array, y: Array, weight: Array, degrees: tuple[int, int], first: float | None) -> None:
    """Makes the largest of |weight * (P(x) / Q(x) - y)| least, where Q(0) = 1 and P(0) = `first` if given.

    This is Lawson's iteration: least squares, with more emphasis each time where the error is large.
    """
    above = np.vander(x, degrees[0] + 1, increasing=True)[:, int(first is not None) :]
    below = np.vander(x, degrees[1] + 1, increasing=True)[:, 1:]
    terms = np.hstack([above, -y[:, None] * below])
    sizes = np.abs(terms).max(axis=0)
    emphasis, denominator = np.ones_like(x), np.ones_like(x)
    for _ in range(300):
        scale = np.sqrt(emphasis) * weight / denominator
        solution = np.linalg.lstsq(terms / sizes * scale[:, None], (y - (first or 0)) * scale)[0] / sizes
        p, q = np.split(solution, [above.shape[1]])
        denominator = 1 + below @ q
        error = np.abs(weight * (((first or 0) + above @ p) / denominator - y))
        emphasis *= error / (emphasis @ error)
    print(f"{name}: error {error.max():.2g}")
    for coefficients in [[*([] if first is None else [first]), *p], [1, *q]][: 2 if degrees[1] else 1]:
        print("    " + ", ".join(str(np.float32(c)) + "F" for c in coefficients))


def main() -> None:
    r = points(-math.log(2) / 2, math.log(2) / 2)
    fit("exp", r, np.exp(r), np.exp(-r), (5, 0), 1)
    fit("expm1", r, np.expm1(r) / r, r / np.expm1(r), (5, 0), 1)
    f = points(math.sqrt(0.5) - 1, math.sqrt(2) - 1)
    fit("log", f, (np.log1p(f) - f) / f**2, np.abs(f**2 / np.log1p(f)), (7, 0), None)
    e = points(0, 1)
    fit("log1p", e, np.log1p(e) / e, e / np.log1p(e), (8, 0), 1)
    x = points(0, 8.5)
    fit("tanh", x * x, np.tanh(x) / x, x / np.tanh(x), (4, 4), 1)
    x = points(0, 3.9)
    fit("erf", x * x, each(math.erf, x) / x, x / each(math.erf, x), (5, 5), None)
    x = points(0, math.pi / 2 + 0.02)
    fit("sin", x * x, np.sin(x) / x, x / np.sin(x), (4, 0), 1)
    x = points(0, 0.5)
    fit("asin", x * x, np.arcsin(x) / x, x / np.arcsin(x), (5, 0), 1)
    x = points(0, 1)
    fit("atan", x * x, np.arctan(x) / x, x / np.arctan(x), (8, 0), 1)


if __name__ == "__main__":
    main()
