"""The three figures that the default f64 solve is held to."""

from collections.abc import Sequence
from statistics import geometric_mean

import numpy as np

import routines
import tasks
from contenders import Contest
from problems import GENERAL, KINDS, drawn_sizes, seeded, uniform
from race import Race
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
        system = contest.arranged(uniform(kind, n, np.float64))
        race = Race(contest.stopwatch, tasks.solve(system))
        ours = race.python()
        cells: Row = {"n": str(n), "ms": milliseconds(ours), "path": race.path}
        for goal, is_mixed in (("dgesv, dposv", False), ("dsgesv, dsposv", True)):
            name = routines.driver_name(system, is_mixed)
            cells |= {f"{name} ms": "", f"over {name}": ""}
            if not is_mixed or n >= SMALLEST_MIXED:
                theirs = race.lapack_peer(name).seconds
                speed_ups[goal].append(theirs / ours)
                cells |= {f"{name} ms": milliseconds(theirs), f"over {name}": theirs / ours}
        return cells

    def against_numpy(n: int) -> Row:
        race = Race(contest.stopwatch, tasks.solve(contest.arranged(uniform(GENERAL, n, np.float64))))
        ours, (theirs, goal) = race.python(), race.python_peer("numpy")
        speed_ups[goal].append(theirs / ours)
        times = {"NumPy µs": microseconds(theirs), "µs": microseconds(ours)}
        return {"n": str(n), **times, "path": race.path, "speed-up": theirs / ours}

    def orders(edges: Sequence[int], name: str) -> list[int]:
        return [
            n for n in sizes or drawn_sizes(seeded(contest.seed, name), edges) if edges[0] <= n < edges[-1]
        ]

    for kind in KINDS:
        if contest.wants(["lapack", kind]):
            print_table(
                f"f64, {kind}, against LAPACK", (against_lapack(kind, n) for n in orders(LARGE, kind))
            )
    if contest.wants(["numpy", GENERAL]):
        print_table(
            "One call from Python, against `numpy.linalg.solve`", map(against_numpy, orders(SMALL, "numpy"))
        )
    print_table("Targets", (_verdict(peer, ratios) for peer, ratios in speed_ups.items() if ratios))


def _verdict(peer: str, speed_ups: list[float]) -> Row:
    reached = (geometric_mean(speed_ups), min(speed_ups))
    cells: Row = {"peer": peer}
    for name, figure, goal in zip(("geometric mean", "least"), reached, GOALS[peer], strict=True):
        cells[f"{name} (goal)"] = f"{figure:.2f}× ({goal})" + ("" if figure >= goal else " missed")
    return cells
