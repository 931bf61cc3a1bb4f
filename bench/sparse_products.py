"""The suites that race MKL's sparse product: one product, and NAS CG."""

import json
import subprocess
from collections.abc import Callable, Iterable, Sequence
from statistics import fmean, geometric_mean

import numpy as np

import sparse_tasks
from builds import command_line
from contenders import Contest
from measure import Stopwatch
from peers import MKL, PEERS
from race import Race
from sparse_problems import (
    NAS_CLASSES,
    RANDOM_PATTERNS,
    STENCILS,
    Csr,
    NasClass,
    corpus_matrices,
    nas_matrix,
    vector,
)
from table import Row, microseconds, print_skipped, print_table

# A smaller product is mostly the cost of the call.
FEWEST_CORPUS_ENTRIES = 40_000
# MKL's time for a whole NAS run is scaled up from the mean of this many products.
NAS_SAMPLE = 40


def one_product(contest: Contest, sizes: Sequence[int]) -> None:
    """one sparse f64 product against MKL after its tuning; BACKSOLVE_CORPUS adds matrices"""
    if MKL not in PEERS:
        return print_skipped("The sparse product", "MKL runs only on x86-64")
    speed_ups: list[float] = []

    def row(name: str, a: Csr) -> Row:
        race = Race(contest.stopwatch, sparse_tasks.product(a, vector(a.shape[1])))
        (by_scipy, _), (by_mkl, mkl_path) = race.python_peer("SciPy"), race.python_peer("MKL")
        ours = race.python()
        speed_ups.append(by_mkl / ours)
        return {
            "matrix": name,
            "n": str(a.shape[0]),
            "non-zeros": str(a.nnz),
            "SciPy µs": microseconds(by_scipy),
            "MKL µs": microseconds(by_mkl),
            "MKL path": mkl_path,
            "backsolve µs": microseconds(ours),
            "backsolve path": race.path,
            "over SciPy": by_scipy / ours,
            "over MKL": by_mkl / ours,
        }

    def generated(kinds: dict[str, Callable[[int], Csr]]) -> Iterable[Row]:
        return (row(name, make(n)) for name, make in kinds.items() for n in sizes)

    print_table("One product, stencils", generated(STENCILS))
    print_table("One product, random patterns", generated(RANDOM_PATTERNS))
    real = {name: a for name, a in corpus_matrices().items() if a.dtype == np.float64}
    if large := {name: a for name, a in real.items() if a.nnz > FEWEST_CORPUS_ENTRIES}:
        print_table("One product, the corpus", (row(name, a) for name, a in large.items()))
    else:
        print_skipped("One product, the corpus", "BACKSOLVE_CORPUS is not set, or has no large matrix")
    print(f"\nOver MKL on all {len(speed_ups)} matrices, geometric mean: {geometric_mean(speed_ups):.2f}×")


def nas(contest: Contest, sizes: Sequence[int]) -> None:
    """NAS CG against MKL's products alone; a size is a class's order"""
    classes = {problem.n: problem for problem in NAS_CLASSES.values()}
    if MKL not in PEERS:
        return print_skipped("NAS CG", "MKL runs only on x86-64")
    if not set(sizes) <= set(classes):
        return print_skipped("NAS CG", f"the classes have the orders {', '.join(map(str, classes))}")
    # The mean, not the best, since our time is a total too.
    program, stopwatch = command_line(), Stopwatch(NAS_SAMPLE, contest.stopwatch.budget, statistic=fmean)

    def row(problem: NasClass) -> Row:
        task = sparse_tasks.product(nas_matrix(problem), vector(problem.n))
        per_product, mkl_path = Race(stopwatch, task).python_peer("MKL")
        command = [program, "bench", "nas-cg", "--class", problem.name, "--json"]
        ours = json.loads(subprocess.check_output(command))
        if not ours["verified"]:
            raise RuntimeError(f"backsolve gave a wrong zeta in class {problem.name}: {ours['zeta']}")
        return {
            "class": problem.name,
            "products": str(problem.products),
            "MKL µs each": microseconds(per_product),
            "MKL path": mkl_path,
            "MKL s": f"{problem.products * per_product:.3f}",
            "backsolve s": f"{ours['seconds']:.3f}",
            "Mop/s": f"{ours['mops']:.0f}",
            "speed-up": problem.products * per_product / ours["seconds"],
        }

    title = f"NAS CG, against MKL's products alone, scaled up from the mean of {NAS_SAMPLE} or more"
    print_table(title, (row(classes[n]) for n in sizes))
