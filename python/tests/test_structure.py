"""Structure in full arrays, compact bands and stacks, against NumPy and SciPy."""

import pickle

import numpy as np
import pytest
import scipy.linalg

import backsolve
from systems import DTYPES, definite, random

N = 300


def close(x, want, dtype):
    return x.shape == want.shape and np.abs(x - want).max(initial=0) <= 500 * np.finfo(dtype).eps * np.abs(
        want
    ).max(initial=1e-300)


@pytest.mark.parametrize("dtype", DTYPES)
@pytest.mark.parametrize(
    ("keep", "method", "structure"),
    [
        (lambda i, j: i == j, "diagonal", "diagonal"),
        (lambda i, j: i >= j, "triangular", "lower triangular"),
        (lambda i, j: abs(i - j) <= 1, "tridiagonal", "tridiagonal"),
        (lambda i, j: (i - j <= 3) & (j - i <= 11), "band_lu", "band"),
        (lambda i, j: abs(i - j) <= 9, "band_cholesky", "band"),
        (lambda i, j: i // 100 == j // 100, "block_diagonal", "block diagonal"),
    ],
)
def test_structure_is_found_without_a_hint(dtype, keep, method, structure):
    a, b = definite(N, dtype)
    a = a * keep(*np.ogrid[:N, :N])
    x, report = backsolve.solve(a, b, report=True)
    assert (report.method, report.structure) == (method, structure)
    assert close(x, np.linalg.solve(a, b), dtype)
    f = backsolve.factor(a)
    assert close(f.solve(b, transpose="H"), np.linalg.solve(a.conj().T, b), dtype)
    assert np.allclose(f.slogdet(), np.linalg.slogdet(a.astype(complex)), rtol=1e-4, atol=1e-4)


@pytest.mark.parametrize("dtype", DTYPES)
def test_an_indefinite_matrix_gets_ldlt(dtype):
    a, b = definite(N, dtype)
    a[np.diag_indices(N)] *= (-1) ** np.arange(N)
    x, report = backsolve.solve(a, b, report=True)
    assert report.method == "ldlt"
    assert close(x, np.linalg.solve(a, b), dtype)


@pytest.mark.parametrize("dtype", DTYPES)
@pytest.mark.parametrize("widths", [(0, 0), (1, 1), (0, 3), (2, 1), (7, 12), (110, 120), (N + 5, 2)])
@pytest.mark.parametrize(("order", "b_shape"), [("C", (N,)), ("F", (N, 3)), ("C", (N, 40))])
def test_bands_agree_with_scipy(dtype, widths, order, b_shape):
    ab, b = np.asarray(random((sum(widths) + 1, N), dtype), order=order), random(b_shape, dtype)
    ab[widths[1]] += 2 + np.sqrt(sum(widths))
    want, before = scipy.linalg.solve_banded(widths, ab, b), ab.copy()
    x = backsolve.solve_banded(widths, ab, b)
    assert x.dtype == dtype
    assert close(x, want, dtype)
    assert np.array_equal(ab, before)


@pytest.mark.parametrize(
    ("widths", "ab", "b", "error", "words"),
    [
        ((1, 1), np.ones((2, 4)), np.ones(4), ValueError, "has 2 rows"),
        ((-1, 2), np.ones((2, 4)), np.ones(4), ValueError, "negative"),
        ((1, 1), np.ones((3, 4)), np.ones(5), ValueError, "B has 5"),
        ((1, 0), [[1, 1, 1], [1, np.nan, 0]], np.ones(3), ValueError, r"A\[2, 1\]"),
        ((1, 1), np.ones((3, 2)), np.ones(2), backsolve.SingularError, "singular"),
    ],
)
def test_bad_bands_are_refused(widths, ab, b, error, words):
    with pytest.raises(error, match=words):
        backsolve.solve_banded(widths, ab, b)


@pytest.mark.parametrize("dtype", DTYPES)
@pytest.mark.parametrize(
    ("a_shape", "b_shape"),
    [
        ((50, 3, 3), (3,)),
        ((50, 3, 3), (3, 2)),
        ((3, 3, 3), (3, 3)),
        ((37, 17, 17), (37, 17, 1)),
        ((4, 1, 5, 5), (6, 5, 2)),
        ((5, 5), (2, 3, 5, 4)),
        ((3, 90, 90), (3, 90, 70)),
        ((0, 4, 4), (4,)),
        ((2, 0, 0), (2, 0, 3)),
        ((2, 3, 3), (2, 3, 0)),
    ],
)
def test_stacks_broadcast_as_in_numpy(dtype, a_shape, b_shape):
    n = a_shape[-1]
    a, b = random(a_shape, dtype) + (2 * np.sqrt(n) * np.eye(n)[::-1]).astype(dtype), random(b_shape, dtype)
    for view in (a, a.swapaxes(-1, -2), np.asfortranarray(a), a[..., ::-1, :]):
        x = backsolve.solve(view, b)
        assert x.dtype == dtype
        assert close(x, np.linalg.solve(view, b), dtype)


def test_a_failed_member_is_named_and_the_others_are_kept():
    a = np.tile(np.diag([2.0, 3, 4]), (3, 1, 1))
    a[2, 1] = 0
    with pytest.raises(backsolve.SingularError, match="member 2") as caught:
        backsolve.solve(a, [2, 3, 4])
    error = pickle.loads(pickle.dumps(caught.value))
    assert error.members == [2]
    assert np.allclose(error.x[:2], 1)
    assert np.isnan(error.x[2]).all()

    a = np.stack([a, a])
    a[1, 0, 0, 2] = np.inf
    with pytest.raises(ValueError, match=r"member 3 .*A\[0, 2\] is inf") as caught:
        backsolve.solve(a, [2, 3, 4])
    assert caught.value.members == [(0, 2), (1, 0), (1, 2)]


@pytest.mark.parametrize(
    ("a_shape", "b_shape"), [((2, 3, 4), (3,)), ((2, 3, 3), (4,)), ((2, 3, 3), (5, 3, 1))]
)
def test_stacks_of_the_wrong_shape_are_refused(a_shape, b_shape):
    with pytest.raises(ValueError, match=r"square|rows|broadcast"):
        backsolve.solve(np.ones(a_shape), np.ones(b_shape))
