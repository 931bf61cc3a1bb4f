"""One rank of a timed CG solve. `petsc_peer` runs this under mpirun, in PETSc's own Python."""

import sys
import time
from pathlib import Path
from typing import Any

from mpi4py import MPI  # type: ignore[import-not-found]
from petsc4py import PETSc  # type: ignore[import-not-found]

from rank_files import RankFiles

WORLD = MPI.COMM_WORLD


def assemble(files: RankFiles, rows: slice) -> Any:
    size = rows.stop - rows.start, files.order()
    a = PETSc.Mat().createAIJ((size, size), csr=files.csr(rows))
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


def main(files: RankFiles) -> None:
    job, rows = files.job(), files.rows_of(WORLD.rank, WORLD.size)
    PETSc.Options().insertString(job["options"])
    a = assemble(files, rows)
    x, b = a.createVecs()
    b.array[:] = files.b(rows)
    finished = []
    for _ in range(job["repeats"]):
        *_, converged = outcome = solve(a, b, x, job["tolerance"], job["limit"])
        if not converged:
            break
        finished.append(outcome)
        files.write_x(rows, x.array)
    if WORLD.rank == 0:
        files.write_outcome(min(finished, default=outcome))


if __name__ == "__main__":
    main(RankFiles(Path(sys.argv[1])))
