"""ScaLAPACK and HPL, on OpenBLAS with one thread a rank."""

import json
import re
from collections.abc import Sequence
from importlib.metadata import version
from pathlib import Path
from typing import NamedTuple

from on_cluster import blas
from on_cluster.answers import check
from on_cluster.network import ONE_BLAS_THREAD, Network, output_of
from peers import OpenBLAS

SOURCES = Path(__file__).parent


class Setup(NamedTuple):
    """`triangle` is Cholesky's, L or U."""

    p: int
    q: int
    block: int
    triangle: str = ""

    def __str__(self) -> str:
        return f"{self.p}×{self.q}, {self.block} {self.triangle}".strip()


class Timing(NamedTuple):
    seconds: float
    setup: Setup


class Rivals:
    """Builds what the peers need in `folder`, and runs them there."""

    def __init__(self, folder: Path) -> None:
        self.folder, self.driver, self.preload = folder, folder / "scalapack", folder / "hpl_only.so"
        libraries = [blas.build(folder), "-lscalapack-openmpi", "-lm"]
        output_of(["mpicc", "-O2", SOURCES / "scalapack.c", *libraries, "-o", self.driver])
        output_of(["mpicc", "-O2", "-shared", "-fPIC", SOURCES / "hpl_only.c", "-ldl", "-o", self.preload])
        self.env = [*ONE_BLAS_THREAD, f"LD_LIBRARY_PATH={folder}"]

    def describe_blas(self) -> str:
        found = json.loads(Network(1).run([*self.env, self.driver, 3000]))
        rate = f"dgemm at {found['gflops']:.0f} Gflop/s on one core"
        return f"OpenBLAS {version(OpenBLAS.package)}, kernel {found['kernel']}, {rate}"

    def scalapack(
        self, network: Network, n: int, setups: Sequence[Setup], sides: int = 1, in_front: Path | None = None
    ) -> list[Timing]:
        """`pdposv` for a set-up with a triangle, and otherwise `pdgesv`. `in_front` is preloaded."""
        words = [f"{p},{q},{block},{triangle or 'G'},{sides}" for p, q, block, triangle in setups]
        preload = [f"LD_PRELOAD={in_front}"] if in_front else []
        output = network.run([*self.env, *preload, self.driver, n, *words])
        runs = [json.loads(line) for line in output.splitlines()]
        for run in runs:
            check(run["backward_error"], n, in_front.name if in_front else "ScaLAPACK")
        return [Timing(run["seconds"], setup) for run, setup in zip(runs, setups, strict=True)]

    def hpl(self, network: Network, n: int, setups: Sequence[Setup]) -> list[Timing]:
        return [Timing(self._hpl_seconds(network, n, setup), setup) for setup in setups]

    def _hpl_seconds(self, network: Network, n: int, setup: Setup) -> float:
        (self.folder / "tiny.txt").write_text(_hpl_input(100, setup._replace(block=8)))
        (self.folder / "hpccinf.txt").write_text(_hpl_input(n, setup))
        report = self.folder / "hpccoutf.txt"
        report.unlink(missing_ok=True)
        network.run([*self.env, f"LD_PRELOAD={self.preload}", "hpcc"], ["--wdir", self.folder])
        text = report.read_text().partition("Begin of HPL section")[2]
        if f"HPL_N={n}\n" not in text or "PASSED" not in text or "FAILED" in text:
            raise SystemExit(f"HPL did not solve a system of order {n}:\n{text}")
        return float(re.findall(r"HPL_time=(\S+)", text)[0])


def _hpl_input(n: int, setup: Setup) -> str:
    """HPL reads its settings by position. A setting that may be a list has its length before it."""
    lines = [
        *("HPL input", "for one run", "unused", "8 to hpccoutf.txt"),
        *("1", f"{n} order", "1", f"{setup.block} block"),
        *("0 ranks by rows", "1", f"{setup.p} P", f"{setup.q} Q", "16.0 residual threshold"),
        *("1", "2 right-looking panels", "1", "4 narrowest panel", "1", "2 parts", "1", "1 Crout recursion"),
        *("1", "1 modified ring", "1", "1 look-ahead"),
        *("2 mixed swaps", "64 swap threshold", "0 L transposed", "0 U transposed", "1 equilibrate"),
        *("8 alignment", "PTRANS:", "0 more orders", "0", "0 more blocks", "0"),
    ]
    return "\n".join(lines) + "\n"
