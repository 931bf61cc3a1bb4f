"""What a solve returns or raises, besides X."""

from dataclasses import dataclass
from typing import Any

from numpy.linalg import LinAlgError

from ._arrays import Array


@dataclass(frozen=True, slots=True)
class RankReport:
    """What one rank of a cluster did in a solve."""

    compute_seconds: float
    communication_seconds: float
    """The time in sending, receiving and waiting for other ranks."""
    bytes_sent: int


@dataclass(frozen=True, slots=True)
class Report:
    """How a system was solved. The attributes are named as the command line's JSON keys."""

    status: str
    """Either "solved", or "not_converged" in the report of a ConvergenceError."""
    method: str
    precision: str
    """The number type of the factors, such as "f32"."""
    backward_error: float
    """‖b − Ax‖∞ / (‖A‖∞ ‖x‖∞ + ‖b‖∞), for the worst column. From lstsq, the scaled ‖Aᴴ(b − Ax)‖₂."""
    rcond: float | None
    """The reciprocal of the condition number, where it was estimated."""
    iterations: int
    seconds: float
    equilibrated: bool
    """Whether rows or columns were scaled."""
    kernels: str
    """The instruction set that ran."""
    abandoned: tuple[str, ...]
    """What was tried first, and why it was given up."""
    rank: int | None
    """From lstsq, the number of singular values that were kept."""
    structure: str
    """The structure that the method made use of, such as "band"."""
    preconditioner: str | None = None
    """That of an iterative method: "jacobi", "ic", "ilu", "multigrid", or "custom" for the caller's own."""
    residual: float | None = None
    """From an iterative method, the recomputed ‖b − Ax‖₂ / ‖b‖₂, for the worst column."""
    ranks: tuple[RankReport, ...] = ()
    """On a cluster, what each rank did. `seconds` is then the slowest one's."""
    exchange: str | None = None
    """From an iteration on a cluster, how x travelled in each product."""
    digits: int | None = None
    """About how many digits of X's largest entries to trust, where the condition was estimated."""


class _NoAnswer(LinAlgError):
    advice: str | None = None
    """What to try next."""
    members: list[Any]
    """From a stack, the indices of the members that failed."""
    x: Array
    """From an iteration, the best iterate. From a stack, the others' answers, with NaN for the failed."""


class SingularError(_NoAnswer):
    """The matrix is singular, or too ill-conditioned for any digit of X to be trusted."""

    rcond: float
    """The estimated reciprocal of the condition number."""


class ConvergenceError(_NoAnswer):
    """No answer passed the acceptance check."""

    reason: str | None = None
    """From an iteration, why it stopped."""
    report: Report | None = None
    """From an iteration, the figures of its best iterate, and what else was tried."""
