"""Factors kept for later solves, with right-hand sides of any dtype."""

from dataclasses import replace
from functools import cached_property
from typing import Any, Literal, overload

import numpy as np

from ._arrays import Array, Operand, promoted
from ._native import Factors
from ._operator import Operator
from ._outcomes import Report
from ._systems import prepared

Transpose = bool | Literal["N", "T", "C", "H"]

# Whether each value of `transpose` transposes, and whether it conjugates.
_TRANSPOSES = {False: (False, False), True: (True, False), "N": (False, False), "T": (True, False)}
_TRANSPOSES |= {"C": (True, True), "H": (True, True)}


def factor(
    a: Operand | Operator,
    *,
    method: str = "auto",
    precision: Literal["auto", "full"] = "auto",
    tol: float | None = None,
    threads: int | None = None,
    device: Literal["cpu", "cuda"] = "cpu",
    allow_ill_conditioned: bool = False,
    memory_limit: float | None = None,
) -> "Factorization":
    """Factors a square matrix, dense or sparse, in full precision, for many solves.

    The options and errors are those of `solve`. Later changes to `a` do not reach the result.
    """
    options = method, precision, tol, threads, device, allow_ill_conditioned, memory_limit
    return Factorization(Factors(prepared(a)[0], *options))


class Factorization:
    """The factors of a square matrix A, from `factor`. Threads may share one."""

    def __init__(self, factors: Factors) -> None:
        self._factors = factors
        self.shape: tuple[int, ...] = (factors.order, factors.order)
        self.dtype: np.dtype[Any] = factors.dtype
        self.report: Report = self._factors.report()

    @overload
    def solve(self, b: Operand, *, transpose: Transpose = False, report: Literal[False] = False) -> Array: ...
    @overload
    def solve(
        self, b: Operand, *, transpose: Transpose = False, report: Literal[True]
    ) -> tuple[Array, Report]: ...
    @overload
    def solve(
        self, b: Operand, *, transpose: Transpose = False, report: bool
    ) -> Array | tuple[Array, Report]: ...
    def solve(
        self, b: Operand, *, transpose: Transpose = False, report: bool = False
    ) -> Array | tuple[Array, Report]:
        """Solves A X = B, and checks the answer. With `report=True` the result is `(x, Report)`.

        transpose: True or "T" solves with Aᵀ, and "C" or "H" with the conjugate transpose.
        """
        if transpose not in _TRANSPOSES:
            raise ValueError(f"transpose must be False, True, 'N', 'T', 'C' or 'H', not {transpose!r}")
        if type(b) is not np.ndarray or b.dtype != self.dtype:
            _, b = promoted(np.empty(0, self.dtype), b)
        if b.dtype == self.dtype:
            return self._factors.solve(b, *_TRANSPOSES[transpose], report)
        if b.real.dtype != np.finfo(self.dtype).dtype:
            return self._in_double.solve(b, transpose=transpose, report=report)
        x, how = self._solve_by_parts(b, transpose)
        return (x, how) if report else x

    def slogdet(self) -> tuple[float | complex, float]:
        """The sign of the determinant and the logarithm of its magnitude, as from numpy.linalg.slogdet."""
        sign, logarithm = self._factors.slogdet()
        return sign if self.dtype.kind == "c" else sign.real, logarithm

    def rcond(self) -> float:
        """An estimate of the reciprocal 1-norm condition of A, after any scaling of its rows and columns."""
        return np.nan if self.report.rcond is None else self.report.rcond

    def __repr__(self) -> str:
        return f"<Factorization of a {self.shape} {self.dtype} matrix by {self.report.method}>"

    @cached_property
    def _in_double(self) -> "Factorization":
        """Single-precision factors cannot promise a double-precision answer, so A is factored again."""
        return Factorization(self._factors.in_double())

    def _solve_by_parts(self, b: Array, transpose: Transpose) -> tuple[Array, Report]:
        """Solves for a complex B with real factors."""
        x = np.empty_like(b)
        x.real, first = self.solve(b.real, transpose=transpose, report=True)
        x.imag, second = self.solve(b.imag, transpose=transpose, report=True)
        worse = max(first, second, key=lambda report: report.backward_error)
        return x, replace(worse, seconds=first.seconds + second.seconds)
