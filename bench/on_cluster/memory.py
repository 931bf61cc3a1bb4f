"""The suites that measure each rank's memory."""

import sys
import tempfile
from collections.abc import Callable, Iterator
from pathlib import Path

from on_cluster import exchanges
from on_cluster.network import Command, Network
from on_cluster.ours import NAMES, PRECISIONS, Ours
from on_cluster.settings import Settings
from table import Row, print_table

N, TINY = 8000, 64
CASES = (("lu", 2), ("lu", 4), ("cholesky", 2), ("cholesky", 4), ("qr", 2))
SPARSE_RANKS = (1, 2, 4, 8)
# A child's peak starts from its parent's size, so the wrapper's Python loads as little as it can.
WRAPPER = (sys.executable, "-I", "-S", Path(__file__).with_name("peak_memory.py"))


def memory(_: Settings) -> None:
    """peak resident memory of a rank, over its share of A"""

    def row(method: str, ranks: int) -> Row:
        share, idle = 8 * N * N / ranks, _dense_peaks(method, TINY, ranks, None)
        cells: Row = {"method": NAMES[method], "ranks": str(ranks), "share MB": f"{share / 1e6:.0f}"}
        for name, precision in PRECISIONS.items():
            cells[name] = f"{_most_added(_dense_peaks(method, N, ranks, precision), idle) / share:.2f}×"
        return cells

    print_table(f"Memory of the largest rank over its share of A, n = {N}", (row(*case) for case in CASES))
    print(f"\nEach is the peak resident size less that at n = {TINY}, and includes A and the panels.")


def sparse_memory(settings: Settings) -> None:
    """peak resident memory of a rank in sparse solves, as ranks are added"""
    cases: dict[str, tuple[str, dict[str, object]]] = {
        f"diffusion, {settings.side}³": ("diffusion", {"n": settings.side**3}),
        "NAS CG, class B": ("nas-cg", {"class_": "B"}),
    }
    idle = {ranks: _sparse_peaks(ranks, "diffusion", {"n": TINY}) for ranks in SPARSE_RANKS}

    def rows() -> Iterator[Row]:
        for name, case in cases.items():
            alone = 0
            for ranks in SPARSE_RANKS:
                added = _most_added(_sparse_peaks(ranks, *case), idle[ranks])
                alone = alone or added
                yield {
                    "problem": name,
                    "ranks": str(ranks),
                    "MB": f"{added / 1e6:.1f}",
                    "over 1/P of one rank's": f"{added * ranks / alone:.2f}×",
                }

    print_table("Memory of the largest rank in sparse solves", rows())
    print(f"\nEach is the peak resident size less that of diffusion at n = {TINY}, and includes A.")


def _most_added(peaks: list[int], idle: list[int]) -> int:
    return max(peak - base for peak, base in zip(peaks, idle, strict=True))


def _dense_peaks(method: str, n: int, ranks: int, precision: str | None) -> list[int]:
    ours = Ours(repeats=1)
    return _peaks(ranks, lambda wrapper: ours.solve(Network(ranks), method, n, wrapper, precision=precision))


def _sparse_peaks(ranks: int, subject: str, options: dict[str, object]) -> list[int]:
    return _peaks(ranks, lambda wrapper: exchanges.bench(Network(ranks), subject, options, wrapper))


def _peaks(ranks: int, launch: Callable[[Command], object]) -> list[int]:
    """`launch` starts each rank through the command that it is given."""
    with tempfile.TemporaryDirectory() as folder:
        launch([*WRAPPER, folder])
        return [int(Path(folder, str(rank)).read_text()) for rank in range(ranks)]
