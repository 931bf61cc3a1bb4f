"""The tasks on files, which lie in the page cache."""

import os
from functools import partial
from pathlib import Path
from typing import Any

import backsolve
import formats
from checks import check_equal, check_solution
from contenders import Task, Way, our_call
from problems import Array
from programs import Command

PEER = "NumPy or SciPy"


def read(path: Path, a: Any) -> Task:
    formats.write(path, a)
    ours, peer = Way.of("backsolve", partial(backsolve.read, path)), Way.of(PEER, partial(formats.read, path))
    return Task(partial(check_equal, a), ours, str, [peer], one_thread_may_win=False)


def write_to_disk(path: Path, a: Any) -> None:
    """As `backsolve.write` does, waits until the file is on the disk."""
    formats.write(path, a)
    with path.open() as file:
        os.fsync(file.fileno())


def write(path: Path, a: Any) -> Task:
    ours, peer = (
        Way.of(name, partial(function, path, a), lambda _: formats.read(path))
        for name, function in (("backsolve", backsolve.write), (f"{PEER}, and fsync", write_to_disk))
    )
    return Task(partial(check_equal, a), ours, str, [peer], one_thread_may_win=False)


def solve(suffix: str, a: Any, b: Array) -> Task:
    """Only the command line takes part."""
    ours = our_call(backsolve.solve, a, b)
    return Task(partial(check_solution, a, b), *ours, [], command=Command("solve", a, b, suffix))
