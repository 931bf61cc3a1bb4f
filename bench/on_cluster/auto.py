"""The suite that sets `--exchange auto` against the best scheme."""

import math
from itertools import product

from on_cluster import exchanges
from on_cluster.exchanges import SCHEMES, Options
from on_cluster.network import Network
from on_cluster.settings import Settings
from table import Row, milliseconds, print_table

NETWORKS = (Network(2), Network(2, 1000), Network(4, 1000), Network(8, 1000))
PROBLEMS: dict[str, tuple[str, Options]] = {
    "NAS CG, class A": ("nas-cg", {"class_": "A"}),
    "stencil, 32³": ("product", {"n": 32**3, "pattern": "stencil", "repeats": 100}),
    "stencil, 100³": ("product", {"n": 100**3, "pattern": "stencil", "repeats": 10}),
}
LEAST_LAUNCHES = 3
# A scheme that takes this many times as long as the best is not launched again.
HOPELESS = 1.5


def auto(settings: Settings) -> None:
    """the time of the exchange that auto picks, over the best one's"""
    launches = max(LEAST_LAUNCHES, settings.ours.repeats)

    def row(problem: str, network: Network) -> Row:
        subject, options = PROBLEMS[problem]
        seconds, picks = dict.fromkeys((*SCHEMES, "auto"), math.inf), set()
        for _ in range(launches):
            limit = HOPELESS * min(seconds.values())
            for scheme in [name for name in seconds if name == "auto" or seconds[name] <= limit]:
                report = exchanges.bench(network, subject, {**options, "exchange": scheme})
                seconds[scheme] = min(seconds[scheme], report["seconds"])
                if scheme == "auto":
                    picks.add(report["exchange"])
        best = min(SCHEMES, key=seconds.__getitem__)
        return {
            "problem": problem,
            "ranks": str(network),
            **{scheme: milliseconds(time) for scheme, time in seconds.items()},
            "best": best,
            "picked": ", ".join(sorted(picks)),
            "auto over best": seconds["auto"] / seconds[best],
        }

    print_table("Each exchange and auto, ms", (row(*case) for case in product(PROBLEMS, NETWORKS)))
    print(f"\nA stencil's time is one product's. Each close time is the best of {launches} launches.")
    print("Where auto picked the best scheme, the ratio shows the noise.")
