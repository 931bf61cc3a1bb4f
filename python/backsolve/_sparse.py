"""The arrays of SciPy's sparse matrices, which are known by their attributes and never changed."""

from typing import Any, NamedTuple

import numpy as np

from ._arrays import Array, promoted


class Arrays(NamedTuple):
    """A matrix in CSR, CSC or COO. What the arrays hold is checked by the solver."""

    format: str
    shape: tuple[int, int]
    outer: Array
    """The offsets, or in COO the rows."""
    inner: Array
    values: Array


def is_sparse(a: Any) -> bool:
    return hasattr(a, "tocsr") and hasattr(a, "toarray") and len(a.shape) == 2


def arrays_of(a: Any) -> Arrays:
    name = getattr(a, "format", None)
    if name == "coo":
        return Arrays(name, a.shape, a.row, a.col, a.data)
    if name not in ("csr", "csc"):
        name, a = "csr", a.tocsr()
    return Arrays(name, a.shape, a.indptr, a.indices, a.data)


def readable(a: Arrays, *others: Any) -> tuple[Any, ...]:
    """`a` in arrays that the native module reads in place, and then `others`, all promoted to one dtype."""
    arrays = promoted(a.values, *others)
    return (a.format, a.shape, _indices(a.outer), _indices(a.inner), _vector(arrays[0])), *arrays[1:]


_INDEX_TYPES = frozenset(map(np.dtype, (np.int32, np.int64)))


def _indices(indices: Array) -> Array:
    indices = np.asarray(indices)
    if indices.dtype not in _INDEX_TYPES:
        if indices.dtype.kind not in "iu":
            raise ValueError(f"a sparse matrix's indices must be integers, not {indices.dtype}")
        indices = indices.astype(np.int64)
    return _vector(indices)


def _vector(array: Array) -> Array:
    if array.ndim != 1:
        raise ValueError(f"a sparse matrix's arrays must have 1 dimension, not {array.ndim}")
    flags = array.flags
    return array if flags.c_contiguous and flags.aligned else array.copy()
