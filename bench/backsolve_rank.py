"""One rank of our timed sparse solve. `on_cluster.diffusion` runs this under mpirun."""

import sys
import time
from importlib import import_module
from pathlib import Path
from typing import Any

import scipy.sparse

import backsolve
from problems import Array
from rank_files import RankFiles

# Imported by name, since types are also checked where mpi4py is not installed.
WORLD = import_module("mpi4py.MPI").COMM_WORLD


def solve(a: Any, b: Array, tolerance: float) -> tuple[float, Array, Any]:
    """The seconds of the whole call on all ranks, this rank's rows of x, and the report."""
    WORLD.Barrier()
    start = time.perf_counter()
    x, report = backsolve.solve(a, b, comm=WORLD, tol=tolerance, threads=1, report=True)
    WORLD.Barrier()
    return time.perf_counter() - start, x, report


def main(files: RankFiles) -> None:
    job, rows = files.job(), files.rows_of(WORLD.rank, WORLD.size)
    b = files.b(rows)
    a = scipy.sparse.csr_array(files.csr(rows)[::-1], (len(b), files.order()))
    runs = [solve(a, b, job["tolerance"]) for _ in range(job["repeats"])]
    _, x, report = runs[-1]
    files.write_x(rows, x)
    if WORLD.rank == 0:
        path = f"{report.exchange}, {report.preconditioner} +{report.iterations}"
        files.write_outcome((min(seconds for seconds, *_ in runs), path))


if __name__ == "__main__":
    main(RankFiles(Path(sys.argv[1])))
