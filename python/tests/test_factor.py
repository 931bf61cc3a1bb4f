"""Kept factors."""

import numpy as np
import pytest

import backsolve
from systems import DTYPES, assert_solves, conditioned, definite, general, random

TRANSPOSES = [
    *((word, np.asarray) for word in (False, "N")),
    *((word, np.transpose) for word in (True, "T")),
    *((word, lambda a: a.conj().T) for word in ("C", "H")),
]


@pytest.mark.parametrize("dtype", DTYPES)
@pytest.mark.parametrize(("make", "method"), [(general, "lu"), (general, "qr"), (definite, "cholesky")])
def test_solves_and_transposed_solves(dtype, make, method):
    a, b = make(70, dtype, columns=3)
    factors = backsolve.factor(a, method=method)
    assert (factors.shape, factors.dtype, factors.report.method) == (a.shape, dtype, method)
    for word, apply in TRANSPOSES:
        x, report = factors.solve(b, transpose=word, report=True)
        assert (x.dtype, report.method) == (dtype, method)
        assert_solves(apply(a), b, x)
    assert_solves(a, b[:, 1], factors.solve(b[:, 1]))


@pytest.mark.parametrize("dtype", DTYPES)
@pytest.mark.parametrize(("make", "method"), [(general, "lu"), (general, "qr"), (definite, "cholesky")])
@pytest.mark.parametrize("n", [0, 1, 6, 71])
def test_slogdet_agrees_with_numpy(dtype, make, method, n):
    a, _ = make(n, dtype)
    tolerance = 1e4 * float(np.finfo(dtype).eps)
    expected = tuple(np.linalg.slogdet(a))
    assert backsolve.factor(a, method=method).slogdet() == pytest.approx(expected, tolerance, tolerance)


@pytest.mark.parametrize("condition", [1e2, 1e10])
def test_rcond_is_near_the_truth(condition):
    a = conditioned(80, condition)
    assert 0.1 < backsolve.factor(a).rcond() * np.linalg.cond(a, 1) < 10


@pytest.mark.parametrize("a_type", [np.int32, *DTYPES])
@pytest.mark.parametrize("b_type", [np.int32, *DTYPES])
def test_dtypes_promote_as_in_solve(a_type, b_type):
    a, b = (100 * random((9, 9), np.result_type(a_type, 1.0))).astype(a_type), np.arange(9).astype(b_type)
    factors = backsolve.factor(a)
    for word, apply in TRANSPOSES:
        x = factors.solve(b, transpose=word)
        assert x.dtype == np.linalg.solve(a, b).dtype
        assert_solves(apply(a), b, x)


def test_later_changes_to_the_matrix_do_not_reach_the_factors():
    a, b = general(50)
    original = a.copy()
    factors = backsolve.factor(a)
    a[:] = np.nan
    assert_solves(original, b, factors.solve(b))


def test_bad_input():
    with pytest.raises(backsolve.SingularError):
        backsolve.factor([[2, 4], [1, 2]])
    with pytest.raises(ValueError, match="square"):
        backsolve.factor(np.ones((2, 3)))
    factors = backsolve.factor(np.eye(2))
    with pytest.raises(ValueError, match="rows"):
        factors.solve(np.ones(3))
    with pytest.raises(ValueError, match=r"NaN|finite"):
        factors.solve([1, np.nan])
    with pytest.raises(ValueError, match="transpose"):
        factors.solve(np.ones(2), transpose="sideways")
