"""The grid's features: the axes of each, and the task that a case and its drawn sizes make."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

import file_tasks
import problems
import sparse_tasks
import tasks
from contenders import Task
from covering import Case
from problems import DEFINITE, GENERAL, LAYOUTS, SCALARS, Array, System, arranged, log_uniform
from sparse_problems import RANDOM_PATTERNS, SPARSE_SYSTEMS, STENCILS, in_scalar_type

SIZES = ("tiny", "small", "medium", "large", "huge")
SIDES = ("one", "few", "tens", "square", "many")
# The edges of the classes of size.
DENSE_ORDERS = (2, 9, 48, 256, 1000, 2600)
BAND_ORDERS = (8, 50, 500, 5000, 50_000, 1_000_000)
MEMBER_ORDERS = (2, 5, 11, 25, 65, 160)
SHORTER_SIDES = (2, 8, 30, 120, 400, 900)
SPARSE_ORDERS = (9, 60, 500, 4000, 15_000, 60_000)
PRODUCT_ORDERS = (30, 300, 3000, 30_000, 150_000, 600_000)
FILE_ENTRIES = (9, 100, 3000, 60_000, 500_000, 2_000_000)
# Sizes give way to these limits, to keep a run short.
MOST_ENTRIES, LARGEST_WITH_MANY_SIDES, LARGEST_THAT_FILLS_IN = 4_000_000, 1200, 3000
BAND_WIDTHS = {"tridiagonal": (1, 2), "narrow": (2, 9), "wide": (9, 120), "lopsided": (4, 120)}


@dataclass(frozen=True)
class Draw:
    """One case's numbers. `folder` is for its files."""

    case: Case
    rng: np.random.Generator
    folder: Path

    def size(self, edges: Sequence[int]) -> int:
        place = SIZES.index(self.case["size"])
        return log_uniform(self.rng, edges[place], edges[place + 1])

    def columns(self, n: int) -> int:
        many = (max(2 * n, 100), max(3 * n, 300_000 // n))
        ranges = {"one": (1, 2), "few": (2, 9), "tens": (10, 100), "square": (n, n + 1), "many": many}
        return log_uniform(self.rng, *ranges[self.case.get("sides", "one")])

    @property
    def dtype(self) -> Any:
        return SCALARS[self.case.get("scalar", "f64")]

    def sides(self, n: int, columns: int) -> Array:
        return self.arranged(problems.entries(self.rng, (n,) if columns == 1 else (n, columns), self.dtype))

    def arranged(self, a: Array) -> Array:
        return arranged(a, self.case.get("layout", "C"))


@dataclass(frozen=True)
class Feature:
    """`make` gives a case's shape in words, and its task. With `drop_in`, our LAPACK routines take part."""

    name: str
    axes: Mapping[str, Sequence[str]]
    make: Callable[[Draw], tuple[str, Task]]
    together: Sequence[str] = ()
    drop_in: bool = False


def _dense(task: Callable[[System], Task], draw: Draw) -> tuple[str, Task]:
    n, kind = draw.size(DENSE_ORDERS), draw.case["structure"]
    if draw.case.get("sides") in ("square", "many") and n > LARGEST_WITH_MANY_SIDES:
        n = log_uniform(draw.rng, DENSE_ORDERS[-2], LARGEST_WITH_MANY_SIDES)
    k, a = draw.columns(n), problems.structured(draw.rng, kind, n, draw.dtype)
    return f"n={n} k={k}", task(System(draw.arranged(a), draw.sides(n, k), kind))


def _banded(draw: Draw) -> tuple[str, Task]:
    n, shape, kind = draw.size(BAND_ORDERS), draw.case["width"], draw.case["values"]
    upper = min(log_uniform(draw.rng, *BAND_WIDTHS[shape]), n // 2)
    lower = upper
    # A definite band is symmetric, and one that pivots needs a diagonal on each side.
    if shape == "lopsided" and kind != DEFINITE:
        lower, upper = draw.rng.permutation([int(kind == "pivoting"), upper]).tolist()
    k = draw.columns(n)
    n = min(n, MOST_ENTRIES // (lower + upper + 1 + k))
    diagonals = draw.arranged(problems.band(draw.rng, kind, n, lower, upper, draw.dtype).diagonals)
    task = tasks.banded(problems.Band(lower, upper, diagonals), draw.sides(n, k), kind)
    return f"n={n} ({lower},{upper}) k={k}", task


def _stack(draw: Draw) -> tuple[str, Task]:
    n, kind = draw.size(MEMBER_ORDERS), draw.case["structure"]
    k, count = (
        draw.columns(n),
        log_uniform(draw.rng, *((2, 30) if draw.case["members"] == "short" else (100, 30_000))),
    )
    count = min(count, MOST_ENTRIES // (4 * n * (n + k)))
    a = problems.entries(draw.rng, (count, n, n), draw.dtype)
    a = draw.arranged(problems.made_definite(a) if kind == DEFINITE else a)
    return f"{count} of n={n} k={k}", tasks.stack(
        a, problems.entries(draw.rng, (count, n, k), draw.dtype), kind
    )


def _least_squares(draw: Draw) -> tuple[str, Task]:
    short, shape, full = draw.size(SHORTER_SIDES), draw.case["shape"], draw.case["rank"] == "full-rank"
    ratio = {"even": 1, "thin": draw.rng.uniform(20, 500)}.get(shape, draw.rng.uniform(1.5, 6))
    long = max(short, min(round(ratio * short), MOST_ENTRIES // (2 * short)))
    m, n = (short, long) if shape == "wide" else (long, short)
    a = (problems.entries if full else problems.half_rank)(draw.rng, (m, n), draw.dtype)
    k = draw.columns(n)
    return f"{m}×{n} k={k}", tasks.lstsq(draw.arranged(a), draw.sides(m, k), full)


def _sparse_system(draw: Draw, n: int) -> tuple[str, Any, Array]:
    a = in_scalar_type(SPARSE_SYSTEMS[draw.case["matrix"]].make(n), draw.dtype)
    n = a.shape[0]
    k = draw.columns(n)
    return f"n={n} k={k}", a, draw.sides(n, k)


def _sparse(draw: Draw) -> tuple[str, Task]:
    n, source = draw.size(SPARSE_ORDERS), SPARSE_SYSTEMS[draw.case["matrix"]]
    shape, a, b = _sparse_system(draw, n)
    fills_in = source.fills_in and n > LARGEST_THAT_FILLS_IN
    return shape, sparse_tasks.solve(a.asformat(draw.case["storage"]), b, source.kind, fills_in)


def _sparse_kept(draw: Draw) -> tuple[str, Task]:
    shape, a, b = _sparse_system(draw, draw.size(SPARSE_ORDERS))
    return shape, sparse_tasks.kept(a, b, SPARSE_SYSTEMS[draw.case["matrix"]].kind)


def _product(draw: Draw) -> tuple[str, Task]:
    a = in_scalar_type(
        (STENCILS | RANDOM_PATTERNS)[draw.case["pattern"]](draw.size(PRODUCT_ORDERS)), draw.dtype
    )
    n = a.shape[0]
    k = draw.columns(n)
    return f"n={n} k={k}", sparse_tasks.product(a, draw.sides(n, k))


def _file(action: str, draw: Draw) -> tuple[str, Task]:
    entries, (storage, extension) = draw.size(FILE_ENTRIES), draw.case["format"].split(".")
    if storage == "dense":
        a = problems.entries(draw.rng, (round(entries**0.5),) * 2, np.float64)
    else:
        a = SPARSE_SYSTEMS["convection"].make(entries // 5 if action != "solve" else entries // 50)
    n, path = a.shape[0], draw.folder / f"a.{extension}"
    if action == "solve":
        return f"n={n}", file_tasks.solve(path.suffix, a, draw.sides(n, 1))
    return f"n={n}", (file_tasks.read if action == "read" else file_tasks.write)(path, a)


PLAIN = (GENERAL, DEFINITE)
ARRAYS = {"size": SIZES, "scalar": tuple(SCALARS), "layout": LAYOUTS}
SPARSE = {"size": SIZES, "scalar": tuple(SCALARS), "sides": SIDES[:2]}
WRITTEN = ("dense.npy", "dense.csv", "dense.mtx", "coordinate.mtx", "coordinate.npz")
READ = (*WRITTEN, "dense.mat", "coordinate.mat")
PATTERNS = ("2d5-constant", "3d7-varying", "3d7-unsymmetric", "random-5", "symmetric-10", "power-law")

FEATURES = (
    # The commonest call of all, in f64, which the pairs below would seldom reach.
    Feature(
        "usual",
        {"structure": PLAIN, "size": SIZES, "scalar": ("f64",), "layout": LAYOUTS[:2], "sides": ("one",)},
        partial(_dense, tasks.solve),
        drop_in=True,
    ),
    Feature(
        "solve",
        {"structure": PLAIN, **ARRAYS, "sides": SIDES},
        partial(_dense, tasks.solve),
        together=("structure", "size", "sides"),
        drop_in=True,
    ),
    Feature(
        "structured",
        {"structure": problems.STRUCTURES, **ARRAYS, "sides": SIDES},
        partial(_dense, tasks.solve),
    ),
    Feature("factor", {"structure": PLAIN, **ARRAYS}, partial(_dense, tasks.factor), drop_in=True),
    Feature(
        "kept", {"structure": PLAIN, **ARRAYS, "sides": SIDES[:4]}, partial(_dense, tasks.kept), drop_in=True
    ),
    Feature(
        "compact",
        {
            "width": tuple(BAND_WIDTHS),
            "values": ("dominant", "pivoting", DEFINITE),
            **ARRAYS,
            "sides": SIDES[:3],
        },
        _banded,
        drop_in=True,
    ),
    Feature(
        "stack", {"structure": PLAIN, "members": ("short", "long"), **ARRAYS, "sides": SIDES[:3]}, _stack
    ),
    Feature(
        "lstsq",
        {
            "shape": ("tall", "thin", "even", "wide"),
            "rank": ("full-rank", "half-rank"),
            **ARRAYS,
            "sides": SIDES[:3],
        },
        _least_squares,
    ),
    Feature("sparse", {"matrix": tuple(SPARSE_SYSTEMS), **SPARSE, "storage": ("csr", "csc")}, _sparse),
    Feature(
        "sparse-kept", {"matrix": ("plane", "convection"), "size": SIZES, "sides": SIDES[:2]}, _sparse_kept
    ),
    Feature("product", {"pattern": PATTERNS, **SPARSE}, _product),
    Feature("read", {"format": READ, "size": SIZES[::2]}, partial(_file, "read")),
    Feature("write", {"format": WRITTEN, "size": SIZES[::2]}, partial(_file, "write")),
    Feature("from-file", {"format": READ, "size": SIZES[1::2]}, partial(_file, "solve")),
)
