"""Sparse test matrices, in CSR with sorted 32-bit indices. Importing this needs only NumPy and SciPy."""

import os
from collections.abc import Callable, Iterator
from functools import partial
from itertools import product
from pathlib import Path
from typing import Any, NamedTuple, TypeAlias

import numpy as np
import scipy.io
import scipy.sparse

from problems import DEFINITE, GENERAL, Array

# A `scipy.sparse.csr_array`. SciPy ships no types.
Csr: TypeAlias = Any
Shape = tuple[int, ...]
# The relative residual that iterative solves must reach.
TOLERANCE = 1e-10


def vector(n: int) -> Array:
    """The seeded vector that is multiplied, or solved for."""
    return np.random.default_rng(n).uniform(-0.5, 0.5, n)


def check_residual(a: Csr, b: Array, x: Array, who: str) -> None:
    residual = np.linalg.norm(b - a @ x) / np.linalg.norm(b)
    # PETSc stops on the residual of its recurrence, which drifts a little from the true one.
    if not residual <= 1.1 * TOLERANCE:
        raise RuntimeError(f"{who} gave a wrong answer: relative residual {residual:.1e}")


def is_symmetric(a: Csr) -> bool:
    return bool((a != a.T).nnz == 0)


def _canonical(a: Any) -> Csr:
    a = scipy.sparse.csr_array(a)
    a.sum_duplicates()
    a.indices, a.indptr = (array.astype(np.int32, copy=False) for array in (a.indices, a.indptr))
    return a


def _smooth(shape: Shape) -> Array:
    axes = np.meshgrid(*(np.linspace(0, 1, side) for side in shape), indexing="ij", sparse=True)
    waves = np.ones(shape)
    for number, axis in enumerate(axes):
        waves *= np.sin((3 + 2 * number) * axis + 1)
    return 10**waves


def _jumps(shape: Shape) -> Array:
    blocks = np.random.default_rng(0).choice([1.0, 1e4], (8,) * len(shape))
    return blocks[np.ix_(*(8 * np.arange(side) // side for side in shape))]


# The diffusion coefficient of each cell of a grid.
COEFFICIENTS: dict[str, Callable[[Shape], Array]] = {
    "constant": np.ones,
    "smooth": _smooth,
    "lognormal": lambda shape: np.random.default_rng(0).lognormal(0, 1, shape),
    "loguniform": lambda shape: 10 ** np.random.default_rng(0).uniform(-2, 2, shape),
    "jumps": _jumps,
}


def stencil(n: int, dimensions: int, coefficients: str, corners: bool = False, drift: float = 0) -> Csr:
    """Diffusion on a square or cubic grid of about n cells, with Dirichlet boundaries.

    Neighbours are joined by the harmonic mean of their coefficients. `corners` joins diagonal
    neighbours too, and `drift` adds convection, which makes the matrix unsymmetric.
    """
    side = max(2, round(n ** (1 / dimensions)))
    shape, n = (side,) * dimensions, side**dimensions
    own = COEFFICIENTS[coefficients](shape)
    padded = np.pad(own, 1, mode="edge")
    numbers = np.pad(np.arange(n, dtype=np.int32).reshape(shape), 1, constant_values=-1)
    steps = [s for s in product((-1, 0, 1), repeat=dimensions) if corners or np.count_nonzero(s) <= 1]
    centre = len(steps) // 2
    values, columns = np.zeros((len(steps), n)), np.empty((len(steps), n), np.int32)
    for place, step in enumerate(steps):
        window = tuple(slice(1 + offset, 1 + offset + side) for offset in step)
        columns[place] = numbers[window].ravel()
        if place != centre:
            weight = 2 * own * padded[window] / (own + padded[window])
            values[place] = -weight.ravel() * (1 + drift * (place < centre))
    values[centre] = -values.sum(axis=0)
    inside = columns.T >= 0
    offsets = np.append(0, inside.sum(axis=1).cumsum()).astype(np.int32)
    return _canonical((values.T[inside], columns.T[inside], offsets))


def diffusion(n: int, coefficients: str) -> Csr:
    """3-D finite volumes. Constant coefficients give the 7-point Poisson matrix."""
    return stencil(n, 3, coefficients)


def _scattered(lengths: Array, reach: int | None = None) -> Csr:
    """Rows of the given lengths, less collisions, with columns within `reach` of the diagonal."""
    n, count = len(lengths), int(lengths.sum())
    rng, rows = np.random.default_rng([n, count]), np.repeat(np.arange(n, dtype=np.int32), lengths)
    low, high = (0, n) if reach is None else (np.maximum(rows - reach, 0), np.minimum(rows + reach + 1, n))
    columns, offsets = rng.integers(low, high, count, np.int32), np.append(0, lengths.cumsum())
    return _canonical(scipy.sparse.csr_array((rng.uniform(-0.5, 0.5, count), columns, offsets), (n, n)))


def random(n: int, per_row: float, reach: int | None = None) -> Csr:
    """Row lengths are Poisson-distributed about `per_row`."""
    return _scattered(np.random.default_rng(n).poisson(per_row, n), reach)


def random_symmetric(n: int, per_row: float) -> Csr:
    half = random(n, (per_row - 1) / 2)
    return _canonical(half + half.T + scipy.sparse.diags_array(vector(n)))


def power_law(n: int) -> Csr:
    """Most rows have under ten entries, and a few have thousands."""
    lengths = 4 * (1 + np.random.default_rng(n).pareto(1.5, n))
    return _scattered(np.minimum(lengths, n).astype(np.int64))


# The matrices of the product suite, each made from its rough order.
STENCILS: dict[str, Callable[[int], Csr]] = {
    f"{grid}-{kind}": partial(stencil, dimensions=dimensions, corners=corners, coefficients=name, drift=drift)
    for grid, dimensions, corners in (("2d5", 2, False), ("3d7", 3, False), ("3d27", 3, True))
    for kind, name, drift in (
        ("constant", "constant", 0.0),
        ("varying", "lognormal", 0.0),
        ("unsymmetric", "lognormal", 0.5),
    )
}
RANDOM_PATTERNS: dict[str, Callable[[int], Csr]] = {
    "random-5": partial(random, per_row=5),
    "random-30": partial(random, per_row=30),
    "symmetric-10": partial(random_symmetric, per_row=10),
    "symmetric-40": partial(random_symmetric, per_row=40),
    "power-law": power_law,
    "band-20": partial(random, per_row=20, reach=2000),
}


def _shifted(a: Csr, shift: float | Array) -> Csr:
    return _canonical(a + scipy.sparse.diags_array(shift * np.ones(a.shape[0])))


def _network(n: int) -> Csr:
    a = random(n, 4)
    return _shifted(a, 0.1 + abs(a).sum(axis=1))


class SparseSystem(NamedTuple):
    """`fills_in` says that its factors soon grow dense."""

    kind: str
    make: Callable[[int], Csr]
    fills_in: bool = False


SPARSE_SYSTEMS = {
    "line": SparseSystem(DEFINITE, lambda n: _shifted(stencil(n, 1, "lognormal"), 0.01)),
    "plane": SparseSystem(DEFINITE, partial(stencil, dimensions=2, coefficients="lognormal")),
    "cube": SparseSystem(DEFINITE, partial(diffusion, coefficients="smooth"), fills_in=True),
    "convection": SparseSystem(GENERAL, partial(stencil, dimensions=2, coefficients="smooth", drift=0.5)),
    "waves": SparseSystem("symmetric", lambda n: _shifted(stencil(n, 2, "constant"), -0.37)),
    "network": SparseSystem(GENERAL, _network, fills_in=True),
}


def in_scalar_type(a: Csr, dtype: Any) -> Csr:
    """A complex one is D A Dᴴ for a diagonal of phases, so symmetric becomes Hermitian."""
    if np.issubdtype(dtype, np.complexfloating):
        angles, a = 6 * vector(a.shape[0]), a.astype(dtype)
        a.data *= np.exp(1j * (np.repeat(angles, np.diff(a.indptr)) - angles[a.indices]))
    return a.astype(dtype, copy=False)


class NasClass(NamedTuple):
    name: str
    n: int
    entries_per_vector: int
    outer_steps: int
    shift: float

    @property
    def products(self) -> int:
        """Each outer step has 25 steps of CG and one residual."""
        return 26 * self.outer_steps


NAS_CLASSES = {
    "S": NasClass("S", 1400, 7, 15, 10),
    "W": NasClass("W", 7000, 8, 15, 12),
    "A": NasClass("A", 14_000, 11, 15, 20),
    "B": NasClass("B", 75_000, 13, 75, 60),
    "C": NasClass("C", 150_000, 15, 75, 110),
}


def _nas_draws() -> Iterator[float]:
    # A product that wraps at 64 bits is still exact in its low 46.
    powers, state = np.full(1 << 16, 5**13, np.uint64).cumprod(), np.uint64(314159265)
    while True:
        states = powers * state & np.uint64(2**46 - 1)
        yield from (states / 2**46).tolist()
        state = states[-1]


def nas_matrix(problem: NasClass) -> Csr:
    """The matrix of the NAS CG benchmark, up to rounding, and exactly symmetric."""
    n, rcond, draws = problem.n, 0.1, _nas_draws()
    span = 1 << (n - 1).bit_length()
    next(draws)
    values: list[float] = []
    columns: list[int] = []
    offsets = [0]
    for i in range(n):
        entries: dict[int, float] = {}
        while len(entries) < problem.entries_per_vector:
            value, position = next(draws), int(span * next(draws))
            if position < n:
                entries.setdefault(position, value)
        entries[i] = 0.5
        values += entries.values()
        columns += entries
        offsets.append(len(columns))
    root_weights = np.repeat(rcond ** (np.arange(n) / (2 * n)), np.diff(offsets))
    vectors = _canonical((root_weights * values, columns, offsets))
    return _canonical(vectors.T @ vectors + (rcond - problem.shift) * scipy.sparse.eye_array(n))


def corpus_matrices() -> dict[str, Csr]:
    """The Matrix Market files in `$BACKSOLVE_CORPUS/matrices`, by name; none without that variable."""
    if not (root := os.environ.get("BACKSOLVE_CORPUS")):
        return {}
    if not (files := sorted(Path(root, "matrices").glob("*.mtx*"))):
        raise SystemExit(f"BACKSOLVE_CORPUS is set, but {Path(root, 'matrices')} holds no .mtx files")
    return {file.name.partition(".mtx")[0]: _canonical(1.0 * scipy.io.mmread(file)) for file in files}
