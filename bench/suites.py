"""What is compared. A suite prints tables; a row is one problem, put to its contenders."""

from collections.abc import Callable, Sequence
from itertools import product
from typing import Any

import numpy as np

import backsolve
from contenders import Contest, LapackSolve, path_of
from files import files
from lapack import band_drivers, drivers
from least_squares import lstsq
from measure import isolated
from peers import PEERS, OpenBLAS
from problems import DEFINITE, GENERAL, KINDS, SPECTRA, Array, System, conditioned, uniform
from sparse_products import nas, one_product
from sparse_solves import against_petsc, corpus, footprint
from structured import banded, cell, complex_numbers, detection, stacks
from table import Row, milliseconds, print_table
from targets import targets

DEFAULT: dict[str, Any] = {}
FULL: dict[str, Any] = {"precision": "full"}


def dense(contest: Contest, sizes: Sequence[int]) -> None:
    """speed on uniform random matrices, against the faster peer"""

    def row(system: System, variants: dict[str, dict[str, Any]]) -> Row:
        peers = {peer.__name__: contest.time_peer(peer, system) for peer in PEERS}
        cells: Row = {"n": str(len(system.b))}
        cells |= {f"{name} ms": milliseconds(seconds) for name, seconds in peers.items()}
        for name, options in variants.items():
            seconds, path = contest.time_ours(system, **options)
            cells[f"{name} ms"] = milliseconds(seconds)
            cells[f"{name} path"] = path
            cells[f"{name} speed-up"] = min(peers.values()) / seconds
        return cells

    for kind, routine in ((GENERAL, "gesv"), (DEFINITE, "posv")):
        rows = (row(uniform(kind, n, np.float64), {"default": DEFAULT, "full": FULL}) for n in sizes)
        print_table(f"f64, {kind}, against `d{routine}`", rows)
        rows = (row(uniform(kind, n, np.float32), {"default": DEFAULT}) for n in sizes)
        print_table(f"f32, {kind}, against `s{routine}`", rows)


def defeat(contest: Contest, sizes: Sequence[int]) -> None:
    """the cost of trying low precision on a matrix that defeats it"""

    def row(kind: str, n: int, condition: float) -> Row:
        system = conditioned(kind, n, condition)
        (default, path), (full, _) = contest.time_ours(system), contest.time_ours(system, **FULL)
        return {
            "n": str(n),
            "condition": f"{condition:.0e}",
            "default path": path,
            "default ms": milliseconds(default),
            "full ms": milliseconds(full),
            "default / full": default / full,
        }

    for kind in KINDS:
        rows = (row(kind, n, condition) for n, condition in product(sizes, (1e8, 1e10, 1e12)))
        print_table(f"Ill-conditioned, {kind}, geometric spectrum", rows)


def memory(contest: Contest, sizes: Sequence[int]) -> None:
    """peak resident memory beyond A and b"""

    def row(kind: str, n: int) -> Row:
        easy, hard = uniform(kind, n, np.float64), conditioned(kind, n, 1e12)
        cases = {"default": (easy, DEFAULT), "full": (easy, FULL), "moved up": (hard, DEFAULT)}
        cells: Row = {"matrix": kind, "n": str(n)}
        for name, (system, options) in cases.items():
            cells[name], cells[f"{name} path"] = contest.our_memory(system, **options)
        return cells

    print_table("Memory beyond A and b, as a multiple of A", (row(*case) for case in product(KINDS, sizes)))


def accuracy(contest: Contest, sizes: Sequence[int]) -> None:
    """forward error on every path, as a multiple of dgesv's"""

    def row(kind: str, n: int, spectrum: str, condition: float) -> Row:
        # One right-hand side can be lucky, so each error is the worst of several separate solves.
        system = conditioned(kind, n, condition, spectrum, columns=5)
        a, exact = contest.our_matrix(system), system.exact_solution()

        def error(solve: Callable[..., Array], **options: Any) -> float:
            x = np.column_stack([solve(b=b, **options) for b in system.b.T])
            return float((np.abs(x - exact).max(axis=0) / np.abs(exact).max(axis=0)).max())

        theirs = isolated(lambda: error(LapackSolve(OpenBLAS(), system.by_columns).solution))
        methods = ("lu", "cholesky", "qr") if kind == DEFINITE else ("lu", "qr")
        variants = {"default": DEFAULT, "full": FULL} | {method: {"method": method} for method in methods}

        def ours() -> Row:
            cells: Row = {"default path": path_of(backsolve.solve(a, system.b[:, 0], report=True)[1])}
            for name, options in variants.items():
                cells[name] = error(backsolve.solve, a=a, **options) / theirs
            return cells | {"kept factors": error(backsolve.factor(a).solve) / theirs}

        return {
            "spectrum": spectrum,
            "condition": f"{condition:.0e}",
            "dgesv": f"{theirs:.1e}",
            **isolated(ours),
        }

    for kind, n in product(KINDS, sizes):
        cases = product(SPECTRA, (1e1, 1e3, 1e5, 1e7, 1e9, 1e12))
        print_table(
            f"Forward error over OpenBLAS `dgesv`'s, {kind}, n = {n}", (row(kind, n, *c) for c in cases)
        )


# Each suite, with its default sizes.
SUITES: dict[str, tuple[Callable[[Contest, Sequence[int]], None], Sequence[int]]] = {
    "targets": (targets, ()),
    "dense": (dense, (1000, 1531, 2048, 3001, 4000, 8000)),
    "defeat": (defeat, (1000, 2048, 4000)),
    "memory": (memory, (8000,)),
    "accuracy": (accuracy, (1000,)),
    "lapack": (drivers, (30, 47, 64, 100, 128, 199, 256, 500, 777, 1024, 1531, 2048, 3001, 4000)),
    "gbsv": (band_drivers, (100, 20_000)),
    "cell": (cell, (2, 3)),
    "stacks": (stacks, (2, 3, 4, 6, 8, 13, 16, 24, 32)),
    "banded": (banded, (1000, 30_000, 1_000_000, 10_000_000)),
    "complex": (complex_numbers, (1000, 1531, 2500, 4000)),
    "detection": (detection, (1000, 3000)),
    "lstsq": (lstsq, (200, 500, 1000, 2000)),
    "product": (one_product, (10_000, 100_000, 1_000_000)),
    "nas": (nas, (75_000, 150_000)),
    "diffusion": (against_petsc, (1_000_000,)),
    "corpus": (corpus, ()),
    "footprint": (footprint, (1_000_000, 10_000_000)),
    "files": (files, (500,)),
}
