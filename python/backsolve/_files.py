"""Matrices from files and to them."""

import os
import warnings
from typing import Any

import numpy as np

from . import _native
from ._arrays import Array, Operand, promoted
from ._sparse import is_sparse

_MOST_NARROW = np.iinfo(np.int32).max
_MOST_ROWS = np.iinfo(np.uint32).max


class FileWarning(UserWarning):
    """A file contradicts itself, and was read as written."""


def read(path: str | os.PathLike[str], *, sides: bool = False, notes: bool = False) -> Any:
    """Reads the matrix in a Matrix Market, Harwell-Boeing, MATLAB, NumPy or text file.

    The format follows the extension, and "FILE:NAME" picks a variable from a .mat or .npz file. A dense
    matrix comes as an array, and a sparse one as a `scipy.sparse.coo_array`, which needs SciPy.

    sides: also return the right-hand sides stored with the matrix, or None.
    notes: also return, last, what was taken as labels or skipped in a text file.

    Raises ValueError for a bad file, with the line and the cause; OSError; or MemoryError.
    """
    matrix, stored, remarks, doubts = _native.read_file(os.fsdecode(path))
    for doubt in doubts:
        warnings.warn(doubt, FileWarning, stacklevel=2)
    if isinstance(matrix, tuple):
        matrix = _coo_array(*matrix)
    extras = (*([stored] if sides else []), *([tuple(remarks)] if notes else []))
    return (matrix, *extras) if extras else matrix


def _coo_array(shape: tuple[int, int], rows: Array, cols: Array, values: Array) -> Any:
    try:
        from scipy.sparse import coo_array
    except ImportError as error:
        raise ImportError("this file has a sparse matrix, which needs SciPy: pip install scipy") from error
    is_narrow = max(shape) <= _MOST_NARROW
    indices = tuple(array.view(np.int32) if is_narrow else array.astype(np.int64) for array in (rows, cols))
    return coo_array((values, indices), shape=shape)


def write(path: str | os.PathLike[str], a: Operand) -> None:
    """Writes a vector, a matrix or a SciPy sparse matrix, so that every value reads back bit for bit.

    The name ends in .mtx, .mtx.gz, .npy, .npz, .csv, .tsv or .txt. Only .mtx and .npz keep a matrix sparse.
    Integers become the nearest float64. After a failure an existing file is as it was.
    """
    if is_sparse(a):
        return _write_sparse(os.fsdecode(path), a)
    (array,) = promoted(a)
    if array.ndim not in (1, 2):
        raise ValueError(f"a must have 1 or 2 dimensions, not {array.ndim}")
    return _native.write_dense(os.fsdecode(path), array)


def _write_sparse(path: str, a: Any) -> None:
    if max(a.shape) > _MOST_ROWS:
        raise ValueError(f"a file may have at most {_MOST_ROWS} rows and columns, but this is {a.shape}")
    entries = a.tocoo(copy=False)
    rows, cols = (
        array.view(np.uint32) if array.dtype == np.int32 else array.astype(np.uint32)
        for array in map(np.ascontiguousarray, (entries.row, entries.col))
    )
    _native.write_sparse(path, a.shape, rows, cols, np.ascontiguousarray(entries.data))
