"""The suite that times the broadcast alone."""

from collections.abc import Iterator

from on_cluster.network import Network
from on_cluster.settings import Settings
from table import Row, print_table

KINDS = ("ring", "library")
N, MBITS, HOSTS = 3500, 100, (2, 4, 8)


def broadcast(settings: Settings) -> None:
    """the ring against the MPI library's broadcast, as hosts are added"""

    def rows() -> Iterator[Row]:
        first: dict[str, float] = {}
        for hosts in HOSTS:
            row: Row = {"hosts": str(hosts)}
            for kind in KINDS:
                seconds = settings.ours.broadcast(Network(hosts, MBITS), N, kind)
                row[f"{kind} s"] = f"{seconds:.2f}"
                row[f"{kind} over {HOSTS[0]} hosts"] = f"{seconds / first.setdefault(kind, seconds):.2f}×"
            yield row

    print_table(f"Broadcast of an LU's f32 panels, n = {N}, {MBITS} Mb/s", rows())
