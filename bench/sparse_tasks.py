"""The tasks on sparse matrices. Rust and C take part if A is in CSR."""

from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np
import scipy.sparse
from scipy.sparse.linalg import bicgstab, cg, splu, spsolve

import backsolve
import routines
from checks import check_product, check_solution
from contenders import CORES, Task, Way, our_call
from mkl_sparse import FORMS, pardiso, tuned_product
from peers import MKL, PEERS
from problems import DEFINITE, GENERAL, Array
from programs import Command, RustCall
from sparse_problems import Csr, is_symmetric
from tasks import with_kept_factors

# Up to this many non-zeros MKL is also tried on one thread.
ONE_THREAD_MAY_WIN = 1_000_000
# MKL is called through ctypes, which would flatter Rust in a smaller product.
FEWEST_ENTRIES_FOR_RUST = 20_000
MOST_KRYLOV_STEPS = 2000


def _mkl_thread_counts(a: Csr) -> set[int]:
    return set() if MKL not in PEERS else {1, CORES} if a.nnz <= ONE_THREAD_MAY_WIN else {CORES}


def _superlu(a: Any, kind: str) -> Callable[[], Any]:
    symmetric = {"permc_spec": "MMD_AT_PLUS_A", "options": {"SymmetricMode": True}}
    return partial(splu, a.tocsc(), **(symmetric if kind == DEFINITE else {}))


def _krylov(a: Csr, b: Array, kind: str) -> Way:
    """With Jacobi's preconditioner, to about the accuracy of a direct method."""
    method, rtol = cg if kind == DEFINITE else bicgstab, 100 * np.finfo(b.dtype).eps

    def call() -> Array:
        options = {
            "M": scipy.sparse.diags_array(1 / a.diagonal()),
            "rtol": rtol,
            "maxiter": MOST_KRYLOV_STEPS,
        }
        return np.column_stack([method(a, column, **options)[0] for column in b.reshape(len(b), -1).T])

    return Way.of(f"scipy.sparse.linalg.{method.__name__}", call)


def solve(a: Any, b: Array, kind: str, fills_in: bool = False) -> Task:
    """Direct peers are left out where the factors would take them minutes, which is what `fills_in` says."""
    csr, peers = a.tocsr(), []
    if not fills_in:
        for threads in _mkl_thread_counts(csr):
            peers.append(Way(f"MKL PARDISO on {threads}", partial(pardiso, csr, b, kind, threads)))
        factor = _superlu(a, kind)
        peers.append(Way.of("scipy.sparse.linalg.splu", lambda: factor().solve(b)))
        peers.append(Way.of("scipy.sparse.linalg.spsolve", partial(spsolve, a.tocsc(), b)))
    if fills_in or (b.ndim == 1 and kind in (DEFINITE, GENERAL)):
        peers.append(_krylov(csr, b, kind))
    return Task(
        partial(check_solution, csr, b),
        *our_call(backsolve.solve, a, b),
        peers,
        rust=RustCall("sparse", a, b) if a is csr else None,
        c=routines.checked_sparse_solve(a, b) if a is csr else None,
        command=None if fills_in else Command("solve", a, b, ".npz"),
        one_thread_may_win=False,
    )


def kept(a: Csr, b: Array, kind: str) -> Task:
    peer = Way("scipy.sparse.linalg.splu", lambda: partial(_superlu(a, kind)().solve, b))
    return Task(partial(check_solution, a, b), *with_kept_factors(a, b), [peer])


def product(a: Csr, x: Array) -> Task:
    """MKL takes part for one f64 vector, in each form that suits A."""
    peers = [Way.of("SciPy", lambda: a @ x)]
    if x.ndim == 1 and x.dtype == np.float64:
        for form in FORMS if a.shape[0] == a.shape[1] and is_symmetric(a) else ("general",):
            for threads in _mkl_thread_counts(a):
                peers.append(Way(f"MKL {form} on {threads}", partial(tuned_product, a, x, form, threads)))

    def ready() -> Callable[[], Any]:
        operator = backsolve.operator(a)
        return lambda: operator @ x

    return Task(
        partial(check_product, a, x),
        Way("backsolve", ready),
        lambda: backsolve.operator(a).storage,
        peers,
        rust=RustCall("product", a, x) if x.ndim == 1 and a.nnz >= FEWEST_ENTRIES_FOR_RUST else None,
        one_thread_may_win=False,
    )
