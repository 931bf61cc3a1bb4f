"""The suite that sets our solves against ScaLAPACK's and HPL's."""

import tempfile
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

from on_cluster.network import Network
from on_cluster.ours import NAMES, PRECISIONS
from on_cluster.rivals import Rivals, Setup, Timing
from on_cluster.settings import Settings
from table import Row, print_table

WIDE_BLOCKS = (16, 32, 64, 96, 128, 192, 256, 384)


class Case(NamedTuple):
    """The peers' set-ups are those most likely to win. HPL has no Cholesky."""

    method: str
    n: int
    network: Network
    scalapack: list[Setup]
    hpl: list[Setup]

    def __str__(self) -> str:
        return f"{NAMES[self.method]}, n = {self.n}, {self.network}"

    def widened(self) -> "Case":
        hosts = self.network.hosts
        setups = [
            Setup(p, hosts // p, block, triangle)
            for p in range(1, hosts + 1)
            if hosts % p == 0
            for block in WIDE_BLOCKS
            for triangle in (("L", "U") if self.method == "cholesky" else ("",))
        ]
        return self._replace(scalapack=setups, hpl=setups if self.hpl else [])


CASES = (
    Case("lu", 3500, Network(8, 100), [Setup(2, 4, 16), Setup(2, 4, 32)], [Setup(4, 2, 32)]),
    Case("cholesky", 3500, Network(8, 100), [Setup(8, 1, 128, "L"), Setup(1, 8, 128, "U")], []),
    Case("lu", 8000, Network(2, 1000), [Setup(1, 2, 32), Setup(1, 2, 64)], [Setup(1, 2, 64)]),
    Case("lu", 8000, Network(2), [Setup(1, 2, 64), Setup(1, 2, 96)], [Setup(1, 2, 128), Setup(1, 2, 256)]),
)


def peers(settings: Settings) -> None:
    """LU and Cholesky against ScaLAPACK and HPL"""
    with tempfile.TemporaryDirectory() as folder:
        rivals = Rivals(Path(folder)) if settings.run_peers else None
        if rivals:
            print(f"\nThe peers run on {rivals.describe_blas()}.")
        for case in CASES:
            print_table(str(case), _rows(settings, rivals, case.widened() if settings.wide_search else case))


def _rows(settings: Settings, rivals: Rivals | None, case: Case) -> Iterator[Row]:
    baseline: Timing | None = None

    def row(who: str, seconds: float, precision: str, layout: object) -> Row:
        cells: Row = {"solver": who, "factors": precision, "grid, block": str(layout)}
        cells["seconds"] = f"{seconds:.2f}"
        if baseline:
            cells["over ScaLAPACK"] = f"{baseline.seconds / seconds:.2f}×"
        return cells

    if rivals:
        baseline = min(rivals.scalapack(case.network, case.n, case.scalapack * settings.ours.repeats))
        yield row("ScaLAPACK", baseline.seconds, "f64", baseline.setup)
        if case.hpl:
            best = min(rivals.hpl(case.network, case.n, case.hpl * settings.ours.repeats))
            yield row("HPL", best.seconds, "f64", best.setup)
    for name, precision in PRECISIONS.items():
        run = settings.ours.solve(case.network, case.method, case.n, precision=precision)
        yield row(f"backsolve, {name}", run.seconds, run.precision, run.layout)
