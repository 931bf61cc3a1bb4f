"""The files suite: reading and writing text, and a whole run of the command line."""

import subprocess
from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import partial
from math import isqrt
from pathlib import Path
from statistics import fmean
from tempfile import TemporaryDirectory
from typing import Any

import numpy as np
import scipy.io
import scipy.sparse

import backsolve
import formats
from builds import ROOT, command_line
from contenders import Contest
from file_tasks import write_to_disk
from measure import added_memory, isolated
from table import Row, milliseconds, print_table

EXAMPLES = ROOT / "examples"
# The mean length of a line with 17 digits, alone and after two indices up to SPARSE_ORDER.
ARRAY_LINE_BYTES, COORDINATE_LINE_BYTES = 23.5, 37.3
SPARSE_ORDER = 1_000_000
CSR_ENTRY_BYTES = 12
CSV_ORDER = 3000


def _save_market(path: Path, storage: str, symmetry: str, megabytes: int) -> None:
    random = np.random.default_rng(0)
    if storage == "array":
        # SciPy writes only the lower triangle of what it is told is symmetric.
        n = isqrt(int(1e6 * megabytes / ARRAY_LINE_BYTES) * (1 if symmetry == "general" else 2))
        a: Any = random.uniform(-1, 1, (n, n))
    else:
        places = random.integers(SPARSE_ORDER, size=(2, int(1e6 * megabytes / COORDINATE_LINE_BYTES)))
        cols, rows = places if symmetry == "general" else np.sort(places, axis=0)
        values = random.uniform(-1, 1, len(rows))
        a = scipy.sparse.csr_array((values, (rows, cols)), shape=(SPARSE_ORDER, SPARSE_ORDER))
    scipy.io.mmwrite(path, a, precision=17, symmetry=symmetry)


def _time_read(contest: Contest, read: Callable[[Path], Any], path: Path) -> float:
    return isolated(lambda: contest.stopwatch.time(lambda: read(path)))


def _memory(read: Callable[[Path], Any], path: Path) -> float:
    def work() -> float:
        added, a = added_memory(lambda: read(path))
        return added / int(CSR_ENTRY_BYTES * a.nnz if scipy.sparse.issparse(a) else a.nbytes)

    return isolated(work)


def _time_write(contest: Contest, write: Callable[[Path, Any], None], source: Path) -> float:
    def work() -> float:
        a, target = scipy.io.mmread(source), source.with_name("written.mtx")
        return contest.stopwatch.time(lambda: write(target, a), lambda: target.unlink(missing_ok=True))

    return isolated(work)


def _reading(contest: Contest, path: Path, peer: Callable[[Path], Any], name: str) -> Row:
    ours, theirs = (_time_read(contest, read, path) for read in (backsolve.read, peer))
    return {
        "file": name,
        "MB": f"{path.stat().st_size / 1e6:.0f}",
        "peer ms": milliseconds(theirs),
        "backsolve ms": milliseconds(ours),
        "speed-up": theirs / ours,
        "peer memory": _memory(peer, path),
        "backsolve memory": _memory(backsolve.read, path),
    }


def _market(contest: Contest, path: Path, megabytes: int) -> None:
    def reading(storage: str, symmetry: str) -> Row:
        isolated(lambda: _save_market(path, storage, symmetry, megabytes))
        return _reading(contest, path, scipy.io.mmread, f"{storage} {symmetry}")

    def writing(storage: str) -> Row:
        isolated(lambda: _save_market(path, storage, "general", megabytes))
        writers: list[Callable[[Path, Any], None]] = [backsolve.write, formats.write, write_to_disk]
        ours, cached, synced = (_time_write(contest, write, path) for write in writers)
        return {
            "file": storage,
            "mmwrite ms": milliseconds(cached),
            "with fsync ms": milliseconds(synced),
            "backsolve ms": milliseconds(ours),
            "speed-up": cached / ours,
            "speed-up with fsync": synced / ours,
        }

    storages = ("coordinate", "array")
    print_table(
        "Reading Matrix Market, against `scipy.io.mmread`; peak memory over the matrix as CSR or an array",
        (reading(storage, symmetry) for storage in storages for symmetry in ("general", "symmetric")),
    )
    print_table(
        f"Writing {megabytes} MB of Matrix Market, against `scipy.io.mmwrite`", map(writing, storages)
    )


def _csv(contest: Contest, path: Path) -> None:
    def row(spelling: str) -> Row:
        a = np.random.default_rng(0).uniform(-10, 10, (CSV_ORDER, CSV_ORDER))
        np.savetxt(path, a, fmt=spelling, delimiter=",")
        return _reading(contest, path, partial(np.loadtxt, delimiter=","), f"`{spelling}`")

    title = f"Reading a CSV of {CSV_ORDER}×{CSV_ORDER}, against `numpy.loadtxt`"
    print_table(title, map(row, ("%.18e", "%.4f", "%d")))


def _command_line(contest: Contest) -> None:
    title = "The whole process of `backsolve solve` on a small file"
    command = [command_line(), "solve", str(EXAMPLES / "heat.mtx"), str(EXAMPLES / "heat_b.mtx")]
    seconds = replace(contest.stopwatch, statistic=fmean).time(
        lambda: subprocess.run(command, check=True, capture_output=True)
    )
    print_table(title, [{"file": "heat.mtx", "mean ms": milliseconds(seconds)}])


def files(contest: Contest, sizes: Sequence[int]) -> None:
    """text files against SciPy and NumPy; a size is a Matrix Market file's megabytes"""
    with TemporaryDirectory() as folder:
        for megabytes in sizes:
            _market(contest, Path(folder, "a.mtx"), megabytes)
        _csv(contest, Path(folder, "a.csv"))
    _command_line(contest)
