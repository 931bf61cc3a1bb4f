"""The suites that race MKL's sparse product: one product, and NAS CG."""

import json
import os
import subprocess
from collections.abc import Callable, Iterable, Sequence
from functools import partial
from pathlib import Path
from statistics import geometric_mean

import numpy as np

import backsolve
from contenders import CORES, Contest
from measure import Stopwatch, isolated
from mkl_product import FORMS, MklProduct
from peers import MKL, PEERS
from problems import Array
from sparse_problems import (
    NAS_CLASSES,
    RANDOM_PATTERNS,
    STENCILS,
    Csr,
    NasClass,
    corpus_matrices,
    is_symmetric,
    nas_matrix,
    vector,
)
from table import Row, print_skipped, print_table

# Up to this many non-zeros MKL is also tried on one thread.
ONE_THREAD_MAY_WIN = 1_000_000
# A smaller product is mostly the cost of the call.
FEWEST_CORPUS_ENTRIES = 40_000
# MKL's time for a whole NAS run is scaled up from the mean of this many products.
NAS_SAMPLE = 40


class Product:
    """A x, and its right answer."""

    def __init__(self, a: Csr) -> None:
        self.a, self.x = a, vector(a.shape[1])
        self.y, self.slack = a @ self.x, 1e-12 * (abs(a) @ abs(self.x))

    def check(self, y: Array, who: str) -> None:
        if not np.all(abs(y - self.y) <= self.slack):
            raise RuntimeError(f"{who} gave a wrong product")

    def time_ours(self, stopwatch: Stopwatch) -> tuple[float, str]:
        """The time of the whole Python call, and the storage chosen."""

        def work() -> tuple[float, str]:
            operator = backsolve.operator(self.a)
            seconds = stopwatch.best(lambda: operator @ self.x)
            self.check(operator @ self.x, "backsolve")
            return seconds, operator.storage

        return isolated(work)

    def time_mkl(self, timer: Callable[[Callable[[], object]], float]) -> tuple[float, str]:
        """The time of the call alone at MKL's best form and thread count, and what those are."""

        def work(form: str, threads: int) -> tuple[float, str]:
            mkl = MklProduct(self.a, self.x, form, threads)
            seconds = timer(mkl.run)
            self.check(mkl.y, "MKL")
            return seconds, f"{form} on {threads}"

        forms = FORMS if self.a.shape[0] == self.a.shape[1] and is_symmetric(self.a) else ("general",)
        thread_counts = {1, CORES} if self.a.nnz <= ONE_THREAD_MAY_WIN else {CORES}
        return min(isolated(partial(work, form, threads)) for form in forms for threads in thread_counts)


def _microseconds(seconds: float) -> str:
    return f"{1e6 * seconds:.1f}"


def one_product(contest: Contest, sizes: Sequence[int]) -> None:
    """one sparse f64 product against MKL after its tuning; BACKSOLVE_CORPUS adds matrices"""
    if MKL not in PEERS:
        return print_skipped("The sparse product", "MKL runs only on x86-64")
    speed_ups: list[float] = []

    def row(name: str, a: Csr) -> Row:
        product = Product(a)
        by_scipy = isolated(lambda: contest.stopwatch.best(lambda: a @ product.x))
        by_mkl, mkl_path = product.time_mkl(contest.stopwatch.best)
        ours, storage = product.time_ours(contest.stopwatch)
        speed_ups.append(by_mkl / ours)
        return {
            "matrix": name,
            "n": str(a.shape[0]),
            "non-zeros": str(a.nnz),
            "SciPy µs": _microseconds(by_scipy),
            "MKL µs": _microseconds(by_mkl),
            "MKL path": mkl_path,
            "backsolve µs": _microseconds(ours),
            "backsolve path": storage,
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


def _command_line() -> str:
    """The program that `BACKSOLVE_CLI` names, or else a fresh release build."""
    if program := os.environ.get("BACKSOLVE_CLI"):
        return program
    root = Path(__file__).parents[1]
    subprocess.run(["cargo", "build", "--quiet", "--release", "-p", "backsolve-cli"], cwd=root, check=True)
    return str(root / os.environ.get("CARGO_TARGET_DIR", "target") / "release" / "backsolve")


def nas(contest: Contest, sizes: Sequence[int]) -> None:
    """NAS CG against MKL's products alone; a size is a class's order; BACKSOLVE_CLI names our program"""
    classes = {problem.n: problem for problem in NAS_CLASSES.values()}
    if MKL not in PEERS:
        return print_skipped("NAS CG", "MKL runs only on x86-64")
    if not set(sizes) <= set(classes):
        return print_skipped("NAS CG", f"the classes have the orders {', '.join(map(str, classes))}")
    program, stopwatch = _command_line(), Stopwatch(NAS_SAMPLE, contest.stopwatch.budget)

    def row(problem: NasClass) -> Row:
        # The mean, not the best, since our time is a total too.
        per_product, mkl_path = Product(nas_matrix(problem)).time_mkl(stopwatch.mean)
        command = [program, "bench", "nas-cg", "--class", problem.name, "--json"]
        ours = json.loads(subprocess.check_output(command))
        if not ours["verified"]:
            raise RuntimeError(f"backsolve gave a wrong zeta in class {problem.name}: {ours['zeta']}")
        return {
            "class": problem.name,
            "products": str(problem.products),
            "MKL µs each": _microseconds(per_product),
            "MKL path": mkl_path,
            "MKL s": f"{problem.products * per_product:.3f}",
            "backsolve s": f"{ours['seconds']:.3f}",
            "Mop/s": f"{ours['mops']:.0f}",
            "speed-up": problem.products * per_product / ours["seconds"],
        }

    title = f"NAS CG, against MKL's products alone, scaled up from the mean of {NAS_SAMPLE} or more"
    print_table(title, (row(classes[n]) for n in sizes))
