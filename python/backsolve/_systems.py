"""Brings A, in any of its forms, and the arrays that go with it to what the native module reads."""

from collections.abc import Callable
from typing import Any

import numpy as np

from ._arrays import Array, promoted
from ._maps import has_only_products, operator_map, preconditioner_map
from ._native import Options, solve_prepared
from ._operator import Operator
from ._sparse import arrays_of, is_sparse, readable
from ._stacks import solve_as_columns


def prepared(a: Any, *others: Any) -> tuple[Any, ...]:
    """The entries of `a`, and then `others`, all promoted to one dtype."""
    if is_sparse(a):
        return readable(arrays_of(a), *others)
    if isinstance(a, Operator):
        like_a, *arrays = promoted(np.empty(0, a.dtype), *others)
        is_as_stored = like_a.dtype == a.dtype and not (a._transposed or a._conjugated)
        return (a, *arrays) if is_as_stored else readable(a._arrays(), *arrays)
    if has_only_products(a):
        raise TypeError("this call needs the entries of a, and an operator gives only products: use solve")
    return promoted(a, *others)


def solve(
    options: Options,
    a: Any,
    b: Any,
    x0: Any,
    preconditioner: Any,
    callback: Callable[[int, float], object] | None,
    report: bool,
) -> Any:
    """`backsolve.solve`, for all but plain arrays of one dtype."""
    require_function(callback)
    is_function = has_only_products(a) and not isinstance(a, Operator)
    if not is_function:
        a, b = prepared(a, b)
    elif getattr(a, "dtype", None) is None:
        (b,) = promoted(b)
    else:
        _, b = promoted(np.empty(0, a.dtype), b)
    if isinstance(a, np.ndarray):
        if x0 is None and preconditioner is None and callback is None:
            return solve_prepared(options, a, b, None, None, None, report)
        if a.ndim > 2:
            raise ValueError("a stack of matrices takes no x0, callback, or preconditioner of your own")

    def solve_for(b: Array, x0: Array | None, report: bool) -> Any:
        inverse = None if preconditioner is None else preconditioner_map(preconditioner, b)
        return solve_prepared(
            options, operator_map(a, b) if is_function else a, b, x0, inverse, callback, report
        )

    x0 = None if x0 is None else guess_for(x0, b)
    return solve_as_columns(solve_for, b, x0, report) if b.ndim > 2 else solve_for(b, x0, report)


def require_function(callback: object) -> None:
    if callback is not None and not callable(callback):
        raise TypeError(f"callback must be a function, not {type(callback).__name__}")


def guess_for(x0: Any, b: Array) -> Array:
    """`x0` in the dtype of the system, which it does not change."""
    (guess,) = promoted(x0)
    if guess.shape != b.shape:
        raise ValueError(f"x0 has the shape {guess.shape}, but b has {b.shape}")
    if guess.dtype.kind == "c" and b.dtype.kind != "c":
        raise ValueError("x0 is complex, but the system is real")
    return guess.astype(b.dtype, copy=False)
