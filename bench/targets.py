"""The three figures that the default f64 solve is held to."""

from collections.abc import Sequence
from functools import partial
from itertools import pairwise
from statistics import geometric_mean

import numpy as np
from threadpoolctl import threadpool_limits

import lapack
from contenders import CORES, ONE_THREAD_MAY_WIN, Contest
from measure import isolated
from problems import DEFINITE, GENERAL, KINDS, log_uniform, uniform
from table import Row, microseconds, milliseconds, print_table

# One order is drawn between each two neighbours.
SMALL = (2, 3, 4, 6, 9, 13, 18, 25, 33, 45, 65, 80, 101)
LARGE = (100, 150, 220, 330, 500, 750, 1100, 1700, 2600, 4000, 8001)
SMALLEST_MIXED = 500
# The geometric mean and the least speed-up to reach.
GOALS = {"dgesv, dposv": (2.0, 1.3), "dsgesv, dsposv": (1.5, 1.1), "numpy.linalg.solve": (2.5, 1.8)}


def targets(contest: Contest, sizes: Sequence[int]) -> None:
    """the default f64 solve at seeded orders; words for --only: general, definite, lapack, numpy"""
    speed_ups: dict[str, list[float]] = {peer: [] for peer in GOALS}

    def against_lapack(kind: str, n: int) -> Row:
        system, threads = uniform(kind, n, np.float64), {1, CORES} if n <= ONE_THREAD_MAY_WIN else {CORES}
        ours, path = contest.time_ours(system)
        cells: Row = {"n": str(n), "ms": milliseconds(ours), "path": path}
        for goal, mixed in (("dgesv, dposv", False), ("dsgesv, dsposv", True)):
            name = goal.split(", ")[kind == DEFINITE]
            cells |= {f"{name} ms": "", f"over {name}": ""}
            if not mixed or n >= SMALLEST_MIXED:
                theirs = lapack.fastest_peer(contest, lapack.drivers_for(system, mixed), threads)
                speed_ups[goal].append(theirs / ours)
                cells |= {f"{name} ms": milliseconds(theirs), f"over {name}": theirs / ours}
        return cells

    def against_numpy(n: int) -> Row:
        system = uniform(GENERAL, n, np.float64)
        ours, path = contest.time_ours(system)
        a, b = contest.our_matrix(system), system.b

        def by_numpy(threads: int) -> float:
            threadpool_limits(threads)
            return contest.stopwatch.best(lambda: np.linalg.solve(a, b))

        theirs = min(isolated(partial(by_numpy, threads)) for threads in {1, CORES})
        speed_ups["numpy.linalg.solve"].append(theirs / ours)
        times = {"NumPy µs": microseconds(theirs), "µs": microseconds(ours)}
        return {"n": str(n), **times, "path": path, "speed-up": theirs / ours}

    def orders(edges: Sequence[int], key: str) -> list[int]:
        rng = np.random.default_rng([contest.seed, *key.encode()])
        drawn = [log_uniform(rng, low, high) for low, high in pairwise(edges)]
        return [n for n in sizes or drawn if edges[0] <= n and (n < edges[-1] or edges is LARGE)]

    for kind in KINDS:
        if contest.wants(["lapack", *kind.split()]) and (chosen := orders(LARGE, kind)):
            print_table(f"f64, {kind}, against LAPACK", (against_lapack(kind, n) for n in chosen))
    if contest.wants(["numpy", GENERAL]) and (chosen := orders(SMALL, "numpy")):
        print_table("One call from Python, against `numpy.linalg.solve`", map(against_numpy, chosen))
    print_table("Targets", (_verdict(peer, ratios) for peer, ratios in speed_ups.items() if ratios))


def _verdict(peer: str, speed_ups: list[float]) -> Row:
    reached = (geometric_mean(speed_ups), min(speed_ups))
    cells: Row = {"peer": peer}
    for name, figure, goal in zip(("geometric mean", "least"), reached, GOALS[peer], strict=True):
        cells[f"{name} (goal)"] = f"{figure:.2f}× ({goal})" + ("" if figure >= goal else " missed")
    return cells
