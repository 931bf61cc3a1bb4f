"""Turns array-likes into arrays of one dtype, for the calls that need it."""

from typing import Any, Protocol, TypeAlias

import numpy as np
from numpy.typing import ArrayLike, NDArray

Array: TypeAlias = NDArray[Any]


class Sparse(Protocol):
    def toarray(self) -> Array: ...


Operand: TypeAlias = ArrayLike | Sparse

_WORKING_TYPES = frozenset(map(np.dtype, "fdFD"))


def promoted(*operands: Any) -> tuple[Array, ...]:
    """The operands as plain arrays in native byte order, in the dtype that numpy.linalg.solve would use."""
    if _are_ready(operands):
        return operands
    arrays = [_as_array(operand) for operand in operands]
    dtype = np.result_type(*(_working_type(array.dtype) for array in arrays))
    return tuple(array.astype(dtype, copy=False) for array in arrays)


def _are_ready(operands: tuple[Any, ...]) -> bool:
    for operand in operands:
        if type(operand) is not np.ndarray or operand.dtype != operands[0].dtype:
            return False
    return operands[0].dtype in _WORKING_TYPES


def _as_array(operand: Any) -> Array:
    if hasattr(operand, "toarray"):
        operand = operand.toarray()
    parts = operand if isinstance(operand, list | tuple) else [operand]
    if any(isinstance(part, np.ma.MaskedArray) and np.ma.is_masked(part) for part in parts):
        raise ValueError("the input has masked entries: give them values first, with its filled() method")
    return np.asarray(operand)


def _working_type(dtype: np.dtype[Any]) -> type[np.generic]:
    if dtype.kind in "biu":
        return np.float64
    if dtype.char in "fdFD":
        return dtype.type
    raise TypeError(f"dtype {dtype} is not supported: use float32, float64, complex64 or complex128")
