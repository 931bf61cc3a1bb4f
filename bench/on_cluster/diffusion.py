"""The suite that sets our default sparse solve against PETSc's fastest."""

import sys
from itertools import product

import petsc_peer
import sparse_problems
from on_cluster.network import BENCH, ONE_BLAS_THREAD, Network
from on_cluster.settings import Settings
from problems import Array
from rank_files import RankFiles
from sparse_problems import TOLERANCE, Csr, check_residual
from table import Row, print_skipped, print_table

NETWORKS, COEFFICIENTS = (Network(2), Network(2, 1000)), ("constant", "lognormal")
# A first solve also pays for fresh pages and new connections.
LEAST_SOLVES = 2


def diffusion(settings: Settings) -> None:
    """3-D diffusion through Python against PETSc's fastest CG"""
    title = f"3-D diffusion on {settings.side}³ cells to {TOLERANCE:.0e}"
    prefix = petsc_peer.installation() if settings.run_peers else None
    if settings.run_peers and not prefix:
        print_skipped("PETSc", petsc_peer.HOW_TO_INSTALL)
    repeats = max(LEAST_SOLVES, settings.ours.repeats)

    def row(network: Network, coefficients: str) -> Row:
        a = sparse_problems.diffusion(settings.side**3, coefficients)
        b = sparse_problems.vector(a.shape[0])
        ours, path = _solve(network, a, b, repeats)
        case: Row = {"ranks": str(network), "coefficients": coefficients}
        cells: Row = {"backsolve": f"{ours:.2f}", "path": path}
        if not prefix:
            return case | cells
        theirs, each = petsc_peer.race(prefix, network, a, b, repeats)
        return case | each | cells | {"speed-up": theirs / ours}

    print_table(title, (row(*case) for case in product(NETWORKS, COEFFICIENTS)))
    print(f"\n{petsc_peer.LEGEND} Each is the best of {repeats} solves in one launch.")


def _solve(network: Network, a: Csr, b: Array, repeats: int) -> tuple[float, str]:
    with RankFiles.holding(a, b) as files:
        files.assign(tolerance=TOLERANCE, repeats=repeats)
        # With mpi4py as the main module, an exception on one rank ends them all.
        rank = [sys.executable, "-m", "mpi4py", BENCH / "backsolve_rank.py", files.folder]
        network.run([*ONE_BLAS_THREAD, *rank])
        (seconds, path), x = files.result()
    check_residual(a, b, x, "backsolve")
    return seconds, path
