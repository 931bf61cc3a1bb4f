"""A fast solver for linear systems that checks every answer."""

from ._factorization import Factorization, factor
from ._native import __version__, lstsq, solve, solve_banded
from ._operator import Operator, operator
from ._outcomes import ConvergenceError, Report, SingularError

__all__ = [
    "ConvergenceError",
    "Factorization",
    "Operator",
    "Report",
    "SingularError",
    "__version__",
    "factor",
    "lstsq",
    "operator",
    "solve",
    "solve_banded",
]
