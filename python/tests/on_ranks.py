"""What each rank runs for `test_cluster.py`."""

import sys

import numpy as np
import pytest
from mpi4py import MPI

import backsolve

WORLD = MPI.COMM_WORLD


def system(n, dtype=np.float64):
    rng = np.random.default_rng(n)
    a, b = rng.random((n, n)) + n**0.5 * np.eye(n), rng.random((n, 2))
    return (a + 1j * a.T if np.dtype(dtype).kind == "c" else a).astype(dtype), b.astype(dtype)


def own_rows(n, comm=WORLD):
    return np.array_split(np.arange(n), comm.size)[comm.rank]


def check(x, a, b, rows):
    assert x.dtype == a.dtype
    np.testing.assert_allclose(x, np.linalg.solve(a, b)[rows], atol=1000 * np.finfo(a.dtype).eps)


def rows():
    for n, dtype, method in [
        (0, "d", "auto"),
        (3, "d", "lu"),
        (70, "f", "qr"),
        (70, "D", "auto"),
        (700, "d", "auto"),
    ]:
        (a, b), own = system(n, dtype), own_rows(n)
        x, report = backsolve.solve(a[own], b[own], comm=WORLD, method=method, report=True)
        check(x, a, b, own)
        assert len(report.ranks) == WORLD.size
    assert all((rank.bytes_sent > 0) == (WORLD.size > 1) for rank in report.ranks)
    a, b = system(50)
    own = np.arange(50 if WORLD.rank == WORLD.size - 1 else 0)
    x = backsolve.solve(a[own], b[own, 0], comm=WORLD, grid=(WORLD.size, 1), block=3)
    check(x, a, b[:, 0], own)


def shares():
    a, b = system(90)
    for options in [
        {},
        {"weights": [3, 1, 1, 1], "block": 4},
        {"weights": "measured"},
        {"grid": "2x2", "block": 8},
    ]:
        share = backsolve.share(90, WORLD, **options)
        x = backsolve.solve(a[np.ix_(share.rows, share.cols)], b[share.rows], comm=WORLD, share=share)
        check(x, a, b, share.rows)
    assert (share.grid, share.block) == ((2, 2), 8)


def promotion():
    (a, b), own = system(20, "f"), own_rows(20)
    x = backsolve.solve(a[own], b[own].astype("D" if WORLD.rank else "f"), comm=WORLD)
    check(x, a.astype("D"), b, own)


def failures():
    (a, b), own = system(9), own_rows(9)
    share = backsolve.share(9, WORLD)
    for kind, saying, fault in [
        (backsolve.SingularError, "singular", {"a": 0 * a[own]}),
        (ValueError, r"A\[3, 0\]", {"a": np.nan * a[own]}),
        (ValueError, r"B\[3, 0\]", {"b": np.inf * b[own]}),
        (ValueError, "rank 1's part of A", {"a": a[own, 1:]}),
        (ValueError, "same on all ranks", {"b": b[own, 0]}),
        (ValueError, "same on all ranks", {"block": 2}),
        (ValueError, "dimensions", {"a": a[0]}),
        (ValueError, "no x0", {"x0": b[own]}),
        (ValueError, "nonsense", {"method": "nonsense"}),
        (ValueError, "PxQ", {"grid": (0, 3)}),
        (ValueError, "all ranks or none", {"share": share}),
        (TypeError, "unexpected keyword argument 'metod'", {"metod": "lu"}),
        (TypeError, "threads", {"threads": "two"}),
        (TypeError, "dtype", {"a": a[own].astype(object)}),
    ]:
        with pytest.raises(kind, match=saying):
            backsolve.solve(**{"a": a[own], "b": b[own], **(fault if WORLD.rank == 1 else {})}, comm=WORLD)
    with pytest.raises(ValueError, match="does not match"):
        backsolve.solve(a[own], b[own], comm=WORLD, grid=(2, 2))
    with pytest.raises(ValueError, match="at least 0"):
        backsolve.share(-1 if WORLD.rank == 2 else 9, WORLD)
    check(backsolve.solve(a[own], b[own], comm=WORLD), a, b, own)


def communicators():
    a, b = system(10 + WORLD.rank % 2)
    for _ in range(3):
        half = WORLD.Split(WORLD.rank % 2)
        own, unrelated = own_rows(len(a), half), half.isend("the caller's", 1 - half.rank)
        check(backsolve.solve(a[own], b[own], comm=half), a, b, own)
        assert half.recv() == "the caller's"
        unrelated.wait()
        share = backsolve.share(len(a), half)
        half.Free()
    with pytest.raises(ValueError, match="another cluster"):
        backsolve.solve(a[np.ix_(share.rows, share.cols)], b[share.rows], comm=MPI.COMM_SELF, share=share)
    backsolve.share(4, WORLD)
    MPI.Finalize()


if __name__ == "__main__":
    globals()[sys.argv[1]]()
