"""Runs the GPU tests, and then times cuSOLVER, cuBLAS and cuSPARSE, through CuPy, beside backsolve."""

import argparse
import json
import os
import subprocess
import sys
from collections.abc import Callable
from functools import partial
from statistics import fmean
from typing import Any

import cupy
import cupy.cublas
import cupyx.cusolver
import cupyx.cusparse
import cupyx.lapack
import cupyx.scipy.sparse
import numpy as np

import backsolve
from builds import ROOT, command_line
from checks import check_product, check_solution, require
from machine import describe_cpu
from measure import Stopwatch
from problems import DEFINITE, GENERAL, Array, uniform
from sparse_problems import NAS_CLASSES, NasClass, nas_matrix
from table import Row, milliseconds, print_table

EPILOG = """\
BACKSOLVE_PYTHON may name a Python that has backsolve, CuPy, SciPy and pytest, and BACKSOLVE_CLI a command
built with the feature cuda. With both, nothing is built or installed. BACKSOLVE_CUPY names CuPy's package
(default: cupy-cuda13x).
"""
STOPWATCH = Stopwatch(repeats=3, budget=0.5)
PRODUCTS_AT_ONCE = 100

# Each takes A and B on the GPU, may overwrite them, and returns X.
Peer = Callable[[Any, Any], Any]


def in_place_lu(a: Any, b: Any) -> Any:
    cupyx.lapack.gesv(a, b)
    return b


PEERS: dict[str, dict[str, Peer]] = {
    GENERAL: {"f64": in_place_lu, "mixed": cupyx.cusolver.gesv},
    DEFINITE: {"f64": cupyx.lapack.posv},
}


def wait() -> None:
    cupy.cuda.Device().synchronize()


def time_peer(peer: Peer, a: Array, b: Array) -> float:
    """The operands are on the GPU before the clock starts, and the answer stays there."""
    given = [cupy.asarray(operand, order="F" if operand.ndim < 3 else "C") for operand in (a, b)]
    copies = [cupy.empty_like(operand) for operand in given]

    def prepare() -> None:
        for copy, operand in zip(copies, given, strict=True):
            copy[...] = operand
        wait()

    def call() -> Any:
        x = peer(*copies)
        wait()
        return x

    seconds, x = STOPWATCH.time_and_result(call, prepare)
    check_solution(a, b, cupy.asnumpy(x))
    return seconds


def row(peers: dict[str, Peer], a: Array, b: Array) -> Row:
    theirs = {name: time_peer(peer, a, b) for name, peer in peers.items()}
    cupy.get_default_memory_pool().free_all_blocks()
    ours, (x, report) = STOPWATCH.time_and_result(partial(backsolve.solve, a, b, device="cuda", report=True))
    check_solution(a, b, x)
    return {
        "n": str(a.shape[-1]),
        **{f"{name} ms": milliseconds(seconds) for name, seconds in theirs.items()},
        "our ms": milliseconds(ours),
        "path": f"{report.method} {report.precision} +{report.iterations}",
        "speed-up": min(theirs.values()) / ours,
    }


def dense_row(kind: str, n: int) -> Row:
    system = uniform(kind, n, np.float64)
    return row(PEERS[kind], system.a, system.b)


def stack_row(members: int, n: int) -> Row:
    a, b = (np.random.default_rng(n).uniform(-0.5, 0.5, (members, n, columns)) for columns in (n, 1))
    return row({"cuBLAS": cupy.cublas.batched_gesv}, a, b)


def nas_row(problem: NasClass) -> Row:
    matrix, vector = nas_matrix(problem), np.ones(problem.n)
    a, x, y = cupyx.scipy.sparse.csr_matrix(matrix), cupy.asarray(vector), cupy.zeros(problem.n)

    def products() -> None:
        for _ in range(PRODUCTS_AT_ONCE):
            cupyx.cusparse.spmv(a, x, y)
        wait()

    products()
    check_product(matrix, vector, cupy.asnumpy(y))
    theirs = Stopwatch(3, 0.5, statistic=fmean).time(products) / PRODUCTS_AT_ONCE * problem.products
    command = [command_line(), "bench", "nas-cg", "--class", problem.name, "--device", "cuda", "--json"]
    ours = json.loads(subprocess.check_output(command))
    require(ours["verified"], f"zeta is {ours['zeta']}")
    return {
        "class": problem.name,
        "cuSPARSE ms": milliseconds(theirs),
        "our ms": milliseconds(ours["seconds"]),
        "speed-up": theirs / ours["seconds"],
    }


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, epilog=EPILOG)
    parser.add_argument("--sizes", type=int, nargs="+", default=[4096, 8192, 16384, 32768], metavar="N")
    parser.add_argument("--members", type=int, default=1000, help="of each stack (default: 1000)")
    parser.add_argument(
        "--class", dest="nas", choices=NAS_CLASSES, default="C", help="of NAS CG (default: C)"
    )
    arguments = parser.parse_args()

    try:
        backsolve.solve([[1.0]], [1.0], device="cuda")
    except RuntimeError as error:
        raise SystemExit(error) from None
    tests = [sys.executable, "-m", "pytest", "--quiet", "crates/cuda/tests/test_solves.py"]
    if subprocess.run(tests, cwd=ROOT, env=os.environ | {"BACKSOLVE_CLI": command_line()}).returncode:
        raise SystemExit("the GPU tests failed, so nothing was timed")

    print(f"\n- GPU: {cupy.cuda.runtime.getDeviceProperties(0)['name'].decode()}; CPU: {describe_cpu()}")
    print(f"- CUDA {cupy.cuda.runtime.runtimeGetVersion()}, CuPy {cupy.__version__}")
    print("\nThe peers' operands are on the GPU. Our dense times include the transfers and the checks.")
    for kind in PEERS:
        print_table(f"f64, {kind}, against cuSOLVER", (dense_row(kind, n) for n in arguments.sizes))
    print_table(f"Stacks of {arguments.members}", (stack_row(arguments.members, n) for n in (4, 8, 16, 32)))
    print_table("NAS CG, against the products alone", [nas_row(NAS_CLASSES[arguments.nas])])


if __name__ == "__main__":
    main()
