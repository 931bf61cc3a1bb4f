"""Seeded test matrices, and the errors of their solutions."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

Array = NDArray[Any]

GENERAL, DEFINITE = "general", "positive definite"
KINDS = (GENERAL, DEFINITE)

# The singular values of a matrix of a given order and condition, from 1 down.
SPECTRA: dict[str, Callable[[int, float], Array]] = {
    "geometric": lambda n, condition: np.geomspace(1, 1 / condition, n),
    "arithmetic": lambda n, condition: np.linspace(1, 1 / condition, n),
    "one small": lambda n, condition: np.append(np.ones(n - 1), 1 / condition),
    "one large": lambda n, condition: np.append(1, np.full(n - 1, 1 / condition)),
}


@dataclass(frozen=True)
class System:
    """A x = b, with A in both layouts so that no contender pays for a transpose."""

    by_rows: Array
    by_columns: Array
    b: Array
    kind: str

    @classmethod
    def of(cls, a: Array, b: Array, kind: str) -> "System":
        rows = np.ascontiguousarray(a)
        return cls(rows, rows.T if kind == DEFINITE else np.asfortranarray(a), b, kind)

    def check(self, x: Array, who: str) -> None:
        """Stops the run at a wrong answer. The bound is loose, since plain LU has growth."""
        a, b = self.by_rows, self.b
        scale = np.linalg.norm(a, np.inf) * np.abs(x).max() + np.abs(b).max()
        error = np.abs(b - a @ x).max() / scale
        if not error <= 100 * np.sqrt(len(b)) * np.finfo(a.dtype).eps:
            raise RuntimeError(f"{who} gave a wrong answer: backward error {error:.1e}")

    def exact_solution(self) -> Array:
        """Refined in extended precision, which leaves a thousandth of the error of f64."""
        a, x = self.by_rows.astype(np.longdouble), np.zeros(self.b.shape, np.longdouble)
        for _ in range(4):
            x += np.linalg.solve(self.by_columns, (self.b - a @ x).astype(np.float64))
        return x


def log_uniform(rng: np.random.Generator, low: int, high: int) -> int:
    """From `low` up to, but not including, `high`."""
    return int(low * (high / low) ** rng.random())


def uniform(kind: str, n: int, dtype: type[np.floating[Any]]) -> System:
    """HPL's uniform random matrix H, or H + Hᵀ + 2√n I."""
    rng = np.random.default_rng(n)
    a = rng.uniform(-0.5, 0.5, (n, n)).astype(dtype, copy=False)
    if kind == DEFINITE:
        a = a + a.T
        a[np.diag_indices(n)] += 2 * np.sqrt(n)
    return System.of(a, rng.uniform(-0.5, 0.5, n).astype(dtype), kind)


def conditioned(kind: str, n: int, condition: float, spectrum: str = "geometric", columns: int = 0) -> System:
    """U Σ Vᵀ with the given 2-norm condition. Without `columns`, b is a vector."""
    left, right = 1, 1 if kind == DEFINITE else 2
    a = _rotate_rows(_rotate_rows(np.diag(SPECTRA[spectrum](n, condition)), left).T, right)
    if kind == DEFINITE:
        a = (a + a.T) / 2
    x = np.random.default_rng(n).standard_normal((n, columns) if columns else n)
    return System.of(a, a @ x, kind)


def _rotate_rows(a: Array, seed: int) -> Array:
    """A Q for a random orthogonal Q, made of Hartley transforms to cost O(n² log n)."""
    rng, n = np.random.default_rng(seed), len(a)
    for _ in range(2):
        shuffled = np.ascontiguousarray(a).take(rng.permutation(n), axis=1) * rng.choice([-1.0, 1.0], n)
        transformed = np.fft.fft(shuffled, norm="ortho")
        a = transformed.real - transformed.imag
    return a
