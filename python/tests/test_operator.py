"""`backsolve.operator`, against dense products and inside SciPy's solvers."""

import pickle

import numpy as np
import pytest
import scipy.sparse.linalg

import backsolve
from systems import DTYPES, assert_solves, grid, random, scattered, unaligned


def assert_matches(found, expected):
    assert (type(found), found.dtype, found.shape) == (np.ndarray, expected.dtype, expected.shape)
    assert np.allclose(found, expected, rtol=0, atol=200 * np.finfo(expected.dtype).eps)


@pytest.mark.parametrize("columns", [(), (0,), (1,), (3,), (40,)])
@pytest.mark.parametrize("x_type", DTYPES)
@pytest.mark.parametrize("a_type", DTYPES)
def test_products_match_numpy(a_type, x_type, columns):
    a = scattered(70, 90, a_type)
    op, a = backsolve.operator(a), a.toarray()
    for view, dense in ((op, a), (op.T, a.T), (op.H, a.conj().T), (op.T.H, a.conj()), (op.H.H, a)):
        assert (view.shape, view.dtype, view.nnz) == (dense.shape, a_type, np.count_nonzero(a))
        x, y = (random((length, *columns), x_type) for length in dense.shape[::-1])
        for product in (view @ x, view.dot(x), view.matvec(x), view.matmat(x)):
            assert_matches(product, dense @ x)
        for product in (view.rmatvec(y), view.rmatmat(y)):
            assert_matches(product, dense.conj().T @ y)
        assert_matches(y.T @ view, y.T @ dense)


def test_x_may_be_any_array_like():
    a, x = grid(60)
    op = backsolve.operator(a, threads=2)
    for form in (x, x.tolist(), np.repeat(x, 2)[::2], x.astype(x.dtype.newbyteorder()), unaligned(x)):
        assert_matches(op @ form, a @ x)
    assert_matches(op @ np.ones(3600, int), a @ np.ones(3600))
    assert not np.shares_memory(op @ x, op @ x)


def test_it_keeps_its_own_copy_and_can_be_pickled():
    a, x = scattered(50, 50, np.complex128), random(50)
    op, expected = backsolve.operator(a).H, a.conj().T @ x
    a.data[:] = 0
    for copy in (op, pickle.loads(pickle.dumps(op)), backsolve.operator(op)):
        assert_matches(copy @ x, expected)
    assert op.storage in repr(op)


def test_bad_input_is_an_error():
    a = scattered(7, 9)
    op = backsolve.operator(a)
    for x, message in ((np.ones(7), "7 rows, but the product needs 9"), (2.0, "dimensions")):
        with pytest.raises(ValueError, match=message):
            op @ x
    with pytest.raises(ValueError, match="threads"):
        backsolve.operator(a, threads=0)
    with pytest.raises(TypeError, match="sparse matrix"):
        backsolve.operator(a.toarray())


def test_scipy_can_use_it():
    (a, b), linalg = grid(12), scipy.sparse.linalg
    op, x = backsolve.operator(a), np.linalg.solve(a.toarray(), b)
    for found in (linalg.cg(op, b, rtol=1e-10), linalg.gmres(op, b, rtol=1e-10), linalg.lsqr(op, b, 0, 0, 0)):
        assert np.allclose(found[0], x)
    assert np.allclose(linalg.eigsh(op, 2)[0], np.linalg.eigvalsh(a.toarray())[-2:])
    assert np.allclose(linalg.aslinearoperator(op).H @ np.eye(144), a.toarray())


def test_solve_has_its_entries():
    a, b = scattered(60, 60, np.complex64), random(60, np.complex128)
    op, a = backsolve.operator(a), a.toarray()
    for view, dense in ((op, a), (op.T, a.T), (op.H, a.conj().T), (op.T.H, a.conj())):
        for side in (b, b.astype(np.complex64)):
            assert_solves(dense, side, backsolve.solve(view, side, method="lu"))
