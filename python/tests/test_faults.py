"""Inputs of the kinds that have broken other solvers."""

import mmap

import numpy as np
import pytest

import backsolve
from systems import DTYPES, LARGE, assert_solves, general, random

every_dtype = pytest.mark.parametrize("dtype", DTYPES)


@pytest.fixture(params=["auto", "full", "lu", "qr", "kept factors"])
def solve(request):
    """Each way to solve a general system."""
    if request.param == "kept factors":
        return lambda a, b: backsolve.factor(a).solve(b)
    options = {"precision": "full"} if request.param == "full" else {"method": request.param}
    return lambda a, b: backsolve.solve(a, b, **options)


def assert_ones(x):
    np.testing.assert_allclose(x, 1, rtol=32 * np.finfo(x.dtype).eps)


def tridiagonal(n):
    return 4 * np.eye(n) + np.eye(n, k=1) + np.eye(n, k=-1)


@every_dtype
@pytest.mark.parametrize(
    "a", [np.diag([3, 0, 5]), [[0]], [[2, 4], [1, 2]], [[0.3, 0.7, 1.1], [0.2, 0.9, 0.4], [0.5, 1.6, 1.5]]]
)
def test_singular(solve, dtype, a):
    with pytest.raises(backsolve.SingularError):
        solve(np.array(a, dtype), np.ones(len(a), dtype))


def test_singular_with_a_consistent_right_hand_side(solve):
    a, x = general(LARGE)
    a[-1] = a[0] + a[1]
    with pytest.raises(backsolve.SingularError):
        solve(a, a @ x)


def test_a_huge_answer_does_not_pass_as_backward_stable(solve):
    a = 6 * np.eye(200) - tridiagonal(200)
    a[0, 0] = a[-1, -1] = 1
    with pytest.raises(backsolve.SingularError):
        solve(a, np.eye(200)[0])


@pytest.mark.parametrize("dtype", [np.complex64, np.complex128])
def test_complex_symmetric_is_not_hermitian(solve, dtype):
    assert_ones(solve(np.array([[3, 1j], [1j, 2]], dtype), np.array([3 + 1j, 2 + 1j], dtype)))


@every_dtype
@pytest.mark.parametrize(
    "a", [[[1, 3], [3, 2]], [[1e-18, 1], [1, 1]]], ids=["Cholesky fails", "a pivot is needed"]
)
def test_symmetric_but_indefinite(solve, dtype, a):
    a = np.array(a, dtype)
    assert_ones(solve(a, a.sum(axis=1)))


def test_one_stray_entry_in_a_band():
    for position in np.ndindex(40, 40):
        a = tridiagonal(40)
        a[position] += 1
        assert_ones(backsolve.solve(a, a.sum(axis=1)))


@every_dtype
@pytest.mark.parametrize("n", [60, 140])
def test_pivot_growth(dtype, n):
    a, b = (2 * np.eye(n) - np.tri(n)).astype(dtype), random(n, dtype)
    a[:, -1] = 1
    assert_solves(a, b, backsolve.solve(a, b))
    assert_solves(a, b, backsolve.solve(a, b, precision="full"))
    assert_solves(a, b, backsolve.factor(a).solve(b))


@pytest.mark.parametrize("n", [5, LARGE])
def test_subnormal_pivots(solve, n):
    a = np.ldexp(tridiagonal(n), -1040)
    assert_ones(solve(a, a.sum(axis=1)))


@pytest.mark.parametrize("scale", [1e-20, 1e120])
def test_no_absolute_threshold(solve, scale):
    a = np.array([[2, 1], [1, 3]]) * scale
    assert_ones(solve(a, a.sum(axis=1)))


@pytest.mark.parametrize("scale", [1, 1e39, 1e-46])
def test_entries_outside_the_range_of_f32(solve, scale):
    a, b = general(LARGE, columns=3)
    a, b = a * scale, b * [1e-30, 1, 1e30]
    assert_solves(a, b, solve(a, b))


def test_singular_in_f32_only(solve):
    a, b = general(LARGE)
    a[:2], a[:, :2] = 0, 0
    a[:2, :2] = [[1, 1], [1, 1 + 2.0**-30]]
    assert_solves(a, b, solve(a, b))


@every_dtype
@pytest.mark.parametrize("a", [np.diag([4, np.nan, 9]), np.full((3, 3), np.nan), [[np.inf, 2], [1, 3]]])
def test_non_finite_input(solve, dtype, a):
    a = np.array(a, dtype)
    for operands in ((a, np.ones(len(a), dtype)), (np.eye(len(a), dtype=dtype), a)):
        with pytest.raises(ValueError, match=r"NaN|inf|finite"):
            solve(*operands)


@every_dtype
def test_a_zero_right_hand_side(solve, dtype):
    a, b = general(LARGE, dtype)
    assert not solve(a, 0 * b).any()


def test_offsets_past_32_bits(solve):
    # Only the three pages that are touched take memory.
    row_bytes = 4 * (2**30 + 16)
    memory = mmap.mmap(-1, 2 * row_bytes + 12)
    a = np.ndarray((3, 3), np.float32, memory, strides=(row_bytes, 4))
    a[:] = [[4, 1, 2], [0, 5, 1], [1, 3, 6]]
    assert_ones(solve(a, a.sum(axis=1)))
    assert_ones(solve(a.T, a.sum(axis=0)))


@pytest.mark.parametrize("seed", range(20))
def test_a_large_random_f32_matrix_is_not_refused(seed):
    rng = np.random.default_rng(seed)
    a, b = (rng.random(shape, np.float32) - np.float32(0.5) for shape in ((6000, 6000), 6000))
    assert_solves(a, b, backsolve.solve(a, b))
