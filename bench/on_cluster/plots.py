"""The papers' plots. The same measurements always give the same bytes."""

from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from statistics import fmean
from typing import Any

import matplotlib
from matplotlib.figure import Figure

from on_cluster.exchanges import SCHEMES, Case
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

# Schemes often coincide, so each must show through the others.
SCHEME_LINES = dict(zip(SCHEMES, ("s-", "x:", "^-", "o-", ".--"), strict=True))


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


def exchanges(path: Path, title: str, quantities: Mapping[str, Mapping[Case, float]]) -> None:
    """A row of panels for each quantity, against the ranks, and a column for each row length."""
    lengths = sorted({case.per_row for values in quantities.values() for case in values})
    with _panels(path, title, len(lengths), len(quantities)) as panels:
        for row, (name, values) in enumerate(quantities.items()):
            line = panels[row * len(lengths) :][: len(lengths)]
            for axes, per_row in zip(line, lengths, strict=True):
                _schemes_against_ranks(axes, per_row, values)
                axes.sharey(line[0])
                axes.tick_params(labelleft=axes is line[0])
            line[0].set(ylabel=name, ylim=(min(filter(None, values.values())) / 2, 2 * max(values.values())))
        for axes, per_row in zip(panels, lengths, strict=False):
            axes.set_title(f"s = {per_row}")
        for axes in panels[-len(lengths) :]:
            axes.set_xlabel("ranks, P")
        panels[0].figure.legend(*panels[0].get_legend_handles_labels(), loc="outside right center")


def _schemes_against_ranks(axes: Any, per_row: int, values: Mapping[Case, float]) -> None:
    ranks = sorted({case.ranks for case in values})
    for scheme, line in SCHEME_LINES.items():
        series = [values[Case(per_row, count, scheme)] for count in ranks]
        axes.loglog(ranks, series, line, label=scheme, linewidth=1, fillstyle="none")
    if 4 * per_row <= ranks[-1]:
        axes.axvline(4 * per_row, color="dimgray", linewidth=0.7, label="P = 4s")
    ticks = ranks[1::3] if len(ranks) > 4 else ranks
    axes.set_xticks(ticks, map(str, ticks))
    axes.minorticks_off()


@contextmanager
def _panels(path: Path, title: str, columns: int, rows: int = 1) -> Iterator[list[Any]]:
    with matplotlib.rc_context(STYLE):
        figure = Figure(figsize=(7.5, 1.5 + 1.7 * rows), layout="constrained")
        figure.suptitle(title)
        note = f"The hosts share {len(CORES)} cores of one machine: this shows work, not a speed-up."
        figure.supxlabel(note, fontsize=8, color="dimgray")
        yield [figure.add_subplot(rows, columns, index + 1) for index in range(rows * columns)]
        figure.savefig(path, metadata={"Date": None, "Creator": None, "Format": None, "Type": None})
