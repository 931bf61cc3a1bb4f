"""What each rank runs for the sparse jobs of `test_cluster.py`."""

import sys

import numpy as np
import pytest
import scipy.sparse

import backsolve
from on_ranks import WORLD, check, own_rows

SCHEMES = ("rows", "columns", "grid", "halo", "push")


def system(n, dtype=np.float64):
    """A is Hermitian and positive definite, and its first row is full."""
    rng = np.random.default_rng(n)
    half = rng.random((n, n)) * (rng.random((n, n)) < 4 / n)
    half[0] = rng.random(n) / 8
    half = half * (1 + 1j) if np.dtype(dtype).kind == "c" else half
    a = half + half.conj().T
    return (a + np.diag(1 + abs(a).sum(axis=1))).astype(dtype), rng.random((n, 2)).astype(dtype)


def rows_of(a, own):
    return scipy.sparse.csr_array(a[own])


def schemes():
    for scheme in SCHEMES:
        for n, dtype, method in [(2, "d", "gmres"), (150, "f", "cg"), (150, "D", "minres")]:
            (a, b), own = system(n, dtype), own_rows(n)
            options = {"method": method, "exchange": scheme, "report": True}
            x, report = backsolve.solve(rows_of(a, own), b[own], comm=WORLD, **options)
            check(x, a, b, own)
            assert (report.exchange, len(report.ranks)) == (scheme, WORLD.size)


def forms():
    (a, b), own = system(60), own_rows(60)
    for name in ("csc", "coo", "lil"):
        check(backsolve.solve(rows_of(a, own).asformat(name), b[own, 0], comm=WORLD), a, b[:, 0], own)
    check(backsolve.solve(backsolve.operator(rows_of(a, own)), b[own], comm=WORLD, method="cg"), a, b, own)
    x, report = backsolve.solve(rows_of(a, own), b[own], comm=WORLD, method="lu", report=True)
    check(x, a, b, own)
    assert report.exchange is None

    last = np.arange(60 if WORLD.rank == WORLD.size - 1 else 0)
    for preconditioner in ("jacobi", "ic", "ilu"):
        check(
            backsolve.solve(rows_of(a, last), b[last], comm=WORLD, preconditioner=preconditioner), a, b, last
        )

    a, b = system(60, "f")
    x = backsolve.solve(rows_of(a, own), b[own].astype("D" if WORLD.rank else "f"), x0=b[own], comm=WORLD)
    check(x, a.astype("D"), b, own)


def hooks():
    (a, b), own = system(80), own_rows(80)
    b, heard = b[:, 0], []

    def solve(**options):
        return backsolve.solve(rows_of(a, own), b[own], comm=WORLD, method="cg", **options)

    listen = (lambda iteration, _: heard.append(iteration)) if WORLD.rank == 1 else None
    x, report = solve(preconditioner=lambda r: r / a.diagonal()[own], callback=listen, report=True)
    check(x, a, b, own)
    assert report.preconditioner == "custom"
    assert len(heard) == (report.iterations if listen else 0)
    assert solve(x0=x, tol=1e-10, report=True)[1].iterations == 0

    def raising(kind):
        def function(*_):
            raise kind

        return function

    for options in [{"maxiter": 3}, {"callback": raising(StopIteration) if WORLD.rank == 1 else None}]:
        with pytest.raises(backsolve.ConvergenceError) as failure:
            solve(preconditioner="none", **options)
        best = np.concatenate(WORLD.allgather(failure.value.x))
        assert np.linalg.norm(b - a @ best) / np.linalg.norm(b) == pytest.approx(
            failure.value.report.residual
        )
    for exchange in ("halo", "push"):
        with pytest.raises(KeyError if WORLD.rank == 1 else RuntimeError):
            solve(preconditioner=raising(KeyError) if WORLD.rank == 1 else np.copy, exchange=exchange)
    check(solve(), a, b, own)


def failures():
    (a, b), own = system(9), own_rows(9)
    rows, broken = rows_of(a, own), rows_of(a, own)
    broken.indices[0] = 9
    for kind, saying, fault in [
        (ValueError, r"A\[3, 0\]", {"a": np.nan * rows}),
        (ValueError, r"B\[3, 0\]", {"b": np.inf * b[own]}),
        (ValueError, r"X0\[3, 0\]", {"x0": np.inf * b[own]}),
        (ValueError, "x0 has the shape", {"x0": b}),
        (ValueError, "column", {"a": broken}),
        (ValueError, None, {"a": rows[:, 1:]}),
        (ValueError, None, {"a": rows[1:], "b": b[own[1:]], "x0": b[own[1:]]}),
        (ValueError, "all ranks or on none", {"a": a[own], "x0": None}),
        (ValueError, "same on all ranks", {"exchange": "rows"}),
        (ValueError, "same on all ranks", {"tol": 1e-3}),
        (ValueError, "nonsense", {"exchange": "nonsense"}),
        (TypeError, "exchange must be", {"exchange": 3}),
        (TypeError, "callback must be", {"callback": 3}),
    ]:
        arguments = {"a": rows, "b": b[own], "x0": b[own], **(fault if WORLD.rank == 1 else {})}
        with pytest.raises(kind, match=saying):
            backsolve.solve(**arguments, comm=WORLD, method="cg")
    with pytest.raises(backsolve.SingularError):
        backsolve.solve(rows * (WORLD.rank != 1), b[own], comm=WORLD)
    check(backsolve.solve(rows, b[own], comm=WORLD, method="cg"), a, b, own)


def no_windows():
    (a, b), own = system(50), own_rows(50)
    with pytest.raises(RuntimeError, match="--mca osc pt2pt"):
        backsolve.solve(rows_of(a, own), b[own], comm=WORLD, method="cg", exchange="push")
    check(backsolve.solve(rows_of(a, own), b[own], comm=WORLD, method="cg"), a, b, own)


if __name__ == "__main__":
    globals()[sys.argv[1]]()
