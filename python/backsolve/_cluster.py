"""Dense systems that are spread over the ranks of an mpi4py communicator."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from operator import index
from typing import Any, Literal, TypeAlias

import numpy as np

from . import _native
from ._arrays import Array, promoted
from ._communicators import connection

Grid: TypeAlias = tuple[int, int] | str
Weights: TypeAlias = Sequence[float] | Array | Literal["measured"]


@dataclass(frozen=True, slots=True, eq=False)
class Share:
    """The entries of a matrix that one rank holds: `a[np.ix_(rows, cols)]`."""

    rows: Array
    """This rank's rows of A, B and X, in rising order."""
    cols: Array
    """This rank's columns of A, in rising order."""
    grid: tuple[int, int]
    """The ranks' rows and columns."""
    block: int
    """The side of the blocks."""
    _handle: _native.Share = field(repr=False)


def share(
    n: int, comm: Any, *, grid: Grid | None = None, block: int | None = None, weights: Weights | None = None
) -> Share:
    """This rank's share of a matrix of order `n`, in the layout of its factors. All ranks of `comm` call it.

    `solve(a_part, b_rows, comm=comm, share=share)` then moves no part of A. Keywords are as in `solve`.
    """
    link = connection(comm)
    order, cluster = link.agreed(
        lambda: (_at_least(0, "n", n), _arranged(link.cluster, grid, block, weights))
    )
    own = cluster.share(order)
    return Share(own.rows(), own.cols(), own.grid(), own.block(), own)


def solve(
    parsed: tuple[_native.Options, bool] | Exception,
    a: Any,
    b: Any,
    has_extras: bool,
    comm: Any,
    own: Any,
    *layout: Any,
) -> Any:
    """`backsolve.solve` on a cluster. `parsed` is its options and `report`, or what was wrong with them."""
    if comm is None:
        raise ValueError("share, grid, block and weights are for a cluster: give comm too")
    link = connection(comm)

    def prepare() -> tuple[_native.Options, bool, _native.Cluster, tuple[Array, ...]]:
        if isinstance(parsed, Exception):
            raise parsed
        if has_extras:
            raise ValueError("a cluster takes no x0, callback or preconditioner")
        if own is not None and not isinstance(own, Share):
            raise TypeError(f"share must come from backsolve.share, and not be a {type(own).__name__}")
        if own is not None and any(option is not None for option in layout):
            raise ValueError("a share has its grid, block and weights already")
        return *parsed, _arranged(link.cluster, *layout), _parts(a, b)

    options, report, cluster, parts = link.agreed(prepare)
    dtypes, has_share = zip(*link.comm.allgather((parts[0].dtype.char, own is not None)), strict=True)
    if len(set(has_share)) > 1:
        raise ValueError("either all ranks or none must give a share")
    if len(set(dtypes)) > 1:
        dtype = np.result_type(*set(dtypes))
        parts = link.agreed(lambda: tuple(part.astype(dtype, copy=False) for part in parts))
    handle = cluster.share_of_rows(len(parts[0])) if own is None else own._handle
    return cluster.solve(options, handle, parts[0], parts[1], report)


def _parts(a: Any, b: Any) -> tuple[Array, ...]:
    a, b = promoted(a, b)
    if a.ndim != 2 or b.ndim not in (1, 2):
        raise ValueError(f"on a cluster a has 2 dimensions and b has 1 or 2, not {a.ndim} and {b.ndim}")
    return a, b


def _arranged(
    cluster: _native.Cluster, grid: Grid | None, block: int | None, weights: Weights | None
) -> _native.Cluster:
    if grid is not None and not isinstance(grid, str):
        grid = "x".join(str(index(side)) for side in grid)
    block = None if block is None else _at_least(1, "block", block)
    if not isinstance(weights, str):
        return cluster.arranged(grid, block, None if weights is None else list(map(float, weights)), False)
    if weights != "measured":
        raise ValueError(f'weights must be a number for each rank, or "measured", not {weights!r}')
    return cluster.arranged(grid, block, None, True)


def _at_least(least: int, keyword: str, count: int) -> int:
    if not least <= index(count) <= np.iinfo(np.intp).max:
        raise ValueError(f"{keyword} must be at least {least}, and fit an index, but is {count}")
    return index(count)
