"""The ways to solve a system: ours, and the peers'."""

import os
from collections.abc import Collection, Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np

import backsolve
from measure import Stopwatch, added_memory, isolated
from peers import Peer
from problems import DEFINITE, Array, System

CORES = len(os.sched_getaffinity(0))
# Up to this order a peer is also tried on one thread.
ONE_THREAD_MAY_WIN = 1024


def path_of(report: backsolve.Report) -> str:
    """The method, the precision of its factors, and the steps of refinement."""
    return f"{report.method} {report.precision} +{report.iterations}"


class LapackSolve:
    """`?gesv`, or `?posv` on one triangle, with the arrays that it overwrites."""

    def __init__(self, peer: Peer, a: Array, triangle: bytes | None = None) -> None:
        self.peer, self.a, self.triangle = peer, a, triangle
        self.factors = np.empty_like(a, order="F")
        self.x = np.empty(0)
        self.pivots = np.empty(len(a), np.int32)

    def load(self, b: Array) -> None:
        self.factors[:], self.x = self.a, np.array(b, order="F")

    def run(self) -> None:
        n, letter = len(self.a), {"f": "s", "d": "d", "D": "z"}[self.a.dtype.char]
        columns = self.x.size // n
        if self.triangle:
            self.peer.call(f"{letter}posv", self.triangle, n, columns, self.factors, n, self.x, n)
        else:
            self.peer.call(f"{letter}gesv", n, columns, self.factors, n, self.pivots, self.x, n)

    def solution(self, b: Array) -> Array:
        self.load(b)
        self.run()
        return self.x.copy()


@dataclass(frozen=True)
class Contest:
    """The rules that all contenders run under. `fortran_order` is the layout that backsolve is given."""

    stopwatch: Stopwatch
    fortran_order: bool
    seed: int
    only: Sequence[str]

    def wants(self, words: Collection[str]) -> bool:
        """Whether a case has each word of the filter, or one of its alternatives `a,b`."""
        return all(any(word in words for word in choice.split(",")) for choice in self.only)

    def our_matrix(self, system: System) -> Array:
        return system.by_columns if self.fortran_order else system.by_rows

    def time_ours(self, system: System, **options: Any) -> tuple[float, str]:
        """The time of the whole Python call, and the path that it took."""
        a, b = self.our_matrix(system), system.b

        def work() -> tuple[float, str]:
            x, report = backsolve.solve(a, b, report=True, **options)
            seconds = self.stopwatch.best(lambda: backsolve.solve(a, b, **options))
            system.check(x, "backsolve")
            return seconds, path_of(report)

        return isolated(work)

    def time_peer(self, peer: type[Peer], system: System) -> float:
        """The time of the LAPACK call alone, at the peer's best thread count and triangle."""

        def work(threads: int, triangle: bytes | None) -> float:
            solver = LapackSolve(peer(), system.by_columns, triangle)
            solver.peer.use_threads(threads)
            seconds = self.stopwatch.best(solver.run, prepare=lambda: solver.load(system.b))
            system.check(solver.x, peer.__name__)
            return seconds

        thread_counts = {1, CORES} if len(system.b) <= ONE_THREAD_MAY_WIN else {CORES}
        triangles = (b"L", b"U") if system.kind == DEFINITE else (None,)
        return min(isolated(partial(work, count, side)) for count in thread_counts for side in triangles)

    def our_memory(self, system: System, **options: Any) -> tuple[float, str]:
        """The peak resident memory beyond A and b, as a multiple of A, and the path taken."""
        a = self.our_matrix(system)

        def work() -> tuple[float, str]:
            added, (_, report) = added_memory(lambda: backsolve.solve(a, system.b, report=True, **options))
            return added / a.nbytes, path_of(report)

        return isolated(work)
