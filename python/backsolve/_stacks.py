"""NumPy's broadcasting of stacks, brought down to one flat stack."""

from math import prod

import numpy as np

from ._arrays import Array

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
    return [tuple(index) for index in np.transpose(np.unravel_index(members, stack)).tolist()]
