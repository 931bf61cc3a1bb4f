"""Systems that are spread over the ranks of an mpi4py communicator."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from operator import index
from typing import Any, Literal, TypeAlias

import numpy as np

from . import _native
from ._arrays import Array, promoted
from ._communicators import connection
from ._maps import has_only_products, preconditioner_map
from ._operator import Operator
from ._sparse import is_sparse
from ._systems import guess_for, prepared, require_function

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
        lambda: (_at_least(0, "n", n), _arranged(link.cluster, None, grid, block, weights))
    )
    own = cluster.share(order)
    return Share(own.rows(), own.cols(), own.grid(), own.block(), own)


def solve(
    parsed: tuple[_native.Options, bool] | Exception,
    a: Any,
    b: Any,
    extras: tuple[Any, Any, Any],
    comm: Any,
    own: Any,
    exchange: Any,
    *layout: Any,
) -> Any:
    """`backsolve.solve` on a cluster.

    `parsed` is its options and `report`, or what was wrong with them. `extras` is `x0`, the caller's own
    preconditioner, and `callback`.
    """
    if comm is None:
        if isinstance(parsed, Exception):
            raise parsed
        raise ValueError("share, exchange, grid, block and weights are for a cluster: give comm too")
    link = connection(comm)
    x0, preconditioner, callback = extras

    def prepare() -> tuple[_native.Options, bool, _native.Cluster, Any, Array]:
        if isinstance(parsed, Exception):
            raise parsed
        if own is not None and not isinstance(own, Share):
            raise TypeError(f"share must come from backsolve.share, and not be a {type(own).__name__}")
        if own is not None and any(option is not None for option in layout):
            raise ValueError("a share has its grid, block and weights already")
        require_function(callback)
        a_part, b_rows = _parts(a, b, has_share=own is not None)
        if isinstance(a_part, np.ndarray) and any(extra is not None for extra in extras):
            raise ValueError("a dense system on a cluster takes no x0, callback or preconditioner")
        return *parsed, _arranged(link.cluster, exchange, *layout), a_part, b_rows

    options, report, cluster, a_part, b_rows = link.agreed(prepare)
    is_dense = isinstance(a_part, np.ndarray)
    facts = (b_rows.dtype.char, own is not None, is_dense)
    dtypes, has_share, are_dense = map(set, zip(*link.comm.allgather(facts), strict=True))
    if len(has_share) > 1:
        raise ValueError("either all ranks or none must give a share")
    if len(are_dense) > 1:
        raise ValueError("a must be sparse on all ranks or on none")
    if len(dtypes) > 1:
        dtype = np.result_type(*dtypes)
        a_part, b_rows = link.agreed(lambda: _parts(a, b_rows.astype(dtype), has_share=own is not None))
    if is_dense:
        handle = cluster.share_of_rows(len(a_part)) if own is None else own._handle
        return cluster.solve(options, handle, a_part, b_rows, report)
    guess, inverse = link.agreed(
        lambda: (
            None if x0 is None else guess_for(x0, b_rows),
            None if preconditioner is None else preconditioner_map(preconditioner, b_rows),
        )
    )
    return _native.solve_prepared(options, a_part, b_rows, guess, inverse, callback, report, cluster)


def _parts(a: Any, b: Any, *, has_share: bool) -> tuple[Any, Array]:
    """Both in one dtype. Sparse rows stay sparse, but a share is always dense."""
    if not has_share and (is_sparse(a) or isinstance(a, Operator)):
        a, b = prepared(a, b)
    elif has_only_products(a):
        raise TypeError("a cluster needs the entries of a, and an operator gives only products")
    else:
        a, b = promoted(a, b)
    if (dimensions := getattr(a, "ndim", 2)) != 2 or b.ndim not in (1, 2):
        raise ValueError(f"on a cluster a has 2 dimensions and b has 1 or 2, not {dimensions} and {b.ndim}")
    return a, b


def _arranged(
    cluster: _native.Cluster,
    exchange: str | None,
    grid: Grid | None,
    block: int | None,
    weights: Weights | None,
) -> _native.Cluster:
    if not isinstance(exchange, str | None):
        raise TypeError(f"exchange must be a word, not {type(exchange).__name__}")
    exchange = "auto" if exchange is None else exchange
    if grid is not None and not isinstance(grid, str):
        grid = "x".join(str(index(side)) for side in grid)
    block = None if block is None else _at_least(1, "block", block)
    if not isinstance(weights, str):
        given = None if weights is None else list(map(float, weights))
        return cluster.arranged(exchange, grid, block, given, False)
    if weights != "measured":
        raise ValueError(f'weights must be a number for each rank, or "measured", not {weights!r}')
    return cluster.arranged(exchange, grid, block, None, True)


def _at_least(least: int, keyword: str, count: int) -> int:
    if not least <= index(count) <= np.iinfo(np.intp).max:
        raise ValueError(f"{keyword} must be at least {least}, and fit an index, but is {count}")
    return index(count)
