"""The suite that tests the claim that push wins once P > 4s, for P ranks and s non-zeros a row."""

from collections.abc import Iterator, Mapping, Sequence
from functools import cache
from itertools import product, takewhile
from typing import Any

from on_cluster import exchanges, plots
from on_cluster.exchanges import SCHEMES, Case, Options, Traffic
from on_cluster.network import Network
from on_cluster.settings import Settings
from table import Row, milliseconds, print_table

PER_ROW, RIVALS = (2, 3, 8, 32), ("rows", "grid", "halo")
MEASURED_N, MEASURED_RANKS, PRODUCTS = 2**16, (2, 4, 8), 20
COUNTED_N, COUNTED_RANKS = 2**20, [2**power for power in range(1, 13)]
MBITS, METERED_PER_ROW = 1000, 8
LINKS = {"1 Gb/s": MBITS, "shared memory": None}

# The reports of `bench product`, by link and then by case.
Reports = Mapping[str, Mapping[Case, Any]]


def claim(settings: Settings) -> None:
    """bytes, messages and time of each exchange as ranks and row lengths vary, with a plot"""
    reports = _measure(settings.ours.repeats)
    counts = {case: _planned(case, COUNTED_N) for case in _cases(COUNTED_RANKS)}
    for unit in ("bytes", "messages"):
        title = f"Planned {unit} a rank in one product, n = {COUNTED_N}"
        print_table(title, _count_rows(_per_rank(counts, unit)))
    print_table("The P from which push sends fewer bytes, among powers of two", _crossing_rows(counts))
    _plot(settings, counts, reports)
    title = f"Bytes of one product on the wire, all hosts, n = {MEASURED_N}, s = {METERED_PER_ROW}"
    print_table(title, (_wire_row(case) for case in _cases(MEASURED_RANKS, (METERED_PER_ROW,))))
    print("\nThe wire also carries the headers of MPI, TCP and Ethernet, and acknowledgements.")
    _check_plans(reports)


def _cases(ranks: Sequence[int], lengths: Sequence[int] = PER_ROW) -> list[Case]:
    return [Case(*case) for case in product(lengths, ranks, SCHEMES)]


def _matrix(n: int, per_row: int) -> Options:
    return {"n": n, "per_row": per_row, "pattern": "random"}


def _options(case: Case, products: int) -> Options:
    return {**_matrix(MEASURED_N, case.per_row), "exchange": case.scheme, "repeats": products}


def _planned(case: Case, n: int) -> Traffic:
    return _plans(n, case.per_row, case.ranks)[case.scheme]


@cache
def _plans(n: int, per_row: int, ranks: int) -> dict[str, Traffic]:
    return exchanges.planned(ranks, _matrix(n, per_row))


def _measure(launches: int) -> Reports:
    reports: dict[str, dict[Case, Any]] = {link: {} for link in LINKS}

    def row(case: Case) -> Row:
        cells: Row = {"exchange": case.scheme, "s": str(case.per_row), "P": str(case.ranks)}
        for link, mbits in LINKS.items():
            network, options = Network(case.ranks, mbits), _options(case, PRODUCTS)
            runs = [exchanges.bench(network, "product", options) for _ in range(launches)]
            reports[link][case] = best = min(runs, key=lambda report: report["seconds"])
            cells[f"ms, {link}"] = milliseconds(best["seconds"])
        traffic = Traffic.reported(best)
        cells["bytes a rank"] = f"{traffic.bytes / case.ranks:.0f}"
        cells["messages a rank"] = f"{traffic.messages / case.ranks:.1f}"
        return cells

    print_table(f"One product, random pattern, n = {MEASURED_N}", map(row, _cases(MEASURED_RANKS)))
    return reports


def _per_rank(counts: Mapping[Case, Traffic], unit: str) -> dict[Case, float]:
    return {case: getattr(traffic, unit) / case.ranks for case, traffic in counts.items()}


def _count_rows(values: Mapping[Case, float]) -> Iterator[Row]:
    for per_row, ranks in product(PER_ROW, COUNTED_RANKS):
        cells = {scheme: f"{values[Case(per_row, ranks, scheme)]:.0f}" for scheme in SCHEMES}
        yield {"s": str(per_row), "P": str(ranks), **cells}


def _crossing_rows(counts: Mapping[Case, Traffic]) -> Iterator[Row]:
    def crossing(per_row: int, rival: str, unit: str) -> str:
        def wins(ranks: int) -> bool:
            push, other = (getattr(counts[Case(per_row, ranks, name)], unit) for name in ("push", rival))
            return bool(push < other)

        return str(min(takewhile(wins, reversed(COUNTED_RANKS)), default=f"not at {COUNTED_RANKS[-1]}"))

    for (who, unit), per_row in product((("all ranks", "bytes"), ("the busiest", "most_bytes")), PER_ROW):
        cells = {f"than {rival}": crossing(per_row, rival, unit) for rival in RIVALS}
        yield {"sent by": who, "s": str(per_row), "4s": str(4 * per_row), **cells}


def _plot(settings: Settings, counts: Mapping[Case, Traffic], reports: Reports) -> None:
    quantities = {f"{unit} a rank": _per_rank(counts, unit) for unit in ("bytes", "messages")}
    for link, runs in reports.items():
        quantities[f"ms, {link}"] = {case: 1e3 * report["seconds"] for case, report in runs.items()}
    title = f"One product, s random non-zeros a row: counted at n = {COUNTED_N}, timed at n = {MEASURED_N}"
    settings.figures.mkdir(parents=True, exist_ok=True)
    plots.exchanges(settings.figures / "exchange.svg", title, quantities)


def _wire_row(case: Case) -> Row:
    """The difference of two launches leaves out the set-up."""
    network = Network(case.ranks, MBITS)
    few, many = (exchanges.bytes_on_wire(network, _options(case, count)) for count in (1, 1 + PRODUCTS))
    wire, payload = (many - few) / PRODUCTS, _planned(case, MEASURED_N).bytes
    return {
        "exchange": case.scheme,
        "P": str(case.ranks),
        "planned": str(payload),
        "on the wire": f"{wire:.0f}",
        "wire over planned": wire / payload,
    }


def _check_plans(reports: Reports) -> None:
    faults = [
        f"{case}, {link}: planned {planned}, but reported {reported}"
        for link, runs in reports.items()
        for case, report in runs.items()
        if (planned := _planned(case, MEASURED_N)) != (reported := Traffic.reported(report))
    ]
    if faults:
        raise SystemExit("\n".join(faults))
    print(
        f"Planned bytes and messages equal the reported ones in all {sum(map(len, reports.values()))} runs."
    )
