"""The suites of default sparse solves: their time against PETSc and SciPy, and their memory."""

import warnings
from collections.abc import Sequence
from contextlib import suppress
from functools import partial
from itertools import product

import scipy.sparse.linalg

import backsolve
import petsc_peer
from checks import WrongAnswerError, check_solution
from contenders import CORES, Contest, path_of
from measure import added_memory, isolated
from on_cluster.network import Network
from sparse_problems import COEFFICIENTS, TOLERANCE, Csr, check_residual, corpus_matrices, diffusion, vector
from table import Row, milliseconds, print_skipped, print_table


def against_petsc(contest: Contest, sizes: Sequence[int]) -> None:
    """3-D diffusion against PETSc's fastest CG; BACKSOLVE_PETSC names its conda environment"""
    if (prefix := petsc_peer.installation()) is None:
        return print_skipped("3-D diffusion", petsc_peer.HOW_TO_INSTALL)

    def row(n: int, coefficients: str) -> Row:
        a = diffusion(n, coefficients)
        # With a smooth b and large jumps, no x in f64 has so small a residual.
        b = vector(a.shape[0])
        theirs, each = petsc_peer.race(prefix, Network(CORES), a, b, contest.stopwatch.repeats)
        cells: Row = {"coefficients": coefficients, "n": str(len(b)), **each}
        call = partial(backsolve.solve, a, b, tol=TOLERANCE, report=True)
        ours, (x, report) = isolated(lambda: contest.stopwatch.time_and_result(call))
        check_residual(a, b, x, "backsolve")
        return cells | {"backsolve": f"{ours:.2f}", "path": path_of(report), "speed-up": theirs / ours}

    title = f"3-D diffusion to {TOLERANCE:.0e}, against PETSc on {CORES} ranks"
    print_table(title, (row(*case) for case in product(sizes, COEFFICIENTS)))
    print(f"\n{petsc_peer.LEGEND}")


def corpus(contest: Contest, _sizes: Sequence[int]) -> None:
    """the square matrices in $BACKSOLVE_CORPUS/matrices against scipy.sparse.linalg.spsolve"""
    if not (square := {name: a for name, a in corpus_matrices().items() if a.shape[0] == a.shape[1]}):
        return print_skipped("The corpus", "BACKSOLVE_CORPUS is not set, or has no square matrix")

    def row(name: str, a: Csr) -> Row:
        b = a @ vector(a.shape[0])

        def by_scipy() -> float | None:
            warnings.simplefilter("ignore", scipy.sparse.linalg.MatrixRankWarning)
            seconds, x = contest.stopwatch.time_and_result(partial(scipy.sparse.linalg.spsolve, a.tocsc(), b))
            with suppress(WrongAnswerError):
                check_solution(a, b, x)
                return seconds
            return None

        def by_us() -> tuple[float | None, str]:
            try:
                x, report = backsolve.solve(a, b, report=True)
            except backsolve.SingularError:
                return None, "singular"
            check_solution(a, b, x)
            return contest.stopwatch.time(lambda: backsolve.solve(a, b)), path_of(report)

        theirs, (ours, path) = isolated(by_scipy), isolated(by_us)
        return {
            "matrix": name,
            "n": str(len(b)),
            "non-zeros": str(a.nnz),
            "spsolve ms": milliseconds(theirs) if theirs else "failed",
            "backsolve ms": milliseconds(ours) if ours else "refused",
            "path": path,
            "speed-up": theirs / ours if theirs and ours else "",
        }

    print_table("The corpus, against `spsolve` on CSC", (row(name, a) for name, a in square.items()))


CG_VECTORS = 9


def footprint(_contest: Contest, sizes: Sequence[int]) -> None:
    """peak resident memory of an iterative solve of 3-D diffusion, beyond A and b"""

    def row(coefficients: str, n: int) -> Row:
        a = diffusion(n, coefficients)
        b = vector(a.shape[0])
        call = partial(backsolve.solve, a, b, tol=TOLERANCE, report=True)
        added, (x, report) = isolated(lambda: added_memory(call))
        check_residual(a, b, x, "backsolve")
        csr_bytes = sum(array.nbytes for array in (a.data, a.indices, a.indptr))
        return {
            "coefficients": coefficients,
            "n": str(len(b)),
            "path": path_of(report),
            "added MB": f"{added / 1e6:.0f}",
            "in vectors": f"{added / b.nbytes:.1f}",
            "beyond CG's, over CSR": (added - CG_VECTORS * b.nbytes) / csr_bytes,
        }

    rows = (row(*case) for case in product(("constant", "lognormal"), sizes))
    print_table("Memory of an iterative solve beyond A and b, with x and all work vectors", rows)
