"""Least squares, with NumPy as the oracle."""

import numpy as np
import pytest
from numpy.typing import DTypeLike, NDArray

import backsolve
from systems import DTYPES, random

Shape = tuple[int, int]


def with_values(shape: Shape, values: NDArray, dtype: DTypeLike = np.float64) -> NDArray:
    wide = np.promote_types(dtype, np.float64)
    u, v = (np.linalg.qr(random((side, len(values)), wide, seed))[0] for seed, side in enumerate(shape))
    return ((u * values) @ v.conj().T).astype(dtype)


def numpy_lstsq(a: NDArray, b: NDArray) -> tuple[NDArray, int]:
    x, _, rank, _ = np.linalg.lstsq(a, b, rcond=float(np.finfo(a.dtype).eps) * max(a.shape))
    return x, rank


@pytest.mark.parametrize("dtype", DTYPES)
@pytest.mark.parametrize("shape", [(1, 1), (9, 1), (1, 9), (40, 40), (200, 90), (90, 200)])
@pytest.mark.parametrize("share", [1, 0.6, 0])
@pytest.mark.parametrize("sides", [(), (3,), (250,)])
def test_agrees_with_numpy(dtype: DTypeLike, shape: Shape, share: float, sides: tuple[int, ...]) -> None:
    a = with_values(shape, np.linspace(1, 0.2, int(share * min(shape))), dtype)
    b = random((shape[0], *sides), dtype, seed=5)
    x, report = backsolve.lstsq(a, b, report=True)
    expected, rank = numpy_lstsq(a, b)
    assert (x.shape, x.dtype, report.rank) == (expected.shape, expected.dtype, rank)
    assert np.linalg.norm(x - expected) <= 200 * np.finfo(dtype).eps * np.linalg.norm(expected)


@pytest.mark.parametrize("shape", [(900, 400), (400, 900)])
def test_a_rank_deficient_matrix_large_enough_for_threads(shape: Shape) -> None:
    a, b = random((shape[0], 300)) @ random((300, shape[1]), seed=1), random(shape[0])
    x, report = backsolve.lstsq(a, b, report=True)
    assert report.rank == 300
    np.testing.assert_allclose(x, numpy_lstsq(a, b)[0], rtol=0, atol=1e-12 * np.abs(x).max())
    np.testing.assert_array_equal(x, backsolve.lstsq(a, b))


@pytest.mark.parametrize("shape", [(300, 60), (60, 60), (60, 300)])
@pytest.mark.parametrize(
    ("dtype", "condition"), [(np.float32, 1e4), *((np.float64, 10.0**digits) for digits in (4, 8, 12, 13))]
)
def test_is_as_accurate_as_numpy(shape: Shape, dtype: DTypeLike, condition: float) -> None:
    a = with_values(shape, np.geomspace(1, 1 / condition, 60), dtype)
    # Within the row space, so that it is the answer of least norm.
    exact = a.T.astype(np.longdouble) @ random((shape[0], 8))
    b = (a @ exact).astype(dtype)
    ours, theirs = (np.linalg.norm(x - exact) for x in (backsolve.lstsq(a, b), numpy_lstsq(a, b)[0]))
    assert ours <= 4 * theirs


@pytest.mark.parametrize("dtype", DTYPES)
def test_the_rank_is_numpys_where_no_gap_shows_it(dtype: DTypeLike) -> None:
    a = with_values((400, 150), np.geomspace(1, 1e-18, 150), dtype)
    assert backsolve.lstsq(a, a[:, 0], report=True)[1].rank == np.linalg.matrix_rank(a)


def test_a_triangle_whose_diagonal_hides_its_rank() -> None:
    a = np.eye(80) - np.triu(np.ones((80, 80)), 1)
    x, report = backsolve.lstsq(a, np.ones(80), report=True)
    assert report.rank == 79
    np.testing.assert_allclose(x, numpy_lstsq(a, np.ones(80))[0], atol=1e-12)


def test_lists_of_integers_and_the_report() -> None:
    x, report = backsolve.lstsq([[1, 1], [2, 2], [3, 3], [4, 4]], [2, 4, 6, 8], report=True)
    np.testing.assert_allclose(x, [1, 1], rtol=1e-15)
    assert (report.status, report.method, report.rank) == ("solved", "svd", 1)
    assert backsolve.solve([[1]], [1], report=True)[1].rank is None


@pytest.mark.parametrize(("shape", "sides"), [((0, 0), ()), ((0, 3), (2,)), ((3, 0), ()), ((3, 2), (0,))])
def test_empty(shape: Shape, sides: tuple[int, ...]) -> None:
    x = backsolve.lstsq(np.ones(shape), np.ones((shape[0], *sides)))
    np.testing.assert_array_equal(x, np.zeros((shape[1], *sides)), strict=True)


@pytest.mark.parametrize(
    ("a", "b", "method", "message"),
    [
        ([[1, 2, np.nan]], [1], "auto", r"A\[0, 2\]"),
        ([[1], [2]], [1, np.inf], "auto", r"B\[1, 0\]"),
        ([[1], [2]], [1], "auto", "2 rows"),
        ([1, 2], [1, 2], "auto", "2 dimensions"),
        ([[1], [2]], [1, 2], "cholesky", "qr or svd"),
    ],
)
def test_bad_input(a: list, b: list, method: str, message: str) -> None:
    with pytest.raises(ValueError, match=message):
        backsolve.lstsq(a, b, method=method)
