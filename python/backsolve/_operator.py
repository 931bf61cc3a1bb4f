"""A sparse matrix kept for fast products."""

from functools import cached_property
from typing import Any

import numpy as np

from ._arrays import Array, Operand, Sparse, promoted
from ._native import Product
from ._sparse import Arrays, arrays_of, is_sparse, readable


def operator(sparse: "Sparse | Operator", *, threads: int | None = None) -> "Operator":
    """Copies a SciPy sparse matrix of any shape into the storage that makes its products fastest.

    threads: the most threads that a product uses.

    Raises ValueError for broken arrays, NaN or infinity. Later changes to `sparse` do not reach the result.
    """
    if isinstance(sparse, Operator):
        return Operator(readable(sparse._arrays())[0], threads)
    if not is_sparse(sparse):
        raise TypeError(f"operator takes a SciPy sparse matrix of 2 dimensions, not {type(sparse).__name__}")
    return Operator(readable(arrays_of(sparse))[0], threads)


class Operator(Product):
    """A sparse matrix A from `operator`, for `op @ x`, `x @ op`, `solve`, and SciPy's iterative solvers.

    Threads may share one.
    """

    # Makes NumPy leave `x @ op` to this class.
    __array_ufunc__ = None
    ndim = 2

    def dot(self, x: Operand) -> Array:
        """A X, for a vector or a matrix."""
        return self @ x

    def rmatvec(self, x: Operand) -> Array:
        """Aᴴ X, for a vector or a matrix."""
        return self.H @ x

    matvec = matmat = dot
    rmatmat = rmatvec

    @cached_property
    def T(self) -> "Operator":
        """The transpose, which shares this operator's storage."""
        return Operator(self, self._threads, not self._transposed, self._conjugated)

    @cached_property
    def H(self) -> "Operator":
        """The conjugate transpose, which shares this operator's storage."""
        return Operator(self, self._threads, not self._transposed, not self._conjugated)

    def __repr__(self) -> str:
        return f"<Operator of a {self.shape} {self.dtype} matrix with {self.nnz} entries in {self.storage}>"

    def __reduce__(self) -> tuple[Any, ...]:
        return Operator, (readable(self._arrays())[0], self._threads)

    def _arrays(self) -> Arrays:
        offsets, columns, values = self._rows()
        name, values = "csc" if self._transposed else "csr", values.conj() if self._conjugated else values
        return Arrays(name, self.shape, offsets, columns.view(np.int32), values)

    @cached_property
    def _in_double(self) -> "Operator":
        return Operator(readable(self._arrays(), np.empty(0, np.float64))[0], self._threads)

    def _times_any(self, x: Operand) -> Array:
        """`self @ x`, where the native module cannot read x as it is."""
        _, x = promoted(np.empty(0, self.dtype), x)
        if x.ndim not in (1, 2):
            raise ValueError(f"x must have 1 or 2 dimensions, not {x.ndim}")
        if x.dtype == self.dtype:
            return self @ x.copy("K")
        if x.real.dtype != np.finfo(self.dtype).dtype:
            return self._in_double @ x
        y = (self @ x.real).astype(x.dtype)
        y.imag = self @ x.imag
        return y

    def _any_times(self, x: Operand) -> Array:
        """`x @ self`."""
        return (self.T @ promoted(x)[0].T).T
