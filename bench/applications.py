"""The suite of dense matrices from applications, with random ones of the same orders beside them."""

from collections.abc import Iterator, Sequence
from statistics import geometric_mean
from typing import NamedTuple

import numpy as np

import backsolve
import routines
import tasks
from application_problems import APPLICATIONS
from contenders import Contest
from measure import ContenderError, isolated
from problems import KINDS, System, drawn_sizes, entries, seeded, uniform
from race import Race
from table import Row, milliseconds, print_table

# One order is drawn between each two neighbours. Random matrices this large get f32 factors.
ORDERS = (700, 1200, 2000, 3200)


class Result(NamedTuple):
    is_random: bool
    kept_low_precision: bool
    speed_up: float


def applications(contest: Contest, sizes: Sequence[int]) -> None:
    """dense matrices from applications against ?gesv and ?posv; --only takes their names, or parts of them"""
    orders, results = sizes or drawn_sizes(seeded(contest.seed, "applications"), ORDERS), []

    def row(name: str, system: System) -> Row:
        system = contest.arranged(system)
        race = Race(contest.stopwatch, tasks.solve(system))
        cells: Row = {"matrix": name, "n": str(len(system.b))}
        try:
            report = isolated(lambda: backsolve.solve(system.a, system.b, report=True)[1])
        except ContenderError:
            return cells | {"path": "refused"} | dict.fromkeys(("condition", "ms", "peer ms", "speed-up"), "")
        ours, theirs = race.python(), race.lapack_peer(routines.driver_name(system)).seconds
        results.append(Result(name.startswith("random"), report.precision in ("f32", "c32"), theirs / ours))
        return cells | {
            "path": race.path,
            "condition": f"{1 / report.rcond:.0e}" if report.rcond else "",
            "ms": milliseconds(ours),
            "peer ms": milliseconds(theirs),
            "speed-up": theirs / ours,
        }

    def rows() -> Iterator[Row]:
        for name, (kind, make) in APPLICATIONS.items():
            for n in orders if contest.wants([name, kind, *name.split("-")]) else ():
                a = make(rng := seeded(contest.seed, name), n)
                yield row(name, System(a, entries(rng, (len(a),), a.dtype), kind))

    print_table("Matrices from applications", rows())
    kinds = [kind for kind in KINDS if contest.wants(["random", kind])]
    print_table(
        "Random matrices", (row(f"random {k}", uniform(k, n, np.float64)) for k in kinds for n in orders)
    )
    print_table("Summary", _summary(results))


def _summary(results: list[Result]) -> Iterator[Row]:
    real = [result for result in results if not result.is_random]
    groups = {
        "applications": real,
        "those in low precision": [result for result in real if result.kept_low_precision],
        "the others": [result for result in real if not result.kept_low_precision],
        "random": [result for result in results if result.is_random],
    }
    for name, group in groups.items():
        if speed_ups := [result.speed_up for result in group]:
            yield {
                "matrices": name,
                "keep low precision": f"{sum(result.kept_low_precision for result in group)} of {len(group)}",
                "least": f"{min(speed_ups):.2f}×",
                "geometric mean": f"{geometric_mean(speed_ups):.2f}×",
            }
