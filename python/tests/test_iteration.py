"""Iterative methods, and the operators, preconditioners and callbacks that a caller gives them."""

import pickle
from types import SimpleNamespace

import numpy as np
import pytest
import scipy.sparse
from scipy.sparse.linalg import LinearOperator, aslinearoperator, spilu

import backsolve
from systems import DTYPES, assert_solves, chain, grid, random, scattered

METHODS = ["cg", "minres", "gmres", "bicgstab"]
FORMS = {
    "sparse": lambda a: a,
    "dense": lambda a: a.toarray(),
    "tuned": backsolve.operator,
    "products": aslinearoperator,
}
every_form = pytest.mark.parametrize("form", FORMS.values(), ids=FORMS)
every_method = pytest.mark.parametrize("method", METHODS)


def residual(a, b, x):
    return np.linalg.norm(b - a @ x) / np.linalg.norm(b)


def failure(a, b, **options):
    with pytest.raises(backsolve.ConvergenceError) as caught:
        backsolve.solve(a, b, **options)
    return caught.value


@every_form
@every_method
@pytest.mark.parametrize("dtype", DTYPES)
def test_every_method_passes_the_check(form, method, dtype):
    a, b = grid(12, dtype)
    x, report = backsolve.solve(form(a), b, method=method, report=True)
    assert (report.method, x.dtype) == (method, dtype)
    assert_solves(a.toarray(), b, x)


@every_form
def test_tol_bounds_the_residual_that_is_reported(form):
    a, b = grid(20)
    x, report = backsolve.solve(form(a), b, method="cg", tol=1e-6, report=True)
    assert 1e-9 < report.residual <= 1e-6
    assert report.residual == pytest.approx(residual(a, b, x))


@pytest.mark.parametrize("word", ["none", "jacobi", "ic", "ilu", "multigrid"])
def test_a_preconditioner_can_be_named(word):
    a, b = grid(20)
    x, report = backsolve.solve(a, b, preconditioner=word, report=True)
    assert (report.preconditioner or "none") == word
    assert_solves(a.toarray(), b, x)


@every_form
def test_the_callers_preconditioner_may_take_any_form(form):
    a, b = scattered(80, 80), random(80)
    inverse = np.linalg.inv(a.toarray())
    sparse = scipy.sparse.csr_matrix(inverse)
    matrices = inverse, inverse.tolist(), sparse, aslinearoperator(inverse), backsolve.operator(sparse)
    for preconditioner in (spilu(a.tocsc(), 0).solve, lambda r: inverse @ r[:, None], *matrices):
        x, report = backsolve.solve(form(a), b, preconditioner=preconditioner, tol=1e-10, report=True)
        assert (report.preconditioner, report.iterations <= 2) == ("custom", True)
        assert residual(a, b, x) <= 1e-10


def test_a_function_may_keep_or_change_its_argument_and_reuse_its_result():
    (a, b), kept, result = grid(8), [], np.empty(64)

    def matvec(x):
        result[:] = a @ x
        x[:] = len(kept)
        kept.append(x)
        return result

    assert_solves(a.toarray(), b, backsolve.solve(SimpleNamespace(shape=a.shape, matvec=matvec), b))
    assert all(np.all(x == number) for number, x in enumerate(kept))


def test_an_operators_dtype_takes_part_in_promotion():
    a = scattered(30, 30, np.complex128)
    assert residual(a, np.ones(30), backsolve.solve(aslinearoperator(a), np.ones(30, np.float32))) < 1e-13


@pytest.mark.parametrize(
    ("function", "error", "message"),
    [
        (lambda x: x[1:], ValueError, r"length 9, but its shape is \(8,\)"),
        (lambda x: 1j * x, ValueError, "complex numbers for a real system"),
        (lambda x: None, TypeError, "not NoneType"),
        (lambda x: 1 // 0, ZeroDivisionError, "zero"),
    ],
)
def test_a_function_that_fails_ends_the_solve(function, error, message):
    a, b = grid(3)
    with pytest.raises(error, match=message):
        backsolve.solve(a, b, preconditioner=function)
    with pytest.raises(error, match=message):
        backsolve.solve(SimpleNamespace(shape=a.shape, matvec=function), b)


@pytest.mark.parametrize(
    ("options", "error", "message"),
    [
        ({"x0": np.ones(8)}, ValueError, "x0 has the shape"),
        ({"x0": np.ones(9, complex)}, ValueError, "x0 is complex"),
        ({"x0": np.full(9, np.nan)}, ValueError, "X0"),
        ({"maxiter": -1}, ValueError, "maxiter"),
        ({"restart": 0}, ValueError, "restart"),
        ({"preconditioner": "magic"}, ValueError, "jacobi"),
        ({"preconditioner": np.eye(8)}, ValueError, "preconditioner has the shape"),
        ({"preconditioner": 3}, TypeError, "preconditioner must be"),
        ({"preconditioner": "ilu", "method": "lu"}, ValueError, "takes no preconditioner"),
        ({"callback": 3}, TypeError, "callback must be"),
    ],
)
def test_bad_options_are_errors(options, error, message):
    with pytest.raises(error, match=message):
        backsolve.solve(*grid(3), **options)


def test_what_products_alone_cannot_do_is_an_error():
    a, b = aslinearoperator(chain(9)), np.ones(9)
    for call in (lambda: backsolve.factor(a), lambda: backsolve.lstsq(a, b)):
        with pytest.raises(TypeError, match="needs the entries"):
            call()
    for options in ({"method": "lu"}, {"preconditioner": "ilu"}):
        with pytest.raises(ValueError, match="needs the entries"):
            backsolve.solve(a, b, **options)
    with pytest.raises(ValueError, match="A has 9 rows, but B has 8"):
        backsolve.solve(a, b[1:])
    with pytest.raises(ValueError, match="square"):
        backsolve.solve(LinearOperator((9, 8), abs, dtype=float), b)


@every_form
def test_the_callback_hears_each_iteration(form):
    (a, b), heard = grid(12), []
    _, report = backsolve.solve(
        form(a), b, method="cg", callback=lambda *step: heard.append(step), report=True
    )
    assert [iteration for iteration, _ in heard] == list(range(1, report.iterations + 1))
    assert heard[-1][1] < 1e-10 < heard[0][1]


def test_the_callback_can_stop_the_iteration_or_raise():
    def stop(iteration, residual):
        if iteration == 5:
            raise StopIteration

    error = failure(*grid(12), method="cg", callback=stop)
    assert (error.report.iterations, error.reason) == (5, "callback")
    with pytest.raises(ZeroDivisionError):
        backsolve.solve(*grid(12), method="cg", callback=lambda *_: 1 // 0)


@every_form
@pytest.mark.parametrize("shape", [(400,), (400, 1), (400, 3)])
def test_a_failure_has_the_best_iterate_to_go_on_from(form, shape):
    a, b = grid(20)[0], random(shape)
    error = pickle.loads(pickle.dumps(failure(form(a), b, method="cg", maxiter=4)))
    assert (error.report.status, error.report.method, error.x.shape) == ("not_converged", "cg", shape)
    assert error.reason == "iteration_cap"
    assert "the iteration cap was reached" in str(error)
    assert error.report.residual == pytest.approx(
        residual(a, *(v.reshape(400, -1)[:, 0] for v in (b, error.x)))
    )
    assert_solves(a.toarray(), b, backsolve.solve(form(a), b, method="cg", x0=error.x))


@every_form
@every_method
def test_nothing_to_do_takes_no_iterations(form, method):
    a, ones = chain(50), np.ones(50)
    for b, x0, expected in ((0 * ones, None, 0 * ones), (a @ ones, ones.tolist(), ones)):
        x, report = backsolve.solve(form(a), b, method=method, x0=x0, report=True)
        assert (report.iterations, x.tolist()) == (0, expected.tolist())


@every_form
@every_method
def test_the_preconditioned_residual_does_not_decide(form, method):
    a = form(scipy.sparse.diags_array([1.0, 2.0]))
    try:
        x = backsolve.solve(a, [1, 2], method=method, preconditioner=np.diag([1, 1e-14]), tol=1e-10)
    except backsolve.ConvergenceError:
        return
    assert np.allclose(x, 1)


@every_form
def test_the_cap_need_not_be_a_multiple_of_the_restart(form):
    options = {"method": "gmres", "preconditioner": "none", "restart": 4, "maxiter": 6, "tol": 1e-12}
    assert failure(form(chain(50)), np.ones(50), **options).report.iterations <= 6


@every_form
@pytest.mark.parametrize("method", ["auto", *METHODS])
def test_a_huge_iterate_does_not_pass(form, method):
    a = chain(200)
    a[0, 0] = a[-1, -1] = 1
    with pytest.raises((backsolve.SingularError, backsolve.ConvergenceError)):
        backsolve.solve(form(a), np.eye(200)[0], method=method)


def test_stagnation_is_a_failure_that_auto_avoids():
    a, b = scipy.sparse.csr_array(np.roll(np.eye(8), 1, axis=0)), np.eye(8)[0]
    for form in FORMS.values():
        failure(form(a), b, method="gmres", restart=4)
    assert np.array_equal(a @ backsolve.solve(a, b, restart=4), b)
