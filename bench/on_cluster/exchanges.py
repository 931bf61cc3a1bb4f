"""Our sparse benchmarks on the command line, with one thread a rank, and the traffic that they report."""

import json
from collections.abc import Mapping
from typing import Any, NamedTuple

from on_cluster.network import Command, Network, output_of
from on_cluster.ours import command_line

SCHEMES = ("rows", "columns", "grid", "halo", "push")

Options = Mapping[str, object]


class Case(NamedTuple):
    """A product with a random pattern."""

    per_row: int
    ranks: int
    scheme: str


class Traffic(NamedTuple):
    """The payload of one product: the sum over the ranks, and the most that one sends."""

    bytes: int
    messages: int
    most_bytes: int
    most_messages: int

    @classmethod
    def reported(cls, report: Any) -> "Traffic":
        sizes, counts = ([rank[key] for rank in report["traffic"]] for key in ("bytes", "messages"))
        return cls(sum(sizes), sum(counts), max(sizes), max(counts))


def bench(network: Network, subject: str, options: Options, wrapper: Command = ()) -> Any:
    """The report of one launch. `wrapper` is a command that starts each rank."""
    return _checked(network.run([*wrapper, *_bench_command(subject, options)]), network, options)


def bytes_on_wire(network: Network, options: Options) -> int:
    """All that the hosts send during one launch of `bench product`."""
    output, sent = network.run_metered(_bench_command("product", options))
    _checked(output, network, options)
    return sent


def planned(ranks: int, matrix: Options) -> dict[str, Traffic]:
    schemes = json.loads(output_of(command_line("plan", "product", ranks=ranks, **matrix)))["schemes"]
    return {name: Traffic(*(schemes[name][key] for key in Traffic._fields)) for name in SCHEMES}


def _bench_command(subject: str, options: Options) -> Command:
    return command_line("bench", subject, threads=1, **options)


def _checked(output: str, network: Network, options: Options) -> Any:
    report, asked = json.loads(output), options.get("exchange")
    # A solve has no such key: its status tells whether it converged.
    if not report.get("verified", True):
        raise SystemExit(f"backsolve gave a wrong answer on {network}, with {options}")
    if asked in SCHEMES and network.hosts > 1 and report["exchange"] != asked:
        raise SystemExit(f"backsolve ran {report['exchange']} on {network}, with {options}")
    return report
