"""Every feature through every interface, beside its fastest peer, with the worst ratios first.

An interface is one of these:

- python: the whole call, against the fastest call of NumPy or SciPy.
- rust, c: the checked solve, against the fastest suitable routine of OpenBLAS or MKL, called from C.
- lapack: our routine of that name, against theirs.
- cli: the process, from files to a file, against a Python script.
- cli-seconds: the time that it reports, against the peer of rust and c.

LAPACK's routines get column-major input whatever the layout. Sparse work races SciPy and MKL throughout.
"""

import sys
from collections.abc import Callable, Iterator, Sequence
from functools import cache, partial
from pathlib import Path
from statistics import geometric_mean
from tempfile import TemporaryDirectory
from typing import NamedTuple

import routines
from contenders import Contest
from covering import Case, covering
from features import FEATURES, SIZES, Draw, Feature
from measure import ContenderError
from problems import seeded
from race import Race, Timing
from table import Row, duration, print_table

INTERFACES = ("python", "rust", "c", "lapack", "cli", "cli-seconds")
# A new process starts cold, which is all that a smaller solve's `seconds` would show.
SIZES_FOR_SECONDS = SIZES[-2:]


class Cell(NamedTuple):
    feature: str
    interface: str
    size: str
    case: str
    path: str
    ours: float
    peer: Timing

    @property
    def speed_up(self) -> float:
        return self.peer.seconds / self.ours


def _heats(
    race: Race, feature: Feature, case: Case
) -> Iterator[tuple[str, str, Callable[[], tuple[float, Timing]]]]:
    """Each interface that can do the task, the routine if it is LAPACK's, and how to time it and its peer."""
    task, python_peer = race.task, cache(race.python_peer)
    native_peer = race.lapack_peer if task.routines else python_peer
    if task.peers:
        yield "python", "", lambda: (race.python(), python_peer())
    if task.rust:
        yield "rust", "", lambda: (race.rust(), native_peer())
    if checked := task.c:
        yield "c", "", lambda: (race.our_routine(checked), native_peer())
    for call in task.routines if feature.drop_in else ():
        if call.routine.endswith(routines.OURS):
            yield "lapack", call.name, partial(race.routine_for_routine, call)
    if task.command:
        yield "cli", "", lambda: (race.command.process, race.command.script)
        if task.peers and case["size"] in SIZES_FOR_SECONDS:
            yield "cli-seconds", "", lambda: (race.command.reported, native_peer())


def _run_case(contest: Contest, feature: Feature, name: str, case: Case, faults: list[Row]) -> Iterator[Cell]:
    words = [name, feature.name, *case.values()]
    if not (wanted := [interface for interface in INTERFACES if contest.wants([*words, interface])]):
        return
    with TemporaryDirectory() as folder:
        shape, task = feature.make(Draw(case, seeded(contest.seed, name), Path(folder)))
        race, label = Race(contest.stopwatch, task), " ".join([name, *case.values(), shape])
        speed_ups = []
        for interface, routine, heat in _heats(race, feature, case):
            if interface in wanted:
                try:
                    cell = Cell(feature.name, interface, case["size"], label, routine or race.path, *heat())
                except ContenderError as error:
                    faults.append({"case": label, "interface": f"{interface} {routine}", "fault": str(error)})
                    continue
                speed_ups.append(f"{routine or interface} {cell.speed_up:.2f}")
                yield cell
        print(f"{label}: {', '.join(speed_ups)}", file=sys.stderr)


def _row(cell: Cell) -> Row:
    return {
        "case": cell.case,
        "interface": cell.interface,
        "speed-up": f"{cell.speed_up:.2f}×",
        "ours": duration(cell.ours),
        "theirs": duration(cell.peer.seconds),
        "path": cell.path,
        "peer": cell.peer.name,
    }


def _summary(heading: str, cells: Sequence[Cell]) -> Iterator[Row]:
    for group in dict.fromkeys(getattr(cell, heading) for cell in cells):
        speed_ups = [cell.speed_up for cell in cells if getattr(cell, heading) == group]
        yield {
            heading: group,
            "cells": str(len(speed_ups)),
            "under 1×": str(sum(speed_up < 1 for speed_up in speed_ups)),
            "least": f"{min(speed_ups):.2f}×",
            "geometric mean": f"{geometric_mean(speed_ups):.2f}×",
        }


def grid(contest: Contest, _sizes: Sequence[int]) -> None:
    """every feature and interface at seeded sizes; --only takes the words of its rows"""
    cells: list[Cell] = []
    faults: list[Row] = []
    for feature in FEATURES:
        for number, case in enumerate(
            covering(feature.axes, seeded(contest.seed, feature.name), feature.together)
        ):
            cells += _run_case(contest, feature, f"{feature.name}-{number + 1}", case, faults)
    if not cells and not faults:
        raise SystemExit(f"no cell has the words {' '.join(contest.only)}")
    cells.sort(key=lambda cell: cell.speed_up)
    print_table(f"The grid with seed {contest.seed}, worst first", map(_row, cells))
    for heading in ("feature", "interface", "size"):
        print_table(f"By {heading}", _summary(heading, cells))
    if faults:
        print_table("Refusals and wrong answers", faults)
        raise SystemExit(1)
