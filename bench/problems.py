"""Seeded dense test matrices."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from itertools import pairwise
from typing import Any

import numpy as np
import scipy.sparse
from numpy.random import Generator
from numpy.typing import DTypeLike, NDArray

Array = NDArray[Any]

GENERAL, DEFINITE = "general", "definite"
KINDS = (GENERAL, DEFINITE)
# The other kinds in a full array. Symmetric means indefinite, and scaled that rows and columns are uneven.
STRUCTURES = ("symmetric", "triangular", "diagonal", "tridiagonal", "band", "block", "dominant", "scaled")
SCALARS = {"f32": np.float32, "f64": np.float64, "c32": np.complex64, "c64": np.complex128}
LAYOUTS = ("C", "F", "strided")

# The singular values of a matrix of a given order and condition, from 1 down.
SPECTRA: dict[str, Callable[[int, float], Array]] = {
    "geometric": lambda n, condition: np.geomspace(1, 1 / condition, n),
    "arithmetic": lambda n, condition: np.linspace(1, 1 / condition, n),
    "one small": lambda n, condition: np.append(np.ones(n - 1), 1 / condition),
    "one large": lambda n, condition: np.append(1, np.full(n - 1, 1 / condition)),
}


@dataclass(frozen=True)
class System:
    """A X = B."""

    a: Array
    b: Array
    kind: str

    def exact_solution(self) -> Array:
        """Refined in extended precision, which leaves a thousandth of the error of f64."""
        a, x = self.a.astype(np.longdouble), np.zeros(self.b.shape, np.longdouble)
        for _ in range(4):
            x += np.linalg.solve(self.a, (self.b - a @ x).astype(np.float64))
        return x


@dataclass(frozen=True)
class Band:
    """In SciPy's layout: entry (i, j) is `diagonals[upper + i - j, j]`."""

    lower: int
    upper: int
    diagonals: Array

    def sparse(self) -> Any:
        n, offsets = self.diagonals.shape[1], np.arange(self.upper, -self.lower - 1, -1)
        return scipy.sparse.dia_array((self.diagonals, offsets), shape=(n, n))

    def with_room(self) -> Array:
        """In LAPACK's layout, which has rows above for the fill."""
        return np.asfortranarray(np.pad(self.diagonals, ((self.lower, 0), (0, 0))))


def seeded(seed: int, name: str) -> Generator:
    """A stream of its own for each name, so that leaving out one case changes no other."""
    return np.random.default_rng([seed, *name.encode()])


def log_uniform(rng: Generator, low: int, high: int) -> int:
    """From `low` up to, but not including, `high`."""
    return int(low * (high / low) ** rng.random())


def drawn_sizes(rng: Generator, edges: Sequence[int]) -> list[int]:
    return [log_uniform(rng, low, high) for low, high in pairwise(edges)]


def arranged(a: Array, layout: str) -> Array:
    """A stack's members are each in the layout. A strided matrix has no contiguous direction."""
    if layout == "C":
        return np.ascontiguousarray(a)
    if layout == "F":
        return a if a.ndim == 1 else np.ascontiguousarray(a.swapaxes(-1, -2)).swapaxes(-1, -2)
    return np.repeat(a, 2, axis=-1)[..., ::2]


def entries(rng: Generator, shape: tuple[int, ...], dtype: DTypeLike) -> Array:
    """Uniform from −½ to ½, in each part."""
    a = rng.uniform(-0.5, 0.5, shape).astype(dtype, copy=False)
    if np.iscomplexobj(a):
        a.imag = rng.uniform(-0.5, 0.5, shape)
    return a


def made_definite(h: Array) -> Array:
    """H + Hᴴ + 2√n I, for one H or a stack."""
    a, diagonal = h + h.conj().swapaxes(-1, -2), np.arange(h.shape[-1])
    a[..., diagonal, diagonal] += 2 * np.sqrt(len(diagonal))
    return np.asarray(a)


def uniform(kind: str, n: int, dtype: DTypeLike) -> System:
    rng = np.random.default_rng(n)
    return System(structured(rng, kind, n, dtype), entries(rng, (n,), dtype), kind)


def structured(rng: Generator, kind: str, n: int, dtype: DTypeLike, size: int | None = None) -> Array:
    """HPL's uniform random matrix, given a structure. `size` is a band's half-width or a block's order."""
    a, (i, j) = entries(rng, (n, n), dtype), np.ogrid[:n, :n]
    if kind == DEFINITE:
        a = made_definite(a)
    elif kind == "symmetric":
        a += a.conj().T
    elif kind == "triangular":
        # A plain random triangle is exponentially ill-conditioned.
        a = np.tril(a + np.sqrt(n) * (i == j)).astype(dtype)
    elif kind == "diagonal":
        a = np.diag(1 + a.diagonal())
    elif kind in ("tridiagonal", "band"):
        width = 1 if kind == "tridiagonal" else size or log_uniform(rng, 2, 3 + n // 10)
        a = band(rng, GENERAL if size else "pivoting", n, width, width, dtype).sparse().toarray()
    elif kind == "block":
        order = size or log_uniform(rng, 2, 3 + n // 4)
        a[i // order != j // order] = 0
    elif kind == "dominant":
        np.fill_diagonal(a, n if np.iscomplexobj(a) else n / 2)
    elif kind == "scaled":
        a *= 10 ** rng.uniform(-3, 3, (n, 1)) * 10 ** rng.uniform(-1, 1, n)
    return a


def band(rng: Generator, kind: str, n: int, lower: int, upper: int, dtype: DTypeLike) -> Band:
    """A general one is uniform, and so ill-conditioned if long or lopsided.

    In a "pivoting" one the large entries are those of a dominant one with random neighbouring rows exchanged.
    """
    ab, large = entries(rng, (lower + upper + 1, n), dtype), lower + upper + 1
    if kind == "pivoting":
        exchanged = 2 * np.flatnonzero(rng.random(n // 2) < 0.5)
        ab[upper] += large
        ab[upper, exchanged], ab[upper + 1, exchanged] = ab[upper + 1, exchanged], ab[upper, exchanged]
        ab[upper, exchanged + 1], ab[upper - 1, exchanged + 1] = ab[upper - 1, exchanged + 1], large
    elif kind != GENERAL:
        ab[upper] = ab[upper].real + large
    if kind == DEFINITE:
        for offset in range(1, upper + 1):
            ab[upper - offset, offset:] = ab[upper + offset, :-offset].conj()
    return Band(lower, upper, ab)


def half_rank(rng: Generator, shape: tuple[int, int], dtype: DTypeLike) -> Array:
    rank = min(shape) // 2
    return entries(rng, (shape[0], rank), dtype) @ entries(rng, (rank, shape[1]), dtype)


def conditioned(kind: str, n: int, condition: float, spectrum: str = "geometric", columns: int = 0) -> System:
    """U Σ Vᵀ with the given 2-norm condition. Without `columns`, b is a vector."""
    left, right = 1, 1 if kind == DEFINITE else 2
    a = _rotate_rows(_rotate_rows(np.diag(SPECTRA[spectrum](n, condition)), left).T, right)
    if kind == DEFINITE:
        a = (a + a.T) / 2
    x = np.random.default_rng(n).standard_normal((n, columns) if columns else n)
    return System(a, a @ x, kind)


def _rotate_rows(a: Array, seed: int) -> Array:
    """A Q for a random orthogonal Q, made of Hartley transforms to cost O(n² log n)."""
    rng, n = np.random.default_rng(seed), len(a)
    for _ in range(2):
        shuffled = np.ascontiguousarray(a).take(rng.permutation(n), axis=1) * rng.choice([-1.0, 1.0], n)
        transformed = np.fft.fft(shuffled, norm="ortho")
        a = transformed.real - transformed.imag
    return a
