"""A fast solver for linear systems that checks every answer."""

from ._cluster import Share, share
from ._factorization import Factorization, factor
from ._files import FileWarning, read, write
from ._native import __version__, lstsq, solve, solve_banded
from ._operator import Operator, operator
from ._outcomes import ConvergenceError, RankReport, Report, SingularError

__all__ = [
    "ConvergenceError",
    "Factorization",
    "FileWarning",
    "Operator",
    "RankReport",
    "Report",
    "Share",
    "SingularError",
    "__version__",
    "factor",
    "lstsq",
    "operator",
    "read",
    "share",
    "solve",
    "solve_banded",
    "write",
]
