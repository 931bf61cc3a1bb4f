"""The suite that times one ScaLAPACK program with and without our library in front."""

import os
import tempfile
from collections.abc import Iterator
from itertools import product
from pathlib import Path
from typing import NamedTuple

from on_cluster.network import Network
from on_cluster.ours import built
from on_cluster.rivals import Rivals, Setup
from on_cluster.settings import Settings
from table import Row, milliseconds, print_skipped, print_table


class Case(NamedTuple):
    """A time is the best of so many `solves` in each launch."""

    n: int
    setup: Setup
    sides: int = 1
    solves: int = 1


ON_ETHERNET = [
    Case(3500, Setup(*setup))
    for setup in ((1, 8, 32), (1, 8, 64), (2, 4, 32), (2, 4, 64), (4, 2, 32), (8, 1, 32), (2, 4, 64, "L"))
]
IN_MEMORY = [
    Case(n, Setup(1, 2, 64, triangle), sides, solves)
    for triangle, (n, solves), sides in product(("", "L", "U"), ((200, 20), (1000, 5), (4000, 2)), (1, 500))
]


def drop_in(settings: Settings) -> None:
    """pdgesv and pdposv, with and without libbacksolve_scalapack.so in front"""
    if not settings.run_peers:
        print_skipped("In front of ScaLAPACK", "it needs the peers")
        return
    library = _library()
    with tempfile.TemporaryDirectory() as folder:
        rivals = Rivals(Path(folder))
        print(f"\nScaLAPACK runs on {rivals.describe_blas()}.")
        for network, cases in ((Network(8, 100), ON_ETHERNET), (Network(2), IN_MEMORY)):
            rows = _rows(rivals, library, network, cases, settings.ours.repeats)
            print_table(f"In front of ScaLAPACK, {network}", rows)


def _library() -> Path:
    """The one that `BACKSOLVE_SCALAPACK` names, or else a fresh build."""
    given = os.environ.get("BACKSOLVE_SCALAPACK")
    if given and not Path(given).is_file():
        raise SystemExit(f"BACKSOLVE_SCALAPACK is set, but {given} is not a file")
    names = (
        [given]
        if given
        else [name for name in built("backsolve-scalapack")["filenames"] if name.endswith(".so")]
    )
    return Path(names[0]).resolve()


def _rows(rivals: Rivals, library: Path, network: Network, cases: list[Case], repeats: int) -> Iterator[Row]:
    for n, setup, sides, solves in cases:
        alone, in_front = (
            min(
                timing.seconds
                for _ in range(repeats)
                for timing in rivals.scalapack(network, n, [setup] * solves, sides, preload)
            )
            for preload in (None, library)
        )
        yield {
            "routine": "pdposv" if setup.triangle else "pdgesv",
            "n": str(n),
            "sides": str(sides),
            "grid, block": str(setup),
            "ScaLAPACK, ms": milliseconds(alone),
            "backsolve, ms": milliseconds(in_front),
            "speed-up": alone / in_front,
        }
