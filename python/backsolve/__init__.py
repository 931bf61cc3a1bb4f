"""A fast solver for linear systems that checks every answer."""

from ._cluster import Share, share
from ._factorization import Factorization, factor
from ._native import __version__, lstsq, solve, solve_banded
from ._operator import Operator, operator
from ._outcomes import ConvergenceError, RankReport, Report, SingularError

__all__ = [
    "ConvergenceError",
    "Factorization",
    "Operator",
    "RankReport",
    "Report",
    "Share",
    "SingularError",
    "__version__",
    "factor",
    "lstsq",
    "operator",
    "share",
    "solve",
    "solve_banded",
]
