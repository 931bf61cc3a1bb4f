"""Times backsolve under Open MPI on Linux, and prints Markdown tables. The Ethernet runs need root."""

import argparse
from pathlib import Path

from machine import describe_cpu
from on_cluster.against_peers import peers
from on_cluster.auto import auto
from on_cluster.broadcast import broadcast
from on_cluster.claim import claim
from on_cluster.diffusion import diffusion
from on_cluster.drop_in import drop_in
from on_cluster.memory import memory, sparse_memory
from on_cluster.nas import nas
from on_cluster.network import BENCH, output_of
from on_cluster.ours import Ours, executable
from on_cluster.papers import papers
from on_cluster.plan import plan
from on_cluster.settings import Settings
from on_cluster.weights import weights

DENSE = (peers, drop_in, broadcast, weights, plan, memory, papers)
SPARSE = (diffusion, nas, auto, sparse_memory, claim)
SUITES = {suite.__name__.replace("_", "-"): suite for suite in (*DENSE, *SPARSE)}
NEEDS = """
Debian packages: openmpi-bin libopenmpi-dev iproute2, and for the peers libscalapack-openmpi-dev hpcc

environment:
  BACKSOLVE_CLI        a release build with the mpi feature (default: build one)
  BACKSOLVE_SCALAPACK  a release build of libbacksolve_scalapack.so, for `drop-in` (default: build one)
  BACKSOLVE_PYTHON     a Python with matplotlib, scipy and scipy-openblas32, and for `diffusion` mpi4py
                       and backsolve (default: make bench/.venv)
  BACKSOLVE_PETSC      a conda environment with petsc4py, mpi4py and openmpi, for `diffusion`"""


def parse_arguments() -> argparse.Namespace:
    listing = "".join(f"  {name:15}{suite.__doc__}\n" for name, suite in SUITES.items())
    parser = argparse.ArgumentParser(
        prog="bench/cluster",
        description=__doc__,
        epilog=f"suites:\n{listing}{NEEDS}",
        formatter_class=argparse.RawDescriptionHelpFormatter,
    )
    parser.add_argument("suites", nargs="*", metavar="SUITE", help="the suites to run (default: all)")
    search = parser.add_mutually_exclusive_group()
    search.add_argument("--no-peers", action="store_true", help="skip the runs of ScaLAPACK, HPL and PETSc")
    search.add_argument("--wide", action="store_true", help="try the peers on every grid and many blocks")
    parser.add_argument("--repeats", type=int, default=1, help="report the best of so many runs (default: 1)")
    parser.add_argument("--side", type=int, default=100, help="cells along diffusion's cube (default: 100)")
    parser.add_argument(
        "--figures",
        type=Path,
        default=BENCH.parent / "docs" / "figures",
        metavar="FOLDER",
        help="where the plots go (default: docs/figures)",
    )
    arguments = parser.parse_args()
    if unknown := [name for name in arguments.suites if name not in SUITES]:
        parser.error(f"no suite is named {unknown[0]}; there are {', '.join(SUITES)}")
    if arguments.repeats < 1:
        parser.error("--repeats must be at least 1")
    if arguments.side < 2:
        parser.error("--side must be at least 2")
    return arguments


def main() -> None:
    arguments = parse_arguments()
    settings = Settings(
        Ours(arguments.repeats), not arguments.no_peers, arguments.wide, arguments.figures, arguments.side
    )
    executable()  # A failed build should not come after minutes of the peers' runs.
    print("- CPU:", describe_cpu())
    print("-", output_of(["mpirun", "--version"]).splitlines()[0])
    print("- Each rank has one thread. Hosts are network namespaces, and share this machine's cores.")
    for name in arguments.suites or SUITES:
        SUITES[name](settings)


if __name__ == "__main__":
    main()
