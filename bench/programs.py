"""The contenders that are programs: a loop in Rust, our command line, and a Python script."""

import json
import subprocess
import sys
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

import builds
import formats
from measure import Stopwatch
from problems import SCALARS, Array


def _output_of(*command: object) -> str:
    done = subprocess.run(list(map(str, command)), capture_output=True, text=True)
    if done.returncode:
        raise RuntimeError(f"exit status {done.returncode}: {(done.stderr or done.stdout).strip()}")
    return done.stdout


@dataclass(frozen=True)
class RustCall:
    """A call that crates/backsolve/examples/best_time.rs knows. A is an array or in CSR."""

    name: str
    a: Any
    b: Array
    numbers: Sequence[int] = ()

    def time(self, folder: Path, stopwatch: Stopwatch) -> tuple[float, Array]:
        if isinstance(self.a, np.ndarray):
            shape = _save_strided(folder / "a", self.a)
        else:
            shape = [*self.a.shape, 0, 0]
            for name, array in {
                "a": self.a.data,
                "offsets": self.a.indptr,
                "columns": self.a.indices,
            }.items():
                array.tofile(folder / name)
        numbers = [*shape, *_save_strided(folder / "b", self.b), *self.numbers]
        scalar = next(name for name, dtype in SCALARS.items() if dtype == self.b.dtype)
        job = (self.name, scalar, folder, stopwatch.repeats, stopwatch.budget)
        return float(_output_of(builds.rust_timer(), *job, *numbers)), np.fromfile(folder / "x", self.b.dtype)


def _save_strided(path: Path, a: Array) -> list[int]:
    """Saves the memory that `a` spans, gaps included, and gives its last two lengths and strides."""
    a = a[:, None] if a.ndim == 1 else a
    strides = [stride // a.itemsize for stride in a.strides]
    span = 1 + sum((length - 1) * stride for length, stride in zip(a.shape, strides, strict=True))
    np.lib.stride_tricks.as_strided(a, (span,), (a.itemsize,)).tofile(path)
    return [*a.shape[-2:], *strides[-2:]]


@dataclass(frozen=True)
class Command:
    """`solve` or `lstsq` from files to a file, with A in the format of `suffix`."""

    verb: str
    a: Any
    b: Array
    suffix: str = ".npy"

    def save(self, folder: Path) -> None:
        formats.write(folder / f"a{self.suffix}", self.a)
        formats.write(folder / "b.npy", self.b)

    def time_ours(self, folder: Path, stopwatch: Stopwatch) -> tuple[float, Array, float]:
        """The time of the whole process, X, and the least `seconds` that it reported."""
        a, b, x = self._files(folder)
        command, reports = (builds.command_line(), self.verb, a, b, "--json", "-o", x), []
        seconds = stopwatch.time(lambda: reports.append(_output_of(*command)))
        return seconds, np.load(x), min(json.loads(report)["seconds"] for report in reports)

    def time_script(self, folder: Path, stopwatch: Stopwatch) -> tuple[float, Array]:
        a, b, x = self._files(folder)
        return stopwatch.time(
            lambda: _output_of(sys.executable, formats.__file__, self.verb, a, b, x)
        ), np.load(x)

    def _files(self, folder: Path) -> tuple[Path, Path, Path]:
        return folder / f"a{self.suffix}", folder / "b.npy", folder / "x.npy"
