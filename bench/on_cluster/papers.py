"""The experiments of the LU and Cholesky papers, at a smaller order."""

import math
from statistics import fmean

from on_cluster import plots
from on_cluster.broadcast import KINDS
from on_cluster.network import Network
from on_cluster.ours import Run
from on_cluster.settings import Settings
from table import Row, print_table

N, MBITS = 2000, 100
HOSTS, PAPERS_BLOCK = (1, 2, 3, 4, 6, 8), 64
SWEEP_HOSTS, BLOCKS = 4, [2**power for power in range(9)]
ROW_HOSTS = (2, 4, 8)


def papers(settings: Settings) -> None:
    """the papers' experiments, with plots"""
    settings.figures.mkdir(parents=True, exist_ok=True)
    for experiment in (_hosts, _blocks, _rows):
        experiment(settings)
    print("\nCompute and communication are means over the ranks. Communication includes waiting.")


def _hosts(settings: Settings) -> None:
    title = f"LU against hosts, n = {N}, blocks of {PAPERS_BLOCK}, {MBITS} Mb/s"
    runs = {kind: {hosts: _lu(settings, hosts, PAPERS_BLOCK, kind) for hosts in HOSTS} for kind in KINDS}
    rows = (_row(run, broadcast=kind, hosts=hosts) for kind in KINDS for hosts, run in runs[kind].items())
    print_table(title, rows)
    plots.against_hosts(settings.figures / "cluster-hosts.svg", title, runs)


def _blocks(settings: Settings) -> None:
    title = f"LU against block size, n = {N}, {Network(SWEEP_HOSTS, MBITS)}"
    runs = {block: _lu(settings, SWEEP_HOSTS, block, "ring") for block in BLOCKS}
    print_table(title, (_row(run, block=block) for block, run in runs.items()))
    plots.against_blocks(settings.figures / "cluster-blocks.svg", title, runs)


def _rows(settings: Settings) -> None:
    def each_deal(hosts: int) -> dict[str, Run]:
        blocks = {"consecutive": math.ceil(N / hosts), "cyclic": 1, "cyclic, 32 rows": 32}
        return {
            deal: settings.ours.solve(Network(hosts, MBITS), "cholesky", N, schedule="rows", block=block)
            for deal, block in blocks.items()
        }

    title = f"Cholesky by consecutive and cyclic rows, n = {N}, {MBITS} Mb/s"
    runs = {hosts: each_deal(hosts) for hosts in ROW_HOSTS}
    rows = (_row(run, rows=deal, hosts=hosts) for hosts in ROW_HOSTS for deal, run in runs[hosts].items())
    print_table(title, rows)
    plots.work_of_ranks(settings.figures / "cluster-rows.svg", title, runs)


def _lu(settings: Settings, hosts: int, block: int, broadcast: str) -> Run:
    """The paper deals whole block columns."""
    network = Network(hosts, MBITS)
    return settings.ours.solve(network, "lu", N, grid=f"1x{hosts}", block=block, broadcast=broadcast)


def _row(run: Run, **labels: object) -> Row:
    return {
        **{heading: str(label) for heading, label in labels.items()},
        "seconds": f"{run.seconds:.3f}",
        "compute s": f"{fmean(run.compute):.3f}",
        "communication s": f"{fmean(run.communication):.3f}",
        "busiest over mean": f"{max(run.compute) / fmean(run.compute):.2f}×",
        "MB sent": f"{run.bytes_sent / 1e6:.1f}",
    }
