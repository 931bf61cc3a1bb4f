"""Markdown tables, printed row by row as the results come in."""

from collections.abc import Iterable, Sequence
from statistics import geometric_mean

# A row maps headings to cells. A float is a ratio, and its column is summed up under the table.
Row = dict[str, str | float]
# Of the columns with long cells, by their heading's last word.
WIDTHS = {"case": 72, "path": 20, "interface": 11, "ours": 10, "theirs": 10}


def milliseconds(seconds: float) -> str:
    return f"{1e3 * seconds:.{1 if seconds >= 0.1 else 3}f}"


def microseconds(seconds: float) -> str:
    return f"{1e6 * seconds:.2f}"


def duration(seconds: float) -> str:
    return f"{milliseconds(seconds)} ms" if seconds >= 1e-3 else f"{microseconds(seconds)} µs"


def print_skipped(title: str, reason: str) -> None:
    print(f"\n### {title}\n\nSkipped: {reason}.", flush=True)


def print_table(title: str, rows: Iterable[Row]) -> None:
    headings: list[str] = []
    ratios: dict[str, list[float]] = {}
    for row in rows:
        if not headings:
            print(f"\n### {title}\n")
            headings = list(row)
            _print_line(headings, headings)
            _print_line(headings, ["---"] * len(headings))
        _print_line(headings, [row[heading] for heading in headings])
        for heading, cell in row.items():
            if isinstance(cell, float):
                ratios.setdefault(heading, []).append(cell)
    if not ratios:
        return
    for name, statistic in (("geometric mean", _mean), ("minimum", min), ("maximum", max)):
        cells = [statistic(ratios[heading]) if heading in ratios else "" for heading in headings[1:]]
        _print_line(headings, [f"**{name}**", *cells])


def _mean(ratios: list[float]) -> float:
    return geometric_mean(ratios) if all(ratios) else 0.0


def _print_line(headings: list[str], cells: Sequence[str | float]) -> None:
    texts = [f"{cell:.2f}×" if isinstance(cell, float) else cell for cell in cells]
    widths = [WIDTHS.get(headings[0], 22), *(max(len(h), WIDTHS.get(h.split()[-1], 8)) for h in headings[1:])]
    print(
        "|", " | ".join(text.ljust(width) for text, width in zip(texts, widths, strict=True)), "|", flush=True
    )
