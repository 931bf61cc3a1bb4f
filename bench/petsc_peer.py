"""PETSc's CG with each of its likely preconditioners."""

import math
import os
from pathlib import Path

from on_cluster.network import ONE_BLAS_THREAD, Network
from problems import Array
from rank_files import RankFiles
from sparse_problems import TOLERANCE, Csr, check_residual
from table import Row

HOW_TO_INSTALL = (
    "run `micromamba create -p PREFIX -c conda-forge petsc4py mpi4py openmpi` and set BACKSOLVE_PETSC=PREFIX"
)
LEGEND = "Cells give seconds, set-up included, and iterations. A solve marked > did not finish."
# A set-up is stopped once it has taken this many times as long as the best so far.
PATIENCE = 1.25
# Open MPI 5 binds no rank by default once it may oversubscribe.
SHARED_MEMORY = ("--use-hwthread-cpus", "--bind-to", "hwthread:overload-allowed", "--mca", "btl", "self,sm")


def _boomer(**settings: object) -> str:
    # hypre's defaults suit 2-D. These keep the coarse levels sparse in 3-D.
    settings |= {"coarsen_type": "HMIS", "interp_type": "ext+i", "P_max": 4}
    # One sweep each way keeps the cycle symmetric, and takes a sixth off the time of PETSc's default.
    settings |= {"relax_type_down": "SOR/Jacobi", "relax_type_up": "backward-SOR/Jacobi", "no_CF": "true"}
    return "-pc_type hypre " + " ".join(f"-pc_hypre_boomeramg_{key} {to}" for key, to in settings.items())


# The first converges quickly whatever the coefficients, so it sets a limit for the rest.
SETUPS = {
    "hypre aggressive": _boomer(strong_threshold=0.25, agg_nl=1),
    "Jacobi": "-pc_type jacobi",
    "block ICC": "-pc_type bjacobi -sub_pc_type icc",
    "block ILU": "-pc_type bjacobi -sub_pc_type ilu",
    "GAMG": "-pc_type gamg",
    "hypre": _boomer(strong_threshold=0.5),
}


def installation() -> Path | None:
    """The conda environment that `BACKSOLVE_PETSC` names."""
    if not (prefix := os.environ.get("BACKSOLVE_PETSC")):
        return None
    if not Path(prefix, "bin", "mpirun").exists():
        raise SystemExit(f"BACKSOLVE_PETSC is set, but {prefix} has no bin/mpirun: {HOW_TO_INSTALL}")
    return Path(prefix)


def race(prefix: Path, network: Network, a: Csr, b: Array, repeats: int) -> tuple[float, Row]:
    """The fastest set-up's best time, which leaves out the assembly of the matrix, and a cell for each."""
    cells: Row = {}
    best = math.inf, "none"
    with RankFiles.holding(a, b) as files:
        for setup, options in SETUPS.items():
            files.assign(options=options, tolerance=TOLERANCE, repeats=repeats, limit=PATIENCE * best[0])
            _launch(prefix, network, files.folder)
            (seconds, iterations, converged), x = files.result()
            if converged:
                check_residual(a, b, x, f"PETSc with {setup}")
                best = min(best, (seconds, setup))
            cells[setup] = f"{'' if converged else '>'}{seconds:.2f} +{iterations}"
    if best[0] == math.inf:
        raise SystemExit("none of PETSc's set-ups converged")
    return best[0], cells | {"PETSc's fastest": best[1]}


def _launch(prefix: Path, network: Network, folder: Path) -> None:
    rank = [prefix / "bin" / "python", "-E", Path(__file__).with_name("petsc_rank.py"), folder]
    network.run([*ONE_BLAS_THREAD, *rank], () if network.mbits else SHARED_MEMORY, prefix)
