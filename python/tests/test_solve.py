"""Answers, options and reports."""

import pickle

import numpy as np
import pytest

import backsolve
from systems import DTYPES, LARGE, assert_solves, conditioned, definite, general, random


@pytest.mark.parametrize("dtype", DTYPES)
@pytest.mark.parametrize("make", [general, definite])
@pytest.mark.parametrize(("n", "columns"), [(1, None), (4, 1), (37, 5), (130, 150), (LARGE, None)])
def test_agrees_with_numpy(dtype, make, n, columns):
    a, b = make(n, dtype, columns)
    x, expected = backsolve.solve(a, b), np.linalg.solve(a, b)
    assert x.dtype == dtype
    assert_solves(a, b, x)
    assert np.abs(x - expected).max() <= 1e3 * n * np.finfo(dtype).eps * np.abs(expected).max()


@pytest.mark.parametrize("dtype", DTYPES)
@pytest.mark.parametrize("method", ["lu", "cholesky", "qr"])
def test_the_method_asked_for_runs(dtype, method):
    a, b = definite(90, dtype, columns=3)
    x, report = backsolve.solve(a, b, method=method, report=True)
    assert report.method == method
    assert_solves(a, b, x)


@pytest.mark.parametrize(("make", "method"), [(general, "lu"), (definite, "cholesky")])
@pytest.mark.parametrize(("precision", "factors"), [("auto", "f32"), ("full", "f64")])
def test_the_report_says_what_happened(make, method, precision, factors):
    a, b = make(1000)
    x, report = backsolve.solve(a, b, precision=precision, report=True)
    assert_solves(a, b, x)
    assert (report.status, report.method, report.precision) == ("solved", method, factors)
    assert 0 <= report.backward_error <= 40 * 2.0**-53
    assert report.iterations > 0 or precision == "full"
    assert report.seconds > 0
    assert report.kernels in ("avx512", "avx2", "neon", "portable")
    assert report.abandoned == ()
    assert pickle.loads(pickle.dumps(report)) == report


def test_moving_up_is_reported():
    a, b = conditioned(LARGE, 1e12), random(LARGE)
    x, report = backsolve.solve(a, b, report=True)
    assert_solves(a, b, x)
    assert report.precision == "f64"
    assert "f32" in report.abandoned[0]


@pytest.mark.parametrize("threads", [1, 3, 7])
def test_the_same_call_gives_the_same_bits(threads):
    a, b = general(LARGE, columns=2)
    first, *others = (backsolve.solve(a, b, threads=threads) for _ in range(4))
    assert_solves(a, b, first)
    assert all(x.tobytes() == first.tobytes() for x in others)


@pytest.mark.parametrize("make", [general, definite])
@pytest.mark.parametrize("order", ["C", "F"])
@pytest.mark.parametrize("precision", ["auto", "full"])
def test_inputs_are_unchanged(make, order, precision):
    originals = make(LARGE, columns=2)
    a, b = (operand.copy(order) for operand in originals)
    backsolve.solve(a, b, precision=precision)
    assert all(map(np.array_equal, (a, b), originals))


def test_an_ill_conditioned_matrix_is_refused_unless_allowed():
    a, b = conditioned(50, 1e19), random(50)
    with pytest.raises(backsolve.SingularError, match=r"allow.ill.conditioned") as refusal:
        backsolve.solve(a, b)
    assert 0 <= refusal.value.rcond < 2.0**-53
    assert_solves(a, b, backsolve.solve(a, b, allow_ill_conditioned=True))


def test_errors_are_numpys_and_survive_pickling():
    assert issubclass(backsolve.ConvergenceError, np.linalg.LinAlgError)
    with pytest.raises(np.linalg.LinAlgError) as refusal:
        backsolve.solve([[0.0]], [1.0])
    copy = pickle.loads(pickle.dumps(refusal.value))
    assert (type(copy), str(copy), copy.rcond) == (backsolve.SingularError, str(refusal.value), 0)


@pytest.mark.parametrize(
    ("option", "value"),
    [("method", "fastest"), ("precision", "half"), ("device", "abacus"), ("threads", 0), ("threads", -1)]
    + [("tol", tol) for tol in (-1.0, np.nan)],
)
def test_a_bad_option_is_named(option, value):
    with pytest.raises(ValueError, match=option):
        backsolve.solve(np.eye(2), np.ones(2), **{option: value})


def test_a_method_that_does_not_fit_says_why():
    with pytest.raises(ValueError, match=r"symmetric|Hermitian"):
        backsolve.solve(*general(5), method="cholesky")


def test_an_unavailable_device_is_an_error():
    with pytest.raises(RuntimeError, match=r"(?i)cuda"):
        backsolve.solve(*general(5), device="cuda")


@pytest.mark.parametrize("condition", [1e2, 1e3, 1e4, 1e5, 1e6])
def test_low_precision_factors_leave_no_more_error_than_lapack(condition):
    n, rng = LARGE, np.random.default_rng(LARGE)
    q, b = np.linalg.qr(rng.normal(size=(n, n)))[0], rng.uniform(-0.5, 0.5, n)
    for spectrum in (np.geomspace(1, 1 / condition, n), np.append(1, np.full(n - 1, 1 / condition))):
        a = (q * spectrum) @ q.T
        a = (a + a.T) / 2
        x, theirs = backsolve.solve(a, b), np.linalg.solve(a, b)
        exact = x + np.linalg.solve(a, (b - a.astype(np.longdouble) @ x).astype(float)).astype(np.longdouble)
        assert abs(x - exact).max() <= 1.5 * abs(theirs - exact).max()
