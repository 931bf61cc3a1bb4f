"""Whether an answer is right. The bounds are loose, since the peers' plain LU has growth."""

from typing import Any

import numpy as np

from problems import Array


class WrongAnswerError(RuntimeError):
    pass


def require(is_right: Any, complaint: str) -> None:
    if not is_right:
        raise WrongAnswerError(f"wrong answer: {complaint}")


def check_solution(a: Any, b: Array, x: Array) -> None:
    """The backward error of each column, for an A that is dense, sparse or a stack."""
    b = b[:, None] if b.ndim == 1 else b
    x = x.reshape(b.shape)
    norm = (abs(a) @ np.ones(a.shape[-1], b.real.dtype)).max(axis=-1, keepdims=True)
    error = (abs(b - a @ x).max(axis=-2) / (norm * abs(x).max(axis=-2) + abs(b).max(axis=-2))).max()
    require(error <= 100 * np.sqrt(a.shape[-1]) * np.finfo(b.dtype).eps, f"backward error {error:.1e}")


def check_least_squares(a: Array, b: Array, reference: Array, x: Array) -> None:
    """Neither the residual nor X may be much larger than the reference's."""
    x, norm = x.reshape(reference.shape), np.linalg.norm
    excess = (norm(b - a @ x) - norm(b - a @ reference)) / norm(b)
    require(excess <= 1e-3, f"the residual is too large by {excess:.1e} of B")
    require(norm(x) <= 1.1 * norm(reference), "X is not of least norm")


def check_product(a: Any, x: Array, y: Array) -> None:
    slack = 1000 * np.finfo(x.dtype).eps * (abs(a) @ abs(x))
    require(np.all(abs(y.reshape(slack.shape) - a @ x) <= slack), "the product differs")


def check_equal(a: Any, read: Any) -> None:
    require(read.shape == a.shape and abs(read - a).max() == 0, "the matrix changed")
