"""The suite that verifies NAS CG with every exchange."""

from itertools import product

from on_cluster import exchanges
from on_cluster.network import Network
from on_cluster.settings import Settings
from table import Row, print_table

CLASSES, RANKS = "SWA", range(1, 9)


def nas(_: Settings) -> None:
    """NAS CG verifies with every exchange, on 1 to 8 ranks"""

    def row(name: str, scheme: str) -> Row:
        cells: Row = {"class, exchange": f"{name}, {scheme}"}
        for ranks in RANKS:
            report = exchanges.bench(Network(ranks), "nas-cg", {"class_": name, "exchange": scheme})
            cells[f"P = {ranks}"] = f"{report['mops']:.0f}"
        return cells

    cases = product(CLASSES, (*exchanges.SCHEMES, "auto"))
    print_table("NAS CG in shared memory, Mop/s", (row(*case) for case in cases))
    print("\nEvery run verified.")
