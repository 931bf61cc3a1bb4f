"""Test systems, and the promise that every answer is held to."""

import numpy as np
import scipy.sparse

DTYPES = [np.float32, np.float64, np.complex64, np.complex128]
# Large enough for threads, blocking and low-precision factors.
LARGE = 700


def random(shape, dtype=np.float64, seed=0):
    rng = np.random.default_rng(seed)
    values = rng.uniform(-0.5, 0.5, shape)
    if np.issubdtype(dtype, np.complexfloating):
        values = values + 1j * rng.uniform(-0.5, 0.5, shape)
    return values.astype(dtype, copy=False)


def general(n, dtype=np.float64, columns=None):
    """A uniform random matrix, and a right-hand side that is a vector unless `columns` is given."""
    return random((n, n), dtype, seed=n), random(n if columns is None else (n, columns), dtype, seed=n + 1)


def definite(n, dtype=np.float64, columns=None):
    h, b = general(n, dtype, columns)
    return (h + h.conj().T + 3 * np.sqrt(n) * np.eye(n)).astype(dtype), b


def conditioned(n, condition):
    """A general matrix with a geometric spectrum."""
    u, v = (np.linalg.qr(random((n, n), seed=seed))[0] for seed in (1, 2))
    return (u * np.geomspace(1, 1 / condition, n)) @ v


def assert_solves(a, b, x):
    """Each column's backward error is within (8 + √n) u, by a residual in higher precision."""
    assert x.shape == np.shape(b)
    bound = (8 + np.sqrt(len(x))) * np.finfo(x.dtype).eps / 2
    wider = {"f": np.float64, "F": np.complex128, "d": np.longdouble, "D": np.clongdouble}[x.dtype.char]
    a, b, x = (np.asarray(operand, wider) for operand in (a, b, x))
    scale = np.abs(a).sum(axis=1).max() * np.abs(x).max(axis=0) + np.abs(b).max(axis=0)
    assert np.all(np.abs(b - a @ x).max(axis=0) <= bound * scale)


def unaligned(array):
    return np.frombuffer(b"\0" + array.tobytes(), array.dtype, offset=1).reshape(array.shape)


def chain(n):
    """The sparse tridiagonal matrix (−1, 2, −1)."""
    return scipy.sparse.diags_array([-1.0, 2.0, -1.0], offsets=[-1, 0, 1], shape=(n, n), format="csr")


def grid(side, dtype=np.float64):
    """The sparse matrix of diffusion on a square, and a right-hand side."""
    a = scipy.sparse.csr_array(scipy.sparse.kronsum(chain(side), chain(side)), dtype=dtype)
    return a, random(side**2, dtype)


def scattered(rows, cols, dtype=np.float64):
    """A sparse matrix with a large diagonal, and a few entries at random in each row."""
    rng = np.random.default_rng(rows)
    places = rng.integers(rows, size=3 * rows), rng.integers(cols, size=3 * rows)
    rest = scipy.sparse.coo_array((random(3 * rows, dtype), places), shape=(rows, cols))
    return scipy.sparse.csr_array(rest + 4 * scipy.sparse.eye_array(rows, cols, dtype=dtype))
