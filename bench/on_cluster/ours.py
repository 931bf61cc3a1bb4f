"""Our side: the release command line, with one thread a rank."""

import json
import os
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from typing import Any

from on_cluster.answers import check
from on_cluster.network import BENCH, Command, Network, output_of

NAMES = {"lu": "LU", "cholesky": "Cholesky", "qr": "QR"}
# The heading of each precision, and its value of `--precision`.
PRECISIONS = {"default": None, "full": "full"}


@dataclass(frozen=True)
class Run:
    """`compute` and `communication` hold each rank's seconds."""

    seconds: float
    precision: str
    layout: str
    compute: list[float]
    communication: list[float]
    bytes_sent: int


@dataclass(frozen=True)
class Ours:
    """Each time is the best of `repeats` launches. Options are the command's own; None leaves one out."""

    repeats: int

    def solve(self, network: Network, method: str, n: int, wrapper: Command = (), **options: object) -> Run:
        """`wrapper` is a command that starts each rank."""
        command = [*wrapper, *command_line("bench", method, n=n, threads=1, **options)]
        reports = self._reports(network, command)
        for report in reports:
            check(report["backward_error"], n, "backsolve")
        best = min(reports, key=lambda report: report["seconds"])
        return Run(
            best["seconds"],
            best["precision"],
            f"{best['grid'].replace('x', '×')}, {best['block']}",
            [rank["compute_seconds"] for rank in best["ranks"]],
            [rank["communication_seconds"] for rank in best["ranks"]],
            sum(rank["bytes_sent"] for rank in best["ranks"]),
        )

    def broadcast(self, network: Network, n: int, kind: str) -> float:
        reports = self._reports(network, command_line("bench", "broadcast", n=n, broadcast=kind))
        return min(float(report["seconds"]) for report in reports)

    def plan(self, method: str, n: int, mbits: int, hosts: int) -> Any:
        return json.loads(output_of(command_line("plan", method, n=n, mbits=mbits, hosts=hosts, threads=1)))

    def _reports(self, network: Network, command: Command) -> list[Any]:
        return [json.loads(network.run(command)) for _ in range(self.repeats)]


def command_line(verb: str, subject: str, **options: object) -> Command:
    """`per_row=8` becomes `--per-row 8`, `class_="A"` becomes `--class A`, and `n=9` becomes `-n 9`."""
    words: list[object] = [executable(), verb, subject, "--json"]
    for name, value in options.items():
        if value is not None:
            words += ["-n" if name == "n" else "--" + name.rstrip("_").replace("_", "-"), value]
    return words


@cache
def executable() -> Path:
    """The one that `BACKSOLVE_CLI` names, or else a fresh build."""
    if given := os.environ.get("BACKSOLVE_CLI"):
        if not (Path(given).is_file() and os.access(given, os.X_OK)):
            raise SystemExit(f"BACKSOLVE_CLI is set, but {given} is not a program")
        return Path(given).resolve()
    return Path(built("backsolve-cli", "--features", "mpi")["executable"])


def built(package: str, *options: str) -> dict[str, Any]:
    """Cargo's account of a package's release build."""
    manifest = ["--manifest-path", BENCH.parent / "Cargo.toml", "--message-format=json-render-diagnostics"]
    lines = output_of(["cargo", "build", "--release", "-p", package, *options, *manifest]).splitlines()
    messages: list[dict[str, Any]] = [json.loads(line) for line in lines]
    return [message for message in messages if message["reason"] == "compiler-artifact"][-1]
