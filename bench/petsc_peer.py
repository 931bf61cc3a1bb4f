"""PETSc's CG with each of its likely preconditioners, on all cores."""

import json
import math
import os
import subprocess
import tempfile
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

import numpy as np

from contenders import CORES
from problems import Array
from sparse_problems import Csr

HOW_TO_INSTALL = (
    "run `micromamba create -p PREFIX -c conda-forge petsc4py mpi4py openmpi` and set BACKSOLVE_PETSC=PREFIX"
)
# A set-up is stopped once it has taken this many times as long as the best so far.
PATIENCE = 1.25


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


class Outcome(NamedTuple):
    """`x` is None if the set-up was stopped or broke down."""

    setup: str
    seconds: float
    iterations: int
    x: Array | None


def installation() -> Path | None:
    """The conda environment that `BACKSOLVE_PETSC` names."""
    if not (prefix := os.environ.get("BACKSOLVE_PETSC")):
        return None
    if not Path(prefix, "bin", "mpirun").exists():
        raise SystemExit(f"BACKSOLVE_PETSC is set, but {prefix} has no bin/mpirun: {HOW_TO_INSTALL}")
    return Path(prefix)


def solve_each_way(prefix: Path, a: Csr, b: Array, tolerance: float, repeats: int) -> Iterator[Outcome]:
    """Each set-up's best time, which leaves out the assembly of the matrix."""
    with tempfile.TemporaryDirectory() as name:
        folder, best = Path(name), math.inf
        for part, array in {"indptr": a.indptr, "indices": a.indices, "data": a.data, "b": b}.items():
            np.save(folder / f"{part}.npy", array)
        for setup, options in SETUPS.items():
            job = {"options": options, "tolerance": tolerance, "repeats": repeats, "limit": PATIENCE * best}
            (folder / "job.json").write_text(json.dumps(job))
            np.save(folder / "x.npy", np.zeros_like(b))
            _launch(prefix, folder)
            seconds, iterations, converged = json.loads((folder / "outcome.json").read_text())
            if converged:
                best = min(best, seconds)
            yield Outcome(setup, seconds, iterations, np.load(folder / "x.npy") if converged else None)


def _launch(prefix: Path, folder: Path) -> None:
    options = ["-n", str(CORES), "--use-hwthread-cpus", "--mca", "btl", "self,sm"]
    if os.geteuid() == 0:
        options.append("--allow-run-as-root")
    rank = [prefix / "bin" / "python", Path(__file__).with_name("petsc_rank.py"), folder]
    environment = os.environ | {"OMP_NUM_THREADS": "1", "OPENBLAS_NUM_THREADS": "1"}
    subprocess.run([prefix / "bin" / "mpirun", *options, *rank], env=environment, check=True)
