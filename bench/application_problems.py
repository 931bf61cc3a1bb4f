"""Dense matrices as applications make them, each from a random generator and its order."""

from collections.abc import Callable
from functools import partial
from math import isqrt

import numpy as np
import scipy.linalg
import scipy.special
from numpy.random import Generator
from scipy.spatial.distance import cdist

from problems import DEFINITE, GENERAL, Array

KERNELS: dict[str, Callable[[Array], Array]] = {
    "gaussian": lambda r: np.exp(-(r**2) / 2),
    "matern": lambda r: (1 + 5**0.5 * r + 5 * r**2 / 3) * np.exp(-(5**0.5) * r),
    "exponential": lambda r: np.exp(-r),
}


def covariance(kernel: str, dimensions: int, length: float, nugget: float, rng: Generator, n: int) -> Array:
    """Of random points in the unit cube."""
    points = rng.random((n, dimensions))
    return KERNELS[kernel](cdist(points, points) / length) + nugget * np.eye(n)


def factor_model(rng: Generator, n: int) -> Array:
    """The sample covariance of 2n returns that ten factors drive, with uneven volatilities."""
    returns = rng.standard_normal((2 * n, 10)) @ rng.normal(0.3, 0.3, (10, n)) + rng.standard_normal(
        (2 * n, n)
    )
    return np.atleast_2d(np.cov(returns * rng.lognormal(-4, 0.5, n), rowvar=False))


def thin_plate(rng: Generator, n: int) -> Array:
    """Spline interpolation in the plane, bordered by the linear polynomials."""
    points = rng.random((n - 3, 2))
    r, border = cdist(points, points), np.column_stack([np.ones(n - 3), points])
    return np.block([[scipy.special.xlogy(r**2, r), border], [border.T, np.zeros((3, 3))]])


def normal_equations(correlation: float, spread: float, rng: Generator, n: int) -> Array:
    """XᵀX for 2n samples of features whose neighbours are correlated, in units `spread` decades apart."""
    mixing = scipy.linalg.cholesky(scipy.linalg.toeplitz(correlation ** np.arange(n)))
    x: Array = rng.standard_normal((2 * n, n)) @ mixing * 10 ** rng.uniform(0, spread, n)
    return x.T @ x


def interior_point(rng: Generator, n: int) -> Array:
    """A D Aᵀ late in a linear program, when D has split into large and small."""
    x: Array = rng.standard_normal((n, 2 * n)) * np.repeat([1e3, 1e-3], n) * rng.lognormal(0, 1, 2 * n)
    return x @ x.T


def _starfish(n: int) -> tuple[Array, Array, Array, Array]:
    """A closed curve's distances (1 on the diagonal), (x − y)·normal(y), weights and curvatures."""
    t = 2 * np.pi * np.arange(n) / n
    z, waves = 0.4 * (1 + 0.3 * np.cos(5 * t)) * np.exp(1j * t), 1j * np.fft.fftfreq(n, 1 / n)
    speed, acceleration = (np.fft.ifft(waves**order * np.fft.fft(z)) for order in (1, 2))
    gaps, curvatures = z[:, None] - z, (speed.conj() * acceleration).imag / abs(speed) ** 3
    return (
        abs(gaps) + np.eye(n),
        (gaps * (1j * speed.conj() / abs(speed))).real,
        abs(speed) * t[1],
        curvatures,
    )


def laplace_first_kind(_rng: Generator, n: int) -> Array:
    r, _, weights, _ = _starfish(n)
    return np.asarray(-(np.log(r) + np.diag(np.log(weights / (2 * np.pi)))) * weights / (2 * np.pi))


def laplace_second_kind(_rng: Generator, n: int) -> Array:
    r, along_normal, weights, curvatures = _starfish(n)
    return np.asarray((along_normal / r**2 - np.diag(curvatures / 2)) * weights / (2 * np.pi) - np.eye(n) / 2)


def helmholtz(is_combined: bool, _rng: Generator, n: int) -> Array:
    """The single layer, or the combined field of the second kind, at 20 nodes a wavelength."""
    r, along_normal, weights, curvatures = _starfish(n)
    k = 2 * np.pi * n / (20 * weights.sum())
    single = (1j * scipy.special.j0(k * r) - scipy.special.y0(k * r)) / 4
    np.fill_diagonal(single, 0.25j - (np.log(k * weights / (4 * np.pi)) + np.euler_gamma) / (2 * np.pi))
    if not is_combined:
        return np.asarray(single * weights)
    double = k * (1j * scipy.special.j1(k * r) - scipy.special.y1(k * r)) / 4 * along_normal / r
    return np.asarray(
        (double - np.diag(curvatures) / (4 * np.pi) - 1j * k * single) * weights + np.eye(n) / 2
    )


def capacitance(_rng: Generator, n: int) -> Array:
    """The single layer on a sphere, collocated at a Fibonacci lattice."""
    heights, angles = 1 - (2 * np.arange(n) + 1) / n, np.pi * (1 + 5**0.5) * np.arange(n)
    radii = np.sqrt(1 - heights**2)
    points = np.column_stack([radii * np.cos(angles), radii * np.sin(angles), heights])
    return np.asarray(1 / (n * cdist(points, points) + n**0.5 * np.eye(n)))


def _chebyshev(n: int) -> tuple[Array, Array]:
    """The differentiation matrix on n points, and the points."""
    x, c = np.cos(np.pi * np.arange(n) / (n - 1)), (-1.0) ** np.arange(n)
    c[[0, -1]] *= 2
    d = np.outer(c, 1 / c) / (x[:, None] - x + np.eye(n))
    return d - np.diag(d.sum(axis=1)), x


def chebyshev_line(_rng: Generator, n: int) -> Array:
    """0.01 u'' + x u' − u, with the first and last rows replaced by boundary conditions."""
    d, x = _chebyshev(n)
    a: Array = 0.01 * d @ d + x[:, None] * d - np.eye(n)
    a[[0, -1]] = np.eye(n)[[0, -1]]
    return a


def chebyshev_square(_rng: Generator, n: int) -> Array:
    """Helmholtz's equation on a tensor grid of about n inner points."""
    d, _ = _chebyshev(isqrt(n) + 2)
    second, one = (d @ d)[1:-1, 1:-1], np.eye(isqrt(n))
    return np.asarray(np.kron(one, second) + np.kron(second, one) + 81 * np.kron(one, one))


def autocorrelation(_rng: Generator, n: int) -> Array:
    """The Toeplitz matrix of a Wiener filter, for a narrow-band signal in noise."""
    lags = np.arange(n)
    return np.asarray(scipy.linalg.toeplitz(0.99**lags * np.cos(0.3 * lags) + 0.01 * (lags == 0)))


def markov_chain(rng: Generator, n: int) -> Array:
    """I − 0.99 P, whose solution is the discounted value of a policy."""
    return np.asarray(np.eye(n) - 0.99 * rng.dirichlet(np.full(n, 0.1), n))


# Each matrix's kind, and how to make it.
APPLICATIONS: dict[str, tuple[str, Callable[[Generator, int], Array]]] = {
    "gaussian-noise-1e-2": (DEFINITE, partial(covariance, "gaussian", 3, 0.3, 1e-2)),
    "gaussian-noise-1e-4": (DEFINITE, partial(covariance, "gaussian", 3, 0.3, 1e-4)),
    "gaussian-jitter-1e-6": (DEFINITE, partial(covariance, "gaussian", 3, 0.3, 1e-6)),
    "gaussian-short": (DEFINITE, partial(covariance, "gaussian", 2, 0.03, 1e-2)),
    "kernel-ridge": (DEFINITE, partial(covariance, "gaussian", 20, 1.3, 1e-3)),
    "matern-noise-1e-2": (DEFINITE, partial(covariance, "matern", 2, 0.2, 1e-2)),
    "matern-jitter-1e-6": (DEFINITE, partial(covariance, "matern", 2, 0.2, 1e-6)),
    "kriging": (DEFINITE, partial(covariance, "exponential", 2, 0.2, 0)),
    "factor-model": (DEFINITE, factor_model),
    "autocorrelation": (DEFINITE, autocorrelation),
    "normal-equations": (DEFINITE, partial(normal_equations, 0.5, 0)),
    "normal-collinear": (DEFINITE, partial(normal_equations, 0.99, 3)),
    "interior-point": (DEFINITE, interior_point),
    "capacitance": (DEFINITE, capacitance),
    "thin-plate": (GENERAL, thin_plate),
    "laplace-first-kind": (GENERAL, laplace_first_kind),
    "laplace-second-kind": (GENERAL, laplace_second_kind),
    "helmholtz-first-kind": (GENERAL, partial(helmholtz, False)),
    "helmholtz-second-kind": (GENERAL, partial(helmholtz, True)),
    "chebyshev-line": (GENERAL, chebyshev_line),
    "chebyshev-square": (GENERAL, chebyshev_square),
    "markov-chain": (GENERAL, markov_chain),
}
