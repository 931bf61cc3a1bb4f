"""SciPy's sparse matrices as the A of `solve`, `factor` and `lstsq`."""

import pickle
import tracemalloc

import numpy as np
import pytest
import scipy.sparse

import backsolve
from systems import DTYPES, assert_solves, chain, grid, random, scattered, unaligned

CALLS = {
    "solve": backsolve.solve,
    "lstsq": backsolve.lstsq,
    "factor": lambda a, b: backsolve.factor(a).solve(b),
    "operator": lambda a, b: backsolve.solve(backsolve.operator(a), b),
}
# Dense storage of this order would take hundreds of gigabytes.
VAST = 300_000


@pytest.mark.parametrize("dtype", DTYPES)
@pytest.mark.parametrize("kind", ["array", "matrix"])
@pytest.mark.parametrize("name", ["csr", "csc", "coo", "bsr", "lil", "dok"])
def test_every_format_is_solved(name, kind, dtype):
    a, b = getattr(scipy.sparse, f"{name}_{kind}")(scattered(200, 200, dtype)), random((200, 2), dtype)
    for x in (backsolve.solve(a, b), backsolve.factor(a).solve(b)):
        assert (type(x), x.dtype) == (np.ndarray, dtype)
        assert_solves(a.toarray(), b, x)


@pytest.mark.parametrize("attribute", ["indptr", "indices", "data"])
@pytest.mark.parametrize(
    "change",
    [
        lambda array: np.repeat(array, 2)[::2],
        lambda array: array[::-1].copy()[::-1],
        lambda array: array.astype(array.dtype.newbyteorder()),
        unaligned,
        *(lambda array, dtype=dtype: array.astype(dtype) for dtype in (np.int16, np.int32, np.int64)),
    ],
)
def test_each_array_may_have_any_layout_and_width(attribute, change):
    a, b = grid(10)
    x = backsolve.solve(a, b)
    setattr(a, attribute, change(getattr(a, attribute)))
    assert np.array_equal(backsolve.solve(a, b), x)


@pytest.mark.parametrize("name", ["csr", "csc", "coo"])
def test_the_arrays_are_not_copied(name):
    a, b = chain(VAST).asformat(name), np.ones(VAST)
    tracemalloc.start()
    backsolve.solve(a, b)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < VAST


@pytest.mark.parametrize("call", CALLS)
@pytest.mark.parametrize("name", ["csr", "csc", "coo"])
def test_untidy_input_is_summed_and_left_as_it_was(name, call):
    values, inner = [1.0, 2.0, 3.0, 0.0, 4.0], [1, 0, 0, 0, 1]
    arrays = (values, ([0, 0, 0, 1, 1], inner)) if name == "coo" else (values, inner, [0, 3, 5])
    a, b = getattr(scipy.sparse, f"{name}_array")(arrays, shape=(2, 2)), np.array([1.0, 2.0])
    before = pickle.dumps(a)
    x = CALLS[call](a, b)
    assert pickle.dumps(a) == before
    assert np.allclose(x, np.linalg.solve(a.toarray(), b))


@pytest.mark.parametrize("b_type", [np.int8, *DTYPES])
@pytest.mark.parametrize("a_type", [bool, np.int32, *DTYPES])
def test_dtypes_promote_as_in_numpy(a_type, b_type):
    a, b = np.triu(np.ones((3, 3), a_type)), np.ones(3, b_type)
    expected = np.linalg.solve(a, b)
    for call in CALLS.values():
        x = call(scipy.sparse.csr_array(a), b)
        assert x.dtype == expected.dtype
        assert np.allclose(x, expected, atol=1e-6)


@pytest.mark.parametrize("call", CALLS)
@pytest.mark.parametrize(
    ("name", "attribute", "position", "value", "message"),
    [
        ("csr", "indices", 4, 9, "entry 4 .* column index 9"),
        ("csc", "indices", 2, -1, "entry 2 .* row index -1"),
        ("csr", "indptr", 2, 1, "offset 2 .* is 1"),
        ("csc", "indptr", 9, 99, "offset 9 .* is 99"),
        ("coo", "row", 3, 9, "entry 3 .* row index 9"),
        ("csr", "data", 1, np.nan, r"A\[0, 1\] is NaN"),
    ],
)
def test_broken_arrays_are_errors_that_name_the_position(call, name, attribute, position, value, message):
    a = chain(9).asformat(name)
    getattr(a, attribute)[position] = value
    with pytest.raises(ValueError, match=message):
        CALLS[call](a, np.ones(9))


def test_bad_shapes_are_errors():
    short = chain(9)
    short.indptr = short.indptr[:-1]
    for a, rows, message in [(short, 9, "10 offsets"), (chain(9)[:8], 8, "square"), (chain(9), 8, "rows")]:
        with pytest.raises(ValueError, match=message):
            backsolve.solve(a, np.ones(rows))
    assert backsolve.solve(scipy.sparse.csr_array((0, 0)), np.ones(0)).shape == (0,)


def test_b_may_be_sparse_and_a_may_have_only_toarray():
    class Foreign:
        def toarray(self):
            return a.toarray()

    a, b = scattered(60, 60), scattered(60, 3)
    for x in (backsolve.solve(a, b), backsolve.solve(Foreign(), b), backsolve.solve(chain(60).todia(), b)):
        assert (type(x), x.shape) == (np.ndarray, (60, 3))
    assert_solves(a.toarray(), b.toarray(), backsolve.solve(Foreign(), b))


def test_one_sparse_matrix_serves_a_stack():
    a, b = scattered(60, 60), random((2, 3, 60, 4))
    expected = np.linalg.solve(a.toarray(), b)
    assert np.allclose(backsolve.solve(a, b), expected)
    assert backsolve.solve(chain(VAST), np.ones((2, VAST, 1))).shape == (2, VAST, 1)

    b[1, 2, 5, 0] = expected[1, 2] = np.nan
    with pytest.raises(ValueError, match="NaN") as caught:
        backsolve.solve(a, b)
    assert caught.value.members == [(1, 2)]
    assert np.allclose(caught.value.x, expected, equal_nan=True)
    with pytest.raises(backsolve.SingularError) as caught:
        backsolve.solve(0 * a, b[0])
    assert caught.value.members == [0, 1, 2]


@pytest.mark.parametrize("dtype", DTYPES)
def test_factors_match_numpy_and_keep_their_own_copy(dtype):
    a, b = scattered(300, 300, dtype), random(300, dtype)
    dense, factors = a.toarray(), backsolve.factor(a)
    a.data[:] = 0
    assert (factors.shape, factors.dtype) == (a.shape, dtype)
    for transpose, matrix in (("N", dense), ("T", dense.T), ("H", dense.conj().T)):
        assert_solves(matrix, b, factors.solve(b, transpose=transpose))
    assert np.allclose(factors.slogdet(), np.linalg.slogdet(dense), rtol=1e-4)


def test_single_factors_stay_sparse_for_a_double_b():
    a, b = (chain(VAST) + scipy.sparse.eye_array(VAST)).astype(np.float32), random(VAST)
    assert np.allclose(a @ backsolve.factor(a).solve(b), b, rtol=0, atol=1e-14)


@pytest.mark.parametrize("shape", [(200, 50), (50, 200)])
def test_lstsq_matches_numpy(shape):
    a, b = scattered(*shape), random(shape[0])
    assert np.allclose(backsolve.lstsq(a, b, memory_limit=1e9), np.linalg.lstsq(a.toarray(), b)[0])


def test_factors_over_the_memory_limit_are_refused_and_auto_iterates():
    a, b = grid(50)
    for call in (backsolve.factor, lambda a, **limit: backsolve.solve(a, b, method="lu", **limit)):
        with pytest.raises(MemoryError, match="memory limit"):
            call(a, memory_limit=1000)
    assert backsolve.solve(a, b, memory_limit=1e3, report=True)[1].method == "cg"
    with pytest.raises(ValueError, match="memory_limit"):
        backsolve.solve(a, b, memory_limit=-1)
