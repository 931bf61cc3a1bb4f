"""Compares backsolve with OpenBLAS, MKL, SciPy and PETSc on Linux, and prints Markdown tables."""

import argparse
import os
from functools import partial
from importlib.metadata import version

from threadpoolctl import threadpool_info

import backsolve
from contenders import Contest
from machine import describe_cpu
from measure import Stopwatch, isolated
from peers import PEERS, Peer
from suites import SUITES

BUILDS = """\
BACKSOLVE_CLI, BACKSOLVE_LAPACK and BACKSOLVE_RUST may name our command, our C library and the example
best_time. Otherwise Cargo builds each when it is first needed.

"""


def parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(
        description=__doc__,
        epilog=BUILDS
        + "suites:\n"
        + "\n".join(f"  {name:14}{suite.run.__doc__}" for name, suite in SUITES.items()),
        formatter_class=argparse.RawDescriptionHelpFormatter,
    )
    parser.add_argument("suites", nargs="*", metavar="SUITE", help="the suites to run (default: all)")
    parser.add_argument(
        "--sizes", type=orders, metavar="N,N,...", help="orders, in place of each suite's own"
    )
    parser.add_argument("--seed", type=int, default=1, help="from which sizes are drawn (default: 1)")
    parser.add_argument(
        "--only", nargs="+", default=[], metavar="WORD", help="only cases with all these words; a,b is either"
    )
    parser.add_argument("--fortran", action="store_true", help="give backsolve its matrices in Fortran order")
    parser.add_argument("--repeats", type=int, default=3, help="the fewest runs of each call (default: 3)")
    parser.add_argument("--budget", type=float, help="seconds to repeat each call (default: the suite's own)")
    arguments = parser.parse_args()
    if unknown := [name for name in arguments.suites if name not in SUITES]:
        parser.error(f"no suite is named {unknown[0]}; there are {', '.join(SUITES)}")
    if arguments.repeats < 1:
        parser.error("--repeats must be at least 1")
    return arguments


def orders(text: str) -> list[int]:
    sizes = [int(size) for size in text.split(",")]
    if min(sizes) < 2:
        raise argparse.ArgumentTypeError("each order must be at least 2")
    return sizes


def print_machine() -> None:
    def describe(peer: type[Peer]) -> str:
        return peer().describe()

    print("- CPU:", describe_cpu())
    kernels = isolated(lambda: backsolve.solve([[1.0]], [1.0], report=True)[1].kernels)
    print(f"- backsolve {backsolve.__version__}, kernel {kernels}")
    for peer in PEERS:
        print(f"- {peer.__name__} {isolated(partial(describe, peer))}")
    kernels_used = sorted({library.get("architecture", "unknown") for library in threadpool_info()})
    print(f"- NumPy {version('numpy')} and SciPy {version('scipy')}, kernel {', '.join(kernels_used)}")
    print("\nA path is the method, the precision of its factors, and the steps of refinement.")
    print("A sparse solve's is the method, its preconditioner, and the iterations.")


def main() -> None:
    arguments = parse_arguments()
    if held_back := [name for name in ("OPENBLAS_CORETYPE", "OPENBLAS_L2_SIZE") if name in os.environ]:
        raise SystemExit(f"unset {' and '.join(held_back)}, which hold the peers to slower kernels")
    print_machine()
    for suite in (SUITES[name] for name in arguments.suites or SUITES):
        stopwatch = Stopwatch(
            arguments.repeats, suite.budget if arguments.budget is None else arguments.budget
        )
        contest = Contest(stopwatch, "F" if arguments.fortran else "C", arguments.seed, arguments.only)
        suite.run(contest, arguments.sizes or suite.sizes)


if __name__ == "__main__":
    main()
