"""What is compared. A suite prints tables; a row is one problem, put to its contenders."""

from collections.abc import Callable, Sequence
from functools import partial
from itertools import product
from typing import Any, NamedTuple

import numpy as np

import backsolve
import routines
import tasks
from applications import applications
from contenders import CORES, Contest, path_of
from drop_in import band_drivers, drivers
from files import files
from grid import grid
from least_squares import lstsq
from measure import Stopwatch, added_memory, isolated
from peers import OpenBLAS
from problems import DEFINITE, GENERAL, KINDS, SCALARS, SPECTRA, Array, System, conditioned, uniform
from race import Race
from sparse_products import nas, one_product
from sparse_solves import against_petsc, corpus, footprint
from structured import banded, cell, detection, stacks
from table import Row, milliseconds, print_table
from targets import targets

DEFAULT: dict[str, Any] = {}
FULL: dict[str, Any] = {"precision": "full"}
LARGEST_COMPLEX = 4000


def dense(contest: Contest, sizes: Sequence[int]) -> None:
    """speed on uniform random matrices, against ?gesv and ?posv; --only takes a kind or a scalar type"""

    def row(system: System, variants: dict[str, dict[str, Any]]) -> Row:
        system = contest.arranged(system)
        theirs, peer = Race(contest.stopwatch, tasks.solve(system)).lapack_peer(routines.driver_name(system))
        cells: Row = {"n": str(len(system.b)), "peer path": peer, "peer ms": milliseconds(theirs)}
        for name, options in variants.items():
            race = Race(contest.stopwatch, tasks.solve(system, **options))
            ours = race.python()
            cells |= {
                f"{name} ms": milliseconds(ours),
                f"{name} path": race.path,
                f"{name} speed-up": theirs / ours,
            }
        return cells

    for kind in KINDS:
        for scalar, variants in (("f64", {"default": DEFAULT, "full": FULL}), ("f32", {"default": DEFAULT})):
            if contest.wants([kind, scalar]):
                print_table(
                    f"{scalar}, {kind}", (row(uniform(kind, n, SCALARS[scalar]), variants) for n in sizes)
                )
    if contest.wants([GENERAL, "c64"]):
        systems = (uniform(GENERAL, n, np.complex128) for n in sizes if n <= LARGEST_COMPLEX)
        print_table("c64, general", (row(system, {"default": DEFAULT}) for system in systems))


def defeat(contest: Contest, sizes: Sequence[int]) -> None:
    """the cost of trying low precision on a matrix that defeats it"""

    def row(kind: str, n: int, condition: float) -> Row:
        system = contest.arranged(conditioned(kind, n, condition))
        races = [Race(contest.stopwatch, tasks.solve(system, **options)) for options in (DEFAULT, FULL)]
        default, full = (race.python() for race in races)
        return {
            "n": str(n),
            "condition": f"{condition:.0e}",
            "default path": races[0].path,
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
            call = partial(backsolve.solve, contest.arranged(system).a, system.b, report=True, **options)
            added, (_, report) = isolated(partial(added_memory, call))
            cells[name], cells[f"{name} path"] = added / system.a.nbytes, path_of(report)
        return cells

    print_table("Memory beyond A and b, as a multiple of A", (row(*case) for case in product(KINDS, sizes)))


def accuracy(contest: Contest, sizes: Sequence[int]) -> None:
    """forward error on every path, as a multiple of dgesv's"""

    def row(kind: str, n: int, spectrum: str, condition: float) -> Row:
        # One right-hand side can be lucky, so each error is the worst of several separate solves.
        system = conditioned(kind, n, condition, spectrum, columns=5)
        a, exact = contest.arranged(system).a, system.exact_solution()

        def error(solve: Callable[..., Array], **options: Any) -> float:
            x = np.column_stack([solve(b=b, **options) for b in system.b.T])
            return float((np.abs(x - exact).max(axis=0) / np.abs(exact).max(axis=0)).max())

        def by_dgesv(b: Array) -> Array:
            return routines.gesv(a, b).time(OpenBLAS().routine("dgesv", CORES), Stopwatch(1, 0))[1]

        theirs = isolated(lambda: error(by_dgesv))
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


class Suite(NamedTuple):
    """With its default sizes, and the seconds to repeat each call."""

    run: Callable[[Contest, Sequence[int]], None]
    sizes: Sequence[int] = ()
    budget: float = 0.4


SUITES = {
    "targets": Suite(targets),
    "applications": Suite(applications, budget=0.1),
    "dense": Suite(dense, (1000, 1531, 2048, 3001, 4000, 8000)),
    "defeat": Suite(defeat, (1000, 2048, 4000)),
    "memory": Suite(memory, (8000,)),
    "accuracy": Suite(accuracy, (1000,)),
    "lapack": Suite(drivers, (30, 47, 64, 100, 128, 199, 256, 500, 777, 1024, 1531, 2048, 3001, 4000)),
    "gbsv": Suite(band_drivers, (100, 20_000)),
    "cell": Suite(cell, (2, 3)),
    "stacks": Suite(stacks, (2, 3, 4, 6, 8, 13, 16, 24, 32)),
    "banded": Suite(banded, (1000, 30_000, 1_000_000, 10_000_000)),
    "detection": Suite(detection, (1000, 3000)),
    "lstsq": Suite(lstsq, (200, 500, 1000, 2000)),
    "product": Suite(one_product, (10_000, 100_000, 1_000_000)),
    "nas": Suite(nas, (75_000, 150_000)),
    "diffusion": Suite(against_petsc, (1_000_000,)),
    "corpus": Suite(corpus),
    "footprint": Suite(footprint, (1_000_000, 10_000_000)),
    "files": Suite(files, (500,)),
    "grid": Suite(grid, budget=0.015),
}
