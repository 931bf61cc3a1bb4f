"""A fast solver for linear systems that checks every answer."""

from ._factorization import Factorization, factor
from ._native import __version__, lstsq, solve, solve_banded
from ._outcomes import ConvergenceError, Report, SingularError

__all__ = [
    "ConvergenceError",
    "Factorization",
    "Report",
    "SingularError",
    "__version__",
    "factor",
    "lstsq",
    "solve",
    "solve_banded",
]
