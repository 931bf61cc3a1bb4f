"""One rank of a timed CG solve. `petsc_peer` runs this under mpirun, in PETSc's own Python."""

import json
import sys
import time
from pathlib import Path
from typing import Any

import numpy as np
from mpi4py import MPI  # type: ignore[import-not-found]
from petsc4py import PETSc  # type: ignore[import-not-found]

WORLD = MPI.COMM_WORLD


def assemble(folder: Path, rows: slice) -> Any:
    offsets, columns, values = (
        np.load(folder / f"{name}.npy", mmap_mode="r") for name in ("indptr", "indices", "data")
    )
    size, own = (rows.stop - rows.start, len(offsets) - 1), slice(offsets[rows.start], offsets[rows.stop])
    csr = (offsets[rows.start : rows.stop + 1] - own.start, columns[own], values[own])
    a = PETSc.Mat().createAIJ((size, size), csr=csr)
    a.setOption(PETSc.Mat.Option.SPD, True)
    return a


def solve(a: Any, b: Any, x: Any, tolerance: float, limit: float) -> tuple[float, int, bool]:
    """The seconds with set-up, the iterations, and whether CG converged within `limit` seconds."""
    ksp, reasons = PETSc.KSP().create(), PETSc.KSP.ConvergedReason
    target = tolerance * b.norm()

    def verdict(_ksp: Any, _iteration: int, residual: float) -> Any:
        if residual <= target:
            return reasons.CONVERGED_RTOL
        # The ranks' clocks differ, and all must stop at the same step.
        return reasons.DIVERGED_MAX_IT if WORLD.bcast(time.perf_counter() - start > limit) else None

    ksp.setOperators(a)
    ksp.setType("cg")
    ksp.setNormType(PETSc.KSP.NormType.UNPRECONDITIONED)
    ksp.setConvergenceTest(verdict)
    ksp.setFromOptions()
    WORLD.barrier()
    start = time.perf_counter()
    ksp.solve(b, x)
    seconds = WORLD.allreduce(time.perf_counter() - start, MPI.MAX)
    outcome = seconds, ksp.getIterationNumber(), ksp.getConvergedReason() > 0
    ksp.destroy()
    return outcome


def main(folder: Path) -> None:
    job = json.loads((folder / "job.json").read_text())
    PETSc.Options().insertString(job["options"])
    whole_b, whole_x = np.load(folder / "b.npy"), np.load(folder / "x.npy", mmap_mode="r+")
    rows = slice(*(len(whole_b) * rank // WORLD.size for rank in (WORLD.rank, WORLD.rank + 1)))
    a = assemble(folder, rows)
    x, b = a.createVecs()
    b.array[:] = whole_b[rows]
    finished = []
    for _ in range(job["repeats"]):
        *_, converged = outcome = solve(a, b, x, job["tolerance"], job["limit"])
        if not converged:
            break
        finished.append(outcome)
        whole_x[rows] = x.array
    whole_x.flush()
    if WORLD.rank == 0:
        (folder / "outcome.json").write_text(json.dumps(min(finished, default=outcome)))


if __name__ == "__main__":
    main(Path(sys.argv[1]))
