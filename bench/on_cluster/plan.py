"""The suite that sets `backsolve plan` against measured runs."""

from collections.abc import Iterator, Sequence

from on_cluster.network import CORES, Network
from on_cluster.ours import NAMES
from on_cluster.settings import Settings
from table import Row, print_table

# The method, the order, the links' Mb/s and the host counts.
CASES = (
    ("lu", 3500, 100, (1, 2, 4, 8)),
    ("cholesky", 3500, 100, (2, 8)),
    ("lu", 8000, 1000, (1, 2, 4)),
    ("cholesky", 8000, 1000, (1, 2)),
)


def plan(settings: Settings) -> None:
    """predicted against measured times"""

    def rows(method: str, n: int, mbits: int, counts: Sequence[int]) -> Iterator[Row]:
        planned = settings.ours.plan(method, n, mbits, max(counts))
        predictions = {prediction["hosts"]: prediction for prediction in planned["predictions"]}
        for hosts in counts:
            predicted = predictions[hosts]
            run = settings.ours.solve(Network(hosts, mbits), method, n, block=predicted["block"])
            yield {
                "hosts": str(hosts) + " (plan's best)" * (hosts == planned["best_hosts"]),
                "cores": "shared" if hosts > len(CORES) else "own",
                "grid, block": run.layout,
                "predicted s": f"{predicted['seconds']:.2f}",
                "measured s": f"{run.seconds:.2f}",
                "error": f"{predicted['seconds'] / run.seconds - 1:+.0%}",
            }

    for method, n, mbits, counts in CASES:
        print_table(f"Plan for {NAMES[method]}, n = {n}, {mbits} Mb/s", rows(method, n, mbits, counts))
    print("\nA plan gives each host its own core, so it predicts too little where hosts share them.")
