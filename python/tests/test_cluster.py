"""Runs the cases of `on_ranks.py` as real jobs, under Open MPI's mpirun."""

import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest

import backsolve


@pytest.mark.parametrize(
    ("case", "ranks"),
    [("rows", 1), ("rows", 4), ("shares", 4), ("promotion", 2), ("failures", 3), ("communicators", 4)],
)
def test_job(case, ranks):
    mpirun = f"mpirun --allow-run-as-root --oversubscribe --timeout 120 --mca btl self,vader -n {ranks}"
    command = [*mpirun.split(), sys.executable, "-m", "mpi4py", Path(__file__).with_name("on_ranks.py"), case]
    job = subprocess.run(command, capture_output=True, text=True, stdin=subprocess.DEVNULL, timeout=150)
    assert job.returncode == 0, job.stdout + job.stderr


def test_without_a_communicator():
    assert backsolve.solve(np.eye(2), np.ones(2), report=True)[1].ranks == ()
    with pytest.raises(ValueError, match="give comm"):
        backsolve.solve(np.eye(2), np.ones(2), block=4)
    with pytest.raises(TypeError, match="mpi4py communicator"):
        backsolve.solve(np.eye(2), np.ones(2), comm=4)
