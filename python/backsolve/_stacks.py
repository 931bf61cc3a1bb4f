"""NumPy's broadcasting of stacks, brought down to one flat stack."""

from collections.abc import Callable
from contextlib import suppress
from math import prod
from typing import Any

import numpy as np

from ._arrays import Array
from ._outcomes import ConvergenceError, SingularError

Shape = tuple[int, ...]


def flattened(a: Array, b: Array) -> tuple[Array, Array, Shape, Shape]:
    """A and B with three dimensions each, the shape of the stack, and that of X."""
    if a.ndim < 2 or b.ndim < 1:
        raise ValueError(f"a needs 2 or more dimensions and b 1 or more, not {a.ndim} and {b.ndim}")
    columns = b[:, None] if b.ndim == 1 else b
    stack = a.shape[:-2]
    if columns.shape[:-2] != stack:
        stack = np.broadcast_shapes(stack, columns.shape[:-2])
        a, columns = (np.broadcast_to(array, stack + array.shape[-2:]) for array in (a, columns))
    a, columns = (array.reshape(prod(stack), *array.shape[-2:]) for array in (a, columns))
    return a, columns, stack, stack + b.shape[-2:]


def indices(members: list[int], stack: Shape) -> list[int] | list[Shape]:
    """Places in the flat stack as indices into the caller's."""
    if len(stack) == 1:
        return members
    return [
        tuple(index) for index in np.transpose(np.unravel_index(np.array(members, np.intp), stack)).tolist()
    ]


def solve_as_columns(
    solve: Callable[[Array, Array | None, bool], Any], b: Array, x0: Array | None, with_report: bool
) -> Any:
    """Solves for a stack of B with one A, in one call of `solve(b, x0, report)` where no member fails."""
    stack, (n, k) = b.shape[:-2], b.shape[-2:]
    count = prod(stack)

    def columns(array: Array) -> Array:
        return np.moveaxis(array, -2, 0).reshape(n, count * k)

    try:
        x, report = solve(columns(b), None if x0 is None else columns(x0), True)
    except (ValueError, SingularError, ConvergenceError) as error:
        # These concern some of the members. Any other concerns them all.
        is_partial = isinstance(error, ConvergenceError) or not np.isfinite(b).all()
        x, failed = np.full_like(b, np.nan), []
        for member, index in enumerate(np.ndindex(stack)):
            if is_partial:
                with suppress(ValueError, SingularError, ConvergenceError):
                    x[index] = solve(b[index], None if x0 is None else x0[index], False)
                    continue
            failed.append(member)
        vars(error).update(members=indices(failed, stack), x=x)
        raise
    x = np.ascontiguousarray(np.moveaxis(x.reshape(n, *stack, k), 0, -2))
    return (x, report) if with_report else x
