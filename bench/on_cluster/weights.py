"""The suite in which one of two hosts runs at half speed."""

import os
import subprocess
import sys
from collections.abc import Iterator
from contextlib import contextmanager

from on_cluster.network import CORES, Network
from on_cluster.settings import Settings
from table import Row, print_skipped, print_table

# Weights can only save compute time, so on Ethernet the order is one at which that exceeds the wire's.
CASES = ((Network(2), 8000), (Network(2, 1000), 12000))
DEALS = {"equal": "1,1", "given, 2 to 1": "2,1", "measured": "measured"}


def weights(settings: Settings) -> None:
    """an equal deal against weights, with one of two hosts at half speed"""
    if len(CORES) < 2:
        print_skipped("One of two hosts at half speed", "it needs two cores")
        return
    fast, slow = CORES[0], CORES[-1]
    pinned = ["sh", "-c", f'exec taskset -c $((OMPI_COMM_WORLD_RANK ? {slow} : {fast})) "$@"', "sh"]

    def rows(network: Network, n: int) -> Iterator[Row]:
        equal = 0.0
        for name, deal in DEALS.items():
            run = settings.ours.solve(network, "lu", n, pinned, weights=deal, grid="1x2")
            equal = equal or run.seconds
            yield {
                "deal": name,
                "seconds": f"{run.seconds:.2f}",
                "fast host's compute s": f"{run.compute[0]:.2f}",
                "slow host's compute s": f"{run.compute[1]:.2f}",
                "speed-up": f"{equal / run.seconds:.2f}×",
            }

    with half_taken(slow):
        for network, n in CASES:
            print_table(f"LU, n = {n}, {network}, one at half speed", rows(network, n))


@contextmanager
def half_taken(core: int) -> Iterator[None]:
    """Keeps a busy process on `core`. The scheduler splits the core evenly between it and a rank."""
    # It ends by itself if this process is killed.
    spin = f"import os\nwhile os.getppid() == {os.getpid()}: pass"
    with subprocess.Popen(["taskset", "-c", str(core), sys.executable, "-c", spin]) as busy:
        try:
            yield
        finally:
            busy.kill()
