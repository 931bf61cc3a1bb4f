"""The suite that measures each rank's memory."""

import sys
import tempfile
from pathlib import Path

from on_cluster.network import Network
from on_cluster.ours import NAMES, PRECISIONS, Ours
from on_cluster.settings import Settings
from table import Row, print_table

N, TINY = 8000, 64
CASES = (("lu", 2), ("lu", 4), ("cholesky", 2), ("cholesky", 4), ("qr", 2))
# A child's peak starts from its parent's size, so the wrapper's Python loads as little as it can.
WRAPPER = (sys.executable, "-I", "-S", Path(__file__).with_name("peak_memory.py"))


def memory(_: Settings) -> None:
    """peak resident memory of a rank, over its share of A"""

    def row(method: str, ranks: int) -> Row:
        share, idle = 8 * N * N / ranks, _peaks(method, TINY, ranks, None)
        cells: Row = {"method": NAMES[method], "ranks": str(ranks), "share MB": f"{share / 1e6:.0f}"}
        for name, precision in PRECISIONS.items():
            peaks = _peaks(method, N, ranks, precision)
            cells[name] = f"{max(peak - base for peak, base in zip(peaks, idle, strict=True)) / share:.2f}×"
        return cells

    print_table(f"Memory of the largest rank over its share of A, n = {N}", (row(*case) for case in CASES))
    print(f"\nEach is the peak resident size less that at n = {TINY}, and includes A and the panels.")


def _peaks(method: str, n: int, ranks: int, precision: str | None) -> list[int]:
    with tempfile.TemporaryDirectory() as folder:
        Ours(repeats=1).solve(Network(ranks), method, n, [*WRAPPER, folder], precision=precision)
        return [int(Path(folder, str(rank)).read_text()) for rank in range(ranks)]
