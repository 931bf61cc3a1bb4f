"""Runs the cases of `on_ranks.py` and `sparse_on_ranks.py` as real jobs, under Open MPI's mpirun."""

import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest

import backsolve


def run(script, case, ranks, options=""):
    mpirun = f"mpirun --allow-run-as-root --oversubscribe --timeout 120 --mca btl self,vader -n {ranks}"
    command = [
        *f"{mpirun} {options}".split(),
        sys.executable,
        "-m",
        "mpi4py",
        Path(__file__).with_name(script),
        case,
    ]
    job = subprocess.run(command, capture_output=True, text=True, stdin=subprocess.DEVNULL, timeout=150)
    assert job.returncode == 0, job.stdout + job.stderr


@pytest.mark.parametrize(
    ("case", "ranks"),
    [("rows", 1), ("rows", 4), ("shares", 4), ("promotion", 2), ("failures", 3), ("communicators", 4)],
)
def test_job(case, ranks):
    run("on_ranks.py", case, ranks)


@pytest.mark.parametrize(
    ("case", "ranks"), [("schemes", 1), ("schemes", 4), ("forms", 3), ("hooks", 2), ("failures", 3)]
)
def test_sparse_job(case, ranks):
    run("sparse_on_ranks.py", case, ranks)


def test_windows_made_of_messages():
    run("sparse_on_ranks.py", "schemes", 2, "--mca osc pt2pt -x MPI4PY_RC_THREAD_LEVEL=funneled")


def test_no_windows():
    run("sparse_on_ranks.py", "no_windows", 2, "--mca osc ^sm,rdma,pt2pt,ucx")


def test_without_a_communicator():
    assert backsolve.solve(np.eye(2), np.ones(2), report=True)[1].ranks == ()
    with pytest.raises(ValueError, match="give comm"):
        backsolve.solve(np.eye(2), np.ones(2), block=4)
    with pytest.raises(ValueError, match="give comm"):
        backsolve.solve(np.eye(2), np.ones(2), exchange="halo")
    assert backsolve.solve(np.eye(2), np.ones(2), exchange="auto", report=True)[1].exchange is None
    with pytest.raises(TypeError, match="unexpected keyword argument 'com'"):
        backsolve.solve(np.eye(2), np.ones(2), com=4)
    with pytest.raises(TypeError, match="mpi4py communicator"):
        backsolve.solve(np.eye(2), np.ones(2), comm=4)
