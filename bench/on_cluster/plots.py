"""The papers' plots. The same measurements always give the same bytes."""

from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from statistics import fmean
from typing import Any

import matplotlib
from matplotlib.figure import Figure

from on_cluster.network import CORES
from on_cluster.ours import Run

STYLE: Any = {
    "svg.fonttype": "none",  # Text stays text, which keeps the files small.
    "svg.hashsalt": "backsolve",  # Otherwise ids are random.
    "font.size": 9,
    "axes.titlesize": 9,
    "axes.spines.top": False,
    "axes.spines.right": False,
    "legend.frameon": False,
    "lines.markersize": 4,
}


def against_hosts(path: Path, title: str, runs: Mapping[str, Mapping[int, Run]]) -> None:
    """`runs` is keyed by the kind of broadcast, and then by hosts."""
    with _panels(path, title, 2) as (compute, communication):
        for kind, series in runs.items():
            compute.plot(list(series), [fmean(run.compute) for run in series.values()], "o-", label=kind)
            communication.plot(list(series), [fmean(run.communication) for run in series.values()], "o-")
        for axes, name in ((compute, "compute"), (communication, "communication and waiting")):
            axes.set(title=name, xlabel="hosts", ylabel="seconds, mean of the ranks", ylim=(0, None))
        compute.legend(title="broadcast")


def against_blocks(path: Path, title: str, runs: Mapping[int, Run]) -> None:
    curves = {
        "whole solve": [run.seconds for run in runs.values()],
        "compute, mean of the ranks": [fmean(run.compute) for run in runs.values()],
        "communication and waiting": [fmean(run.communication) for run in runs.values()],
    }
    with _panels(path, title, 1) as (axes,):
        for name, seconds in curves.items():
            axes.plot([str(block) for block in runs], seconds, "o-", label=name)
        axes.set(xlabel="block size", ylabel="seconds", ylim=(0, None))
        axes.legend()


def work_of_ranks(path: Path, title: str, runs: Mapping[int, Mapping[str, Run]]) -> None:
    """`runs` is keyed by hosts, and then by the deal of rows."""
    with _panels(path, title, len(runs)) as panels:
        for axes, (hosts, deals) in zip(panels, runs.items(), strict=True):
            for deal, run in deals.items():
                shares = [100 * seconds / sum(run.compute) for seconds in run.compute]
                axes.plot(range(hosts), shares, "o-", label=deal)
            axes.set(title=f"{hosts} hosts", xlabel="rank", xticks=range(hosts), ylim=(0, None))
        panels[0].set_ylabel("% of all ranks' compute time")
        panels[0].legend()


@contextmanager
def _panels(path: Path, title: str, count: int) -> Iterator[list[Any]]:
    with matplotlib.rc_context(STYLE):
        figure = Figure(figsize=(7.5, 3.2), layout="constrained")
        figure.suptitle(title)
        note = f"The hosts share {len(CORES)} cores of one machine: this shows work, not a speed-up."
        figure.supxlabel(note, fontsize=8, color="dimgray")
        yield [figure.add_subplot(1, count, index + 1) for index in range(count)]
        figure.savefig(path, metadata={"Date": None, "Creator": None, "Format": None, "Type": None})
